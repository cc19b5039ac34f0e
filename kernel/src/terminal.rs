//! Typed lines, from the terminal and from the window, and what may complete one.

use std::ops::{Index, IndexMut};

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

/// Where a line is typed. Each runs one at a time, and alone gets that line's prints, value and error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Desk {
    Terminal,
    Console,
    /// A slot's new value, as an expression.
    Inspector,
    /// A program's, whose outcome goes to the prelude.
    Agent,
}

const DESKS: [Desk; 4] = [Desk::Terminal, Desk::Console, Desk::Inspector, Desk::Agent];

#[derive(Default)]
pub(crate) struct Prompt {
    lines: [Line; DESKS.len()],
    /// The terminal has been told that it may send its first line.
    has_started: bool,
    /// The top levels whose first turn has not ended, and how many more slices they are waited for.
    top_levels: Vec<(Ticket, u32)>,
    has_said_alone: bool,
}

#[derive(Default)]
pub(crate) struct Line {
    state: State,
    echo: bool,
    awaits_report: bool,
    /// The last line added to a queue that was too long. Others' floods do not hold the prompt.
    has_flooded: bool,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Open,
    Running(Ticket, Code),
    /// The line has ended, but what it sent has not drained.
    Ending,
}

impl Index<Desk> for Prompt {
    type Output = Line;

    fn index(&self, desk: Desk) -> &Line {
        &self.lines[desk as usize]
    }
}

impl IndexMut<Desk> for Prompt {
    fn index_mut(&mut self, desk: Desk) -> &mut Line {
        &mut self.lines[desk as usize]
    }
}

impl Prompt {
    pub(crate) fn desk_of(&self, ticket: Ticket) -> Option<Desk> {
        DESKS.into_iter().find(|&desk| matches!(self[desk].state, State::Running(line, _) if line == ticket))
    }

    pub(crate) fn is_running(&self, desk: Desk) -> bool {
        matches!(self[desk].state, State::Running(..))
    }

    pub(crate) fn await_top_level(&mut self, ticket: Ticket) {
        /// Enough to build a large kingdom, and short of keeping the user from one that spins.
        const SLICES: u32 = 200;
        self.top_levels.push((ticket, SLICES));
    }

