//! Where the bodies were at a stamp.

use parry3d_f64::bounding_volume::BoundingVolume;
use parry3d_f64::glamx::{DAffine3, DVec3};
use smallvec::SmallVec;

use crate::body::TOUCH;
use crate::bulk::{Bulk, Outline};
use crate::ledger::Ledger;
use crate::{Form, Key, Pose, Role, Shape, Stamp};

/// Links in a chain of parents. A solid that hangs deeper has no body, so no script can make a walk long.
const MAX_DEPTH: usize = 64;

/// A solid as it was at some stamp.
pub(crate) struct Sight {
    pub(crate) key: Key,
    pub(crate) bulk: Bulk,
    /// The top of its chain of parents. Solids with one root are one whole.
    pub(crate) root: Key,
    pub(crate) is_loose: bool,
    /// The last change along that chain, and whether it left the solid inside others by right.
    pub(crate) change: (Stamp, bool),
}

/// One link of a chain: as its track has it, or as a move would have it.
#[derive(Clone, Copy)]
pub(crate) struct Link<'a> {
    pub(crate) key: Key,
    pub(crate) pose: Pose,
    pub(crate) form: &'a Form,
    pub(crate) change: (Stamp, bool),
}

impl Ledger {
    /// The thing and its parents just before `stamp`. As on the display, the members of a cycle have no parent.
    pub(crate) fn chain<'a>(
        &'a self,
        key: Key,
        stamp: Stamp,
        trial: Option<&Link<'a>>,
    ) -> Option<SmallVec<[Link<'a>; 2]>> {
        let mut chain = SmallVec::<[Link<'_>; 2]>::new();
        let mut next = Some(key);
        while let Some(key) = next {
            self.work.update(|work| work + 1);
            if let Some(entry) = chain.iter().position(|link| link.key == key) {
                chain.truncate(entry + 1);
                break;
            }
            let link = trial.filter(|trial| trial.key == key).copied().or_else(|| {
                let entry = self.track(key)?.before(stamp)?;
                Some(Link {
                    key,
                    pose: entry.pose,
                    form: &entry.form,
                    change: (entry.stamp, entry.is_inside),
                })
            });
            let link = link.filter(|link| link.form.role != Role::Gone && chain.len() < MAX_DEPTH)?;
            next = link.form.parent;
            chain.push(link);
        }
        Some(chain)
    }

    /// A solid just before `stamp`. With a `trial`, only if that moves it.
    pub(crate) fn sight(&self, key: Key, stamp: Stamp, trial: Option<&Link<'_>>) -> Option<Sight> {
        let chain = self.chain(key, stamp, trial)?;
        let (outline, root) = (chain.first()?.form.outline()?, chain.last()?);
        if trial.is_some_and(|trial| chain.iter().all(|link| link.key != trial.key)) {
            return None;
        }
        let bulk = Bulk::new(outline, place(self.track(root.key)?.origin, &chain)?)?;
        let change = chain.iter().map(|link| link.change).max()?;
        Some(Sight { key, bulk, root: root.key, is_loose: root.form.is_loose, change })
    }

    /// A solid's outline, and where that is set in the world now.
    pub(crate) fn placed(&self, key: Key) -> Option<(Outline, DAffine3)> {
        let chain = self.chain(key, Stamp::END, None)?;
        Some((chain.first()?.form.outline()?, place(self.track(chain.last()?.key)?.origin, &chain)?))
    }

    /// The thing, and all that hangs from it.
    pub fn parts(&self, key: Key) -> SmallVec<[Key; 4]> {
        let (mut parts, mut level) = (SmallVec::from_slice(&[key]), 0..1);
        for _ in 1..MAX_DEPTH {
            for at in level.clone() {
                let children = self.track(parts[at]).into_iter().flat_map(|track| &track.children);
                parts.extend(children.copied().filter(|&child| child != key));
            }
            level = level.end..parts.len();
            if level.is_empty() {
                break;
            }
        }
        parts
    }

    /// The solids of other wholes that `part` overlaps just before `stamp`, but for loose ones.
    pub(crate) fn overlapped<'a>(
        &'a self,
        part: &'a Sight,
        stamp: Stamp,
    ) -> impl Iterator<Item = Sight> + 'a {
        let near = self.reaches.within(part.bulk.bounds(), stamp).filter(|&other| other != part.key);
        near.filter_map(move |other| self.sight(other, stamp, None)).filter(|other| {
            other.root != part.root && !other.is_loose && part.bulk.overlaps(&other.bulk, &self.work)
        })
    }

    fn touched<'a>(&'a self, bulk: &'a Bulk) -> impl Iterator<Item = Sight> + 'a {
        let near = self.reaches.within(bulk.bounds().loosened(2.0 * TOUCH), Stamp::END);
        near.filter_map(|other| self.sight(other, Stamp::END, None))
            .filter(|other| bulk.touches(&other.bulk, &self.work))
    }

    /// The solids that the thing, or a part of it, touches or overlaps now.
    pub fn touching(&mut self, key: Key) -> Vec<Key> {
        self.follow_drift();
        let mut found = Vec::new();
        for part in self.parts(key).into_iter().filter_map(|part| self.sight(part, Stamp::END, None)) {
            found.extend(self.touched(&part.bulk).filter(|it| it.root != part.root).map(|other| other.key));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The solids of other wholes that this one alone touches now, if neither is loose. At most `most` of them.
    pub fn neighbours(&self, key: Key, most: usize) -> Vec<Key> {
        let Some(part) = self.sight(key, Stamp::END, None).filter(|it| !it.is_loose) else {
            return Vec::new();
        };
        let others = self.touched(&part.bulk).filter(|other| other.root != part.root && !other.is_loose);
        others.take(most).map(|other| other.key).collect()
    }

    /// Likewise, for an upright cylinder.
    pub fn beside_pillar(&self, centre: [f64; 3], size: [f64; 3], most: usize) -> Vec<Key> {
        let place = DAffine3::from_translation(centre.into()) * DAffine3::from_scale(size.into());
        let Some(pillar) = Bulk::new(Outline::Convex(Shape::Cylinder), place) else { return Vec::new() };
        self.touched(&pillar).filter(|other| !other.is_loose).take(most).map(|other| other.key).collect()
    }
}

/// From the unit shape of a chain's first link to the space that `origin` is in.
pub(crate) fn place(origin: [f64; 3], chain: &[Link<'_>]) -> Option<DAffine3> {
    let origin = DAffine3::from_translation(DVec3::from(origin));
    let space = chain.iter().rfold(origin, |above, link| above * link.form.transform(&link.pose));
    Some(space * DAffine3::from_scale(chain.first()?.form.size))
}
