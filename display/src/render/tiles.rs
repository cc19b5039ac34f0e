//! The parts of the picture that solids may touch. Only they have edges to smooth, and smoothing the
//! rest too would take a software renderer a third of its frame.

use glam::{Mat4, Vec2, Vec3, Vec4};

use super::lens::NEAR;

/// A row of tiles is the bits of a `u64`.
const GRID: Vec2 = Vec2::new(64.0, ROWS as f32);
const ROWS: usize = 36;

/// In tiles: an edge is smoothed on its outside too.
const MARGIN: f32 = 0.1;

/// A run of tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Strip {
    /// Left, bottom, right and top, in clip space.
    bounds: [f32; 4],
}

glium::implement_vertex!(Strip, bounds);

/// Strips that do not overlap, and cover all `boxes`, each given by its centre and its three edges.
pub(super) fn covering(boxes: impl Iterator<Item = (Vec3, [Vec3; 3])>, to_clip: Mat4) -> Vec<Strip> {
    let mut rows = [0_u64; ROWS];
    for (centre, edges) in boxes {
        let centre = to_clip * centre.extend(1.0);
        let spread: Vec4 = edges.iter().map(|edge| (to_clip * edge.extend(0.0)).abs() / 2.0).sum();
        let (low, high) = (centre - spread, centre + spread);
        if high.w < NEAR {
            continue;
        }
        let (near, far) = (low.w.max(NEAR), high.w);
        let [low, high] = [low, high].map(|corner| Vec2::new(corner.x, corner.y));
        let tile = |point: Vec2| (point + 1.0) / 2.0 * GRID;
        let first = (tile((low / near).min(low / far)) - MARGIN).max(Vec2::ZERO);
        let last = (tile((high / near).max(high / far)) + MARGIN).min(GRID - 0.5);
        if first.floor().cmple(last).all() {
            let columns = u64::MAX << first.x as u32 & u64::MAX >> (63 - last.x as u32);
            rows[first.y as usize..=last.y as usize].iter_mut().for_each(|row| *row |= columns);
        }
    }
    let mut strips = Vec::new();
    for (y, mut row) in (0..).zip(rows) {
        while row != 0 {
            let left = row.trailing_zeros();
            let right = left + (row >> left).trailing_ones();
            row &= u64::MAX.unbounded_shl(right);
            let corner = |x: u32, y: u32| Vec2::new(x as f32, y as f32) / GRID * 2.0 - 1.0;
            let (low, high) = (corner(left, y), corner(right, y + 1));
            strips.push(Strip { bounds: [low.x, low.y, high.x, high.y] });
        }
    }
    strips
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The part of the picture that is covered for one cube.
    fn share(centre: Vec3, side: f32) -> f32 {
        let lens = Mat4::from_cols(Vec4::X, Vec4::Y, -Vec4::W, Vec4::ZERO);
        let strips = covering([(centre, Vec3::AXES.map(|axis| axis * side))].into_iter(), lens);
        strips
            .iter()
            .map(|Strip { bounds: [left, bottom, right, top] }| (right - left) * (top - bottom) / 4.0)
            .sum()
    }

    #[test]
    fn the_strips_cover_a_box_and_little_else() {
        assert!((0.25..0.3).contains(&share(Vec3::NEG_Z * 3.0, 2.0)));
        assert!((share(Vec3::ZERO, 9.0) - 1.0).abs() < 1e-4);
        assert_eq!(share(Vec3::Z * 3.0, 2.0), 0.0);
        assert_eq!(share(Vec3::new(50.0, 0.0, -3.0), 2.0), 0.0);
        assert_eq!(share(Vec3::new(-50.0, -50.0, -3.0), 2.0), 0.0);
    }
}
