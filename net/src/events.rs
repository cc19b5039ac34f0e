//! What waits for the kernel, by priority, and the bound on each kind.
//!
//! Reliable messages are bounded by their streams' windows, which reopen only as they are taken. A new
//! link brings new windows, so a peer cannot join again while its last `Joined` is still here.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use goal_low::PeerId;
use orbi_proc::{NetEvent, Priority};

use crate::agenda::Turn;
use crate::limits::{MAX_KEYS, MAX_MEMBERS, MAX_NOTICES, MESSAGE_OVERHEAD, UNRELIABLE_BACKLOG};
use crate::wire::{StreamId, Tag};

/// The window that a reliable message takes up.
#[derive(Clone, Copy)]
pub(crate) struct Receipt {
    pub(crate) tag: Tag,
    pub(crate) epoch: u64,
    pub(crate) stream: StreamId,
    pub(crate) cost: usize,
}

struct Entry {
    event: NetEvent,
    receipt: Option<Receipt>,
    /// The key and serial of a `Latest`. It is judged as it leaves, since a newer one may pass it here.
    latest: Option<(u64, u64)>,
}

#[derive(Default)]
pub(crate) struct Events {
    /// All that is no message is urgent.
    queues: [VecDeque<Entry>; 3],
    turn: Turn,
    unannounced: BTreeSet<PeerId>,
    keys: BTreeMap<PeerId, Keys>,
    /// The members that the kernel wants no more from for now, and their reliable messages by priority.
    withheld: BTreeMap<PeerId, [Vec<Entry>; 3]>,
    /// Bounded per priority, so that a flood of bulk drops nothing urgent.
    unreliable_costs: [usize; 3],
    reports: usize,
    notices: VecDeque<String>,
}

impl Events {
    pub(crate) fn has_room_to_join(&self, peer: PeerId) -> bool {
        !self.unannounced.contains(&peer) && self.unannounced.len() < MAX_MEMBERS
    }

    pub(crate) fn joined(&mut self, peer: PeerId, session: u64, name: String) {
        self.unannounced.insert(peer);
        self.push(Priority::Urgent, NetEvent::Joined { peer, session, name });
    }

    /// The peer's last messages move up, to stay ahead of its `Left`.
    pub(crate) fn left(&mut self, peer: PeerId) {
        self.withhold(peer, false);
        for priority in [Priority::Normal, Priority::Bulk] {
            for entry in mem::take(&mut self.queues[priority as usize]) {
                let is_theirs = matches!(entry.event, NetEvent::Message { from, .. } if from == peer);
                if is_theirs {
                    self.unreliable_costs[priority as usize] -= entry.unreliable_cost();
                    self.unreliable_costs[Priority::Urgent as usize] += entry.unreliable_cost();
                }
                self.queues[if is_theirs { Priority::Urgent } else { priority } as usize].push_back(entry);
            }
        }
        self.push(Priority::Urgent, NetEvent::Left { peer });
    }

    pub(crate) fn withhold(&mut self, peer: PeerId, is_withheld: bool) {
        if is_withheld && !self.unannounced.contains(&peer) {
            self.withheld.entry(peer).or_default();
        } else if let Some(lines) = self.withheld.remove(&peer) {
            for (queue, line) in self.queues.iter_mut().zip(lines) {
                line.into_iter().rev().for_each(|entry| queue.push_front(entry));
            }
        }
    }

    pub(crate) fn reliable(
        &mut self,
        from: PeerId,
        payload: Vec<u8>,
        receipt: Receipt,
        latest: Option<(u64, u64)>,
    ) {
        let entry = Entry { event: NetEvent::Message { from, payload }, receipt: Some(receipt), latest };
        self.queues[receipt.stream.priority as usize].push_back(entry);
    }

