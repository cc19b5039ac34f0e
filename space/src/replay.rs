//! Deciding moves in the order of their stamps.
//!
//! Where a move ends depends only on earlier changes. So one that comes late reopens the later moves about
//! it and no others, and peers that each decide their own things' moves come to one answer.

use parry3d_f64::bounding_volume::BoundingVolume;

use crate::give_way::{Ending, Trial};
use crate::ledger::Ledger;
use crate::survey::Link;
use crate::{Key, Kind, Pose, Stamp};

/// A change has been decided for the first time, or otherwise than before.
pub struct Outcome {
    pub key: Key,
    pub stamp: Stamp,
    pub mover: u32,
    /// It does not end as it was last thought to.
    pub is_revised: bool,
    /// If it has now had to yield: the part that was in the way of another solid, and that solid.
    pub blocked: Option<(Key, Key)>,
}

impl Ledger {
    /// Does about `budget` of what is due. Only the moves of the things that are `own` are decided here.
    pub fn settle(&mut self, now: u64, budget: u64, own: impl Fn(Key) -> bool) -> Vec<Outcome> {
        self.age(now);
        let (limit, mut outcomes) = (self.work() + budget, Vec::new());
        while self.work() < limit
            && let Some((stamp, key)) = self.due.pop_first()
        {
            self.work.update(|work| work + 1);
            outcomes.extend(self.attend(key, stamp, now, &own));
        }
        outcomes
    }

    /// Where a move would end among the bodies as they are now. Nothing is recorded. A loose thing has sunk a
    /// little into what it lies on, which gives it no right to pass through; and it stays above the ground.
    pub fn foresee(&self, key: Key, from: Pose, mut to: Pose) -> Pose {
        let Some(last) = self.track(key).and_then(|track| track.entries.back()) else { return to };
        let change = if last.form.is_loose { (Stamp::END, false) } else { (last.stamp, last.is_inside) };
        let (from, parts) = (Link { key, pose: from, form: &last.form, change }, self.parts(key));
        let trial = Trial { ledger: self, stamp: Stamp::END, from, parts: &parts };
        let loose = parts.iter().filter(|_| last.form.is_loose).filter_map(|&part| trial.part_at(part, to));
        to.pos[1] -= loose.fold(0.0, |depth, part| part.bulk.depth().min(depth));
        trial.end(to).pose
    }

    fn attend(&mut self, key: Key, stamp: Stamp, now: u64, own: &impl Fn(Key) -> bool) -> Option<Outcome> {
        let (track, parts) = (self.track(key)?, self.parts(key));
        let is_own = own(key) && !track.entries.back()?.form.is_loose;
        let at = track.count_before(stamp);
        let entry = track.entries.get(at).filter(|entry| entry.stamp == stamp)?;
        let before = track.before(stamp).unwrap_or(entry);
        // What has just changed its form is inside whatever that took in.
        let change = if before.form == entry.form { (before.stamp, before.is_inside) } else { (stamp, true) };
        let from = Link { key, pose: before.pose, form: &entry.form, change };
        let trial = Trial { ledger: self, stamp, from, parts: &parts };
        // What stopped an old move may be forgotten, so it can yield further but not go on.
        let is_move = is_own && entry.kind != Kind::Placed || entry.kind == Kind::Foreseen;
        let is_open = (is_own || is_move) && at > 0 && stamp.time + self.memory >= now;
        let target = if is_open { entry.target(before.pose) } else { entry.pose };
        let as_it_is = |is_inside| Ending { pose: target, is_inside, blocked: None };
        let Ending { pose, is_inside, blocked } = match entry.kind {
            Kind::Placed => as_it_is(true),
            _ if is_move => trial.end(target),
            Kind::Guessed => as_it_is(change.1 && trial.probe(target).1),
            _ => as_it_is(entry.is_inside),
        };
        let is_revised = pose != entry.pose || !entry.is_fresh && is_inside != entry.is_inside;
        let outcome = (is_own && (entry.is_fresh || is_revised)).then(|| Outcome {
            key,
            stamp,
            mover: entry.mover,
            is_revised,
            blocked: blocked.filter(|_| !entry.has_yielded),
        });
        let is_news = entry.is_fresh || is_revised;
        if is_news {
            let bounds = |part| {
                let poses = [pose].into_iter().chain((pose != target).then_some(target));
                let all = poses.filter_map(|pose| trial.part_at(part, pose)).map(|sight| sight.bulk.bounds());
                (part, all.reduce(|a, b| a.merged(&b)))
            };
            let bounds: smallvec::SmallVec<[_; 1]> = parts.iter().copied().map(bounds).collect();
            bounds.into_iter().for_each(|(part, bounds)| self.reaches.extend(part, bounds));
            self.reaches.latest = self.reaches.latest.max(stamp);
            self.reopen(key, &parts, stamp, own);
        }
        let entry = &mut self.track_mut(key).entries[at];
        (entry.pose, entry.is_inside, entry.has_yielded, entry.is_fresh) =
            (pose, is_inside, blocked.is_some(), false);
        if is_move {
            self.decided = self.decided.max(stamp);
        }
        let present = Stamp { thing: self.reaches.latest.thing.saturating_add(1), ..self.reaches.latest };
        for &part in parts.iter().filter(|_| is_news) {
            let bounds = self.sight(part, present, None).map(|sight| sight.bulk.bounds());
            self.reaches.set_present(part, bounds);
        }
        outcome
    }

    /// Makes due the later changes that may have depended on this one.
    fn reopen(&mut self, key: Key, parts: &[Key], stamp: Stamp, own: &impl Fn(Key) -> bool) {
        let later = |key| self.track(key).into_iter().flat_map(move |it| it.after(stamp));
        let mut reopened: Vec<_> = later(key).take(1).map(|entry| (entry.stamp, key)).collect();
        for reach in parts.iter().filter(|_| stamp < self.decided).filter_map(|&part| self.reaches.of(part)) {
            for near in self.reaches.within(reach, stamp) {
                let movers = self.chain(near, Stamp::END, None).into_iter().flatten().map(|link| link.key);
                for mover in movers.filter(|&mover| mover != key) {
                    let decided = later(mover).filter(|entry| entry.kind == Kind::Foreseen || own(mover));
                    reopened.extend(decided.map(|entry| (entry.stamp, mover)));
                }
            }
        }
        self.work.update(|work| work + reopened.len() as u64);
        self.due.extend(reopened);
    }
}
