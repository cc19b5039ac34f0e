//! The recent past of every solid, and of every thing that carries one.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use crate::reach::Reaches;
use crate::track::{Entry, Track};
use crate::{Change, Form, Key, Kind, Pose, Role, Stamp, Step};

/// Changes kept of one thing: over two seconds of one that moves on every tick.
const MAX_ENTRIES: usize = 128;

pub struct Ledger {
    /// By key.
    tracks: Vec<Option<Box<Track>>>,
    pub(crate) reaches: Reaches,
    /// The entries that are new, or whose past has changed. Each is in a track, so this is bounded as they are.
    pub(crate) due: BTreeSet<(Stamp, Key)>,
    /// The latest move that has been decided here. A change that is later disturbs none.
    pub(crate) decided: Stamp,
    /// For how long a move may yet end otherwise, in the stamps' unit of time.
    pub(crate) memory: u64,
    next_age: u64,
    /// The tracks that may have something to forget.
    lively: BTreeSet<Key>,
    /// The loose things that have moved since anybody asked where they are.
    drifted: Vec<Key>,
    /// Bodies worked out and pairs tested, so far.
    pub(crate) work: Cell<u64>,
}

impl Ledger {
    pub fn new(memory: u64) -> Self {
        Self {
            tracks: Vec::new(),
            reaches: Reaches::default(),
            due: BTreeSet::new(),
            decided: Stamp::default(),
            memory,
            next_age: 0,
            lively: BTreeSet::new(),
            drifted: Vec::new(),
            work: Cell::new(0),
        }
    }

    #[inline]
    pub(crate) fn track(&self, key: Key) -> Option<&Track> {
        self.tracks.get(key as usize)?.as_deref()
    }

    pub(crate) fn track_mut(&mut self, key: Key) -> &mut Track {
        if self.tracks.len() <= key as usize {
            self.tracks.resize_with(key as usize + 1, || None);
        }
        self.tracks[key as usize].get_or_insert_default()
    }

    /// Whether it wants to hear of this thing's changes.
    #[inline]
    pub fn follows(&self, key: Key) -> bool {
        self.track(key).is_some()
    }

    pub fn keys(&self) -> Vec<Key> {
        (0..self.tracks.len() as Key).filter(|&key| self.follows(key)).collect()
    }

    pub fn children(&self, key: Key) -> Vec<Key> {
        self.track(key).into_iter().flat_map(|track| track.children.iter().copied()).collect()
    }

    pub fn work(&self) -> u64 {
        self.work.get()
    }

    pub fn is_settled(&self) -> bool {
        self.due.is_empty()
    }

    /// Where the thing's last change leaves it, unless it is gone.
    pub fn last(&self, key: Key) -> Option<(Pose, &Form)> {
        let last = self.track(key)?.entries.back()?;
        (last.form.role != Role::Gone).then_some((last.pose, &last.form))
    }

    /// The last `most` of its changes from `since` on.
    pub fn trail(&self, key: Key, since: Stamp, most: usize) -> Vec<Step> {
        let Some(track) = self.track(key) else { return Vec::new() };
        let first = track.count_before(since).max(track.entries.len().saturating_sub(most));
        track.entries.range(first..).map(Entry::step).collect()
    }

    /// Adds a change, and gives the stamp that it goes by. A thing's first needs a form.
    pub fn record(&mut self, key: Key, change: Change) -> Stamp {
        let track = self.track_mut(key);
        let stamp = track.admit(&change);
        let (at, last) = (track.count_before(stamp), track.entries.back());
        let old = last.map(|last| last.form.clone());
        let Change { kind, pos, rot, mover, form, .. } = change;
        let form = form.map(Rc::new).or(old.clone()).unwrap_or_else(|| Rc::new(Form::GONE));
        let from = track.before(stamp).map(|entry| entry.pose).unwrap_or_default();
        let parents = [old.and_then(|old| old.parent), form.parent];
        let (is_inside, has_yielded, is_fresh) = (kind == Kind::Placed, false, true);
        let mut entry =
            Entry { stamp, kind, pos, rot, form, mover, pose: from, is_inside, has_yielded, is_fresh };
        entry.pose = entry.target(from);
        track.entries.insert(at, entry);
        let (count, dropped) = (track.entries.len(), track.entries.len() > MAX_ENTRIES);
        if let Some(oldest) = track.entries.pop_front_if(|_| dropped) {
            self.due.remove(&(oldest.stamp, key));
        }
        if count <= 3 {
            self.lively.insert(key);
        }
        self.due.insert((stamp, key));
        self.adopt(key, parents);
        stamp
    }

