//! The sun's shadows: two depth maps side by side, a sharp one at the user's feet and a wide one beyond.

use std::rc::Rc;

use glam::{DMat3, DVec3, Mat3, Mat4, Vec3, Vec4};
use glium::backend::Context;
use glium::framebuffer::SimpleFrameBuffer;
use glium::texture::{DepthFormat, DepthTexture2d, MipmapsOption};
use glium::uniforms::{DepthTextureComparison, MinifySamplerFilter, Sampler, SamplerWrapFunction};
use glium::{DrawParameters, Program, Rect, Surface, uniform};

use super::solids::{Pass, Placed, Solids};
use super::{Result, TO_SUN, opaque};
use crate::camera::Camera;

/// How far each map reaches towards the sun and away from it, in metres.
pub(super) const DEPTH: f32 = 120.0;

/// Half the side of each map, in metres.
const RADII: [f64; 2] = [10.0, 40.0];

/// Where the maps lie, counted from the eye.
pub(super) struct Coverage {
    /// Turns the world so that the sun is along +Z.
    pub(super) sun_space: Mat3,
    /// Each map's centre in that space, and one over its radius.
    pub(super) maps: [Vec4; 2],
}

impl Coverage {
    fn new(camera: &Camera, texels: u32) -> Self {
        let to_sun = TO_SUN.normalize();
        let across = DVec3::Y.cross(to_sun).normalize();
        let sun_space = DMat3::from_cols(across, to_sun.cross(across), to_sun).transpose();
        let maps = RADII.map(|radius| {
            let centre = sun_space * (camera.feet + camera.heading() * DVec3::NEG_Z * radius * 0.8);
            // Moving by whole texels keeps the edges from crawling as the user walks.
            let texel = 2.0 * radius / f64::from(texels);
            ((centre / texel).round() * texel - sun_space * camera.eye()).extend(1.0 / radius).as_vec4()
        });
        Self { sun_space: sun_space.as_mat3(), maps }
    }
}

pub(super) struct Shadows {
    context: Rc<Context>,
    texture: DepthTexture2d,
}

impl Shadows {
    pub(super) fn new(context: &Rc<Context>, texels: u32) -> Result<Self> {
        let (format, mipmaps) = (DepthFormat::I16, MipmapsOption::NoMipmap);
        let texture = DepthTexture2d::empty_with_format(context, format, mipmaps, 2 * texels, texels)?;
        Ok(Self { context: context.clone(), texture })
    }

    pub(super) fn sampler(&self) -> Sampler<'_, DepthTexture2d> {
        Sampler::new(&self.texture)
            .minify_filter(MinifySamplerFilter::Linear)
            .wrap_function(SamplerWrapFunction::Clamp)
            .depth_texture_comparison(Some(DepthTextureComparison::LessOrEqual))
    }

    pub(super) fn cast(
        &self,
        solids: &Solids,
        placed: &[Placed],
        camera: &Camera,
        program: &Program,
    ) -> Result<Coverage> {
        let texels = self.texture.height();
        let coverage = Coverage::new(camera, texels);
        let mut target = SimpleFrameBuffer::depth_only(&self.context, &self.texture)?;
        target.clear_depth(1.0);
        for (left, map) in [0, texels].into_iter().zip(coverage.maps) {
            let to_clip = Mat4::from_scale(Vec3::new(map.w, map.w, -1.0 / DEPTH))
                * Mat4::from_translation(-map.truncate())
                * Mat4::from_mat3(coverage.sun_space);
            let viewport = Some(Rect { left, bottom: 0, width: texels, height: texels });
            let parameters = DrawParameters { viewport, ..opaque() };
            // Half the true figure: filtering hides the corners of a coarser mesh.
            let sharpness = map.w * texels as f32 / 4.0;
            let pass = Pass { to_clip, sharpness, program, parameters };
            solids.draw(&mut target, placed, &pass, &uniform! { to_clip: to_clip.to_cols_array_2d() })?;
        }
        Ok(coverage)
    }
}
