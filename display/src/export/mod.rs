//! A scene's solids as plain triangles, for other programs.

mod gltf;
mod obj;

use std::sync::Arc;

use glam::{DVec3, Mat3, Mat4, Vec2, Vec3, Vec4};
use orbi_content::{Image, Mesh};
use orbi_proc::{Display, Mailbox};

use crate::layout::{Geometry, Solid};
use crate::navigator::Navigator;
use crate::render::shapes;

/// Of a round shape.
const SIDES: u32 = 24;

struct Shape {
    name: String,
    at: DVec3,
    /// Turned, scaled and posed, and counted from `at`.
    mesh: Mesh,
    /// Linear.
    color: Vec4,
    texture: Option<Arc<Image>>,
    glow: Vec3,
    gloss: f32,
    is_two_sided: bool,
}

pub struct Shapes(Vec<Shape>);

impl Shapes {
    /// Serves `mailbox` until the kernel has ended, and takes what would then be drawn, but for the user's avatar.
    pub fn last_of(mailbox: &Mailbox<dyn Display>) -> Self {
        let mut navigator = Navigator::default();
        navigator.serve_to_end(mailbox);
        let shapes: Vec<_> =
            navigator.last_view().layout.solids.iter().map(|it| (it.frame, Shape::of(it))).collect();
        let named =
            shapes.into_iter().filter(|it| !it.1.mesh.triangles.is_empty()).map(|(frame, shape)| Shape {
                name: navigator.scene().slots(frame).and_then(|it| it.name.clone()).unwrap_or_default(),
                ..shape
            });
        Self(named.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Shape {
    fn of(solid: &Solid) -> Self {
        let mut mesh = match &solid.geometry {
            Geometry::Basic(shape) => shapes::mesh(*shape, SIDES),
            Geometry::Mesh(mesh) => Mesh::clone(mesh),
        };
        let turn = Mat4::from_mat3(solid.place.matrix3.as_mat3());
        for (at, point) in mesh.points.iter_mut().enumerate() {
            let skin = solid.joints.as_deref().zip(mesh.joints.get(at).zip(mesh.weights.get(at)));
            let place = skin.map_or(turn, |(all, (joints, weights))| {
                let parts = joints
                    .iter()
                    .zip(weights)
                    .filter_map(|(&it, &weight)| Some(*all.get(usize::from(it))? * weight));
                turn * parts.sum::<Mat4>()
            });
            *point = place.transform_point3((*point).into()).into();
            if let Some(normal) = mesh.normals.get_mut(at) {
                *normal = (Mat3::from_mat4(place).inverse().transpose() * Vec3::from(*normal))
                    .normalize_or(Vec3::Y)
                    .into();
            }
        }
        mesh.uvs.iter_mut().for_each(|uv| *uv = (Vec2::from(*uv) * solid.tiling).into());
        if turn.determinant() < 0.0 {
            mesh.triangles.iter_mut().for_each(|it| it.swap(1, 2));
        }
        let material = solid.material.as_deref();
        let color = (solid.color * material.map_or(Vec4::ONE, |it| it.color)).clamp(Vec4::ZERO, Vec4::ONE);
        Self {
            name: String::new(),
            at: solid.place.translation,
            texture: material.and_then(|it| it.texture.clone()).filter(|_| !mesh.uvs.is_empty()),
            mesh,
            color,
            glow: (color.truncate() * solid.glow + material.map_or(Vec3::ZERO, |it| it.glow))
                .clamp(Vec3::ZERO, Vec3::ONE),
            gloss: solid.gloss.max(material.map_or(0.0, |it| it.gloss)).clamp(0.0, 1.0),
            is_two_sided: material.is_some_and(|it| it.is_two_sided),
        }
    }
}

/// Each image once, as a PNG.
#[derive(Default)]
struct Images(Vec<(Arc<Image>, Vec<u8>)>);

impl Images {
    fn place_of(&mut self, image: &Arc<Image>) -> usize {
        self.0.iter().position(|it| Arc::ptr_eq(&it.0, image)).unwrap_or_else(|| {
            let mut bytes = Vec::new();
            let mut encoder = png::Encoder::new(&mut bytes, image.width, image.height);
            encoder.set_color(png::ColorType::Rgba);
            encoder
                .write_header()
                .and_then(|mut it| it.write_image_data(&image.rgba))
                .expect("an image has its size");
            self.0.push((image.clone(), bytes));
            self.0.len() - 1
        })
    }
}
