//! What strangers and their code may do here. `SECURITY.md` has the promises.
//!
//! A peer may say anything, so whoever receives a message checks its right. Code may call anything, so each write and
//! send is checked against the kingdoms whose code led to it.

mod law;
mod mute;
mod names;
mod quotas;
mod seal;
mod secrets;
mod states;

use goal_lang::{Call, Error, FastMap, OrderedSet, Result, Space, Symbol, Value, Vm};
use goal_low::PeerId;
pub(crate) use law::{BUILTINS as LAW_BUILTINS, Law};
pub(crate) use mute::{BUILTINS as MUTE_BUILTINS, Mutes};
pub(crate) use quotas::{Allowance, Quota};
pub(crate) use seal::Seal;
pub(crate) use secrets::redact;
use serde::{Deserialize, Serialize};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::clock::Time;
use crate::limits::{MAX_WITNESSED, UNSETTLED};
use crate::members::ME;
use crate::send::Pending;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("People", "is-first-hand()",
        "Whether `sender` has sent this message itself, or through this kingdom's own code. False if another kingdom's code has sent it in their name.",
        Gives(|world, _| Ok(world.is_first_hand(world.run.writer()).into()))),
    ("", "_is-first-hand(frame)", "", Gives(|world, call| {
        let tag = call.vm.tag(call.frame(0)?);
        // This peer's code has its full rights here, whoever has made the frame that it runs for.
        let is_borrowed = tag.is_none_or(|tag| !world.kingdoms[world.frames[tag].kingdom].is_home) && world.kingdoms[world.run.acting].is_home;
        let is_own = tag.is_none_or(|tag| world.voice_toward(call.vm, tag) == Voice::Own);
        Ok((is_own && (!is_borrowed || world.is_first_hand(world.run.acting))).into())
    })),
    ("", "_is-co-author(frame)", "", Gives(|world, call| {
        Ok(call.vm.tag(call.frame(0)?).is_some_and(|tag| world.may_write(world.run.sender, tag)).into())
    })),
    ("", "_is-entrusted(peer, frame)", "", Gives(|world, call| judge(world, call, World::may_write))),
    ("", "_is-banned(peer, frame)", "", Gives(|world, call| {
        judge(world, call, |world, member, tag| world.is_banned(member, world.frames[tag].kingdom))
    })),
    ("", "_open-to-all(methods)", "", Gives(open_to_all)),
];

#[derive(Default)]
pub(crate) struct Trust {
    /// The prelude's private methods that its copies send to one another.
    open_methods: OrderedSet<Symbol>,
    /// Each member that has been seen to send to a frame of another's, who may then pass its name on; with that other.
    witnessed: OrderedSet<(u32, u32)>,
    /// The uptime at which somebody last came or went.
    pub(crate) stirred: Time,
    disputes: states::Disputes,
    pub(crate) mutes: Mutes,
    pub(crate) meter: quotas::Meter,
    /// The skeleton of each name that is in use, and its member.
    names: FastMap<String, u32>,
}

/// Whose word a send is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Voice {
    /// Its sender's.
    Own,
    /// It has come by way of a peer or a kingdom that its frame's author has not named.
    Hearsay,
    /// Such a kingdom's code has made it, so it has no more right than a visitor's.
    Stranger,
}

fn judge(world: &World, call: &Call<'_>, test: fn(&World, u32, u32) -> bool) -> Result<Value> {
    let member = world.members.iter().position(|member| Some(member.frame) == call.arg(0).as_frame());
    Ok(member
        .zip(call.vm.tag(call.frame(1)?))
        .is_some_and(|(member, tag)| test(world, member as u32, tag))
        .into())
}

fn open_to_all(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let names = call.list(0)?.iter().filter_map(Value::as_text);
    world.trust.open_methods.extend(names.map(|name| call.vm.symbol(name)));
    Ok(Value::NIL)
}

