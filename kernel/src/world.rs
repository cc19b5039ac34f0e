//! This peer's view of the world: all that the kernel keeps beside the machine, and its one step.

use goal_lang::{Class, Error, FastMap, OrderedSet, Space, Symbol, Value, Vm};
use goal_low::{FrameId, PeerId};

use crate::agent::Agent;
use crate::assets::Assets;
use crate::beat::Beats;
use crate::builtins;
use crate::clock::{Clock, NEVER, Time};
use crate::components::Components;
use crate::convoy::Convoy;
use crate::errands::Errands;
use crate::frames::Frames;
use crate::kingdom::Kingdoms;
use crate::maps::Maps;
use crate::members::{ME, Member};
use crate::outbox::Outbox;
use crate::owners::{Graves, Losses, Orphans, Owners, Sectors};
use crate::physics::Physics;
use crate::publish::Publishing;
use crate::receipts::Receipts;
use crate::record::{Recording, Replay};
use crate::relations::Relations;
use crate::remake::Kept;
use crate::rules::Rules;
use crate::run::Run;
use crate::save::Saving;
use crate::scene::Scene;
use crate::schedule::{Role, Tasks};
use crate::send::Shown;
use crate::solids::Solids;
use crate::terminal::Prompt;
use crate::trust::Trust;
use crate::view::{Grid, Ranges, Sites, Topic, Wishes};
use crate::window::Window;
use crate::workbench::{Profile, Traces};
use crate::{Config, Tape};

pub(crate) struct World {
    pub(crate) config: Config,
    pub(crate) prelude: Prelude,
    pub(crate) clock: Clock,
    pub(crate) out: Outbox,

    pub(crate) tasks: Tasks,
    /// The run of the task that is running.
    pub(crate) run: Run,
    /// The write that is being made gives a slot its first value. The frame that is being made was there before.
    pub(crate) is_initial: bool,
    pub(crate) kept: Option<Kept>,
    /// The frames that this peer's top levels have found, or whose `init` has made others, with their lives.
    pub(crate) makers: OrderedSet<(FrameId, u32)>,
    pub(crate) beats: Beats,

    pub(crate) frames: Frames,
    pub(crate) relations: Relations,
    pub(crate) rules: Rules,
    pub(crate) solids: Solids,
    pub(crate) physics: Physics,
    pub(crate) components: Components,
    pub(crate) kingdoms: Kingdoms,
    /// This peer first, then all that it has met.
    pub(crate) members: Vec<Member>,
    pub(crate) positions: FastMap<PeerId, u32>,
    /// How many others are present; the number of the next departure; and those with messages waiting.
    pub(crate) audience: usize,
    pub(crate) departures: u32,
    pub(crate) speakers: OrderedSet<u32>,
    /// The uptimes at which this peer next tells its time, and looks over its predictions.
    pub(crate) clock_due: Time,
    pub(crate) overlays_due: Time,

    pub(crate) publishing: Publishing,
    pub(crate) convoy: Convoy,
    pub(crate) errands: Errands,
    pub(crate) receipts: Receipts,
    pub(crate) shown: Shown,
    pub(crate) grid: Grid,
    pub(crate) sites: Sites,
    pub(crate) wishes: Wishes,
    pub(crate) ranges: Ranges,
    pub(crate) owners: Owners,
    pub(crate) orphans: Orphans,
    pub(crate) sectors: Sectors,
    pub(crate) graves: Graves,
    pub(crate) losses: Losses,
    pub(crate) saving: Saving,
    pub(crate) trust: Trust,
    pub(crate) maps: Maps,
    pub(crate) agent: Agent,
    pub(crate) recording: Option<Box<Recording>>,
    pub(crate) replay: Replay,

    pub(crate) assets: Assets,
    pub(crate) scene: Scene,
    pub(crate) prompt: Prompt,
    pub(crate) window: Window,
    pub(crate) traces: Traces,
    pub(crate) profile: Option<Box<Profile>>,
    pub(crate) any_failed: bool,
    pub(crate) quitting: bool,
}

