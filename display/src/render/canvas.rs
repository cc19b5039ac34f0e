//! What every picture is drawn on, whether it then goes to a window or to a file.

use std::rc::Rc;

use glium::backend::Context;
use glium::framebuffer::{DepthRenderBuffer, RenderBuffer, SimpleFrameBuffer};
use glium::index::{NoIndices, PrimitiveType};
use glium::texture::{DepthFormat, MipmapsOption, RawImage2d, Texture2d, UncompressedFloatFormat};
use glium::uniforms::{MagnifySamplerFilter, MinifySamplerFilter, SamplerWrapFunction};
use glium::vertex::EmptyVertexAttributes;
use glium::{DrawParameters, Program, Surface, VertexBuffer, uniform};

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
    /// Multisampling halves a software renderer's frame rate, so there a filter does the work.
    Rough(Texture2d),
}

pub(super) struct Canvas {
    context: Rc<Context>,
    draft: Draft,
    depth: DepthRenderBuffer,
    image: Texture2d,
}

impl Canvas {
    pub(super) fn new(context: &Rc<Context>, (width, height): (u32, u32), quality: Quality) -> Result<Self> {
        let texture = || Texture2d::empty_with_format(context, COLOR, MipmapsOption::NoMipmap, width, height);
        let (draft, depth) = match quality {
            Quality::Brisk => {
                (Draft::Rough(texture()?), DepthRenderBuffer::new(context, DEPTH, width, height)?)
            }
            Quality::Fine => (
                Draft::Multisampled(RenderBuffer::new_multisample(context, COLOR, width, height, SAMPLES)?),
                DepthRenderBuffer::new_multisample(context, DEPTH, width, height, SAMPLES)?,
            ),
        };
        Ok(Self { context: context.clone(), draft, depth, image: texture()? })
    }

    pub(super) fn size(&self) -> (u32, u32) {
        self.image.dimensions()
    }

    pub(super) fn draft(&self) -> Result<SimpleFrameBuffer<'_>> {
        Ok(match &self.draft {
            Draft::Multisampled(color) => {
                SimpleFrameBuffer::with_depth_buffer(&self.context, color, &self.depth)?
            }
            Draft::Rough(color) => SimpleFrameBuffer::with_depth_buffer(&self.context, color, &self.depth)?,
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
                    let rough = rough.sampled().minify_filter(MinifySamplerFilter::Linear);
                    let uniforms = uniform! { rough: rough.wrap_function(SamplerWrapFunction::Clamp) };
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

    pub(super) fn picture(&self) -> Picture {
        let image: RawImage2d<u8> = self.image.read();
        let rows = image.data.chunks(image.width as usize * 4).rev();
        let pixels = rows.flat_map(|row| row.chunks(4)).map(|rgba| [rgba[0], rgba[1], rgba[2]]).collect();
        Picture { width: image.width, height: image.height, pixels }
    }
}
