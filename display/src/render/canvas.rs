//! What every picture is drawn on, whether it then goes to a window or to a file.

use std::rc::Rc;

use glium::Surface;
use glium::backend::Context;
use glium::framebuffer::{DepthRenderBuffer, RenderBuffer, SimpleFrameBuffer};
use glium::texture::{DepthFormat, MipmapsOption, RawImage2d, Texture2d, UncompressedFloatFormat};
use glium::uniforms::MagnifySamplerFilter;

use super::Result;
use crate::Picture;

/// Not an sRGB format: the shaders encode, and nothing after them converts.
const COLOR: UncompressedFloatFormat = UncompressedFloatFormat::U8U8U8U8;

const DEPTH: DepthFormat = DepthFormat::I24;

pub(super) struct Canvas {
    context: Rc<Context>,
    /// What is drawn on first, with several samples to a pixel.
    samples: Option<RenderBuffer>,
    depth: DepthRenderBuffer,
    image: Texture2d,
}

impl Canvas {
    pub(super) fn new(context: &Rc<Context>, (width, height): (u32, u32), samples: u32) -> Result<Self> {
        let image = Texture2d::empty_with_format(context, COLOR, MipmapsOption::NoMipmap, width, height)?;
        let (samples, depth) = match samples {
            1 => (None, DepthRenderBuffer::new(context, DEPTH, width, height)?),
            _ => (
                Some(RenderBuffer::new_multisample(context, COLOR, width, height, samples)?),
                DepthRenderBuffer::new_multisample(context, DEPTH, width, height, samples)?,
            ),
        };
        Ok(Self { context: context.clone(), samples, depth, image })
    }

    pub(super) fn size(&self) -> (u32, u32) {
        self.image.dimensions()
    }

    pub(super) fn target(&self) -> Result<SimpleFrameBuffer<'_>> {
        Ok(match &self.samples {
            Some(samples) => SimpleFrameBuffer::with_depth_buffer(&self.context, samples, &self.depth)?,
            None => SimpleFrameBuffer::with_depth_buffer(&self.context, &self.image, &self.depth)?,
        })
    }

    /// Makes the image of what has been drawn on the target.
    pub(super) fn resolve(&self) -> Result<()> {
        if self.samples.is_some() {
            self.target()?.fill(&self.image.as_surface(), MagnifySamplerFilter::Nearest);
        }
        Ok(())
    }

    pub(super) fn copy_to(&self, surface: &impl Surface) {
        self.image.as_surface().fill(surface, MagnifySamplerFilter::Nearest);
    }

    pub(super) fn picture(&self) -> Picture {
        let image: RawImage2d<u8> = self.image.read();
        let rows = image.data.chunks(image.width as usize * 4).rev();
        let pixels = rows.flat_map(|row| row.chunks(4)).map(|rgba| [rgba[0], rgba[1], rgba[2]]).collect();
        Picture { width: image.width, height: image.height, pixels }
    }
}