    /// Adds to the change of that stamp, as one with it. False if it is too late for that.
    pub fn amend(&mut self, key: Key, stamp: Stamp, change: Change) -> bool {
        let is_open = |last: &&mut Entry| last.stamp == stamp && last.is_fresh;
        let Some(last) = self.track_mut(key).entries.back_mut().filter(is_open) else { return false };
        let parent = last.form.parent;
        // A move cannot be one with a placing, which never yields.
        let is_placed_anew = last.kind == Kind::Placed && last.pos.is_some();
        if is_placed_anew != (change.kind == Kind::Placed && change.pos.is_some()) {
            return false;
        }
        if change.kind != Kind::Placed && last.kind != change.kind
            || change.form.is_some() && last.kind == Kind::Sent
        {
            last.kind = Kind::Moved;
        }
        (last.pos, last.rot) = (change.pos.or(last.pos), change.rot.or(last.rot));
        last.pose = last.target(last.pose);
        last.form = change.form.map_or_else(|| last.form.clone(), Rc::new);
        let parents = [parent, last.form.parent];
        self.adopt(key, parents);
        true
    }

    /// Says where a loose thing is now. That costs next to nothing until somebody asks what is where.
    pub fn drift(&mut self, key: Key, pose: Pose) {
        let track = self.track_mut(key);
        let Some(last) = track.entries.back_mut() else { return };
        (last.pose, last.pos, last.rot) = (pose, Some(pose.pos), Some(pose.rot));
        if !std::mem::replace(&mut track.has_drifted, true) {
            self.drifted.push(key);
        }
    }

    pub(crate) fn follow_drift(&mut self) {
        while let Some(key) = self.drifted.pop() {
            let Some(Some(track)) = self.tracks.get_mut(key as usize) else { continue };
            track.has_drifted = false;
            for part in self.parts(key) {
                let bounds = self.sight(part, Stamp::END, None).map(|sight| sight.bulk.bounds());
                self.reaches.set_present(part, bounds);
            }
        }
    }

    fn adopt(&mut self, key: Key, [old, new]: [Option<Key>; 2]) {
        if old == new {
            return;
        }
        if let Some(old) = old {
            self.track_mut(old).children.remove(&key);
            self.lively.insert(old);
        }
        if let Some(new) = new {
            self.track_mut(new).children.insert(key);
        }
    }

    /// Takes the word of the thing's owner, in place of all that was known or guessed from its first step on.
    pub fn splice(&mut self, key: Key, steps: &[Step], form: Form) {
        let Some(first) = steps.first().map(|step| step.stamp) else { return };
        let is_replaced = |entry: &mut Entry| {
            entry.stamp >= first
                || matches!(entry.kind, Kind::Guessed | Kind::Foreseen) && entry.stamp.time >= first.time
        };
        let parent = self.track_mut(key).entries.back().and_then(|last| last.form.parent);
        self.adopt(key, [parent, None]);
        while let Some(entry) = self.track_mut(key).entries.pop_back_if(is_replaced) {
            self.due.remove(&(entry.stamp, key));
        }
        for &Step { stamp, pose, is_placed, is_inside } in steps {
            let kind = if is_placed { Kind::Placed } else { Kind::Moved };
            self.record(
                key,
                Change {
                    stamp,
                    kind,
                    pos: Some(pose.pos),
                    rot: Some(pose.rot),
                    form: Some(form.clone()),
                    mover: 0,
                },
            );
            self.track_mut(key).entries.back_mut().into_iter().for_each(|last| last.is_inside = is_inside);
        }
        self.adopt(key, [None, form.parent]);
    }

    /// Says where a thing counts from, and always has.
    pub fn set_origin(&mut self, key: Key, origin: [f64; 3]) {
        if std::mem::replace(&mut self.track_mut(key).origin, origin) != origin {
            self.review(key);
        }
    }

    /// Has all of a thing's changes looked at again.
    pub fn review(&mut self, key: Key) {
        let Some(Some(track)) = self.tracks.get_mut(key as usize) else { return };
        for entry in &mut track.entries {
            entry.is_fresh = true;
            self.due.insert((entry.stamp, key));
        }
    }

    /// Forgets what is older than its memory, but for each thing's last move and where that began.
    pub(crate) fn age(&mut self, now: u64) {
        if now < self.next_age {
            return;
        }
        self.next_age = now + self.memory;
        self.follow_drift();
        for key in self.reaches.lively() {
            let bounds = self.sight(key, Stamp::END, None).map(|sight| sight.bulk.bounds());
            self.reaches.age(key, bounds);
        }
        let horizon = now.saturating_sub(self.memory);
        for key in std::mem::take(&mut self.lively) {
            let Some(Some(track)) = self.tracks.get_mut(key as usize) else { continue };
            while track.entries.len() > 2 && track.entries[1].stamp.time < horizon {
                track.entries.pop_front();
            }
            let last = track.entries.back();
            let is_needed =
                !track.children.is_empty() || last.is_some_and(|it| matches!(it.form.role, Role::Solid(_)));
            if track.entries.len() > 2
                || !is_needed
                    && (last.is_some_and(|it| it.stamp.time >= horizon) || self.reaches.of(key).is_some())
            {
                self.lively.insert(key);
            } else if is_needed {
                track.entries.shrink_to_fit();
            } else {
                let parent = last.and_then(|last| last.form.parent);
                self.tracks[key as usize] = None;
                self.adopt(key, [parent, None]);
            }
        }
    }
}
