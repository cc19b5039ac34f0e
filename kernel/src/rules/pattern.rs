//! From a Goal value to a checked pattern.

use std::cmp::Ordering;
use std::rc::Rc;

use goal_lang::{Call, Class, Error, Map, Result, Space, Symbol, Value, Vm, Walk};

use super::rows::Row;
use crate::limits::MAX_CLAUSES;
use crate::relations;

/// A variable or a constant, by its position in the pattern. A constant is a term that starts bound.
pub(super) type Term = usize;

/// A bit for each term.
pub(super) type Terms = u128;

// Two terms a clause, and two for the ends of a changed link.
const _: () = assert!(2 * MAX_CLAUSES + 2 <= Terms::BITS as usize);

/// Where facts come from. Each fact joins a frame, its subject, to a value, its object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// The object is the class itself.
    Class(Class),
    /// As code of this space may read it.
    Slot(Symbol, Space),
    /// By its hidden slot.
    Relation(Symbol),
}

impl Source {
    pub(super) fn slot(self) -> Option<Symbol> {
        match self {
            Self::Class(_) => None,
            Self::Slot(name, _) | Self::Relation(name) => Some(name),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) subject: Term,
    pub(super) source: Source,
    pub(super) object: Term,
}

#[derive(Clone, Copy)]
pub(super) enum Comparison {
    Same(bool),
    Order(fn(Ordering) -> bool),
}

impl Comparison {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "==" => Self::Same(true),
            "!=" => Self::Same(false),
            "<" => Self::Order(Ordering::is_lt),
            "<=" => Self::Order(Ordering::is_le),
            ">" => Self::Order(Ordering::is_gt),
            ">=" => Self::Order(Ordering::is_ge),
            _ => return None,
        })
    }

    /// Values with no order between them do not match: anybody's frame may have a slot of that name.
    pub(super) fn holds(self, a: &Value, b: &Value, walk: &mut Walk) -> bool {
        match self {
            Self::Same(wanted) => walk.same(a, b).unwrap_or(false) == wanted,
            Self::Order(test) => walk.order(a, b).ok().flatten().is_some_and(test),
        }
    }
}

#[derive(Clone)]
pub(super) enum Clause {
    Compare(Term, Comparison, Term),
    Fact(Link),
    /// One step or more along a relation or, if `may_be_empty`, none.
    Path {
        link: Link,
        may_be_empty: bool,
    },
    /// With the terms that it shares with the rest of the pattern. It holds no other `Not`.
    Not(Rc<[Clause]>, Terms),
}

impl Clause {
    /// The terms that must be bound before it can be checked.
    pub(super) fn needs(&self) -> Terms {
        match *self {
            Self::Compare(a, _, b) => 1 << a | 1 << b,
            Self::Fact(link) | Self::Path { link, .. } => 1 << link.subject | 1 << link.object,
            Self::Not(_, shared) => shared,
        }
    }

    pub(super) fn link(&self) -> Option<Link> {
        match *self {
            Self::Fact(link) | Self::Path { link, .. } => Some(link),
            Self::Compare(..) | Self::Not(..) => None,
        }
    }
}

/// The order in which a search checks them.
fn cheapest_first(mut clauses: Vec<Clause>) -> Rc<[Clause]> {
    clauses.sort_by_key(|clause| match clause {
        Clause::Compare(..) => 0,
        Clause::Fact(_) => 1,
        Clause::Path { .. } => 2,
        Clause::Not(..) => 3,
    });
    clauses.into()
}

pub(super) struct Pattern {
    pub(super) clauses: Rc<[Clause]>,
    /// By term: a constant's value, or `nil` for a variable.
    pub(super) constants: Vec<Value>,
    /// The variables that a match holds, with its keys for them.
    pub(super) shown: Vec<(Term, Value)>,
}

/// How to find the matches that one new or ended fact can affect, through one clause.
pub(super) struct Seed {
    pub(super) clauses: Rc<[Clause]>,
    /// The terms that take the fact's subject and object.
    pub(super) link: Link,
}

