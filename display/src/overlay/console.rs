//! The Goal console: the terminal's prompt and commands in the window, and each gesture as its line of Goal.

use std::collections::VecDeque;

use egui::text::{CCursor, CCursorRange};
use egui::text_edit::TextEditState;
use egui::{
    Align, Align2, Color32, Context, Event, Id, Key, KeyboardShortcut, Label, Layout, Modifiers, Rect,
    RichText, ScrollArea, TextEdit, Ui,
};
use goal_low::Datum;
use orbi_proc::{Input, Request};
use orbi_term::command::{self, Action};

use super::theme::{self, AMBER, DIM, RED, SKY, TEXT};
use super::{request, text};
use crate::navigator::Navigator;

/// Entries of output that are kept, and the characters and lines of one.
const SCROLLBACK: usize = 500;
const CHARACTERS: usize = 4000;
const LINES: usize = 60;

/// Typed lines that can be recalled, those that may wait for the running one, and the characters of one.
const HISTORY: usize = 200;
const AHEAD: usize = 16;
const DRAFT: usize = 20_000;

const COMPLETIONS: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Typed,
    Print,
    Value,
    Notice,
    Error,
    Gesture,
}

impl Kind {
    pub(super) fn named(cue: &str) -> Self {
        match cue {
            "value" => Self::Value,
            "notice" => Self::Notice,
            "error" => Self::Error,
            "gesture" => Self::Gesture,
            _ => Self::Print,
        }
    }

    fn ink(self) -> Color32 {
        match self {
            Self::Typed => DIM,
            Self::Print => TEXT,
            Self::Value => SKY,
            Self::Notice => AMBER,
            Self::Error => RED,
            Self::Gesture => Color32::from_rgb(150, 226, 160),
        }
    }
}

#[derive(Default)]
pub(super) struct Console {
    pub(super) is_open: bool,
    wants_keys: bool,
    wants_the_end: bool,
    output: VecDeque<(Kind, String)>,
    draft: String,
    /// Where the caret is to go, and where it was last seen, in bytes.
    new_caret: Option<usize>,
    caret: usize,
    history: VecDeque<String>,
    /// Which line of the history is in the field, and the draft that it displaced.
    recalled: Option<(usize, String)>,
    is_running: bool,
    ahead: VecDeque<Request>,
}

fn field() -> Id {
    Id::new("goal")
}

impl Console {
    pub(super) fn toggle(&mut self) {
        self.is_open ^= true;
        (self.wants_keys, self.wants_the_end) = (self.is_open, true);
    }

    pub(super) fn has_keys(&self, ctx: &Context) -> bool {
        self.is_open && ctx.memory(|memory| memory.has_focus(field()))
    }

    pub(super) fn add(&mut self, kind: Kind, said: &str) {
        let said = match kind {
            Kind::Error => text::block(&text::uncolored(said), CHARACTERS, LINES),
            _ => text::block(said, CHARACTERS, LINES),
        };
        self.output.drain(..(self.output.len() + 1).saturating_sub(SCROLLBACK));
        self.output.push_back((kind, said));
    }

    pub(super) fn ready(&mut self, navigator: &mut Navigator) -> bool {
        self.is_running = self.ahead.pop_front().map(|line| request(navigator, line)).is_some();
        self.is_open
    }

    /// The kernel's answer. It is dropped if the user has typed on.
    pub(super) fn complete(&mut self, answer: &[Datum]) -> bool {
        let [Datum::Text(asked), Datum::Number(start), Datum::List(words)] = answer else { return false };
        let words = words.iter().filter_map(|word| match word {
            Datum::Text(word) => Some(word.clone()),
            _ => None,
        });
        if self.before_caret().ends_with(asked) {
            self.offer(asked.len().saturating_sub(*start as usize), &words.collect::<Vec<_>>());
        }
        true
    }

    fn before_caret(&self) -> &str {
        &self.draft[..self.draft.floor_char_boundary(self.caret)]
    }

    /// Each of `words` may replace the `typed` bytes before the caret.
    fn offer(&mut self, typed: usize, words: &[String]) {
        let Some(first) = words.first() else { return };
        let is_common =
            |&end: &usize| first.get(..end).is_some_and(|it| words.iter().all(|word| word.starts_with(it)));
        let common = &first[..(0..=first.len()).rev().find(is_common).unwrap_or(0)];
        let end = self.before_caret().len();
        let start = self.draft.floor_char_boundary(end.saturating_sub(typed));
        self.draft.replace_range(start..end, common);
        self.new_caret = Some(start + common.len());
        if words.len() > 1 {
            let more = if words.len() > COMPLETIONS { "  …" } else { "" };
            self.add(Kind::Typed, &(words[..words.len().min(COMPLETIONS)].join("  ") + more));
            self.wants_the_end = true;
        }
    }

    pub(super) fn show(&mut self, ctx: &Context, room: Rect, navigator: &mut Navigator) -> Option<Rect> {
        if !self.is_open {
            return None;
        }
        let room = room.with_max_y(room.top() + room.height() * 0.48);
        Some(theme::card(ctx, "console", room, Align2::LEFT_TOP, |ui| {
            ui.set_min_size(ui.available_size());
            if self.has_keys(ctx) {
                self.keys(ui, navigator);
            }
            let rows = self.draft.split('\n').count().min(6) as f32;
            let line = 10.0 + rows * ui.text_style_height(&egui::TextStyle::Monospace);
            let height = (ui.available_height() - line - 8.0).max(0.0);
            let output = ScrollArea::vertical().auto_shrink(false).stick_to_bottom(true);
            output.max_height(height).min_scrolled_height(0.0).show(ui, |ui| self.output(ui));
            ui.with_layout(Layout::left_to_right(Align::Min), |ui| self.line(ui, line));
        }))
    }

