//! This peer's view of the world: all that the kernel keeps beside the machine, and its one step.

use goal_lang::{Class, Error, Space, Symbol, Value, Vm};

use crate::Config;
use crate::beat::Beats;
use crate::builtins;
use crate::clock::{Clock, NEVER, Time};
use crate::components::Components;
use crate::frames::Frames;
use crate::kingdom::Kingdoms;
use crate::members::Member;
use crate::outbox::Outbox;
use crate::publish::Publishing;
use crate::relations::Relations;
use crate::rules::Rules;
use crate::run::Run;
use crate::scene::Scene;
use crate::schedule::{Role, Tasks};
use crate::solids::Solids;
use crate::terminal::Prompt;

pub(crate) struct World {
    pub(crate) config: Config,
    pub(crate) prelude: Prelude,
    pub(crate) clock: Clock,
    pub(crate) out: Outbox,

    pub(crate) tasks: Tasks,
    /// The run of the task that is running.
    pub(crate) run: Run,
    pub(crate) beats: Beats,

    pub(crate) frames: Frames,
    pub(crate) relations: Relations,
    pub(crate) rules: Rules,
    pub(crate) solids: Solids,
    pub(crate) components: Components,
    pub(crate) kingdoms: Kingdoms,
    /// This peer first, then all that it has met.
    pub(crate) members: Vec<Member>,
    /// How many others are present.
    pub(crate) audience: usize,
    pub(crate) publishing: Publishing,

    pub(crate) scene: Scene,
    pub(crate) prompt: Prompt,
    pub(crate) any_failed: bool,
    pub(crate) quitting: bool,
}

/// What the kernel must know of the prelude.
pub(crate) struct Prelude {
    pub(crate) thing: Class,
    pub(crate) avatar: Class,
    pub(crate) peer: Class,
    pub(crate) mode: Symbol,
    pub(crate) appear: Symbol,
}

impl World {
    pub(crate) fn boot(config: Config) -> (Vm, Self) {
        let mut vm = Vm::new();
        let mains = builtins::install(&mut vm);
        let class = |name| vm.class_named(Space::LIBRARY, name).expect("the prelude declares it");
        let (thing, avatar, peer) = (class("Thing"), class("Avatar"), class("Peer"));
        let mut world = Self {
            prelude: Prelude { thing, avatar, peer, mode: vm.symbol("mode"), appear: vm.symbol("appear") },
            clock: Clock::default(),
            out: Outbox::default(),
            tasks: Tasks::default(),
            run: Run::default(),
            beats: Beats::default(),
            frames: Frames::default(),
            relations: Relations::default(),
            rules: Rules::default(),
            solids: Solids::new(&mut vm),
            components: Components::new(&mut vm),
            kingdoms: Kingdoms::new(&vm),
            members: Vec::new(),
            audience: 0,
            publishing: Publishing::default(),
            scene: Scene::default(),
            prompt: Prompt::default(),
            any_failed: false,
            quitting: false,
            config,
        };
        world.meet(&mut vm, world.config.peer, world.config.name.clone(), world.config.session);
        for main in mains {
            world.run_now(&mut vm, world.own_run(0), |vm| vm.start_code(main, Value::NIL, &[]).map(Some));
        }
        world.scene.learn_slots(&mut vm);
        world.call_prelude(&mut vm, world.own_run(0), "_enter", &[]);
        (vm, world)
    }

    /// Runs one of the prelude's functions now.
    pub(crate) fn call_prelude(&mut self, vm: &mut Vm, run: Run, name: &str, args: &[Value]) {
        let function = vm.lookup(Space::LIBRARY, name).expect("the prelude declares it").clone();
        self.run_now(vm, run, |vm| vm.start(&function, args).map(Some));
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
            self.prompt.has_flooded = self.prompt.has_flooded && self.is_congested();
            self.work(vm);
            next = next.min(self.keep_solids(vm));
            self.keep_rules(vm);
            self.expire_likenesses(vm);
            next = next.min(self.next_turn()).min(self.attend_prompt());
            if self.tasks.has_runnable() || self.tasks.has_held() && !self.is_congested() {
                next = self.clock.now;
            }
        }
        if self.quitting && self.prompt.awaits_top_level() {
            // However short a peer's life, its kingdoms have their first turn.
            self.work(vm);
            next = self.clock.now;
        }
        next = next.min(self.publish(vm));
        self.post_scene(vm);
        self.out.seal(self.clock.now);
        (next < NEVER).then_some(next)
    }

    /// When the next sleeper, behaviour or round of rules is due.
    pub(crate) fn next_turn(&mut self) -> Time {
        self.tasks
            .next_due(self.clock.now)
            .min(self.beats.next_due())
            .min(self.rules.next_due(self.clock.now))
    }
}
