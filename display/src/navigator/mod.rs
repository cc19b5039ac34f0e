//! The display module without its window: the kernel's posts and the user's gestures go in, a view and
//! low Goal come out. Time is passed in, so all of it runs the same in a test.

mod commands;
mod eye;
mod gizmo;
mod hold;
mod pointer;
mod speech;
mod stage;
mod surroundings;
#[cfg(test)]
mod tests;
mod walker;

use std::sync::Arc;
use std::time::Duration;

use gizmo::Gizmo;
use glam::DVec2;
use goal_low::{Datum, FrameId};
use orbi_proc::{Display, Input, MAILBOX_SIZE, Mailbox};
use pointer::Pointer;
pub(crate) use pointer::{Button, Cursor};
use speech::Speech;
use stage::{Stage, text};
pub(crate) use walker::Step;
use walker::Walker;

use crate::camera::Camera;
use crate::hearing::Hearing;
use crate::layout::{Layout, Solid};
use crate::talking::{self, Talking};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Modifiers {
    /// Run, or lift what is dragged.
    pub(crate) shift: bool,
    /// Drag on this peer only.
    pub(crate) local: bool,
}

/// What a left press on a Thing does. All but the hand select it, and show a gizmo.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tool {
    #[default]
    Hand,
    Move,
    Turn,
    Scale,
}

#[derive(Clone, Debug)]
pub(crate) enum Gesture {
    /// A key went down or up; its repeats are ignored. `key` is its place on the keyboard, which decides its
    /// `step`. `name` is what scripts hear: its letter in lower case, or "space", "left", "enter" and so on.
    Key {
        key: u32,
        name: String,
        step: Option<Step>,
        down: bool,
    },
    /// In notches, away from the user.
    Wheel(f64),
    Modifiers(Modifiers),
    /// In pixels from the top left.
    PointerAt(DVec2),
    PointerLeft,
    Press(Button),
    Release(Button),
    FocusLost,
}

/// All that one picture needs.
pub(crate) struct View<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) camera: Camera,
    /// The frame under the pointer that can be dragged or clicked, or that in its hold.
    pub(crate) highlight: Option<FrameId>,
    pub(crate) selection: Option<FrameId>,
    /// Drawn over all else and unlit, as gizmos are.
    pub(crate) overlay: &'a [Solid],
}

/// What a picture shows beside the layout: the camera, the highlight, the selection, its gizmo and the lit handle.
type Sight = (Camera, Option<FrameId>, Option<FrameId>, Tool, Option<usize>);

#[derive(Default)]
pub(crate) struct Navigator {
    stage: Stage,
    pointer: Pointer,
    walker: Walker,
    hearing: Hearing,
    talking: Talking,
    speech: Speech,
    /// The keys that are down, each with the name that scripts heard.
    keys: Vec<(u32, String)>,
    gizmo: Vec<Solid>,
    /// The instant of the layout and the avatar that it leaves out, unless the scene has changed since.
    laid_out: Option<(Duration, Option<FrameId>)>,
    viewed: Option<Sight>,
}

impl Navigator {
    /// Applies what the kernel has posted and hands it what the user has done. It never waits, and
    /// takes one mailbox's worth at most, so that a kernel which keeps posting cannot hold up a picture.
    pub(crate) fn exchange(&mut self, mailbox: &Mailbox<dyn Display>, now: Duration) {
        self.advance(now);
        for _ in 0..MAILBOX_SIZE {
            if !mailbox.try_serve(self) {
                break;
            }
        }
        self.hand_over(mailbox);
    }

    /// What ends an exchange.
    pub(crate) fn hand_over(&mut self, mailbox: &Mailbox<dyn Display>) {
        self.collect();
        for notice in self.hearing.update(&self.stage.scene, &self.stage.camera, self.stage.now) {
            self.tell(Input::Notice(notice));
        }
        self.talking.update(self.keys.iter().any(|it| it.1 == talking::KEY), || mailbox.outlet());
        self.stage.outbox.flush(&mailbox.outlet());
    }

    /// Takes in what has been decoded or built off this thread.
    fn collect(&mut self) {
        let mut notices = Vec::new();
        if self.stage.scene.collect(self.stage.now, &mut notices) {
            self.note_change(true);
        }
        notices.into_iter().for_each(|notice| self.tell(Input::Notice(notice)));
    }

