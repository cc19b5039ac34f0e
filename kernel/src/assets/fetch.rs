//! Getting the bytes that are lacking, nearest first, from whichever members have them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use goal_lang::Vm;

use super::{File, Job};
use crate::clock::Time;
use crate::limits::{CHUNK, FETCH_STALL, FETCH_WINDOW, FETCHES, FILE_PULSE, MAX_MARKS, SOURCE_REST};
use crate::wire::{Message, mix};
use crate::world::World;

#[derive(Default)]
pub(super) struct Fetching {
    sources: BTreeMap<u32, Source>,
    fetches: BTreeMap<File, Fetch>,
    /// Files that came wrong out of several members' chunks. Each is taken from one alone, to learn which lies.
    suspect: BTreeSet<File>,
    draws: u64,
}

#[derive(Default)]
struct Source {
    /// Of the files that it says it has.
    marks: BTreeSet<u64>,
    /// The uptime until which it is left in peace.
    rests: Time,
}

#[derive(Default)]
struct Fetch {
    bytes: Vec<u8>,
    /// The member that is being asked, up to which byte, and the uptime by which it must send more.
    source: Option<u32>,
    asked: u32,
    deadline: Time,
    /// Those whose chunks are in `bytes`.
    givers: BTreeSet<u32>,
    /// It is whole, and with the module.
    is_checking: bool,
}

impl Fetching {
    pub(super) fn progress(&self, file: File) -> u32 {
        self.fetches.get(&file).map_or(0, |it| if it.is_checking { file.size } else { it.bytes.len() as u32 })
    }

    pub(super) fn forget(&mut self, member: u32) {
        self.sources.remove(&member);
        self.fetches.values_mut().for_each(|fetch| _ = fetch.source.take_if(|it| *it == member));
    }

    fn holders(&self, file: File) -> impl Iterator<Item = (u32, &Source)> {
        let mark = file.mark();
        self.sources.iter().filter(move |it| it.1.marks.contains(&mark)).map(|(&at, it)| (at, it))
    }
}

impl World {
    pub(super) fn is_unobtainable(&self, file: File) -> bool {
        let fetching = &self.assets.fetching;
        self.assets.stock.lacks(file)
            && fetching.holders(file).next().is_none()
            && !fetching.fetches.get(&file).is_some_and(|it| it.is_checking)
    }

    pub(crate) fn take_stock(&mut self, from: u32, marks: &[(u64, bool)]) {
        let known = &mut self.assets.fetching.sources.entry(from).or_default().marks;
        for &(mark, has) in marks {
            _ = if has && known.len() < MAX_MARKS { known.insert(mark) } else { known.remove(&mark) };
        }
        self.assets.stir();
    }

    pub(super) fn tend_fetches(&mut self, vm: &Vm) {
        let (now, stock, fetching) = (self.clock.uptime(), &self.assets.stock, &mut self.assets.fetching);
        fetching.suspect.retain(|&file| stock.lacks(file));
        fetching.fetches.retain(|&file, fetch| {
            if let Some(silent) = fetch.source.take_if(|_| fetch.deadline <= now) {
                fetching.sources.entry(silent).or_default().rests = now + FETCH_STALL;
            }
            fetch.is_checking || stock.lacks(file)
        });
        let running = fetching.fetches.values().filter(|it| it.source.is_some() || it.is_checking).count();
        let wanted = if running < FETCHES { self.wanted_files(vm, running == 0) } else { Vec::new() };
        // Until a member's frames are all here, the nearest may be yet to come.
        let is_early = self.others().any(|at| self.members[at as usize].is_arriving)
            && self.assets.needs.coming().next().is_none();
        let mut free = if is_early { 0 } else { FETCHES.saturating_sub(running) };
        for &file in &wanted {
            if free > 0 && self.start_fetch(file) {
                free -= 1;
            }
        }
        // What has come of a file is kept for another source, but not for ever more files.
        let fetches = &mut self.assets.fetching.fetches;
        let mut surplus = fetches.len().saturating_sub(2 * FETCHES);
        fetches.retain(|_, fetch| {
            let goes = fetch.source.is_none() && !fetch.is_checking && surplus > 0;
            surplus -= usize::from(goes);
            !goes
        });
        if running > 0 || !wanted.is_empty() {
            self.review_files_at(now + FILE_PULSE);
        }
    }

