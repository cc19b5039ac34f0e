//! Kingdoms and their code. Source travels, and each peer compiles it for itself.

mod travel;

use std::ops::{Index, IndexMut};

use goal_lang::{
    Ask, Class, Code, Error, FastMap, Global, Host, Load, Loaded, Neighbours, OrderedMap, Space, Value, Vm,
};
use goal_low::{CodeRef, Datum, FrameId, KingdomId, PeerId, UnitId};

use crate::clock::Time;
use crate::run::Run;
use crate::schedule::Role;
use crate::source::{Source, SourceFile};
use crate::wire::{Link, LinkKind, Message, Unit, hash, kingdom_id, mix};
use crate::world::World;

pub(crate) struct Kingdom {
    pub(crate) id: KingdomId,
    pub(crate) name: String,
    /// Nobody, for the prelude.
    pub(crate) author: Option<PeerId>,
    pub(crate) space: Space,
    /// X and Z, once it has a place; and since when, if it claims a plot there.
    pub(crate) origin: Option<[f64; 2]>,
    pub(crate) founded: Option<Time>,
    edition: u64,
    /// How many units of that edition are compiled.
    units: u32,
    /// The serial of each top-level name's first value, and that value.
    values: OrderedMap<Global, (u64, Datum)>,
}

pub(crate) struct Kingdoms {
    /// The prelude first, then this peer's own, then the others.
    all: Vec<Kingdom>,
    /// The units of the present editions, each after those that it needs.
    units: Vec<Unit>,
    /// Those of other editions, whose functions may still stand in slots.
    relics: Vec<Unit>,
    codes: FastMap<UnitId, Vec<Code>>,
    references: FastMap<Code, CodeRef>,
    last_serial: u64,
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
        let mut kingdoms = Self {
            all: Vec::new(),
            units: Vec::new(),
            relics: Vec::new(),
            codes: FastMap::default(),
            references: FastMap::default(),
            last_serial: 0,
        };
        kingdoms.add(KingdomId(0), "prelude", None, Space::LIBRARY);
        kingdoms.register(UnitId(0), vm.codes().collect());
        kingdoms
    }

    fn add(&mut self, id: KingdomId, name: &str, author: Option<PeerId>, space: Space) -> u32 {
        let values = OrderedMap::default();
        self.all.push(Kingdom {
            id,
            name: name.into(),
            author,
            space,
            origin: None,
            founded: None,
            edition: 0,
            units: 0,
            values,
        });
        self.all.len() as u32 - 1
    }

    pub(crate) fn entry(&mut self, vm: &mut Vm, author: PeerId, name: &str) -> u32 {
        let id = kingdom_id(author, name);
        self.find(id).unwrap_or_else(|| self.add(id, name, Some(author), vm.add_space()))
    }

    fn register(&mut self, unit: UnitId, codes: Vec<Code>) {
        self.references.extend(codes.iter().zip(0..).map(|(&code, index)| (code, CodeRef { unit, index })));
        self.codes.insert(unit, codes);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &Kingdom)> + Clone {
        (0..).zip(&self.all).skip(1)
    }

    pub(crate) fn find(&self, id: KingdomId) -> Option<u32> {
        self.all.iter().position(|kingdom| kingdom.id == id).map(|at| at as u32)
    }

    /// `None` for the prelude.
    pub(crate) fn of_space(&self, space: Space) -> Option<u32> {
        self.iter().find(|(_, kingdom)| kingdom.space == space).map(|(at, _)| at)
    }

    pub(crate) fn reference(&self, code: Code) -> Option<CodeRef> {
        self.references.get(&code).copied()
    }

    pub(crate) fn code(&self, reference: CodeRef) -> Option<Code> {
        self.codes.get(&reference.unit)?.get(reference.index as usize).copied()
    }

    /// The clock has leapt, so `author`'s kingdoms are younger than they seemed.
    pub(crate) fn postpone(&mut self, author: PeerId, by: Time) {
        let own = self.all.iter_mut().filter(|kingdom| kingdom.author == Some(author));
        own.filter_map(|kingdom| kingdom.founded.as_mut()).filter(|at| **at > 0).for_each(|at| *at += by);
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
        let is_mine = |kingdom: &Kingdom| kingdom.author == Some(world.config.peer);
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
    fn title(&self, kingdom: u32) -> String {
        format!("{}'s {}", self.author_name(kingdom), self.kingdoms[kingdom].name)
    }

    pub(crate) fn own_kingdoms(&self) -> Vec<u32> {
        self.kingdoms.iter().filter(|(_, it)| it.author == Some(self.config.peer)).map(|(at, _)| at).collect()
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

    /// Compiles and places this peer's kingdoms, and queues their top levels. With none, it has an empty one.
    pub(crate) fn found(&mut self, vm: &mut Vm, sources: &[Source]) -> Result<(), Vec<String>> {
        let color = self.config.color;
        if sources.is_empty() {
            self.kingdoms.entry(vm, self.config.peer, &self.config.name);
        }
        for source in sources {
            let kingdom = self.kingdoms.entry(vm, self.config.peer, &source.name);
            if self.kingdoms[kingdom].units > 0 {
                return Err(vec![
                    Error::new(format!("two kingdoms are named {}: rename one", source.name)).render(color),
                ]);
            }
            let compiled = self.compile(vm, kingdom, source.files.clone(), false);
            let main = compiled
                .map_err(|errors| errors.iter().map(|error| error.render(color)).collect::<Vec<_>>())?;
            self.settle(vm, kingdom);
            // The same seed at each start gives what the top level makes the same identities.
            let run = Run { seed: self.kingdoms[kingdom].id.0, ..self.own_run(kingdom) };
            let id = vm.start_code(main, Value::NIL, &[]).map_err(|error| vec![error.render(color)])?;
            let ticket = self.tasks.add(vm, id, run, Role::TopLevel);
            self.tasks.queue(ticket);
            self.prompt.await_top_level(ticket);
        }
        Ok(())
    }

    /// Compiles source of this peer's own and, if others may need it, publishes it. Gives its top level.
    pub(crate) fn compile(
        &mut self,
        vm: &mut Vm,
        kingdom: u32,
        files: Vec<SourceFile>,
        typed: bool,
    ) -> Result<Code, Vec<Error>> {
        let sources: Vec<_> = files.iter().map(SourceFile::to_goal).collect();
        let mut surroundings = Surroundings { world: self, typed, links: Vec::new() };
        let mut loaded =
            vm.load(Load { typed, ..Load::new(self.kingdoms[kingdom].space, &sources) }, &mut surroundings)?;
        let (links, main) = (surroundings.links, loaded.main);
        if !loaded.is_lasting && typed {
            return Ok(main);
        }
        let Kingdom { id, ref name, units: index, .. } = self.kingdoms[kingdom];
        let unit = Unit {
            author: self.config.peer,
            kingdom: name.clone(),
            edition: self.config.session,
            index,
            typed,
            files,
            links,
        };
        if self.audience > 0 {
            self.send_all(&Message::Code { unit: Some(unit.clone()), answers: false });
        }
        let objects = std::mem::take(&mut loaded.objects);
        self.install(vm, kingdom, unit, loaded);
        for global in objects {
            if let Some(frame) =
                vm.get(global).and_then(Value::as_frame).filter(|&frame| vm.tag(frame).is_none())
            {
                let id = FrameId(mix(id.0, hash(vm.global_name(global).1.as_bytes())));
                self.frames.fresh(vm, id, Some(frame)).map_err(|error| vec![error])?;
            }
            self.announce_global(vm, global);
        }
        Ok(main)
    }

    fn install(&mut self, vm: &mut Vm, kingdom: u32, unit: Unit, loaded: Loaded) {
        (self.kingdoms[kingdom].edition, self.kingdoms[kingdom].units) = (unit.edition, unit.index + 1);
        self.kingdoms.register(unit.id(), loaded.codes);
        self.kingdoms.units.push(unit);
        self.reshaped(vm, loaded.reshaped);
    }
}