/// What the kernel must know of the prelude.
pub(crate) struct Prelude {
    pub(crate) thing: Class,
    pub(crate) avatar: Class,
    pub(crate) proxy: Class,
    pub(crate) peer: Class,
    pub(crate) part: Class,
    pub(crate) group: Class,
    /// The classes whose frames are in view everywhere.
    pub(crate) placeless: [Class; 3],
    pub(crate) mode: Symbol,
    pub(crate) appear: Symbol,

    pub(crate) movable: Symbol,
    pub(crate) pos: Symbol,
    pub(crate) radius: Symbol,
    /// The method of a frame that has a place.
    pub(crate) relocate: Symbol,
}

impl World {
    pub(crate) fn boot(config: Config) -> (Vm, Self) {
        let mut vm = Vm::new();
        let mains = builtins::install(&mut vm);
        let class = |name| vm.class_named(Space::LIBRARY, name).expect("the prelude declares it");
        let [thing, avatar, proxy, peer, part, group, component] =
            ["Thing", "Avatar", "Proxy", "Peer", "Part", "Group", "Component"].map(class);
        let [mode, appear, movable, pos, radius, relocate] =
            ["mode", "appear", "movable", "pos", "radius", "_relocate"].map(|name| vm.symbol(name));
        let placeless = [peer, group, component];
        let mut world = Self {
            prelude: Prelude {
                thing,
                avatar,
                proxy,
                peer,
                part,
                group,
                placeless,
                mode,
                appear,
                movable,
                pos,
                radius,
                relocate,
            },
            clock: Clock::default(),
            out: Outbox::default(),
            tasks: Tasks::default(),
            run: Run::default(),
            is_initial: false,
            kept: None,
            makers: OrderedSet::default(),
            beats: Beats::default(),
            frames: Frames::default(),
            relations: Relations::default(),
            rules: Rules::default(),
            solids: Solids::new(&mut vm),
            physics: Physics::new(&mut vm),
            components: Components::new(&mut vm),
            kingdoms: Kingdoms::new(&vm),
            members: Vec::new(),
            positions: FastMap::default(),
            audience: 0,
            departures: crate::owners::START + 1,
            speakers: OrderedSet::default(),
            clock_due: 0,
            overlays_due: NEVER,
            publishing: Publishing::default(),
            convoy: Convoy::default(),
            errands: Errands::default(),
            receipts: Receipts::default(),
            shown: Shown::default(),
            grid: Grid::default(),
            sites: Sites::default(),
            wishes: Wishes::default(),
            ranges: Ranges::default(),
            owners: Owners::default(),
            orphans: Orphans::default(),
            sectors: Sectors::default(),
            graves: Graves::default(),
            losses: Losses::default(),
            saving: Saving::default(),
            trust: Trust::default(),
            maps: Maps::default(),
            agent: Agent::default(),
            recording: (config.tape == Tape::Recording).then(Box::default),
            replay: Replay::default(),
            assets: Assets::default(),
            scene: Scene::default(),
            prompt: Prompt::default(),
            window: Window::default(),
            traces: Traces::default(),
            profile: None,
            any_failed: false,
            quitting: false,
            config,
        };
        world.out.window.is_expected = world.config.display;
        world.meet(&mut vm, world.config.peer, &world.config.name.clone(), world.config.session);
        world.record_attendance(ME, true);
        world.wish(Topic::Host, world.config.hosts);
        let me = vm.tag(world.members[ME as usize].frame).expect("every member's frame is shared");
        world.make_own(&mut vm, me);
        for main in mains {
            world.run_now(&mut vm, world.own_run(0), |vm| vm.start_code(main, Value::NIL, &[]).map(Some));
        }
        world.call_prelude(&mut vm, world.own_run(0), "_enter", &[]);
        (vm, world)
    }

