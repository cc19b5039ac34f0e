//! The selected Thing's slots, live. Every edit goes through the navigator, and so can be undone.

use std::time::Duration;

use egui::{Align2, Button, Context, DragValue, Id, Key, Label, Rect, RichText, TextEdit, Ui, vec2};
use goal_low::{Datum, FrameId};
use orbi_proc::Request;

use super::theme::{self, DIM, RED, WELL};
use super::{request, text};
use crate::navigator::Navigator;

/// An edited value shows in place of the kernel's for this long, so that a drag does not stutter.
const TRUSTED: Duration = Duration::from_millis(500);

/// An error this soon after an edit is taken for its refusal. It may have come from another peer.
const ANSWERED: Duration = Duration::from_secs(2);

const ROW: f32 = 26.0;
const NAME_WIDTH: f32 = 88.0;
const EXPRESSION: usize = 2000;

struct Slot {
    name: String,
    /// As Goal writes it, perhaps cut short.
    text: String,
    /// `None` if it is large.
    value: Option<Datum>,
}

#[derive(Default)]
pub(super) struct Inspector {
    frame: Option<FrameId>,
    name: String,
    /// Its class and its owner.
    about: String,
    slots: Vec<Slot>,
    /// The slot whose expression is being typed, and that.
    typing: Option<(String, String)>,
    wants_keys: bool,
    /// The slot whose expression the kernel is working out.
    evaluating: Option<String>,
    last_edit: Option<(String, Datum, Duration)>,
    refusal: Option<String>,
}

enum Wish {
    Set(Datum),
    Type,
}

impl Inspector {
    pub(super) fn update(&mut self, report: &[Datum]) -> bool {
        let slot = |slot: &Datum| match slot {
            Datum::List(parts) => match &parts[..] {
                [Datum::Text(name), Datum::Text(text), value @ ..] => Some(Slot {
                    name: name.clone(),
                    text: text::line(text, EXPRESSION),
                    value: value.first().cloned(),
                }),
                _ => None,
            },
            _ => None,
        };
        match report {
            [Datum::Frame(frame), ..] if Some(*frame) != self.frame => return false,
            [_, Datum::Text(name), Datum::Text(class), Datum::Text(owner), Datum::List(slots)] => {
                let [name, class, owner] = [name, class, owner].map(|it| text::line(it, text::NAME));
                (self.name, self.about) = (name, format!("{class}, owned by {owner}"));
                self.slots = slots.iter().filter_map(slot).collect();
            }
            _ => (self.about, self.slots) = ("It is gone, or out of view.".into(), Vec::new()),
        }
        true
    }

    pub(super) fn evaluated(&mut self, value: &Datum, navigator: &mut Navigator, now: Duration) -> bool {
        if let Some(slot) = self.evaluating.take() {
            self.typing.take_if(|typing| typing.0 == slot);
            self.edit(slot, value.clone(), navigator, now);
        }
        true
    }

    /// The expression stays in its field, to be mended.
    pub(super) fn refuse(&mut self, error: &str) -> bool {
        if self.evaluating.take().is_some() {
            self.refusal = Some(text::gist(error));
        }
        true
    }

    pub(super) fn overhear(&mut self, error: &str, now: Duration) {
        if self.last_edit.take_if(|edit| now < edit.2 + ANSWERED).is_some() {
            self.refusal = Some(text::gist(error));
        }
    }

    fn edit(&mut self, slot: String, value: Datum, navigator: &mut Navigator, now: Duration) {
        if let Some(frame) = self.frame {
            navigator.edit(frame, &slot, value.clone());
            (self.last_edit, self.refusal) = (Some((slot, value, now)), None);
        }
    }

    /// False if nothing is selected.
    pub(super) fn show(
        &mut self,
        ctx: &Context,
        room: Rect,
        navigator: &mut Navigator,
        now: Duration,
    ) -> bool {
        if self.frame != navigator.selection() {
            *self = Self { frame: navigator.selection(), ..Self::default() };
            request(navigator, Request::Inspect(self.frame));
        }
        let Some(frame) = self.frame else { return false };
        theme::card(ctx, "inspector", room, Align2::RIGHT_TOP, |ui| {
            ui.set_width(ui.available_width());
            if theme::title(ui, &self.name) {
                navigator.select(None);
            }
            ui.add(Label::new(theme::dim(&self.about)).truncate());
            // Beneath the slots, so that they stay where the pointer is.
            let refusal = self.refusal.clone();
            let height = ui.available_height() - if refusal.is_some() { 90.0 } else { 0.0 };
            ui.push_id(frame, |ui| {
                ui.set_max_height(height.max(ROW));
                (ui.spacing_mut().item_spacing, ui.spacing_mut().button_padding) =
                    (vec2(4.0, 3.0), vec2(5.0, 3.0));
                theme::scroll(ui, |ui| (0..self.slots.len()).for_each(|at| self.row(ui, at, navigator, now)));
            });
            if let Some(refusal) = refusal {
                ui.label(RichText::new(refusal).color(RED).size(15.0));
            }
        });
        true
    }

