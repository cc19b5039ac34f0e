//! Finds a pattern's matches, and can stop for lack of fuel at any point.
//!
//! It binds one variable at a time, from whichever clause offers the fewest values given those bound so
//! far, and checks each clause as soon as all its terms are bound.

use std::rc::Rc;

use goal_lang::{Error, Result, Value, Walk};

use super::pattern::{Clause, Link, Pattern, Seed, Source, Term, Terms};
use super::reach::{Meeting, Reach};
use super::rows::{Key, Row};
use crate::limits::MAX_SEARCH;

/// Fuel for one look in an index.
pub(super) const LOOK: i64 = 10;

/// A question to an index.
#[derive(Clone, Copy)]
pub(super) enum Ask<'a> {
    ObjectsOf(&'a Value),
    SubjectsOf(&'a Value),
    Subjects,
}

/// What a search reads: the world itself, or the rules' record of it.
pub(super) trait Facts {
    fn holds(&self, source: Source, subject: &Value, object: &Value, walk: &mut Walk) -> bool;

    /// About how many answers there are.
    fn count(&mut self, source: Source, ask: Ask<'_>, fuel: &mut i64) -> usize;

    /// Adds some answers to `page`, from position `from` on, and gives the next position if there may be
    /// more. Answers about a relation are exact. Others may include some that do not hold.
    fn page(
        &mut self,
        source: Source,
        ask: Ask<'_>,
        from: usize,
        page: &mut Vec<Value>,
        fuel: &mut i64,
    ) -> Option<usize>;
}

pub(super) enum Step {
    Found,
    Ended,
    OutOfFuel,
}

pub(super) struct Search {
    clauses: Rc<[Clause]>,
    /// By term. Only those in `bound` mean anything.
    values: Vec<Value>,
    bound: Terms,
    /// A bit for each clause that holds.
    checked: u64,
    /// Two ways to match that differ in no shown term are one match.
    shown: Terms,
    choices: Vec<Choice>,
    state: State,
    spent: i64,
}

enum State {
    /// Everything checked so far holds.
    Onward,
    /// On to the next value of the latest choice.
    Back,
    Meeting(Box<Meeting>),
    /// A `not`, which holds if this finds nothing.
    Refuting(Box<Search>),
}

/// A variable, and the values that remain to be tried for it.
struct Choice {
    term: Term,
    /// What is bound and checked once it has one.
    bound: Terms,
    checked: u64,
    offer: Offer,
}

enum Offer {
    Index { link: Link, way: Way, page: Vec<Value>, next: Option<usize> },
    Reach { reach: Reach, given: usize },
}

/// Which end of a link is bound, and so which is sought.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Forward,
    Backward,
    Neither,
}

impl Way {
    fn ask(self, link: Link, values: &[Value]) -> Ask<'_> {
        match self {
            Self::Forward => Ask::ObjectsOf(&values[link.subject]),
            Self::Backward => Ask::SubjectsOf(&values[link.object]),
            Self::Neither => Ask::Subjects,
        }
    }
}

impl Search {
    fn over(clauses: Rc<[Clause]>, values: Vec<Value>, bound: Terms, shown: Terms) -> Self {
        Self {
            clauses,
            values,
            bound,
            checked: 0,
            shown,
            choices: Vec::new(),
            state: State::Onward,
            spent: 0,
        }
    }

    /// For every match.
    pub(super) fn new(pattern: &Pattern) -> Self {
        let constants = pattern.constants.iter().enumerate().filter(|(_, value)| !value.is_nil());
        let bound = constants.fold(0, |bound, (term, _)| bound | 1 << term);
        let shown = pattern.shown.iter().fold(0, |shown, (term, _)| shown | 1 << term);
        let values = pattern.constants.iter().cloned().chain([Value::NIL, Value::NIL]).collect();
        Self::over(pattern.clauses.clone(), values, bound, shown)
    }

