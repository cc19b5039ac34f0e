//! Particles, as discs that face the eye.

use glam::{Vec3, Vec4};
use glium::index::{NoIndices, PrimitiveType};
use glium::vertex::EmptyVertexAttributes;
use glium::{Surface, VertexBuffer, uniform};

use super::Result;
use super::lens::Lens;
use super::painter::{Painter, premultiplied};
use super::shaders::Shader;
use crate::layout::Spark;

#[derive(Clone, Copy)]
pub(super) struct Disc {
    /// From the eye, with its radius.
    ball: [f32; 4],
    paint: [f32; 4],
    glows: f32,
}

glium::implement_vertex!(Disc, ball, paint, glows);

impl Disc {
    fn centre(&self) -> Vec3 {
        Vec4::from(self.ball).truncate()
    }

    pub(super) fn distance(&self) -> f32 {
        self.centre().length()
    }
}

/// Those in sight, farthest first.
pub(super) fn place(sparks: &[Spark], lens: &Lens) -> Vec<Disc> {
    let discs = sparks.iter().filter_map(|spark| {
        let at = (spark.at - lens.eye).as_vec3();
        let disc = Disc {
            ball: at.extend(spark.radius).into(),
            paint: spark.color.into(),
            glows: spark.glows.into(),
        };
        (spark.radius > 0.0 && at.is_finite() && lens.sight.holds(at, spark.radius)).then_some(disc)
    });
    let mut discs: Vec<_> = discs.collect();
    discs.sort_by_cached_key(|disc| !disc.distance().to_bits());
    discs
}

impl Painter<'_> {
    pub(super) fn sparks(&self, target: &mut impl Surface, discs: &[Disc]) -> Result<()> {
        if discs.is_empty() {
            return Ok(());
        }
        let discs = VertexBuffer::new(self.context, discs)?;
        let corners = (EmptyVertexAttributes { len: 4 }, discs.per_instance().map_err(|_| "no instancing")?);
        let uniforms = self.in_air(uniform! {
            to_clip: self.lens.sight.to_clip.to_cols_array_2d(),
            lens: self.lens.half.recip().to_array(),
        });
        let (quad, program) = (NoIndices(PrimitiveType::TriangleStrip), self.program(Shader::Spark)?);
        Ok(target.draw(corners, quad, &program, &uniforms, &premultiplied())?)
    }
}
