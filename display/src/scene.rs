//! What the kernel has shown, with the geometry and the assets that it calls for.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use goal_low::{Datum, FrameId};
use orbi_content::Content;
use orbi_proc::Asset;

use crate::geometry::Site;
use crate::glide::{Glide, Pose};
use crate::library::Library;
use crate::slots::{Form, Slots, quote};
use crate::workshop::Workshop;

/// How long a last picture waits for decodes and geometry.
const LONGEST_FINISH: Duration = Duration::from_secs(20);

/// Bursts that may wait for a picture. The oldest give way.
const WAITING_BURSTS: usize = 256;

/// The clips that a notice lists.
const LISTED_CLIPS: usize = 24;

pub(crate) struct Node {
    pub(crate) frame: FrameId,
    pub(crate) slots: Slots,
    /// For a form that is built from its slots.
    pub(crate) site: Option<Box<Site>>,
    /// When its `clip` was set.
    pub(crate) clip_start: Duration,
    glide: Glide,
    /// The slots that a notice has named already.
    reported: Vec<&'static str>,
}

impl Node {
    pub(crate) fn pose(&self, now: Duration) -> Pose {
        self.glide.pose(now)
    }

    /// Only the first about each slot, since a script may make the same mistake on every tick.
    fn notice(&mut self, slot: &'static str, fault: &str) -> Option<String> {
        (!self.reported.contains(&slot)).then(|| {
            self.reported.push(slot);
            let name = self.slots.name.clone().unwrap_or_else(|| format!("frame {:x}", self.frame.0));
            format!("{name}.{slot}: {fault}")
        })
    }

    fn check_clip(&mut self, library: &Library) -> Option<String> {
        let clip = self.slots.clip.as_ref().filter(|_| !self.reported.contains(&"clip"))?;
        let Content::Model(model) = library.get(self.slots.model.as_ref()?)? else { return None };
        if model.clips().any(|(name, _)| name == clip) {
            return None;
        }
        let quoted = |name: &str| quote(&Datum::Text(name.into()));
        let clips: Vec<_> = model.clips().take(LISTED_CLIPS).map(|(name, _)| quoted(name)).collect();
        let clips = if clips.is_empty() { "none".into() } else { clips.join(", ") };
        self.notice("clip", &format!("its model has no clip {}; it has {clips}", quoted(clip)))
    }
}

/// So many particles at once.
pub(crate) struct Burst {
    /// From 1.
    pub(crate) serial: u64,
    pub(crate) frame: FrameId,
    pub(crate) count: usize,
    pub(crate) at: Duration,
}

#[derive(Default)]
pub(crate) struct Scene {
    nodes: Vec<Node>,
    indices: HashMap<FrameId, usize>,
    /// Counts the changes to which nodes there are, and whose children they are.
    kinship: u64,
    /// When the last glide ends.
    still_at: Duration,
    library: Library,
    workshop: Workshop,
    bursts: VecDeque<Burst>,
    /// Some node's site is busy, or its clip has not been looked for.
    has_errands: bool,
    /// Something other than `show` and `hide` has changed the picture since `collect`.
    has_news: bool,
}

impl Scene {
    /// Adds or changes a frame, and returns what its author should be told.
    pub(crate) fn show(&mut self, frame: FrameId, slots: &[(Arc<str>, Datum)], now: Duration) -> Vec<String> {
        let count = self.nodes.len();
        let index = *self.indices.entry(frame).or_insert(count);
        let is_new = index == count;
        if is_new {
            let (slots, glide) = (Slots::default(), Glide::default());
            self.nodes.push(Node { frame, slots, site: None, clip_start: now, glide, reported: Vec::new() });
        }
        let node = &mut self.nodes[index];
        let Slots { parent, origin, rot, form, .. } = node.slots;
        let (was_bare, mut is_outdated, mut unknown) = (node.slots.is_bare(), false, Vec::new());
        for (slot, value) in slots {
            if &**slot == "clip"
                && !matches!(value, Datum::Text(clip) if node.slots.clip.as_ref() == Some(clip))
            {
                node.clip_start = now;
            }
            self.has_errands |= matches!((&**slot, value), ("clip" | "model", Datum::Text(_)));
            is_outdated |= form.is_some_and(|form| Site::depends_on(form, slot));
            unknown.extend(node.slots.set(slot, value));
        }

        if form != node.slots.form {
            node.site = node.slots.form.and_then(Site::source).map(|_| Box::default());
        }
        if let Some(site) = &mut node.site {
            // A bare terrain has colours of its own.
            is_outdated |= form == Some(Form::Terrain) && was_bare != node.slots.is_bare();
            site.is_outdated |= is_outdated || form != node.slots.form;
            self.has_errands |= site.is_outdated;
        }

        let rot = if rot == node.slots.rot { node.glide.goal().rot } else { node.slots.rotation() };
        let to = Pose { pos: node.slots.pos, rot };
        if is_new || (parent, origin) != (node.slots.parent, node.slots.origin) {
            // There is no way between poses that count from different places.
            node.glide = Glide::resting(to, now);
            self.kinship += 1;
        } else if to != node.glide.goal() {
            node.glide.head_for(to, now);
            self.still_at = self.still_at.max(node.glide.end());
        }

        let notices = unknown.into_iter().filter_map(|unknown| {
            let kind = if unknown.slot == "shape" { "shape" } else { "color" };
            node.notice(unknown.slot, &format!("{} is not a {kind}; {}", unknown.value, unknown.hint))
        });
        notices.collect()
    }

