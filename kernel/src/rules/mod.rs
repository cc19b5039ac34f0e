//! Queries and rules over the conceptual graph. `docs/rules.md` says what they promise.
//!
//! One `search` serves both. A `query` runs it over the `live` world. Rules run it over a `record` of the
//! facts that they mention, which each `round` brings up to date from the marks that changes have left.

mod dense;
mod intake;
mod live;
mod pattern;
mod query;
mod reach;
mod record;
mod round;
mod rows;
mod search;

use std::collections::{BTreeMap, BTreeSet};

use goal_lang::{Call, Error, Frame, OrderedSet, Place, Result, Symbol, Value, Vm};

use self::intake::{Intake, Mark};
use self::live::Indexes;
use self::pattern::{Pattern, Seed, Source};
use self::query::Query;
use self::record::{Filter, Record};
use self::round::Round;
use self::rows::{RowSet, Rows, digest};
use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::limits::{MAX_INDEXES, MAX_RULES};
use crate::run::{Kind, Run};
use crate::schedule::Ticket;
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("Relations", "rule(pattern, started, stopped?)",
        "Calls `started(match)` for each match of the pattern, now and to come, and `stopped(match)` when one ends. \
         Either may be `nil`. Gives a handle for `end-rule`.",
        Gives(make_rule)),
    ("Relations", "end-rule(handle)", "Ends a `rule`, which fires no more. Gives whether it had not ended yet.", Gives(end_rule)),
    ("", "_begin-query(pattern)", "", Gives(World::begin_query)),
    ("", "_continue-query()", "", Gives(World::continue_query)),
];

struct Rule {
    pattern: Pattern,
    seeds: Vec<Seed>,
    /// The functions for a match that stops and for one that starts, or `nil`.
    bodies: [Value; 2],
    /// Each firing is a child of this.
    run: Run,
    place: Option<Place>,
    matches: RowSet,
    /// The rows that this round's changes may have affected.
    doubts: Rows,
}

impl Rule {
    fn size(&self) -> usize {
        (self.matches.len() + self.doubts.len()) * self.pattern.width()
    }

    fn filter(&self, seed: &Seed) -> Filter {
        let ends = [seed.link.subject, seed.link.object].map(|term| self.pattern.constants.get(term));
        ends.into_iter().flatten().find(|constant| !constant.is_nil()).map(digest)
    }
}

#[derive(Default)]
pub(crate) struct Rules {
    /// Whether any rule or index needs to hear of changes.
    is_attentive: bool,
    /// By number, which is never reused.
    all: BTreeMap<u64, Rule>,
    last_number: u64,
    /// The sum of the rules' sizes.
    kept: usize,
    /// What waits for the next round to begin.
    newcomers: BTreeSet<u64>,
    new_tables: Vec<Source>,
    record: Record,
    intake: Intake,
    round: Round,

    indexes: Indexes,
    /// The unfinished ones, by their task. A replay has no ticket.
    queries: BTreeMap<Option<Ticket>, Query>,
}

impl Rules {
    /// A script has changed a shared frame's slot. Relations are told target by target instead.
    #[inline]
    pub(crate) fn slot_written(&mut self, vm: &Vm, frame: Frame, at: usize) {
        if self.is_attentive {
            self.note_slot(vm, frame, at, false);
        }
    }

    /// A slot, which may be a relation's, has been replaced whole.
    #[inline]
    pub(crate) fn slot_replaced(&mut self, vm: &Vm, frame: Frame, at: usize) {
        if self.is_attentive {
            self.note_slot(vm, frame, at, true);
        }
    }

    fn note_slot(&mut self, vm: &Vm, frame: Frame, at: usize, is_whole: bool) {
        let Some(slot) = vm.frame_layout(frame).slots.get(at).map(|slot| slot.name) else { return };
        let is_wanted = |source: &Source| is_whole || matches!(source, Source::Slot(..));
        if self.record.sources_of(slot).first().is_some_and(is_wanted) {
            self.intake.marks.insert(Mark::Slot(frame, slot));
        }
        self.note_in_indexes(frame, Some(slot));
    }

    /// A relation, named by its hidden slot, may have begun or ended.
    #[inline]
    pub(crate) fn relation_changed(&mut self, subject: Frame, slot: Symbol, target: Frame) {
        if self.is_attentive && !self.record.sources_of(slot).is_empty() {
            self.intake.marks.insert(Mark::Target(subject, slot, target));
        }
    }