impl World {
    /// Whether a peer is a kingdom's author, or one that it has named.
    pub(crate) fn is_entrusted(&self, peer: PeerId, kingdom: u32) -> bool {
        let kingdom = &self.kingdoms[kingdom];
        kingdom.author == Some(peer)
            || kingdom.law.as_ref().is_some_and(|law| law.terms.co_authors.contains(&peer))
    }

    pub(crate) fn is_banned(&self, member: u32, kingdom: u32) -> bool {
        let law = self.kingdoms[kingdom].law.as_ref();
        law.is_some_and(|law| law.terms.banned.contains(&self.members[member as usize].id))
    }

    pub(crate) fn may_inherit(&self, member: u32, kingdom: u32) -> bool {
        let peer = self.members[member as usize].id;
        let heirs = self.kingdoms[kingdom].law.as_ref().and_then(|law| law.terms.heirs.as_ref());
        self.is_entrusted(peer, kingdom)
            || !self.is_banned(member, kingdom) && heirs.is_none_or(|it| it.contains(&peer))
    }

    /// Whether a member may speak for a kingdom: as its author, as a host, or as an heir while that is, or has just been, away.
    pub(crate) fn may_stand_in(&self, member: u32, kingdom: u32) -> bool {
        self.is_entrusted(self.members[member as usize].id, kingdom)
            || self.is_sector_host(member, kingdom)
            || self.may_inherit(member, kingdom) && (self.host_of(kingdom).is_none() || !self.is_settled())
    }

    /// Whether so long has passed since anybody came or went that no frame can still have two owners.
    pub(crate) fn is_settled(&self) -> bool {
        self.trust.stirred + UNSETTLED < self.clock.uptime()
    }

    /// A frame with secrets never leaves its author.
    pub(crate) fn may_own(&self, vm: &Vm, member: u32, tag: u32) -> bool {
        let shared = &self.frames[tag];
        match vm.frame_layout(shared.frame).has_secrets {
            true => self.kingdoms[shared.kingdom].author == Some(self.members[member as usize].id),
            false => self.may_inherit(member, shared.kingdom),
        }
    }

    /// Whether the code of a kingdom has the rights of a frame's own.
    #[inline]
    fn has_rights_to(&self, vm: &Vm, kingdom: u32, tag: u32) -> bool {
        let (shared, code) = (&self.frames[tag], &self.kingdoms[kingdom]);
        kingdom == shared.kingdom
            || code.is_trusted()
            || !code.is_replayed && code.author.is_none_or(|author| self.is_entrusted(author, shared.kingdom))
            || vm.lineage(vm.declared_class(shared.frame)).any(|class| vm.class_space(class) == code.space)
    }

    /// Refuses the running code a change to another kingdom's frame.
    #[inline]
    pub(crate) fn check_rights(&self, vm: &Vm, tag: u32, deed: impl FnOnce() -> String) -> Result<()> {
        let writer = self.run.writer();
        if self.has_rights_to(vm, writer, tag) {
            return Ok(());
        }
        let name = vm.describe(self.frames[tag].frame);
        Err(Error::new(format!(
            "{name} is not of {}, whose code therefore cannot {}",
            self.title(writer),
            deed()
        ))
        .with_hint(format!("use `.` to ask it with one of its methods: `. {name} <- method(...)`")))
    }

    /// What a send by the running code counts for at this frame.
    #[inline]
    pub(crate) fn voice_toward(&self, vm: &Vm, tag: u32) -> Voice {
        match self.run.strangers {
            strangers if !strangers.iter().all(|&it| it == 0 || self.has_rights_to(vm, it, tag)) => {
                Voice::Stranger
            }
            _ if self.run.is_hearsay => Voice::Hearsay,
            _ => Voice::Own,
        }
    }

    fn is_first_hand(&self, kingdom: u32) -> bool {
        let is_named =
            |other: u32| self.kingdoms[other].author.is_none_or(|author| self.is_entrusted(author, kingdom));
        !self.run.is_hearsay && self.run.strangers.into_iter().all(is_named)
    }

    /// Whether nothing but this peer's own code has led here.
    pub(crate) fn is_users_own(&self) -> bool {
        self.run.sender == ME && !self.run.is_hearsay && self.kingdoms[self.run.in_charge()].is_trusted()
    }

