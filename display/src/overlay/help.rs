//! The controls: three of them until the user first walks, and all of them on request.

use egui::{Align2, Context, Frame, Grid, Margin, Order, Rect, RichText, Ui};

use super::theme::{self, RAISED, SKY};

type Controls = &'static [(&'static str, &'static str)];

const HINT: Controls = &[("W A S D", "walk"), ("Drag", "look"), ("Click", "use")];

const COLUMNS: [&[(&str, Controls)]; 2] = [
    &[
        (
            "Move",
            &[
                ("W A S D", "walk; the arrows do too"),
                ("Shift", "run"),
                ("Space", "jump, or rise in flight"),
                ("F", "fly or land; C sinks"),
                ("V", "see yourself; the wheel zooms"),
                ("Drag", "look around"),
            ],
        ),
        (
            "Meet",
            &[
                ("Enter", "chat, or \"put that there\""),
                ("T", "hold to talk"),
                ("Tab", "who is here"),
                ("F3", "other worlds"),
            ],
        ),
    ],
    &[
        (
            "Act",
            &[
                ("Click", "use a thing"),
                ("Drag", "move or throw what glows"),
                ("Shift", "while dragging: lift it"),
                ("Ctrl", "while dragging: for you alone"),
                ("F5 - F8", "hand, move, turn, scale"),
                ("Ctrl-Z", "undo; with Shift, redo"),
            ],
        ),
        (
            "Window",
            &[("`", "the Goal console"), ("F2", "hide the world's panels"), ("F11", "fill the screen")],
        ),
    ],
];

#[derive(Default)]
pub(super) struct Help {
    pub(super) is_open: bool,
    is_hint_retired: bool,
}

impl Help {
    /// True the first time.
    pub(super) fn retire_hint(&mut self) -> bool {
        !std::mem::replace(&mut self.is_hint_retired, true)
    }

    pub(super) fn show(&mut self, ctx: &Context, room: Rect, may_hint: bool) {
        if self.is_open {
            self.is_hint_retired = true;
            let room = Rect::from_center_size(room.center(), room.size().min([800.0, 2000.0].into()));
            let area = theme::area(ctx, "help", room, Align2::CENTER_CENTER).order(Order::Foreground);
            theme::place(ctx, area, room, |ui| {
                theme::frame().fill(theme::CARD.to_opaque()).inner_margin(22).show(ui, |ui| {
                    self.is_open = !theme::title(ui, "Controls");
                    theme::scroll(ui, |ui| {
                        ui.columns(2, |columns| {
                            columns.iter_mut().zip(COLUMNS).for_each(|(ui, it)| column(ui, it))
                        });
                    });
                });
            });
        } else if may_hint && !self.is_hint_retired {
            let area = theme::area(ctx, "hint", room, Align2::CENTER_BOTTOM).interactable(false);
            theme::place(ctx, area, room, |ui| {
                theme::frame().show(ui, |ui| {
                    ui.horizontal(|ui| {
                        for (at, (keys, deed)) in HINT.iter().enumerate() {
                            ui.add_space(if at == 0 { 0.0 } else { 14.0 });
                            keycap(ui, keys);
                            ui.label(RichText::new(*deed).size(21.0));
                        }
                    });
                });
            });
        }
    }
}

fn column(ui: &mut Ui, topics: &[(&str, Controls)]) {
    for (topic, controls) in topics {
        ui.add_space(8.0);
        ui.label(RichText::new(*topic).color(SKY));
        Grid::new(topic).min_col_width(92.0).show(ui, |ui| {
            for (keys, deed) in *controls {
                keycap(ui, keys);
                ui.label(*deed);
                ui.end_row();
            }
        });
    }
}

fn keycap(ui: &mut Ui, keys: &str) {
    let cap = Frame::new().fill(RAISED).corner_radius(6).inner_margin(Margin::symmetric(9, 4));
    cap.show(ui, |ui| ui.add(egui::Label::new(keys).extend()));
}
