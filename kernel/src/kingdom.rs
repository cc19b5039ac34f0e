//! Kingdoms and their code. Source travels, and each peer compiles it for itself.

mod charter;
mod founding;
mod library;
mod reload;
mod replayed;
mod reset;
mod travel;

use std::ops::{Index, IndexMut};

use goal_lang::{
    Ask, Class, Code, Error, FastMap, Global, Load, Loaded, Neighbours, OrderedMap, Space, Value, Vm,
};
use goal_low::{CodeRef, Datum, KingdomId, PeerId, UnitId};
use orbi_meter::Account;
use orbi_proc::Shelf;

use crate::clock::Time;
use crate::limits::{MAX_KINGDOMS, MAX_TITLE};
use crate::source::SourceFile;
use crate::trust::{Law, Quota, Seal, redact};
use crate::view::Area;
use crate::wire::{Link, LinkKind, Unit, kingdom_id, object_id};
use crate::world::World;

pub(crate) struct Kingdom {
    pub(crate) id: KingdomId,
    pub(crate) name: String,
    /// Nobody, for the prelude.
    pub(crate) author: Option<PeerId>,
    pub(crate) space: Space,
    /// This peer runs it, and from files.
    pub(crate) is_home: bool,
    pub(crate) has_files: bool,
    /// It is a recording's. This peer signs it, but its code is a stranger's and its frames are the recording's.
    pub(crate) is_replayed: bool,

    /// X and Z, once it has a place; and since when, if it claims a plot there.
    pub(crate) origin: Option<[f64; 2]>,
    pub(crate) founded: Option<Time>,
    /// Its place was chosen or saved, so it does not follow its user's arrival.
    is_fixed: bool,
    bounds: Option<Area>,
    pub(crate) era: u32,
    pub(crate) law: Option<Law>,
    pub(crate) quota: Quota,
    is_unannounced: bool,
    pub(crate) is_unsaved: bool,

    /// Rises at each start and reload.
    pub(crate) edition: u64,
    /// The units of that edition that are compiled.
    chain: Vec<UnitId>,
    /// Its author's for each of them, in that place.
    seals: Vec<Seal>,
    /// Where those of other editions are compiled.
    relics: Option<Space>,
    /// The serial of each top-level name's first value, and that value.
    values: OrderedMap<Global, (u64, Datum)>,
    /// How many frames of each class its top level has spawned, and whether that has run to its end.
    pub(crate) made: FastMap<Class, u64>,
    pub(crate) is_built: bool,
    /// That top level, if this peer runs it, and when `reset` last did.
    main: Option<Code>,
    last_reset: Option<Time>,
    /// The keys of the timers that it has set since it began.
    pub(crate) timers: Vec<u64>,
    /// A hash of the last source that was offered for it, whether or not that compiled.
    offered: u64,

    /// Bytes received, and sent.
    pub(crate) traffic: [u64; 2],
}

#[derive(Default)]
pub(crate) struct Kingdoms {
    /// The prelude first, then this peer's own, then the others.
    all: Vec<Kingdom>,
    positions: FastMap<KingdomId, u32>,
    spaces: FastMap<Space, u32>,
    /// All that have been compiled, since their functions may stand in slots; and how many times one has been.
    units: OrderedMap<UnitId, Unit>,
    compiled: usize,
    /// Those of the present editions, by kingdom and index, each after those that it needs.
    order: Vec<(u32, u32)>,
    codes: FastMap<UnitId, Vec<Code>>,
    references: FastMap<Code, CodeRef>,
    last_serial: u64,
    any_unannounced: bool,
}

impl Kingdom {
    /// The part of the world that its Things have been in.
    pub(crate) fn area(&self) -> Option<Area> {
        self.bounds.map(|bounds| bounds.shifted(self.origin.unwrap_or_default()))
    }

    #[inline]
    pub(crate) fn is_trusted(&self) -> bool {
        self.is_home && !self.is_replayed
    }

    pub(crate) fn allows_hosts(&self) -> bool {
        self.law.as_ref().is_some_and(|law| law.terms.allows_hosts)
    }

    fn holding(&self) -> (KingdomId, u64, u32) {
        (self.id, self.edition, self.chain.len() as u32)
    }
}

/// The position of the kingdom that this peer's terminal declares in.
pub(crate) const HOME: u32 = 1;

impl Index<u32> for Kingdoms {
    type Output = Kingdom;

    fn index(&self, at: u32) -> &Kingdom {
        &self.all[at as usize]
    }
}

