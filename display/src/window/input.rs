//! winit's events as the navigator's gestures.

use glam::DVec2;
use glium::winit::event::{KeyEvent, MouseButton, WindowEvent};
use glium::winit::keyboard::{Key, KeyCode, PhysicalKey};
use glium::winit::window::CursorIcon;

use crate::navigator::{Button, Cursor, Gesture, Modifiers, Step};

pub(super) const HINT: &str = "WASD: walk  ·  Shift: run  ·  \
                               drag: look, or move a thing (Shift: lift, Ctrl: only for you)  ·  click: use";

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
        WindowEvent::Focused(false) => Gesture::FocusLost,
        _ => return None,
    })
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
