//! One screen of a wall: a bare window that draws when it is told to, and swaps when it is told to.

use std::sync::Arc;
use std::time::Duration;

use glam::{DVec3, EulerRot};
use glium::backend::Facade;
use glium::glutin::config::Config;
use glium::glutin::surface::WindowSurface;
use glium::winit::application::ApplicationHandler;
use glium::winit::dpi::{PhysicalPosition, PhysicalSize};
use glium::winit::event::WindowEvent;
use glium::winit::event_loop::{ActiveEventLoop, EventLoop};
use glium::winit::platform::pump_events::EventLoopExtPumpEvents;
use glium::winit::window::{Window, WindowAttributes, WindowId};
use glium::{BlitTarget, Frame, Surface};
use goal_low::{Datum, FrameId};
use orbi_proc::{Asset, Display};

use super::probe;
use super::surface::{create_display, create_window, ignore_x11_errors};
use crate::camera::{Camera, Pane};
use crate::layout::{Layout, space_of};
use crate::navigator::View;
use crate::render::Renderer;
use crate::scene::Scene;
use crate::{Error, Quality};

/// The fields drop in this order: OpenGL's objects must go before the window, and that before its loop.
pub struct Tile {
    /// The synchronizing peer's time, by which all its screens glide and animate alike.
    pub now: Duration,
    scene: Scene,
    layout: Layout,
    avatar: Option<FrameId>,
    renderer: Renderer,
    display: glium::Display<WindowSurface>,
    window: Window,
    events: Events,
    event_loop: EventLoop<()>,
}

#[derive(Default)]
struct Events {
    wanted: Option<WindowAttributes>,
    made: Option<Result<(Window, Config), String>>,
    is_closed: bool,
}

impl ApplicationHandler for Events {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Some(attributes) = self.wanted.take() {
            self.made = Some(create_window(event_loop, attributes).map_err(|cause| cause.to_string()));
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.is_closed |= matches!(event, WindowEvent::CloseRequested | WindowEvent::Destroyed);
    }
}

impl Tile {
    /// Call it on the process's main thread. `pixels` and `at` are the desktop's.
    pub fn open(
        title: &str,
        pixels: [u32; 2],
        at: Option<[i32; 2]>,
        quality: Quality,
    ) -> Result<Self, Error> {
        probe::check().map_err(Error::Draw)?;
        let mut event_loop = EventLoop::new().map_err(|_| Error::Draw(probe::unreachable_display()))?;
        let mut wanted =
            Window::default_attributes().with_title(title).with_inner_size(PhysicalSize::<u32>::from(pixels));
        if let Some(at) = at {
            wanted = wanted.with_position(PhysicalPosition::<i32>::from(at)).with_decorations(false);
        }
        let mut events = Events { wanted: Some(wanted), ..Events::default() };
        event_loop.pump_app_events(Some(Duration::ZERO), &mut events);
        let (window, config) =
            events.made.take().unwrap_or_else(|| Err(probe::unreachable_display())).map_err(Error::NoGl)?;
        let display = create_display(&window, &config).map_err(|cause| Error::NoGl(cause.to_string()))?;
        let renderer = Renderer::new(display.get_context(), pixels.into(), Some(quality))?;
        ignore_x11_errors();
        let (now, scene, layout, avatar) = Default::default();
        Ok(Self { now, scene, layout, avatar, renderer, display, window, events, event_loop })
    }

    /// False once its user has closed it.
    pub fn is_open(&mut self) -> bool {
        self.event_loop.pump_app_events(Some(Duration::ZERO), &mut self.events);
        !self.events.is_closed
    }

    pub fn clear(&mut self) {
        (self.scene, self.layout, self.avatar) = Default::default();
    }

    /// Draws the panes side by side, or with none black, and waits until that is complete. Nothing shows until the
    /// function that it gives is called.
    pub fn draw(&mut self, panes: &[Pane]) -> Result<Box<dyn FnOnce()>, Error> {
        let (width, height) = self.window.inner_size().into();
        self.display.resize((width, height));
        self.scene.collect(self.now, &mut Vec::new());
        let camera = self.camera().unwrap_or_default();
        self.layout.update(&self.scene, self.now, self.avatar, camera.eye());
        let mut picture = Picture(Frame::new(self.display.get_context().clone(), (width, height)));
        picture.0.clear_color(0.0, 0.0, 0.0, 1.0);
        for (at, &pane) in (0..).zip(panes).filter(|_| width >= 2 && height > 0) {
            let (width, camera) = (width / panes.len() as u32, Camera { pane: Some(pane), ..camera });
            self.renderer.draw(
                &View { layout: &self.layout, camera, highlight: None, selection: None, overlay: &[] },
                (width, height),
            )?;
            let part = BlitTarget { left: at * width, bottom: 0, width: width as i32, height: height as i32 };
            self.renderer.copy_into(&picture.0, &part);
        }
        self.display.get_context().finish();
        Ok(Box::new(move || drop(picture)))
    }

    fn camera(&self) -> Option<Camera> {
        let (avatar, scene) = (self.avatar?, &self.scene);
        let (pose, space) = (scene.nodes()[scene.index_of(avatar)?].pose(self.now), space_of(scene, avatar)?);
        let (yaw, pitch, _) = pose.rot.to_euler(EulerRot::YXZ);
        let seats_way = space.transform_vector3(DVec3::Z);
        Some(Camera::new(space.transform_point3(pose.pos), pitch, yaw + seats_way.x.atan2(seats_way.z)))
    }
}

/// It is swapped when it drops, since glium lets no frame go unswapped.
struct Picture(Frame);

impl Drop for Picture {
    fn drop(&mut self) {
        let _ = self.0.set_finish();
    }
}

/// The synchronizing peer's own display tells its user what is wrong with a slot.
impl Display for Tile {
    fn show(&mut self, frame: FrameId, slots: Vec<(Arc<str>, Datum)>) {
        self.scene.show(frame, &slots, self.now);
    }

    fn hide(&mut self, frame: FrameId) {
        self.scene.hide(frame);
    }

    fn inhabit(&mut self, avatar: FrameId) {
        self.avatar = Some(avatar);
        self.scene.snap(avatar);
    }

    fn cue(&mut self, name: &str, args: &[Datum]) {
        self.scene.cue(name, args, self.now);
    }

    fn asset(&mut self, key: &str, news: Asset) {
        self.scene.asset(key, news);
    }
}