    /// For whether `row` is a match.
    pub(super) fn for_row(pattern: &Pattern, row: &Row) -> Self {
        let mut search = Self::new(pattern);
        pattern.shown.iter().zip(row.iter()).for_each(|((term, _), key)| search.bind(*term, &key.0));
        search
    }

    /// For the rows that one fact can affect.
    pub(super) fn from_fact(pattern: &Pattern, seed: &Seed, subject: &Value, object: &Value) -> Self {
        let mut search = Self { clauses: seed.clauses.clone(), ..Self::new(pattern) };
        search.bind(seed.link.subject, subject);
        search.bind(seed.link.object, object);
        search
    }

    /// Before the first step. A term that has another value already leaves nothing to find.
    fn bind(&mut self, term: Term, value: &Value) {
        if self.bound >> term & 1 == 1 && !Walk::default().same(&self.values[term], value).unwrap_or(false) {
            self.state = State::Back;
        }
        (self.values[term], self.bound) = (value.clone(), self.bound | 1 << term);
    }

    /// The match that has just been found.
    pub(super) fn row(&self, pattern: &Pattern) -> Row {
        pattern.shown.iter().map(|(term, _)| Key(self.values[*term].clone())).collect()
    }

    /// Goes on to the next match. One match may be found more than once.
    pub(super) fn next(&mut self, facts: &mut impl Facts, fuel: &mut i64) -> Result<Step> {
        let before = *fuel;
        let step = self.run(facts, fuel);
        self.spent += before - *fuel;
        if self.spent > MAX_SEARCH {
            return Err(Error::new(format!(
                "matching this pattern took more than {MAX_SEARCH} units of fuel"
            ))
            .with_hint("clauses that share no variable are tried in every combination"));
        }
        Ok(step)
    }

    fn run(&mut self, facts: &mut impl Facts, fuel: &mut i64) -> Step {
        while *fuel > 0 {
            *fuel -= LOOK;
            match &mut self.state {
                State::Onward => {
                    if !self.check(facts, fuel) && !self.choose(facts, fuel) {
                        // Other values for the hidden variables would give the same match again.
                        while self.choices.pop_if(|choice| self.shown >> choice.term & 1 == 0).is_some() {}
                        self.state = State::Back;
                        return Step::Found;
                    }
                }
                State::Back if self.choices.is_empty() => return Step::Ended,
                State::Back => self.try_next_value(facts, fuel),
                State::Meeting(meeting) => {
                    if let Some(is_met) = meeting.step(facts, fuel) {
                        self.conclude(is_met);
                    }
                }
                // One level deep: no `not` holds another. It gets its last fuel back, or it could starve.
                State::Refuting(search) => {
                    *fuel += LOOK;
                    match search.run(facts, fuel) {
                        Step::OutOfFuel => {}
                        step => self.conclude(matches!(step, Step::Ended)),
                    }
                }
            }
        }
        Step::OutOfFuel
    }

    fn conclude(&mut self, holds: bool) {
        self.state = if holds { State::Onward } else { State::Back };
    }

    fn unchecked(&self) -> impl Iterator<Item = (usize, &Clause)> {
        self.clauses.iter().enumerate().filter(|(at, _)| self.checked >> at & 1 == 0)
    }

    /// Checks a clause whose terms are all bound, or begins to. False if there is none.
    fn check(&mut self, facts: &mut impl Facts, fuel: &mut i64) -> bool {
        let Some((at, _)) = self.unchecked().find(|(_, clause)| clause.needs() & !self.bound == 0) else {
            return false;
        };
        self.checked |= 1 << at;
        let (values, mut walk) = (&self.values, Walk::default());
        match self.clauses[at] {
            Clause::Compare(a, comparison, b) => {
                self.conclude(comparison.holds(&values[a], &values[b], &mut walk))
            }
            Clause::Fact(link) => {
                self.conclude(facts.holds(
                    link.source,
                    &values[link.subject],
                    &values[link.object],
                    &mut walk,
                ));
            }
            Clause::Path { link, may_be_empty } => {
                let meeting =
                    Meeting::new(link.source, &values[link.subject], &values[link.object], may_be_empty);
                self.state = State::Meeting(Box::new(meeting));
            }
            Clause::Not(ref inner, _) => {
                self.state =
                    State::Refuting(Box::new(Self::over(inner.clone(), values.clone(), self.bound, 0)));
            }
        }
        *fuel -= walk.steps as i64;
        true
    }

