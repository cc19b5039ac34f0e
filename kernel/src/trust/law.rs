//! A kingdom's law: whom its author has named as co-authors and heirs, and whom it has banned.

use goal_lang::{Call, Error, Map, Result, Value, Vm};
use goal_low::{KingdomId, PeerId};
use serde::{Deserialize, Serialize};

use super::Seal;
use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::limits::{MAX_NAMED, MAX_TITLE};
use crate::members::ME;
use crate::run::Run;
use crate::source::SourceFile;
use crate::wire::Message;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("Rights", "grant(peer, kingdom?)",
        "Makes a peer a co-author of this kingdom, or of the one named: it may write its slots, send its `author method`s and `amend` its code. \
         A peer is a `Peer`, a name or an `id`. The command is `:grant PEER`.",
        Gives(|world, call| world.decree(call, "grant", |terms, peer| {
            terms.banned.retain(|&it| it != peer);
            terms.co_authors.push(peer);
        }))),
    ("Rights", "revoke(peer, kingdom?)", "Ends a `grant`. The command is `:revoke PEER`.",
        Gives(|world, call| world.decree(call, "revoke", |terms, peer| terms.co_authors.retain(|&it| it != peer)))),
    ("Rights", "ban(peer, kingdom?)",
        "Shuts a peer out of this kingdom: its messages are refused, and it can own none of it. The command is `:ban PEER`.",
        Gives(|world, call| world.decree(call, "ban", |terms, peer| {
            terms.co_authors.retain(|&it| it != peer);
            terms.banned.push(peer);
        }))),
    ("Rights", "unban(peer, kingdom?)", "Ends a `ban`. The command is `:unban PEER`.",
        Gives(|world, call| world.decree(call, "unban", |terms, peer| terms.banned.retain(|&it| it != peer)))),
    ("Rights", "set-heirs(peers, kingdom?)",
        "Says who besides its co-authors may keep this kingdom going while its author is away: a list of peers, or \"anybody\", as at first.",
        Gives(set_heirs)),
    ("Sectors", "allow-hosts(is-allowed, kingdom?)",
        "Lets peers that run with `--host`, and are among this kingdom's heirs, share out its Things by place.",
        Gives(|world, call| {
            let is_allowed = call.arg(0).is_true();
            world.change_law(call, "allow-hosts", |terms| terms.allows_hosts = is_allowed)
        })),
    ("Rights", "rights(kingdom?)",
        "A kingdom's \"author\", \"co-authors\", \"heirs\" and \"banned\", as a map of `Peer`s. The command is `:rights`.", Gives(rights)),
    ("Rights", "amend(kingdom, line)",
        "For a co-author: has the author's peer run a line as if it were typed there, so that what it declares is that kingdom's. \
         The command is `:amend KINGDOM LINE`.",
        Gives(amend)),
];

/// Signed by its author, so that anybody may pass it on.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Law {
    pub(crate) terms: Terms,
    seal: Seal,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub(crate) author: PeerId,
    pub(crate) author_name: String,
    pub(crate) name: String,
    /// Frames of an earlier life were made before its author last started afresh.
    pub(crate) era: u32,
    /// Of two laws in one era, the higher counts.
    serial: u64,
    pub(super) co_authors: Vec<PeerId>,
    /// `None` for anybody.
    pub(crate) heirs: Option<Vec<PeerId>>,
    pub(super) banned: Vec<PeerId>,
    pub(crate) allows_hosts: bool,
}

impl Terms {
    fn longest_list(&self) -> usize {
        self.co_authors.len().max(self.banned.len()).max(self.heirs.as_ref().map_or(0, Vec::len))
    }
}

