//! The basic shapes as triangles, each at several levels of detail.

use std::f32::consts::{PI, TAU};
use std::rc::Rc;

use glam::{Vec2, Vec3};
use glium::backend::Context;
use orbi_content::Mesh;

use super::Result;
use super::store::{Buffers, upload};
use crate::shape::Shape;

/// The sides of a round shape, and the largest radius in pixels at which they stray from the circle by
/// about half a pixel.
const DETAILS: [(u32, f32); 5] = [(8, 7.0), (14, 22.0), (20, 45.0), (30, 100.0), (48, f32::INFINITY)];

pub(super) struct Shapes {
    /// By shape, then by detail.
    models: Vec<Rc<Buffers>>,
    /// The three faces of a box that meet at its greatest corner, which are all that one can see of it.
    pub(super) corner: Rc<Buffers>,
}

impl Shapes {
    pub(super) fn new(context: &Rc<Context>) -> Result<Self> {
        let meshes = Shape::ALL.into_iter().flat_map(|shape| DETAILS.map(|(sides, _)| mesh(shape, sides)));
        let models = meshes.map(|mesh| upload(context, &mesh)).collect::<Result<_>>()?;
        Ok(Self { models, corner: upload(context, &corner())? })
    }

    /// For one whose widest curve has a radius of so many `pixels`.
    pub(super) fn get(&self, shape: Shape, pixels: f32) -> &Buffers {
        let detail = DETAILS.iter().take_while(|(_, largest)| pixels > *largest).count();
        &self.models[shape as usize * DETAILS.len() + detail]
    }
}

/// A round shape gets `sides` sides.
pub(crate) fn mesh(shape: Shape, sides: u32) -> Mesh {
    let mut mesh = Mesh::default();
    let (base, top) = (Vec2::new(0.5, -0.5), Vec2::new(0.5, 0.5));
    let bottom = [(base.with_x(0.0), Vec2::NEG_Y), (base, Vec2::NEG_Y)];
    let wrapped = |round: f32, point: Vec3| [round, 0.5 - point.y];
    let flat = |_, point: Vec3| [0.5 + point.x, 0.5 + point.z * point.y.signum()];
    match shape {
        Shape::Box => {
            Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]).for_each(|out| face(&mut mesh, out))
        }
        Shape::Sphere => {
            let rings = sides / 2;
            let normals = (0..=rings).map(|ring| Vec2::from_angle(PI * (ring as f32 / rings as f32 - 0.5)));
            let profile: Vec<_> = normals.map(|normal| (normal / 2.0, normal)).collect();
            lathe(&mut mesh, sides, &profile, |round, point| {
                [round, (2.0 * point.y).clamp(-1.0, 1.0).acos() / PI]
            });
        }
        Shape::Cylinder => {
            lathe(&mut mesh, sides, &bottom, flat);
            lathe(&mut mesh, sides, &[(base, Vec2::X), (top, Vec2::X)], wrapped);
            lathe(&mut mesh, sides, &[(top, Vec2::Y), (top.with_x(0.0), Vec2::Y)], flat);
        }
        Shape::Cone => {
            lathe(&mut mesh, sides, &bottom, flat);
            // The tip has no normal of its own; rings close to it keep the facets from showing.
            let normal = Vec2::new(2.0, 1.0).normalize();
            let profile = [0.0, 0.6, 0.9, 1.0].map(|part| (base.lerp(top.with_x(0.0), part), normal));
            lathe(&mut mesh, sides, &profile, wrapped);
        }
    }
    mesh
}

/// An image stands upright on each side, and on the top for one who looks along -Z.
fn face(mesh: &mut Mesh, out: Vec3) {
    let up = if out.y == 0.0 { Vec3::Y } else { Vec3::NEG_Z * out.y };
    let first = mesh.points.len() as u32;
    for [u, v] in [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]] {
        mesh.points.push((out / 2.0 + up.cross(out) * (u - 0.5) + up * (0.5 - v)).into());
        mesh.normals.push(out.into());
        mesh.uvs.push([u, v]);
    }
    mesh.triangles.extend([[0, 1, 2], [0, 2, 3]].map(|triangle| triangle.map(|corner| first + corner)));
}

/// Seven points for what takes a whole box twenty-four. A flat output comes from a triangle's last point,
/// so each face ends on the one that is its alone.
fn corner() -> Mesh {
    let mut mesh = Mesh { points: vec![[0.5; 3]], normals: vec![[0.0, 1.0, 0.0]], ..Mesh::default() };
    for (index, axis) in (0..).zip(Vec3::AXES) {
        mesh.points.extend([axis - 0.5, 0.5 - axis].map(|point| point.to_array()));
        mesh.normals.extend([axis.to_array(); 2]);
        let (own, [next, last]) = (1 + 2 * index, [1, 2].map(|step| 2 + 2 * ((index + step) % 3)));
        mesh.triangles.extend([[last, 0, own], [0, next, own]]);
    }
    mesh
}

/// Turns a rising profile of points and normals, each as (radius, height), about the Y axis. `uv` gets
/// the part of the way round, from the back.
fn lathe(mesh: &mut Mesh, sides: u32, profile: &[(Vec2, Vec2)], uv: impl Fn(f32, Vec3) -> [f32; 2]) {
    let (first, ring) = (mesh.points.len() as u32, sides + 1);
    for &(point, normal) in profile {
        for side in 0..ring {
            let (sin, cos) = (TAU * (side % sides) as f32 / sides as f32).sin_cos();
            let turn = |part: Vec2| Vec3::new(-part.x * sin, part.y, -part.x * cos);
            mesh.points.push(turn(point).into());
            mesh.normals.push(turn(normal).into());
            mesh.uvs.push(uv(side as f32 / sides as f32, turn(point)));
        }
    }
    for (level, ends) in (0..).zip(profile.windows(2)) {
        let [low_is_wide, high_is_wide] = [0, 1].map(|end| ends[end].0.x > 1e-6);
        for at in (0..sides).map(|side| first + level * ring + side) {
            mesh.triangles.extend(low_is_wide.then_some([at, at + 1, at + 1 + ring]));
            mesh.triangles.extend(high_is_wide.then_some([at, at + 1 + ring, at + ring]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn volume(mesh: &Mesh) -> f32 {
        let corners = mesh.triangles.iter().map(|it| it.map(|at| Vec3::from(mesh.points[at as usize])));
        corners.map(|[a, b, c]| a.dot(b.cross(c)) / 6.0).sum()
    }

    #[test]
    fn every_mesh_encloses_its_shapes_volume() {
        for (shape, expected) in Shape::ALL.into_iter().zip([1.0, PI / 6.0, PI / 4.0, PI / 12.0]) {
            assert!((volume(&mesh(shape, 48)) / expected - 1.0).abs() < 0.01, "{shape:?}");
        }
        assert!((volume(&corner()) - 0.5).abs() < 1e-6);
    }
}
