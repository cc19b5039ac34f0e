//! A recording's frames, as this peer's own, so that others see them as they see any. They have new identities, and no
//! code of theirs runs unless a query calls it.

use goal_lang::{Call, Error, FastMap, Result, Symbol, Value, Vm};
use goal_low::{CodeRef, Datum, FrameId, KingdomId, UnitId};
use orbi_proc::{Arrival, Entry, Kept, Listing, Order, Playback, Recorded};

use crate::Tape;
use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::frames::{News, SlotSet, Standing};
use crate::kingdom::HOME;
use crate::members::ME;
use crate::wire::{Message, mix, object_id};
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_order-replay(is-seek, amount, ticket)", "", Gives(|world, call| {
        let order = if call.arg(0).is_true() { Order::Seek } else { Order::Speed }(call.number(1)?, call.index(2)? as u32);
        let has_room = world.out.can_record();
        has_room.then(|| world.out.record(Box::new(move |player| player.obey(order))));
        Ok(has_room.into())
    })),
    ("", "_bookmark(name, seconds)", "", Gives(bookmark)),
];

/// Kingdoms that are replayed. A byte holds the position of each of a peer's own.
const MOST_KINGDOMS: usize = 250;

#[derive(Default)]
pub(crate) struct Replay {
    names: Vec<Symbol>,
    /// By their recorded identities. The prelude's frames, such as avatars, have a kingdom too.
    kingdoms: FastMap<KingdomId, u32>,
    units: FastMap<UnitId, UnitId>,
    objects: FastMap<FrameId, FrameId>,
    has_complained: bool,
}

fn bookmark(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let mark = Recorded::Bookmark(call.text(0)?.into());
    match world.config.tape {
        Tape::None => {
            return Err(Error::new("a bookmark needs a recording").with_hint("start with --record FILE"));
        }
        Tape::Recording => world.note_other(mark),
        Tape::Replay if !world.out.can_record() => return Err(Error::new("the replay is busy")),
        Tape::Replay => {
            let marks = vec![(call.number(1)?, mark)];
            world.out.record(Box::new(move |player| player.record(0.0, Vec::new(), marks)));
        }
    }
    Ok(Value::NIL)
}

impl World {
    pub(crate) fn unchangeable(&self, vm: &Vm, tag: u32) -> Error {
        Error::new(format!(
            "{} is part of a recording, which cannot be changed",
            vm.describe(self.frames[tag].frame)
        ))
        .with_hint("`@` changes it for your eyes, and `clone` makes one of your own")
    }

    pub(crate) fn play_back(&mut self, vm: &mut Vm, playback: Playback) {
        match playback {
            Playback::Begin { names, kingdoms, seconds, bookmarks } => {
                self.replay.names = names.iter().map(|name| vm.symbol(name)).collect();
                self.found_replay(vm, kingdoms);
                let marks =
                    bookmarks.into_iter().map(|(name, at)| Value::from_iter([Value::from(name), at.into()]));
                self.call_prelude(
                    vm,
                    self.own_run(HOME),
                    "_replay-begun",
                    &[seconds.into(), marks.collect()],
                );
            }
            Playback::File(file) => {
                if let Some(&at) = self.replay.kingdoms.get(&file.kingdom) {
                    self.bind_recorded(at, file);
                }
            }
            Playback::Entries(entries) => {
                self.run = self.own_run(0);
                entries.into_iter().for_each(|entry| self.enact(vm, entry));
            }
            Playback::Now { seconds, speed, ticket } => {
                let args = [seconds, speed, ticket.into()].map(Value::from);
                self.call_prelude(vm, self.own_run(HOME), "_replay-moved", &args);
            }
        }
    }

    fn found_replay(&mut self, vm: &mut Vm, mut listings: Vec<Listing>) {
        // Those with code come first, so that they keep their names.
        listings.sort_by_key(|it| it.units.first().is_none_or(|unit| unit.1));
        listings.truncate(MOST_KINGDOMS);
        let listings: Vec<_> =
            listings.into_iter().map(|it| (self.open_replayed(vm, &it.name, it.origin), it)).collect();
        let people = self.open_replayed(vm, "people", [0.0; 2]);
        self.replay.kingdoms =
            listings.iter().map(|(at, it)| (it.id, *at)).chain([(KingdomId(0), people)]).collect();
        self.replay.units = self.compile_replayed(vm, &listings).into_iter().collect();
        for (at, listing) in &listings {
            let ids = |it: &(String, Datum)| {
                [listing.id, self.kingdoms[*at].id].map(|kingdom| object_id(kingdom, &it.0)).into()
            };
            self.replay.objects.extend(listing.values.iter().map(ids).collect::<Vec<(_, _)>>());
        }
        for (at, listing) in &listings {
            for (name, value) in &listing.values {
                self.restore_value(vm, *at, name, 1, &self.replayed(value));
            }
        }
        listings.first().inspect(|it| self.stand_beside(vm, it.1.origin));
    }

    fn replayed_id(&self, id: FrameId) -> FrameId {
        self.replay.objects.get(&id).copied().unwrap_or(FrameId(mix(id.0, self.config.session)))
    }

    fn replayed_kingdom(&self, id: KingdomId) -> KingdomId {
        self.replay.kingdoms.get(&id).filter(|_| id.0 != 0).map_or(id, |&at| self.kingdoms[at].id)
    }

