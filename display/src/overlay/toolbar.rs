//! The bar along the bottom, from which the mouse reaches everything. It lies over all else.

use egui::{Align2, Context, FontId, Order, Rect, Sense, Ui, vec2};

use super::theme::{self, ACCENT, DIM, RAISED, TEXT};
use super::{Drawer, Overlay, Shortcut};
use crate::navigator::Tool;

const BUTTONS: f32 = 12.0;
const BUTTON: [f32; 2] = [62.0, 52.0];

/// Below this width a button has no room for its caption.
const CAPTIONED: f32 = 52.0;

const TOOLS: [(Tool, &str, &str, &str); 4] = [
    (Tool::Hand, "✋", "Hand", "Click and drag things (F5)"),
    (Tool::Move, "⬌", "Move", "Select a thing, to move or inspect it (F6)"),
    (Tool::Turn, "🔃", "Turn", "Select a thing, to turn it (F7)"),
    (Tool::Scale, "⛶", "Scale", "Select a thing, to scale it (F8)"),
];

/// Gives where it lies, and what was pressed.
pub(super) fn show(ctx: &Context, room: Rect, overlay: &mut Overlay) -> (Rect, Option<Shortcut>) {
    let width = ((room.width() - 40.0) / BUTTONS - 2.0).clamp(16.0, BUTTON[0]);
    let people = match overlay.people.count() {
        0 | 1 => "People".into(),
        count => format!("{count} here"),
    };
    let doors = [
        (Shortcut::Chat, overlay.chat.is_open, "💬", "Chat", "Say something (Enter)"),
        (Shortcut::People, overlay.drawer == Some(Drawer::People), "👥", &people, "Who is here (Tab)"),
        (
            Shortcut::Panels,
            false,
            "🗖",
            if overlay.panels.are_hidden { "Show" } else { "Hide" },
            "This world's panels and notes (F2)",
        ),
        (
            Shortcut::Worlds,
            overlay.drawer == Some(Drawer::Worlds),
            "🌐",
            "Worlds",
            "Go to another world (F3)",
        ),
        (Shortcut::Console, overlay.console.is_open, ">_", "Goal", "The console (`)"),
        (Shortcut::Help, overlay.help.is_open, "❓", "Help", "The controls (F1)"),
    ];
    let (navigator, mut pressed) = (&mut overlay.navigator, None);
    let area = theme::area(ctx, "toolbar", room, Align2::CENTER_BOTTOM).order(Order::Foreground);
    let bar = theme::place(ctx, area, room, |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        theme::frame().inner_margin(5).show(ui, |ui| {
            ui.horizontal(|ui| {
                for (tool, icon, caption, tip) in TOOLS {
                    if button(ui, width, navigator.tool() == tool, [icon, caption, tip]) {
                        pressed = Some(Shortcut::Tool(tool));
                    }
                }
                ui.separator();
                if button(ui, width, false, ["⮪", "Undo", "Take back your last change (Ctrl-Z)"]) {
                    navigator.undo();
                }
                if button(ui, width, false, ["⮫", "Redo", "Make it again (Ctrl-Shift-Z)"]) {
                    navigator.redo();
                }
                ui.separator();
                for (shortcut, is_on, icon, caption, tip) in doors {
                    if button(ui, width, is_on, [icon, caption, tip]) {
                        pressed = Some(shortcut);
                    }
                }
            });
        });
    });
    (bar, pressed)
}

fn button(ui: &mut Ui, width: f32, is_on: bool, [icon, caption, tip]: [&str; 3]) -> bool {
    let is_captioned = width >= CAPTIONED;
    let (rect, response) =
        ui.allocate_exact_size(vec2(width, if is_captioned { BUTTON[1] } else { 34.0 }), Sense::CLICK);
    let painter = ui.painter();
    if is_on || response.hovered() {
        painter.rect_filled(rect, 8, if is_on { ACCENT } else { RAISED });
    }
    painter.text(
        rect.center_top() + vec2(0.0, 17.0),
        Align2::CENTER_CENTER,
        icon,
        FontId::proportional(21.0),
        TEXT,
    );
    if is_captioned {
        let (at, ink) = (rect.center_bottom() - vec2(0.0, 4.0), if is_on { TEXT } else { DIM });
        painter.text(at, Align2::CENTER_BOTTOM, caption, FontId::proportional(14.0), ink);
    }
    response.on_hover_text(tip).clicked()
}