impl World {
    /// Signs the law of a kingdom of this peer's anew. It starts from `last`, or else from the one that it has.
    pub(crate) fn renew_law(&mut self, at: u32, last: Option<Terms>) {
        let kingdom = &self.kingdoms[at];
        let last = last.or_else(|| Some(kingdom.law.as_ref()?.terms.clone()));
        // Editions follow the calendar, so this rises though the save is lost.
        let serial = last.as_ref().map_or(0, |it| it.serial.saturating_add(1)).max(kingdom.edition);
        let (co_authors, heirs, banned, allows_hosts) =
            last.map(|it| (it.co_authors, it.heirs, it.banned, it.allows_hosts)).unwrap_or_default();
        let (author, author_name) = (self.config.peer, self.config.name.clone());
        let (name, era) = (kingdom.name.clone(), kingdom.era);
        let terms = Terms { author, author_name, name, era, serial, co_authors, heirs, banned, allows_hosts };
        self.kingdoms[at].law = Some(Law { seal: self.seal("law", &terms), terms });
    }

    pub(crate) fn outdo_law(&mut self, at: u32, other: &Law) {
        let own = self.kingdoms[at]
            .law
            .as_ref()
            .map(|law| Terms { serial: other.terms.serial.max(law.terms.serial), ..law.terms.clone() });
        self.renew_law(at, own);
        self.amend_charter(at, true);
    }

    /// Whether a law is later than the one that is known of its kingdom. `None` if it is that, and is not sound.
    pub(crate) fn is_new_law(&self, kingdom: Option<u32>, Law { terms, seal }: &Law) -> Option<bool> {
        let known = kingdom.and_then(|at| self.kingdoms[at].law.as_ref());
        if known.is_some_and(|known| (terms.era, terms.serial) <= (known.terms.era, known.terms.serial)) {
            return Some(false);
        }
        let fits =
            terms.longest_list() <= MAX_NAMED && terms.name.len().max(terms.author_name.len()) <= MAX_TITLE;
        (fits && self.is_sealed_by(terms.author, *seal, "law", terms)).then_some(true)
    }

    /// Another's law has changed from `old`.
    pub(crate) fn follow_law(&mut self, vm: &mut Vm, at: u32, old: Option<&Law>) {
        let was = old.is_some_and(|law| law.terms.co_authors.contains(&self.config.peer));
        if was != self.is_entrusted(self.config.peer, at)
            && self.kingdoms[at].author != Some(self.config.peer)
        {
            self.out.notice(format!(
                "you are {} a co-author of {}",
                if was { "no longer" } else { "now" },
                self.title(at)
            ));
            self.frames
                .tags(|it| it.kingdom == at && it.is_present())
                .into_iter()
                .for_each(|tag| self.redraw_all(tag));
        }
        self.review_halts(vm);
        self.dispossess(vm, at);
    }

    fn decree(&mut self, call: &mut Call<'_>, name: &str, change: fn(&mut Terms, PeerId)) -> Result<Value> {
        let peer = self.named_peer(call.arg(0))?;
        if peer == self.config.peer {
            return Err(Error::new(format!("`{name}` is for other people than you")));
        }
        self.change_law(call, name, |terms| change(terms, peer))
    }

    fn change_law(
        &mut self,
        call: &mut Call<'_>,
        name: &str,
        change: impl FnOnce(&mut Terms),
    ) -> Result<Value> {
        if !self.run.has_voice() || self.run.is_replay || self.run.is_dry {
            return Ok(Value::NIL);
        }
        let at = self.kingdom_argument(call, 1)?;
        let is_own = self.kingdoms[at].is_home && self.kingdoms[self.run.in_charge()].is_home;
        let Some(old) = self.kingdoms[at].law.as_ref().filter(|_| is_own).map(|law| law.terms.clone()) else {
            return Err(Error::new(format!("only the author of {} may `{name}`", self.title(at))));
        };
        let mut terms = old.clone();
        change(&mut terms);
        for list in [&mut terms.co_authors, &mut terms.banned].into_iter().chain(&mut terms.heirs) {
            list.sort_unstable();
            list.dedup();
        }
        if terms.longest_list() > MAX_NAMED {
            return Err(Error::new(format!(
                "a kingdom may name {MAX_NAMED} co-authors, as many heirs, and ban as many"
            )));
        } else if terms != old {
            call.vm.charge(20_000);
            self.renew_law(at, Some(terms));
            self.amend_charter(at, false);
            // Before whatever relies on it.
            self.charter(at, true).into_iter().for_each(|charter| self.send_all(&Message::Charter(charter)));
            self.trust.disputes.lawless.push(at);
        }
        Ok(Value::NIL)
    }

