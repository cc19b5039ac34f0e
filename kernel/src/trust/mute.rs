//! Kingdoms that are halted at this peer, and peers that it does not hear. A halted kingdom runs no code and has no
//! frames here; the rest of the world goes on with it.

use goal_lang::{Call, Error, OrderedSet, Result, Value, Vm};
use goal_low::{FrameId, KingdomId, PeerId};
use orbi_proc::Shelf;
use serde::{Deserialize, Serialize};

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::limits::MAX_REFUSED;
use crate::members::ME;
use crate::wire::Message;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("Rights", "mute(who)",
        "Shuts a peer or a kingdom out of this peer alone, until `unmute`. A muted kingdom runs no code here and is not seen. \
         Nor are a muted peer's kingdoms, avatar and words. The command is `:mute NAME`.",
        Gives(|world, call| world.set_muted(call, true))),
    ("Rights", "unmute(who)", "Ends a `mute`, and starts a kingdom again that was stopped for its memory. The command is `:unmute NAME`.",
        Gives(|world, call| world.set_muted(call, false))),
    ("Rights", "muted()", "The names of the peers and kingdoms that are muted here. The command is `:mute`.", Gives(|world, _| {
        let Mutes { peers, kingdoms, .. } = &world.trust.mutes;
        let peers = peers.iter().map(|&id| world.member_of(Some(id)).map_or(id.to_string(), |at| world.members[at as usize].name.clone()));
        let kingdoms = kingdoms.iter().filter_map(|&id| world.kingdoms.find(id));
        Ok(peers.chain(kingdoms.map(|at| format!("{}.{}", world.author_name(at), world.kingdoms[at].name))).collect())
    })),
];

/// On the shelf of the world.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Mutes {
    peers: Vec<PeerId>,
    kingdoms: Vec<KingdomId>,
    #[serde(skip)]
    is_changed: bool,
    /// Frames that were turned away, and are not to be asked for.
    #[serde(skip)]
    refused: OrderedSet<FrameId>,
}

impl Mutes {
    pub(crate) const KEY: u64 = 2;

    pub(crate) fn refuse(&mut self, frame: FrameId) {
        if self.refused.len() < MAX_REFUSED {
            self.refused.insert(frame);
        }
    }

    pub(crate) fn has_refused(&self, frame: FrameId) -> bool {
        self.refused.contains(&frame)
    }
}

fn set<T: PartialEq>(list: &mut Vec<T>, item: T, is_in: bool) {
    list.retain(|other| *other != item);
    list.extend(is_in.then_some(item));
}

impl World {
    #[inline]
    pub(crate) fn is_muted(&self, member: u32) -> bool {
        self.trust.mutes.peers.contains(&self.members[member as usize].id)
    }

    /// A name means a peer first, since a visitor's kingdom has that peer's name.
    fn set_muted(&mut self, call: &mut Call<'_>, is_muted: bool) -> Result<Value> {
        if !self.is_users_own() {
            return Err(Error::new("only a person's own lines and kingdoms may mute and unmute for them"));
        } else if !self.run.has_voice() || self.run.is_dry {
            return Ok(Value::NIL);
        }
        let (peer, name) = (self.named_peer(call.arg(0)), call.arg(0).as_text());
        let mut kingdoms =
            name.filter(|_| peer.is_err()).map(|name| self.named_kingdoms(name)).unwrap_or_default();
        if peer.is_err() && kingdoms.is_empty() {
            return Err(Error::new(format!(
                "{} is no peer or kingdom that is known here",
                call.vm.brief(call.arg(0))
            ))
            .with_hint("`:peers` lists the peers, and `:net` the kingdoms"));
        }
        let peer = peer.ok();
        kingdoms.retain(|&at| !self.kingdoms[at].is_home);
        if peer == Some(self.config.peer) || peer.is_none() && kingdoms.is_empty() {
            return Err(Error::new("that is your own").with_hint("`:kill all` ends your tasks"));
        }
        peer.into_iter().for_each(|peer| set(&mut self.trust.mutes.peers, peer, is_muted));
        kingdoms.iter().for_each(|&at| set(&mut self.trust.mutes.kingdoms, self.kingdoms[at].id, is_muted));
        kingdoms.extend(self.kingdoms.iter().filter(|(_, it)| it.author == peer).map(|(at, _)| at));
        for at in kingdoms.into_iter().filter(|_| !is_muted) {
            self.kingdoms[at].quota.forgive();
        }
        let mutes = std::mem::take(&mut self.trust.mutes);
        self.save(Shelf::World, Mutes::KEY, &mutes);
        self.trust.mutes = Mutes { is_changed: true, ..mutes };
        Ok(Value::NIL)
    }

