//! The facts of the world as it is now. Queries search them, and the rules' record is read from them.

use goal_lang::{Class, FastMap, Frame, OrderedMap, OrderedSet, Symbol, Value, Vm, Walk};

use super::pattern::Source;
use super::rows::{ByValue, digest};
use super::search::{Ask, Facts, LOOK};
use crate::frames::{Frames, Standing};
use crate::limits::MAX_INDEXES;
use crate::relations::Relations;

/// The one definition of what is a fact.
#[derive(Clone, Copy)]
pub(super) struct Present<'a> {
    pub(super) vm: &'a Vm,
    pub(super) frames: &'a Frames,
}

impl<'a> Present<'a> {
    /// A peer's frame has no rank, and is in no index, until its own state has come.
    fn is_held(self, frame: Frame) -> bool {
        let shared = self.vm.tag(frame).map(|tag| &self.frames[tag]);
        shared.is_some_and(|it| it.standing == Standing::Held && it.rank > 0) && self.vm.is_alive(frame)
    }

    /// The class, the slot's value, or the map of the relation's targets, if `frame` has it.
    fn read(self, source: Source, frame: Frame) -> Option<Value> {
        let vm = self.is_held(frame).then_some(self.vm)?;
        let layout = vm.frame_layout(frame);
        let at = match source {
            Source::Class(class) => {
                return vm.inherits(vm.declared_class(frame), class).then(|| class.into());
            }
            Source::Relation(name) => layout.slot(name)?,
            Source::Slot(name, space) => layout.slot(name).filter(|&at| {
                let prefixes = layout.slots[at].prefixes;
                !prefixes.local && (!prefixes.private || vm.find_slot(frame, name, space).is_ok())
            })?,
        };
        Some(vm.slots(frame)[at].clone()).filter(|value| !value.is_nil())
    }

    /// The owner of a copy may not have heard yet that a target has been destroyed.
    fn is_target(self, value: &Value) -> bool {
        value.as_frame().is_some_and(|frame| !self.vm.is_destroyed(frame))
    }

    pub(super) fn objects(self, source: Source, subject: Frame, mut take: impl FnMut(Value)) {
        match (source, self.read(source, subject)) {
            (_, None) => {}
            (Source::Relation(_), Some(targets)) => {
                let targets = targets.as_map().into_iter().flat_map(|map| map.iter());
                targets.filter(|it| self.is_target(it.0)).for_each(|(target, _)| take(target.clone()));
            }
            (_, Some(value)) => take(value),
        }
    }

    pub(super) fn holds(self, source: Source, subject: Frame, object: &Value, walk: &mut Walk) -> bool {
        self.read(source, subject).is_some_and(|value| match source {
            Source::Relation(_) => {
                self.is_target(object) && value.as_map().is_some_and(|it| it.get(object).is_some())
            }
            _ => walk.same(&value, object).unwrap_or(false),
        })
    }

    pub(super) fn count(self, source: Source, subject: Frame) -> usize {
        self.read(source, subject).map_or(0, |value| match source {
            Source::Relation(_) => value.as_map().map_or(0, |targets| targets.len()),
            _ => 1,
        })
    }

    /// The classes' own indexes of the frames that inherit from `ancestor`.
    fn instances(
        self,
        ancestor: Class,
        fuel: &mut i64,
    ) -> Vec<impl ExactSizeIterator<Item = Frame> + use<'a>> {
        let classes = self.frames.by_class().inspect(|_| *fuel -= 2);
        classes.filter(|(class, _)| self.vm.inherits(*class, ancestor)).map(|(_, frames)| frames).collect()
    }
}

/// The frames that have one slot or relation, and for a slot by its value. A query makes it on first need.
/// It keeps no value, so it makes no later write copy a list, and it needs no roots.
#[derive(Default)]
struct Index {
    digests: OrderedMap<Frame, u64>,
    by_value: ByValue,
    /// The tags below this one have been read.
    scanned: u32,
    /// Changed since they were read.
    stale: OrderedSet<Frame>,
    /// Changes since it was last used.
    idle: u32,
}

impl Index {
    /// Does a bounded share of what is to do. True if nothing is left.
    fn refresh(&mut self, source: Source, present: Present<'_>, fuel: &mut i64) -> bool {
        const SHARE: usize = 256;
        self.idle = 0;
        for _ in 0..SHARE {
            let frame = match self.stale.pop() {
                Some(frame) => frame,
                None if self.scanned == present.frames.tag_count() => return true,
                None => {
                    self.scanned += 1;
                    present.frames[self.scanned - 1].frame
                }
            };
            *fuel -= LOOK;
            if let Some(old) = self.digests.swap_remove(&frame) {
                self.by_value.remove(old, frame);
            }
            match (source, present.read(source, frame)) {
                (Source::Slot(..), Some(value)) => {
                    self.digests.insert(frame, digest(&value));
                    self.by_value.insert(digest(&value), frame);
                }
                _ if present.count(source, frame) > 0 => drop(self.digests.insert(frame, 0)),
                _ => {}
            }
        }
        false
    }
}

