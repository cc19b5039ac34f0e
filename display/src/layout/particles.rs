//! Particles, which exist only in this viewer. Each one's path follows from how it was born, so the
//! frame rate does not change it.

use std::f64::consts::TAU;

use glam::{DAffine3, DVec3, Vec4};

use crate::slots::{Slots, color, vector};

/// Of one source, and of all in a picture: each is blended over the others, so they cost by their area.
const MOST_OF_ONE: usize = 4096;
pub(super) const MOST_SPARKS: usize = 16_384;

/// In seconds.
const LONGEST_LIFE: f64 = 60.0;

/// A particle as it is drawn: a soft disc that faces the eye.
pub(crate) struct Spark {
    pub(crate) at: DVec3,
    pub(crate) radius: f32,
    /// Linear RGB and opacity.
    pub(crate) color: Vec4,
    /// It adds its light to what is behind it, and needs none from the sun.
    pub(crate) glows: bool,
}

struct Particle {
    born: f64,
    life: f64,
    from: DVec3,
    velocity: DVec3,
}

/// The living particles of one thing. Times are in seconds.
pub(super) struct Stream {
    particles: Vec<Particle>,
    /// When it last flowed, and where its source was.
    last: Option<(f64, DVec3)>,
    /// The part of a particle that was due by then.
    owed: f64,
    chance: u64,
}

impl Stream {
    pub(super) fn new(seed: u64) -> Self {
        Self { particles: Vec::new(), last: None, owed: 0.0, chance: seed }
    }

    /// From 0 to 1, by SplitMix64.
    fn random(&mut self) -> f64 {
        self.chance = self.chance.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.chance ^ self.chance >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub(super) fn burst(&mut self, slots: &Slots, space: &DAffine3, count: usize, at: f64) {
        self.emit(slots, space, std::iter::repeat_n((at, space.translation), count));
    }

    fn emit(&mut self, slots: &Slots, space: &DAffine3, births: impl Iterator<Item = (f64, DVec3)>) {
        let (speed, spread) = (slots.number("speed", 0.0), slots.number("spread", 0.0).clamp(0.0, TAU / 2.0));
        let area = vector(slots.other("area")).unwrap_or_else(|| DVec3::splat(slots.number("area", 0.0)));
        let (lifetime, lowest) = (lifetime(slots), spread.cos());
        for (born, source) in births.take(MOST_OF_ONE - self.particles.len()) {
            let [x, y, z, rise, turn, haste, age] = [(); 7].map(|()| self.random());
            let up = 1.0 - rise * (1.0 - lowest);
            let ((sin, cos), out) = ((turn * TAU).sin_cos(), (1.0 - up * up).max(0.0).sqrt());
            self.particles.push(Particle {
                born,
                life: lifetime * (1.0 - 0.3 * age),
                from: source + space.matrix3 * ((DVec3::new(x, y, z) - 0.5) * area),
                velocity: space.matrix3 * DVec3::new(cos * out, up, sin * out) * speed * (1.0 - 0.3 * haste),
            });
        }
    }

    /// Brings it up to `now`, and adds its sparks. True while it has any, or will have.
    pub(super) fn flow(
        &mut self,
        slots: &Slots,
        space: &DAffine3,
        now: f64,
        sparks: &mut Vec<Spark>,
    ) -> bool {
        let (lifetime, here) = (lifetime(slots), space.translation);
        let rate = slots.number("rate", 0.0).clamp(0.0, MOST_OF_ONE as f64 / lifetime);
        // What comes into sight has been flowing all along.
        let (then, there) = self.last.replace((now, here)).unwrap_or((now - lifetime, here));
        let span = (now - then).clamp(0.0, lifetime);
        let due = self.owed + span * rate;
        self.owed = due.fract();
        self.particles.retain(|particle| now < particle.born + particle.life);
        if sparks.len() < MOST_SPARKS {
            let ages = (0..due as usize).map(|count| (due.fract() + count as f64) / rate);
            self.emit(slots, space, ages.map(|age| (now - age, here.lerp(there, (age / span).min(1.0)))));
        }

        let fall = DVec3::NEG_Y * slots.number("gravity", 0.0) / 2.0;
        // Colours are mixed by their square roots, in which the eye sees an even change.
        let colors = [slots.color, color(slots.other("end-color")).unwrap_or(slots.color)];
        let [first_color, last_color] = colors.map(|color| color.map(f32::sqrt));
        let (size, scale) = (slots.size.x, space.matrix3.x_axis.length());
        let last_size = slots.number("end-size", size).abs();
        let living = self.particles.iter().filter_map(|particle| {
            let age = (now - particle.born).max(0.0);
            let part = age / particle.life;
            let fade = ((1.0 - part) * 2.5).min(1.0) as f32;
            let root = first_color.lerp(last_color, part as f32);
            (part < 1.0).then(|| Spark {
                at: particle.from + (particle.velocity + fall * age) * age,
                radius: ((size + (last_size - size) * part) * scale / 2.0) as f32,
                color: (root * root).extend(slots.opacity * fade),
                glows: slots.glow > 0.0,
            })
        });
        let room = MOST_SPARKS.saturating_sub(sparks.len());
        sparks.extend(living.filter(|spark| spark.at.is_finite() && spark.radius.is_finite()).take(room));
        rate > 0.0 || !self.particles.is_empty()
    }
}

fn lifetime(slots: &Slots) -> f64 {
    slots.number("lifetime", 1.0).clamp(0.01, LONGEST_LIFE)
}
