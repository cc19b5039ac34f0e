//! From changes in the world to facts that have begun or ended.
//!
//! A change only leaves a mark. What the marked place holds is read later, between turns, so a change that
//! has been undone by then is no change, and neither is a replay's passing state.

use std::collections::VecDeque;
use std::ops::Range;

use goal_lang::{Frame, OrderedSet, Symbol, Value, Walk};

use super::live::Present;
use super::pattern::Source;
use super::record::Record;
use super::rows::{Bag, Key};
use super::search::LOOK;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    /// It has come, gone or changed its class.
    Frame(Frame),
    Slot(Frame, Symbol),
    /// One target of a relation, so that a frame with very many pays for that one alone.
    Target(Frame, Symbol, Frame),
}

/// What was found at a mark. A later reading overrules an earlier one.
struct Reading {
    source: Source,
    subject: Frame,
    objects: Bag<Key>,
    /// The one object that it speaks of, if not of all.
    only: Option<Frame>,
}

/// A fact that has begun or ended.
pub(super) struct Edit {
    pub(super) source: Source,
    pub(super) subject: Frame,
    pub(super) object: Key,
    pub(super) begins: bool,
}

#[derive(Default)]
pub(super) struct Intake {
    pub(super) marks: OrderedSet<Mark>,
    /// New tables, and the tags that remain to be read for each.
    scans: Vec<(Source, Range<u32>)>,
    /// How many marks the last step left unread.
    backlog: usize,
    readings: VecDeque<Reading>,
    /// How many of those the record has fetched its facts for.
    warmed: usize,
    /// Of the reading in hand, last first: what ends comes before what begins.
    edits: Vec<Edit>,
}

impl Intake {
    pub(super) fn begin(&mut self, new_tables: impl Iterator<Item = Source>, tags: u32) {
        self.scans.extend(new_tables.map(|source| (source, 0..tags)));
        self.backlog = self.marks.len();
    }

    pub(super) fn forget(&mut self, source: Source) {
        self.scans.retain(|scan| scan.0 != source);
        self.readings.retain(|reading| reading.source != source);
        self.edits.retain(|edit| edit.source != source);
    }

    /// Reads new tables and marks. Once it gives their count, the readings add up to the world of this
    /// moment. So that the moment comes, it reads more marks than have been added, whatever the fuel.
    pub(super) fn read(&mut self, record: &Record, present: Present<'_>, fuel: &mut i64) -> Option<usize> {
        const GAIN: usize = 1_024;
        let has_earlier = !self.readings.is_empty();
        let mut read = |source, subject, only: Option<Frame>, fuel: &mut i64| {
            let mut objects = Bag::Empty;
            match only.map(Value::from) {
                None => present.objects(source, subject, |object| objects.insert(Key(object))),
                Some(target) if present.holds(source, subject, &target, &mut Walk::default()) => {
                    objects.insert(Key(target))
                }
                Some(_) => {}
            }
            *fuel -= LOOK * (1 + objects.len() as i64);
            if has_earlier || !objects.is_empty() || !record.tables[&source].objects(subject).is_empty() {
                self.readings.push_back(Reading { source, subject, objects, only });
            }
        };
        while let Some((source, tags)) = self.scans.last_mut() {
            if *fuel <= 0 {
                self.backlog = self.marks.len();
                return None;
            }
            match tags.next().map(|tag| present.frames[tag].frame) {
                Some(frame) if present.count(*source, frame) > 0 => read(*source, frame, None, fuel),
                Some(_) => *fuel -= LOOK,
                None => drop(self.scans.pop()),
            }
        }
        while *fuel > 0 || self.marks.len() + GAIN > self.backlog {
            let (frame, slot, only) = match self.marks.pop() {
                None => return Some(self.readings.len()),
                Some(Mark::Slot(frame, slot)) => (frame, slot, None),
                Some(Mark::Target(frame, slot, target)) => (frame, slot, Some(target)),
                Some(Mark::Frame(frame)) => {
                    record.tables.keys().for_each(|&source| read(source, frame, None, fuel));
                    continue;
                }
            };
            record.sources_of(slot).iter().for_each(|&source| read(source, frame, only, fuel));
        }
        self.backlog = self.marks.len();
        None
    }

    pub(super) fn is_drained(&self) -> bool {
        self.readings.is_empty() && self.edits.is_empty()
    }

    /// The next way in which the readings differ from the record, which must have taken all before it.
    /// `None` may only mean that one reading held no news.
    pub(super) fn next_edit(&mut self, record: &Record, fuel: &mut i64) -> Option<Edit> {
        if self.edits.is_empty() {
            if self.warmed == 0 {
                self.warmed = record.warm(self.readings.iter().map(|reading| reading.subject));
            }
            self.warmed = self.warmed.saturating_sub(1);
            let Reading { source, subject, objects, only } = self.readings.pop_front()?;
            let known = record.tables[&source].objects(subject);
            let edit = |object: &Key, begins| Edit { source, subject, object: object.clone(), begins };
            self.edits.extend(objects.iter(0).filter(|it| !known.contains(it)).map(|it| edit(it, true)));
            match only.map(|target| Key(target.into())) {
                None => {
                    self.edits
                        .extend(known.iter(0).filter(|it| !objects.contains(it)).map(|it| edit(it, false)));
                }
                Some(target) if objects.is_empty() && known.contains(&target) => {
                    self.edits.push(edit(&target, false))
                }
                Some(_) => {}
            }
            *fuel -= LOOK * (1 + objects.len() + self.edits.len()) as i64;
        }
        self.edits.pop()
    }

    /// A recorded fact that is neither marked nor read is one that the world holds too, and keeps alive.
    /// So only the others are shown, and a large record does not lengthen the collector's pause.
    pub(super) fn roots(&self, record: &Record, visit: &mut dyn FnMut(&Value)) {
        let mut show = |sources: &mut dyn Iterator<Item = &Source>, subject: Frame, only: Option<Frame>| {
            [subject].into_iter().chain(only).for_each(|frame| visit(&frame.into()));
            for source in sources.filter(|_| only.is_none()) {
                record.tables[source].objects(subject).iter(0).for_each(|object| visit(&object.0));
            }
        };
        for &mark in &self.marks {
            match mark {
                Mark::Frame(frame) => show(&mut record.tables.keys(), frame, None),
                Mark::Slot(frame, slot) => show(&mut record.sources_of(slot).iter(), frame, None),
                Mark::Target(frame, _, target) => show(&mut [].iter(), frame, Some(target)),
            }
        }
        self.readings.iter().for_each(|it| show(&mut [it.source].iter(), it.subject, it.only));
        let read = self.readings.iter().flat_map(|reading| reading.objects.iter(0));
        read.chain(self.edits.iter().map(|edit| &edit.object)).for_each(|object| visit(&object.0));
        self.edits.iter().for_each(|edit| visit(&edit.subject.into()));
    }
}
