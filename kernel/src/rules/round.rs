//! The upkeep of rules, in rounds. A round takes the rules from one state of the world to a later one.
//!
//! It reads what has changed. It puts each fact into the record or takes it out, and searches from that
//! fact for the rows that it may affect. With the record up to date, it judges each such row, and last it
//! fires the rules whose rows have changed. It can stop anywhere, and go on in the next step.

use std::collections::{BTreeSet, VecDeque};

use goal_lang::{Error, Value, Vm};

use super::intake::Edit;
use super::live::Present;
use super::record::Trigger;
use super::rows::Row;
use super::search::{LOOK, Search, Step};
use super::{Rule, Rules};
use crate::clock::{NEVER, TICK, Time, tick_of};
use crate::limits::{MAX_MATCHED, ROUND_COST, ROUNDS_ALLOWANCE, STEP_FUEL};
use crate::run::Run;
use crate::world::World;

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Resting,
    Reading,
    Editing,
    Joining,
    Judging,
    Firing,
}

#[derive(Default)]
pub(super) struct Round {
    phase: Phase,
    /// New rules, which have yet to look for what matches already.
    joining: Vec<u64>,
    /// The fact in hand, and the clauses that have yet to hear of it. The record has it meanwhile.
    pub(super) edit: Option<Edit>,
    triggers: Vec<Trigger>,
    /// For a rule: for rows to doubt, or with a row, for whether that one matches.
    search: Option<(u64, Search, Option<Row>)>,
    /// The rules that have doubts.
    doubting: BTreeSet<u64>,
    /// Matches that have stopped, and those that have started.
    firings: [VecDeque<(u64, Row)>; 2],
    /// Both ends of the facts that have ended, which rows may still hold.
    ended: Vec<Value>,
    /// The tick in which the last round began, and how much of its allowance rounds have used.
    tick: Time,
    used: usize,
}

impl Round {
    pub(super) fn roots(&self, visit: &mut dyn FnMut(&Value)) {
        self.ended.iter().for_each(visit);
    }
}

/// A rule that must end, and why.
type Failure = (u64, Error);

impl Rules {
    /// Whether any rule has yet to hear of a change.
    pub(crate) fn is_busy(&self) -> bool {
        self.round.phase != Phase::Resting || !self.intake.marks.is_empty() || !self.newcomers.is_empty()
    }

    pub(crate) fn next_due(&self, now: Time) -> Time {
        match self.round.phase {
            _ if !self.is_busy() => NEVER,
            Phase::Resting if self.round.used >= ROUNDS_ALLOWANCE => now.max(self.round.tick + TICK),
            _ => now,
        }
    }

    fn begin_round(&mut self, now: Time, tags: u32) {
        let round = &mut self.round;
        if std::mem::replace(&mut round.tick, tick_of(now)) != round.tick {
            round.used = 0;
        }
        round.used += ROUND_COST;
        round.joining = std::mem::take(&mut self.newcomers).into_iter().collect();
        round.phase = Phase::Reading;
        self.intake.begin(self.new_tables.drain(..), tags);
    }

    /// One small part of a round, short of firing.
    fn advance(&mut self, present: Present<'_>, fuel: &mut i64) -> Result<(), Failure> {
        *fuel -= LOOK;
        match self.round.phase {
            _ if self.round.search.is_some() => return self.search(present, fuel),
            Phase::Reading => {
                if let Some(count) = self.intake.read(&self.record, present, fuel) {
                    (self.round.used, self.round.phase) = (self.round.used + count, Phase::Editing);
                }
            }
            Phase::Editing => self.edit(fuel),
            Phase::Joining => self.join(),
            Phase::Judging => self.judge(),
            Phase::Resting | Phase::Firing => {}
        }
        Ok(())
    }

    fn edit(&mut self, fuel: &mut i64) {
        let round = &mut self.round;
        if let Some(edit) = &round.edit {
            if let Some((number, seed)) = round.triggers.pop() {
                round.search = self.all.get(&number).map(|Rule { pattern, seeds, .. }| {
                    (
                        number,
                        Search::from_fact(pattern, &seeds[seed], &edit.subject.into(), &edit.object.0),
                        None,
                    )
                });
                return;
            } else if !edit.begins {
                self.record.tables[&edit.source].remove(edit.subject, &edit.object);
            }
        }
        round.triggers.clear();
        round.edit = self.intake.next_edit(&self.record, fuel);
        match &round.edit {
            Some(edit) => {
                let table = &mut self.record.tables[&edit.source];
                match edit.begins {
                    true => table.insert(edit.subject, &edit.object),
                    false => round.ended.extend([edit.subject.into(), edit.object.0.clone()]),
                }
                round.triggers.extend(table.triggers(edit.subject, &edit.object));
                *fuel -= 4 * LOOK;
            }
            None if self.intake.is_drained() => round.phase = Phase::Joining,
            None => {}
        }
    }

