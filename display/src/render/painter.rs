//! One picture in the making, and the order in which its parts are drawn.

use std::rc::Rc;

use glam::Vec3;
use glium::backend::Context;
use glium::index::{NoIndices, PrimitiveType};
use glium::texture::{MipmapsOption, SrgbFormat, SrgbTexture2d, Texture2d};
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

/// With more solids, the ground and sky go first, though some of them is then painted over: a software
/// renderer's other threads shade them while this one works through the solids' points.
const CROWD: usize = 1000;

/// The sine of its height above the horizon, as `glsl/backdrop.glsl` makes it.
const HIGHEST_HILL: f32 = 0.068;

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
        target.clear_depth(1.0);
        if solids.len() > CROWD {
            self.backdrop(target)?;
            self.context.flush();
        }
        // Near before far, so that little is shaded and then painted over.
        self.solids(target, those(false), sight, Pass::Opaque)?;
        if solids.len() <= CROWD {
            self.backdrop(target)?;
        }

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

    /// Draws nothing, but has the driver compile what the first model to arrive will need.
    pub(super) fn rehearse(&self, target: &mut impl Surface) -> Result<()> {
        let texture = SrgbTexture2d::empty_with_format(
            self.context,
            SrgbFormat::U8U8U8U8,
            MipmapsOption::EmptyMipmaps,
            4,
            4,
        )?;
        let texture = Some(Rc::new(texture));
        // Large enough to be lit at each pixel, and small enough to be lit at its points.
        for radius in [1.0, 1e-3] {
            for (texture, pass) in
                [(texture.clone(), Pass::Opaque), (None, Pass::Opaque), (None, Pass::Blended)]
            {
                self.solids(
                    target,
                    [&Placed::point(self.lens.ahead, radius, texture)],
                    &self.lens.sight,
                    pass,
                )?;
            }
        }
        Ok(())
    }

    fn backdrop(&self, target: &mut impl Surface) -> Result<()> {
        // `horizon` and `band` are as in `glsl/backdrop.glsl`.
        let mut cover = |shader, horizon: [f32; 2], band: [f32; 2]| -> Result<()> {
            let uniforms = self.in_air(uniform! {
                to_ray: self.lens.to_ray.to_cols_array_2d(),
                horizon: horizon,
                band: band,
                shadow_map: self.shadows.sampler(),
            });
            let parameters = DrawParameters { clip_planes_bitmask: 0b11, ..opaque() };
            let (corners, triangle) =
                (EmptyVertexAttributes { len: 3 }, NoIndices(PrimitiveType::TrianglesList));
            Ok(target.draw(corners, triangle, &*self.program(shader)?, &uniforms, &parameters)?)
        };
        // The ground's depth is of a plane a hair lower, so that a rug or a flat terrain is seen on it.
        cover(Shader::Ground, [2.0 * NEAR / (self.lens.eye.y as f32 * 1.001 + 0.002), 2e-7], [-9.0, 1.0])?;
        // Each band reaches a little under its neighbour, so that rounding leaves no seam.
        let sky = |has_hills| Shader::Sky { has_hills, has_stars: self.air.is_night() };
        let hills = HIGHEST_HILL * self.lens.longest_ray;
        cover(sky(false), [0.0, -2e-7], [hills - 0.002, 9.0])?;
        cover(sky(self.settings.detail > 0), [0.0, -2e-7], [-0.02, hills])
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
