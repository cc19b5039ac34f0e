//! Which of the bound files this peer has, and the few whose bytes are at hand.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{File, Job};
use crate::clock::Time;
use crate::limits::{BUNDLE_LINGER, BUNDLES_HELD, FINDS_AT_ONCE};
use crate::wire::Message;
use crate::world::World;

#[derive(Default)]
pub(super) struct Stock {
    /// Only these are ever served, whatever else is in the cache.
    entries: BTreeMap<File, Entry>,
    unchecked: BTreeSet<File>,
    /// With the uptime of each one's last use.
    held: BTreeMap<File, (Arc<[u8]>, Time)>,
    /// What members have yet to be told: each mark, and whether its file is here.
    news: BTreeMap<u64, bool>,
}

#[derive(Default)]
struct Entry {
    bindings: usize,
    /// `None` until the module has looked.
    is_here: Option<bool>,
}

impl Stock {
    pub(super) fn has(&self, file: File) -> bool {
        self.entries.get(&file).is_some_and(|it| it.is_here == Some(true))
    }

    pub(super) fn lacks(&self, file: File) -> bool {
        self.entries.get(&file).is_some_and(|it| it.is_here == Some(false))
    }
}

impl World {
    pub(super) fn count_binding(&mut self, file: File, is_added: bool) {
        let stock = &mut self.assets.stock;
        let entry = stock.entries.entry(file).or_default();
        entry.bindings = if is_added { entry.bindings + 1 } else { entry.bindings - 1 };
        if entry.bindings == 0 {
            self.note_stock(file, false);
            self.assets.stock.entries.remove(&file);
        } else if entry.is_here.is_none() {
            stock.unchecked.insert(file);
        }
    }

    pub(super) fn note_stock(&mut self, file: File, is_here: bool) {
        let stock = &mut self.assets.stock;
        stock.unchecked.remove(&file);
        if let Some(entry) = stock.entries.get_mut(&file)
            && entry.is_here.replace(is_here).unwrap_or(false) != is_here
        {
            stock.news.insert(file.mark(), is_here);
        }
    }

    pub(super) fn take_bundle(&mut self, file: File, bundle: Option<Arc<[u8]>>) {
        let bundle = bundle.filter(|it| it.len() == file.size as usize);
        self.note_stock(file, bundle.is_some());
        self.assets.stock.held.extend(bundle.map(|it| (file, (it, self.clock.uptime()))));
    }

    /// The bytes of a file that is here. With `None`, a pass follows when it is worth asking again.
    pub(super) fn bundle(&mut self, file: File) -> Option<Arc<[u8]>> {
        if let Some((bundle, used)) = self.assets.stock.held.get_mut(&file) {
            *used = self.clock.uptime();
            return Some(bundle.clone());
        }
        if self.assets.stock.has(file) && !self.assets.is_doing(|job| matches!(job, Job::Load(_))) {
            self.start_job(Job::Load(file), Box::new(move |assets| assets.load(file.hash)));
        }
        None
    }

    pub(super) fn tend_stock(&mut self) {
        while self.assets.jobs.len() < FINDS_AT_ONCE
            && let Some(file) = self.assets.stock.unchecked.pop_first()
        {
            self.start_job(Job::Find(file), Box::new(move |assets| assets.find(file.hash)));
        }
        let (now, stock) = (self.clock.uptime(), &mut self.assets.stock);
        stock.held.retain(|_, (_, used)| now < *used + BUNDLE_LINGER);
        while stock.held.keys().map(|it| it.size as usize).sum::<usize>() > BUNDLES_HELD {
            let stalest = stock.held.iter().min_by_key(|it| it.1.1).map(|it| *it.0);
            stalest.and_then(|file| stock.held.remove(&file));
        }
        let (marks, end) = (std::mem::take(&mut stock.news), stock.held.values().map(|it| it.1).min());
        end.into_iter().for_each(|used| self.review_files_at(used + BUNDLE_LINGER));
        if !marks.is_empty() {
            self.send_all(&Message::Stock { marks: marks.into_iter().collect() });
        }
    }

    pub(crate) fn tell_stock(&mut self, to: u32) {
        let here = self.assets.stock.entries.iter().filter(|it| it.1.is_here == Some(true));
        let marks: Vec<_> = here.map(|it| (it.0.mark(), true)).collect();
        if !marks.is_empty() {
            self.send_to(to, &Message::Stock { marks });
        }
    }
}
