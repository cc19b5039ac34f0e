//! Triangles from slots: terrain, text and the meshes that scripts make. All of it is built in a workshop.

mod lettering;
mod polygons;
mod terrain;
mod tree;

use std::sync::Arc;

use glam::Vec2;
use lyon_tessellation::geometry_builder::simple_builder;
use lyon_tessellation::math::point;
use lyon_tessellation::path::{Path, Polygon};
use lyon_tessellation::{FillOptions, FillTessellator, VertexBuffers};
use orbi_content::Mesh;
pub(crate) use tree::{Tree, hit_mesh};

use crate::slots::{Form, Slots};
use crate::workshop::{Job, Workshop};

pub(crate) struct Built {
    pub(crate) mesh: Arc<Mesh>,
    pub(crate) tree: Arc<Tree>,
}

type Pickable = (Arc<Mesh>, Arc<Tree>);

/// A thing's own geometry. The last that was built stays in sight until the next is ready, and changes
/// that come meanwhile merge, so a mesh that changes on every tick cannot pile up work.
#[derive(Default)]
pub(crate) struct Site {
    pub(crate) built: Option<Built>,
    pub(crate) has_failed: bool,
    pub(crate) is_outdated: bool,
    job: Option<Job<Option<Pickable>>>,
}

impl Site {
    /// The slot that a form is built from.
    pub(crate) fn source(form: Form) -> Option<&'static str> {
        match form {
            Form::Mesh => Some("mesh"),
            Form::Terrain => Some("heights"),
            Form::Text => Some("text"),
            _ => None,
        }
    }

    /// Whether a change of `slot` may change what is built for `form`.
    pub(crate) fn depends_on(form: Form, slot: &str) -> bool {
        Self::source(form) == Some(slot) || form == Form::Terrain && slot == "size"
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_outdated || self.job.is_some()
    }

    /// Starts what is due, and gives the outcome of a job that has ended.
    pub(crate) fn advance(&mut self, slots: &Slots, workshop: &mut Workshop) -> Option<Result<(), String>> {
        let outcome = self.job.as_ref().and_then(Job::result).cloned().map(|result| {
            (self.job, self.built, self.has_failed) = (None, None, result.is_err());
            result.map(|made| self.built = made.map(|(mesh, tree)| Built { mesh, tree }))
        });
        if self.is_outdated && self.job.is_none() {
            let (form, size, is_bare) = (slots.form, slots.size.as_vec3(), slots.is_bare());
            let value = form.and_then(Self::source).and_then(|slot| slots.shared(slot));
            self.job = workshop.start(move || {
                let mesh = match (form, value) {
                    (_, None) => return Ok(None),
                    (Some(Form::Terrain), Some(heights)) => {
                        terrain::build(&heights, is_bare.then_some(size))?
                    }
                    (Some(Form::Text), Some(text)) => lettering::build(&text)?,
                    (_, Some(mesh)) => polygons::build(&mesh)?,
                };
                let tree = Arc::new(Tree::new(&mesh));
                Ok((!mesh.triangles.is_empty()).then(|| (Arc::new(mesh), tree)))
            });
            self.is_outdated = self.job.is_none();
        }
        outcome
    }
}

/// The triangles within some outlines, anticlockwise.
fn fill(outlines: &[Vec<Vec2>]) -> Vec<[Vec2; 3]> {
    let mut path = Path::builder();
    for outline in outlines {
        let points: Vec<_> = outline.iter().map(|at| point(at.x, at.y)).collect();
        path.add_polygon(Polygon { points: &points, closed: true });
    }
    let mut filled = VertexBuffers::new();
    let options = FillOptions::non_zero().with_tolerance(1e-5);
    if FillTessellator::new()
        .tessellate_path(&path.build(), &options, &mut simple_builder(&mut filled))
        .is_err()
    {
        return Vec::new();
    }
    let triangles = filled.indices.as_chunks::<3>().0.iter().map(|corners| {
        let [a, b, c] = corners.map(|at| Vec2::from(filled.vertices[usize::from(at)].to_array()));
        if (b - a).perp_dot(c - a) < 0.0 { [a, c, b] } else { [a, b, c] }
    });
    triangles.collect()
}

/// Each corner of an outline with the next.
fn edges<T: Copy>(outline: &[T]) -> impl Iterator<Item = (T, T)> {
    outline.iter().copied().zip(outline.iter().copied().cycle().skip(1))
}

#[cfg(test)]
mod tests;