    /// Serves until the kernel has ended, for when nothing is drawn meanwhile.
    pub(crate) fn serve_to_end(&mut self, mailbox: &Mailbox<dyn Display>) {
        let outlet = mailbox.outlet();
        loop {
            self.collect();
            self.stage.outbox.flush(&outlet);
            // Work that is under way may have a notice to give, though the kernel posts nothing more.
            if self.stage.scene.is_busy() && !mailbox.is_finished() {
                if !mailbox.try_serve(self) {
                    std::thread::sleep(Duration::from_millis(5));
                }
            } else if !mailbox.serve(self) {
                break;
            }
        }
    }

    /// Call it before anything is shown, or to fall silent.
    pub(crate) fn hear(&mut self, is_aloud: bool) {
        self.hearing = if is_aloud { Hearing::aloud() } else { Hearing::default() };
        self.talking = Talking::default();
    }

    pub(crate) fn tell(&mut self, input: Input) {
        self.stage.outbox.push(input);
    }

    pub(crate) fn resize(&mut self, (width, height): (u32, u32)) {
        self.stage.size = DVec2::new(width.max(1).into(), height.max(1).into());
        self.viewed = None;
    }

    pub(crate) fn gesture(&mut self, gesture: Gesture, now: Duration) {
        self.advance(now);
        let stage = &mut self.stage;
        match gesture {
            Gesture::Key { key, name, step, down } => self.key(key, name, step, down),
            Gesture::Wheel(notches) => self.walker.eye.zoom(notches),
            Gesture::Modifiers(modifiers) => self.pointer.modify(modifiers, stage),
            Gesture::PointerAt(pixel) => self.pointer.move_to(pixel, stage),
            Gesture::PointerLeft => self.pointer.leave(),
            Gesture::Press(button) => self.pointer.press(button, stage),
            Gesture::Release(button) => {
                if self.pointer.would_click(button) && !self.speech.take_click(self.pointer.ray(stage), stage)
                {
                    self.pointer.click(stage);
                }
                self.pointer.release(button, stage);
            }
            Gesture::FocusLost => {
                self.keys.drain(..).for_each(|(_, name)| stage.command("key-up", vec![text(&name)]));
                self.walker.release_keys();
                self.pointer.let_go(stage);
                stage.modifiers = Modifiers::default();
            }
        }
        self.walker.aim_eye(&mut self.stage);
    }

    fn key(&mut self, key: u32, name: String, step: Option<Step>, down: bool) {
        match (self.keys.iter().position(|held| held.0 == key), down) {
            (None, true) if self.stage.modifiers.local && matches!(&*name, "z" | "y") => {
                return if name == "y" || self.stage.modifiers.shift { self.redo() } else { self.undo() };
            }
            (None, true) => {
                self.stage.command("key", vec![text(&name)]);
                self.keys.push((key, name));
            }
            (Some(at), false) => self.stage.command("key-up", vec![text(&self.keys.remove(at).1)]),
            _ => return,
        }
        if let Some(step) = step {
            self.walker.key(key, step, down, &mut self.stage);
        }
    }

