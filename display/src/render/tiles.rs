//! The parts of the picture that solids may touch. Only they have edges to smooth, and smoothing the
//! rest too would take a software renderer a third of its frame.

use glam::{Mat4, Vec2, Vec3, Vec4, Vec4Swizzles};

use super::lens::NEAR;

/// A row of tiles is the bits of a `u128`.
const GRID: Vec2 = Vec2::new(128.0, ROWS as f32);
const ROWS: usize = 45;

/// In tiles: an edge is smoothed on its outside too.
const MARGIN: f32 = 0.1;

/// A run of tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Strip {
    /// Left, bottom, right and top, in clip space.
    bounds: [f32; 4],
}

glium::implement_vertex!(Strip, bounds);

/// A box, or the ellipsoid within it.
pub(super) struct Outline {
    pub(super) centre: Vec3,
    pub(super) edges: [Vec3; 3],
    pub(super) is_round: bool,
}

impl Outline {
    /// How far it reaches from its centre in each of four linear measures.
    fn spread(&self, measure: impl Fn(Vec4) -> Vec4) -> Vec4 {
        let [x, y, z] = self.edges.map(|edge| measure(edge.extend(0.0)).abs() / 2.0);
        if self.is_round { (x * x + y * y + z * z).map(f32::sqrt) } else { x + y + z }
    }

    /// The least and the greatest corner of its picture, unless it is behind the eye.
    fn seen(&self, to_clip: Mat4) -> Option<[Vec2; 2]> {
        let centre = to_clip * self.centre.extend(1.0);
        let spread = self.spread(|edge| to_clip * edge);
        let (low, high) = (centre - spread, centre + spread);
        if high.w < NEAR {
            None
        } else if low.w < NEAR {
            Some([(low.xy() / NEAR).min(low.xy() / high.w), (high.xy() / NEAR).max(high.xy() / high.w)])
        } else {
            // Measured across the line of sight, which is far tighter towards the picture's sides.
            let middle = centre / centre.w;
            let half = self.spread(|edge| to_clip * edge - middle * (to_clip * edge).w).xy() / low.w;
            Some([middle.xy() - half, middle.xy() + half])
        }
    }
}

/// Strips that do not overlap, and cover all `outlines`.
pub(super) fn covering(outlines: impl Iterator<Item = Outline>, to_clip: Mat4) -> Vec<Strip> {
    let mut rows = [0_u128; ROWS];
    for [low, high] in outlines.filter_map(|outline| outline.seen(to_clip)) {
        let tile = |point: Vec2| (point + 1.0) / 2.0 * GRID;
        let (first, last) = ((tile(low) - MARGIN).max(Vec2::ZERO), (tile(high) + MARGIN).min(GRID - 0.5));
        if first.floor().cmple(last).all() {
            let columns = u128::MAX << first.x as u32 & u128::MAX >> (127 - last.x as u32);
            rows[first.y as usize..=last.y as usize].iter_mut().for_each(|row| *row |= columns);
        }
    }
    let mut strips = Vec::new();
    for (y, mut row) in (0..).zip(rows) {
        while row != 0 {
            let left = row.trailing_zeros();
            let right = left + (row >> left).trailing_ones();
            row &= u128::MAX.unbounded_shl(right);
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
        let strips = covering(
            [Outline { centre, edges: Vec3::AXES.map(|axis| axis * side), is_round: false }].into_iter(),
            lens,
        );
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