impl IndexMut<u32> for Kingdoms {
    fn index_mut(&mut self, at: u32) -> &mut Kingdom {
        &mut self.all[at as usize]
    }
}

impl Kingdoms {
    pub(crate) fn new(vm: &Vm) -> Self {
        let mut kingdoms = Self::default();
        kingdoms.add(KingdomId(0), "prelude", None, Space::LIBRARY);
        library::units(vm).into_iter().for_each(|(unit, codes)| kingdoms.register(vm, unit, codes));
        kingdoms
    }

    fn add(&mut self, id: KingdomId, name: &str, author: Option<PeerId>, space: Space) -> u32 {
        self.positions.insert(id, self.all.len() as u32);
        self.spaces.insert(space, self.all.len() as u32);
        self.all.push(Kingdom {
            id,
            name: name.into(),
            author,
            space,
            is_home: false,
            has_files: false,
            is_replayed: false,
            origin: None,
            founded: None,
            is_fixed: false,
            bounds: None,
            era: 0,
            law: None,
            quota: Quota::default(),
            is_unannounced: false,
            is_unsaved: false,
            edition: 0,
            chain: Vec::new(),
            seals: Vec::new(),
            relics: None,
            values: OrderedMap::default(),
            made: FastMap::default(),
            is_built: false,
            main: None,
            last_reset: None,
            timers: Vec::new(),
            offered: 0,
            traffic: [0; 2],
        });
        self.all.len() as u32 - 1
    }

    fn begin_edition(&mut self, at: u32, edition: u64) {
        let kingdom = &mut self[at];
        (kingdom.edition, kingdom.chain, kingdom.values) = (edition, Vec::new(), OrderedMap::default());
        kingdom.seals.clear();
        self.order.retain(|unit| unit.0 != at);
    }

    /// Whether its author, here or elsewhere, runs it from files.
    pub(crate) fn is_from_files(&self, at: u32) -> bool {
        self[at].chain.first().and_then(|unit| self.units.get(unit)).is_some_and(|unit| !unit.typed)
    }

    pub(crate) fn units_of(&self, at: u32) -> impl Iterator<Item = &Unit> {
        self[at].chain.iter().map(|id| &self.units[id])
    }

    pub(crate) fn has_unit(&self, unit: UnitId) -> bool {
        self.codes.contains_key(&unit)
    }

    fn entry(&mut self, vm: &mut Vm, author: PeerId, name: &str) -> u32 {
        let id = kingdom_id(author, name);
        self.find(id).unwrap_or_else(|| self.add(id, name, Some(author), vm.add_space()))
    }

    /// Whether others are sent a file of this name with parts cut out.
    pub(crate) fn has_cut(&self, path: &str) -> bool {
        self.units.values().filter_map(|unit| unit.uncut.as_ref()).flatten().any(|file| file.path == path)
    }

    /// Counts only what a script can hold, so that the compiler is free to make more or less of the rest.
    fn register(&mut self, vm: &Vm, unit: UnitId, mut codes: Vec<Code>) {
        codes.retain(|&code| vm.captures(code).is_some());
        self.references.extend(codes.iter().zip(0..).map(|(&code, index)| (code, CodeRef { unit, index })));
        self.codes.insert(unit, codes);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &Kingdom)> + Clone {
        (0..).zip(&self.all).skip(1)
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn find(&self, id: KingdomId) -> Option<u32> {
        self.positions.get(&id).copied()
    }

    /// `None` for the prelude.
    pub(crate) fn of_space(&self, space: Space) -> Option<u32> {
        self.spaces.get(&space).copied().filter(|&at| at != 0)
    }

    pub(crate) fn reference(&self, code: Code) -> Option<CodeRef> {
        self.references.get(&code).copied()
    }

    pub(crate) fn code(&self, reference: CodeRef) -> Option<Code> {
        self.codes.get(&reference.unit)?.get(reference.index as usize).copied()
    }

    /// The clock has leapt, so this peer's kingdoms are younger than they seemed.
    pub(crate) fn postpone(&mut self, by: Time) {
        for kingdom in self.all.iter_mut().filter(|it| it.is_home && it.founded.is_some_and(|at| at > 0)) {
            (kingdom.founded, kingdom.is_unsaved) = (kingdom.founded.map(|at| at.saturating_add(by)), true);
        }
    }
}

/// Finds foreign names for code that this peer writes, and notes what it found.
pub(crate) struct Surroundings<'a> {
    pub(crate) world: &'a World,
    pub(crate) typed: bool,
    pub(crate) links: Vec<Link>,
}

