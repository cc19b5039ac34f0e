//! The names that are in use here. Each ends as bytes at the display, or as one message that says why not.

use std::collections::BTreeMap;

use goal_low::KingdomId;
use orbi_proc::Asset;

use super::{File, Kind, Name};
use crate::clock::Time;
use crate::limits::{
    FILE_LINGER, FILE_PATIENCE, MAX_FILE_NAME, MAX_FILE_NEEDS, MAX_FILE_REASON, REPEAT_ERRORS, REPEATS_SHOWN,
};
use crate::wire::Message;
use crate::world::World;

#[derive(Default)]
pub(super) struct Needs {
    all: BTreeMap<Name, Need>,
    /// Since when failures have been told, and how many.
    told: (Time, u32),
}

#[derive(Default)]
pub(super) struct Need {
    /// The slots that name it. With none, it lasts until the uptime `until`.
    uses: usize,
    until: Time,
    /// What the display is to have it as, and the first that wanted it so.
    drawn: Option<(Kind, String)>,
    /// It has been asked for by name, and these members await the answer.
    is_asked: bool,
    askers: Vec<u32>,
    /// Why it has no binding.
    refusal: Option<String>,
    /// The uptime since which nobody has had it to give.
    stranded: Option<Time>,
    status: Status,
    /// What the display has been told.
    shown: Option<Shown>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) enum Status {
    #[default]
    Unbound,
    /// With the bytes that have come.
    Coming(File, u32),
    Here(File),
    Failed(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Shown {
    Coming(u32, u32),
    Ready(File),
    Failed,
}

impl Need {
    pub(super) fn show(&mut self, kind: Kind, user: impl FnOnce() -> String) {
        self.drawn.get_or_insert_with(|| (kind, user()));
    }

    pub(super) fn status(&self) -> &Status {
        &self.status
    }
}

impl Needs {
    pub(super) fn get(&self, name: &Name) -> Option<&Need> {
        self.all.get(name)
    }

    pub(super) fn coming(&self) -> impl Iterator<Item = (&Name, File)> {
        self.all.iter().filter_map(|(name, need)| match need.status {
            Status::Coming(file, _) => Some((name, file)),
            _ => None,
        })
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.all.values().any(|need| need.stranded.is_none() && matches!(need.shown, Some(Shown::Coming(..))))
    }

    pub(super) fn ask_again(&mut self) {
        self.all.values_mut().for_each(|need| need.is_asked = false);
    }

    /// The author has named it anew, so whatever comes of that is news.
    pub(super) fn renew(&mut self, name: &Name) {
        if let Some(need) = self.all.get_mut(name).filter(|need| need.refusal.is_some()) {
            (need.refusal, need.is_asked, need.shown) = (None, false, None);
        }
    }

    pub(super) fn refused(&self) -> impl Iterator<Item = Name> {
        self.all.iter().filter(|(_, need)| need.refusal.is_some()).map(|(name, _)| name.clone())
    }

    /// False if nothing here uses it.
    pub(super) fn refuse(&mut self, name: &Name, why: &str) -> bool {
        let why = &why[..why.floor_char_boundary(MAX_FILE_REASON)];
        self.all.get_mut(name).map(|need| need.refusal = Some(why.into())).is_some()
    }
}

impl World {
    /// Keeps a name in use for a while.
    pub(super) fn hold_need(&mut self, name: &Name, span: Time) -> &mut Need {
        let assets = &mut self.assets;
        let need = assets.needs.all.entry(name.clone()).or_insert_with(|| {
            assets.due = 0;
            Need::default()
        });
        need.until = need.until.max(self.clock.uptime() + span);
        need
    }

    pub(super) fn add_use(&mut self, name: &Name, kind: Kind, user: impl FnOnce() -> String) {
        let need = self.hold_need(name, 0);
        need.uses += 1;
        if need.drawn.is_none() {
            need.show(kind, user);
            self.assets.stir();
        }
    }

    pub(super) fn drop_use(&mut self, name: &Name) {
        let need = self.hold_need(name, FILE_LINGER);
        need.uses -= 1;
        if let (0, until) = (need.uses, need.until) {
            self.review_files_at(until);
        }
    }

    pub(crate) fn take_want_file(&mut self, from: u32, kingdom: KingdomId, path: &str) {
        let Some(at) = self.kingdoms.find(kingdom).filter(|_| path.len() <= MAX_FILE_NAME + 1) else {
            return;
        };
        let name = (at, path.into());
        if self.binding(&name).is_some() {
            self.send_binding(from, &name);
        } else if self.kingdoms[at].is_home && self.assets.needs.all.len() < MAX_FILE_NEEDS {
            let askers = &mut self.hold_need(&name, FILE_LINGER).askers;
            askers.extend(Some(from).filter(|from| !askers.contains(from)));
            self.assets.stir();
        }
    }

    pub(crate) fn take_no_file(&mut self, from: u32, kingdom: KingdomId, path: &str, why: &str) {
        let is_authors = |&at: &u32| self.member_of(self.kingdoms[at].author) == Some(from);
        if let Some(at) = self.kingdoms.find(kingdom).filter(is_authors) {
            self.assets.needs.refuse(&(at, path.into()), why);
            self.assets.stir();
        }
    }

    pub(super) fn tend_needs(&mut self) {
        let now = self.clock.uptime();
        let mut all = std::mem::take(&mut self.assets.needs.all);
        let is_crowded = all.len() > MAX_FILE_NEEDS;
        all.retain(|name, need| {
            if need.uses == 0 && (need.until <= now || is_crowded) {
                if need.shown.is_some() && self.config.display {
                    self.scene.tell_of_file(self.key_of(name), Asset::Unused);
                }
                return false;
            } else if need.uses == 0 {
                self.review_files_at(need.until);
            }
            need.status = self.pursue(name, need);
            self.answer_askers(name, need);
            self.present(name, need);
            true
        });
        self.assets.needs.all = all;
    }

    fn pursue(&mut self, name: &Name, need: &mut Need) -> Status {
        let (kingdom, path) = (name.0, &name.1);
        let Some(file) = self.binding(name).map(|it| it.file) else {
            if !std::mem::replace(&mut need.is_asked, true) {
                self.ask_for_name(name, need);
            }
            if let Some(why) = &need.refusal {
                return Status::Failed(why.clone());
            } else if self
                .is_stranded(need, !self.kingdoms[kingdom].is_home && self.host_of(kingdom).is_none())
            {
                return Status::Failed(format!("nobody here has {path}, and its author is away"));
            }
            return Status::Unbound;
        };
        (need.is_asked, need.refusal) = (false, None);
        let is_here = self.assets.stock.has(file) || need.shown == Some(Shown::Ready(file));
        if self.is_stranded(need, !is_here && self.is_unobtainable(file)) {
            Status::Failed(format!("nobody here has {path}; it comes when somebody who has it does"))
        } else if is_here {
            Status::Here(file)
        } else {
            Status::Coming(file, self.assets.fetching.progress(file))
        }
    }

    /// Whether nobody has been able to help for so long that the user should know.
    fn is_stranded(&mut self, need: &mut Need, is_helpless: bool) -> bool {
        let now = self.clock.uptime();
        need.stranded = is_helpless.then(|| need.stranded.unwrap_or(now));
        let Some(end) = need.stranded.map(|since| since + FILE_PATIENCE) else { return false };
        if now < end {
            self.review_files_at(end);
        }
        end <= now
    }

    fn ask_for_name(&mut self, name: &Name, need: &mut Need) {
        let message = Message::WantFile { kingdom: self.kingdoms[name.0].id, name: name.1.to_string() };
        if !self.kingdoms[name.0].is_home {
            // Whoever is there passes a binding on. Only the author can make one.
            self.send_all(&message);
        } else if need.refusal.is_none() {
            need.refusal = self.read_for_use(name).err();
        }
    }

    /// A binding goes to all by itself.
    fn answer_askers(&mut self, name: &Name, need: &mut Need) {
        for asker in need.askers.extract_if(.., |_| need.status != Status::Unbound) {
            if let Some(why) = need.refusal.clone() {
                let kingdom = self.kingdoms[name.0].id;
                self.send_to(asker, &Message::NoFile { kingdom, name: name.1.to_string(), why });
            }
        }
    }

    fn present(&mut self, name: &Name, need: &mut Need) {
        let Some((wanted, user)) = &need.drawn else { return };
        let misfit = self.binding(name).filter(|it| it.kind != *wanted);
        let misfit = misfit.map(|it| format!("{} is {}, not {}", name.1, it.kind.word(), wanted.word()));
        let (shown, why) = match (&need.status, &misfit) {
            (_, Some(why)) | (Status::Failed(why), _) => (Shown::Failed, Some(why)),
            (Status::Unbound, _) => (Shown::Coming(0, 0), None),
            (Status::Coming(file, have), _) => (Shown::Coming(*have, file.size), None),
            (Status::Here(file), _) => (Shown::Ready(*file), None),
        };
        // What is drawn stays until its successor is whole.
        let is_standing = matches!((need.shown, shown), (Some(Shown::Ready(_)), Shown::Coming(..)));
        if need.shown == Some(shown) || is_standing {
            return;
        } else if let Some(why) = why {
            self.tell_of_failure(format!("{user}: {why}"));
        }
        if !self.config.display {
            need.shown = why.map(|_| Shown::Failed);
            return;
        }
        let coming =
            |have: u32, of: u32| Asset::Coming { name: name.1.to_string(), have: have.into(), of: of.into() };
        let (shown, news) = match shown {
            Shown::Failed => (shown, Asset::Failed),
            Shown::Coming(have, of) => (shown, coming(have, of)),
            Shown::Ready(file) => match self.bundle(file) {
                Some(bundle) => (shown, Asset::Ready { name: name.1.to_string(), bundle }),
                None if matches!(need.shown, Some(Shown::Ready(_))) => return,
                None => (Shown::Coming(file.size, file.size), coming(file.size, file.size)),
            },
        };
        if need.shown.replace(shown) != Some(shown) {
            self.scene.tell_of_file(self.key_of(name), news);
        }
    }

    /// A script can make up a name on each tick.
    pub(super) fn tell_of_failure(&mut self, text: String) {
        let (now, (since, count)) = (self.clock.uptime(), &mut self.assets.needs.told);
        if now >= *since + REPEAT_ERRORS {
            (*since, *count) = (now, 0);
        }
        *count = count.saturating_add(1);
        if *count <= REPEATS_SHOWN {
            self.out.notice(text);
        } else if *count == REPEATS_SHOWN + 1 {
            self.out.notice("more files fail; they are not listed for a while".into());
        }
    }
}