    /// Runs one of the prelude's functions now.
    pub(crate) fn call_prelude(&mut self, vm: &mut Vm, run: Run, name: &str, args: &[Value]) {
        let function = vm.lookup(Space::LIBRARY, name).expect("the prelude declares it").clone();
        self.run_now(vm, run, |vm| vm.start(&function, args).map(Some));
    }

    /// For when the kernel may be in the middle of a built-in or of a message.
    pub(crate) fn call_prelude_later(&mut self, vm: &mut Vm, run: Run, name: &str, args: &[Value]) {
        let function = vm.lookup(Space::LIBRARY, name).expect("the prelude declares it").clone();
        let started = vm.start(&function, args).map(Some);
        self.queue_task(vm, run, started);
    }

    /// False under `orbi exec`, where no frame needs a place.
    pub(crate) fn has_network(&self) -> bool {
        !self.config.world.is_empty()
    }

    /// Gives the first slice to a task that `start` makes, if it makes one.
    pub(crate) fn run_now(
        &mut self,
        vm: &mut Vm,
        run: Run,
        start: impl FnOnce(&mut Vm) -> Result<Option<goal_lang::TaskId>, Error>,
    ) {
        match start(vm) {
            Ok(Some(id)) => {
                let ticket = self.tasks.add(vm, id, run, Role::Plain);
                self.turn(vm, ticket);
            }
            Ok(None) => {}
            Err(error) => self.report(&run, &error),
        }
    }

    /// A bounded amount of everything. Gives the time of the next thing to do.
    pub(crate) fn step(&mut self, vm: &mut Vm) -> Option<Time> {
        let mut next = NEVER;
        if !self.quitting {
            next = self.serve_inboxes(vm);
            // Before the tasks that were held back fill the queues again.
            self.forget_drained_floods();
            self.work(vm);
            self.keep_physics(vm);
            next = next.min(self.keep_solids(vm));
            self.keep_rules(vm);
            next = next.min(self.tend_maps(vm));
            self.attend_agent(vm);
            next = next.min(self.keep_house(vm));
            next = next.min(self.next_turn()).min(self.attend_prompt()).min(self.tend_inspector(vm));
            if self.tasks.has_runnable() || self.tasks.has_held() && !self.is_congested() {
                next = self.clock.now;
            }
        }
        if self.quitting && self.prompt.awaits_top_level() {
            // However short a peer's life, its kingdoms have their first turn.
            self.work(vm);
            next = self.clock.now;
        }
        next = next.min(self.publish(vm)).min(self.end_convoy(vm));
        next = next.min(self.tend_assets(vm));
        let saving = self.tend_save(vm).min(self.tend_recording(vm, next > self.clock.now));
        self.post_scene(vm);
        self.out.seal(self.clock.now);
        Some(next.min(self.clock.after_start(saving))).filter(|&next| next < NEVER)
    }

    /// Sees to who owns and holds what. Gives when to do so again.
    fn keep_house(&mut self, vm: &mut Vm) -> Time {
        self.expire_likenesses(vm);
        self.tend_orphans(vm);
        let due = [
            self.tend_overlays(vm),
            self.close_sites(),
            self.tell_time(),
            self.tend_quotas(vm),
            self.tend_disputes(vm),
            self.tend_sectors(vm),
        ];
        self.locate_frames(vm);
        self.announce_charters(vm);
        self.follow_view(vm);

        self.announce_wishes();
        let has_more = self.tend_tenures(vm);
        let due = due.into_iter().fold(self.tend_errands(vm), Time::min).min(self.orphans.due());
        self.level_graves();
        self.shown.age(self.clock.uptime());
        self.forget_frames(vm);
        if has_more || self.grid.is_busy() || vm.is_collecting() {
            self.clock.now
        } else {
            self.clock.after_start(due)
        }
    }

    /// When the next sleeper, behaviour, step of physics or round of rules is due.
    pub(crate) fn next_turn(&mut self) -> Time {
        self.tasks
            .next_due(self.clock.now)
            .min(self.beats.next_due())
            .min(self.physics.next_due(self.clock.now))
            .min(self.rules.next_due(self.clock.now))
    }
}