    fn row(&mut self, ui: &mut Ui, at: usize, navigator: &mut Navigator, now: Duration) {
        let name = self.slots[at].name.clone();
        let mut wish = None;
        ui.push_id(&name, |ui| {
            ui.horizontal(|ui| {
                let label =
                    Label::new(RichText::new(text::line(&name, text::NAME)).color(DIM).size(16.0)).truncate();
                ui.allocate_ui(vec2(NAME_WIDTH, ROW), |ui| {
                    ui.set_min_size(vec2(NAME_WIDTH, ROW));
                    ui.add(label);
                });
                if self.typing.as_ref().is_some_and(|typing| typing.0 == name) {
                    return self.expression(ui, navigator);
                }
                let edited = self.last_edit.as_ref().filter(|edit| edit.0 == name && now < edit.2 + TRUSTED);
                if let Some(edit) = edited {
                    ui.ctx().request_repaint_after(edit.2 + TRUSTED - now);
                }
                wish = editor(ui, &self.slots[at], edited.map(|edit| &edit.1));
            });
        });
        match wish {
            Some(Wish::Set(value)) => self.edit(name, value, navigator, now),
            Some(Wish::Type) => {
                (self.typing, self.wants_keys) = (Some((name, self.slots[at].text.clone())), true)
            }
            None => {}
        }
    }

    fn expression(&mut self, ui: &mut Ui, navigator: &mut Navigator) {
        let (Some((slot, draft)), id) = (&mut self.typing, Id::new("expression")) else { return };
        let is_new = std::mem::take(&mut self.wants_keys);
        if is_new {
            let mut state = egui::text_edit::TextEditState::default();
            let ends = [0, draft.chars().count()].map(egui::text::CCursor::new);
            state.cursor.set_char_range(Some(egui::text::CCursorRange::two(ends[0], ends[1])));
            state.store(ui.ctx(), id);
        }
        let field =
            TextEdit::singleline(draft).id(id).font(egui::TextStyle::Monospace).char_limit(EXPRESSION);
        let response = ui.add(field.return_key(None).desired_width(f32::INFINITY).margin(4));
        if is_new {
            response.request_focus();
        } else if !ui.memory(|memory| memory.has_focus(id)) {
            self.typing = None;
        } else if ui.input(|input| input.key_pressed(Key::Enter)) {
            request(navigator, Request::Evaluate(draft.clone()));
            self.evaluating = Some(slot.clone());
        }
    }
}

/// What suits the value, and a way to type an expression instead.
fn editor(ui: &mut Ui, slot: &Slot, edited: Option<&Datum>) -> Option<Wish> {
    let (value, width) = (edited.or(slot.value.as_ref()), ui.available_width() - ROW - 4.0);
    let mut wish = None;
    ui.allocate_ui(vec2(width, ROW), |ui| {
        ui.set_min_width(width);
        if slot.name == "color"
            && let Some(mut rgb) = value.and_then(srgb)
            && ui.color_edit_button_srgb(&mut rgb).changed()
        {
            wish = Some(Wish::Set(Datum::Text(format!("#{:02x}{:02x}{:02x}", rgb[0], rgb[1], rgb[2]))));
        }
        let vector = value
            .and_then(Datum::as_vector)
            .filter(|it| slot.name != "color" && it.iter().all(|x| x.is_finite()));
        match (value, vector) {
            (Some(&Datum::Bool(mut truth)), _) => {
                if ui.checkbox(&mut truth, "").changed() {
                    wish = Some(Wish::Set(Datum::Bool(truth)));
                }
            }
            (Some(&Datum::Number(mut number)), _) if number.is_finite() => {
                if dial(ui, &mut number, width) {
                    wish = Some(Wish::Set(Datum::Number(number)));
                }
            }
            (_, Some(mut vector)) => {
                if vector.each_mut().map(|part| dial(ui, part, width)).contains(&true) {
                    wish = Some(Wish::Set(Datum::vector(vector)));
                }
            }
            _ => {
                let field = Button::new(RichText::new(&slot.text).monospace()).fill(WELL).truncate();
                if ui.add(field.min_size(vec2(ui.available_width(), ROW))).clicked() {
                    wish = Some(Wish::Type);
                }
            }
        }
    });
    let pencil = ui.add(theme::quiet("✏").min_size(vec2(ROW, ROW))).on_hover_text("Type a Goal expression");
    if pencil.clicked() { Some(Wish::Type) } else { wish }
}

/// A number to drag, a third of `width` wide.
fn dial(ui: &mut Ui, number: &mut f64, width: f32) -> bool {
    let speed = (number.abs() / 400.0).max(0.02);
    let format = |number: f64, _| match number.abs() {
        ..1e3 => format!("{}", (number * 100.0).round() / 100.0 + 0.0),
        ..1e6 => format!("{number:.0}"),
        _ => format!("{number:.0e}"),
    };
    let before = *number;
    let dial = DragValue::new(number).speed(speed).custom_formatter(format).update_while_editing(false);
    ui.add_sized([(width - 8.0) / 3.0, ROW], dial);
    // A field that was opened and left gives back what it showed, which is rounded.
    number.is_finite() && *number != before && format(before, 0..=0).parse() != Ok(*number)
}

fn srgb(color: &Datum) -> Option<[u8; 3]> {
    let linear = crate::slots::color(color)?;
    let [r, g, b, _] = egui::Color32::from(egui::Rgba::from_rgb(linear.x, linear.y, linear.z)).to_array();
    Some([r, g, b])
}
