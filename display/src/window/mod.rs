//! The window's event loop. It sleeps until the kernel posts, the user acts or a frame is due.

mod input;
mod probe;
mod surface;

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use glium::backend::Context;
use glium::winit::application::ApplicationHandler;
use glium::winit::event::WindowEvent;
use glium::winit::event_loop::{ActiveEventLoop, ControlFlow, DeviceEvents, EventLoop};
use glium::winit::platform::run_on_demand::EventLoopExtRunOnDemand;
use glium::winit::window::WindowId;
use orbi_proc::{Display, Input, Mailbox};
use surface::Surface;

use crate::Error;
use crate::navigator::{Cursor, Navigator, View};

/// Sixty frames a second at most.
const FRAME: Duration = Duration::from_micros(16_667);

/// A window whose loop has ended, kept for its context. The surface must drop before the loop, which
/// holds the connection to the display.
pub(crate) struct Closed {
    surface: Surface,
    _event_loop: EventLoop<()>,
}

impl Closed {
    pub(crate) fn context(&self) -> Rc<Context> {
        self.surface.context()
    }
}

/// Shows `navigator` in a window until the kernel has ended, or says why it cannot (any longer).
pub(crate) fn run(
    title: &str,
    navigator: &mut Navigator,
    mailbox: &Mailbox<dyn Display>,
) -> Result<Closed, String> {
    probe::check()?;
    let mut event_loop = EventLoop::new().map_err(|_| probe::unreachable_display())?;
    event_loop.listen_device_events(DeviceEvents::Never);
    let is_woken = Arc::new(AtomicBool::new(false));
    let (proxy, flag) = (event_loop.create_proxy(), is_woken.clone());
    mailbox.on_post(move || {
        // One waiting event is enough, and winit's queue has no bound.
        if !flag.swap(true, Ordering::AcqRel) {
            let _ = proxy.send_event(());
        }
    });
    let start = Instant::now();
    let mut app = App {
        title,
        navigator,
        mailbox,
        is_woken,
        surface: None,
        failure: None,
        start,
        next_frame: start,
        cursor: Cursor::Plain,
        is_covered: false,
        is_closed: false,
    };
    event_loop.run_app_on_demand(&mut app).map_err(|cause| format!("the display failed: {cause}"))?;
    match (app.failure, app.surface) {
        (None, Some(surface)) => Ok(Closed { surface, _event_loop: event_loop }),
        (Some(failure), _) => Err(failure.to_string()),
        (None, None) => Err(probe::unreachable_display()),
    }
}

struct App<'a> {
    title: &'a str,
    navigator: &'a mut Navigator,
    mailbox: &'a Mailbox<dyn Display>,
    is_woken: Arc<AtomicBool>,
    surface: Option<Surface>,
    failure: Option<Error>,
    start: Instant,
    next_frame: Instant,
    cursor: Cursor,
    is_covered: bool,
    is_closed: bool,
}

impl App<'_> {
    fn fail(&mut self, event_loop: &ActiveEventLoop, failure: Error) {
        (self.surface, self.failure) = (None, Some(failure));
        event_loop.exit();
    }

    fn resize(&mut self, size: (u32, u32)) {
        if let Some(surface) = &mut self.surface {
            surface.resize(size);
            self.navigator.resize(size);
        }
    }

    fn draw(&mut self) -> Result<(), Error> {
        let Some(surface) = self.surface.as_mut().filter(|surface| surface.has_area()) else { return Ok(()) };
        let now = Instant::now();
        // Counting from the last due time keeps the rate from sagging by each wake-up's delay.
        self.next_frame = (self.next_frame + FRAME).clamp(now + FRAME * 3 / 4, now + FRAME);
        self.navigator.exchange(self.mailbox, now - self.start);
        surface.present(&View { caption: Some(input::HINT), ..self.navigator.view() })
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.surface.is_none() {
            match Surface::open(event_loop, self.title) {
                Ok(surface) => {
                    let size = self.surface.insert(surface).window.inner_size();
                    self.resize(size.into());
                }
                Err(failure) => self.fail(event_loop, failure),
            }
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, (): ()) {
        self.is_woken.swap(false, Ordering::AcqRel);
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => {
                self.is_closed = true;
                self.navigator.tell(Input::Quit);
            }
            WindowEvent::Resized(size) => self.resize(size.into()),
            WindowEvent::Occluded(is_covered) => self.is_covered = is_covered,
            WindowEvent::RedrawRequested if !self.is_closed => {
                if let Err(failure) = self.draw() {
                    self.fail(event_loop, failure);
                }
            }
            _ => {
                if let Some(gesture) = input::gesture(&event) {
                    self.navigator.gesture(gesture, self.start.elapsed());
                }
            }
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let now = Instant::now();
        self.navigator.exchange(self.mailbox, now - self.start);
        if self.mailbox.is_finished() {
            return event_loop.exit();
        }
        let mut wake_at = self.navigator.is_busy().then_some(now + FRAME);
        if let Some(surface) = self.surface.as_ref().filter(|_| !self.is_closed) {
            if self.navigator.needs_view() && surface.has_area() && !self.is_covered {
                if now < self.next_frame {
                    wake_at = Some(self.next_frame);
                } else if surface.window.is_minimized() != Some(true) {
                    surface.window.request_redraw();
                }
            }
            if self.cursor != self.navigator.cursor() {
                self.cursor = self.navigator.cursor();
                surface.window.set_cursor(input::icon(self.cursor));
            }
        }
        event_loop.set_control_flow(wake_at.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }
}