fn link_of(ask: Ask<'_>) -> (LinkKind, &str) {
    match ask {
        Ask::Space(name) => (LinkKind::Kingdom, name),
        Ask::Name { name, called } => (if called { LinkKind::CalledName } else { LinkKind::Name }, name),
    }
}

impl Neighbours for Surroundings<'_> {
    fn answer(&mut self, vm: &Vm, ask: Ask<'_>) -> Result<Option<Space>, Error> {
        let (world, (kind, name)) = (self.world, link_of(ask));
        let mut found: Vec<_> = match kind {
            LinkKind::Kingdom => world.kingdoms.iter().filter(|(_, it)| it.name == name).collect(),
            _ if self.typed => {
                world.kingdoms.iter().filter(|(_, it)| vm.global(it.space, name).is_some()).collect()
            }
            _ => Vec::new(),
        };
        let is_mine = |kingdom: &Kingdom| kingdom.is_home;
        let is_attended = |kingdom: &Kingdom| {
            world.member_of(kingdom.author).is_some_and(|at| world.members[at as usize].present)
        };
        // A stranger cannot take over the `print` that this user types.
        let is_guarded = vm
            .global(Space::LIBRARY, name)
            .is_some_and(|global| kind == LinkKind::CalledName || vm.is_getter(global));
        found.retain(|(_, it)| is_mine(it) || !is_guarded || kind == LinkKind::Kingdom);
        for prefer in [&is_mine as &dyn Fn(&Kingdom) -> bool, &is_attended] {
            if found.iter().any(|(_, it)| prefer(it)) {
                found.retain(|(_, it)| prefer(it));
            }
        }
        match found[..] {
            [] => Ok(None),
            [(_, kingdom)] => {
                let link = Link { kind, name: name.into(), kingdom: kingdom.id };
                if !self.links.contains(&link) {
                    self.links.push(link);
                }
                Ok(Some(kingdom.space))
            }
            [(first, _), (second, _), ..] => {
                let [first, second] = [first, second].map(|at| world.title(at));
                let hint = match kind {
                    _ if found[0].1.name == found[1].1.name => {
                        let name = if kind == LinkKind::Kingdom { "name" } else { name };
                        format!(
                            "say whose you mean: `find(\"{}.{}.{name}\")`",
                            world.author_name(found[0].0),
                            found[0].1.name
                        )
                    }
                    _ => format!("write its kingdom first, as in `{}.{name}`", found[0].1.name),
                };
                Err(Error::new(format!("`{name}` is ambiguous: it could mean {first}, or {second}"))
                    .with_hint(hint))
            }
        }
    }

    fn spaces(&self) -> Vec<Space> {
        self.world.kingdoms.iter().filter(|_| self.typed).map(|(_, kingdom)| kingdom.space).collect()
    }
}

impl World {
    pub(crate) fn author_name(&self, kingdom: u32) -> &str {
        self.member_of(self.kingdoms[kingdom].author).map_or("somebody", |at| &self.members[at as usize].name)
    }

    /// "ann's meadow".
    pub(crate) fn title(&self, kingdom: u32) -> String {
        format!("{}'s {}", self.author_name(kingdom), self.kingdoms[kingdom].name)
    }

    /// The entry of a kingdom that another has signed, if there is room for it.
    fn admit_kingdom(&mut self, vm: &mut Vm, author: PeerId, name: &str) -> Option<u32> {
        if let Some(at) = self.kingdoms.find(kingdom_id(author, name)) {
            return Some(at).filter(|&at| self.kingdoms[at].author == Some(author));
        }
        let theirs = self.kingdoms.iter().filter(|(_, it)| it.author == Some(author)).count();
        if self.kingdoms.all.len() > MAX_KINGDOMS
            || theirs > 2 * founding::MAX_HOMES
            || name.len() > MAX_TITLE
        {
            return None;
        }
        let at = self.kingdoms.entry(vm, author, name);
        self.kingdoms[at].quota.memory = Account::open();
        Some(at)
    }

    pub(crate) fn own_kingdoms(&self) -> Vec<u32> {
        self.kingdoms.iter().filter(|(_, it)| it.is_home).map(|(at, _)| at).collect()
    }

    pub(crate) fn class_name(&self, vm: &Vm, class: Class) -> (KingdomId, String) {
        (
            self.kingdoms[self.kingdoms.of_space(vm.class_space(class)).unwrap_or(0)].id,
            vm.class_name(class).into(),
        )
    }

