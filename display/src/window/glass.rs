//! egui on the window: which input is the overlay's and which the world's, and when the overlay is drawn anew.

use std::time::{Duration, Instant};

use egui::{ClippedPrimitive, Context, Order, Pos2, ViewportId};
use egui_glium::{Painter, egui_winit};
use glium::glutin::surface::WindowSurface;
use glium::winit::event::{MouseButton, WindowEvent};
use glium::winit::window::{Fullscreen, Window};

use super::input;
use crate::navigator::Gesture;
use crate::overlay::{Overlay, Shortcut};

/// The overlay grows with a window that is larger than this many points, as one on a projector is.
const ROOMY: [f32; 2] = [1400.0, 800.0];

/// And it shrinks, down to a limit, with one that is smaller than this.
const CRAMPED: [f32; 2] = [1000.0, 600.0];
const SMALLEST_ZOOM: f32 = 0.7;

pub(super) struct Glass {
    state: egui_winit::State,
    painter: Painter,
    /// What the last pass made, until it is turned into `meshes`.
    shapes: Option<Vec<egui::epaint::ClippedShape>>,
    meshes: Vec<ClippedPrimitive>,
    /// When egui next wants a pass.
    due: Option<Instant>,
    pointer: Option<Pos2>,
    /// The buttons that went down on the world, and those that went down on the overlay.
    in_world: Vec<MouseButton>,
    in_overlay: Vec<MouseButton>,
    pub(super) cursor: egui::CursorIcon,
}

impl Glass {
    pub(super) fn new(
        display: &glium::Display<WindowSurface>,
        window: &Window,
        overlay: &mut Overlay,
    ) -> Self {
        let (ctx, painter) = (Context::default(), Painter::new(display));
        overlay.open(&ctx);
        // The font atlas is as wide as it may be, and is sent whole when it grows.
        let side = Some(painter.max_texture_side().min(2048));
        Self {
            state: egui_winit::State::new(
                ctx,
                ViewportId::ROOT,
                window,
                Some(window.scale_factor() as f32),
                None,
                side,
            ),
            painter,
            shapes: None,
            meshes: Vec::new(),
            due: Some(Instant::now()),
            pointer: None,
            in_world: Vec::new(),
            in_overlay: Vec::new(),
            cursor: egui::CursorIcon::Default,
        }
    }

    /// Whether the pointer is the overlay's.
    pub(super) fn has_pointer(&self) -> bool {
        let layer = self.pointer.and_then(|at| self.state.egui_ctx().layer_id_at(at));
        let is_over = layer.is_some_and(|layer| layer.order != Order::Background);
        !self.in_overlay.is_empty() || self.in_world.is_empty() && is_over
    }

