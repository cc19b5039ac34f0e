//! One picture in the making, and the order in which its parts are drawn.

use std::rc::Rc;

use glam::Vec3;
use glium::backend::Context;
use glium::index::{NoIndices, PrimitiveType};
use glium::texture::Texture2d;
use glium::vertex::EmptyVertexAttributes;
use glium::{
    BackfaceCullingMode, Blend, BlendingFunction, Depth, DepthTest, DrawParameters, LinearBlendingFactor,
    Program, Surface, uniform,
};

use super::air::{Air, InAir};
use super::lens::{Lens, NEAR};
use super::placed::{Placed, nearest_first};
use super::quality::Settings;
use super::shaders::{Shader, Shaders};
use super::shadows::{Coverage, Shadows};
use super::shapes::Shapes;
use super::solids::Pass;
use super::sparks::Disc;
use super::{Quality, Result};

pub(super) struct Painter<'a> {
    pub(super) context: &'a Rc<Context>,
    pub(super) quality: Quality,
    pub(super) settings: Settings,
    pub(super) anisotropy: u16,
    pub(super) shaders: &'a Shaders,
    pub(super) shapes: &'a Shapes,
    pub(super) shadows: &'a Shadows,
    pub(super) skins: Option<&'a Texture2d>,
    pub(super) lens: &'a Lens,
    pub(super) air: Air,
}

impl Painter<'_> {
    pub(super) fn program(&self, shader: Shader) -> Result<Rc<Program>> {
        self.shaders.get(shader, self.quality, self.air.lamps())
    }

    pub(super) fn in_air<U>(&self, uniforms: U) -> InAir<'_, U> {
        InAir(&self.air, uniforms)
    }

    pub(super) fn cast_shadows(&self, solids: &[Placed], coverage: &Coverage, to_light: Vec3) -> Result<()> {
        if self.settings.shadow_taps == 0 {
            return Ok(());
        }
        let mut target = self.shadows.target(self.context)?;
        target.clear_depth(1.0);
        coverage.sights().iter().try_for_each(|(sight, part)| {
            let casters = solids.iter().filter(|solid| solid.casts_shadow());
            self.solids(&mut target, casters, sight, Pass::Shadow(*part, to_light))
        })
    }

    pub(super) fn world(
        &self,
        target: &mut impl Surface,
        solids: &[Placed],
        mut discs: &[Disc],
    ) -> Result<()> {
        let sight = &self.lens.sight;
        let those = |is_blended| nearest_first(solids.iter().filter(|it| it.style.is_blended == is_blended));
        // Near before far, so that little is shaded and then painted over.
        target.clear_depth(1.0);
        self.solids(target, those(false), sight, Pass::Opaque)?;
        // The ground's depth is of a plane a hair lower, so that a rug or a flat terrain is seen on it.
        self.backdrop(target, Shader::Ground, [2.0 * NEAR / (self.lens.eye.y as f32 * 1.001 + 0.002), 2e-7])?;
        // The sky reaches a little below the horizon, so that rounding leaves no seam.
        self.backdrop(target, Shader::Sky, [-1e-4, -1e-6])?;

        // What lets light through goes from far to near, solids and sparks by turns.
        let mut blended = those(true);
        while let Some(farthest) = blended.last() {
            let behind;
            (behind, discs) =
                discs.split_at(discs.partition_point(|disc| disc.distance() > farthest.distance));
            self.sparks(target, behind)?;
            let next_disc = discs.first().map_or(0.0, Disc::distance);
            let run = blended.split_off(blended.partition_point(|solid| solid.distance < next_disc));
            self.solids(target, run.into_iter().rev(), sight, Pass::Blended)?;
        }
        self.sparks(target, discs)
    }

    pub(super) fn overlay(&self, target: &mut impl Surface, solids: &[Placed]) -> Result<()> {
        self.solids(target, nearest_first(solids.iter()).into_iter().rev(), &self.lens.sight, Pass::Overlay)
    }

    /// `horizon` is as in `glsl/backdrop.glsl`.
    fn backdrop(&self, target: &mut impl Surface, shader: Shader, horizon: [f32; 2]) -> Result<()> {
        let uniforms = self.in_air(uniform! {
            to_ray: self.lens.to_ray.to_cols_array_2d(),
            horizon: horizon,
            shadow_map: self.shadows.sampler(),
        });
        let (corners, triangle) = (EmptyVertexAttributes { len: 3 }, NoIndices(PrimitiveType::TrianglesList));
        Ok(target.draw(corners, triangle, &*self.program(shader)?, &uniforms, &opaque())?)
    }
}

pub(super) fn opaque() -> DrawParameters<'static> {
    DrawParameters {
        depth: Depth { test: DepthTest::IfLessOrEqual, write: true, ..Depth::default() },
        backface_culling: BackfaceCullingMode::CullClockwise,
        ..DrawParameters::default()
    }
}

/// For colours that are multiplied by their opacity.
pub(super) fn premultiplied() -> DrawParameters<'static> {
    let over = BlendingFunction::Addition {
        source: LinearBlendingFactor::One,
        destination: LinearBlendingFactor::OneMinusSourceAlpha,
    };
    DrawParameters {
        depth: Depth { test: DepthTest::IfLessOrEqual, ..Depth::default() },
        blend: Blend { color: over, alpha: over, ..Blend::default() },
        ..DrawParameters::default()
    }
}
