//! Which things are parts of which, and what a part takes from its whole.

use std::collections::HashMap;
use std::time::Duration;

use glam::DAffine3;
use goal_low::FrameId;

use crate::scene::{Node, Scene};

/// What a frame hands down to its children.
#[derive(Clone, Copy)]
pub(super) struct Heritage {
    pub(super) space: DAffine3,
    pub(super) visible: bool,
    pub(super) handle: Option<FrameId>,
}

impl Heritage {
    pub(super) fn of_kingdom(node: &Node) -> Self {
        Self { space: DAffine3::from_translation(node.slots.origin), visible: true, handle: None }
    }

    pub(super) fn through(self, node: &Node, now: Duration) -> Self {
        let pose = node.pose(now);
        Self {
            space: self.space
                * DAffine3::from_scale_rotation_translation(node.slots.scale, pose.rot, pose.pos),
            visible: self.visible && node.slots.visible,
            handle: if node.slots.movable {
                Some(node.frame)
            } else {
                self.handle.or(node.slots.is_usable.then_some(node.frame))
            },
        }
    }
}

/// The space that a frame's `pos` counts in, as last shown.
pub(crate) fn space_of(scene: &Scene, frame: FrameId) -> Option<DAffine3> {
    let nodes = scene.nodes();
    let mut chain = vec![scene.index_of(frame)?];
    let mut depths = HashMap::from([(chain[0], 0)]);
    while let Some(parent) = parent_index(scene, *chain.last()?) {
        // As in `lineage`, the members of a cycle have no parent.
        if let Some(entry) = depths.insert(parent, chain.len()) {
            chain.truncate(entry + 1);
            break;
        }
        chain.push(parent);
    }
    let root = Heritage::of_kingdom(&nodes[*chain.last()?]);
    Some(chain[1..].iter().rfold(root, |above, &index| above.through(&nodes[index], Duration::MAX)).space)
}

fn parent_index(scene: &Scene, index: usize) -> Option<usize> {
    scene.index_of(scene.nodes()[index].slots.parent?)
}

/// Every node with its parent, parents first. A parent that is unknown, or that leads back to the
/// node, counts as none. It does not recurse, since scripts choose the depth.
pub(super) fn lineage(scene: &Scene) -> Vec<(usize, Option<usize>)> {
    let count = scene.nodes().len();
    let mut lineage = Vec::with_capacity(count);
    let mut seen = vec![false; count];
    let mut chain = Vec::new();
    for start in 0..count {
        let mut next = Some(start);
        while let Some(index) = next.filter(|&index| !seen[index]) {
            seen[index] = true;
            next = parent_index(scene, index);
            chain.push((index, next));
        }
        if let Some(cycle) = chain.iter().position(|&(index, _)| Some(index) == next) {
            chain[cycle..].iter_mut().for_each(|(_, parent)| *parent = None);
        }
        lineage.extend(chain.drain(..).rev());
    }
    lineage
}
