//! The other worlds within reach, and the way to them.

use egui::Ui;
use goal_low::Datum;
use orbi_proc::Input;

use super::text;
use super::theme::{self, ACCENT};
use crate::navigator::Navigator;

#[derive(Default)]
pub(super) struct Worlds {
    /// Each one's name and head count.
    all: Vec<(String, f64)>,
    pub(super) chosen: Option<String>,
}

impl Worlds {
    pub(super) fn update(&mut self, worlds: &[Datum]) -> bool {
        let world = |pair: &[Datum]| match pair {
            [Datum::Text(name), Datum::Number(people)] => Some((name.clone(), *people)),
            _ => None,
        };
        self.all = worlds.chunks(2).filter_map(world).collect();
        true
    }

    pub(super) fn show(&mut self, ui: &mut Ui, navigator: &mut Navigator) {
        ui.label(theme::dim(match self.all.is_empty() {
            true => "No other world is in reach. To find those on other machines, all must start with --lan.",
            false => "Joining one saves this world, and leaves it.",
        }));
        theme::scroll(ui, |ui| {
            for (name, people) in &self.all {
                // By its name, so that a click cannot land on a world that has just slid under the pointer.
                ui.push_id(name, |ui| {
                    theme::row(ui, text::line(name, 2 * text::NAME), |ui| {
                        if ui.add(theme::solid("Join", ACCENT)).clicked() {
                            self.chosen = Some(name.clone());
                            navigator.tell(Input::Quit);
                        }
                        ui.label(theme::dim(if *people == 1.0 {
                            "1 person".into()
                        } else {
                            format!("{people} people")
                        }));
                    });
                });
            }
        });
    }
}