#[derive(Default)]
pub(super) struct Indexes(OrderedMap<Source, Index>);

impl Indexes {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One slot of `frame` has changed, or with `None` perhaps all. An index goes once keeping it has cost
    /// as much as making it again would.
    pub(super) fn note(&mut self, frame: Frame, slot: Option<Symbol>) {
        const LEAST_PATIENCE: u32 = 1_024;
        self.0.retain(|source, index| {
            if slot.is_none() || slot == source.slot() {
                index.stale.insert(frame);
                index.idle += 1;
            }
            index.idle <= index.scanned.max(LEAST_PATIENCE)
        });
    }

    fn get_or_begin(&mut self, source: Source) -> &mut Index {
        if self.0.len() == MAX_INDEXES && !self.0.contains_key(&source) {
            self.0.shift_remove_index(0);
        }
        self.0.entry(source).or_default()
    }
}

pub(super) struct Live<'a> {
    pub(super) present: Present<'a>,
    pub(super) relations: &'a Relations,
    pub(super) indexes: &'a mut Indexes,
    /// Counting a class's frames means a look at every class, so it is done once.
    pub(super) class_sizes: FastMap<Class, usize>,
}

impl Facts for Live<'_> {
    fn holds(&self, source: Source, subject: &Value, object: &Value, walk: &mut Walk) -> bool {
        subject.as_frame().is_some_and(|subject| self.present.holds(source, subject, object, walk))
    }

    fn count(&mut self, source: Source, ask: Ask<'_>, fuel: &mut i64) -> usize {
        /// An index by value is worth making when no other clause offers fewer frames than this.
        const WORTH_AN_INDEX: usize = 256;
        let present = self.present;
        match (source, ask) {
            (_, Ask::ObjectsOf(subject)) => subject.as_frame().map_or(0, |it| present.count(source, it)),
            (Source::Class(class), _) => *(self.class_sizes.entry(class))
                .or_insert_with(|| present.instances(class, fuel).iter().map(ExactSizeIterator::len).sum()),
            (Source::Relation(slot), Ask::SubjectsOf(target)) => {
                target.as_frame().and_then(|it| self.relations.subjects(it, slot)).map_or(0, OrderedSet::len)
            }
            _ => {
                let index = self.indexes.0.get_mut(&source);
                match (index.and_then(|it| it.refresh(source, present, fuel).then_some(it)), ask) {
                    (Some(index), Ask::SubjectsOf(value)) => index.by_value.get(value).len(),
                    (Some(index), _) => index.digests.len(),
                    (None, Ask::SubjectsOf(_)) => WORTH_AN_INDEX,
                    (None, _) => present.frames.tag_count() as usize,
                }
            }
        }
    }

    /// All the answers come in one page, since the world may move before the next.
    fn page(
        &mut self,
        source: Source,
        ask: Ask<'_>,
        _: usize,
        page: &mut Vec<Value>,
        fuel: &mut i64,
    ) -> Option<usize> {
        let present = self.present;
        match (source, ask) {
            (_, Ask::ObjectsOf(subject)) => present.objects(source, subject.as_frame()?, |it| page.push(it)),
            (Source::Class(class), _) => {
                page.extend(present.instances(class, fuel).into_iter().flatten().map(Value::from))
            }
            (Source::Relation(slot), Ask::SubjectsOf(target)) => {
                let subjects = self.relations.subjects(target.as_frame()?, slot)?;
                *fuel -= LOOK * subjects.len() as i64;
                let related =
                    subjects.iter().filter(|&&it| present.holds(source, it, target, &mut Walk::default()));
                page.extend(related.map(|&it| Value::from(it)));
            }
            _ => {
                let index = self.indexes.get_or_begin(source);
                if !index.refresh(source, present, fuel) {
                    return Some(0);
                }
                match ask {
                    Ask::SubjectsOf(value) => {
                        page.extend(index.by_value.get(value).iter(0).map(|&it| Value::from(it)))
                    }
                    _ => page.extend(index.digests.keys().map(|&it| Value::from(it))),
                }
            }
        }
        *fuel -= page.len() as i64;
        None
    }
}