    fn replayed(&self, datum: &Datum) -> Datum {
        let all = |items: &[Datum]| items.iter().map(|it| self.replayed(it)).collect();
        match datum {
            Datum::List(items) => Datum::List(all(items)),
            Datum::Map(entries) => {
                Datum::Map(entries.iter().map(|it| (self.replayed(&it.0), self.replayed(&it.1))).collect())
            }
            Datum::Frame(id) => Datum::Frame(self.replayed_id(*id)),
            Datum::Class(kingdom, name) => Datum::Class(self.replayed_kingdom(*kingdom), name.clone()),
            Datum::Function(code, captures) => match self.replay.units.get(&code.unit) {
                Some(&unit) => Datum::Function(CodeRef { unit, ..*code }, all(captures)),
                None => Datum::Nil,
            },
            other => other.clone(),
        }
    }

    /// One that the replay has made, and that is there now.
    fn on_stage(&self, id: FrameId) -> Option<u32> {
        self.frames
            .held(self.replayed_id(id))
            .filter(|&tag| self.kingdoms[self.frames[tag].kingdom].is_replayed)
    }

    fn enact(&mut self, vm: &mut Vm, entry: Entry) {
        self.tasks.spent += 10;
        match entry {
            Entry::Came(id, arrival) => _ = self.bring_on(vm, id, *arrival),
            Entry::Set(id, slot, value) => {
                if let Some(tag) = self.on_stage(id)
                    && let Some(at) = self.put_recorded(vm, tag, slot, value)
                {
                    self.slot_arrived(vm, tag, at);
                    if self.audience > 0 {
                        self.note_change(vm, tag, at, false);
                    }
                    if matches!(
                        vm.symbol_name(self.replay.names[slot as usize]),
                        "pos" | "parent" | "size" | "scale"
                    ) {
                        self.locate(vm, tag);
                    }
                }
            }
            Entry::Went(id) => self.on_stage(id).into_iter().for_each(|tag| self.take_off(vm, tag)),
            Entry::Cue(cue) => {
                let (kingdom, name, args) = *cue;
                self.run.kingdom = self.replay.kingdoms.get(&kingdom).copied().unwrap_or(0);
                let args: Vec<_> = args.iter().map(|it| self.replayed(it)).collect();
                match (&*name, &args[..]) {
                    ("voice", [Datum::Frame(frame), Datum::Number(serial), Datum::Text(packet)]) => {
                        self.frames.held(*frame).inspect(|&tag| self.speak(tag, *serial as u32, packet));
                    }
                    ("chat", [Datum::Text(speaker), Datum::Text(words)]) => {
                        self.out.notice(format!("{speaker} said: {words}"))
                    }
                    _ => {}
                }
                if super::CUES.contains(&&*name) {
                    self.cue(&name, args);
                }
                self.run.kingdom = 0;
            }
        }
    }

    fn put_recorded(&mut self, vm: &mut Vm, tag: u32, slot: u32, value: Kept) -> Option<usize> {
        let value = match value {
            Kept::Vector(parts) => parts.into(),
            Kept::Number(number) => number.into(),
            Kept::Other(datum) => self.unpack(vm, ME, &self.replayed(&datum)).ok()?,
        };
        let frame = self.frames[tag].frame;
        let at = vm.ensure_slot(frame, *self.replay.names.get(slot as usize)?).ok()?;
        let is_unseen = value.as_frame().is_some()
            && vm.check_fit(&vm.frame_layout(frame).slots[at], &Value::NIL).is_ok();
        (is_unseen || vm.check_fit(&vm.frame_layout(frame).slots[at], &value).is_ok()).then(|| {
            vm.poke(frame, at, value);
            self.frames[tag].written.add(at);
            at
        })
    }

    fn bring_on(
        &mut self,
        vm: &mut Vm,
        id: FrameId,
        Arrival { kingdom, class, rank, slots }: Arrival,
    ) -> Option<()> {
        let kingdom = *self.replay.kingdoms.get(&kingdom)?;
        let Some(class) = self.find_class(vm, self.replayed_kingdom(class.0), &class.1) else {
            if !std::mem::replace(&mut self.replay.has_complained, true) {
                self.out.notice(format!(
                    "frames of `{}` are left out, since the recording's last code lacks it",
                    class.1
                ));
            }
            return None;
        };
        let tag = self.entry(vm, self.replayed_id(id)).ok()?;
        let version = self.frames[tag].version;
        if self.on_stage(id).is_some() {
            // Its holders keep it until its new state comes.
            let site = self.frames[tag].site;
            self.release(vm, tag, false);
            self.frames[tag].place = site;
        }
        let shared = Some(&mut self.frames[tag]).filter(|it| it.standing == Standing::Unknown)?;
        (shared.standing, shared.owner, shared.kingdom, shared.written) =
            (Standing::Held, ME, kingdom, SlotSet::default());
        vm.embody(shared.frame, class);
        let (frame, place) = (shared.frame, shared.place.filter(|_| version > 0));
        slots.into_iter().for_each(|(slot, value)| _ = self.put_recorded(vm, tag, slot, value));
        let shared = &mut self.frames[tag];
        (shared.rank, shared.version, shared.committed, shared.place) =
            (rank.clamp(1, u64::MAX / 2), version + 1, version + 1, place);
        shared.news = News::None;
        self.enlist(vm, tag);
        self.own(vm, tag, crate::history::Tenure::Home);
        (0..vm.slots(frame).len()).for_each(|slot| self.index_relations(vm, frame, slot));
        Some(())
    }

    /// It has no grave, since it may come again.
    fn take_off(&mut self, vm: &mut Vm, tag: u32) {
        let (holders, frames) = (self.holders(tag).to_vec(), vec![self.frames[tag].id]);
        self.send_among(&holders, &Message::Lapse { frames });
        self.release(vm, tag, false);
    }
}