    /// The kingdom that an argument names, or without one, that of the running code.
    fn kingdom_argument(&self, call: &Call<'_>, at: usize) -> Result<u32> {
        let Some(name) = call.has(at).then(|| call.text(at)).transpose()? else {
            return Ok(self.run.in_charge());
        };
        let found = self.named_kingdoms(name);
        match found.iter().find(|&&it| self.kingdoms[it].is_home).map_or(&found[..], std::slice::from_ref) {
            [] => {
                Err(Error::new(format!("there is no kingdom {name:?} here")).with_hint("`:net` lists them"))
            }
            [one] => Ok(*one),
            [first, ..] => Err(Error::new(format!("several kingdoms are named {name:?}"))
                .with_hint(format!("say whose you mean: \"{}.{name}\"", self.author_name(*first)))),
        }
    }

    /// A co-author's line. It has no desk, so it can do nothing that takes a person at this peer.
    pub(crate) fn take_amendment(&mut self, vm: &mut Vm, from: u32, kingdom: KingdomId, line: &str) {
        let member = &self.members[from as usize];
        let Some(at) = self.kingdoms.find(kingdom).filter(|&at| self.kingdoms[at].is_home) else { return };
        if !self.is_entrusted(member.id, at) {
            let text = format!("only a co-author may amend {}", self.title(at));
            return self.send_to(from, &Message::Failed { text });
        }
        let shown = &line[..line.floor_char_boundary(MAX_TITLE)];
        self.out.notice(format!("{} amends {}: {shown}", member.name, self.kingdoms[at].name));
        match self.compile(vm, at, vec![SourceFile { path: "amendment".into(), text: line.into() }], true) {
            Ok(main) => {
                let started = vm.start_code(main, Value::NIL, &[]).map(Some);
                self.queue_task(vm, Run { sender: from, by_hand: true, ..self.own_run(at) }, started);
                vm.unload(main);
                self.wake_dormant(vm);
            }
            Err(errors) => {
                errors.iter().for_each(|it| self.send_to(from, &Message::Failed { text: it.render(false) }))
            }
        }
    }
}

fn set_heirs(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let heirs = match call.arg(0).as_list() {
        Some(peers) => Some(peers.iter().map(|peer| world.named_peer(peer)).collect::<Result<_>>()?),
        None if call.arg(0).as_text() == Some("anybody") => None,
        None => return Err(call.refuse(0, "a list of peers, or \"anybody\"")),
    };
    world.change_law(call, "set-heirs", |terms| terms.heirs = heirs)
}

fn rights(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let at = world.kingdom_argument(call, 0)?;
    let Some(Law { terms, .. }) = world.kingdoms[at].law.clone() else { return Ok(Value::NIL) };
    call.vm.charge(200 * (1 + terms.longest_list()));
    let mut peer =
        |id: &PeerId| Value::from(world.acquaint(call.vm, *id).map(|at| world.members[at as usize].frame));
    let rights = Map::from([
        ("kingdom", terms.name.as_str().into()),
        ("author", peer(&terms.author)),
        ("co-authors", terms.co_authors.iter().map(&mut peer).collect()),
        ("heirs", terms.heirs.map_or("anybody".into(), |heirs| heirs.iter().map(&mut peer).collect())),
        ("banned", terms.banned.iter().map(&mut peer).collect()),
    ]);
    Ok(rights.into())
}

fn amend(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    world.require_line("amend a kingdom")?;
    let at = world.kingdom_argument(call, 0)?;
    let why = match world.host_of(at) {
        Some(ME) => "it is yours, so type the line itself",
        _ if !world.is_entrusted(world.config.peer, at) => {
            "you are no co-author of it; its author can `:grant` you that"
        }
        None => "its author is away, and only that can sign its code",
        Some(host) => {
            world.send_to(
                host,
                &Message::Amend { kingdom: world.kingdoms[at].id, line: call.text(1)?.into() },
            );
            return Ok(Value::NIL);
        }
    };
    Err(Error::new(format!("cannot amend {}: {why}", world.title(at))))
}
