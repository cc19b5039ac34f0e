//! Kingdoms' files. A slot names one, its author binds that name to a hash, and any peer may supply the bytes.
//!
//! `users` knows which frames name what, `needs` gets each name to the display or says why not, `catalogue`
//! shares and saves the bindings, `stock` tracks the bytes here, and `fetch` and `serve` move them.
//! Events only change the facts; one pass over those then starts whatever is due.

mod catalogue;
mod fetch;
mod heights;
mod naming;
mod needs;
mod reading;
mod recorded;
mod serve;
mod stock;
mod users;

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use goal_lang::Vm;
pub use naming::{NamedFile, named_files};
use orbi_proc::{AssetEvent, Closure, Measure};
use serde::{Deserialize, Serialize};
pub(crate) use users::Users;

use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::clock::{NEVER, Time};
use crate::limits::FILE_PULSE;
use crate::wire::{hash, mix};
use crate::world::World;

pub(crate) const BUILTINS: Builtins = &[
    ("", "_name-files(slots, cues)", "", Gives(users::name_files)),
    ("", "_levels(frame, file, side)", "", Gives(heights::levels)),
];

/// A kingdom, and a path from its folder.
type Name = (u32, Rc<str>);

/// Some bytes, wherever they are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct File {
    hash: orbi_proc::Hash,
    size: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Model,
    Image,
    Sound,
}

/// What a name stands for. It lapses with the edition of its kingdom, within which the higher `serial` counts.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Binding {
    edition: u64,
    serial: u32,
    file: File,
    kind: Kind,
}

/// A question that the module has yet to answer.
enum Job {
    Gather(Name),
    /// Of a file with this name, dropped at this point.
    Import(String, [f64; 3]),
    Reread,
    Export(String),
    /// A script's, by its ticket.
    Text(u32),
    Find(File),
    Load(File),
    Store(File),
    Sample((Name, usize), File),
}

#[derive(Default)]
pub(crate) struct Assets {
    catalogues: BTreeMap<u32, catalogue::Catalogue>,
    pins: catalogue::Pins,
    readings: reading::Readings,
    needs: needs::Needs,
    heights: heights::Heights,
    stock: stock::Stock,
    fetching: fetch::Fetching,
    serving: serve::Serving,
    /// In the order asked.
    jobs: VecDeque<Job>,
    /// The uptime of the next pass. 0 when a fact has changed.
    due: Time,
}

impl File {
    /// Short enough to announce by the thousand.
    fn mark(self) -> u64 {
        mix(hash(&self.hash), self.size.into())
    }
}

impl Kind {
    const ALL: [Self; 3] = [Self::Model, Self::Image, Self::Sound];

    fn of(measure: Measure) -> Self {
        match measure {
            Measure::Model(_) => Self::Model,
            Measure::Image(_) => Self::Image,
            Measure::Sound => Self::Sound,
        }
    }

    fn word(self) -> &'static str {
        ["a model", "an image", "a sound"][self as usize]
    }
}

impl Assets {
    pub(crate) fn stir(&mut self) {
        self.due = 0;
    }

    fn is_doing(&self, test: impl Fn(&Job) -> bool) -> bool {
        self.jobs.iter().any(test)
    }
}

impl World {
    fn start_job(&mut self, job: Job, work: Closure<dyn orbi_proc::Assets>) {
        self.assets.jobs.push_back(job);
        self.out.file(work);
    }

    pub(crate) fn ask_for_sources(&mut self) {
        self.start_job(Job::Reread, Box::new(|assets| assets.reread()));
    }

    pub(crate) fn export(&mut self, path: String, text: String) {
        self.start_job(
            Job::Export(path.clone()),
            Box::new(move |assets| assets.export(path.as_ref(), &text)),
        );
    }

    /// Writes `text`, or with none reads: in a kingdom's folder, or with none anywhere.
    pub(crate) fn file_text(
        &mut self,
        ticket: u32,
        kingdom: Option<String>,
        path: String,
        text: Option<String>,
    ) {
        self.start_job(
            Job::Text(ticket),
            Box::new(move |assets| match text {
                Some(text) => assets.export(path.as_ref(), &text),
                None => assets.read_text(kingdom.as_deref(), &path),
            }),
        );
    }