impl Pattern {
    /// Reads the call's first argument.
    pub(super) fn read(call: &mut Call<'_>) -> Result<Self> {
        let written = call.arg(0).as_list().unwrap_or_default();
        if written.first().is_none_or(|first| first.as_list().is_none()) {
            let given = call.vm.excerpt(call.arg(0), 200);
            return Err(Error::new(format!("a pattern is a list of clauses, each a list, not {given}"))
                .with_hint("one clause alone is written [[\"?a\", \"member-of\", \"?b\"]]"));
        }
        let mut reader = Reader { space: call.space(), vm: call.vm, terms: Vec::new(), count: 0 };
        let (clauses, found) = reader.group(written, None)?;
        let shown = reader.terms.iter().enumerate().filter(|(term, _)| found >> term & 1 == 1);
        let shown =
            shown.filter_map(|(term, (name, _))| Some((term, name.filter(|it| !it.starts_with('_'))?)));
        let shown = shown.map(|(term, name)| (term, name.into())).collect();
        reader.vm.charge(100 * reader.count);
        Ok(Self { clauses, shown, constants: reader.terms.into_iter().map(|(_, value)| value).collect() })
    }

    /// What a script gets for a row.
    pub(super) fn match_of(&self, row: &Row) -> Value {
        let mut map = Map::default();
        for ((_, name), key) in self.shown.iter().zip(row.iter()) {
            // A string is always a key, and they are few.
            let _ = map.insert(name, key.0.clone());
        }
        map.into()
    }

    /// The values that one match counts for, against the limit.
    pub(super) fn width(&self) -> usize {
        self.shown.len().max(1)
    }

    /// One for each clause that reads the world. A seed leaves out every `not`, and where the clause is
    /// inside one, asks that its contents hold. Searched while the fact stands, it so finds every match
    /// whose truth the fact decides, either way, and perhaps some more.
    pub(super) fn seeds(&self) -> Vec<Seed> {
        let plain: Vec<_> =
            self.clauses.iter().filter(|it| !matches!(it, Clause::Not(..))).cloned().collect();
        let mut seeds: Vec<_> = (0..plain.len()).filter_map(|at| self.seed(plain.clone(), at)).collect();
        for clause in self.clauses.iter() {
            if let Clause::Not(inner, _) = clause {
                seeds.extend((0..inner.len()).filter_map(|at| self.seed([inner, &plain[..]].concat(), at)));
            }
        }
        seeds
    }

    fn seed(&self, mut clauses: Vec<Clause>, at: usize) -> Option<Seed> {
        let mut link = clauses[at].link()?;
        if let Clause::Path { .. } = clauses.remove(at) {
            // A path through the changed step is a path to its start, and one from its end.
            let (start, end) = (self.constants.len(), self.constants.len() + 1);
            let halves = [Link { object: start, ..link }, Link { subject: end, ..link }];
            clauses.extend(halves.map(|link| Clause::Path { link, may_be_empty: true }));
            (link.subject, link.object) = (start, end);
        }
        Some(Seed { clauses: cheapest_first(clauses), link })
    }
}

struct Reader<'a> {
    vm: &'a mut Vm,
    space: Space,
    /// A variable's name, or a constant's value.
    terms: Vec<(Option<&'a str>, Value)>,
    count: usize,
}

impl<'a> Reader<'a> {
    /// A pattern's clauses or, given the terms that those find, a `not`'s. Gives the terms found too.
    fn group(&mut self, written: &'a [Value], outer: Option<Terms>) -> Result<(Rc<[Clause]>, Terms)> {
        self.count += written.len();
        if self.count > MAX_CLAUSES {
            return Err(Error::new(format!("a pattern may have at most {MAX_CLAUSES} clauses")));
        }
        let (denials, plain): (Vec<_>, Vec<_>) = written.iter().partition(|it| denied(it).is_some());
        let mut clauses = plain.iter().map(|it| self.clause(it)).collect::<Result<Vec<_>>>()?;
        let links = clauses.iter().filter(|clause| clause.link().is_some());
        let found = links.fold(outer.unwrap_or(0), |found, clause| found | clause.needs());
        for (clause, written) in clauses.iter().zip(plain) {
            let mut lacking =
                self.terms.iter().enumerate().filter(|it| (clause.needs() & !found) >> it.0 & 1 == 1);
            if let Some(name) = lacking.find_map(|(_, term)| term.0) {
                let error = self.fault(written, &format!("compares `?{name}`, which no clause finds"));
                return Err(error.with_hint("a variable gets its values from a relation, a slot or \"is-a\""));
            }
        }
        for denial in denials {
            let inner = denied(denial).unwrap_or_default();
            if outer.is_some() {
                return Err(self.fault(denial, "is a \"not\" within a \"not\", which a pattern cannot have"));
            } else if inner.is_empty() {
                return Err(self.fault(denial, "needs one clause or more after \"not\""));
            }
            let (inner, _) = self.group(inner, Some(found))?;
            let shared = inner.iter().fold(0, |terms, clause| terms | clause.needs()) & found;
            clauses.push(Clause::Not(inner, shared));
        }
        Ok((cheapest_first(clauses), found))
    }