    /// A shared frame has come or gone, or its class has changed.
    #[inline]
    pub(crate) fn frame_changed(&mut self, frame: Frame) {
        if self.is_attentive {
            self.intake.marks.extend((!self.all.is_empty()).then_some(Mark::Frame(frame)));
            self.note_in_indexes(frame, None);
        }
    }

    fn note_in_indexes(&mut self, frame: Frame, slot: Option<Symbol>) {
        if !self.indexes.is_empty() {
            self.indexes.note(frame, slot);
            self.review_attention();
        }
    }

    fn review_attention(&mut self) {
        self.is_attentive = !self.all.is_empty() || !self.indexes.is_empty();
    }

    pub(crate) fn roots(&self, visit: &mut dyn FnMut(&Value)) {
        self.all
            .values()
            .flat_map(|rule| rule.bodies.iter().chain(&rule.pattern.constants))
            .for_each(&mut *visit);
        self.queries.values().for_each(|query| query.roots(visit));
        self.intake.roots(&self.record, visit);
        self.round.roots(visit);
    }

    fn add(&mut self, rule: Rule) -> Result<u64> {
        let sources = rule.seeds.iter().map(|seed| seed.link.source);
        let new: OrderedSet<_> = sources.clone().filter(|it| !self.record.tables.contains_key(it)).collect();
        if self.all.len() == MAX_RULES {
            return Err(Error::new(format!("a peer may have at most {MAX_RULES} rules"))
                .with_hint("a rule lasts until `end-rule`"));
        } else if self.record.tables.len() + new.len() > MAX_INDEXES {
            return Err(Error::new(format!(
                "a peer's rules may mention at most {MAX_INDEXES} classes, slots and relations"
            )));
        }
        self.new_tables.extend(sources.filter(|&source| self.record.join(source)));
        self.last_number += 1;
        self.newcomers.insert(self.last_number);
        self.all.insert(self.last_number, rule);
        self.review_attention();
        Ok(self.last_number)
    }

    pub(crate) fn end_those(&mut self, test: impl Fn(&Run) -> bool) {
        let numbers = self.all.iter().filter(|(_, rule)| test(&rule.run)).map(|(&number, _)| number);
        numbers.collect::<Vec<_>>().into_iter().for_each(|number| _ = self.end(number));
    }

    /// A round skips what it still holds for a rule that has gone.
    fn end(&mut self, number: u64) -> Option<Rule> {
        let rule = self.all.remove(&number)?;
        self.kept -= rule.size();
        self.newcomers.remove(&number);
        for (at, seed) in rule.seeds.iter().enumerate() {
            let source = seed.link.source;
            if self.record.leave(source, rule.filter(seed), (number, at)) {
                self.new_tables.retain(|it| *it != source);
                self.intake.forget(source);
                self.round.edit.take_if(|edit| edit.source == source);
            }
        }
        self.review_attention();
        Some(rule)
    }
}

/// A prediction makes no rule, as it starts no task: the owner's run does.
fn make_rule(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let pattern = Pattern::read(call)?;
    for at in [1, 2].into_iter().filter(|&at| call.has(at)).collect::<Vec<_>>() {
        let trial = call.vm.start(call.arg(at), &[Value::NIL]);
        let trial = trial.map_err(|_| call.refuse(at, "a function such as `fn(match) { }`"))?;
        call.vm.kill(trial);
    }
    let mut run = Run { depth: 0, lineage: 0, is_walk: false, recurs: true, ..world.run.child() };
    if run.kind == Kind::Prediction {
        return Ok(Value::NIL);
    }
    run.seed ^= world.config.session;
    let seeds = pattern.seeds();
    call.vm.charge(500 * (1 + seeds.len()));
    let (bodies, place) = ([2, 1].map(|at| call.arg(at).clone()), call.place());
    let rule =
        Rule { pattern, seeds, bodies, run, place, matches: RowSet::default(), doubts: Rows::default() };
    Ok((world.rules.add(rule)? as f64).into())
}

/// The user's line may end any rule; a kingdom's code, only its own.
fn end_rule(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    if !call.has(0) || world.run.kind == Kind::Prediction {
        return Ok(false.into());
    }
    let number = call.index(0).map_err(|_| call.refuse(0, "what `rule` gave"))? as u64;
    let is_foreign =
        world.rules.all.get(&number).is_some_and(|rule| rule.run.kingdom != world.run.in_charge());
    if is_foreign && !world.is_users_line() {
        return Err(Error::new(format!("rule {number} is another kingdom's")));
    }
    let ended = world.rules.end(number);
    call.vm.charge(ended.as_ref().map_or(0, |rule| 500 + rule.size()));
    Ok(ended.is_some().into())
}
