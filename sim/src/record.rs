//! What a peer's user would have seen, and what its kernel has sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use goal_low::{Datum, FrameId};
use orbi_proc::{Display, Term};

#[derive(Default)]
pub struct Record {
    pub printed: Vec<String>,
    pub notices: Vec<String>,
    pub errors: Vec<String>,
    /// The kernel's payloads, before the protocol has them.
    pub sent: Vec<Vec<u8>>,
    pub(crate) value: Option<String>,
    pub(crate) is_ready: bool,
    /// For each frame on the display, every value that each of its slots has been drawn with.
    scene: BTreeMap<FrameId, BTreeMap<Arc<str>, Vec<Datum>>>,
}

impl Record {
    /// Whether an error or a notice holds `words`.
    pub fn was_told(&self, words: &str) -> bool {
        self.errors.iter().chain(&self.notices).any(|text| text.contains(words))
    }

    /// The frame that the display knows by `name`.
    pub fn shown(&self, name: &str) -> Option<FrameId> {
        let name = Datum::Text(name.into());
        let mut frames = self.scene.iter();
        frames.find(|(_, slots)| slots.get("name").is_some_and(|it| it.contains(&name))).map(|it| *it.0)
    }

    /// The values that a slot has been drawn with, oldest first and with no repeats in a row.
    pub fn drawn(&self, name: &str, slot: &str) -> &[Datum] {
        self.shown(name).and_then(|frame| self.scene[&frame].get(slot)).map_or(&[], Vec::as_slice)
    }
}

impl Term for Record {
    fn print(&mut self, line: &str) {
        self.printed.push(line.into());
    }

    fn value(&mut self, text: &str) {
        self.value = Some(text.into());
    }

    fn notice(&mut self, text: &str) {
        self.notices.push(text.into());
    }

    fn error(&mut self, rendered: &str) {
        self.errors.push(rendered.into());
    }

    fn ready(&mut self) {
        self.is_ready = true;
    }

    fn completions(&mut self, _: u64, _: usize, _: Vec<String>) {}
}

impl Display for Record {
    fn show(&mut self, frame: FrameId, slots: Vec<(Arc<str>, Datum)>) {
        for (name, value) in slots {
            let history = self.scene.entry(frame).or_default().entry(name).or_default();
            if history.last() != Some(&value) {
                history.push(value);
            }
        }
    }

    fn hide(&mut self, frame: FrameId) {
        self.scene.remove(&frame);
    }

    fn inhabit(&mut self, _: FrameId) {}
}
