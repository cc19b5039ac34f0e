//! The basic shapes as triangles.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};

use crate::shape::Shape;

#[derive(Clone, Copy)]
pub(super) struct Vertex {
    pub(super) position: [f32; 3],
    pub(super) normal: [f32; 3],
}

#[derive(Default)]
pub(super) struct Mesh {
    pub(super) vertices: Vec<Vertex>,
    /// Triangles, anticlockwise from outside.
    pub(super) indices: Vec<u32>,
}

impl Mesh {
    /// A round shape gets `sides` sides.
    pub(super) fn new(shape: Shape, sides: u32) -> Self {
        let mut mesh = Self::default();
        let (base, top) = (Vec2::new(0.5, -0.5), Vec2::new(0.5, 0.5));
        let bottom = [(base.with_x(0.0), Vec2::NEG_Y), (base, Vec2::NEG_Y)];
        match shape {
            Shape::Box => {
                Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]).for_each(|out| mesh.face(out))
            }
            Shape::Sphere => {
                let rings = sides / 2;
                let normals =
                    (0..=rings).map(|ring| Vec2::from_angle(PI * (ring as f32 / rings as f32 - 0.5)));
                mesh.lathe(sides, &normals.map(|normal| (normal / 2.0, normal)).collect::<Vec<_>>());
            }
            Shape::Cylinder => {
                mesh.lathe(sides, &bottom);
                mesh.lathe(sides, &[(base, Vec2::X), (top, Vec2::X)]);
                mesh.lathe(sides, &[(top, Vec2::Y), (top.with_x(0.0), Vec2::Y)]);
            }
            Shape::Cone => {
                mesh.lathe(sides, &bottom);
                // The tip has no normal of its own; rings close to it keep the facets from showing.
                let normal = Vec2::new(2.0, 1.0).normalize();
                mesh.lathe(
                    sides,
                    &[0.0, 0.6, 0.9, 1.0].map(|part| (base.lerp(top.with_x(0.0), part), normal)),
                );
            }
        }
        mesh
    }

    fn face(&mut self, out: Vec3) {
        let across = Vec3::new(out.y, out.z, out.x);
        let up = out.cross(across);
        let first = self.vertices.len() as u32;
        for corner in [-across - up, across - up, across + up, up - across] {
            self.vertices.push(Vertex { position: ((out + corner) / 2.0).into(), normal: out.into() });
        }
        self.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| first + corner));
    }

    /// Turns a rising profile of points and normals, each as (radius, height), about the Y axis.
    fn lathe(&mut self, sides: u32, profile: &[(Vec2, Vec2)]) {
        let first = self.vertices.len() as u32;
        for &(point, normal) in profile {
            self.vertices.extend((0..sides).map(|side| {
                let (sin, cos) = (TAU * side as f32 / sides as f32).sin_cos();
                let turn = |part: Vec2| [part.x * sin, part.y, part.x * cos];
                Vertex { position: turn(point), normal: turn(normal) }
            }));
        }
        for (ring, ends) in (0..).zip(profile.windows(2)) {
            let [low_is_wide, high_is_wide] = [0, 1].map(|end| ends[end].0.x > 1e-6);
            for side in 0..sides {
                let [a, b] = [side, (side + 1) % sides].map(|side| first + ring * sides + side);
                if low_is_wide {
                    self.indices.extend([a, b, b + sides]);
                }
                if high_is_wide {
                    self.indices.extend([a, b + sides, a + sides]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mesh_encloses_its_shapes_volume() {
        for (shape, volume) in Shape::ALL.into_iter().zip([1.0, PI / 6.0, PI / 4.0, PI / 12.0]) {
            let mesh = Mesh::new(shape, 48);
            let corner = |index: u32| Vec3::from(mesh.vertices[index as usize].position);
            let signed =
                mesh.indices.chunks(3).map(|t| corner(t[0]).dot(corner(t[1]).cross(corner(t[2]))) / 6.0);
            assert!((signed.sum::<f32>() / volume - 1.0).abs() < 0.01, "{shape:?}");
        }
    }
}