    /// Whether something that the user has asked of the disk is still to be done.
    pub(crate) fn is_filing(&self) -> bool {
        self.assets.is_doing(|job| matches!(job, Job::Reread | Job::Export(_)))
    }

    pub(crate) fn take_asset_event(&mut self, vm: &mut Vm, event: AssetEvent) {
        self.assets.stir();
        let event = match event {
            AssetEvent::Notice(text) => return self.out.notice(text),
            AssetEvent::Saved(offer) => return self.take_offer(vm, offer, false),
            AssetEvent::Touched { kingdom, name } => return self.read_again(Some((&kingdom, &name))),
            answer => answer,
        };
        match (self.assets.jobs.pop_front(), event) {
            (Some(Job::Gather(name)), AssetEvent::Read(read)) => self.gathered(name, read),
            (Some(Job::Import(name, at)), AssetEvent::Read(read)) => self.imported(vm, &name, at, read),
            (Some(Job::Reread), AssetEvent::Sources(offers)) => {
                if offers.is_empty() {
                    self.out
                        .notice("this peer runs no kingdom from files, so there is nothing to reload".into());
                }
                offers.into_iter().for_each(|offer| self.take_offer(vm, offer, true));
                self.read_again(None);
            }
            (Some(Job::Export(path)), AssetEvent::Written(outcome)) => {
                self.out.notice(outcome.err().unwrap_or_else(|| format!("wrote {path}")));
            }
            (Some(Job::Text(ticket)), AssetEvent::Written(outcome)) => {
                self.agent.filed(ticket, outcome.map(|()| String::new()))
            }
            (Some(Job::Text(ticket)), AssetEvent::Text(outcome)) => self.agent.filed(ticket, outcome),
            (Some(Job::Find(file)), AssetEvent::Found(is_here)) => self.note_stock(file, is_here),
            (Some(Job::Load(file)), AssetEvent::Bundle(bundle)) => self.take_bundle(file, bundle),
            (Some(Job::Store(file)), AssetEvent::Bundle(bundle)) => self.stored(file, bundle),
            (Some(Job::Sample(key, file)), AssetEvent::Levels(levels)) => self.sampled(key, file, levels),
            _ => unreachable!("the module answers each job in its turn"),
        }
    }

    /// Gives when to do so again.
    pub(crate) fn tend_assets(&mut self, vm: &mut Vm) -> Time {
        let now = self.clock.uptime();
        self.drop_lapsed_bindings();
        self.follow_users(vm);
        if self.assets.due <= now && !self.quitting {
            self.assets.due = NEVER;
            self.tend_needs();
            self.tend_heights(vm);
            self.tend_readings();
            self.tend_fetches(vm);
            self.tend_stock();
        }
        self.tend_pins();
        let has_more = !self.quitting && self.serve_chunks();
        match self.assets.due {
            _ if self.quitting => NEVER,
            due if has_more || due <= now => self.clock.now,
            due => self.clock.after_start(due),
        }
    }

    /// Asks for a pass by this uptime, or a little later, so that many timers share one.
    fn review_files_at(&mut self, uptime: Time) {
        self.assets.due = self.assets.due.min(uptime.next_multiple_of(FILE_PULSE));
    }

    /// Whether a picture taken now would lack something that is on its way.
    pub(crate) fn is_loading(&self) -> bool {
        let assets = &self.assets;
        assets.due == 0
            || assets.is_doing(|job| matches!(job, Job::Import(..)))
            || assets.needs.is_awaited()
            || assets.heights.is_awaited()
    }

    /// A meeting begins or ends, so all that was known of that member's files is void.
    pub(crate) fn forget_files_of(&mut self, member: u32) {
        self.assets.fetching.forget(member);
        self.assets.serving.forget(member);
        self.assets.needs.ask_again();
        self.assets.stir();
    }
}
