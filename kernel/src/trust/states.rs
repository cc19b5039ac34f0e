//! Whose word on a frame is taken: its state, its ownership and its end.

use goal_lang::{Class, OrderedMap, Vm};
use goal_low::{Datum, FrameId};

use crate::clock::{NEVER, Time};
use crate::frames::Standing;
use crate::history::{Epoch, Tenure};
use crate::limits::{DISPUTE, KINGDOM_FRAMES};
use crate::members::ME;
use crate::wire::{Grave, Message, Whole, object_id};
use crate::world::World;

/// A copy from `holder` that its kingdom's author says it has at home. If that is only old news, more will follow.
struct Dispute {
    holder: u32,
    host: u32,
    epoch: Epoch,
    due: Time,
    /// The copy has been dropped, and only the author is heeded for it.
    is_decided: bool,
}

#[derive(Default)]
pub(super) struct Disputes {
    all: OrderedMap<FrameId, Dispute>,
    /// This peer's kingdoms whose laws have just changed.
    pub(super) lawless: Vec<u32>,
}

impl World {
    /// Whether a member's `Whole` is looked at, or with `is_handed`, its `Hand`.
    pub(crate) fn admits_state(&mut self, vm: &mut Vm, from: u32, whole: &Whole, is_handed: bool) -> bool {
        let known = self.frames.find(whole.frame);
        let class = self.find_class(vm, whole.class.0, &whole.class.1);
        if let Some(peer) =
            known.filter(|&tag| self.frames[tag].frame == self.members[self.frames[tag].owner as usize].frame)
        {
            return self.frames[peer].owner == from
                && class == Some(self.prelude.peer)
                && whole.kingdom.0 == 0
                && !is_handed;
        }
        // It waits for that code, and is judged then.
        let Some(kingdom) = self.kingdoms.find(whole.kingdom) else { return true };
        let held = known.filter(|&tag| self.frames[tag].standing == Standing::Held);
        if self.kingdoms[kingdom].quota.is_halted || kingdom == 0 && self.is_muted(from) {
            self.trust.mutes.refuse(whole.frame);
            return false;
        } else if held.is_none() && !self.has_room_for_frame(kingdom) {
            if !std::mem::replace(&mut self.kingdoms[kingdom].quota.has_overflowed, true) {
                self.out.notice(format!(
                    "{} may have {KINGDOM_FRAMES} frames here; the rest are left out",
                    self.title(kingdom)
                ));
            }
            return false;
        }
        let is_author = self.kingdoms[kingdom].author == Some(self.members[from as usize].id);
        if let Some(tag) = held.filter(|&tag| self.frames[tag].kingdom != kingdom) {
            // A named frame's identity shows whose it is, so one that has been taken under another kingdom gives way.
            let is_proved = is_author
                && whole.frame == object_id(whole.kingdom, &whole.class.1)
                && self.frames[tag].is_copy();
            is_proved.then(|| self.forget_copy(vm, tag));
            return is_proved;
        }
        if kingdom == 0 || held.is_some_and(|tag| self.frames[tag].is_personal) {
            return !is_handed && held.is_none_or(|tag| self.frames[tag].owner == from);
        } else if is_author {
            self.hear_author(vm, from, kingdom, whole, is_handed);
            return true;
        }
        let is_personal = class.is_some_and(|class| self.is_personal_class(vm, class, whole.is_sourced));
        let is_decided = self.trust.disputes.all.get(&whole.frame).is_some_and(|it| it.is_decided);
        let is_reborn = held.is_some_and(|tag| whole.epoch.life > self.frames[tag].epoch.life);
        let is_movable = || match held {
            Some(tag) => self.is_movable(vm, tag),
            None => says_movable(vm, whole, class),
        };
        !(is_decided
            || whole.epoch.count > u32::MAX / 2
            || whole.tenure == Tenure::Home && !is_handed && !is_personal
            || class.is_some_and(|class| vm.layout(class).has_secrets)
                && !(is_handed && self.was_owner(held, from))
            || is_reborn && (!self.may_stand_in(from, kingdom) || !is_handed && self.is_at_home(held))
            || self.is_banned(from, kingdom)
            || !self.may_inherit(from, kingdom) && !is_movable())
    }

    /// A class may have gained its secrets while a frame of it was away.
    fn was_owner(&self, held: Option<u32>, member: u32) -> bool {
        held.is_some_and(|tag| {
            self.frames[tag].owner == member && self.kingdoms[self.frames[tag].kingdom].is_home
        })
    }

    /// Whether a frame is owned by its author, who is here.
    pub(crate) fn is_at_home(&self, held: Option<u32>) -> bool {
        held.map(|tag| &self.frames[tag])
            .is_some_and(|it| !it.is_orphan && self.host_of(it.kingdom) == Some(it.owner))
    }

    pub(crate) fn is_movable(&self, vm: &Vm, tag: u32) -> bool {
        let frame = self.frames[tag].frame;
        vm.frame_layout(frame).slot(self.prelude.movable).is_some_and(|at| vm.slots(frame)[at].is_true())
    }