    /// Gives the gesture, if the event is for the world. Keys and buttons get a pass each, at once: what one opens
    /// or focuses decides whose the next is, however slow the frames.
    pub(super) fn route(
        &mut self,
        event: &WindowEvent,
        display: &glium::Display<WindowSurface>,
        window: &Window,
        overlay: &mut Overlay,
    ) -> Option<Gesture> {
        let ctx = self.state.egui_ctx().clone();
        let (had_pointer, gesture) = (self.has_pointer(), input::gesture(event));
        match event {
            WindowEvent::KeyboardInput { event: key, is_synthetic, .. } if key.state.is_pressed() => {
                let shortcut = input::shortcut(key);
                let is_typing = ctx.wants_keyboard_input();
                if *is_synthetic || key.repeat && (shortcut.is_some() || !is_typing) {
                    return None;
                } else if input::is_fullscreen(key) {
                    window.set_fullscreen(
                        window.fullscreen().is_none().then_some(Fullscreen::Borderless(None)),
                    );
                } else if shortcut.is_some_and(|shortcut| overlay.shortcut(shortcut, &ctx)) {
                    // What has closed gives up the keys only in the pass after.
                    self.pass(display, window, overlay);
                } else if is_typing {
                    let _ = self.state.on_window_event(window, event);
                } else {
                    if matches!(gesture, Some(Gesture::Key { step: Some(_), .. })) {
                        overlay.user_has_walked();
                    }
                    return gesture;
                }
                self.pass(display, window, overlay);
                if matches!(shortcut, Some(Shortcut::Chat | Shortcut::Back)) {
                    self.pass(display, window, overlay);
                }
                None
            }
            WindowEvent::MouseInput { state, button, .. } => {
                let was_in_world = self.in_world.contains(button);
                self.in_world.retain(|held| held != button);
                self.in_overlay.retain(|held| held != button);
                if state.is_pressed() {
                    (if had_pointer { &mut self.in_overlay } else { &mut self.in_world }).push(*button);
                }
                let _ = self.state.on_window_event(window, event);
                if had_pointer || ctx.wants_keyboard_input() || egui::Popup::is_any_open(&ctx) {
                    (0..2).for_each(|_| self.pass(display, window, overlay));
                } else {
                    self.due = Some(Instant::now());
                }
                gesture.filter(|_| if state.is_pressed() { !had_pointer } else { was_in_world })
            }
            WindowEvent::CursorMoved { position, .. } => {
                self.pointer = Some(Pos2::new(position.x as f32, position.y as f32) / ctx.pixels_per_point());
                // Moves that no pass has seen yet merge, so that those over the world cannot pile up.
                self.state
                    .egui_input_mut()
                    .events
                    .pop_if(|event| matches!(event, egui::Event::PointerMoved(_)));
                let _ = self.state.on_window_event(window, event);
                if had_pointer || self.has_pointer() {
                    self.due = Some(Instant::now());
                }
                if self.has_pointer() { Some(Gesture::PointerLeft) } else { gesture }
            }
            WindowEvent::MouseWheel { .. } if !had_pointer => gesture,
            WindowEvent::KeyboardInput { .. } if !ctx.wants_keyboard_input() => gesture,
            WindowEvent::HoveredFile(_) | WindowEvent::DroppedFile(_) | WindowEvent::Moved(_) => None,
            _ => {
                match event {
                    WindowEvent::Focused(false) => (self.in_world, self.in_overlay) = Default::default(),
                    WindowEvent::CursorLeft { .. } => self.pointer = None,
                    _ => {}
                }
                if self.state.on_window_event(window, event).repaint
                    && !matches!(event, WindowEvent::ModifiersChanged(_))
                {
                    self.due = Some(Instant::now());
                }
                gesture.filter(|gesture| !matches!(gesture, Gesture::Wheel(_)))
            }
        }
    }

    /// When the overlay is next to be drawn.
    pub(super) fn due(&self, overlay: &Overlay, now: Instant) -> Option<Instant> {
        if self.shapes.is_some() || overlay.is_stale() { Some(now) } else { self.due }
    }

    fn pass(&mut self, display: &glium::Display<WindowSurface>, window: &Window, overlay: &mut Overlay) {
        let ctx = self.state.egui_ctx().clone();
        let size = window.inner_size().to_logical::<f32>(window.scale_factor());
        let fit = |[width, height]: [f32; 2]| (size.width / width).min(size.height / height);
        // In steps, since each size has glyphs of its own.
        let zoom = (fit(ROOMY).max(1.0) * fit(CRAMPED).clamp(SMALLEST_ZOOM, 1.0) * 10.0).round() / 10.0;
        ctx.set_zoom_factor(zoom);

        let mut output = ctx.run(self.state.take_egui_input(window), |ctx| overlay.pass(ctx));
        // The window has one cursor, for the overlay and the world.
        self.cursor = std::mem::take(&mut output.platform_output.cursor_icon);
        self.state.handle_platform_output(window, output.platform_output);
        let delay =
            output.viewport_output.get(&ViewportId::ROOT).map_or(Duration::MAX, |it| it.repaint_delay);
        (self.due, self.shapes) = (Instant::now().checked_add(delay), Some(output.shapes));
        for (id, delta) in &output.textures_delta.set {
            self.painter.set_texture(display, *id, delta);
        }
        output.textures_delta.free.into_iter().for_each(|id| self.painter.free_texture(id));
    }

    /// A frame in which only the world has changed costs no pass.
    pub(super) fn paint(
        &mut self,
        frame: &mut glium::Frame,
        display: &glium::Display<WindowSurface>,
        window: &Window,
        overlay: &mut Overlay,
    ) {
        if overlay.is_stale() || self.due.is_some_and(|due| due <= Instant::now()) {
            self.pass(display, window, overlay);
        }
        let ctx = self.state.egui_ctx();
        if let Some(shapes) = self.shapes.take() {
            self.meshes = ctx.tessellate(shapes, ctx.pixels_per_point());
        }
        self.painter.paint_primitives(display, frame, ctx.pixels_per_point(), &self.meshes);
    }
}
