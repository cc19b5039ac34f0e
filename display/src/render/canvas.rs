//! What every picture is drawn on, whether it then goes to a window or to a file.

use std::rc::Rc;

use glium::backend::Context;
use glium::framebuffer::{DepthRenderBuffer, RenderBuffer, SimpleFrameBuffer};
use glium::index::{NoIndices, PrimitiveType};
use glium::texture::{DepthFormat, MipmapsOption, RawImage2d, Texture2d, UncompressedFloatFormat};
use glium::uniforms::{MagnifySamplerFilter, MinifySamplerFilter, SamplerWrapFunction};
use glium::vertex::EmptyVertexAttributes;
use glium::{BlitTarget, DrawParameters, Program, Surface, VertexBuffer, uniform};

use super::quality::{Edges, Settings};
use super::tiles::Strip;
use super::{Quality, Result};
use crate::Picture;

/// Not an sRGB format: the shaders encode, and nothing after them converts.
const COLOR: UncompressedFloatFormat = UncompressedFloatFormat::U8U8U8U8;

const DEPTH: DepthFormat = DepthFormat::I24;

/// The most that OpenGL 3.3 drivers all offer.
const SAMPLES: u32 = 4;

/// The picture before its edges are made smooth.
enum Draft {
    Multisampled(RenderBuffer),
    Rough(Texture2d),
    /// They stay as they are, so it is the image itself.
    Final,
}

pub(super) struct Canvas {
    context: Rc<Context>,
    /// As it is shown. The image may be smaller.
    size: (u32, u32),
    quality: Quality,
    draft: Draft,
    depth: DepthRenderBuffer,
    image: Texture2d,
}

impl Canvas {
    pub(super) fn new(context: &Rc<Context>, size: (u32, u32), quality: Quality) -> Result<Self> {
        let Settings { shrink, edges, .. } = quality.settings();
        let (width, height) = (size.0.div_ceil(shrink), size.1.div_ceil(shrink));
        let texture = || Texture2d::empty_with_format(context, COLOR, MipmapsOption::NoMipmap, width, height);
        let depth = || DepthRenderBuffer::new(context, DEPTH, width, height);
        let (draft, depth) = match edges {
            Edges::Stepped => (Draft::Final, depth()?),
            Edges::Filtered => (Draft::Rough(texture()?), depth()?),
            Edges::Multisampled => (
                Draft::Multisampled(RenderBuffer::new_multisample(context, COLOR, width, height, SAMPLES)?),
                DepthRenderBuffer::new_multisample(context, DEPTH, width, height, SAMPLES)?,
            ),
        };
        let image = texture()?;
        image.as_surface().clear_color(0.0, 0.0, 0.0, 1.0);
        Ok(Self { context: context.clone(), size, quality, draft, depth, image })
    }

    pub(super) fn size(&self) -> (u32, u32) {
        self.size
    }

    pub(super) fn quality(&self) -> Quality {
        self.quality
    }

    pub(super) fn draft(&self) -> Result<SimpleFrameBuffer<'_>> {
        let (context, depth) = (&self.context, &self.depth);
        Ok(match &self.draft {
            Draft::Multisampled(color) => SimpleFrameBuffer::with_depth_buffer(context, color, depth)?,
            Draft::Rough(color) => SimpleFrameBuffer::with_depth_buffer(context, color, depth)?,
            Draft::Final => SimpleFrameBuffer::with_depth_buffer(context, &self.image, depth)?,
        })
    }

    /// Makes the image from the draft, whose edges lie within `edges`.
    /// `overlay` draws against the draft's depth, and is never blurred.
    pub(super) fn finish(
        &self,
        smooth: &Program,
        edges: impl FnOnce() -> Vec<Strip>,
        overlay: impl FnOnce(&mut SimpleFrameBuffer) -> Result<()>,
    ) -> Result<()> {
        match &self.draft {
            Draft::Final => overlay(&mut self.draft()?),
            Draft::Multisampled(_) => {
                let mut draft = self.draft()?;
                overlay(&mut draft)?;
                draft.fill(&self.image.as_surface(), MagnifySamplerFilter::Nearest);
                Ok(())
            }
            Draft::Rough(rough) => {
                let mut image =
                    SimpleFrameBuffer::with_depth_buffer(&self.context, &self.image, &self.depth)?;
                rough.as_surface().fill(&image, MagnifySamplerFilter::Nearest);
                let edges = edges();
                if !edges.is_empty() {
                    let rough = rough.sampled().minify_filter(MinifySamplerFilter::Nearest);
                    let rough = rough.magnify_filter(MagnifySamplerFilter::Nearest);
                    let uniforms = uniform! {
                        rough: rough.wrap_function(SamplerWrapFunction::Clamp),
                        size: [self.image.width() as f32, self.image.height() as f32],
                    };
                    let strips = VertexBuffer::new(&self.context, &edges)?;
                    let corners = (
                        EmptyVertexAttributes { len: 4 },
                        strips.per_instance().map_err(|_| "no instancing")?,
                    );
                    let quad = NoIndices(PrimitiveType::TriangleStrip);
                    image.draw(corners, quad, smooth, &uniforms, &DrawParameters::default())?;
                }
                overlay(&mut image)
            }
        }
    }

    pub(super) fn copy_to(&self, surface: &impl Surface) {
        self.image.as_surface().fill(surface, MagnifySamplerFilter::Nearest);
    }

    pub(super) fn copy_into(&self, surface: &impl Surface, part: &BlitTarget) {
        self.image.as_surface().blit_whole_color_to(surface, part, MagnifySamplerFilter::Nearest);
    }

    pub(super) fn picture(&self) -> Picture {
        let image: RawImage2d<u8> = self.image.read();
        let (width, height) = self.size;
        let pixel = |x: u32, y: u32| {
            let row = image.height - 1 - y * image.height / height;
            let at = 4 * (row * image.width + x * image.width / width) as usize;
            [image.data[at], image.data[at + 1], image.data[at + 2]]
        };
        Picture {
            width,
            height,
            pixels: (0..width * height).map(|at| pixel(at % width, at / width)).collect(),
        }
    }
}