    /// The author's word outweighs a grave that was dug under another kingdom, and in time another's copy.
    fn hear_author(&mut self, vm: &mut Vm, host: u32, kingdom: u32, whole: &Whole, is_handed: bool) {
        if self.graves.find(whole.frame).is_some_and(|grave| grave.kingdom != whole.kingdom) {
            self.exhume(whole.frame);
            let dead =
                self.frames.find(whole.frame).filter(|&tag| self.frames[tag].standing == Standing::Destroyed);
            dead.into_iter().for_each(|tag| self.forget_copy(vm, tag));
        }
        let disputed = self.frames.held(whole.frame).map(|tag| &self.frames[tag]);
        match disputed.filter(|it| {
            it.is_copy() && it.owner != host && !is_handed && self.host_of(kingdom) == Some(host)
        }) {
            Some(shared) => {
                let (holder, epoch, due) = (shared.owner, shared.epoch, self.clock.uptime() + DISPUTE);
                self.trust.disputes.all.entry(whole.frame).or_insert(Dispute {
                    holder,
                    host,
                    epoch,
                    due,
                    is_decided: false,
                });
            }
            None => self.drop_dispute(host, whole.frame),
        }
    }

    /// A member has said that it does not, or does no longer, keep this peer told of a frame.
    #[inline]
    pub(crate) fn drop_dispute(&mut self, member: u32, frame: FrameId) {
        if self.trust.disputes.all.get(&frame).is_some_and(|it| it.host == member) {
            self.trust.disputes.all.swap_remove(&frame);
        }
    }

    fn forget_copy(&mut self, vm: &mut Vm, tag: u32) {
        self.release(vm, tag, false);
        (self.frames[tag].epoch, self.frames[tag].owner) = (Epoch::default(), ME);
    }

    /// Gives the uptime at which there is more to do.
    pub(crate) fn tend_disputes(&mut self, vm: &mut Vm) -> Time {
        std::mem::take(&mut self.trust.disputes.lawless).into_iter().for_each(|at| self.dispossess(vm, at));
        let now = self.clock.uptime();
        let due: Vec<_> = self.trust.disputes.all.extract_if(.., |_, it| it.due <= now).collect();
        for (frame, Dispute { holder, host, epoch, is_decided, .. }) in due {
            let is_unchanged =
                |&tag: &u32| self.frames[tag].is_copy_from(holder) && self.frames[tag].epoch == epoch;
            if is_decided {
                self.send_to(holder, &Message::Want { frame });
            } else if let Some(tag) = self.frames.held(frame).filter(is_unchanged)
                && self.members[host as usize].present
            {
                self.forget_copy(vm, tag);
                self.send_to(host, &Message::Want { frame });
                self.trust
                    .disputes
                    .all
                    .insert(frame, Dispute { holder, host, epoch, due: now + DISPUTE, is_decided: true });
            }
        }
        self.trust.disputes.all.values().map(|it| it.due).min().unwrap_or(NEVER)
    }

    /// A law has changed. What it no longer allows a peer to own goes back to the author.
    pub(super) fn dispossess(&mut self, vm: &mut Vm, at: u32) {
        self.sectors.stir();
        let is_barred = |world: &Self, tag: u32| {
            let owner = world.frames[tag].owner;
            world.is_banned(owner, at) || !world.may_inherit(owner, at) && !world.is_movable(vm, tag)
        };
        let mut tags = self.frames.tags(|it| it.kingdom == at && it.is_copy());
        tags.retain(|&tag| is_barred(self, tag));
        for tag in tags {
            if !self.frames[tag].is_copy() {
                // It went with one before it.
            } else if self.frames[tag].is_personal {
                self.release(vm, tag, false);
            } else {
                self.recall(vm, tag);
            }
        }
    }

    /// Whether a member's word counts that a frame has been destroyed.
    pub(crate) fn admits_grave(&self, vm: &Vm, from: u32, grave: Grave) -> bool {
        let known = self.frames.find(grave.frame).map(|tag| &self.frames[tag]);
        let kingdom = self.kingdoms.find(grave.kingdom);
        match known.filter(|it| it.standing == Standing::Held) {
            _ if from == ME => true,
            Some(shared) if kingdom != Some(shared.kingdom) => false,
            Some(shared) if shared.owner == from => {
                grave.life <= shared.epoch.life || self.may_stand_in(from, shared.kingdom)
            }
            Some(shared) if shared.is_personal => false,
            Some(shared) if vm.frame_layout(shared.frame).has_secrets => {
                self.host_of(shared.kingdom) == Some(from)
            }
            _ if known.is_some_and(|it| it.owner == from) => true,
            _ => kingdom.is_none_or(|at| at == 0 || self.may_stand_in(from, at)),
        }
    }
}

fn says_movable(vm: &Vm, whole: &Whole, class: Option<Class>) -> bool {
    let given = whole.slots.iter().find(|slot| slot.0 == "movable").map(|slot| slot.2 == Datum::Bool(true));
    let Some(layout) = class.map(|class| vm.layout(class)) else { return given.unwrap_or(false) };
    let slot = vm.known_symbol("movable").and_then(|name| layout.slot(name));
    slot.is_some_and(|at| given.unwrap_or(layout.defaults[at].is_true()))
}
