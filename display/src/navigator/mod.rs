//! The display module without its window: the kernel's posts and the user's gestures go in, a view and
//! low Goal come out. Time is passed in, so all of it runs the same in a test.

mod commands;
mod pointer;
#[cfg(test)]
mod tests;
mod walker;

use std::sync::Arc;
use std::time::Duration;

use glam::{DVec2, DVec3};
use goal_low::{Datum, FrameId};
use orbi_proc::{Display, Input, MAILBOX_SIZE, Mailbox};
use pointer::Pointer;
pub(crate) use pointer::{Button, Cursor};
pub(crate) use walker::Step;
use walker::Walker;

use crate::camera::Camera;
use crate::hearing::Hearing;
use crate::layout::{Layout, Solid, space_of};
use crate::outbox::Outbox;
use crate::scene::Scene;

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
    /// The movable frame that is under the pointer or in its hold.
    pub(crate) highlight: Option<FrameId>,
    pub(crate) selection: Option<FrameId>,
    /// Drawn over all else and unlit, as gizmos are.
    pub(crate) overlay: &'a [Solid],
}

/// What the pointer and the walker act on.
#[derive(Default)]
struct Stage {
    scene: Scene,
    /// As last drawn, which is what the user aims at.
    layout: Layout,
    camera: Camera,
    /// The picture's size in pixels.
    size: DVec2,
    modifiers: Modifiers,
    outbox: Outbox,
    tool: Tool,
    selection: Option<FrameId>,
}

impl Stage {
    /// The `pos` that would put `frame` at the world's `point`.
    fn own_coordinates(&self, frame: FrameId, point: DVec3) -> Option<DVec3> {
        let space = space_of(&self.scene, frame).filter(|space| space.matrix3.determinant().is_normal())?;
        Some(space.matrix3.inverse() * (point - space.translation)).filter(|pos| pos.is_finite())
    }
}

#[derive(Default)]
pub(crate) struct Navigator {
    stage: Stage,
    pointer: Pointer,
    walker: Walker,
    hearing: Hearing,
    now: Duration,
    /// The instant of the layout, unless the scene has changed since.
    laid_out_at: Option<Duration>,
    /// The camera and highlight of the last view.
    viewed: Option<(Camera, Option<FrameId>)>,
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
        for notice in self.hearing.update(&self.stage.scene, &self.stage.camera, self.now) {
            self.tell(Input::Notice(notice));
        }
        self.stage.outbox.flush(&mailbox.outlet());
    }

    /// Takes in what has been decoded or built off this thread.
    fn collect(&mut self) {
        let mut notices = Vec::new();
        if self.stage.scene.collect(self.now, &mut notices) {
            self.laid_out_at = None;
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
            Gesture::Key { key, step: Some(step), down, .. } => self.walker.key(key, step, down),
            Gesture::Key { .. } | Gesture::Wheel(_) => {}
            Gesture::Modifiers(modifiers) => self.pointer.modify(modifiers, stage),
            Gesture::PointerAt(pixel) => self.pointer.move_to(pixel, stage),
            Gesture::PointerLeft => self.pointer.leave(),
            Gesture::Press(button) => self.pointer.press(button, stage),
            Gesture::Release(button) => self.pointer.release(button, stage),
            Gesture::FocusLost => {
                self.walker.release_keys();
                self.pointer.let_go(stage);
                stage.modifiers = Modifiers::default();
            }
        }
    }

    pub(crate) fn advance(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(self.now);
        self.now = now;
        self.walker.advance(now, elapsed, &mut self.stage);
        self.pointer.advance(now, &mut self.stage);
    }

    /// True if the next view would differ from the last.
    pub(crate) fn needs_view(&mut self) -> bool {
        self.pointer.hover_if_moved(&self.stage);
        self.layout_is_stale() || self.viewed != Some((self.stage.camera, self.pointer.highlight()))
    }

    /// True if there is work that only the passing of time will bring on.
    pub(crate) fn is_busy(&self) -> bool {
        self.stage.scene.is_busy()
            || self.walker.is_busy(&self.stage)
            || self.pointer.is_busy()
            || !self.stage.outbox.is_empty()
    }

    fn layout_is_stale(&self) -> bool {
        self.laid_out_at.is_none_or(|at| at < self.stage.scene.still_at()) || self.stage.layout.is_animated()
    }

    pub(crate) fn cursor(&self) -> Cursor {
        self.pointer.cursor()
    }

    pub(crate) fn view(&mut self) -> View<'_> {
        if self.layout_is_stale() {
            self.stage.layout.update(
                &self.stage.scene,
                self.now,
                self.walker.avatar(),
                self.stage.camera.eye(),
            );
            self.laid_out_at = Some(self.now);
        }
        self.pointer.hover(&self.stage);
        let (camera, highlight) = (self.stage.camera, self.pointer.highlight());
        self.viewed = Some((camera, highlight));
        View { layout: &self.stage.layout, camera, highlight, selection: self.stage.selection, overlay: &[] }
    }

    /// The view with all motion at its end and no trace of the pointer.
    pub(crate) fn last_view(&mut self) -> View<'_> {
        self.now = self.now.max(self.stage.scene.still_at());
        self.stage.scene.finish(self.now);
        self.laid_out_at = None;
        View { highlight: None, selection: None, overlay: &[], ..self.view() }
    }
}

impl Display for Navigator {
    fn show(&mut self, frame: FrameId, slots: Vec<(Arc<str>, Datum)>) {
        self.hearing.show(frame, &slots, self.now);
        for notice in self.stage.scene.show(frame, &slots, self.now) {
            self.tell(Input::Notice(notice));
        }
        if Some(frame) == self.pointer.held() || Some(frame) == self.walker.avatar() {
            self.stage.scene.snap(frame);
        }
        self.walker.arrive(&mut self.stage);
        self.laid_out_at = None;
    }

    fn hide(&mut self, frame: FrameId) {
        self.stage.scene.hide(frame);
        self.laid_out_at = None;
    }

    fn inhabit(&mut self, avatar: FrameId) {
        self.walker.inhabit(avatar, &mut self.stage);
        self.laid_out_at = None;
    }

    fn cue(&mut self, name: &str, args: &[Datum]) {
        self.hearing.cue(name, args, self.now);
        self.stage.scene.cue(name, args, self.now);
    }

    fn asset(&mut self, key: &str, news: orbi_proc::Asset) {
        self.stage.scene.asset(key, news);
    }
}
