//! Draws many solids in few calls: one for those that share a mesh, a texture and a style.

use std::collections::HashMap;
use std::ptr;

use glam::Vec3;
use glium::draw_parameters::PolygonOffset;
use glium::texture::SrgbTexture2d;
use glium::uniforms::{MinifySamplerFilter, SamplerWrapFunction};
use glium::{
    BackfaceCullingMode, Blend, DepthTest, DrawParameters, IndexBuffer, Rect, Surface, VertexBuffer,
};

use super::lens::Sight;
use super::painter::{Painter, opaque};
use super::placed::{Form, Instance, Placed, Style};
use super::shaders::{Lighting, Shader};
use super::store::Buffers;
use super::{Quality, Result};

/// What is smaller than this radius, in pixels, is not drawn.
const SPECK: f32 = 0.2;

/// The pixels by which a coarser mesh may stray, at a roundness of 1.
const STRAY: f32 = 0.6;

#[derive(Clone, Copy)]
pub(super) enum Pass {
    /// Into a part of the shadows' texture, for a light that lies this way.
    Shadow(Rect, Vec3),
    Opaque,
    /// In the order given.
    Blended,
    /// In the order given, over all else.
    Overlay,
}

#[derive(Clone, Copy)]
struct Kind<'a> {
    buffers: &'a Buffers,
    indices: &'a IndexBuffer<u32>,
    texture: Option<&'a SrgbTexture2d>,
    style: Style,
    lighting: Lighting,
}

impl Kind<'_> {
    fn key(&self) -> (*const IndexBuffer<u32>, *const SrgbTexture2d, Style, Lighting) {
        (self.indices, self.texture.map_or(ptr::null(), ptr::from_ref), self.style, self.lighting)
    }
}

