//! What a peer's user would have seen, and what its kernel has sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use goal_low::{Datum, FrameId};
use orbi_proc::{Asset, Display, Term};

use crate::trace::Trace;

#[derive(Default)]
pub struct Record {
    pub printed: Vec<String>,
    pub notices: Vec<String>,
    pub errors: Vec<String>,
    /// The kernel's payloads, before the protocol has them. A lean simulation keeps none.
    pub sent: Vec<Vec<u8>>,
    /// Likewise those that it was given, each with its sender.
    pub heard: Vec<(usize, Vec<u8>)>,
    /// The name of each frame as it came onto the display, and as it went. A lean simulation keeps none.
    pub appeared: Vec<String>,
    pub vanished: Vec<String>,
    /// What the display has been told of assets, with their keys.
    pub assets: Vec<(String, Asset)>,
    /// The display's cues, of which a lean simulation keeps none unless it `keeps_cues`, and the avatar that it sees through.
    pub cues: Vec<(String, Vec<Datum>)>,
    pub keeps_cues: bool,
    pub avatar: Option<FrameId>,
    pub(crate) value: Option<String>,
    pub(crate) is_ready: bool,
    pub(crate) keeps_history: bool,
    pub(crate) trace: Trace,
    scene: BTreeMap<FrameId, Drawing>,
}

/// Every value that each slot has been drawn with, or in a lean simulation the last.
type Drawing = BTreeMap<Arc<str>, Vec<Datum>>;

fn name_in(drawing: &Drawing) -> &str {
    match drawing.get("name").and_then(|names| names.last()) {
        Some(Datum::Text(name)) => name,
        _ => "",
    }
}

impl Record {
    pub(crate) fn new(trace: Trace, keeps_history: bool) -> Self {
        Self { trace, keeps_history, keeps_cues: keeps_history, ..Self::default() }
    }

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

    /// The last news of the asset that a frame's slot is drawn with.
    pub fn asset(&self, name: &str, slot: &str) -> Option<&Asset> {
        let Datum::Text(key) = self.drawn(name, slot).last()? else { return None };
        self.assets.iter().rev().find(|it| it.0 == *key).map(|it| &it.1)
    }

    /// The values that a slot has been drawn with, oldest first and with no repeats in a row.
    pub fn drawn(&self, name: &str, slot: &str) -> &[Datum] {
        self.shown(name).and_then(|frame| self.scene[&frame].get(slot)).map_or(&[], Vec::as_slice)
    }
}

impl Term for Record {
    fn print(&mut self, line: &str) {
        self.trace.note("prints", format_args!("{line}"));
        self.printed.push(line.into());
    }

    fn value(&mut self, text: &str) {
        self.trace.note("=", format_args!("{text}"));
        self.value = Some(text.into());
    }

    fn notice(&mut self, text: &str) {
        self.trace.note("NOTICE", format_args!("{text}"));
        self.notices.push(text.into());
    }

    fn error(&mut self, rendered: &str) {
        self.trace.note("ERROR", format_args!("{rendered}"));
        self.errors.push(rendered.into());
    }

    fn ready(&mut self) {
        self.is_ready = true;
    }

    fn completions(&mut self, _: u64, _: usize, _: Vec<String>) {}
}

impl Display for Record {
    fn show(&mut self, frame: FrameId, slots: Vec<(Arc<str>, Datum)>) {
        let drawing = self.scene.entry(frame).or_default();
        let is_new = drawing.is_empty();
        for (name, value) in slots {
            let history = drawing.entry(name).or_default();
            if !self.keeps_history {
                history.clear();
            }
            if history.last() != Some(&value) {
                history.push(value);
            }
        }
        if is_new {
            self.trace.note("shows", format_args!("{} ({:x})", name_in(drawing), frame.0));
            self.appeared.extend(self.keeps_history.then(|| name_in(drawing).into()));
        }
    }

    fn hide(&mut self, frame: FrameId) {
        if let Some(drawing) = self.scene.remove(&frame) {
            self.trace.note("hides", format_args!("{} ({:x})", name_in(&drawing), frame.0));
            self.vanished.extend(self.keeps_history.then(|| name_in(&drawing).into()));
        }
    }

    fn inhabit(&mut self, avatar: FrameId) {
        self.avatar = Some(avatar);
    }

    fn cue(&mut self, name: &str, args: &[Datum]) {
        self.cues.extend(self.keeps_cues.then(|| (name.into(), args.into())));
    }

    fn asset(&mut self, key: &str, news: Asset) {
        self.assets.push((key.into(), news));
    }
}
