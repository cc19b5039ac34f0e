//! Lines of text on dark plates: the name tags.

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;

use ab_glyph::{Font, FontRef, ScaleFont, point};
use glam::{Mat4, Vec2, Vec3};
use glium::backend::Context;
use glium::index::{NoIndices, PrimitiveType};
use glium::texture::{ClientFormat, MipmapsOption, RawImage2d, Texture2d, UncompressedFloatFormat};
use glium::uniforms::{MagnifySamplerFilter, MinifySamplerFilter};
use glium::vertex::EmptyVertexAttributes;
use glium::{Program, Surface, uniform};

use super::Result;
use super::painter::premultiplied;
use crate::navigator::View;

/// Only this many labels are drawn, the nearest ones.
const MOST_LABELS: usize = 48;

/// Labels fade out over the last fifth of this many metres.
const LABEL_RANGE: f32 = 60.0;

/// Lines of text that would fill the picture's height.
const LINES: f32 = 42.0;

/// In pixels.
const SMALLEST_TEXT: f32 = 12.0;
const LARGEST_TEXT: f32 = 48.0;

/// In heights of text: a plate's room on each side of its letters, and its own height.
const MARGIN: f32 = 0.65;
const PLATE: f32 = 1.55;

struct Tag<'a> {
    text: &'a str,
    /// The middle of its lower edge, in normalised device coordinates.
    foot: Vec3,
    opacity: f32,
}

pub(super) struct Tags {
    context: Rc<Context>,
    /// In the order that they are searched for a letter.
    fonts: [FontRef<'static>; 3],
    /// The lines of the last picture, by text and height.
    lines: HashMap<(String, u32), Texture2d>,
}

impl Tags {
    pub(super) fn new(context: &Rc<Context>) -> Result<Self> {
        use epaint_default_fonts::{HACK_REGULAR, NOTO_EMOJI_REGULAR, UBUNTU_LIGHT};
        let [text, symbols, emoji] =
            [UBUNTU_LIGHT, HACK_REGULAR, NOTO_EMOJI_REGULAR].map(FontRef::try_from_slice);
        Ok(Self { context: context.clone(), fonts: [text?, symbols?, emoji?], lines: HashMap::new() })
    }

    pub(super) fn draw(
        &mut self,
        target: &mut impl Surface,
        program: &Program,
        view: &View,
        to_clip: Mat4,
    ) -> Result<()> {
        let (width, height) = target.get_dimensions();
        let size = Vec2::new(width as f32, height as f32);
        let text_height = (size.y / LINES).clamp(SMALLEST_TEXT, LARGEST_TEXT) as u32;
        let parameters = premultiplied();

        let mut old_lines = mem::take(&mut self.lines);
        for tag in labels(view, to_clip) {
            let key = (tag.text.to_owned(), text_height);
            let line = match self.lines.remove(&key).or_else(|| old_lines.remove(&key)) {
                Some(line) => line,
                None => self.write(tag.text, text_height as f32)?,
            };
            let extent = Vec2::new(line.width() as f32, line.height() as f32);
            // On whole pixels, the letters stay sharp.
            let corner = ((tag.foot.truncate() + 1.0) / 2.0 * size - Vec2::X * extent.x / 2.0).round();
            let (corner, extent) = (corner / size * 2.0 - 1.0, extent / size * 2.0);
            let letters = line.sampled().minify_filter(MinifySamplerFilter::Nearest);
            let uniforms = uniform! {
                frame: [corner.x, corner.y, extent.x, extent.y],
                depth: tag.foot.z,
                opacity: tag.opacity,
                letters: letters.magnify_filter(MagnifySamplerFilter::Nearest),
            };
            let strip = NoIndices(PrimitiveType::TriangleStrip);
            target.draw(EmptyVertexAttributes { len: 4 }, strip, program, &uniforms, &parameters)?;
            self.lines.insert(key, line);
        }
        Ok(())
    }

    fn font(&self, letter: char) -> &FontRef<'static> {
        self.fonts.iter().find(|font| font.glyph_id(letter).0 != 0).unwrap_or(&self.fonts[0])
    }

    fn advance(&self, letter: char, height: f32) -> f32 {
        let font = self.font(letter);
        font.as_scaled(height).h_advance(font.glyph_id(letter)) + height * 0.02
    }

    /// The ink of one line, with room around it for its plate.
    fn write(&self, text: &str, height: f32) -> Result<Texture2d> {
        let margin = height * MARGIN;
        let mut pen = point(margin, (height * 1.08).round());
        let mut outlines = Vec::new();
        for letter in text.chars() {
            let font = self.font(letter);
            outlines.extend(font.outline_glyph(font.glyph_id(letter).with_scale_and_position(height, pen)));
            pen.x += self.advance(letter, height);
        }
        let (width, height) = ((pen.x + margin) as u32, (height * PLATE) as u32);
        let mut ink = vec![0_u8; (width * height) as usize];
        for outline in outlines {
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, cover| {
                let (x, y) = (x.wrapping_add_signed(corner.x as i32), y.wrapping_add_signed(corner.y as i32));
                if x < width && y < height {
                    let dot = &mut ink[(y * width + x) as usize];
                    *dot = dot.saturating_add((cover * 255.0) as u8);
                }
            });
        }
        let image = RawImage2d { data: ink.into(), width, height, format: ClientFormat::U8 };
        Ok(Texture2d::with_format(
            &self.context,
            image,
            UncompressedFloatFormat::U8,
            MipmapsOption::NoMipmap,
        )?)
    }
}

/// The labels in sight, farthest first.
fn labels<'a>(view: &View<'a>, to_clip: Mat4) -> Vec<Tag<'a>> {
    let eye = view.camera.eye();
    let tags = view.layout.labels.iter().filter_map(|label| {
        let at = (label.at - eye).as_vec3();
        let clip = to_clip * at.extend(1.0);
        let foot = clip.truncate() / clip.w;
        let opacity = (5.0 * (1.0 - at.length() / LABEL_RANGE)).clamp(0.0, 1.0);
        let is_in_sight = opacity > 0.0 && clip.w > 0.0 && foot.abs().cmplt(Vec3::new(1.3, 1.1, 1.0)).all();
        is_in_sight.then_some(Tag { text: &label.text, foot, opacity })
    });
    let mut tags: Vec<_> = tags.collect();
    tags.sort_by(|a, b| b.foot.z.total_cmp(&a.foot.z));
    tags.split_off(tags.len().saturating_sub(MOST_LABELS))
}