    fn output(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.label(theme::dim(
            "Type Goal here; :help shows the way. What you do in the world shows here as Goal too.",
        ));
        for (kind, said) in &self.output {
            ui.add(Label::new(RichText::new(said).monospace().color(kind.ink())).wrap().selectable(true));
        }
        if std::mem::take(&mut self.wants_the_end) {
            ui.scroll_to_cursor(Some(Align::Max));
        }
    }

    fn line(&mut self, ui: &mut Ui, height: f32) {
        let sign = if self.is_running {
            RichText::new("busy>").color(AMBER)
        } else {
            RichText::new("goal>").color(SKY)
        };
        ui.add_sized([50.0, 26.0], Label::new(sign.monospace()));
        if let Some(caret) = self.new_caret.take() {
            let mut state = TextEditState::load(ui.ctx(), field()).unwrap_or_default();
            state
                .cursor
                .set_char_range(Some(CCursorRange::one(CCursor::new(self.draft[..caret].chars().count()))));
            state.store(ui.ctx(), field());
        }
        let edit = TextEdit::multiline(&mut self.draft).id(field()).code_editor().char_limit(DRAFT);
        let edit = edit.desired_rows(1).desired_width(f32::INFINITY).margin(4);
        let edit = edit.return_key(KeyboardShortcut::new(Modifiers::NONE, Key::Enter));
        let edit = edit.hint_text(if self.is_running { "Ctrl-C stops it" } else { "" });
        let shown = ScrollArea::vertical()
            .id_salt("line")
            .max_height(height)
            .min_scrolled_height(0.0)
            .show(ui, |ui| edit.show(ui));
        if let Some(range) = shown.inner.cursor_range {
            self.caret =
                self.draft.char_indices().nth(range.primary.index).map_or(self.draft.len(), |it| it.0);
        }
        if ui.is_enabled() && !ui.ctx().will_discard() && std::mem::take(&mut self.wants_keys) {
            shown.inner.response.request_focus();
        }
    }

    /// Takes the keys that mean more than editing. Enter in an unfinished statement, or with Shift, is a new line.
    fn keys(&mut self, ui: &mut Ui, navigator: &mut Navigator) {
        let is_pressed =
            |key| ui.input_mut(|input| !input.modifiers.shift && input.consume_key(Modifiers::NONE, key));
        let (before, after) = self.draft.split_at(self.before_caret().len());
        let has_selection = TextEditState::load(ui.ctx(), field())
            .and_then(|state| state.cursor.char_range())
            .is_some_and(|range| !range.is_empty());
        if !has_selection && ui.input(|input| input.modifiers.ctrl && input.events.contains(&Event::Copy)) {
            self.ahead.clear();
            if self.is_running {
                request(navigator, Request::Interrupt)
            } else {
                self.set_draft(String::new())
            }
        } else if ui.input(|input| input.key_pressed(Key::Enter))
            && command::is_whole(&self.draft)
            && is_pressed(Key::Enter)
        {
            self.enter(navigator);
        } else if is_pressed(Key::Tab) {
            match command::completing(before) {
                Ok(goal) => request(navigator, Request::Complete(goal.into())),
                Err((typed, commands)) => self.offer(typed, &commands),
            }
        } else if !before.contains('\n') && is_pressed(Key::ArrowUp) {
            let (at, draft) = self.recalled.take().unwrap_or((self.history.len(), self.draft.clone()));
            self.recall(at.saturating_sub(1), draft);
        } else if !after.contains('\n')
            && is_pressed(Key::ArrowDown)
            && let Some((at, draft)) = self.recalled.take()
        {
            self.recall(at + 1, draft);
        }
    }

    fn recall(&mut self, at: usize, draft: String) {
        match self.history.get(at).cloned() {
            Some(line) => {
                self.set_draft(line);
                self.recalled = Some((at, draft));
            }
            None => self.set_draft(draft),
        }
    }

    fn set_draft(&mut self, draft: String) {
        (self.new_caret, self.draft, self.recalled) = (Some(draft.len()), draft, None);
    }

    fn enter(&mut self, navigator: &mut Navigator) {
        self.wants_the_end = true;
        let line = self.draft.trim().to_owned();
        if self.ahead.len() == AHEAD {
            return self.add(Kind::Notice, "too many lines are waiting; Ctrl-C stops the one that runs");
        }
        self.set_draft(String::new());
        if line.is_empty() {
            return;
        }
        self.add(Kind::Typed, &format!("goal> {}", line.replace('\n', "\n      ")));
        self.history.retain(|old| *old != line);
        self.history.drain(..(self.history.len() + 1).saturating_sub(HISTORY));
        self.history.push_back(line.clone());
        match command::interpret(line) {
            Action::Run(text) => self.ahead.push_back(Request::Line { text, echo: true }),
            Action::Ask(text) => self.ahead.push_back(Request::Line { text, echo: false }),
            Action::Say(answer) => self.add(Kind::Print, &answer),
            Action::Relay(..) => {
                self.add(Kind::Print, ":as works at the terminal; each guest's window has a console")
            }
            Action::Quit => navigator.tell(Input::Quit),
        }
        if !self.is_running {
            self.ready(navigator);
        }
    }
}
