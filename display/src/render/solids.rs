//! Draws many solids in few calls: one for each shape and level of detail.

use std::rc::Rc;

use glam::{DVec3, Mat4, Vec3, Vec4};
use glium::backend::Context;
use glium::index::PrimitiveType;
use glium::uniforms::Uniforms;
use glium::{DrawParameters, IndexBuffer, Program, Surface, VertexBuffer};

use super::Result;
use super::mesh::{Mesh, Vertex};
use crate::navigator::View;
use crate::shape::Shape;

/// The levels of detail: the sides of a round shape, and the largest radius in pixels at which they
/// stray from the circle by about half a pixel.
const DETAILS: [(u32, f32); 5] = [(8, 7.0), (14, 22.0), (20, 45.0), (30, 100.0), (48, f32::INFINITY)];

/// What is smaller than this radius, in pixels, is not drawn.
const SPECK: f32 = 0.2;

#[derive(Clone, Copy)]
struct Instance {
    x_axis: [f32; 3],
    y_axis: [f32; 3],
    z_axis: [f32; 3],
    centre: [f32; 3],
    paint: [f32; 4],
}

glium::implement_vertex!(Vertex, position, normal);
glium::implement_vertex!(Instance, x_axis, y_axis, z_axis, centre, paint);

/// A solid as seen from the eye. Only now do its numbers become f32, so nothing jitters far out.
pub(super) struct Placed {
    shape: Shape,
    instance: Instance,
    /// Of a sphere that holds all of it.
    bound: f32,
    distance: f32,
    /// The radius of its widest curve.
    curve: f32,
}

impl Placed {
    /// Its centre and its three edges.
    pub(super) fn bounding_box(&self) -> (Vec3, [Vec3; 3]) {
        let Instance { x_axis, y_axis, z_axis, centre, .. } = self.instance;
        (centre.into(), [x_axis, y_axis, z_axis].map(Vec3::from))
    }
}

/// Nearest first, so that less is shaded and then painted over.
pub(super) fn place(view: &View, eye: DVec3) -> Vec<Placed> {
    let placed = view.layout.solids.iter().filter_map(|solid| {
        let crate::layout::Geometry::Basic(shape) = solid.geometry else { return None };
        let (axes, centre) = (solid.place.matrix3.as_mat3(), (solid.place.translation - eye).as_vec3());
        let [x_axis, y_axis, z_axis] = axes.to_cols_array_2d();
        let is_lit = view.highlight.is_some() && solid.handle == view.highlight;
        let paint = solid.color.with_w(is_lit.into()).into();
        let [x, y, z] = [axes.x_axis, axes.y_axis, axes.z_axis].map(|axis| axis.length() / 2.0);
        let curve = match shape {
            Shape::Box => 0.0,
            Shape::Sphere => x.max(y).max(z),
            Shape::Cylinder | Shape::Cone => x.max(z),
        };
        let instance = Instance { x_axis, y_axis, z_axis, centre: centre.into(), paint };
        Some(Placed { shape, instance, bound: x + y + z, distance: centre.length(), curve })
    });
    let mut placed: Vec<_> = placed.filter(|placed| (placed.bound + placed.distance).is_finite()).collect();
    placed.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    placed
}

/// One way of looking at the solids: the eye's, or the sun's.
pub(super) struct Pass<'a> {
    pub(super) to_clip: Mat4,
    /// Pixels to a metre, where clip space's W is 1.
    pub(super) sharpness: f32,
    pub(super) program: &'a Program,
    pub(super) parameters: DrawParameters<'a>,
}

struct Model {
    vertices: VertexBuffer<Vertex>,
    indices: IndexBuffer<u32>,
}

pub(super) struct Solids {
    context: Rc<Context>,
    /// By shape, then by detail.
    models: Vec<Model>,
}

impl Solids {
    pub(super) fn new(context: &Rc<Context>) -> Result<Self> {
        let meshes =
            Shape::ALL.into_iter().flat_map(|shape| DETAILS.map(|(sides, _)| Mesh::new(shape, sides)));
        let models = meshes.map(|mesh| {
            let vertices = VertexBuffer::new(context, &mesh.vertices)?;
            Ok(Model {
                vertices,
                indices: IndexBuffer::new(context, PrimitiveType::TrianglesList, &mesh.indices)?,
            })
        });
        Ok(Self { context: context.clone(), models: models.collect::<Result<_>>()? })
    }

    pub(super) fn draw(
        &self,
        target: &mut impl Surface,
        solids: &[Placed],
        pass: &Pass,
        uniforms: &impl Uniforms,
    ) -> Result<()> {
        let [x, y, w] = [0, 1, 3].map(|row| pass.to_clip.row(row));
        let sides = [w + x, w - x, w + y, w - y].map(|side| side / side.truncate().length());
        let mut batches = vec![Vec::new(); self.models.len()];
        for solid in solids {
            let centre = Vec4::from((Vec3::from(solid.instance.centre), 1.0));
            let pixels = pass.sharpness / w.dot(centre).max(1e-3);
            if solid.bound * pixels > SPECK && sides.iter().all(|side| side.dot(centre) > -solid.bound) {
                let detail =
                    DETAILS.iter().take_while(|(_, largest)| solid.curve * pixels > *largest).count();
                batches[solid.shape as usize * DETAILS.len() + detail].push(solid.instance);
            }
        }
        for (model, batch) in self.models.iter().zip(&batches).filter(|(_, batch)| !batch.is_empty()) {
            let instances = VertexBuffer::new(&self.context, batch)?;
            let instances = instances.per_instance().map_err(|_| "no instancing")?;
            target.draw(
                (&model.vertices, instances),
                &model.indices,
                pass.program,
                uniforms,
                &pass.parameters,
            )?;
        }
        Ok(())
    }
}