    /// Picks the next variable. False if all are bound.
    fn choose(&mut self, facts: &mut impl Facts, fuel: &mut i64) -> bool {
        /// How far a path is walked only to learn whether it is short.
        const SCOUT: usize = 1_024;
        let mut best: Option<(usize, usize, Link, Way, Option<Reach>)> = None;
        // Paths come last, so that they are scouted no further than the best of the rest.
        for (at, clause) in self.unchecked() {
            let Some(link) = clause.link() else { continue };
            let least = best.as_ref().map_or(usize::MAX, |best| best.0);
            let (way, origin) = match [link.subject, link.object].map(|term| self.bound >> term & 1 == 1) {
                [true, _] => (Way::Forward, link.subject),
                [_, true] => (Way::Backward, link.object),
                _ => (Way::Neither, link.subject),
            };
            let (count, reach) = match *clause {
                Clause::Path { may_be_empty, .. } if way != Way::Neither => {
                    let mut reach = Reach::new(link.source, way, &self.values[origin], may_be_empty);
                    (reach.scout(least.min(SCOUT), facts, fuel), Some(reach))
                }
                _ => (facts.count(link.source, way.ask(link, &self.values), fuel), None),
            };
            *fuel -= LOOK;
            if count < least {
                best = Some((count, at, link, way, reach));
            }
            if count <= 1 {
                break;
            }
        }
        let Some((_, at, link, way, reach)) = best else { return false };
        let term = if way == Way::Forward { link.object } else { link.subject };
        let checked = self.checked | u64::from(reach.is_some()) << at;
        let offer = match reach {
            Some(reach) => Offer::Reach { reach, given: 0 },
            None => Offer::Index { link, way, page: Vec::new(), next: Some(0) },
        };
        self.choices.push(Choice { term, bound: self.bound | 1 << term, checked, offer });
        self.state = State::Back;
        true
    }

    /// Binds the latest choice's next value, or fetches more, or gives the choice up.
    fn try_next_value(&mut self, facts: &mut impl Facts, fuel: &mut i64) {
        let Some(choice) = self.choices.last_mut() else { return };
        let value = match &mut choice.offer {
            Offer::Index { link, way, page, next } => match *next {
                Some(from) if page.is_empty() => {
                    *next = facts.page(link.source, way.ask(*link, &self.values), from, page, fuel);
                    return;
                }
                _ => page.pop(),
            },
            Offer::Reach { reach, given } => match reach.get(*given) {
                None if reach.grow(facts, fuel) => return,
                frame => {
                    *given += 1;
                    frame.map(Value::from)
                }
            },
        };
        match value {
            Some(value) => {
                (self.values[choice.term], self.bound, self.checked) = (value, choice.bound, choice.checked);
                self.state = State::Onward;
            }
            None => drop(self.choices.pop()),
        }
    }

    /// Every value that may yet be part of a match.
    pub(super) fn roots(&self, visit: &mut dyn FnMut(&Value)) {
        self.values.iter().for_each(&mut *visit);
        for choice in &self.choices {
            match &choice.offer {
                Offer::Index { page, .. } => page.iter().for_each(&mut *visit),
                Offer::Reach { reach, given } => {
                    (*given..).map_while(|at| reach.get(at)).for_each(|frame| visit(&frame.into()));
                }
            }
        }
    }
}
