//! A model's size, for people to read.

use glam::{Mat4, Vec3};

use crate::{Model, Piece};

/// A model at rest, with its nodes and skins applied.
#[derive(Debug, PartialEq)]
pub struct Measure {
    pub triangles: usize,
    /// The least and the greatest corner, without the digits that only rounding made.
    pub bounds: [[f64; 3]; 2],
}

impl Model {
    pub fn measure(&self) -> Measure {
        let pieces = self.pose(None);
        // Each with how far rounding may have moved it.
        let mut least = [(f32::INFINITY, 0.0); 3];
        let mut greatest = [(f32::NEG_INFINITY, 0.0); 3];
        for piece in &pieces {
            for (index, &point) in piece.mesh.points.iter().enumerate() {
                let (matrix, point) = (matrix(piece, index), Vec3::from(point));
                for (axis, value) in matrix.transform_point3(point).to_array().into_iter().enumerate() {
                    if value < least[axis].0 {
                        least[axis] = (value, noise(matrix, point, axis));
                    }
                    if value > greatest[axis].0 {
                        greatest[axis] = (value, noise(matrix, point, axis));
                    }
                }
            }
        }
        Measure {
            triangles: pieces.iter().map(|piece| piece.mesh.triangles.len()).sum(),
            bounds: [least, greatest].map(|corner| corner.map(|(value, noise)| shortest(value, noise))),
        }
    }
}

fn matrix(piece: &Piece, point: usize) -> Mat4 {
    let Some(joints) = &piece.joints else { return piece.place };
    let pulls = piece.mesh.joints[point].into_iter().zip(piece.mesh.weights[point]);
    piece.place * pulls.map(|(joint, weight)| joints[usize::from(joint)] * weight).sum::<Mat4>()
}

/// A quarter turn leaves a trace of each of the point's coordinates in the others.
fn noise(matrix: Mat4, point: Vec3, axis: usize) -> f32 {
    if matrix == Mat4::IDENTITY {
        return 0.0;
    }
    let turned = (0..3).map(|from| matrix.col(from).length() * point[from].abs()).fold(0.0, f32::max);
    4.0 * f32::EPSILON * turned + f32::EPSILON * matrix.w_axis[axis].abs()
}

/// The number of fewest digits within `noise` of `value`.
fn shortest(value: f32, noise: f32) -> f64 {
    /// Less is what an exporter's own rounding made of zero.
    const MICROMETRE: f32 = 1e-6;
    if value.abs() < noise.max(MICROMETRE) {
        return 0.0;
    }
    let mut rounded = (0..9).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    let is_near = |number: &f64| (*number as f32 - value).abs() <= noise;
    rounded.find(is_near).unwrap_or(value.into())
}
