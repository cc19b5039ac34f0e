//! The window's event loop. It sleeps until the kernel posts, the user acts or a frame is due.

mod glass;
mod input;
mod probe;
mod surface;
mod tile;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use glium::backend::Context;
use glium::winit::application::ApplicationHandler;
use glium::winit::event::WindowEvent;
use glium::winit::event_loop::{ActiveEventLoop, ControlFlow, DeviceEvents, EventLoop};
use glium::winit::platform::run_on_demand::EventLoopExtRunOnDemand;
use glium::winit::window::{CursorIcon, WindowId};
use goal_low::Datum;
use orbi_proc::{Display, Input, Mailbox, Request};
use surface::Surface;
pub use tile::Tile;

use crate::overlay::Overlay;
use crate::{Error, Options};

/// Sixty frames a second at most.
const FRAME: Duration = Duration::from_micros(16_667);

/// A drop does not say where it fell. The pointer does, once whatever it was dragged from has let go of it.
const DROP_SETTLES: Duration = Duration::from_millis(150);

/// Files of one drop. Each takes a place in the queue to the kernel.
const DROPPED_FILES: usize = 16;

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

/// Shows `overlay` and its navigator in a window until the kernel has ended, or says why it cannot (any longer).
pub(crate) fn run(
    options: &Options,
    overlay: &mut Overlay,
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
        options,
        overlay,
        mailbox,
        is_woken,
        surface: None,
        failure: None,
        start,
        next_frame: start,
        frame_time: FRAME,
        told_rate: 60.0,
        cursor: CursorIcon::Default,
        dropped: None,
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
    options: &'a Options,
    overlay: &'a mut Overlay,
    mailbox: &'a Mailbox<dyn Display>,
    is_woken: Arc<AtomicBool>,
    surface: Option<Surface>,
    failure: Option<Error>,
    start: Instant,
    next_frame: Instant,
    /// What a frame takes of late, and the rate that the links were last told of.
    frame_time: Duration,
    told_rate: f64,
    cursor: CursorIcon,
    /// Files that wait for the pointer, and until when.
    dropped: Option<(Vec<PathBuf>, Instant)>,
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
            self.overlay.navigator.resize(size);
        }
    }

    fn draw(&mut self) -> Result<(), Error> {
        let Some(surface) = self.surface.as_mut().filter(|surface| surface.has_area()) else { return Ok(()) };
        let now = Instant::now();
        // Counting from the last due time keeps the rate from sagging by each wake-up's delay.
        self.next_frame = (self.next_frame + FRAME).clamp(now + FRAME * 3 / 4, now + FRAME);
        self.overlay.exchange(self.mailbox, now - self.start);
        surface.present(self.overlay)?;
        self.frame_time = (self.frame_time * 7 + now.elapsed().max(FRAME)) / 8;
        let rate = (1.0 / self.frame_time.as_secs_f64()).round().max(1.0);
        if (rate - self.told_rate).abs() > self.told_rate / 8.0 {
            self.told_rate = rate;
            self.overlay.navigator.tell(Input::Window(Request::Call {
                function: "_drawn-at",
                args: vec![Datum::Number(rate)],
            }));
        }
        Ok(())
    }

    fn place_dropped(&mut self, now: Instant) {
        let Some((paths, _)) = self.dropped.take_if(|dropped| dropped.1 <= now) else { return };
        let navigator = &mut self.overlay.navigator;
        if paths.len() > DROPPED_FILES {
            navigator.tell(Input::Notice(format!("only {DROPPED_FILES} files can be dropped at once")));
        }
        let at = navigator.pointed_place().to_array();
        paths.into_iter().take(DROPPED_FILES).for_each(|path| navigator.tell(Input::Drop { path, at }));
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.surface.is_none() {
            match Surface::open(event_loop, self.options, self.overlay) {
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
        self.overlay.now = self.start.elapsed();
        if let Some(surface) = self.surface.as_mut().filter(|_| {
            !self.is_closed && !matches!(event, WindowEvent::RedrawRequested | WindowEvent::Destroyed)
        }) && let Some(gesture) = surface.route(&event, self.overlay)
        {
            self.overlay.navigator.gesture(gesture, self.overlay.now);
        }
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => {
                self.is_closed = true;
                self.overlay.navigator.tell(Input::Quit);
            }
            WindowEvent::Resized(size) => self.resize(size.into()),
            WindowEvent::Occluded(is_covered) => self.is_covered = is_covered,
            WindowEvent::RedrawRequested if !self.is_closed => {
                if let Err(failure) = self.draw() {
                    self.fail(event_loop, failure);
                }
            }
            WindowEvent::DroppedFile(path) => {
                let (paths, _) = self.dropped.get_or_insert((Vec::new(), Instant::now() + DROP_SETTLES));
                paths.extend((paths.len() <= DROPPED_FILES).then_some(path));
            }
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let now = Instant::now();
        self.place_dropped(now);
        self.overlay.exchange(self.mailbox, now - self.start);
        if self.mailbox.is_finished() {
            return event_loop.exit();
        }
        let is_busy = self.overlay.navigator.is_busy() || self.dropped.is_some();
        let mut wake_at = is_busy.then_some(now + FRAME);
        if let Some(surface) = self.surface.as_ref().filter(|_| !self.is_closed) {
            let due = if self.overlay.navigator.needs_view() || surface.is_loading() {
                Some(now)
            } else {
                surface.glass.due(self.overlay, now)
            };
            match due.filter(|_| surface.has_area() && !self.is_covered).map(|due| due.max(self.next_frame)) {
                Some(due) if now < due => wake_at = Some(wake_at.map_or(due, |at| at.min(due))),
                Some(_) if surface.window.is_minimized() != Some(true) => surface.window.request_redraw(),
                _ => {}
            }
            let cursor = match surface.glass.has_pointer() {
                true => input::overlay_icon(surface.glass.cursor),
                false => input::icon(self.overlay.navigator.cursor()),
            };
            if std::mem::replace(&mut self.cursor, cursor) != cursor {
                surface.window.set_cursor(cursor);
            }
        }
        event_loop.set_control_flow(wake_at.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }
}