    /// Who `sender` is for a send from the member `from`, which says that its chain began on `named`. That counts
    /// only if `named` has been seen to send to it.
    pub(crate) fn judge_sender(
        &mut self,
        from: u32,
        (named, voice): (Option<u32>, Voice),
        (tag, method): (u32, Option<Symbol>),
    ) -> (u32, Voice) {
        let (owner, kingdom) = (self.frames[tag].owner, self.frames[tag].kingdom);
        let verdict = match named.filter(|&named| named != from) {
            None => (from, voice),
            Some(_) if method.is_some_and(|it| self.is_open_to_all(it)) => (from, voice),
            Some(named) if from == ME || kingdom != 0 && self.may_stand_in_for_senders(from, kingdom) => {
                (named, voice)
            }
            Some(named) if self.trust.witnessed.contains(&(named, from)) => {
                (named, voice.max(Voice::Hearsay))
            }
            Some(_) => (from, voice.max(Voice::Hearsay)),
        };
        self.witness(verdict.0, owner);
        verdict
    }

    pub(crate) fn is_open_to_all(&self, method: Symbol) -> bool {
        self.trust.open_methods.contains(&method)
    }

    fn may_stand_in_for_senders(&self, member: u32, kingdom: u32) -> bool {
        self.is_entrusted(self.members[member as usize].id, kingdom)
            || self.is_sector_host(member, kingdom)
            || self.host_of(kingdom).is_none() && self.may_inherit(member, kingdom)
    }

    #[inline]
    pub(crate) fn witness(&mut self, sender: u32, receiver: u32) {
        let witnessed = &mut self.trust.witnessed;
        if sender != receiver && witnessed.last() != Some(&(sender, receiver)) {
            if witnessed.len() == MAX_WITNESSED {
                witnessed.clear();
            }
            witnessed.insert((sender, receiver));
        }
    }

    /// Refuses another peer's input that its sender has no right to.
    #[inline]
    pub(crate) fn check_input(&self, vm: &Vm, tag: u32, input: &Pending) -> Result<()> {
        self.check_message(vm, [input.from, input.sender], tag, input.deed.method())
    }

    pub(crate) fn check_message(
        &self,
        vm: &Vm,
        [from, sender]: [u32; 2],
        tag: u32,
        method: Option<Symbol>,
    ) -> Result<()> {
        let shared = &self.frames[tag];
        if self.kingdoms[shared.kingdom].is_replayed {
            return Err(self.unchangeable(vm, tag));
        } else if let Some(banned) = [from, sender].into_iter().find(|&it| self.is_banned(it, shared.kingdom))
        {
            let name = &self.members[banned as usize].name;
            return Err(Error::new(format!("{name} is banned from {}", self.title(shared.kingdom))));
        }
        let home = method.and_then(|method| vm.frame_layout(shared.frame).method(method)?.private);
        let Some((method, home)) = method.zip(home).filter(|_| from != ME) else { return Ok(()) };
        let is_allowed = from == shared.owner
            || self.may_stand_in_for_senders(from, shared.kingdom) && shared.kingdom != 0
            || match self.kingdoms.of_space(home) {
                Some(kingdom) => self.may_stand_in_for_senders(from, kingdom),
                None => self.is_open_to_all(method),
            };
        if is_allowed {
            return Ok(());
        }
        let (method, name) = (vm.symbol_name(method), vm.describe(shared.frame));
        Err(Error::new(format!("method `{method}` of {name} is private, so a visitor's peer cannot send it")))
    }

    /// The space of the running code, if a frame is not its own to hold up.
    pub(crate) fn watcher_apart(&self, vm: &Vm, tag: u32) -> Option<Space> {
        let stranger = self.run.strangers.into_iter().find(|&it| it != 0 && it != self.frames[tag].kingdom);
        stranger.filter(|&it| !self.has_rights_to(vm, it, tag)).map(|it| self.kingdoms[it].space)
    }
}
