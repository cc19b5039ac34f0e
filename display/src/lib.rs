//! The navigator: draws the world with OpenGL and turns gestures into Goal.
//!
//! The kernel's posts fill a `scene`, which `layout` resolves into solids for `render` to draw and for
//! the pointer to pick. `navigator` ties these to the camera and the user's gestures, and knows of neither
//! OpenGL nor a clock. Nor does `overlay`, which draws the panels over it. `window` drives both, and
//! [`Offscreen`] the navigator alone. No drawn frame waits for the kernel.

mod camera;
mod drag;
#[cfg(not(target_vendor = "apple"))]
mod egl;
mod error;
mod export;
mod geometry;
mod glide;
mod hearing;
mod layout;
mod library;
mod navigator;
mod offscreen;
mod outbox;
mod overlay;
mod picture;
mod render;
mod scene;
mod shape;
mod slots;
mod talking;
#[cfg(test)]
mod testing;
mod window;
mod workshop;

#[cfg(target_vendor = "apple")]
mod egl {
    pub(crate) fn context() -> Result<std::rc::Rc<glium::backend::Context>, crate::Error> {
        Err(crate::Error::Draw("this system has OpenGL only in a window".into()))
    }
}

use std::path::PathBuf;

pub use camera::Pane;
pub use error::Error;
pub use export::Shapes;
use glium::glutin::context::{ContextApi, ContextAttributes, ContextAttributesBuilder, GlProfile, Version};
use glium::winit::raw_window_handle::RawWindowHandle;
pub use offscreen::Offscreen;
use orbi_proc::{Display, Input, Mailbox};
use overlay::Overlay;
pub use picture::{Picture, check_screenshot_path};
pub use render::Quality;
use render::Renderer;
pub use window::Tile;

/// The size of a screenshot, and of a new window.
const SIZE: (u32, u32) = (1280, 720);

#[derive(Clone, Debug)]
pub struct Options {
    pub title: String,
    /// Open a window if the machine can. If it cannot, the user gets a notice that says why.
    pub window: bool,
    /// Make no sound. Without a window there is none anyway.
    pub mute: bool,
    /// Where to write a PNG of the user's last view.
    pub screenshot: Option<PathBuf>,
    /// With none, the window's follows what the machine keeps up, and a screenshot's is the best.
    pub quality: Option<Quality>,
}

/// Serves `mailbox` until the kernel has ended. Call it on the process's main thread. Gives the world that
/// the user has left this one for, if any.
///
/// # Errors
/// Only a screenshot that could not be drawn or written is an error.
pub fn run(options: Options, mailbox: Mailbox<dyn Display>) -> Result<Option<String>, Error> {
    let mut overlay = Overlay::default();
    overlay.navigator.hear(options.window && !options.mute);
    let window = options.window.then(|| window::run(&options, &mut overlay, &mailbox));
    overlay.navigator.hear(false);
    let window = window.transpose().unwrap_or_else(|cause| {
        // Nothing is being drawn, so this may wait, and thus cannot be dropped.
        mailbox.outlet().send(Input::Notice(format!("no window: {cause}. Going on headless.")));
        None
    });
    let (next_world, navigator) = (overlay.next_world(), &mut overlay.navigator);
    navigator.serve_to_end(&mailbox);

    let Some(path) = options.screenshot else { return Ok(next_world) };
    let context = window.as_ref().map_or_else(egl::context, |window| Ok(window.context()))?;
    let mut renderer = Renderer::new(&context, SIZE, options.quality.or(Some(Quality::Fine)))?;
    renderer.draw_whole(&navigator.last_view(), SIZE)?;
    renderer.picture().save(&path).map(|()| next_world)
}

/// The one kind of context that the renderer is written for.
fn context_attributes(window: Option<RawWindowHandle>) -> ContextAttributes {
    let api = ContextApi::OpenGl(Some(Version::new(3, 3)));
    ContextAttributesBuilder::new().with_context_api(api).with_profile(GlProfile::Core).build(window)
}
