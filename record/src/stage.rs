//! The frames that there are at one moment.

use std::collections::HashMap;

use goal_low::FrameId;
use orbi_proc::{Arrival, Entry};

#[derive(Default, Debug, PartialEq)]
pub(crate) struct Stage(HashMap<FrameId, Box<Arrival>>);

impl Stage {
    pub(crate) fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Came(frame, arrival) => _ = self.0.insert(frame, arrival),
            Entry::Went(frame) => _ = self.0.remove(&frame),
            Entry::Set(frame, slot, value) => {
                let Some(it) = self.0.get_mut(&frame) else { return };
                match it.slots.iter_mut().find(|it| it.0 == slot) {
                    Some(old) => old.1 = value,
                    None => it.slots.push((slot, value)),
                }
            }
            Entry::Cue(_) => {}
        }
    }

    /// What turns this into `next`.
    pub(crate) fn way_to(&self, next: &Self) -> Vec<Entry> {
        let mut entries: Vec<_> =
            self.0.keys().filter(|it| !next.0.contains_key(it)).map(|&it| Entry::Went(it)).collect();
        for (&frame, new) in &next.0 {
            let is_alike = |old: &Arrival| {
                (old.kingdom, &old.class, old.rank) == (new.kingdom, &new.class, new.rank)
                    && old.slots.iter().all(|old| new.slots.iter().any(|it| it.0 == old.0))
            };
            match self.0.get(&frame).filter(|old| is_alike(old)) {
                Some(old) => {
                    let changed = new.slots.iter().filter(|it| !old.slots.contains(it));
                    entries.extend(changed.map(|(slot, value)| Entry::Set(frame, *slot, value.clone())));
                }
                None => entries.push(Entry::Came(frame, new.clone())),
            }
        }
        entries
    }
}