    fn clause(&mut self, written: &'a Value) -> Result<Clause> {
        const LONGEST_NAME: usize = 256;
        let Some([left, verb, right]) = written.as_list() else {
            let error = self.fault(written, "is not a list of three parts");
            return Err(error.with_hint("write [subject, verb, object], or [\"not\", clause, ...]"));
        };
        let verb = verb.as_text().unwrap_or_default();
        let (subject, object) = (self.term(written, left)?, self.term(written, right)?);
        if let Some(comparison) = Comparison::named(verb) {
            return Ok(Clause::Compare(subject, comparison, object));
        }
        let (slot, path) = (verb.strip_prefix('.'), verb.strip_suffix('+'));
        let name = slot.or(path).unwrap_or(verb);
        let is_name = (1..=LONGEST_NAME).contains(&name.len())
            && !name.starts_with(['~', '?', '=', '<', '>', '!'])
            && !name.ends_with('+');
        let is_frame = |term: Term| self.terms[term].0.is_some() || self.terms[term].1.as_frame().is_some();
        let source = if !is_name {
            return Err(self.fault(written, "has no verb in the middle").with_hint(
                "a verb is \"is-a\", a \"relation\", a transitive \"relation+\", a \".slot\", or == != < <= > >=",
            ));
        } else if !is_frame(subject) {
            return Err(self.fault(written, "must start with a frame or a \"?variable\""));
        } else if verb == "is-a" {
            Source::Class(right.as_class().ok_or_else(|| self.fault(written, "must end with a class"))?)
        } else if slot.is_some() {
            Source::Slot(self.vm.symbol(name), self.space)
        } else if is_frame(object) {
            Source::Relation(relations::slot_for(self.vm, name))
        } else {
            let error = self.fault(written, "must end with a frame or a \"?variable\"");
            return Err(error.with_hint(format!("\"{name}\" is a relation; a slot is written \".{name}\"")));
        };
        let link = Link { subject, source, object };
        Ok(if path.is_some() { Clause::Path { link, may_be_empty: false } } else { Clause::Fact(link) })
    }

    fn term(&mut self, clause: &Value, written: &'a Value) -> Result<Term> {
        let term = match written.as_text().and_then(|text| text.strip_prefix('?')) {
            None if written.is_nil() => {
                return Err(self
                    .fault(clause, "holds nil, which matches nothing")
                    .with_hint("for a slot that is nil, write [\"not\", [\"?frame\", \".slot\", \"?_\"]]"));
            }
            None => (None, written.clone()),
            Some("") => {
                return Err(self
                    .fault(clause, "has a variable with no name")
                    .with_hint("\"?_\" matches anything"));
            }
            Some(text) if text.starts_with('?') => (None, text.into()),
            Some(name) => match self.terms.iter().position(|it| name != "_" && it.0 == Some(name)) {
                Some(known) => return Ok(known),
                None => (Some(name), Value::NIL),
            },
        };
        self.terms.push(term);
        Ok(self.terms.len() - 1)
    }

    #[cold]
    fn fault(&self, clause: &Value, what: &str) -> Error {
        let shown = self.vm.excerpt(clause, 200);
        Error::new(format!("the clause {shown} {what}"))
    }
}

/// The clauses after `"not"`. The string is also an honest start for a comparison.
fn denied(clause: &Value) -> Option<&[Value]> {
    let (first, rest) = clause.as_list()?.split_first()?;
    (first.as_text() == Some("not") && rest.first().is_none_or(|it| it.as_text().is_none())).then_some(rest)
}
