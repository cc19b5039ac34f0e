//! This peer's inputs that an owner has taken, and may not have saved yet.
//!
//! If that owner crashes, a copy learns from its next state what was lost. No state comes for a frame that is not
//! held, so its owner is asked once more when it has had time to save.

use goal_lang::{OrderedMap, Vm};
use orbi_proc::Audience;

use crate::clock::{NEVER, Time};
use crate::frames::Standing;
use crate::history::Epoch;
use crate::limits::{GIVE_UP, NUDGE, UNSAVED};
use crate::members::ME;
use crate::wire::Message;
use crate::world::World;

struct Receipt {
    /// The last input that was taken, and in which epoch.
    last: u64,
    epoch: Epoch,
    /// The uptimes at which it was given, and at which an owner is next asked.
    given: Time,
    ask: Time,
}

#[derive(Default)]
pub(crate) struct Receipts {
    all: OrderedMap<u32, Receipt>,
    due: Time,
}

impl Receipts {
    pub(crate) fn tags(&self) -> impl Iterator<Item = u32> {
        self.all.keys().copied()
    }

    pub(crate) fn forget(&mut self, tag: u32) {
        self.all.swap_remove(&tag);
    }
}

impl World {
    pub(crate) fn keep_receipt(&mut self, tag: u32, last: u64, epoch: Epoch) {
        // What is personal is never saved, and ends with its peer.
        if !self.frames[tag].is_personal {
            let given = self.clock.uptime();
            self.receipts.all.insert(tag, Receipt { last, epoch, given, ask: given + UNSAVED });
            self.receipts.due = self.receipts.due.min(given + UNSAVED);
        }
    }

    /// An owner has answered. One that lacks the inputs proves nothing yet, as an heir may still bring them.
    pub(crate) fn check_receipt(&mut self, tag: u32, epoch: Epoch, taken: u64) {
        let Some(receipt) = self.receipts.all.get(&tag).filter(|it| it.last <= taken) else { return };
        if receipt.epoch != epoch {
            self.keep_receipt(tag, receipt.last, epoch);
        } else if receipt.given + UNSAVED <= self.clock.uptime() {
            self.receipts.forget(tag);
        }
    }

    /// Asks after and gives up what is due. Gives the uptime of the next.
    pub(crate) fn tend_receipts(&mut self, vm: &Vm) -> Time {
        let now = self.clock.uptime();
        if self.receipts.due <= now {
            let due: Vec<_> = self.receipts.tags().filter(|tag| self.receipts.all[tag].ask <= now).collect();
            due.into_iter().for_each(|tag| self.chase_receipt(vm, tag));
            self.receipts.due = if self.receipts.all.is_empty() { NEVER } else { now + NUDGE / 2 };
        }
        self.receipts.due
    }

    fn chase_receipt(&mut self, vm: &Vm, tag: u32) {
        let (now, shared, receipt) = (self.clock.uptime(), &self.frames[tag], &mut self.receipts.all[&tag]);
        if shared.standing != Standing::Unknown {
            self.receipts.forget(tag);
        } else if receipt.given + GIVE_UP <= now {
            self.receipts.forget(tag);
            let name = vm.describe(shared.frame);
            self.out
                .notice(format!("a send to {name} may have been lost: no owner has said that it is saved"));
        } else {
            let owner = &self.members[shared.owner as usize];
            let is_known = receipt.ask == receipt.given + UNSAVED && shared.owner != ME && owner.present;
            let audience = if is_known { Audience::Peer(owner.id) } else { Audience::World };
            let nudge = Message::Nudge { frame: shared.id, last: receipt.last };
            receipt.ask = now + NUDGE;
            self.send_on((self.audience > 0).then_some(audience), &nudge);
        }
    }
}