    pub(crate) fn unreliable(&mut self, from: PeerId, payload: &[u8], priority: Priority) {
        let cost = self.unreliable_costs[priority as usize] + payload.len() + MESSAGE_OVERHEAD;
        if cost <= UNRELIABLE_BACKLOG {
            self.unreliable_costs[priority as usize] = cost;
            self.push(priority, NetEvent::Message { from, payload: payload.to_vec() });
        }
    }

    pub(crate) fn report(&mut self, lines: Vec<String>) {
        if self.reports < MAX_NOTICES {
            self.reports += 1;
            self.push(Priority::Urgent, NetEvent::Report(lines));
        }
    }

    pub(crate) fn notice(&mut self, text: String) {
        if self.notices.len() < MAX_NOTICES && !self.notices.contains(&text) {
            self.notices.push_back(text);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.queues.iter().map(VecDeque::len).sum()
    }

    /// A stale `Latest` gives only its receipt, and what is withheld nothing.
    pub(crate) fn pop(&mut self) -> Option<(Option<NetEvent>, Option<Receipt>)> {
        // No message may pass its sender's `Joined`.
        let order = if self.unannounced.is_empty() { self.turn.order() } else { Turn::default().order() };
        let (line, entry) =
            order.into_iter().find_map(|line| Some((line, self.queues[line as usize].pop_front()?)))?;
        self.turn.pass();
        self.unreliable_costs[line as usize] -= entry.unreliable_cost();
        if let NetEvent::Message { from, .. } = &entry.event
            && let Some(lines) = self.withheld.get_mut(from)
        {
            lines[line as usize].extend(entry.receipt.is_some().then_some(entry));
            return Some((None, None));
        }
        let mut is_fresh = true;
        match (&entry.event, entry.latest) {
            (NetEvent::Joined { peer, .. }, _) => _ = self.unannounced.remove(peer),
            (NetEvent::Left { peer }, _) => _ = self.keys.remove(peer),
            (NetEvent::Report(_), _) => self.reports -= 1,
            (NetEvent::Message { from, .. }, Some((key, serial))) => {
                is_fresh = self.keys.entry(*from).or_default().admit(key, serial);
            }
            (NetEvent::Message { .. }, None) => {}
        }
        Some((is_fresh.then_some(entry.event), entry.receipt))
    }

    pub(crate) fn pop_notice(&mut self) -> Option<String> {
        self.notices.pop_front()
    }

    fn push(&mut self, priority: Priority, event: NetEvent) {
        self.queues[priority as usize].push_back(Entry { event, receipt: None, latest: None });
    }
}

impl Entry {
    fn unreliable_cost(&self) -> usize {
        match (&self.event, self.receipt) {
            (NetEvent::Message { payload, .. }, None) => payload.len() + MESSAGE_OVERHEAD,
            _ => 0,
        }
    }
}

/// The newest serial of each of a sender's keys, in two generations.
#[derive(Default)]
struct Keys {
    young: BTreeMap<u64, u64>,
    old: BTreeMap<u64, u64>,
    /// No forgotten key had a newer one.
    forgotten: u64,
}

impl Keys {
    fn admit(&mut self, key: u64, serial: u64) -> bool {
        if serial <= *self.young.get(&key).or(self.old.get(&key)).unwrap_or(&self.forgotten) {
            return false;
        }
        self.old.remove(&key);
        self.young.insert(key, serial);
        if self.young.len() == MAX_KEYS {
            let forgotten = mem::replace(&mut self.old, mem::take(&mut self.young));
            self.forgotten = forgotten.into_values().fold(self.forgotten, u64::max);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forgotten_key_still_refuses_what_is_stale() {
        let mut keys = Keys::default();
        let count = 5 * MAX_KEYS as u64;
        assert!((0..count).all(|key| keys.admit(key, 10 + key)));
        assert!(keys.young.len() + keys.old.len() <= 2 * MAX_KEYS);
        assert!(!keys.admit(0, 9) && keys.admit(0, 10 + count));
    }
}
