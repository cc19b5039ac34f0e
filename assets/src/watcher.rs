//! Tells the kernel when a kingdom's source or asset has been saved.
//!
//! It watches folders, not files, since many editors save by renaming a new file over the old.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use orbi_proc::{AssetEvent, Input, Offer, Outlet};

use crate::site::{Edition, Site};

/// The quiet after a file is closed or renamed, in which a save of several files ends.
const SETTLE: Duration = Duration::from_millis(10);
/// The quiet after which a file that is still open counts as written. Only Linux tells of closing.
const UNCLOSED: Duration = Duration::from_millis(if cfg!(target_os = "linux") { 2000 } else { 60 });
/// The quiet after a file has gone or is empty, in which an editor may yet put it back.
const ABSENT: Duration = Duration::from_millis(300);

/// Beyond these the system's own queue fills, and says so when it overflows.
const WAITING_NEWS: usize = 1024;

/// It parses source for its imports, and the parser's trees are dropped by recursion.
const STACK_BYTES: usize = 16 << 20;

/// A site's position, and one of its assets or else its source.
type Subject = (usize, Option<String>);

enum News {
    Disk(Event),
    Read(Subject, Option<Vec<PathBuf>>),
    End,
}

/// Dropping it ends its thread.
pub(crate) struct Watcher(SyncSender<News>);

impl Watcher {
    pub(crate) fn start(sites: Vec<Site>, outlet: Outlet) -> Option<Self> {
        sites.first()?;
        let (sender, news) = sync_channel(WAITING_NEWS);
        let from_disk = sender.clone();
        let system = notify::recommended_watcher(move |event: notify::Result<Event>| {
            event
                .into_iter()
                .filter(|it| delay_after(it).is_some())
                .for_each(|it| _ = from_disk.send(News::Disk(it)));
        });
        let started = system.map_err(|error| error.to_string()).and_then(|system| {
            let (files, due) = Default::default();
            let watch = Watch { system, sites, outlet: outlet.clone(), files, due, has_complained: false };
            let thread = thread::Builder::new().name("watcher".into()).stack_size(STACK_BYTES);
            thread.spawn(move || watch.run(news)).map_err(|error| error.to_string())
        });
        started.inspect_err(|why| complain(&outlet, why)).ok().map(|_| Self(sender))
    }

    /// An asset has been read from these `files`, or could not be.
    pub(crate) fn follow(&self, site: usize, name: &str, files: Option<Vec<PathBuf>>) {
        let _ = self.0.send(News::Read((site, Some(name.into())), files));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.send(News::End);
    }
}

/// `None` if it changes no file's content.
fn delay_after(event: &Event) -> Option<Duration> {
    match event.kind {
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => Some(SETTLE),
        EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_)) => None,
        EventKind::Modify(ModifyKind::Name(_)) | EventKind::Create(CreateKind::Folder) => Some(SETTLE),
        EventKind::Remove(_) => Some(ABSENT),
        _ => Some(UNCLOSED),
    }
}

fn complain(outlet: &Outlet, why: &str) {
    let text = format!("cannot watch the kingdom's files ({why}), so type :reload after saving");
    outlet.send(Input::Assets(AssetEvent::Notice(text)));
}

struct Watch {
    system: RecommendedWatcher,
    sites: Vec<Site>,
    outlet: Outlet,
    files: BTreeMap<Subject, BTreeSet<PathBuf>>,
    /// When each is to be looked at, and whether it has had its time to come back.
    due: BTreeMap<Subject, (Instant, bool)>,
    has_complained: bool,
}

