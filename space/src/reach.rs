//! The broad phase: for each solid, a box about where it is, and one about everywhere that it has lately been
//! or been sent. Only changes that come late need the second, which is large for a fast mover.

use std::collections::BTreeMap;

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::partitioning::{Bvh, BvhNode};

use crate::{Key, Stamp};

/// Metres added to a box that has to grow, so that a slow mover seldom disturbs the tree.
const MARGIN: f64 = 0.25;

#[derive(Default)]
pub(crate) struct Reaches {
    tree: Bvh,
    /// Where the solids are after the change of stamp `latest`.
    present: Bvh,
    pub(crate) latest: Stamp,
    /// Of the solids that have changed lately: their boxes in this age and the last.
    ages: BTreeMap<Key, [Option<Aabb>; 2]>,
}

fn union(a: Option<Aabb>, b: Option<Aabb>) -> Option<Aabb> {
    a.into_iter().chain(b).reduce(|a, b| a.merged(&b))
}

impl Reaches {
    pub(crate) fn of(&self, key: Key) -> Option<Aabb> {
        self.tree.leaf_node(key).map(|leaf| leaf.aabb())
    }

    /// The solids that may be within `bounds` at `stamp` or later.
    pub(crate) fn within(&self, bounds: Aabb, stamp: Stamp) -> impl Iterator<Item = Key> {
        let tree = if stamp > self.latest { &self.present } else { &self.tree };
        tree.leaves(move |node: &BvhNode| node.aabb().intersects(&bounds))
    }

    pub(crate) fn present(&self) -> &Bvh {
        &self.present
    }

    pub(crate) fn set_present(&mut self, key: Key, bounds: Option<Aabb>) {
        let known = self.present.leaf_node(key).map(|leaf| leaf.aabb());
        if !known.zip(bounds).is_some_and(|(known, bounds)| known.contains(&bounds)) {
            self.present.remove(key);
            bounds.into_iter().for_each(|bounds| self.present.insert(bounds.loosened(MARGIN), key));
        }
    }

    pub(crate) fn extend(&mut self, key: Key, bounds: Option<Aabb>) {
        let known = self.of(key);
        let [age, _] = self.ages.entry(key).or_insert([known, None]);
        *age = union(*age, bounds);
        if let Some(bounds) = bounds.filter(|bounds| !known.is_some_and(|known| known.contains(bounds))) {
            self.set(key, known.map(|known| known.merged(&bounds.loosened(MARGIN))).or(Some(bounds)));
        }
    }

    pub(crate) fn lively(&self) -> Vec<Key> {
        self.ages.keys().copied().collect()
    }

    /// Forgets a solid's older age, and starts a new one with where it is `now`.
    pub(crate) fn age(&mut self, key: Key, now: Option<Aabb>) {
        let last = self.ages.remove(&key).and_then(|[last, _]| last);
        self.set(key, union(last, now));
        if last != now {
            self.ages.insert(key, [now, last]);
        }
    }

    /// Taking a leaf out and putting it back keeps the tree balanced, which changing it in place would not.
    fn set(&mut self, key: Key, bounds: Option<Aabb>) {
        if self.of(key) != bounds {
            self.tree.remove(key);
            bounds.into_iter().for_each(|bounds| self.tree.insert(bounds, key));
        }
    }
}