    fn join(&mut self) {
        let Some(number) = self.round.joining.pop() else { return self.round.phase = Phase::Judging };
        let Some(rule) = self.all.get(&number) else { return };
        for (at, seed) in rule.seeds.iter().enumerate() {
            self.record.tables[&seed.link.source].listen(rule.filter(seed), (number, at));
        }
        self.round.search = Some((number, Search::new(&rule.pattern), None));
    }

    fn judge(&mut self) {
        let round = &mut self.round;
        let Some(&number) = round.doubting.first() else { return round.phase = Phase::Firing };
        match self.all.get_mut(&number).and_then(|rule| Some((rule.doubts.pop_first()?, &rule.pattern))) {
            Some((row, pattern)) => {
                self.kept -= pattern.width();
                round.search = Some((number, Search::for_row(pattern, &row), Some(row)));
            }
            None => drop(round.doubting.pop_first()),
        }
    }

    fn search(&mut self, present: Present<'_>, fuel: &mut i64) -> Result<(), Failure> {
        let round = &mut self.round;
        let Some((number, search, judged)) = &mut round.search else { return Ok(()) };
        let number = *number;
        let Some(rule) = self.all.get_mut(&number) else {
            round.search = None;
            return Ok(());
        };
        // The fuel that calling this took is given back, so that the last of a step's is of use.
        *fuel += LOOK;
        let is_found = match search.next(&mut self.record, fuel).map_err(|error| (number, error))? {
            Step::OutOfFuel => return Ok(()),
            step => matches!(step, Step::Found),
        };
        let width = rule.pattern.width();
        *fuel -= 4 * LOOK * width as i64;
        if let Some(row) = judged.take() {
            round.search = None;
            if if is_found { rule.matches.insert(row.clone()) } else { rule.matches.remove(&row) } {
                self.kept = if is_found { self.kept + width } else { self.kept - width };
                round.firings[usize::from(is_found)].push_back((number, row));
            }
        } else if !is_found {
            round.search = None;
        } else if rule.doubts.insert(search.row(&rule.pattern), present.vm, present.frames) {
            round.doubting.insert(number);
            self.kept += width;
            if self.kept > MAX_MATCHED {
                let largest = self.all.iter().max_by_key(|(_, rule)| rule.size()).map_or(number, |it| *it.0);
                let why = format!(
                    "the matches of all rules may hold at most {MAX_MATCHED} values, and it had the most"
                );
                return Err((largest, Error::new(why)));
            }
        }
        Ok(())
    }
}

impl World {
    /// Works on the rules for about a step's fuel. No task may be running.
    pub(crate) fn keep_rules(&mut self, vm: &mut Vm) {
        if !self.rules.queries.is_empty() {
            self.drop_orphan_queries();
        }
        let (now, limit) = (self.clock.now, self.tasks.spent + STEP_FUEL);
        while self.tasks.spent < limit && self.rules.next_due(now) <= now {
            match self.rules.round.phase {
                Phase::Resting => self.rules.begin_round(now, self.frames.tag_count()),
                Phase::Firing => self.fire_rule(vm),
                _ => {
                    let mut fuel = limit - self.tasks.spent;
                    let outcome = self.rules.advance(Present { vm, frames: &self.frames }, &mut fuel);
                    self.tasks.spent = limit - fuel;
                    outcome.unwrap_or_else(|failure| self.fail_rule(failure));
                }
            }
        }
    }

    fn fire_rule(&mut self, vm: &mut Vm) {
        let round = &mut self.rules.round;
        let which = usize::from(round.firings[0].is_empty());
        let Some((number, row)) = round.firings[which].pop_front() else {
            (round.phase, round.ended) = (Phase::Resting, Vec::new());
            return;
        };
        round.used += 1;
        self.tasks.spent += LOOK;
        let Some(rule) = self.rules.all.get_mut(&number).filter(|rule| !rule.bodies[which].is_nil()) else {
            return;
        };
        let (body, found) = (rule.bodies[which].clone(), rule.pattern.match_of(&row));
        let run = Run { time: self.clock.now, ..rule.run.child() };
        self.run_now(vm, run, |vm| vm.start(&body, &[found]).map(Some));
    }

    #[cold]
    fn fail_rule(&mut self, (number, why): Failure) {
        let Some(Rule { run, place, .. }) = self.rules.end(number) else { return };
        let error = Error::new(format!("this rule has been ended: {}", why.message()))
            .with_hint("clauses that share no variable are tried in every combination");
        self.report(&Run { recurs: false, ..run }, &place.into_iter().fold(error, Error::at));
    }
}