    pub(crate) fn is_starting(&self) -> bool {
        !self.has_started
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
        let waits = match self.prompt.has_started {
            true => true,
            false if is_visitor => {
                let is_awaited = |member: &Member| member.is_arriving || member.served < self.wishes.serial;
                let is_arriving = self.others().any(|at| is_awaited(&self.members[at as usize]));
                let has_arrived =
                    self.kingdoms.iter().any(|(at, it)| it.founded.is_some() && self.host_of(at).is_some());
                next = if is_arriving {
                    ARRIVE
                } else if has_arrived {
                    0
                } else if self.config.links {
                    ARRIVE
                } else {
                    LISTEN
                };
                uptime < next
            }
            false => {
                next = ARRIVE;
                !self.prompt.top_levels.is_empty() && uptime < ARRIVE
            }
        };
        if !waits {
            (self.prompt.has_started, next) = (true, NEVER);
            self.out.ready(Desk::Terminal);
        }
        for desk in DESKS {
            let line = &self.prompt[desk];
            let is_held =
                || line.awaits_report || self.is_filing() || line.has_flooded && self.is_congested();
            if line.state == State::Ending && !is_held() {
                self.prompt[desk].state = State::Open;
                self.out.ready(desk);
            }
        }
        self.prompt.has_said_alone |= self.audience > 0 || self.config.safe;
        let alone = ALONE[usize::from(self.config.links)];
        if !self.prompt.has_said_alone && uptime < alone {
            next = next.min(alone);
        } else if !std::mem::replace(&mut self.prompt.has_said_alone, true) {
            let (reach, advice) = match self.config.lan {
                _ if self.config.links => ("its links", "the others need the same `--world` and `--key`"),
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

    pub(crate) fn forget_drained_floods(&mut self) {
        if self.prompt.lines.iter().any(|line| line.has_flooded) && !self.is_congested() {
            self.prompt.lines.iter_mut().for_each(|line| line.has_flooded = false);
        }
    }

    /// A line that is still running at that desk is stopped first.
    pub(crate) fn take_line(&mut self, vm: &mut Vm, desk: Desk, text: String, echo: bool) {
        if let State::Running(ticket, _) = self.prompt[desk].state {
            self.kill(vm, ticket);
        }
        self.prompt.has_started |= desk == Desk::Terminal;
        self.prompt[desk] = Line { state: State::Ending, echo, ..Line::default() };
        self.forget_repeats();
        let started = self.compile(vm, HOME, vec![SourceFile { path: "terminal".into(), text }], true);
        match started
            .and_then(|main| Ok((main, vm.start_code(main, Value::NIL, &[]).map_err(|error| vec![error])?)))
        {
            Ok((main, id)) => {
                let ticket =
                    self.tasks.add(vm, id, Run { by_hand: true, ..self.own_run(HOME) }, Role::Line(main));
                self.tasks.queue_first(ticket);
                self.prompt[desk].state = State::Running(ticket, main);
                if self.kingdoms.reference(main).is_some() {
                    self.wake_dormant(vm);
                }
            }
            Err(errors) => {
                errors.iter().for_each(|error| self.out.error_at(Some(desk), error.render(self.config.color)))
            }
        }
    }

    pub(crate) fn end_line(&mut self, vm: &mut Vm, main: Code, value: &Value) {
        let runs_it =
            |desk: &Desk| matches!(self.prompt[*desk].state, State::Running(_, code) if code == main);
        if let Some(desk) = DESKS.into_iter().find(runs_it) {
            if desk == Desk::Agent {
                self.end_agents_line(vm, value);
            } else if self.prompt[desk].echo && !value.is_nil() {
                match desk {
                    Desk::Inspector => self.give_window(vm, value),
                    _ => self.out.value(desk, vm.excerpt(value, VALUE_SHOWN)),
                }
            }
            (self.prompt[desk].state, self.prompt[desk].has_flooded) = (State::Ending, self.tasks.flooding);
        }
        vm.unload(main);
    }

    /// A user who sends to all and sees nothing move is told why.
    pub(crate) fn mind_variations(&mut self, vm: &Vm, frame: goal_lang::Frame) {
        let desk = self.running_desk().filter(|&desk| self.prompt[desk].echo);
        if desk.is_some() && !vm.variations(frame).is_empty() {
            let name = vm.describe(frame);
            self.out.notice_at(
                desk,
                format!("{name} has a local variation here, which may hide this; `revert({name})` drops it"),
            );
        }
    }

    /// Where the running task was typed, if it is the user's own line.
    pub(crate) fn running_desk(&self) -> Option<Desk> {
        self.prompt.desk_of(self.tasks.running?)
    }

    pub(crate) fn is_line_running(&self) -> bool {
        self.running_desk().is_some()
    }

    /// The same, and no other person's code has led here.
    pub(crate) fn is_users_line(&self) -> bool {
        self.is_line_running() && self.run.strangers[0] == 0
    }

    pub(crate) fn interrupt(&mut self, vm: &mut Vm, desk: Desk) {
        if let State::Running(ticket, _) = self.prompt[desk].state {
            self.kill(vm, ticket);
            if desk != Desk::Agent {
                self.out.notice_at(Some(desk), "stopped".into());
            }
        }
        if self.prompt[desk].state == State::Ending {
            self.prompt[desk].state = State::Open;
            self.out.ready(desk);
        }
    }

    pub(crate) fn ask_net_report(&mut self) {
        let desk = self.running_desk().unwrap_or(Desk::Terminal);
        if !self.has_network() {
            self.out.print(Some(desk), "there is no network here".into());
        } else {
            self.prompt[desk].awaits_report = true;
            self.out.ask_report();
        }
    }

    pub(crate) fn net_reported(&mut self, vm: &Vm, mut lines: Vec<String>) {
        lines.extend(self.traffic_report(vm));
        for desk in DESKS {
            if std::mem::take(&mut self.prompt[desk].awaits_report) {
                lines.iter().for_each(|line| _ = self.out.print(Some(desk), line.clone()));
            }
        }
    }

    /// Names, or after `.` slots, or after `<-` methods. Nothing is run to find them. Gives the byte from which
    /// each may replace `text`.
    pub(crate) fn complete(&self, vm: &Vm, text: &str) -> (usize, Vec<String>) {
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
            it.starts_with(word)
                && (!it.starts_with('_') || word.starts_with('_'))
                && it.chars().all(goal_syntax::is_name_char)
        });
        words.sort_unstable();
        words.dedup();
        (before.len(), words.into_iter().map(String::from).collect())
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
    pub(crate) fn peek(&self, vm: &Vm, text: &str) -> Option<Value> {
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
