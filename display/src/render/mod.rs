//! Draws a view with OpenGL 3.3. It is the same code for a window, a screenshot and a benchmark.
//!
//! `placed` takes the layout's solids to the eye, with their meshes and images from the `store`. A `painter`
//! then draws the shadows and the world on the `canvas`, under the light of `air`.

mod air;
mod canvas;
mod coarser;
mod lens;
mod mipmaps;
mod painter;
mod placed;
mod quality;
mod shaders;
mod shadows;
pub(crate) mod shapes;
mod skins;
mod solids;
mod sparks;
mod store;
mod tags;
#[cfg(test)]
mod tests;
mod tiles;

use std::rc::Rc;
use std::time::{Duration, Instant};

use air::Air;
use canvas::Canvas;
use glium::Surface;
use glium::backend::Context;
use lens::Lens;
use painter::Painter;
use placed::Placed;
use quality::Governor;
pub use quality::Quality;
use shaders::{Shader, Shaders};
use shadows::{Coverage, Shadows};
use shapes::Shapes;
use skins::Skins;
use store::Store;
use tags::Tags;

use crate::navigator::View;
use crate::{Error, Picture};

/// glium has an error type for each operation, and all that a user can do with one is read it.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The longest side of a texture on a graphics card, and in software, where making a larger one takes
/// a frame of its own.
const LONGEST_SIDES: [u32; 2] = [4096, 2048];

pub(crate) struct Renderer {
    context: Rc<Context>,
    is_software: bool,
    quality: Quality,
    /// Unless the quality is fixed.
    governor: Option<Governor>,
    /// The quality and the count of lamps whose shaders are ready for a model.
    rehearsed: Option<(Quality, usize)>,
    canvas: Canvas,
    shadows: Shadows,
    shapes: Shapes,
    store: Store,
    tags: Tags,
    shaders: Shaders,
}

impl Renderer {
    /// With no `fixed` quality, it follows what the machine keeps up.
    pub(crate) fn new(
        context: &Rc<Context>,
        size: (u32, u32),
        fixed: Option<Quality>,
    ) -> std::result::Result<Self, Error> {
        let name = context.get_opengl_renderer_string();
        let is_software = ["llvmpipe", "softpipe", "Software"].iter().any(|part| name.contains(part));
        let quality = fixed.unwrap_or(if is_software { Quality::Fair } else { Quality::Fine });
        let build = || -> Result<Self> {
            let shaders = Shaders::new(context, is_software);
            // A driver that is too old fails here, where the user is told what to install.
            shaders.get(Shader::Ground, quality, 0)?;
            Ok(Self {
                context: context.clone(),
                is_software,
                quality,
                governor: fixed.is_none().then(|| Governor::new(quality)),
                rehearsed: None,
                canvas: Canvas::new(context, size, quality)?,
                shadows: Shadows::new(context, quality.settings().shadow_texels)?,
                shapes: Shapes::new(context)?,
                store: Store::new(context, LONGEST_SIDES[usize::from(is_software)]),
                tags: Tags::new(context)?,
                shaders,
            })
        };
        build().map_err(|cause| Error::NoGl(cause.to_string()))
    }

    /// Draws `view` on the canvas, which takes the size `size`.
    pub(crate) fn draw(&mut self, view: &View, size: (u32, u32)) -> std::result::Result<(), Error> {
        let start = Instant::now();
        self.paint(view, size).map_err(|cause| Error::Draw(cause.to_string()))?;
        if let Some(governor) = &mut self.governor {
            self.context.finish();
            self.quality = governor.after(start.elapsed());
        }
        Ok(())
    }

    /// Draws `view` with all its meshes and images, however long they take.
    pub(crate) fn draw_whole(&mut self, view: &View, size: (u32, u32)) -> std::result::Result<(), Error> {
        loop {
            self.store.next_frame();
            placed::place(&view.layout.solids, view, &mut self.store, &mut Skins::default());
            if !self.is_busy() {
                return self.draw(view, size);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// True if the last picture lacked a mesh or an image that is on its way, so that another is due.
    pub(crate) fn is_busy(&self) -> bool {
        self.store.is_busy()
    }

    pub(crate) fn copy_to(&self, surface: &impl Surface) {
        self.canvas.copy_to(surface);
    }

    pub(crate) fn copy_into(&self, surface: &impl Surface, part: &glium::BlitTarget) {
        self.canvas.copy_into(surface, part);
    }

    pub(crate) fn picture(&self) -> Picture {
        self.canvas.picture()
    }

    fn paint(&mut self, view: &View, size: (u32, u32)) -> Result<()> {
        let (context, quality, settings) = (&self.context, self.quality, self.quality.settings());
        if self.canvas.quality() != quality {
            self.shadows = Shadows::new(context, settings.shadow_texels)?;
        }
        if (self.canvas.size(), self.canvas.quality()) != (size, quality) {
            self.canvas = Canvas::new(context, size, quality)?;
        }
        self.store.next_frame();
        let mut skins = Skins::default();
        let [overlay, solids] = [view.overlay, &view.layout.solids]
            .map(|solids| placed::place(solids, view, &mut self.store, &mut skins));
        let skins = skins.into_texture(context)?;

        let mut draft = self.canvas.draft()?;
        let lens = Lens::new(&view.camera, draft.get_dimensions());
        let to_light = air::to_light(&view.layout.sky);
        let coverage = Coverage::new(&lens, to_light, settings.shadow_texels);
        let painter = Painter {
            context,
            quality,
            settings,
            // llvmpipe's is slow, and blurs more than it saves.
            anisotropy: if self.is_software { 1 } else { 8 },
            shaders: &self.shaders,
            shapes: &self.shapes,
            shadows: &self.shadows,
            skins: skins.as_ref(),
            lens: &lens,
            air: Air::new(view.layout, &lens, &coverage),
        };
        // A frame in which either changes compiles other shaders anyway.
        let setting = (quality, painter.air.lamps());
        if self.rehearsed.replace(setting) != Some(setting) {
            painter.rehearse(&mut draft)?;
        }
        painter.cast_shadows(&solids, &coverage, to_light)?;
        painter.world(&mut draft, &solids, &sparks::place(&view.layout.sparks, &lens))?;
        painter.overlay(&mut draft, &overlay)?;

        let to_clip = lens.sight.to_clip;
        let edges = || tiles::covering(solids.iter().chain(&overlay).map(Placed::outline), to_clip);
        self.canvas.finish(&*painter.program(Shader::Smooth)?, edges, |image| {
            self.tags.draw(image, &*painter.program(Shader::Tag)?, view, to_clip)
        })
    }
}
