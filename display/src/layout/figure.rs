//! The `"avatar"` shape: a figure 1.8 m high, with its feet at the origin, facing -Z.

use glam::{DAffine3, DQuat, DVec3, Vec3};

use super::gait::{Gait, Stance};
use crate::shape::Shape::{self, Cone, Cylinder, Sphere};

/// The hips' height, standing and sitting. One sits on the origin.
const HIPS: f64 = 0.7;
const SEATED_HIPS: f64 = 0.1;

/// From the hips, or from the joint above: the head's middle, and the joints of the right side.
const HEAD: DVec3 = DVec3::new(0.0, 0.82, 0.0);
const HIP: DVec3 = DVec3::new(0.115, 0.0, 0.0);
const KNEE: DVec3 = DVec3::new(0.0, -0.3, 0.0);
const SHOULDER: DVec3 = DVec3::new(0.25, 0.46, 0.0);
const ELBOW: DVec3 = DVec3::new(0.0, -0.22, 0.0);

/// A head that followed the gaze all the way would sink its face into the chest.
const DEEPEST_NOD: f64 = 0.6;

const SKIN: Vec3 = Vec3::new(0.9, 0.62, 0.36);
const DARK: Vec3 = Vec3::new(0.02, 0.022, 0.03);
const TROUSERS: Vec3 = Vec3::new(0.04, 0.06, 0.12);
const NOSE: Vec3 = Vec3::new(0.9, 0.46, 0.28);

/// A shape, its centre, its size, and its colour unless it wears the avatar's own.
/// One that is off the middle has a twin on the other side.
type Part = (Shape, [f64; 3], [f64; 3], Option<Vec3>);

/// Counted from the middle of the hips.
const TRUNK: [Part; 4] = [
    (Sphere, [0.0, 0.0, 0.0], [0.44, 0.24, 0.32], Some(TROUSERS)),
    (Cylinder, [0.0, 0.22, 0.0], [0.46, 0.38, 0.34], None),
    (Sphere, [0.0, 0.41, 0.0], [0.46, 0.4, 0.34], None),
    (Cone, [0.0, 0.64, 0.0], [0.32, 0.16, 0.3], Some(Vec3::splat(0.85))),
];

/// Each is counted from the joint that it hangs from.
const THIGH: [Part; 1] = [(Cylinder, [0.0, -0.15, 0.0], [0.18, 0.3, 0.18], Some(TROUSERS))];
const SHIN: [Part; 3] = [
    (Sphere, [0.0, 0.0, 0.0], [0.18, 0.18, 0.18], Some(TROUSERS)),
    (Cylinder, [0.0, -0.15, 0.0], [0.165, 0.3, 0.165], Some(TROUSERS)),
    (Sphere, [0.0, -0.33, -0.06], [0.19, 0.14, 0.33], Some(DARK)),
];
const UPPER_ARM: [Part; 1] = [(Sphere, [0.0, -0.1, 0.0], [0.16, 0.36, 0.17], None)];
const FOREARM: [Part; 2] = [
    (Sphere, [0.0, -0.07, 0.0], [0.13, 0.28, 0.135], None),
    (Sphere, [0.0, -0.23, 0.0], [0.13, 0.14, 0.13], Some(SKIN)),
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

/// Gives each of the figure's shapes with its place and colour. Only the head follows `pitch`.
pub(super) fn pose(gait: &Gait, pitch: f64, color: Vec3, mut add: impl FnMut(Shape, DAffine3, Vec3)) {
    let mut hang = |joint: DAffine3, parts: &[Part]| {
        for &(shape, [x, y, z], size, own) in parts {
            for x in [x, -x].into_iter().take(if x == 0.0 { 1 } else { 2 }) {
                let place =
                    DAffine3::from_translation(DVec3::new(x, y, z)) * DAffine3::from_scale(size.into());
                add(shape, joint * place, own.unwrap_or(color));
            }
        }
    };
    // What hangs from a joint swings forwards by `swing`, and to the right by `splay`.
    let joint = |at: DVec3, swing: f64, splay: f64| {
        DAffine3::from_rotation_translation(DQuat::from_rotation_x(swing) * DQuat::from_rotation_z(splay), at)
    };
    let Stance { stride, leap, flight, seat } = gait.stance;
    let step = stride * (1.0 - flight);
    let lean = 0.08 * step * step + flight * (0.12 + 0.6 * stride);
    let height = HIPS + (SEATED_HIPS - HIPS) * seat - 0.05 * step * gait.phase.sin().powi(2);
    let trunk = joint(DVec3::Y * height, -lean, 0.0);
    hang(trunk, &TRUNK);
    hang(trunk * joint(HEAD, (pitch + lean).clamp(-DEEPEST_NOD, DEEPEST_NOD), 0.0), &HEAD_PARTS);
    for side in [1.0, -1.0] {
        let (ahead, passing) = (side * gait.phase.sin(), (side * gait.phase.cos()).max(0.0));
        let swing =
            step * (0.62 * ahead + 0.2) + leap * (0.45 + 0.45 * side) + 0.1 * side * flight + 1.5 * seat;
        let thigh = trunk * joint(HIP * side, swing, side * 0.02);
        let bend =
            step * (0.2 + passing) + leap * (0.9 + 0.3 * side) + flight * (0.5 + 0.3 * side) + 1.4 * seat;
        hang(thigh, &THIGH);
        hang(thigh * joint(KNEE, -bend, 0.0), &SHIN);

        let splay = 0.16 + 1.9 * leap + 1.1 * flight;
        let arm =
            trunk * joint(SHOULDER.with_x(SHOULDER.x * side), 0.3 * seat - 0.7 * step * ahead, side * splay);
        hang(arm, &UPPER_ARM);
        hang(arm * joint(ELBOW, 0.15 + 0.6 * step * step + 0.8 * seat, 0.0), &FOREARM);
    }
}
