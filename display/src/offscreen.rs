//! The navigator drawing into memory, a frame at a time.

use std::rc::Rc;
use std::time::Instant;

use glium::backend::Context;
use orbi_proc::{Display, Mailbox};

use crate::navigator::Navigator;
use crate::render::{Quality, Renderer};
use crate::{Error, Picture, egl};

/// Does for each frame what the window does, at a fixed quality, without a display server.
/// It is for benchmarks and picture tests.
pub struct Offscreen {
    mailbox: Mailbox<dyn Display>,
    navigator: Navigator,
    renderer: Renderer,
    context: Rc<Context>,
    size: (u32, u32),
    start: Instant,
}

impl Offscreen {
    /// At the quality that a window starts with on a software renderer.
    pub fn new(mailbox: Mailbox<dyn Display>, width: u32, height: u32) -> Result<Self, Error> {
        Self::with_quality(mailbox, (width, height), Quality::Fair)
    }

    pub fn with_quality(
        mailbox: Mailbox<dyn Display>,
        (width, height): (u32, u32),
        quality: Quality,
    ) -> Result<Self, Error> {
        let (context, size) = (egl::context()?, (width.max(1), height.max(1)));
        let renderer = Renderer::new(&context, size, Some(quality))?;
        let mut navigator = Navigator::default();
        navigator.resize(size);
        Ok(Self { mailbox, navigator, renderer, context, size, start: Instant::now() })
    }

    /// Serves what is in the mailbox, draws whether or not anything changed, and waits until the
    /// picture is complete.
    pub fn frame(&mut self) -> Result<(), Error> {
        self.navigator.exchange(&self.mailbox, self.start.elapsed());
        self.renderer.draw(&self.navigator.view(), self.size)?;
        self.context.finish();
        Ok(())
    }

    /// True if a later frame will show more of what has been served: something is still being decoded,
    /// built or sent to the graphics card.
    pub fn is_loading(&self) -> bool {
        self.navigator.scene().is_busy() || self.renderer.is_busy()
    }

    /// What the last frame drew.
    pub fn picture(&self) -> Picture {
        self.renderer.picture()
    }

    /// For a benchmark to draw its own yardstick with.
    pub fn context(&self) -> &Rc<Context> {
        &self.context
    }

    /// True once the kernel has ended and all is served.
    pub fn is_finished(&self) -> bool {
        self.mailbox.is_finished()
    }
}
