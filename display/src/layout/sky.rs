//! The sky where the eye is: a blend of the `Sky` things about it.

use std::f32::consts::PI;

use glam::{DVec3, Vec3};

use crate::slots::{Slots, color};

/// A sky fades out between its radius and this many times that.
const FRINGE: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sky {
    /// Of length 1. At night it points below the horizon.
    pub(crate) to_sun: Vec3,
    /// How many metres one sees.
    pub(crate) fog: f32,
    /// The part of the sky that they cover, from 0 to 1.
    pub(crate) clouds: f32,
    /// Linear RGB.
    pub(crate) ground: Vec3,
}

impl Default for Sky {
    fn default() -> Self {
        Self::of(&Slots::default())
    }
}

impl Sky {
    fn of(slots: &Slots) -> Self {
        // The sun's path leans to +Z, behind one who arrives. So no two suns cancel in a blend.
        let (sin, cos) = ((slots.number("hour", 15.0).rem_euclid(24.0) as f32 - 12.0) / 12.0 * PI).sin_cos();
        Self {
            to_sun: Vec3::new(-sin, cos, 0.46).normalize(),
            fog: slots.number("fog", 900.0).clamp(1.0, 1e5) as f32,
            clouds: slots.number("clouds", 0.4).clamp(0.0, 1.0) as f32,
            ground: color(slots.other("ground")).unwrap_or(Vec3::new(0.13, 0.26, 0.05)),
        }
    }

    fn towards(self, other: Self, part: f32) -> Self {
        Self {
            to_sun: self.to_sun.lerp(other.to_sun, part).normalize(),
            fog: self.fog * (other.fog / self.fog).powf(part),
            clouds: self.clouds + (other.clouds - self.clouds) * part,
            ground: self.ground.lerp(other.ground, part),
        }
    }
}

#[derive(Default)]
pub(super) struct Blend {
    mean: Sky,
    weight: f64,
    /// How far the skies so far hide the default one.
    cover: f64,
}

impl Blend {
    /// `offset` is from the eye to the thing.
    pub(super) fn add(&mut self, slots: &Slots, offset: DVec3) {
        let distance = offset.with_y(0.0).length();
        let inside = ((FRINGE - distance / (slots.size.x / 2.0)) / (FRINGE - 1.0)).clamp(0.0, 1.0);
        let cover = inside * inside * (3.0 - 2.0 * inside);
        // Where two overlap, the nearer has nearly all the say.
        let weight = cover / (distance + 1.0).powi(6);
        if weight > 0.0 {
            self.weight += weight;
            self.mean = self.mean.towards(Sky::of(slots), (weight / self.weight) as f32);
            self.cover = self.cover.max(cover);
        }
    }

    pub(super) fn sky(&self) -> Sky {
        Sky::default().towards(self.mean, self.cover as f32)
    }
}
