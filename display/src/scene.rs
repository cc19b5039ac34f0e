//! What the kernel has shown, and where each frame is on its way between two updates.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use glam::{DQuat, DVec3};
use goal_low::{Datum, FrameId};

use crate::library::Library;
use crate::slots::Slots;

/// A move takes as long as the wait for it did, within these bounds: one tick, and a lag that is
/// still not felt.
const SHORTEST_GLIDE: Duration = Duration::from_millis(16);
const LONGEST_GLIDE: Duration = Duration::from_millis(120);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pose {
    pub(crate) pos: DVec3,
    pub(crate) rot: DQuat,
}

#[derive(Default)]
struct Glide {
    from: Pose,
    to: Pose,
    start: Duration,
    span: Duration,
}

pub(crate) struct Node {
    pub(crate) frame: FrameId,
    pub(crate) slots: Slots,
    glide: Glide,
    /// The slots that a notice has named already.
    reported: Vec<&'static str>,
}

impl Node {
    pub(crate) fn pose(&self, now: Duration) -> Pose {
        let Glide { from, to, start, span } = self.glide;
        let elapsed = now.saturating_sub(start);
        if elapsed >= span {
            return to;
        }
        let part = elapsed.div_duration_f64(span);
        Pose { pos: from.pos.lerp(to.pos, part), rot: from.rot.slerp(to.rot, part) }
    }
}

#[derive(Default)]
pub(crate) struct Scene {
    nodes: Vec<Node>,
    indices: HashMap<FrameId, usize>,
    /// When the last glide ends.
    still_at: Duration,
    library: Library,
}

impl Scene {
    /// Adds or changes a frame, and returns what its author should be told.
    pub(crate) fn show(&mut self, frame: FrameId, slots: &[(Arc<str>, Datum)], now: Duration) -> Vec<String> {
        let count = self.nodes.len();
        let index = *self.indices.entry(frame).or_insert(count);
        let is_new = index == count;
        if is_new {
            let glide = Glide::default();
            self.nodes.push(Node { frame, slots: Slots::default(), glide, reported: Vec::new() });
        }
        let node = &mut self.nodes[index];
        let space = (node.slots.parent, node.slots.origin);
        let unknown: Vec<_> = slots.iter().filter_map(|(slot, value)| node.slots.set(slot, value)).collect();

        let to = Pose { pos: node.slots.pos, rot: node.slots.rotation() };
        if is_new || space != (node.slots.parent, node.slots.origin) {
            // There is no way between poses that count from different places.
            node.glide = Glide { from: to, to, start: now, span: Duration::ZERO };
        } else if to != node.glide.to {
            let span = match now.saturating_sub(node.glide.start) {
                // Updates that are served together say nothing of their pace.
                Duration::ZERO => node.glide.span,
                wait => wait.clamp(SHORTEST_GLIDE, LONGEST_GLIDE),
            };
            node.glide = Glide { from: node.pose(now), to, start: now, span };
            self.still_at = self.still_at.max(now + span);
        }

        let mut notices = Vec::new();
        for unknown in unknown {
            if !node.reported.contains(&unknown.slot) {
                node.reported.push(unknown.slot);
                let name = node.slots.name.clone().unwrap_or_else(|| format!("frame {:x}", frame.0));
                let slot = unknown.slot;
                notices.push(format!("{name}.{slot}: {} is not a {slot}; {}", unknown.value, unknown.hint));
            }
        }
        notices
    }

    pub(crate) fn hide(&mut self, frame: FrameId) {
        let Some(index) = self.indices.remove(&frame) else { return };
        self.nodes.swap_remove(index);
        if let Some(moved) = self.nodes.get(index) {
            self.indices.insert(moved.frame, index);
        }
    }

    /// Ends a frame's glide, for what the user's own hand moves.
    pub(crate) fn snap(&mut self, frame: FrameId) {
        if let Some(index) = self.index_of(frame) {
            self.nodes[index].glide.span = Duration::ZERO;
        }
    }

    pub(crate) fn cue(&mut self, _name: &str, _args: &[Datum], _now: Duration) {}

    pub(crate) fn asset(&mut self, key: &str, news: orbi_proc::Asset) {
        self.library.hear(key, news);
    }

    pub(crate) fn library(&self) -> &Library {
        &self.library
    }

    /// Takes in what has been decoded or built off this thread. True if the picture may have changed.
    pub(crate) fn collect(&mut self, _now: Duration, notices: &mut Vec<String>) -> bool {
        self.library.collect(notices)
    }

    /// True while `collect` has something to wait for.
    pub(crate) fn is_busy(&self) -> bool {
        self.library.is_busy()
    }

    /// Waits for the work under way, for a last picture.
    pub(crate) fn finish(&mut self, now: Duration) {
        self.collect(now, &mut Vec::new());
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
    fn motion_is_spread_over_the_wait_for_it() {
        let mut scene = Scene::default();
        scene.show(ANVIL, &slots([pos(2.0, 0.0, 0.0)]), ms(0));
        assert_eq!(scene.nodes[0].pose(ms(0)).pos.x, 2.0);
        scene.show(ANVIL, &slots([pos(4.0, 0.0, 0.0)]), ms(100));
        let path = [100, 150, 200, 900].map(|time| scene.nodes[0].pose(ms(time)).pos.x);
        assert_eq!(path, [2.0, 3.0, 4.0, 4.0]);
        assert_eq!(scene.still_at(), ms(200));
    }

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
