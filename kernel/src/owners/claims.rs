//! `claim` and `release`. A claim is an input, so the owner takes it in its turn, and of two the first wins.

use goal_lang::{Call, Error, Result, Value, Vm};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::history::Tenure;
use crate::members::ME;
use crate::send::Deed;
use crate::wire::Terms;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_claim(frame)", "", Gives(claim)),
    ("", "_is-unanswered(frame)", "", Gives(|world, call| {
        Ok(call.vm.tag(call.frame(0)?).is_some_and(|tag| world.errands.unanswered(tag) > 0).into())
    })),
    ("", "_is-claimed(frame)", "", Gives(|world, call| Ok(claimed(world, call)?.is_some().into()))),
    ("", "_is-inherited(frame)", "", Gives(|world, call| {
        Ok(world.held(call.vm, call.arg(0)).is_some_and(|tag| world.frames[tag].tenure == Tenure::Heir).into())
    })),
    ("People", "release(frame)", "Ends this peer's claim, so that the frame goes back to its author. Gives whether there was one.",
        Gives(release)),
];

fn claimed(world: &World, call: &Call<'_>) -> Result<Option<u32>> {
    let tag = call.vm.tag(call.frame(0)?);
    Ok(tag.filter(|&tag| world.frames[tag].is_mine() && world.frames[tag].tenure == Tenure::Claim))
}

/// Gives whether it has asked.
fn claim(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let frame = call.frame(0)?;
    call.vm.living(frame)?;
    if !world.run.has_voice() || world.run.is_replay {
        return Ok(false.into());
    }
    let name = call.vm.describe(frame);
    let Some(tag) = world.held(call.vm, call.arg(0)).filter(|&tag| !world.frames[tag].is_personal) else {
        return Err(Error::new(format!("{name} cannot change its owner")).with_hint(
            "a peer, its avatar, a part and a frame that is not shared stay where they were made",
        ));
    };
    if call.vm.frame_layout(frame).has_secrets && !world.may_own(call.vm, ME, tag) {
        return Err(Error::new(format!("{name} has secrets, so it stays with its author")));
    } else if !world.may_claim(call.vm, ME, tag) {
        return Err(Error::new(format!("{name} is not movable, so only its author may claim it"))
            .with_hint("its author can set `movable = true`"));
    }
    if !world.is_movable(call.vm, tag) {
        world.check_rights(call.vm, tag, || "claim it".into())?;
    }
    world.charge_send(0)?;
    if world.frames[tag].is_mine() {
        world.grant_claim(call.vm, ME, tag);
    } else {
        world.check_reachable(call.vm, tag)?;
        world.issue(call.vm, tag, Deed::Claim, None);
    }
    Ok(true.into())
}

fn release(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let Some(tag) = claimed(world, call)?.filter(|_| world.run.has_voice() && !world.run.is_replay) else {
        return Ok(false.into());
    };
    let is_home = world.kingdoms[world.frames[tag].kingdom].is_home;
    world.set_tenure(tag, if is_home { Tenure::Home } else { Tenure::Heir });
    world.raise_epoch(tag, world.frames[tag].epoch);
    Ok(true.into())
}

impl World {
    fn may_claim(&self, vm: &Vm, member: u32, tag: u32) -> bool {
        let shared = &self.frames[tag];
        let is_free = self.is_movable(vm, tag) && !vm.frame_layout(shared.frame).has_secrets;
        !shared.is_personal && (is_free || self.is_master(member, tag) && self.may_own(vm, member, tag))
    }

    /// A refusal needs no word: the claimer sees its input taken, and the frame still another's.
    pub(crate) fn grant_claim(&mut self, vm: &mut Vm, member: u32, tag: u32) {
        if self.frames[tag].tenure == Tenure::Claim || !self.may_claim(vm, member, tag) {
        } else if member == ME {
            self.set_tenure(tag, Tenure::Claim);
            self.raise_epoch(tag, self.frames[tag].epoch);
        } else if self.members[member as usize].present {
            self.hand(vm, tag, member, Terms::Gift(Tenure::Claim));
        }
    }
}
