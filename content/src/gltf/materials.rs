//! glTF's materials, as far as ours go.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{Affine2, Vec3, Vec4};
use gltf::json::material::AlphaMode;
use gltf::json::texture::Info;
use gltf::json::validation::Checked::Valid;
use gltf::json::{self, Index, Root};

use super::accessors::Accessors;
use super::document::Uri;
use super::get;
use crate::reading::Reading;
use crate::{Alpha, Image, Material};

/// A material, and how a mesh finds its places on the texture.
#[derive(Clone, Default)]
pub(super) struct Look {
    pub(super) material: Arc<Material>,
    pub(super) uv_set: u32,
    pub(super) uv_map: Affine2,
}

/// Only what is shown is read, and only once.
#[derive(Default)]
pub(super) struct Materials {
    looks: BTreeMap<Option<usize>, Look>,
    images: BTreeMap<usize, Option<Arc<Image>>>,
}

impl Materials {
    pub(super) fn get(
        &mut self,
        root: &Root,
        index: Option<Index<json::Material>>,
        accessors: &Accessors,
        reading: &mut Reading<'_, '_>,
    ) -> Result<Look, String> {
        let key = index.map(|index| index.value());
        if let (Some(index), false) = (index, self.looks.contains_key(&key)) {
            let (mut material, info) = convert(get(&root.materials, index, "material")?);
            if let Some(info) = info {
                material.texture = self.texture(root, info, accessors, reading)?;
            }
            let transform = info.and_then(|info| info.extensions.as_ref()?.texture_transform.as_ref());
            let look = Look {
                material: material.into(),
                uv_set: transform.and_then(|it| it.tex_coord).or(info.map(|it| it.tex_coord)).unwrap_or(0),
                uv_map: transform.map_or(Affine2::IDENTITY, |it| {
                    Affine2::from_scale_angle_translation(
                        it.scale.0.into(),
                        -it.rotation.0,
                        it.offset.0.into(),
                    )
                }),
            };
            self.looks.insert(key, look);
        }
        Ok(self.looks.entry(key).or_default().clone())
    }

    fn texture(
        &mut self,
        root: &Root,
        info: &Info,
        accessors: &Accessors,
        reading: &mut Reading<'_, '_>,
    ) -> Result<Option<Arc<Image>>, String> {
        let index = get(&root.textures, info.index, "texture")?.source.value();
        // Luanti's models leave the image out, for the game to choose.
        let Some(image) = root.images.get(index) else { return Ok(None) };
        let name = image.name.clone().unwrap_or(index.to_string());
        let read = || match (image.buffer_view, image.uri.as_deref().map(Uri::of)) {
            (Some(view), _) => reading.texture_of(&name, accessors.view(view).map(Cow::from)),
            (None, Some(Uri::Data(bytes))) => reading.texture_of(&name, bytes.map(Cow::from)),
            (None, Some(Uri::File(name))) => reading.texture(&name),
            (None, None) => None,
        };
        Ok(self.images.entry(index).or_insert_with(read).clone())
    }
}

/// Also gives the texture that it lacks as yet.
fn convert(from: &json::Material) -> (Material, Option<&Info>) {
    let extensions = from.extensions.as_ref();
    let metal = &from.pbr_metallic_roughness;
    let (mut color, mut texture, gloss, has_gloss_map) =
        match extensions.and_then(|it| it.pbr_specular_glossiness.as_ref()) {
            Some(old) => (
                old.diffuse_factor.0,
                old.diffuse_texture.as_ref(),
                old.glossiness_factor.0,
                old.specular_glossiness_texture.is_some(),
            ),
            None => (
                metal.base_color_factor.0,
                metal.base_color_texture.as_ref(),
                1.0 - metal.roughness_factor.0,
                metal.metallic_roughness_texture.is_some(),
            ),
        };
    let mut is_unlit = extensions.is_some_and(|it| it.unlit.is_some());
    let strength = extensions.and_then(|it| it.emissive_strength.as_ref());
    let mut glow = Vec3::from(from.emissive_factor.0) * strength.map_or(1.0, |it| it.emissive_strength.0);
    // A material has one texture. Without its map the whole surface would glow, not its lamps alone.
    if let Some(lights) = &from.emissive_texture {
        if texture.is_none() && color[..3] == [0.0; 3] {
            (color, texture, is_unlit) = (glow.extend(color[3]).into(), Some(lights), true);
        }
        glow = Vec3::ZERO;
    }
    let material = Material {
        color: color.into(),
        texture: None,
        alpha: match from.alpha_mode {
            Valid(AlphaMode::Mask) => Alpha::Mask(from.alpha_cutoff.map_or(0.5, |it| it.0.clamp(0.0, 1.0))),
            Valid(AlphaMode::Blend) => Alpha::Blend,
            _ => Alpha::Opaque,
        },
        glow,
        // Where a map varies it, the factor is only its greatest.
        gloss: if has_gloss_map { gloss.min(0.3) } else { gloss },
        is_two_sided: from.double_sided,
        is_unlit,
    };
    let opacity = if material.alpha == Alpha::Opaque { 1.0 } else { color[3] };
    (Material { color: Vec4::from(color).with_w(opacity), ..material }.bounded(), texture)
}