    pub(crate) fn find_class(&self, vm: &Vm, kingdom: KingdomId, name: &str) -> Option<Class> {
        vm.class_named(self.kingdoms[self.kingdoms.find(kingdom)?].space, name)
    }

    /// Compiles source of this peer's own and, if others may need it, publishes it. Gives its top level.
    pub(crate) fn compile(
        &mut self,
        vm: &mut Vm,
        kingdom: u32,
        files: Vec<SourceFile>,
        typed: bool,
    ) -> Result<Code, Vec<Error>> {
        let (unit, loaded) = self.load_own(vm, kingdom, files, typed)?;
        let main = loaded.main;
        if loaded.is_lasting || !typed {
            self.publish_unit(vm, kingdom, unit, loaded)?;
        }
        Ok(main)
    }

    fn load_own(
        &mut self,
        vm: &mut Vm,
        kingdom: u32,
        files: Vec<SourceFile>,
        typed: bool,
    ) -> Result<(Unit, Loaded), Vec<Error>> {
        let sources: Vec<_> = files.iter().map(SourceFile::to_goal).collect();
        let mut surroundings = Surroundings { world: self, typed, links: Vec::new() };
        let load = Load { typed, is_edition: !typed, ..Load::new(self.kingdoms[kingdom].space, &sources) };
        let (loaded, links) = (vm.load(load, &mut surroundings)?, surroundings.links);
        self.learn_file_names(kingdom, &files, typed);
        let name = self.kingdoms[kingdom].name.clone();
        let mut unit = Unit {
            author: self.config.peer,
            kingdom: name,
            typed,
            files,
            links,
            seal: Seal::default(),
            uncut: None,
        };
        if loaded.is_lasting || !typed {
            for at in 0..unit.files.len() {
                if let Some(cut) = redact(vm, self.kingdoms[kingdom].space, &unit.files[at]) {
                    unit.uncut.get_or_insert_with(|| unit.files.clone());
                    unit.files[at] = cut;
                }
            }
            unit.seal = self.seal("unit", &unit.digest());
        }
        Ok((unit, loaded))
    }

    fn publish_unit(
        &mut self,
        vm: &mut Vm,
        kingdom: u32,
        unit: Unit,
        mut loaded: Loaded,
    ) -> Result<(), Vec<Error>> {
        let (id, index, is_edition) =
            (self.kingdoms[kingdom].id, self.kingdoms[kingdom].chain.len(), !unit.typed);
        let (objects, reshaped) = (std::mem::take(&mut loaded.objects), std::mem::take(&mut loaded.reshaped));
        self.install(vm, kingdom, (unit, None), loaded);
        if self.audience > 0 {
            self.send_all(&self.code_message(kingdom, index as u32));
        }
        reshaped.into_iter().for_each(|reshaped| self.follow_class(vm, reshaped, is_edition));
        for global in objects {
            if let Some(frame) =
                vm.get(global).and_then(Value::as_frame).filter(|&frame| vm.tag(frame).is_none())
            {
                let id = object_id(id, vm.global_name(global).1);
                self.frames.fresh(vm, id, Some(frame)).map_err(|error| vec![error])?;
            }
            self.announce_global(vm, global);
        }
        Ok(())
    }

    /// Puts a unit at the end of a chain. This peer seals its own.
    fn install(&mut self, vm: &mut Vm, kingdom: u32, (unit, seal): (Unit, Option<Seal>), loaded: Loaded) {
        let (is_edition, Kingdom { edition, chain, .. }) = (!unit.typed, &self.kingdoms[kingdom]);
        let seal = seal.unwrap_or_else(|| self.seal("place", &(unit.digest(), edition, chain.len() as u32)));
        self.kingdoms[kingdom].seals.push(seal);
        let id = self.register(vm, unit, loaded.codes);
        self.kingdoms.order.push((kingdom, self.kingdoms[kingdom].chain.len() as u32));
        self.kingdoms[kingdom].chain.push(id);
        self.kingdoms[kingdom].is_unsaved = true;
        loaded.reshaped.into_iter().for_each(|reshaped| self.follow_class(vm, reshaped, is_edition));
    }

    fn register(&mut self, vm: &Vm, unit: Unit, codes: Vec<Code>) -> UnitId {
        let id = unit.id();
        self.save(Shelf::Code, id.0, &(&unit, &unit.uncut));
        self.kingdoms.register(vm, id, codes);
        self.kingdoms.units.insert(id, unit);
        self.kingdoms.compiled += 1;
        id
    }
}
