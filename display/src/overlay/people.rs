//! Who is here, and what an author can do with them.

use egui::{Button, Ui};
use goal_low::{Datum, FrameId};

use super::console::{Console, Kind};
use super::prompts::Prompts;
use super::theme::{self, DANGER};
use super::{call, text};
use crate::navigator::Navigator;

struct Person {
    name: String,
    frame: FrameId,
    is_me: bool,
    is_followed: bool,
}

#[derive(Default)]
pub(super) struct People {
    /// This peer, as scripts know it.
    pub(super) me: Option<FrameId>,
    pub(super) is_author: bool,
    all: Vec<Person>,
    is_holding: bool,
    is_about_to_reset: bool,
}

impl People {
    pub(super) fn update(&mut self, people: &[Datum]) -> bool {
        let person = |person: &Datum| match person {
            Datum::List(parts) => match parts[..] {
                [
                    Datum::Text(ref name),
                    Datum::Frame(frame),
                    Datum::Bool(is_me),
                    Datum::Bool(is_followed),
                    ..,
                ] => Some(Person { name: text::line(name, text::NAME), frame, is_me, is_followed }),
                _ => None,
            },
            _ => None,
        };
        self.all = people.iter().filter_map(person).collect();
        self.all.sort_by_cached_key(|person| (!person.is_me, person.name.to_lowercase()));
        true
    }

    pub(super) fn count(&self) -> usize {
        self.all.len()
    }

    pub(super) fn name_of(&self, frame: FrameId) -> Option<&str> {
        self.all.iter().find(|person| person.frame == frame).map(|person| person.name.as_str())
    }

    pub(super) fn forget_question(&mut self) {
        self.is_about_to_reset = false;
    }

    pub(super) fn show(
        &mut self,
        ui: &mut Ui,
        navigator: &mut Navigator,
        prompts: &mut Prompts,
        console: &mut Console,
    ) {
        if self.is_author {
            if let Some((function, args)) = self.authors_buttons(ui) {
                console
                    .add(Kind::Gesture, &format!("{function}({})", if args.is_empty() { "" } else { "nil" }));
                call(navigator, function, args);
            }
            ui.separator();
        }
        prompts.offer_to_heed(ui, navigator);
        theme::scroll(ui, |ui| {
            for person in &self.all {
                theme::row(ui, &person.name, |ui| {
                    if person.is_me {
                        ui.label(theme::dim("you"));
                        return;
                    }
                    if ui.add(Button::new("Follow").selected(person.is_followed)).clicked() {
                        navigator.follow(Some(person.frame).filter(|_| !person.is_followed));
                    }
                    if ui.button("Go to").clicked() {
                        navigator.go_to(person.frame);
                    }
                });
            }
        });
    }

    /// Gives the call that a press stands for.
    fn authors_buttons(&mut self, ui: &mut Ui) -> Option<(&'static str, Vec<Datum>)> {
        let mut order = None;
        ui.horizontal(|ui| {
            if ui.button("Gather").on_hover_text("Bring your visitors before you").clicked() {
                order = Some(("gather", vec![Datum::Nil]));
            }
            let hold = Button::new(if self.is_holding { "Let go" } else { "Hold" }).selected(self.is_holding);
            if ui.add(hold).on_hover_text("Keep your visitors where they are").clicked() {
                self.is_holding ^= true;
                order =
                    Some(if self.is_holding { ("hold", vec![Datum::Nil]) } else { ("let-go", Vec::new()) });
            }
            let reset = Button::new("Reset…").selected(self.is_about_to_reset);
            self.is_about_to_reset ^= ui.add(reset).on_hover_text("Start your kingdom anew").clicked();
        });
        if self.is_about_to_reset {
            ui.label("Start your kingdom anew, for everybody? All that has happened in it is lost.");
            ui.horizontal(|ui| {
                self.is_about_to_reset = !ui.button("Keep it").clicked();
                if ui.add(theme::solid("Reset", DANGER)).clicked() {
                    (self.is_about_to_reset, self.is_holding) = (false, false);
                    order = Some(("reset", Vec::new()));
                }
            });
        }
        order
    }
}
