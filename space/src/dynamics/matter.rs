//! What a script says of a body's stuff and motion. Whatever is out of range is brought within it, so the
//! solver sees only numbers that it can add up.

use parry3d_f64::glamx::DVec3;

/// Metres a second: faster than sound. And radians a second, at which a step still turns less than a quarter.
pub(super) const FASTEST: f64 = 400.0;
const FASTEST_SPIN: f64 = 45.0;

/// Friction beyond which nothing grips any better. What is not a body has it, so that the body's own counts.
pub(super) const GRIPPIEST: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matter {
    pub(super) mass: f64,
    pub(super) bounce: f64,
    pub(super) friction: f64,
    pub(super) gravity: f64,
    pub(super) damping: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Motion {
    pub velocity: [f64; 3],
    /// Radians a second about each of the world's axes.
    pub spin: [f64; 3],
}

/// What moves a loose thing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drive {
    /// Forces, which are worked out here.
    Free(Matter, Motion),
    /// Its host: it goes where the ledger says, and pushes what is in its way.
    Led,
    /// Forces that are worked out elsewhere. Here it is led.
    Foreign(Motion),
}

impl Matter {
    /// Kilograms; the share of its speed that a bounce keeps; the coefficient of friction; the share of gravity
    /// that it feels; and the rate at which the air slows it, each second.
    pub fn new([mass, bounce, friction, gravity, damping]: [Option<f64>; 5]) -> Self {
        let within = |value: Option<f64>, usual, least, most| {
            value.filter(|value| !value.is_nan()).map_or(usual, |value| value.clamp(least, most))
        };
        Self {
            mass: within(mass, 1.0, 1e-3, 1e6),
            bounce: within(bounce, 0.0, 0.0, 1.0),
            friction: within(friction, 0.5, 0.0, GRIPPIEST),
            gravity: within(gravity, 1.0, -100.0, 100.0),
            damping: within(damping, 0.0, 0.0, 1e3),
        }
    }
}

impl Motion {
    pub fn new(velocity: Option<[f64; 3]>, spin: Option<[f64; 3]>) -> Self {
        let within = |parts: Option<[f64; 3]>, most: f64| {
            let parts = parts.unwrap_or_default();
            let parts =
                DVec3::from(parts.map(|part| if part.is_nan() { 0.0 } else { part.clamp(-1e100, 1e100) }));
            // With room for rounding, so that what is at the limit comes back as it is.
            (if parts.length() > most * 1.001 { parts.clamp_length_max(most) } else { parts } + 0.0).into()
        };
        Self { velocity: within(velocity, FASTEST), spin: within(spin, FASTEST_SPIN) }
    }
}
