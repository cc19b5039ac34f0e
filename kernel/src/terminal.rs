//! The terminal's side of the kernel: its lines, and what may complete one.

use goal_lang::{Ask, Code, Layout, Neighbours, Space, Value, Vm};

use crate::clock::{NEVER, Time};
use crate::kingdom::{HOME, Surroundings};
use crate::limits::{ALONE, ARRIVE, LISTEN};
use crate::members::Member;
use crate::run::Run;
use crate::schedule::{Role, Ticket};
use crate::source::SourceFile;
use crate::world::World;

/// Bytes of a line's value that are shown.
const VALUE_SHOWN: usize = 10_000;

#[derive(Default)]
pub(crate) struct Prompt {
    state: State,
    /// The top levels whose first turn has not ended, and how many more slices they are waited for.
    top_levels: Vec<(Ticket, u32)>,
    echo: bool,
    awaits_report: bool,
    /// The last line added to a queue that was too long. Others' floods do not hold the prompt.
    pub(crate) has_flooded: bool,
    has_said_alone: bool,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Starting,
    Open,
    Running(Ticket),
    /// The line has ended, but what it sent has not drained.
    Ending,
}

impl Prompt {
    pub(crate) fn await_top_level(&mut self, ticket: Ticket) {
        /// Enough to build a large kingdom, and short of keeping the user from one that spins.
        const SLICES: u32 = 200;
        self.top_levels.push((ticket, SLICES));
    }

    pub(crate) fn is_starting(&self) -> bool {
        self.state == State::Starting
    }

    pub(crate) fn awaits_top_level(&self) -> bool {
        !self.top_levels.is_empty()
    }

    pub(crate) fn top_level_yielded(&mut self, ticket: Ticket, preempted: bool) {
        self.top_levels.retain_mut(|(top_level, slices)| {
            *slices -= u32::from(*top_level == ticket);
            *top_level != ticket || preempted && *slices > 0
        });
    }
}

impl World {
    /// Tells the terminal when it may send a line, and the user when nobody is found. Gives when to look again.
    pub(crate) fn attend_prompt(&mut self) -> Time {
        let (uptime, is_visitor) = (self.clock.uptime(), !self.kingdoms[HOME].has_files);
        let mut next = NEVER;
        let waits = match self.prompt.state {
            State::Starting if is_visitor => {
                let is_awaited = |member: &Member| member.is_arriving || member.served < self.wishes.serial;
                let is_arriving = self.others().any(|at| is_awaited(&self.members[at as usize]));
                let has_arrived =
                    self.kingdoms.iter().any(|(at, it)| it.founded.is_some() && self.host_of(at).is_some());
                next = if is_arriving {
                    ARRIVE
                } else if has_arrived {
                    0
                } else {
                    LISTEN
                };
                uptime < next
            }
            State::Starting => {
                next = ARRIVE;
                !self.prompt.top_levels.is_empty() && uptime < ARRIVE
            }
            State::Ending => self.prompt.awaits_report || self.prompt.has_flooded && self.is_congested(),
            State::Open | State::Running(_) => true,
        };
        if !waits {
            (self.prompt.state, next) = (State::Open, NEVER);
            self.out.ready();
        }
        self.prompt.has_said_alone |= self.audience > 0 || self.config.safe;
        if !self.prompt.has_said_alone && uptime < ALONE {
            next = next.min(ALONE);
        } else if !std::mem::replace(&mut self.prompt.has_said_alone, true) {
            let (reach, advice) = match self.config.lan {
                true => ("the LAN", "the others need `--lan` too, and the same `--world`"),
                false => ("this machine", "to meet people on other machines, start with `--lan`"),
            };
            self.out.notice(format!(
                "nobody else is in the world \"{}\" on {reach} yet; {advice}",
                self.config.world
            ));
        }
        if next == NEVER { NEVER } else { self.clock.after_start(next) }
    }

    pub(crate) fn take_line(&mut self, vm: &mut Vm, text: String, echo: bool) {
        (self.prompt.state, self.prompt.echo, self.prompt.has_flooded) = (State::Ending, echo, false);
        self.forget_repeats();
        let started = self.compile(vm, HOME, vec![SourceFile { path: "terminal".into(), text }], true);
        match started
            .and_then(|main| Ok((main, vm.start_code(main, Value::NIL, &[]).map_err(|error| vec![error])?)))
        {
            Ok((main, id)) => {
                let ticket =
                    self.tasks.add(vm, id, Run { by_hand: true, ..self.own_run(HOME) }, Role::Line(main));
                self.tasks.queue_first(ticket);
                self.prompt.state = State::Running(ticket);
                if self.kingdoms.reference(main).is_some() {
                    self.wake_dormant(vm);
                }
            }
            Err(errors) => errors.iter().for_each(|error| self.out.error(error.render(self.config.color))),
        }
    }

    pub(crate) fn end_line(&mut self, vm: &mut Vm, main: Code, value: &Value) {
        if self.prompt.echo && !value.is_nil() {
            self.out.value(vm.excerpt(value, VALUE_SHOWN));
        }
        vm.unload(main);
        (self.prompt.state, self.prompt.has_flooded) = (State::Ending, self.tasks.flooding);
    }

