//! Scripts' standing panels. They keep to two strips of the window, however many and large they are.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use egui::{Align2, Color32, Context, Label, Rect, Rgba, RichText, Ui, vec2};
use goal_low::{Datum, FrameId, Instruction};
use orbi_proc::Input;

use super::people::People;
use super::text;
use super::theme::{self, Fonts, RAISED};
use crate::layout::space_of;
use crate::navigator::Navigator;

/// Panels that show at once, nearest first, and what shows of each.
const SHOWN: usize = 8;
const ROWS: usize = 40;
const BUTTONS: usize = 16;
const CHARACTERS: usize = 1000;
const SHORT: usize = 80;

/// Metres. No `range` reaches further.
const FURTHEST: f64 = 200.0;

const TOP_WIDTH: f32 = 460.0;

/// The slots that only a panel's card shows.
const SLOTS: [&str; 6] = ["title", "text", "buttons", "to", "range", "side"];

struct Panel {
    /// Counts arrivals, so that cards keep their order.
    serial: u64,
    slots: [Datum; SLOTS.len()],
}

#[derive(Default)]
pub(super) struct Panels {
    pub(super) are_hidden: bool,
    all: HashMap<FrameId, Panel>,
    folded: HashSet<FrameId>,
    arrivals: u64,
}

impl Panels {
    /// Takes out a panel's own slots. False if the frame is no panel.
    pub(super) fn take_slots(
        &mut self,
        frame: FrameId,
        slots: &mut Vec<(Arc<str>, Datum)>,
        fonts: &mut Fonts,
    ) -> bool {
        // A frame first comes with all its slots.
        if !self.all.contains_key(&frame) && !slots.iter().any(|(name, _)| &**name == "buttons") {
            return false;
        }
        self.arrivals += 1;
        let panel = self
            .all
            .entry(frame)
            .or_insert(Panel { serial: self.arrivals, slots: SLOTS.map(|_| Datum::Nil) });
        slots.retain_mut(|(name, value)| {
            let Some(at) = SLOTS.iter().position(|slot| *slot == &**name) else { return true };
            fonts.expect(value);
            panel.slots[at] = std::mem::replace(value, Datum::Nil);
            false
        });
        true
    }

    pub(super) fn remove(&mut self, frame: FrameId) {
        if self.all.remove(&frame).is_some() {
            self.folded.remove(&frame);
        }
    }

    /// Those that the user is to see, in their order.
    pub(super) fn near(&self, navigator: &Navigator, me: Option<FrameId>) -> Vec<FrameId> {
        let (scene, me) = (navigator.scene(), me.map_or(Datum::Nil, Datum::Frame));
        let distance = |(&frame, panel): (&FrameId, &Panel)| {
            let [.., to, Datum::Number(range), _] = &panel.slots else { return None };
            let is_meant =
                *to == Datum::Nil || *to == me || matches!(to, Datum::List(peers) if peers.contains(&me));
            let slots = scene.slots(frame).filter(|slots| is_meant && slots.visible)?;
            let apart = space_of(scene, frame)?.transform_point3(slots.pos) - navigator.feet();
            let distance = apart.x.hypot(apart.z);
            (distance <= range.clamp(0.0, FURTHEST)).then_some((distance, panel.serial, frame))
        };
        let mut near: Vec<_> = self.all.iter().filter(|_| !self.are_hidden).filter_map(distance).collect();
        near.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        near.truncate(SHOWN);
        near.sort_unstable_by_key(|it| it.1);
        near.into_iter().map(|it| it.2).collect()
    }

    /// Gives the height from which the middle of the window is free.
    pub(super) fn show(
        &mut self,
        ctx: &Context,
        [left, middle]: [Rect; 2],
        near: &[FrameId],
        navigator: &mut Navigator,
        people: &People,
    ) -> f32 {
        let is_on_top =
            |frame: &FrameId| matches!(&self.all[frame].slots, [.., Datum::Text(side)] if side == "top");
        let (on_top, on_left): (Vec<_>, Vec<_>) = near.iter().copied().partition(is_on_top);
        let size = vec2(middle.width().min(TOP_WIDTH), middle.height() * 0.35);
        let top = Align2::CENTER_TOP.align_size_within_rect(size, middle);
        let mut strip = |name, room: Rect, frames: Vec<FrameId>| {
            let area = theme::area(ctx, name, room, Align2::LEFT_TOP);
            let add = |ui: &mut Ui| {
                for &frame in &frames {
                    ui.push_id(frame, |ui| {
                        theme::frame().show(ui, |ui| self.card(ui, frame, navigator, people))
                    });
                }
            };
            (!frames.is_empty()).then(|| theme::place(ctx, area, room, |ui| theme::scroll(ui, add)))
        };
        strip("left panels", left, on_left);
        strip("top panels", top, on_top).map_or(middle.top(), |strip| strip.bottom() + theme::GAP)
    }

