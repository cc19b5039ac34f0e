//! winit's events as the navigator's gestures and the overlay's shortcuts.

use glam::DVec2;
use glium::winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use glium::winit::keyboard::{Key, KeyCode, NamedKey, PhysicalKey};
use glium::winit::window::CursorIcon;

use crate::navigator::{Button, Cursor, Gesture, Modifiers, Step, Tool};
use crate::overlay::Shortcut;

/// What a touchpad scrolls for one notch of a wheel.
const PIXELS_PER_NOTCH: f64 = 50.0;

pub(super) fn gesture(event: &WindowEvent) -> Option<Gesture> {
    Some(match *event {
        WindowEvent::KeyboardInput {
            event: KeyEvent { physical_key: PhysicalKey::Code(key), ref logical_key, state, .. },
            ..
        } => Gesture::Key {
            key: key as u32,
            name: name(logical_key),
            step: step(key),
            down: state.is_pressed(),
        },
        WindowEvent::ModifiersChanged(modifiers) => {
            let held = modifiers.state();
            Gesture::Modifiers(Modifiers {
                shift: held.shift_key(),
                local: held.alt_key() || held.control_key(),
            })
        }
        WindowEvent::CursorMoved { position, .. } => Gesture::PointerAt(DVec2::new(position.x, position.y)),
        WindowEvent::CursorLeft { .. } => Gesture::PointerLeft,
        WindowEvent::MouseInput { state, button, .. } => {
            let button = match button {
                MouseButton::Left => Button::Left,
                MouseButton::Right => Button::Right,
                _ => return None,
            };
            if state.is_pressed() { Gesture::Press(button) } else { Gesture::Release(button) }
        }
        WindowEvent::MouseWheel { delta, .. } => Gesture::Wheel(match delta {
            MouseScrollDelta::LineDelta(_, notches) => notches.into(),
            MouseScrollDelta::PixelDelta(pixels) => pixels.y / PIXELS_PER_NOTCH,
        }),
        WindowEvent::Focused(false) => Gesture::FocusLost,
        _ => return None,
    })
}

pub(super) fn shortcut(key: &KeyEvent) -> Option<Shortcut> {
    Some(match key.logical_key {
        // The key left of 1, whatever it is labelled.
        _ if key.physical_key == KeyCode::Backquote => Shortcut::Console,
        Key::Named(NamedKey::Enter) => Shortcut::Chat,
        Key::Named(NamedKey::Tab) => Shortcut::People,
        Key::Named(NamedKey::Escape) => Shortcut::Back,
        Key::Named(NamedKey::F1) => Shortcut::Help,
        Key::Named(NamedKey::F2) => Shortcut::Panels,
        Key::Named(NamedKey::F3) => Shortcut::Worlds,
        Key::Named(NamedKey::F5) => Shortcut::Tool(Tool::Hand),
        Key::Named(NamedKey::F6) => Shortcut::Tool(Tool::Move),
        Key::Named(NamedKey::F7) => Shortcut::Tool(Tool::Turn),
        Key::Named(NamedKey::F8) => Shortcut::Tool(Tool::Scale),
        _ => return None,
    })
}

pub(super) fn is_fullscreen(key: &KeyEvent) -> bool {
    key.logical_key == NamedKey::F11
}

pub(super) fn overlay_icon(cursor: egui::CursorIcon) -> CursorIcon {
    use egui::CursorIcon::{ResizeEast, ResizeHorizontal, ResizeWest, Text};
    match cursor {
        Text => CursorIcon::Text,
        ResizeHorizontal | ResizeEast | ResizeWest => CursorIcon::EwResize,
        _ => CursorIcon::Default,
    }
}

fn name(key: &Key) -> String {
    match key {
        Key::Character(letter) => letter.to_lowercase(),
        Key::Named(name) => format!("{name:?}").trim_start_matches("Arrow").to_lowercase(),
        _ => String::new(),
    }
}

/// By the key's place and not its letter, so that the four lie together on every layout.
fn step(key: KeyCode) -> Option<Step> {
    match key {
        KeyCode::KeyW | KeyCode::ArrowUp => Some(Step::Forward),
        KeyCode::KeyS | KeyCode::ArrowDown => Some(Step::Back),
        KeyCode::KeyA | KeyCode::ArrowLeft => Some(Step::Left),
        KeyCode::KeyD | KeyCode::ArrowRight => Some(Step::Right),
        KeyCode::Space => Some(Step::Up),
        KeyCode::KeyC => Some(Step::Down),
        KeyCode::KeyF => Some(Step::Fly),
        KeyCode::KeyV => Some(Step::View),
        _ => None,
    }
}

pub(super) fn icon(cursor: Cursor) -> CursorIcon {
    match cursor {
        Cursor::Plain => CursorIcon::Default,
        Cursor::CanGrab => CursorIcon::Grab,
        Cursor::Grabbing => CursorIcon::Grabbing,
        Cursor::Looking => CursorIcon::AllScroll,
    }
}
