//! Bodies that touch have one owner.
//!
//! Peers have an order, which all of them know. One whose body is about to touch a senior's hands that peer the whole
//! island, as guests. They go home when they have come to rest touching none of their host's own.

use std::collections::BTreeSet;

use goal_lang::Vm;
use goal_low::PeerId;

use super::rivals::Scales;
use crate::history::{Ledger, Tenure};
use crate::members::ME;
use crate::wire::{Message, Terms};
use crate::world::World;

impl World {
    /// The least is the most senior: authors of kingdoms with files come before visitors.
    fn seniority(&self, member: u32) -> (bool, PeerId) {
        let is_author = |(at, kingdom): (u32, &crate::kingdom::Kingdom)| {
            kingdom.founded.is_some()
                && if member == ME { kingdom.is_home } else { self.host_of(at) == Some(member) }
        };
        (!self.kingdoms.iter().any(is_author), self.members[member as usize].id)
    }

    /// By `claim`. A frame that a visitor has had a kingdom make has never changed hands.
    fn is_claimed(&self, tag: u32) -> bool {
        self.frames[tag].tenure == Tenure::Claim && self.frames[tag].epoch.count > 0
    }

    pub(crate) fn hand_islands(&mut self, vm: &mut Vm) {
        let Some(dynamics) = self.physics.dynamics().filter(|_| self.audience > 0) else { return };
        let own = self.seniority(ME);
        let seniors: Vec<_> = self.others().filter(|&member| self.seniority(member) < own).collect();
        let counts = |tag: u32| {
            let owner = self.frames[tag].owner;
            seniors.contains(&owner) || self.is_claimed(tag) && self.members[owner as usize].present
        };
        let (mut seen, mut gifts) = (BTreeSet::new(), Vec::new());
        for (tag, other) in dynamics.encounters(counts) {
            if seen.contains(&tag) {
                continue;
            }
            let island = dynamics.island(tag);
            let stays = |&tag: &u32| {
                self.is_claimed(tag)
                    || self.frames[tag].is_personal
                    || !self.may_own(vm, self.frames[other].owner, tag)
            };
            if !island.iter().any(stays) {
                gifts.extend(island.iter().map(|&tag| (tag, self.frames[other].owner)));
            }
            seen.extend(island);
        }
        for (tag, to) in gifts {
            self.hand(vm, tag, to, Terms::Gift(Tenure::Guest));
        }
    }

    /// These bodies have just come to rest.
    pub(crate) fn release_guests(&mut self, rested: &[u32]) {
        let Some(dynamics) = self.physics.dynamics() else { return };
        let is_guest = |tag: &u32| self.frames[*tag].tenure == Tenure::Guest;
        let (mut seen, mut free) = (BTreeSet::new(), Vec::new());
        for &tag in rested.iter().filter(|tag| is_guest(tag)) {
            if !seen.contains(&tag) {
                let island = dynamics.island(tag);
                if island.iter().all(is_guest) {
                    free.extend(&island);
                }
                seen.extend(island);
            }
        }
        for tag in free {
            self.set_tenure(tag, Tenure::Heir);
        }
    }

    /// If one body has been sent in this step, all that are on their way home go with it.
    pub(super) fn send_bodies_home(&mut self, vm: &mut Vm) {
        if !self.convoy.is_open() {
            return;
        }
        let homeward = std::mem::take(&mut self.owners.homeward);
        let (bodies, others) = homeward.into_iter().partition(|&tag| self.is_body(tag));
        self.owners.homeward = others;
        bodies.into_iter().for_each(|tag| self.send_home(vm, tag));
    }

    /// Where a convoy hands this peer bodies that it owns too, those of one kingdom are weighed as one frame.
    pub(crate) fn weigh_bodies(&mut self, from: u32) {
        self.owners.forget_scales();
        for message in self.members[from as usize].inbox.convoy() {
            if let Message::Hand { whole, .. } = message
                && let Some(tag) = self.frames.held(whole.frame).filter(|&tag| self.is_body(tag))
                && let shared = &self.frames[tag]
                && shared.is_mine()
                && shared.epoch.life == whole.epoch.life
            {
                let scales = Scales::of(&shared.acts, &Ledger::of(&whole.acts));
                self.owners.scales.entry(shared.kingdom).or_default().add(scales);
            }
        }
    }
}
