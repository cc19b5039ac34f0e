//! What the window's panels ask of the navigator.

use glam::DVec3;
use goal_low::{Datum, FrameId, Instruction};
use orbi_proc::Input;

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
        self.command("undo", Vec::new());
    }

    pub(crate) fn redo(&mut self) {
        self.command("redo", Vec::new());
    }

    /// Sets a slot, as one step of undo. Edits of one slot that follow each other closely are one step.
    pub(crate) fn edit(&mut self, frame: FrameId, slot: &str, value: Datum) {
        self.command("edit", vec![Datum::Frame(frame), Datum::Text(slot.into()), value]);
    }

    /// The chat line now holds `text`. Call it on each edit, and with "" when the line is given up.
    pub(crate) fn typed(&mut self, _text: &str) {}

    /// A line of chat, or a phrase.
    pub(crate) fn say(&mut self, text: &str) {
        self.command("say", vec![Datum::Text(text.into())]);
    }

    /// `person` is a frame of the cue "people", which is sent on each change with one argument for each
    /// who is here: `[name, person, is-me, is-followed]`.
    pub(crate) fn go_to(&mut self, person: FrameId) {
        self.command("go-to", vec![Datum::Frame(person)]);
    }

    pub(crate) fn follow(&mut self, person: Option<FrameId>) {
        self.command("follow", vec![person.map_or(Datum::Nil, Datum::Frame)]);
    }

    /// The world's point under the pointer, or else one on the ground ahead.
    pub(crate) fn pointed_place(&self) -> DVec3 {
        let camera = self.stage.camera;
        camera.feet + camera.heading() * DVec3::NEG_Z * 4.0
    }

    fn command(&mut self, name: &str, args: Vec<Datum>) {
        if let Some(target) = self.walker.avatar() {
            self.tell(Input::Instruction(Instruction::Event { target, name: name.into(), args }));
        }
    }
}
