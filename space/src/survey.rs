//! Where the bodies were at a stamp.

use parry3d_f64::glamx::DAffine3;
use smallvec::SmallVec;

use crate::body::Body;
use crate::ledger::Ledger;
use crate::{Form, Key, Pose, Role, Stamp};

/// Links in a chain of parents. A solid that hangs deeper has no body, so no script can make a walk long.
const MAX_DEPTH: usize = 64;

/// A solid as it was at some stamp.
#[derive(Clone, Copy)]
pub(crate) struct Sight {
    pub(crate) key: Key,
    pub(crate) body: Body,
    /// The top of its chain of parents. Solids with one root are one whole.
    pub(crate) root: Key,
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
        let (own, root) = (chain.first()?, chain.last()?.key);
        let Role::Solid(Some(shape)) = own.form.role else { return None };
        if trial.is_some_and(|trial| chain.iter().all(|link| link.key != trial.key)) {
            return None;
        }
        let origin = DAffine3::from_translation(self.track(root)?.origin.into());
        let space = chain.iter().rfold(origin, |above, link| above * link.form.transform(&link.pose));
        let body = Body::new(shape, space * DAffine3::from_scale(own.form.size))?;
        Some(Sight { key, body, root, change: chain.iter().map(|link| link.change).max()? })
    }

    /// The thing, and all that hangs from it.
    pub(crate) fn parts(&self, key: Key) -> SmallVec<[Key; 4]> {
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

    /// The solids of other wholes that `part` overlaps just before `stamp`.
    pub(crate) fn overlapped<'a>(
        &'a self,
        part: &'a Sight,
        stamp: Stamp,
    ) -> impl Iterator<Item = Sight> + 'a {
        let near = self.reaches.within(&part.body.bounds, stamp).filter(|&other| other != part.key);
        near.filter_map(move |other| self.sight(other, stamp, None))
            .filter(|other| other.root != part.root && part.body.overlaps(&other.body))
    }

    /// The solids that the thing, or a part of it, touches or overlaps now.
    pub fn touching(&self, key: Key) -> Vec<Key> {
        let mut found = Vec::new();
        for part in self.parts(key).into_iter().filter_map(|part| self.sight(part, Stamp::END, None)) {
            let aura = Sight { body: part.body.aura(), ..part };
            found.extend(self.overlapped(&aura, Stamp::END).map(|other| other.key));
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
