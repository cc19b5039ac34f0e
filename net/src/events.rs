//! What waits for the kernel, in order, and the bound on each kind.
//!
//! Reliable messages are bounded by their streams' windows, which reopen only as they are taken. A new
//! link brings new windows, so a peer cannot join again while its last `Joined` is still here.

use std::collections::{BTreeSet, VecDeque};

use goal_low::PeerId;
use orbi_proc::NetEvent;

use crate::limits::{MAX_MEMBERS, MAX_NOTICES, MESSAGE_OVERHEAD, UNRELIABLE_BACKLOG};
use crate::wire::{StreamId, Tag};

/// The window that a reliable message takes up.
#[derive(Clone, Copy)]
pub(crate) struct Receipt {
    pub(crate) tag: Tag,
    pub(crate) epoch: u64,
    pub(crate) stream: StreamId,
}

#[derive(Default)]
pub(crate) struct Events {
    queue: VecDeque<(NetEvent, Option<Receipt>)>,
    unannounced: BTreeSet<PeerId>,
    unreliable_cost: usize,
    reports: usize,
    notices: VecDeque<String>,
}

impl Events {
    pub(crate) fn has_room_to_join(&self, peer: PeerId) -> bool {
        !self.unannounced.contains(&peer) && self.unannounced.len() < MAX_MEMBERS
    }

    pub(crate) fn joined(&mut self, peer: PeerId, session: u64, name: String) {
        self.unannounced.insert(peer);
        self.queue.push_back((NetEvent::Joined { peer, session, name }, None));
    }

    pub(crate) fn left(&mut self, peer: PeerId) {
        self.queue.push_back((NetEvent::Left { peer }, None));
    }

    pub(crate) fn reliable(&mut self, from: PeerId, payload: Vec<u8>, receipt: Receipt) {
        self.queue.push_back((NetEvent::Message { from, payload }, Some(receipt)));
    }

    pub(crate) fn unreliable(&mut self, from: PeerId, payload: &[u8]) {
        let cost = self.unreliable_cost + payload.len() + MESSAGE_OVERHEAD;
        if cost <= UNRELIABLE_BACKLOG {
            self.unreliable_cost = cost;
            self.queue.push_back((NetEvent::Message { from, payload: payload.to_vec() }, None));
        }
    }

    pub(crate) fn report(&mut self, lines: Vec<String>) {
        if self.reports < MAX_NOTICES {
            self.reports += 1;
            self.queue.push_back((NetEvent::Report(lines), None));
        }
    }

    pub(crate) fn notice(&mut self, text: String) {
        if self.notices.len() < MAX_NOTICES && !self.notices.contains(&text) {
            self.notices.push_back(text);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(crate) fn pop(&mut self) -> Option<(NetEvent, Option<Receipt>)> {
        let entry = self.queue.pop_front()?;
        match &entry {
            (NetEvent::Joined { peer, .. }, _) => _ = self.unannounced.remove(peer),
            (NetEvent::Message { payload, .. }, None) => {
                self.unreliable_cost -= payload.len() + MESSAGE_OVERHEAD;
            }
            (NetEvent::Report(_), _) => self.reports -= 1,
            (NetEvent::Message { .. } | NetEvent::Left { .. }, _) => {}
        }
        Some(entry)
    }

    pub(crate) fn pop_notice(&mut self) -> Option<String> {
        self.notices.pop_front()
    }
}
