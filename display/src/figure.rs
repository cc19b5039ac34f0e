//! The `"avatar"` shape: a figure 1.8 m high, with its feet at the origin, facing -Z.

use glam::{DAffine3, DQuat, DVec3, Vec3};

use crate::shape::Shape::{self, Cone, Cylinder, Sphere};

/// The point that the head nods about.
const HEAD: DVec3 = DVec3::new(0.0, 1.52, 0.0);

/// A head that followed the gaze all the way would sink its face into the chest.
const DEEPEST_NOD: f64 = 0.6;

const SKIN: Vec3 = Vec3::new(0.9, 0.62, 0.36);
const DARK: Vec3 = Vec3::new(0.02, 0.022, 0.03);
const TROUSERS: Vec3 = Vec3::new(0.04, 0.06, 0.12);
const NOSE: Vec3 = Vec3::new(0.9, 0.46, 0.28);

/// A shape, its centre, its size, and its colour unless it wears the avatar's own.
/// One that is off the middle has a twin on the other side.
type Part = (Shape, [f64; 3], [f64; 3], Option<Vec3>);

const BODY_PARTS: [Part; 7] = [
    (Sphere, [0.12, 0.07, -0.06], [0.19, 0.14, 0.34], Some(DARK)),
    (Cylinder, [0.12, 0.38, 0.0], [0.17, 0.62, 0.17], Some(TROUSERS)),
    (Cylinder, [0.0, 0.88, 0.0], [0.5, 0.46, 0.36], None),
    (Sphere, [0.0, 1.11, 0.0], [0.5, 0.42, 0.36], None),
    (Sphere, [0.29, 0.98, 0.0], [0.16, 0.52, 0.17], None),
    (Sphere, [0.31, 0.7, -0.02], [0.13, 0.14, 0.13], Some(SKIN)),
    (Cone, [0.0, 1.34, 0.0], [0.32, 0.16, 0.3], Some(Vec3::splat(0.85))),
];

/// Counted from `HEAD`.
const HEAD_PARTS: [Part; 8] = [
    (Sphere, [0.0, 0.0, 0.0], [0.46, 0.46, 0.46], Some(SKIN)),
    (Sphere, [0.085, 0.01, -0.205], [0.055, 0.08, 0.04], Some(DARK)),
    (Sphere, [0.0, -0.045, -0.225], [0.07, 0.06, 0.07], Some(NOSE)),
    // The smile.
    (Sphere, [0.0, -0.118, -0.192], [0.06, 0.024, 0.024], Some(DARK)),
    (Sphere, [0.03, -0.112, -0.193], [0.045, 0.026, 0.024], Some(DARK)),
    (Sphere, [0.053, -0.099, -0.195], [0.026, 0.03, 0.024], Some(DARK)),
    (Sphere, [0.0, 0.115, 0.025], [0.47, 0.33, 0.47], None),
    (Cylinder, [0.0, 0.115, -0.19], [0.34, 0.025, 0.32], None),
];

/// The figure's shapes, each with its place and colour. Only the head follows `pitch`.
pub(crate) fn parts(pitch: f64, color: Vec3) -> impl Iterator<Item = (Shape, DAffine3, Vec3)> {
    let nod = DQuat::from_rotation_x(pitch.clamp(-DEEPEST_NOD, DEEPEST_NOD));
    let head = DAffine3::from_rotation_translation(nod, HEAD);
    let body = BODY_PARTS.into_iter().map(|part| (DAffine3::IDENTITY, part));
    body.chain(HEAD_PARTS.map(|part| (head, part))).flat_map(move |(joint, (shape, [x, y, z], size, own))| {
        [x, -x].into_iter().take(if x == 0.0 { 1 } else { 2 }).map(move |x| {
            let place = DAffine3::from_translation(DVec3::new(x, y, z)) * DAffine3::from_scale(size.into());
            (shape, joint * place, own.unwrap_or(color))
        })
    })
}
