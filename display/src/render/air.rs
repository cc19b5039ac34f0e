//! The light and the air of one picture, as every shader gets them: `air` in `glsl/common.glsl`.

use std::sync::LazyLock;

use glam::{DVec3, Vec3, Vec4, vec3};
use glium::uniforms::{UniformValue, Uniforms};

use super::lens::Lens;
use super::shadows::Coverage;
use crate::layout::{Layout, Sky};

/// The rows of `air` before the lamps, which take two each.
pub(super) const ROWS: usize = 10;

/// The counts of lamps that there are shaders for. A scene pays for the least that will do.
const LAMP_COUNTS: [usize; 4] = [0, 2, 4, 8];

/// The ground's pattern repeats after this many metres: 4096 cells of its coarsest noise.
const GROUND_PERIOD: f64 = 32768.0;

/// The sine of the least height that light comes from. From lower, shadows would outrun their maps.
const LOWEST_LIGHT: f32 = 0.16;

/// The sine of the sun's height at which the moon takes over. There neither casts a shadow.
const NIGHTFALL: f32 = -0.08;

/// By the sine of the sun's height: the direct light, the sky's light, the haze, what a low sun adds to the
/// haze on its side, and the zenith. Night is far brighter than life, since people must see to play.
const HOURS: [(f32, [Vec3; 5]); 5] = [
    (
        -0.25,
        [
            vec3(0.11, 0.15, 0.26),
            vec3(0.05, 0.07, 0.15),
            vec3(0.018, 0.03, 0.07),
            Vec3::ZERO,
            vec3(0.002, 0.005, 0.022),
        ],
    ),
    (
        NIGHTFALL,
        [Vec3::ZERO, vec3(0.13, 0.13, 0.25), vec3(0.11, 0.09, 0.2), Vec3::ZERO, vec3(0.012, 0.028, 0.12)],
    ),
    (
        0.02,
        [
            vec3(1.2, 0.48, 0.16),
            vec3(0.29, 0.25, 0.36),
            vec3(0.46, 0.3, 0.36),
            vec3(0.75, 0.16, -0.24),
            vec3(0.04, 0.09, 0.3),
        ],
    ),
    (
        0.2,
        [
            vec3(1.3, 0.9, 0.5),
            vec3(0.33, 0.37, 0.5),
            vec3(0.68, 0.68, 0.72),
            vec3(0.36, 0.12, -0.18),
            vec3(0.06, 0.21, 0.58),
        ],
    ),
    (
        0.5,
        [
            vec3(1.08, 0.95, 0.74),
            vec3(0.34, 0.43, 0.58),
            vec3(0.66, 0.79, 0.9),
            vec3(0.14, 0.08, 0.0),
            vec3(0.05, 0.24, 0.72),
        ],
    ),
];

fn colors(sky: &Sky) -> [Vec3; 5] {
    let height = sky.to_sun.y;
    let later = HOURS.iter().position(|hour| hour.0 > height).unwrap_or(HOURS.len() - 1).max(1);
    let [(from, before), (to, after)] = [HOURS[later - 1], HOURS[later]];
    let part = ((height - from) / (to - from)).clamp(0.0, 1.0);
    let [sun, ambient, haze, blush, zenith] = std::array::from_fn(|at| before[at].lerp(after[at], part));
    // Thick cloud or fog scatters the sun's light, and drains the colour from the air.
    let dull = ((sky.clouds - 0.6) / 0.4).max(0.8 - sky.fog / 150.0).clamp(0.0, 1.0);
    let grey = |color: Vec3| color.lerp(Vec3::splat(color.element_sum() / 3.3), 0.7 * dull);
    [sun * (1.0 - 0.85 * dull), grey(ambient + 0.25 * dull * sun), grey(haze), blush * (1.0 - dull), zenith]
}

/// Towards the sun, or by night the moon, which is opposite.
fn to_disc(sky: &Sky) -> Vec3 {
    if sky.to_sun.y < NIGHTFALL { -sky.to_sun } else { sky.to_sun }
}

/// Towards the light that casts shadows. It is never straight up, where the maps would have no sideways.
pub(super) fn to_light(sky: &Sky) -> Vec3 {
    let disc = to_disc(sky);
    let height = disc.y.clamp(LOWEST_LIGHT, 0.999);
    (disc.with_y(0.0).normalize_or(Vec3::X) * (1.0 - height * height).sqrt()).with_y(height)
}

pub(super) struct Air(Vec<Vec4>);

impl Air {
    pub(super) fn new(layout: &Layout, lens: &Lens, coverage: &Coverage) -> Self {
        let sky = &layout.sky;
        let [sun, ambient, haze, blush, zenith] = colors(sky);
        let wrap = |far: f64| (far - (far / GROUND_PERIOD).round() * GROUND_PERIOD) as f32;
        let grass = (3.0 * (1.0 - sky.ground.x.max(sky.ground.z) / (sky.ground.y + 1e-4))).clamp(0.0, 1.0);
        let night = ((NIGHTFALL - sky.to_sun.y) * 8.0).clamp(0.0, 1.0);
        let mut rows = vec![
            to_light(sky).extend(lens.eye.y as f32),
            sun.extend(1.0 / sky.fog.max(1.0)),
            ambient.extend(sky.clouds),
            sky.ground.extend(grass),
            haze.extend(night),
            blush.extend(wrap(lens.eye.x)),
            zenith.extend(wrap(lens.eye.z)),
            to_disc(sky).extend(1.0 / lens.sight.sharpness),
        ];
        rows.extend(coverage.maps);
        rows.extend(lamps(layout, lens).as_flattened());
        Self(rows)
    }

    pub(super) fn is_night(&self) -> bool {
        self.0[4].w > 0.0
    }

    pub(super) fn lamps(&self) -> usize {
        (self.0.len() - ROWS) / 2
    }
}

/// The nearest that light anything in sight. Their count is padded to suit the whole scene, so that
/// looking around needs no other shader.
fn lamps(layout: &Layout, lens: &Lens) -> Vec<[Vec4; 2]> {
    let most = LAMP_COUNTS[LAMP_COUNTS.len() - 1];
    let count = LAMP_COUNTS.into_iter().find(|&count| count >= layout.lights.len()).unwrap_or(most);
    let from_eye = |at: DVec3| (at - lens.eye).as_vec3();
    let lamps = layout.lights.iter().filter(|light| lens.sight.holds(from_eye(light.at), light.range as f32));
    let lamps =
        lamps.map(|light| [from_eye(light.at).extend(1.0 / light.range as f32), light.color.extend(0.0)]);
    let mut lamps: Vec<_> = lamps.filter(|[place, _]| place.length_squared().is_finite()).collect();
    lamps.sort_by(|a, b| a[0].truncate().length_squared().total_cmp(&b[0].truncate().length_squared()));
    lamps.resize(count, [Vec4::ZERO; 2]);
    lamps
}

/// Adds the air to other uniforms, since `uniform!` cannot name the elements of an array.
pub(super) struct InAir<'a, U>(pub(super) &'a Air, pub(super) U);

impl<U: Uniforms> Uniforms for InAir<'_, U> {
    fn visit_values<'a, F: FnMut(&str, UniformValue<'a>)>(&'a self, mut visit: F) {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
            (0..ROWS + 2 * LAMP_COUNTS[LAMP_COUNTS.len() - 1]).map(|row| format!("air[{row}]")).collect()
        });
        for (name, row) in NAMES.iter().zip(&self.0.0) {
            visit(name, UniformValue::Vec4(row.to_array()));
        }
        self.1.visit_values(visit);
    }
}