    pub(crate) fn hide(&mut self, frame: FrameId) {
        let Some(index) = self.indices.remove(&frame) else { return };
        self.nodes.swap_remove(index);
        self.kinship += 1;
        if let Some(moved) = self.nodes.get(index) {
            self.indices.insert(moved.frame, index);
        }
    }

    /// Ends a frame's glide, for what the user's own hand moves.
    pub(crate) fn snap(&mut self, frame: FrameId) {
        if let Some(index) = self.index_of(frame) {
            self.nodes[index].glide.snap();
        }
    }

    pub(crate) fn cue(&mut self, name: &str, args: &[Datum], now: Duration) {
        if let ("burst", &[Datum::Frame(frame), Datum::Number(count)]) = (name, args) {
            let serial = self.bursts.back().map_or(0, |burst| burst.serial) + 1;
            if self.bursts.len() == WAITING_BURSTS {
                self.bursts.pop_front();
            }
            self.bursts.push_back(Burst { serial, frame, count: count as usize, at: now });
            self.has_news = true;
        }
    }

    pub(crate) fn bursts(&self) -> &VecDeque<Burst> {
        &self.bursts
    }

    pub(crate) fn asset(&mut self, key: &str, news: Asset) {
        self.library.hear(key, news);
        self.has_news = true;
    }

    pub(crate) fn library(&self) -> &Library {
        &self.library
    }

    /// Takes in what has been decoded or built off this thread. True if the picture may have changed.
    pub(crate) fn collect(&mut self, _now: Duration, notices: &mut Vec<String>) -> bool {
        let is_decoded = self.library.collect(notices);
        if std::mem::take(&mut self.has_errands) || is_decoded {
            for node in &mut self.nodes {
                notices.extend(node.check_clip(&self.library));
                let Some(site) = &mut node.site else { continue };
                let outcome = site.advance(&node.slots, &mut self.workshop);
                self.has_errands |= site.is_busy();
                self.has_news |= outcome.is_some();
                if let (Some(Err(fault)), Some(slot)) = (outcome, node.slots.form.and_then(Site::source)) {
                    notices.extend(node.notice(slot, &fault));
                }
            }
        }
        std::mem::take(&mut self.has_news) || is_decoded
    }

    /// True while `collect` has something to wait for.
    pub(crate) fn is_busy(&self) -> bool {
        self.has_errands || self.library.is_busy()
    }

    /// Waits for the work under way, for a last picture, and gives what is left to tell.
    pub(crate) fn finish(&mut self, now: Duration) -> Vec<String> {
        let (start, mut notices) = (Instant::now(), Vec::new());
        while self.is_busy() && start.elapsed() < LONGEST_FINISH {
            self.collect(now, &mut notices);
            std::thread::sleep(Duration::from_millis(1));
        }
        notices
    }

    pub(crate) fn kinship(&self) -> u64 {
        self.kinship
    }

    pub(crate) fn still_at(&self) -> Duration {
        self.still_at
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub(crate) fn index_of(&self, frame: FrameId) -> Option<usize> {
        self.indices.get(&frame).copied()
    }

    pub(crate) fn slots(&self, frame: FrameId) -> Option<&Slots> {
        self.index_of(frame).map(|index| &self.nodes[index].slots)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{ms, pos, slots, text};

    const ANVIL: FrameId = FrameId(1);

    #[test]
    fn a_change_of_parent_does_not_glide() {
        let mut scene = Scene::default();
        scene.show(ANVIL, &slots([pos(2.0, 0.0, 0.0)]), ms(0));
        scene.show(ANVIL, &slots([pos(9.0, 0.0, 0.0), ("parent", Datum::Frame(FrameId(2)))]), ms(100));
        assert_eq!(scene.nodes[0].pose(ms(100)).pos.x, 9.0);
    }

    #[test]
    fn an_unknown_shape_or_colour_is_reported_once() {
        let mut scene = Scene::default();
        let wrong = slots([("shape", text("cube")), ("color", text("rde")), ("name", text("anvil"))]);
        let notices = scene.show(ANVIL, &wrong, ms(0));
        assert!(notices[0].starts_with(r#"anvil.shape: "cube" is not a shape; use "box""#), "{notices:?}");
        assert!(notices[1].starts_with(r#"anvil.color: "rde" is not a color"#), "{notices:?}");
        assert!(scene.show(ANVIL, &wrong, ms(1)).is_empty());
        assert!(scene.show(FrameId(2), &slots([("shape", Datum::Nil)]), ms(1)).is_empty());
    }

    #[test]
    fn hiding_one_frame_keeps_the_others() {
        let mut scene = Scene::default();
        for id in 1..=3 {
            scene.show(FrameId(id), &slots([pos(id as f64, 0.0, 0.0)]), ms(0));
        }
        scene.hide(ANVIL);
        scene.hide(ANVIL);
        let left = [1, 2, 3].map(|id| scene.slots(FrameId(id)).map(|slots| slots.pos.x));
        assert_eq!(left, [None, Some(2.0), Some(3.0)]);
    }
}
