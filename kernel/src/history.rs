//! What a frame's state says of its own past, by which two states of one frame are compared.

use serde::{Deserialize, Serialize};

use crate::limits::MAX_LEDGER;

/// Rises with each change of owner.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Epoch {
    /// Rises when a frame is made anew under its old identity.
    pub(crate) life: u32,
    pub(crate) count: u32,
    /// The mark of the peer that raised it, so that two who do so at once differ.
    pub(crate) by: u64,
}

/// By what right a peer owns a frame.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Tenure {
    /// It runs the frame's kingdom.
    Home,
    /// Until that peer is back.
    Heir,
    /// Until it lets go or leaves.
    Claim,
    /// While its body touches those of that peer.
    Guest,
    /// While it is within that peer's borders.
    Sector,
}

impl Tenure {
    pub(crate) fn is_standing_in(self) -> bool {
        matches!(self, Self::Heir | Self::Guest | Self::Sector)
    }
}

/// A key and its count.
pub(crate) type Entry = (u64, u64);

/// Counts by key, the one that changed last at the end. Most frames have none.
#[derive(Clone, Default)]
pub(crate) struct Ledger(Option<Box<Entries>>);

#[derive(Clone, Default)]
struct Entries {
    all: Vec<Entry>,
    /// How many at the end have changed since `settle`.
    recent: usize,
}

impl Ledger {
    pub(crate) fn of(entries: &[Entry]) -> Self {
        let all = entries[entries.len().saturating_sub(MAX_LEDGER)..].to_vec();
        Self((!all.is_empty()).then(|| Box::new(Entries { all, recent: 0 })))
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        self.0.as_ref().map_or(&[], |entries| &entries.all)
    }

    pub(crate) fn recent(&self) -> &[Entry] {
        self.0.as_ref().map_or(&[], |entries| &entries.all[entries.all.len() - entries.recent..])
    }

    pub(crate) fn settle(&mut self) {
        self.0.iter_mut().for_each(|entries| entries.recent = 0);
    }

    pub(crate) fn get(&self, key: u64) -> u64 {
        self.entries().iter().rfind(|entry| entry.0 == key).map_or(0, |entry| entry.1)
    }

    /// A full ledger forgets the key that changed longest ago.
    pub(crate) fn set(&mut self, key: u64, count: u64) {
        let Entries { all, recent } = &mut **self.0.get_or_insert_default();
        let known = all.iter().rposition(|entry| entry.0 == key);
        if let Some(at) = known.or((all.len() == MAX_LEDGER).then_some(0)) {
            *recent -= usize::from(at >= all.len() - *recent);
            all.remove(at);
        }
        all.push((key, count));
        *recent += 1;
    }

    /// Keeps the `room` keys that changed last.
    pub(crate) fn truncate(&mut self, room: usize) {
        if let Some(Entries { all, recent }) = self.0.as_deref_mut() {
            all.drain(..all.len().saturating_sub(room));
            *recent = all.len().min(*recent);
        }
    }

    /// Forgets the oldest key that is not `needed`, if there are more than `room`.
    pub(crate) fn prune(&mut self, room: usize, needed: impl Fn(u64) -> bool) {
        let Some(Entries { all, recent }) = self.0.as_deref_mut().filter(|it| it.all.len() > room) else {
            return;
        };
        if let Some(at) = all[..all.len() - *recent].iter().position(|entry| !needed(entry.0)) {
            all.remove(at);
        }
    }

    /// The keys whose counts are higher here than in `other`, unless that may have forgotten them.
    pub(crate) fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u64> + 'a {
        let is_full = other.entries().len() == MAX_LEDGER;
        let is_ahead = move |entry: &&Entry| match other.get(entry.0) {
            0 if is_full => false,
            count => count < entry.1,
        };
        self.entries().iter().filter(is_ahead).map(|entry| entry.0)
    }

    pub(crate) fn exceeds(&self, other: &Self) -> bool {
        self.beyond(other).next().is_some()
    }

    /// Takes the higher of each count.
    pub(crate) fn absorb(&mut self, entries: &[Entry]) {
        for &(key, count) in entries.iter().take(MAX_LEDGER) {
            if self.get(key) < count {
                self.set(key, count);
            }
        }
    }

    pub(crate) fn total(&self) -> u64 {
        self.entries().iter().fold(0, |sum, entry| sum.saturating_add(entry.1))
    }
}