    pub(crate) fn advance(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.stage.now);
        self.stage.now = now;
        self.walker.advance(elapsed, self.pointer.held(), &mut self.stage);
        self.pointer.advance(&mut self.stage);
        if self.speech.advance(now) {
            self.laid_out = None;
        }
    }

    /// The scene has changed, perhaps by something new.
    fn note_change(&mut self, is_new: bool) {
        self.laid_out = None;
        self.walker.note_change(is_new);
    }

    /// True if the next view would differ from the last.
    pub(crate) fn needs_view(&mut self) -> bool {
        self.pointer.hover_if_moved(&mut self.stage);
        self.layout_is_stale() || self.viewed != Some(self.sight())
    }

    fn sight(&self) -> Sight {
        let Stage { camera, selection, tool, .. } = self.stage;
        (camera, self.pointer.highlight(), selection, tool, self.pointer.handle())
    }

    /// True if there is work that only the passing of time will bring on.
    pub(crate) fn is_busy(&self) -> bool {
        self.stage.scene.is_busy()
            || self.walker.is_busy(&self.stage)
            || self.pointer.held().is_some()
            || self.pointer.is_unheeded()
            || self.speech.is_busy()
            || !self.stage.outbox.is_empty()
    }

    /// The avatar that is seen through, and so is not seen.
    fn viewer(&self) -> Option<FrameId> {
        self.stage.avatar.filter(|_| !self.walker.eye.sees_avatar(&self.stage.camera))
    }

    fn layout_is_stale(&self) -> bool {
        let is_chased = self.viewer().is_none() && self.viewed.is_none_or(|it| it.0 != self.stage.camera);
        self.laid_out.is_none_or(|(at, viewer)| at < self.stage.scene.still_at() || viewer != self.viewer())
            || self.stage.layout.is_animated()
            || is_chased
    }

    pub(crate) fn cursor(&self) -> Cursor {
        self.pointer.cursor()
    }

    pub(crate) fn view(&mut self) -> View<'_> {
        let (is_stale, viewer) = (self.layout_is_stale(), self.viewer());
        let stage = &mut self.stage;
        if is_stale {
            if viewer.is_none() {
                self.walker.pose_avatar(stage);
            }
            stage.layout.update(&stage.scene, stage.now, viewer, stage.camera.eye());
            let bubbles = self.speech.labels(viewer, stage);
            stage.layout.labels.extend(bubbles);
            self.laid_out = Some((stage.now, viewer));
        }
        self.pointer.hover(stage);
        self.gizmo.clear();
        if let Some(gizmo) = Gizmo::of_selection(stage) {
            gizmo.draw(self.pointer.handle(), &mut self.gizmo);
        }
        let (camera, highlight, selection, ..) = *self.viewed.insert(self.sight());
        View { layout: &self.stage.layout, camera, highlight, selection, overlay: &self.gizmo }
    }

    /// The view with all motion at its end and no trace of the pointer.
    pub(crate) fn last_view(&mut self) -> View<'_> {
        self.stage.now = self.stage.now.max(self.stage.scene.still_at());
        self.stage.scene.finish(self.stage.now);
        self.walker.settle(&mut self.stage);
        self.laid_out = None;
        View { highlight: None, selection: None, overlay: &[], ..self.view() }
    }
}

impl Display for Navigator {
    fn show(&mut self, frame: FrameId, slots: Vec<(Arc<str>, Datum)>) {
        self.hearing.show(frame, &slots, self.stage.now);
        let is_new = self.stage.scene.index_of(frame).is_none();
        for notice in self.stage.scene.show(frame, &slots, self.stage.now) {
            self.tell(Input::Notice(notice));
        }
        if Some(frame) == self.pointer.held() || Some(frame) == self.stage.avatar {
            self.stage.scene.snap(frame);
        }
        self.walker.arrive(&mut self.stage);
        self.note_change(is_new);
    }

    fn hide(&mut self, frame: FrameId) {
        self.stage.scene.hide(frame);
        self.stage.selection.take_if(|selected| *selected == frame);
        self.note_change(false);
    }

    fn inhabit(&mut self, avatar: FrameId) {
        self.walker.inhabit(avatar, &mut self.stage);
        self.note_change(false);
    }

    fn cue(&mut self, name: &str, args: &[Datum]) {
        self.hearing.cue(name, args, self.stage.now);
        match (name, args) {
            ("voice", _) => return,
            ("talk", &[Datum::Bool(is_asked)]) => self.talking.is_asked = is_asked,
            ("held", &[Datum::Bool(is_held)]) => self.walker.is_held = is_held,
            ("follow", &[Datum::Frame(leader)]) => self.walker.leader = Some(leader),
            ("follow", _) => self.walker.leader = None,
            ("point", &[Datum::Bool(awaits)]) => self.speech.is_unfinished = awaits,
            ("speech", [Datum::Frame(speaker), Datum::Text(words)]) => {
                self.speech.hear(*speaker, words, self.stage.now)
            }
            ("let-go", &[Datum::Frame(thing)]) if self.pointer.held() == Some(thing) => {
                self.pointer.lose_hold(&mut self.stage);
            }
            _ => return self.stage.scene.cue(name, args, self.stage.now),
        }
        self.note_change(false);
    }

    fn asset(&mut self, key: &str, news: orbi_proc::Asset) {
        self.stage.scene.asset(key, news);
    }
}
