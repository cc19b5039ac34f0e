//! A window with an OpenGL context, a renderer for the world and egui for the overlay.

use std::num::NonZeroU32;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use glium::backend::{Context, Facade};
use glium::debug::DebugCallbackBehavior;
use glium::glutin::config::{Config, ConfigTemplateBuilder};
use glium::glutin::display::GetGlDisplay;
use glium::glutin::prelude::*;
use glium::glutin::surface::{SurfaceAttributesBuilder, SwapInterval, WindowSurface};
use glium::winit::dpi::LogicalSize;
use glium::winit::event::WindowEvent;
use glium::winit::event_loop::ActiveEventLoop;
use glium::winit::raw_window_handle::HasWindowHandle;
use glium::winit::window::{Window, WindowAttributes};
use glutin_winit::DisplayBuilder;

use super::glass::Glass;
use crate::navigator::Gesture;
use crate::overlay::Overlay;
use crate::render::Renderer;
use crate::{Error, Options, SIZE, context_attributes};

type Failure = Box<dyn std::error::Error>;

/// The fields drop in this order: OpenGL's objects must go before the window that they draw on.
pub(super) struct Surface {
    renderer: Renderer,
    pub(super) glass: Glass,
    display: glium::Display<WindowSurface>,
    size: (u32, u32),
    pub(super) window: Window,
}

impl Surface {
    pub(super) fn open(
        event_loop: &ActiveEventLoop,
        options: &Options,
        overlay: &mut Overlay,
    ) -> Result<Self, Error> {
        let no_gl = |cause: Failure| Error::NoGl(cause.to_string());
        let attributes = Window::default_attributes()
            .with_title(&options.title)
            .with_inner_size(LogicalSize::new(SIZE.0, SIZE.1))
            .with_min_inner_size(LogicalSize::new(320, 240))
            .with_visible(false);
        let (window, config) = create_window(event_loop, attributes).map_err(no_gl)?;
        let display = create_display(&window, &config).map_err(no_gl)?;
        let context = display.get_context();
        let renderer = Renderer::new(context, SIZE, options.quality)?;
        let glass = Glass::new(&display, &window, overlay);
        window.set_visible(true);
        ignore_x11_errors();
        Ok(Self { renderer, glass, display, size: (0, 0), window })
    }

    pub(super) fn context(&self) -> Rc<Context> {
        self.display.get_context().clone()
    }

    pub(super) fn resize(&mut self, size: (u32, u32)) {
        self.size = size;
        self.display.resize(size);
    }

    /// True if the last picture lacked something that is on its way to the graphics card.
    pub(super) fn is_loading(&self) -> bool {
        self.renderer.is_busy()
    }

    pub(super) fn has_area(&self) -> bool {
        self.size.0 > 0 && self.size.1 > 0
    }

    /// Gives the gesture, if the event is for the world.
    pub(super) fn route(&mut self, event: &WindowEvent, overlay: &mut Overlay) -> Option<Gesture> {
        self.glass.route(event, &self.display, &self.window, overlay)
    }

    /// The world is drawn anew only if it has changed, so that typing costs little.
    pub(super) fn present(&mut self, overlay: &mut Overlay) -> Result<(), Error> {
        if overlay.navigator.needs_view() || self.is_loading() {
            self.renderer.draw(&overlay.navigator.view(), self.size)?;
        }
        let mut frame = glium::Frame::new(self.context(), self.size);
        self.renderer.copy_to(&frame);
        self.glass.paint(&mut frame, &self.display, &self.window, overlay);
        self.window.pre_present_notify();
        frame.finish().map_err(|cause| Error::Draw(cause.to_string()))
    }
}

/// Another program may destroy the window in the middle of a frame. winit would keep the errors that
/// follow, and panic at them when it hears that the window has gone.
pub(super) fn ignore_x11_errors() {
    #[cfg(all(unix, not(target_vendor = "apple")))]
    glium::winit::platform::x11::register_xlib_error_hook(Box::new(|_, _| true));
}

pub(super) fn create_window(
    event_loop: &ActiveEventLoop,
    attributes: WindowAttributes,
) -> Result<(Window, Config), Failure> {
    // The canvas has the depth and the samples; the window only takes a copy of it.
    let template = ConfigTemplateBuilder::new().with_alpha_size(0).with_depth_size(0).with_stencil_size(0);
    let plainest = |configs: Box<dyn Iterator<Item = Config> + '_>| {
        let config = configs.min_by_key(|config| (config.num_samples(), config.alpha_size()));
        // The picker has no other way to say that there is none.
        config.unwrap_or_else(|| resume_unwind(Box::new(())))
    };
    let builder = DisplayBuilder::new().with_window_attributes(Some(attributes));
    let built = catch_unwind(AssertUnwindSafe(|| builder.build(event_loop, template, plainest)));
    let (window, config) = built.map_err(|_| "the display has no OpenGL configuration")??;
    Ok((window.ok_or("the display gave no window")?, config))
}

#[allow(unsafe_code)]
pub(super) fn create_display(
    window: &Window,
    config: &Config,
) -> Result<glium::Display<WindowSurface>, Failure> {
    let handle = window.window_handle()?.as_raw();
    let size = window.inner_size();
    let [width, height] =
        [size.width, size.height].map(|side| NonZeroU32::new(side).unwrap_or(NonZeroU32::MIN));
    let attributes = SurfaceAttributesBuilder::<WindowSurface>::new().build(handle, width, height);
    // SAFETY: the handle is that of a live window, which each caller drops after the display.
    let surface = unsafe { config.display().create_window_surface(config, &attributes) }?;
    // SAFETY: as above.
    let context = unsafe { config.display().create_context(config, &context_attributes(Some(handle))) }?;
    let context = context.make_current(&surface)?;
    // A swap that waits for the screen can wait for ever on a hidden window, with the mailbox unserved.
    // Where the wait cannot be turned off, the window still works.
    let _ = surface.set_swap_interval(&context, SwapInterval::DontWait);
    Ok(glium::Display::with_debug(context, surface, DebugCallbackBehavior::Ignore)?)
}
