//! Scripts' questions, one at a time. A prompt never takes the keys unasked, and can always be sent away.

use egui::{Align2, Context, Id, Key, Margin, Rect, RichText, TextEdit, Ui, vec2};
use goal_low::Datum;

use super::theme::{self, ACCENT};
use super::{call, text};
use crate::navigator::Navigator;

const WIDTH: f32 = 560.0;
const QUESTION_CHARACTERS: usize = 1000;
const CHOICE_CHARACTERS: usize = 120;
const ANSWER_CHARACTERS: usize = 1000;

struct Prompt {
    number: f64,
    kingdom: String,
    question: String,
    /// With none, it takes text.
    choices: Vec<String>,
}

#[derive(Default)]
pub(super) struct Prompts {
    /// Oldest first. The prelude bounds them.
    waiting: Vec<Prompt>,
    /// The number of the last that was answered. The kernel may not have heard of that yet.
    answered: f64,
    draft: String,
    wants_keys: bool,
    is_ignoring: bool,
}

fn field() -> Id {
    Id::new("answer")
}

impl Prompts {
    pub(super) fn update(&mut self, prompts: &[Datum]) -> bool {
        let label = |choice: &Datum| match choice {
            Datum::Text(choice) => text::line(choice, CHOICE_CHARACTERS),
            _ => String::new(),
        };
        let prompt = |prompt: &Datum| match prompt {
            Datum::List(parts) => match &parts[..] {
                [
                    Datum::Number(number),
                    Datum::Text(kingdom),
                    Datum::Text(question),
                    Datum::List(choices),
                ] => {
                    let question = text::block(question, QUESTION_CHARACTERS, 8);
                    let choices = choices.iter().map(label).collect();
                    Some(Prompt { number: *number, kingdom: kingdom.clone(), question, choices })
                }
                _ => None,
            },
            _ => None,
        };
        let shown = self.waiting.first().map(|it| it.number);
        self.waiting = prompts.iter().filter_map(prompt).filter(|it| it.number > self.answered).collect();
        if shown != self.waiting.first().map(|it| it.number) {
            self.draft.clear();
        }
        true
    }

    pub(super) fn has_keys(&self, ctx: &Context) -> bool {
        ctx.memory(|memory| memory.has_focus(field()))
    }

    /// False if no prompt waits for text.
    pub(super) fn take_keys(&mut self) -> bool {
        self.wants_keys = self.waiting.first().is_some_and(|prompt| prompt.choices.is_empty());
        self.wants_keys
    }

    /// False if there is no prompt.
    pub(super) fn dismiss(&mut self, navigator: &mut Navigator) -> bool {
        let is_asking = !self.waiting.is_empty();
        if is_asking {
            self.answer(Datum::Nil, navigator);
        }
        is_asking
    }

    fn answer(&mut self, reply: Datum, navigator: &mut Navigator) {
        self.answered = self.waiting.remove(0).number;
        self.draft.clear();
        call(navigator, "_answer", vec![Datum::Number(self.answered), reply]);
    }

    pub(super) fn offer_to_heed(&mut self, ui: &mut Ui, navigator: &mut Navigator) {
        if self.is_ignoring && ui.button("Stop ignoring prompts").clicked() {
            self.is_ignoring = false;
            call(navigator, "_heed-all", Vec::new());
        }
    }

    /// False if there is no prompt.
    pub(super) fn show(&mut self, ctx: &Context, room: Rect, navigator: &mut Navigator) -> bool {
        let Some(prompt) = self.waiting.first() else { return false };
        let size = vec2(room.width().min(WIDTH), room.height() * 0.75);
        let room = Align2::CENTER_BOTTOM.align_size_within_rect(size, room);
        let (mut reply, mut is_ignored) = (None, false);
        theme::card(ctx, "prompt", room, Align2::CENTER_BOTTOM, |ui| {
            ui.set_width(ui.available_width());
            let kingdom = text::line(&prompt.kingdom, text::NAME);
            theme::row(ui, theme::dim(format!("{kingdom} asks")), |ui| {
                if ui.add(theme::quiet("🗙")).on_hover_text("No answer (Esc)").clicked() {
                    reply = Some(Datum::Nil);
                }
                is_ignored = ui
                    .add(theme::quiet("Ignore"))
                    .on_hover_text("No more prompts or notes from it")
                    .clicked();
            });
            // By its number, so that a press on one prompt cannot end as a click on the next.
            ui.push_id(prompt.number as u64, |ui| {
                theme::scroll(ui, |ui| {
                    ui.label(RichText::new(&prompt.question).size(25.0));
                    ui.add_space(4.0);
                    let given = match prompt.choices.is_empty() {
                        true => words(ui, &mut self.draft, &mut self.wants_keys),
                        false => choices(ui, &prompt.choices),
                    };
                    reply = reply.take().or(given);
                });
            });
        });
        if is_ignored {
            self.is_ignoring = true;
            call(navigator, "_ignore", vec![Datum::Text(prompt.kingdom.clone())]);
        } else if let Some(reply) = reply {
            self.answer(reply, navigator);
            ctx.memory_mut(|memory| memory.surrender_focus(field()));
            ctx.request_repaint();
        }
        true
    }
}

/// Two abreast. Gives the index of the one that is pressed.
fn choices(ui: &mut Ui, choices: &[String]) -> Option<Datum> {
    let (mut chosen, abreast) = (None, choices.len().min(2));
    ui.style_mut().override_font_id = Some(egui::FontId::proportional(21.0));
    for (row, pair) in choices.chunks(abreast).enumerate() {
        ui.columns(abreast, |columns| {
            for (at, (ui, choice)) in columns.iter_mut().zip(pair).enumerate() {
                if ui.add_sized([ui.available_width(), 44.0], theme::solid(choice, ACCENT).wrap()).clicked() {
                    chosen = Some(Datum::Number((row * abreast + at) as f64));
                }
            }
        });
    }
    chosen
}

fn words(ui: &mut Ui, draft: &mut String, wants_keys: &mut bool) -> Option<Datum> {
    let is_entered =
        ui.memory(|memory| memory.has_focus(field())) && ui.input(|it| it.key_pressed(Key::Enter));
    let is_pressed = ui.horizontal(|ui| {
        let edit = TextEdit::singleline(draft).id(field()).char_limit(ANSWER_CHARACTERS).return_key(None);
        let edit = edit.hint_text("Click here or press Enter, and type").margin(Margin::symmetric(10, 8));
        let response = ui.add(edit.desired_width(ui.available_width() - 96.0));
        if std::mem::take(wants_keys) {
            response.request_focus();
        }
        ui.add_sized([ui.available_width(), 36.0], theme::solid("OK", ACCENT)).clicked()
    });
    (is_entered || is_pressed.inner).then(|| Datum::Text(draft.clone()))
}