impl Watch {
    fn run(mut self, news: Receiver<News>) {
        for at in 0..self.sites.len() {
            // A pipe can be read once. A file may have been saved since the peer read it.
            if self.sites[at].folder.join(&self.sites[at].main).is_file() {
                self.follow((at, None), self.sites[at].read().files);
                self.due.insert((at, None), (Instant::now() + ABSENT, false));
            }
        }
        loop {
            let next = self.due.values().map(|due| due.0.saturating_duration_since(Instant::now())).min();
            match news.recv_timeout(next.unwrap_or(Duration::MAX)) {
                Ok(News::Disk(event)) => self.note(&event),
                Ok(News::Read(subject, Some(files))) => self.follow(subject, files),
                // What it was last read from may be mended, or else the file may come.
                Ok(News::Read(subject, None)) => self.follow_too(subject),
                Err(RecvTimeoutError::Timeout) => {}
                // The receiver goes first, since the system's thread may be waiting for room in it.
                Ok(News::End) | Err(RecvTimeoutError::Disconnected) => return drop(news),
            }
            let now = Instant::now();
            for (subject, (_, has_waited)) in
                self.due.extract_if(.., |_, due| due.0 <= now).collect::<Vec<_>>()
            {
                self.look(subject, has_waited);
            }
        }
    }

    fn note(&mut self, event: &Event) {
        let due = Instant::now() + delay_after(event).unwrap_or(SETTLE);
        let is_hit =
            |file: &PathBuf| event.need_rescan() || event.paths.iter().any(|path| file.starts_with(path));
        let hit = self.files.iter().filter(|(_, files)| files.iter().any(is_hit));
        self.due.extend(hit.map(|(subject, _)| (subject.clone(), (due, false))));
    }

    fn look(&mut self, subject: Subject, has_waited: bool) {
        let kingdom = self.sites[subject.0].name.clone();
        if let Some(name) = subject.1 {
            return self.outlet.send(Input::Assets(AssetEvent::Touched { kingdom, name }));
        }
        let Edition { offer, files } = self.sites[subject.0].read();
        self.follow(subject.clone(), files);
        let Offer { files, .. } = &offer;
        let empty = files.iter().flatten().next().filter(|main| main.1.trim().is_empty());
        let event = match empty {
            _ if (files.is_err() || files.iter().flatten().any(|it| it.1.is_empty())) && !has_waited => {
                self.due.insert(subject, (Instant::now() + ABSENT, true));
                return;
            }
            // It would unmake the whole kingdom, and is more often a full disk than a wish.
            Some((path, _)) => AssetEvent::Notice(format!("{path} is empty, so it waits for :reload")),
            None => AssetEvent::Saved(offer),
        };
        self.outlet.send(Input::Assets(event));
    }

    fn follow_too(&mut self, subject: Subject) {
        let named =
            self.sites[subject.0].folder.join(subject.1.as_deref().unwrap_or_default().replace('\\', "/"));
        let known = self.files.remove(&subject).into_iter().flatten();
        self.follow(subject, known.chain([named]).collect());
    }

    /// Watches each folder on the way to each file, since any of them may be made or replaced.
    fn follow(&mut self, subject: Subject, files: Vec<PathBuf>) {
        let root = &self.sites[subject.0].folder;
        let folders = files.iter().flat_map(|file| {
            file.ancestors().skip(1).enumerate().take_while(|(up, it)| *up == 0 || it.starts_with(root))
        });
        let is_own = |folder: &&Path| {
            subject.1.is_none() || folder.canonicalize().is_ok_and(|it| it.starts_with(root))
        };
        // The kingdom's own folder may be swapped for another.
        let above = root.parent().filter(|_| subject.1.is_none());
        for folder in folders
            .map(|it| it.1)
            .chain(above)
            .filter(|it| it.is_dir())
            .filter(is_own)
            .collect::<BTreeSet<_>>()
        {
            if let Err(error) = self.system.watch(folder, RecursiveMode::NonRecursive)
                && folder.exists()
                && Some(folder) != above
                && !std::mem::replace(&mut self.has_complained, true)
            {
                complain(&self.outlet, &error.to_string());
            }
        }
        self.files.insert(subject, files.into_iter().collect());
    }
}