    /// A user who sends to all and sees nothing move is told why.
    pub(crate) fn mind_variations(&mut self, vm: &Vm, frame: goal_lang::Frame) {
        if self.prompt.echo && self.is_line_running() && !vm.variations(frame).is_empty() {
            let name = vm.describe(frame);
            self.out.notice(format!(
                "{name} has a local variation here, which may hide this; `revert({name})` drops it"
            ));
        }
    }

    /// Whether the running task is the user's own line.
    pub(crate) fn is_line_running(&self) -> bool {
        self.tasks.running.is_some_and(|ticket| self.prompt.state == State::Running(ticket))
    }

    pub(crate) fn interrupt(&mut self, vm: &mut Vm) {
        if let State::Running(ticket) = self.prompt.state {
            self.kill(vm, ticket);
            self.out.notice("stopped".into());
        }
        if self.prompt.state == State::Ending {
            self.prompt.state = State::Open;
            self.out.ready();
        }
    }

    pub(crate) fn ask_net_report(&mut self) {
        if !self.has_network() {
            self.out.print("there is no network here".into());
        } else {
            self.prompt.awaits_report = true;
            self.out.ask_report();
        }
    }

    pub(crate) fn net_reported(&mut self, vm: &Vm, lines: Vec<String>) {
        self.prompt.awaits_report = false;
        lines.into_iter().chain(self.traffic_report(vm)).for_each(|line| _ = self.out.print(line));
    }

    /// Names, or after `.` slots, or after `<-` methods. Nothing is run to find them.
    pub(crate) fn complete(&mut self, vm: &Vm, ticket: u64, text: &str) {
        let (before, word) = split_name(text);
        let mut words: Vec<&str> = if let Some(receiver) = before.trim_end().strip_suffix("<-") {
            let value = self.peek(vm, receiver.trim_end());
            match layout_of(vm, value.as_ref()) {
                Some(layout) => layout.messages().map(|name| vm.symbol_name(name)).collect(),
                None => ["push", "pop", "insert", "remove"].into_iter().filter(|_| value.is_some()).collect(),
            }
        } else if let Some(owner) =
            before.strip_suffix('.').filter(|owner| owner.ends_with(goal_syntax::is_name_char))
        {
            let value = self.peek(vm, owner);
            match (layout_of(vm, value.as_ref()), self.space_named(vm, split_name(owner).1)) {
                (Some(layout), _) => vm.slot_names(layout).collect(),
                (None, Some(space)) => vm.names(space).collect(),
                (None, None) => ["x", "y", "z"]
                    .into_iter()
                    .filter(|_| value.as_ref().is_some_and(|it| it.as_vector().is_some()))
                    .collect(),
            }
        } else {
            let kingdoms =
                self.kingdoms.iter().map(|(_, it)| it).filter(|it| vm.names(it.space).next().is_some());
            let names = kingdoms.flat_map(|kingdom| vm.names(kingdom.space).chain([kingdom.name.as_str()]));
            names.chain(vm.names(Space::LIBRARY)).chain(goal_syntax::KEYWORDS.iter().copied()).collect()
        };
        words.retain(|it| {
            it.starts_with(word) && *it != "_relocate" && it.chars().all(goal_syntax::is_name_char)
        });
        words.sort_unstable();
        words.dedup();
        self.out.completions(ticket, before.len(), words.into_iter().map(String::from).collect());
    }

    fn space_named(&self, vm: &Vm, name: &str) -> Option<Space> {
        let answer =
            Surroundings { world: self, typed: true, links: Vec::new() }.answer(vm, Ask::Space(name));
        answer.ok().flatten().or((name == "prelude").then_some(Space::LIBRARY))
    }

    /// The top-level name that the terminal means.
    pub(crate) fn resolve(&self, vm: &Vm, name: &str) -> Option<goal_lang::Global> {
        vm.global(self.kingdoms[HOME].space, name).or_else(|| {
            let mut surroundings = Surroundings { world: self, typed: true, links: Vec::new() };
            vm.global(
                surroundings.answer(vm, Ask::Name { name, called: false }).ok()?.unwrap_or(Space::LIBRARY),
                name,
            )
        })
    }

    /// The value of the `name.slot.slot` that `text` ends with.
    fn peek(&self, vm: &Vm, text: &str) -> Option<Value> {
        let start = text.trim_end_matches(|c| c == '.' || goal_syntax::is_name_char(c)).len();
        let mut names = text[start..].trim_start_matches(['.', '-']).split('.');
        let mut value = match names.next()? {
            "me" | "sender" => self.members.first()?.frame.into(),
            name => match self.resolve(vm, name) {
                Some(global) => vm.get(global)?.clone(),
                None => vm.lookup(self.space_named(vm, name)?, names.next()?)?.clone(),
            },
        };
        for name in names {
            let frame = value.as_frame()?;
            value = vm.seen(frame, vm.living(frame).ok()?.slot(vm.known_symbol(name)?)?).clone();
        }
        Some(value)
    }
}

/// What comes before the name that `text` ends with, and that name.
fn split_name(text: &str) -> (&str, &str) {
    let start = text.trim_end_matches(goal_syntax::is_name_char).len();
    text.split_at(
        text.len() - text[start..].trim_start_matches(|c: char| c == '-' || c.is_ascii_digit()).len(),
    )
}

fn layout_of<'a>(vm: &'a Vm, value: Option<&Value>) -> Option<&'a Layout> {
    match value?.as_class() {
        Some(class) => Some(vm.layout(class)),
        None => Some(vm.living(value?.as_frame()?).ok()?),
    }
}
