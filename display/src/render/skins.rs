//! The joints of all the skins in a picture, in one texture, so that a crowd of one model is one call.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use glam::Mat4;
use glium::backend::Context;
use glium::texture::{ClientFormat, MipmapsOption, RawImage2d, Texture2d, UncompressedFloatFormat};

use super::Result;

/// In texels, of which a matrix takes four. Every OpenGL 3.3 has textures of this side.
pub(super) const WIDTH: usize = 1024;

/// A square texture's worth. Skins beyond these are drawn as they were modelled.
const MOST_JOINTS: usize = WIDTH * WIDTH / 4;

#[derive(Default)]
pub(super) struct Skins {
    matrices: Vec<[f32; 16]>,
    /// The pieces of a model share their skin.
    firsts: HashMap<*const Mat4, usize>,
}

impl Skins {
    /// Where its first and its last matrix lie.
    pub(super) fn add(&mut self, joints: &Arc<[Mat4]>) -> Option<[u32; 2]> {
        if joints.is_empty() || self.matrices.len() + joints.len() > MOST_JOINTS {
            return None;
        }
        let first = *self.firsts.entry(joints.as_ptr()).or_insert_with(|| {
            self.matrices.extend(joints.iter().map(Mat4::to_cols_array));
            self.matrices.len() - joints.len()
        });
        Some([first, first + joints.len() - 1].map(|index| index as u32))
    }

    pub(super) fn into_texture(self, context: &Rc<Context>) -> Result<Option<Texture2d>> {
        if self.matrices.is_empty() {
            return Ok(None);
        }
        let mut data = self.matrices.into_flattened();
        // llvmpipe compiles its shaders again for a side that is not a power of two.
        let rows = data.len().div_ceil(4 * WIDTH).next_power_of_two();
        data.resize(4 * WIDTH * rows, 0.0);
        let (width, height) = (WIDTH as u32, rows as u32);
        let image = RawImage2d { data: data.into(), width, height, format: ClientFormat::F32F32F32F32 };
        let format = UncompressedFloatFormat::F32F32F32F32;
        Ok(Some(Texture2d::with_format(context, image, format, MipmapsOption::NoMipmap)?))
    }
}
