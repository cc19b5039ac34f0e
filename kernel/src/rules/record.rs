//! The rules' own record of the facts that they mention, indexed both ways.
//!
//! It changes one fact at a time, and only between searches. So a search can rest across steps while the
//! world moves on, and can still see a fact that has just ended.

use std::collections::BTreeSet;

use goal_lang::{FastMap, Frame, OrderedMap, Symbol, Value, Walk};

use super::dense::ByFrame;
use super::pattern::Source;
use super::rows::{Bag, ByValue, Key, digest};
use super::search::{Ask, Facts};

/// A rule's number, and the position of one of its seeds.
pub(super) type Trigger = (u64, usize);

/// The [`digest`] of a constant in a clause, which a fact must have at one end to concern it.
pub(super) type Filter = Option<u64>;

#[derive(Default)]
pub(super) struct Table {
    objects: ByFrame<Bag<Key>>,
    subjects: ByValue,
    triggers: FastMap<Filter, BTreeSet<Trigger>>,
    /// How many clauses mention it.
    users: usize,
}

impl Table {
    pub(super) fn objects(&self, subject: Frame) -> &Bag<Key> {
        const NONE: &Bag<Key> = &Bag::Empty;
        self.objects.get(subject).unwrap_or(NONE)
    }

    pub(super) fn insert(&mut self, subject: Frame, object: &Key) {
        self.objects.get_or_default(subject).insert(object.clone());
        self.subjects.insert(digest(&object.0), subject);
    }

    pub(super) fn remove(&mut self, subject: Frame, object: &Key) {
        if self.objects.get_mut(subject).is_some_and(|objects| objects.remove(object)) {
            self.objects.remove(subject);
        }
        self.subjects.remove(digest(&object.0), subject);
    }

    pub(super) fn listen(&mut self, filter: Filter, trigger: Trigger) {
        self.triggers.entry(filter).or_default().insert(trigger);
    }

    /// The clauses that a fact may concern.
    pub(super) fn triggers(&self, subject: Frame, object: &Key) -> impl Iterator<Item = Trigger> {
        let filters = [None, Some(digest(&subject.into())), Some(digest(&object.0))];
        filters.into_iter().filter_map(|filter| self.triggers.get(&filter)).flatten().copied()
    }
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) tables: OrderedMap<Source, Table>,
    by_slot: FastMap<Symbol, Vec<Source>>,
}

impl Record {
    /// The tables that read a slot.
    pub(super) fn sources_of(&self, slot: Symbol) -> &[Source] {
        self.by_slot.get(&slot).map_or(&[], Vec::as_slice)
    }

    /// Fetches the facts of the first few `subjects`, and of the frames that those name, into the cache, and
    /// gives how many. Here the loads do not wait for one another, as they would in a search.
    pub(super) fn warm(&self, subjects: impl Iterator<Item = Frame>) -> usize {
        const SUBJECTS: usize = 32;
        const TABLES: usize = 8;
        let mut frames: Vec<_> = subjects.take(SUBJECTS).collect();
        let count = frames.len();
        for _ in 0..2 {
            let known = self
                .tables
                .values()
                .take(TABLES)
                .flat_map(|table| frames.iter().map(|&it| table.objects(it)));
            let named = known
                .filter_map(|objects| if let Bag::One(only) = objects { only.0.as_frame() } else { None });
            frames = std::hint::black_box(named.collect());
        }
        count
    }

    /// Counts one more clause that mentions `source`. True if its table is new, and so must be filled.
    pub(super) fn join(&mut self, source: Source) -> bool {
        let table = self.tables.entry(source).or_default();
        table.users += 1;
        if let Some(slot) = source.slot().filter(|_| table.users == 1) {
            self.by_slot.entry(slot).or_default().push(source);
        }
        table.users == 1
    }

    /// Counts one fewer. True if the table has gone.
    pub(super) fn leave(&mut self, source: Source, filter: Filter, trigger: Trigger) -> bool {
        let table = &mut self.tables[&source];
        if table.triggers.get_mut(&filter).is_some_and(|all| all.remove(&trigger) && all.is_empty()) {
            table.triggers.remove(&filter);
        }
        table.users -= 1;
        if table.users > 0 {
            return false;
        }
        self.tables.shift_remove(&source);
        self.by_slot.retain(|_, sources| {
            sources.retain(|it| *it != source);
            !sources.is_empty()
        });
        true
    }
}

impl Facts for Record {
    fn holds(&self, source: Source, subject: &Value, object: &Value, walk: &mut Walk) -> bool {
        subject.as_frame().is_some_and(|subject| match self.tables[&source].objects(subject) {
            Bag::One(only) => walk.same(&only.0, object).unwrap_or(false),
            objects => objects.contains(&Key(object.clone())),
        })
    }

    fn count(&mut self, source: Source, ask: Ask<'_>, _: &mut i64) -> usize {
        let table = &self.tables[&source];
        match ask {
            Ask::ObjectsOf(subject) => subject.as_frame().map_or(0, |it| table.objects(it).len()),
            Ask::SubjectsOf(object) => table.subjects.get(object).len(),
            Ask::Subjects => table.objects.frames().len(),
        }
    }

    /// Pages are short, so that to ask whether there is any answer costs little however many there are.
    fn page(
        &mut self,
        source: Source,
        ask: Ask<'_>,
        from: usize,
        page: &mut Vec<Value>,
        fuel: &mut i64,
    ) -> Option<usize> {
        const LENGTH: usize = 16;
        let table = &self.tables[&source];
        match ask {
            Ask::ObjectsOf(subject) => {
                page.extend(
                    table.objects(subject.as_frame()?).iter(from).take(LENGTH).map(|key| key.0.clone()),
                );
            }
            Ask::SubjectsOf(object) => {
                page.extend(table.subjects.get(object).iter(from).take(LENGTH).map(|&it| Value::from(it)));
            }
            Ask::Subjects => {
                page.extend(table.objects.frames().iter().skip(from).take(LENGTH).map(|&it| Value::from(it)));
            }
        }
        *fuel -= page.len() as i64;
        (page.len() == LENGTH).then_some(from + LENGTH)
    }
}
