//! What the window's panels ask of the navigator.

use glam::DVec3;
use goal_low::{Datum, FrameId};

use super::speech::pointed;
use super::{Navigator, Tool};
use crate::scene::Scene;

impl Navigator {
    pub(crate) fn scene(&self) -> &Scene {
        &self.stage.scene
    }

    pub(crate) fn feet(&self) -> DVec3 {
        self.stage.camera.feet
    }

    pub(crate) fn selection(&self) -> Option<FrameId> {
        self.stage.selection
    }

    pub(crate) fn select(&mut self, frame: Option<FrameId>) {
        self.stage.selection = frame;
    }

    pub(crate) fn tool(&self) -> Tool {
        self.stage.tool
    }

    pub(crate) fn set_tool(&mut self, tool: Tool) {
        self.stage.tool = tool;
    }

    pub(crate) fn undo(&mut self) {
        self.stage.command("undo", Vec::new());
    }

    pub(crate) fn redo(&mut self) {
        self.stage.command("redo", Vec::new());
    }

    /// Sets a slot, as one step of undo. Edits of one slot that follow each other closely are one step.
    pub(crate) fn edit(&mut self, frame: FrameId, slot: &str, value: Datum) {
        self.stage.command("edit", vec![Datum::Frame(frame), Datum::Text(slot.into()), value]);
    }

    /// The chat line now holds `text`. Call it on each edit, and with "" when the line is given up.
    pub(crate) fn typed(&mut self, text: &str) {
        self.speech.typed(text, self.pointer.ray(&self.stage), &self.stage);
    }

    /// A line of chat, or a phrase.
    pub(crate) fn say(&mut self, text: &str) {
        self.speech.say(text, self.pointer.ray(&self.stage), &mut self.stage);
    }

    /// `person` is a frame of the cue "people", which is sent on each change with one argument for each
    /// who is here: `[name, person, is-me, is-followed]`.
    pub(crate) fn go_to(&mut self, person: FrameId) {
        self.stage.command("go-to", vec![Datum::Frame(person)]);
    }

    pub(crate) fn follow(&mut self, person: Option<FrameId>) {
        self.stage.command("follow", vec![person.map_or(Datum::Nil, Datum::Frame)]);
    }

    /// The world's point under the pointer, or else one on the ground ahead.
    pub(crate) fn pointed_place(&self) -> DVec3 {
        let camera = self.stage.camera;
        let pointed = self.pointer.ray(&self.stage).and_then(|ray| pointed(&ray, &self.stage));
        pointed.map_or(camera.feet + camera.heading() * DVec3::NEG_Z * 4.0, |(_, point, _)| point)
    }
}