    /// Between tasks, after the user's word.
    pub(super) fn follow_mutes(&mut self, vm: &mut Vm) {
        if !std::mem::take(&mut self.trust.mutes.is_changed) {
            return;
        }
        self.ask_again();
        self.review_halts(vm);
        let is_hidden = |it: &crate::frames::Shared| {
            it.is_copy()
                && it.kingdom == 0
                && self.is_muted(it.owner)
                && it.frame != self.members[it.owner as usize].frame
        };
        for tag in self.frames.tags(is_hidden) {
            self.trust.mutes.refuse(self.frames[tag].id);
            self.release(vm, tag, false);
        }
    }

    fn ask_again(&mut self) {
        self.trust.mutes.refused.clear();
        self.send_all(&Message::WantAll);
    }

    /// Halts the kingdoms that must not run here, and resumes the others.
    pub(crate) fn review_halts(&mut self, vm: &mut Vm) {
        for at in self.kingdoms.iter().filter(|(_, it)| !it.is_home).map(|(at, _)| at).collect::<Vec<_>>() {
            let (kingdom, mutes) = (&self.kingdoms[at], &self.trust.mutes);
            let why = match () {
                () if self.is_banned(ME, at) => Some("its author has banned you".into()),
                () if mutes.kingdoms.contains(&kingdom.id) => Some("you have muted it".into()),
                () if kingdom.author.is_some_and(|it| mutes.peers.contains(&it)) => {
                    Some("you have muted its author".into())
                }
                () => kingdom.quota.is_exhausted.then(|| {
                    let name = format!("{}.{}", self.author_name(at), kingdom.name);
                    format!(
                        "it holds more memory than it may (see --memory); `:unmute {name}` starts it again"
                    )
                }),
            };
            if std::mem::replace(&mut self.kingdoms[at].quota.is_halted, why.is_some()) == why.is_some() {
                continue;
            }
            match why {
                Some(why) => {
                    self.out.notice(format!("{} is stopped here: {why}", self.title(at)));
                    self.halt(vm, at);
                }
                None => {
                    self.out.notice(format!("{} runs here again", self.title(at)));
                    self.ask_again();
                }
            }
        }
    }

    fn halt(&mut self, vm: &mut Vm, at: u32) {
        self.end_activity(vm, at);
        self.end_parked(vm, at);
        for tag in self.frames.tags(|it| it.kingdom == at && (it.is_mine() || it.is_copy())) {
            // One may have gone with another.
            if self.frames[tag].is_present() {
                self.let_go(vm, tag);
            }
        }
        self.forget_values(vm, at);
        vm.collect_soon();
    }

    /// Drops a frame. If it is this peer's, its holders find it another owner.
    pub(super) fn let_go(&mut self, vm: &mut Vm, tag: u32) {
        let frame = self.frames[tag].id;
        if self.frames[tag].is_mine() {
            self.send_state(vm, tag, crate::frames::News::Commit);
            let (audience, frames) = (self.audience_for(tag), vec![frame]);
            let last = if self.frames[tag].is_personal {
                Message::Lapse { frames }
            } else {
                Message::Passed { frames, to: None, serial: 0 }
            };
            self.send_on(audience, &last);
        }
        self.trust.mutes.refuse(frame);
        self.release(vm, tag, false);
    }
}
