//! The sun's shadows: two depth maps side by side, a sharp one close to the eye and a wide one beyond.

use std::rc::Rc;

use glam::{DMat3, DVec3, Mat3, Mat4, Vec3, Vec4};
use glium::Rect;
use glium::backend::Context;
use glium::framebuffer::SimpleFrameBuffer;
use glium::texture::{DepthFormat, DepthTexture2d, MipmapsOption};
use glium::uniforms::{DepthTextureComparison, MinifySamplerFilter, Sampler, SamplerWrapFunction};

use super::Result;
use super::lens::{Lens, Sight};

/// How far each map reaches towards the light and away from it, in metres.
pub(super) const DEPTH: f32 = 160.0;

/// Half the side of each map, in metres, for an eye near the ground.
const RADII: [f64; 2] = [10.0, 45.0];

/// The wide map doubles for an eye above each of these heights, from which it sees farther.
const HEIGHTS: [f64; 2] = [20.0, 60.0];

/// Where the maps lie, counted from the eye.
pub(super) struct Coverage {
    /// Turns the world so that the light is along +Z.
    light_space: Mat3,
    /// Each map's centre in that space, and one over its radius.
    pub(super) maps: [Vec4; 2],
    texels: u32,
}

impl Coverage {
    pub(super) fn new(lens: &Lens, to_light: Vec3, texels: u32) -> Self {
        let to_light = to_light.as_dvec3().normalize();
        let across = DVec3::Y.cross(to_light).normalize();
        let light_space = DMat3::from_cols(across, to_light.cross(across), to_light).transpose();
        let widening = f64::from(1 << HEIGHTS.iter().filter(|&&height| lens.eye.y > height).count());
        let maps = [RADII[0], RADII[1] * widening].map(|radius| {
            let centre = lens.eye + (lens.ahead.as_dvec3() * 0.75 - DVec3::Y * 0.15) * radius;
            let centre = light_space * centre.with_y(centre.y.max(0.0));
            // Moving by whole texels keeps the edges from crawling as the user walks.
            let texel = 2.0 * radius / f64::from(texels);
            ((centre / texel).round() * texel - light_space * lens.eye).extend(1.0 / radius).as_vec4()
        });
        Self { light_space: light_space.as_mat3(), maps, texels }
    }

    /// What each map sees, and its part of the texture.
    pub(super) fn sights(&self) -> [(Sight, Rect); 2] {
        [0, 1].map(|index| {
            let (map, side) = (self.maps[index as usize], self.texels);
            let to_clip = Mat4::from_scale(Vec3::new(map.w, map.w, -1.0 / DEPTH))
                * Mat4::from_translation(-map.truncate())
                * Mat4::from_mat3(self.light_space);
            // Half the true figure: filtering hides the corners of a coarser mesh.
            let sight = Sight::new(to_clip, map.w * side as f32 / 4.0);
            (sight, Rect { left: index * side, bottom: 0, width: side, height: side })
        })
    }
}

pub(super) struct Shadows(DepthTexture2d);

impl Shadows {
    pub(super) fn new(context: &Rc<Context>, texels: u32) -> Result<Self> {
        let (format, mipmaps) = (DepthFormat::I16, MipmapsOption::NoMipmap);
        Ok(Self(DepthTexture2d::empty_with_format(context, format, mipmaps, 2 * texels, texels)?))
    }

    pub(super) fn target(&self, context: &Rc<Context>) -> Result<SimpleFrameBuffer<'_>> {
        Ok(SimpleFrameBuffer::depth_only(context, &self.0)?)
    }

    pub(super) fn sampler(&self) -> Sampler<'_, DepthTexture2d> {
        Sampler::new(&self.0)
            .minify_filter(MinifySamplerFilter::Linear)
            .wrap_function(SamplerWrapFunction::Clamp)
            .depth_texture_comparison(Some(DepthTextureComparison::LessOrEqual))
    }
}
