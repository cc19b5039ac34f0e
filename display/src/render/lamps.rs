//! The point lights that count in one picture.

use glam::{Vec3, Vec4};
use glium::uniforms::{UniformValue, Uniforms};

use crate::navigator::View;

pub(super) const MOST: usize = 8;

/// For each, its place from the eye with one over its range, and its colour.
pub(super) struct Lamps(Vec<(Vec4, Vec3)>);

impl Lamps {
    pub(super) fn nearest(view: &View) -> Self {
        let eye = view.camera.eye();
        let lights = view.layout.lights.iter();
        let lamps = lights.map(|light| ((light.at - eye).extend(1.0 / light.range).as_vec4(), light.color));
        let mut lamps: Vec<_> = lamps.filter(|(place, _)| place.length_squared().is_finite()).collect();
        lamps.sort_by(|a, b| a.0.truncate().length_squared().total_cmp(&b.0.truncate().length_squared()));
        lamps.truncate(MOST);
        Self(lamps)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Adds the lamps to other uniforms, since `uniform!` cannot name the elements of an array.
pub(super) struct WithLamps<'a, U>(pub(super) &'a Lamps, pub(super) U);

impl<U: Uniforms> Uniforms for WithLamps<'_, U> {
    fn visit_values<'a, F: FnMut(&str, UniformValue<'a>)>(&'a self, mut visit: F) {
        let Self(Lamps(lamps), others) = self;
        for index in 0..if lamps.is_empty() { 0 } else { MOST } {
            let (place, color) = lamps.get(index).copied().unwrap_or_default();
            visit(&format!("light_place[{index}]"), UniformValue::Vec4(place.to_array()));
            visit(&format!("light_color[{index}]"), UniformValue::Vec3(color.to_array()));
        }
        others.visit_values(visit);
    }
}