    fn card(&mut self, ui: &mut Ui, frame: FrameId, navigator: &mut Navigator, people: &People) {
        let [title, body, buttons, ..] = &self.all[&frame].slots;
        let color = navigator.scene().slots(frame).map(|slots| slots.color).unwrap_or_default();
        let accent = Color32::from(Rgba::from_rgb(color.x, color.y, color.z));
        let words = |datum: &Datum, most| words(datum, most, people);
        ui.set_width(ui.available_width());

        if *title != Datum::Nil {
            let is_folded = self.folded.contains(&frame);
            theme::tall_row(ui, RichText::new(text::line(&words(title, SHORT), SHORT)).heading(), |ui| {
                if ui.add(theme::quiet(if is_folded { "⏵" } else { "⏷" })).clicked()
                    && !self.folded.remove(&frame)
                {
                    self.folded.insert(frame);
                }
            });
            if is_folded {
                return;
            }
        }
        match body {
            Datum::Nil => {}
            Datum::List(lines) => {
                lines.iter().take(ROWS).for_each(|line| _ = ui.label(words(line, 3 * SHORT)))
            }
            Datum::Map(rows) => table(ui, &rows[..rows.len().min(ROWS)], accent, people),
            _ => _ = ui.add(Label::new(RichText::new(words(body, CHARACTERS)).size(20.0)).wrap()),
        }
        let Datum::List(buttons) = buttons else { return };
        for (at, button) in buttons.iter().take(BUTTONS).enumerate() {
            let label = text::line(&words(button, SHORT), SHORT);
            let size = [ui.available_width(), 36.0];
            // Apart from the text above, which may change between the press and the release.
            let scope = egui::UiBuilder::new().id(egui::Id::new((frame, at, &label)));
            if ui
                .scope_builder(scope, |ui| ui.add_sized(size, theme::solid(&label, accent).wrap()))
                .inner
                .clicked()
            {
                let press =
                    Instruction::Event { target: frame, name: "press".into(), args: vec![button.clone()] };
                navigator.tell(Input::Instruction(press));
            }
        }
    }
}

/// With a bar under each number, in proportion to the largest.
fn table(ui: &mut Ui, rows: &[(Datum, Datum)], accent: Color32, people: &People) {
    let number = |value: &Datum| match value {
        Datum::Number(number) => Some(*number),
        _ => None,
    };
    let largest = rows.iter().filter_map(|row| number(&row.1)).fold(f64::MIN_POSITIVE, f64::max);
    for (key, value) in rows {
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let [key, shown] =
                [(key, SHORT), (value, 16)].map(|(it, most)| text::line(&words(it, most, people), most));
            theme::row(ui, key, |ui| _ = ui.label(RichText::new(shown).size(21.0)));
            if let Some(number) = number(value) {
                let (_, mut bar) = ui.allocate_space(vec2(ui.available_width(), 6.0));
                ui.painter().rect_filled(bar, 3, RAISED);
                if number / largest > 0.0 {
                    bar.set_width(bar.width() * (number / largest) as f32);
                    ui.painter().rect_filled(bar, 3, accent);
                }
            }
        });
    }
}

/// A value as a person would say it: text without quotes, a peer by its name, and a number to three places.
fn words(datum: &Datum, most: usize, people: &People) -> String {
    match datum {
        Datum::Text(words) => text::block(words, most, ROWS),
        Datum::Number(number) => Datum::Number((number * 1e3).round() / 1e3).to_string(),
        Datum::Bool(truth) => truth.to_string(),
        Datum::Nil => String::new(),
        Datum::Frame(frame) => people.name_of(*frame).unwrap_or("…").into(),
        Datum::List(items) if most >= 8 => {
            let items: Vec<_> = items.iter().take(8).map(|item| words(item, most / 4, people)).collect();
            items.join("  ")
        }
        _ => "…".into(),
    }
}
