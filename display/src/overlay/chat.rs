//! Chat: a line to type in, under a history that fades.

use std::collections::VecDeque;
use std::time::Duration;

use egui::text::LayoutJob;
use egui::{Align2, Context, FontId, Key, Margin, Rect, ScrollArea, TextEdit, TextFormat, Ui};

use super::theme::{self, SKY, TEXT};
use super::{text, toasts};
use crate::navigator::Navigator;

/// Lines that are kept, and those that show while chat is shut.
const HISTORY: usize = 100;
const FRESH: usize = 5;

const CHARACTERS: usize = 280;
const LASTS: Duration = Duration::from_secs(14);
const WIDTH: f32 = 410.0;

struct Line {
    name: String,
    text: String,
    until: Duration,
}

#[derive(Default)]
pub(super) struct Chat {
    pub(super) is_open: bool,
    draft: String,
    lines: VecDeque<Line>,
}

impl Chat {
    pub(super) fn add(&mut self, name: &str, said: &str, now: Duration) -> bool {
        self.lines.drain(..(self.lines.len() + 1).saturating_sub(HISTORY));
        let (name, text) = (text::line(name, text::NAME), text::line(said, CHARACTERS));
        self.lines.push_back(Line { name, text, until: now + LASTS });
        true
    }

    pub(super) fn close(&mut self, navigator: &mut Navigator) {
        if std::mem::take(&mut self.is_open) {
            self.draft.clear();
            navigator.typed("");
        }
    }

    /// Gives the height above which it leaves `room` free.
    pub(super) fn show(
        &mut self,
        ctx: &Context,
        mut room: Rect,
        navigator: &mut Navigator,
        now: Duration,
    ) -> f32 {
        room.set_width(room.width().min(WIDTH));
        if self.is_open {
            let field = theme::area(ctx, "say", room, Align2::LEFT_BOTTOM);
            room.max.y = theme::place(ctx, field, room, |ui| self.field(ui, navigator)).top() - 6.0;
        }
        let fresh = self.lines.iter().rev().take(FRESH).take_while(|line| line.until > now).count();
        let first = if self.is_open { 0 } else { self.lines.len() - fresh };
        if first == self.lines.len() {
            return room.bottom();
        }
        let area = theme::area(ctx, "chat", room, Align2::LEFT_BOTTOM).interactable(self.is_open);
        let shown = theme::place(ctx, area, room, |ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            let history = ScrollArea::vertical().stick_to_bottom(true).min_scrolled_height(20.0);
            let history = history.scroll_bar_visibility(egui::scroll_area::ScrollBarVisibility::AlwaysHidden);
            history.id_salt(self.is_open).show(ui, |ui| {
                for line in self.lines.range(first..) {
                    ui.set_opacity(if self.is_open { 1.0 } else { toasts::opacity(ctx, line.until, now) });
                    let mut job = LayoutJob::default();
                    job.append(&line.name, 0.0, TextFormat::simple(FontId::proportional(19.0), SKY));
                    job.append(&line.text, 10.0, TextFormat::simple(FontId::proportional(19.0), TEXT));
                    theme::frame()
                        .corner_radius(8)
                        .inner_margin(Margin::symmetric(10, 4))
                        .show(ui, |ui| ui.label(job));
                }
            });
        });
        shown.top() - theme::GAP
    }

    /// It keeps the keys while the pointer clicks and points in the world.
    fn field(&mut self, ui: &mut Ui, navigator: &mut Navigator) {
        let id = egui::Id::new("draft");
        if !ui.memory(|memory| memory.has_focus(id)) {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let field = TextEdit::singleline(&mut self.draft).id(id).char_limit(CHARACTERS).return_key(None);
        let field = field.hint_text("Say something").lock_focus(true).desired_width(f32::INFINITY);
        if ui.add(field.margin(Margin::symmetric(10, 8))).changed() {
            navigator.typed(&self.draft);
        }
        if ui.input_mut(|input| input.consume_key(egui::Modifiers::NONE, Key::Enter)) {
            if !self.draft.trim().is_empty() {
                navigator.say(self.draft.trim());
            }
            self.close(navigator);
            ui.memory_mut(|memory| memory.surrender_focus(id));
        }
    }
}