    /// Those in use, nearest first. With none of them, one that may come to be.
    fn wanted_files(&self, vm: &Vm, is_idle: bool) -> Vec<File> {
        let fetching = &self.assets.fetching;
        let is_to_get = |file: File| {
            self.assets.stock.lacks(file)
                && fetching.fetches.get(&file).is_none_or(|it| it.source.is_none() && !it.is_checking)
                && fetching.holders(file).next().is_some()
        };
        let mut wanted: Vec<_> = self.assets.needs.coming().filter(|it| is_to_get(it.1)).collect();
        if wanted.is_empty() {
            return self
                .nearby_files()
                .take_while(|_| is_idle)
                .find(|&it| is_to_get(it))
                .into_iter()
                .collect();
        } else if wanted.len() > 1 {
            // What no frame names is a sound that is due now, or the ground.
            let distances = self.distances(vm);
            wanted.sort_by_key(|it| distances.get(it.0).map_or(0, |distance| distance.to_bits()));
        }
        let mut seen = BTreeSet::new();
        wanted.into_iter().map(|it| it.1).filter(|&file| seen.insert(file)).collect()
    }

    /// From any member that has the file and is not busy, so that a crowd spreads over all who have it.
    fn start_fetch(&mut self, file: File) -> bool {
        let (now, fetching) = (self.clock.uptime(), &mut self.assets.fetching);
        fetching.draws += 1;
        let (seed, free) = (mix(self.config.session, fetching.draws), fetching.holders(file));
        let chosen =
            free.filter(|it| it.1.rests <= now).map(|it| it.0).min_by_key(|&at| mix(seed, at.into()));
        let Some(source) = chosen else { return false };
        let fetch = fetching.fetches.entry(file).or_default();
        if fetching.suspect.contains(&file) && !fetch.givers.contains(&source) {
            *fetch = Fetch::default();
        }
        (fetch.source, fetch.asked) = (Some(source), fetch.bytes.len() as u32);
        // A single chunk, since the source may turn it away.
        self.ask_chunks(file, CHUNK);
        true
    }

    fn ask_chunks(&mut self, file: File, window: u32) {
        let Some(fetch) = self.assets.fetching.fetches.get_mut(&file) else { return };
        // An earlier request to the same source may still be bringing chunks.
        let have = fetch.bytes.len() as u32;
        let (start, end) = (fetch.asked.max(have), file.size.min(have + window));
        fetch.deadline = self.clock.uptime() + FETCH_STALL;
        if let Some(source) =
            fetch.source.filter(|_| start < end && (end - start >= window / 2 || end == file.size))
        {
            fetch.asked = end;
            self.send_to(source, &Message::WantBytes { file, start, end });
        }
    }

    pub(crate) fn take_bytes(&mut self, from: u32, file: File, start: u32, bytes: &[u8]) {
        let Some(fetch) = self.assets.fetching.fetches.get_mut(&file).filter(|it| it.source == Some(from))
        else {
            return;
        };
        // A source cannot hold a file up by dribbling.
        if start as usize != fetch.bytes.len() || bytes.len() != CHUNK.min(file.size - start) as usize {
            return;
        }
        fetch.bytes.extend_from_slice(bytes);
        fetch.givers.insert(from);
        if fetch.bytes.len() < file.size as usize {
            return self.ask_chunks(file, FETCH_WINDOW);
        }
        (fetch.source, fetch.is_checking) = (None, true);
        let bundle = std::mem::take(&mut fetch.bytes);
        self.start_job(Job::Store(file), Box::new(move |assets| assets.store(file.hash, bundle)));
    }

    pub(crate) fn take_no_bytes(&mut self, from: u32, file: File) {
        let fetching = &mut self.assets.fetching;
        if fetching.fetches.get_mut(&file).and_then(|it| it.source.take_if(|it| *it == from)).is_some() {
            fetching.sources.entry(from).or_default().rests = self.clock.uptime() + SOURCE_REST;
            self.assets.stir();
        }
    }

    pub(super) fn stored(&mut self, file: File, bundle: Option<Arc<[u8]>>) {
        let fetching = &mut self.assets.fetching;
        let givers = fetching.fetches.remove(&file).unwrap_or_default().givers;
        match (bundle, Vec::from_iter(givers).as_slice()) {
            (Some(bundle), _) => self.take_bundle(file, Some(bundle)),
            (None, &[liar]) => {
                fetching.sources.entry(liar).or_default().marks.remove(&file.mark());
                let name = &self.members[liar as usize].name;
                self.tell_of_failure(format!(
                    "{name} sent a file that is not what its hash says; it is not used"
                ));
            }
            (None, _) => _ = fetching.suspect.insert(file),
        }
    }
}