impl Painter<'_> {
    /// Draws those of `solids` that are in `sight`.
    pub(super) fn solids<'s>(
        &'s self,
        target: &mut impl Surface,
        solids: impl IntoIterator<Item = &'s Placed>,
        sight: &Sight,
        pass: Pass,
    ) -> Result<()> {
        let keeps_order = matches!(pass, Pass::Blended | Pass::Overlay);
        let mut batches: Vec<(Kind, Vec<Instance>)> = Vec::new();
        let (mut places, mut place) = (HashMap::new(), 0);
        for solid in solids {
            let scale = sight.scale_at(solid.centre);
            if solid.radius * scale < SPECK || !sight.holds(solid.centre, solid.radius) {
                continue;
            }
            let (kind, instance) = self.choose(solid, scale, pass);
            if batches.get(place).is_none_or(|(last, _)| last.key() != kind.key()) {
                place = if keeps_order {
                    batches.len()
                } else {
                    *places.entry(kind.key()).or_insert(batches.len())
                };
                if place == batches.len() {
                    batches.push((kind, Vec::new()));
                }
            }
            batches[place].1.push(instance);
        }
        batches.iter().try_for_each(|(kind, instances)| self.batch(target, kind, instances, sight, pass))
    }

    /// The cheapest way to draw it well at `scale` pixels to a metre.
    fn choose<'s>(&'s self, solid: &'s Placed, scale: f32, pass: Pass) -> (Kind<'s>, Instance) {
        let (mut texture, style) = (solid.texture.as_deref(), solid.style);
        let (mut lighting, corner_towards) = match pass {
            Pass::Shadow(_, to_light) => {
                texture = texture.filter(|_| style.is_cut);
                (Lighting::Shadow, solid.is_plain_box().then_some(to_light))
            }
            Pass::Opaque if solid.is_plain_box() && solid.radius < self.settings.facets * solid.distance => {
                (Lighting::Facets, Some(-solid.centre))
            }
            Pass::Opaque | Pass::Blended => (Lighting::Pixels, None),
            Pass::Overlay => (Lighting::Unlit, None),
        };
        let (buffers, mut instance) = match (corner_towards, &solid.form) {
            (Some(way), _) => (&*self.shapes.corner, solid.instance.turned_to(way)),
            (None, Form::Mesh(buffers)) => (&**buffers, solid.instance),
            (None, Form::Basic(shape, curve)) => {
                (self.shapes.get(*shape, curve * scale * self.settings.roundness), solid.instance)
            }
        };
        let pixels = solid.radius * scale;
        let indices = buffers.indices(STRAY / (pixels * self.settings.roundness));
        // A glint is finer than the rest of the shading.
        let grain = self.settings.grain * if solid.gloss() > 0.3 { 0.005 } else { 1.0 };
        let is_dense = pixels * pixels < grain * (indices.len() / 3) as f32;
        if matches!((pass, lighting), (Pass::Opaque, Lighting::Pixels)) && is_dense && !style.is_cut {
            lighting = Lighting::Points;
        }
        if matches!(lighting, Lighting::Facets | Lighting::Points) {
            instance = solid.with_reach(instance);
        }
        let mut kind = Kind { buffers, indices, texture, style, lighting };
        // A mesh may be open, and its back keeps off the sun as well as its front.
        kind.style.is_two_sided |= lighting == Lighting::Shadow && matches!(solid.form, Form::Mesh(_));
        (kind, instance)
    }

    fn batch(
        &self,
        target: &mut impl Surface,
        kind: &Kind,
        instances: &[Instance],
        sight: &Sight,
        pass: Pass,
    ) -> Result<()> {
        let Kind { buffers, indices, texture, style: Style { is_skinned, is_cut, .. }, lighting } = *kind;
        let program =
            self.program(Shader::Solid { lighting, is_textured: texture.is_some(), is_skinned, is_cut })?;
        let mut uniforms = glium::dynamic_uniform! {};
        let to_clip = sight.to_clip.to_cols_array_2d();
        let image = texture.map(|texture| {
            let image = texture.sampled().wrap_function(SamplerWrapFunction::Repeat);
            match self.quality {
                Quality::Rich | Quality::Fine => image.anisotropy(self.anisotropy),
                _ => image.minify_filter(MinifySamplerFilter::LinearMipmapNearest),
            }
        });
        let skins = self.skins.map(|skins| skins.sampled().minify_filter(MinifySamplerFilter::Nearest));
        let shadow_map = self.shadows.sampler();
        uniforms.add("to_clip", &to_clip);
        if let Some(image) = &image {
            uniforms.add("image", image);
        }
        if let Some(skins) = &skins {
            uniforms.add("skins", skins);
        }
        if lighting != Lighting::Shadow {
            uniforms.add("shadow_map", &shadow_map);
        }
        let instances = VertexBuffer::new(self.context, instances)?;
        let vertices = (&buffers.vertices, instances.per_instance().map_err(|_| "no instancing")?);
        Ok(target.draw(vertices, indices, &program, &self.in_air(uniforms), &parameters(kind.style, pass))?)
    }
}

fn parameters(style: Style, pass: Pass) -> DrawParameters<'static> {
    let mut parameters = opaque();
    parameters.backface_culling = match (style.is_two_sided, style.is_mirrored) {
        (true, _) => BackfaceCullingMode::CullingDisabled,
        (false, true) => BackfaceCullingMode::CullCounterClockwise,
        (false, false) => BackfaceCullingMode::CullClockwise,
    };
    match pass {
        Pass::Shadow(part, _) => {
            parameters.viewport = Some(part);
            parameters.polygon_offset =
                PolygonOffset { factor: 1.0, units: 2.0, fill: true, ..PolygonOffset::default() };
        }
        Pass::Opaque => {}
        // Modellers' tools mark as blended whatever has a texture with some holes. Most of such a mesh is
        // solid, and must hide its own far side.
        Pass::Blended => (parameters.blend, parameters.depth.write) = (Blend::alpha_blending(), style.is_cut),
        Pass::Overlay => {
            parameters.blend = Blend::alpha_blending();
            (parameters.depth.test, parameters.depth.write) = (DepthTest::Overwrite, false);
        }
    }
    parameters
}
