//! The author's side: the files that its words name, and those that it drops, become bindings.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use goal_lang::{OrderedSet, Value, Vm};
use orbi_proc::{Measure, Reading};

use super::naming::Naming;
use super::{Binding, File, Job, Kind, Name};
use crate::kingdom::HOME;
use crate::limits::{MAX_BUNDLE, MAX_DROPS, MAX_FILE_NAME};
use crate::run::Run;
use crate::source::SourceFile;
use crate::world::World;

/// Begins the name of a file that was dropped, and so is in the cache alone.
pub(super) const DROPPED: &str = "dropped:";

#[derive(Default)]
pub(super) struct Readings {
    /// What each kingdom's source names, and what the typed lines do.
    sources: Vec<(u32, Naming)>,
    lines: Naming,
    /// Named by an earlier session's words, and still in the saved state.
    pub(super) recalled: BTreeSet<Name>,
    /// To be read: those that are in use, and then the rest, which heirs may come to need.
    wanted: OrderedSet<Name>,
    spare: OrderedSet<Name>,
}

impl Readings {
    pub(super) fn allows(&self, name: &Name) -> bool {
        self.recalled.contains(name)
            || self.lines.allows(&name.1)
            || self.sources.iter().any(|(at, naming)| *at == name.0 && naming.allows(&name.1))
    }

    pub(super) fn read_later(&mut self, name: Name) {
        self.spare.insert(name);
    }
}

impl World {
    /// This peer's user has written these. A line that names a file has it read afresh.
    pub(crate) fn learn_file_names(&mut self, kingdom: u32, files: &[SourceFile], typed: bool) {
        let readings = &mut self.assets.readings;
        if !typed {
            readings.sources.retain(|it| it.0 != kingdom);
            readings.sources.push((kingdom, Naming::default()));
        }
        let naming =
            readings.sources.last_mut().filter(|_| !typed).map_or(&mut readings.lines, |it| &mut it.1);
        for path in naming.learn(files).into_iter().map(Rc::<str>::from) {
            for at in if typed { self.own_kingdoms() } else { vec![kingdom] } {
                let name = (at, path.clone());
                self.assets.needs.renew(&name);
                let is_wanted = self.has_network() && (typed || self.binding(&name).is_none());
                if self.kingdoms[at].has_files && is_wanted && !path.starts_with(DROPPED) {
                    self.assets.readings.read_later(name);
                }
                self.assets.stir();
            }
        }
    }

    /// Reads afresh a kingdom's file of this name, or else all that are known. A name that has failed gets a new chance.
    pub(super) fn read_again(&mut self, only: Option<(&str, &str)>) {
        let names: Vec<Name> = match only {
            Some((kingdom, path)) => {
                let named = self.own_kingdoms().into_iter().filter(|&at| self.kingdoms[at].name == kingdom);
                named.map(|at| (at, path.into())).collect()
            }
            None => self
                .own_kingdoms()
                .into_iter()
                .flat_map(|at| self.bound_names(at))
                .chain(self.assets.needs.refused())
                .collect(),
        };
        for name in names {
            self.assets.needs.renew(&name);
            if self.kingdoms[name.0].has_files && !name.1.starts_with(DROPPED) {
                let is_known = self.binding(&name).is_some() || self.assets.readings.allows(&name);
                self.assets.readings.wanted.extend(is_known.then_some(name));
            }
        }
    }

    /// Gives why not, if a file of this peer's may not be read.
    pub(super) fn read_for_use(&mut self, name: &Name) -> Result<(), String> {
        let (path, author) = (&name.1, &self.config.name);
        if path.len() > MAX_FILE_NAME {
            return Err(format!("a file's name may have {MAX_FILE_NAME} bytes"));
        } else if path.starts_with(DROPPED) {
            return Err(format!("{path} is not among the files that {author} has dropped"));
        } else if !self.kingdoms[name.0].has_files {
            return Err(format!("{author} has no folder to read {path} from: drop the file on the window"));
        } else if !self.assets.readings.allows(name) {
            return Err(format!(
                "{path} is not read, since no string in {}'s code names it. One such as \"models/{{name}}.glb\" \
                 names all the files that fit",
                self.kingdoms[name.0].name
            ));
        }
        if !self.assets.is_doing(|job| matches!(job, Job::Gather(it) if it == name)) {
            self.assets.readings.wanted.insert(name.clone());
        }
        Ok(())
    }

    /// One at a time, so that the module is soon free for what a member or the display awaits.
    pub(super) fn tend_readings(&mut self) {
        if self.assets.is_doing(|job| matches!(job, Job::Gather(_))) {
            return;
        }
        let Readings { wanted, spare, .. } = &mut self.assets.readings;
        let Some(name) = wanted.shift_remove_index(0).or_else(|| spare.pop()) else { return };
        spare.swap_remove(&name);
        let (kingdom, path) = (self.kingdoms[name.0].name.clone(), name.1.to_string());
        self.start_job(Job::Gather(name), Box::new(move |assets| assets.gather(&kingdom, &path)));
    }

    /// A file that nothing uses fails in silence: its name may have been mere text.
    pub(super) fn gathered(&mut self, name: Name, read: Result<Box<Reading>, String>) {
        match read.and_then(|reading| self.bind_own(&name, *reading)) {
            Ok(()) => {}
            Err(why) if self.binding(&name).is_some() => {
                self.tell_of_failure(format!("{why}; it stays as it was"));
            }
            Err(why) => _ = self.assets.needs.refuse(&name, &why),
        }
    }

    fn bind_own(&mut self, name: &Name, reading: Reading) -> Result<(), String> {
        let Reading { hash, bundle, measure, warnings } = reading;
        if bundle.len() > MAX_BUNDLE {
            return Err(format!(
                "{} is larger than {} MiB, with the files that it names",
                name.1,
                MAX_BUNDLE >> 20
            ));
        }
        let (file, old) = (File { hash, size: bundle.len() as u32 }, self.binding(name));
        if old.is_none_or(|old| old.file != file) {
            self.check_room(name, file)?;
            let serial = old.map_or(0, |it| it.serial.saturating_add(1));
            let edition = self.kingdoms[name.0].edition;
            self.bind(name, Binding { edition, serial, file, kind: Kind::of(measure) });
            warnings.into_iter().for_each(|warning| self.tell_of_failure(warning));
        }
        self.take_bundle(file, Some(bundle));
        Ok(())
    }

    pub(crate) fn take_drop(&mut self, path: PathBuf, at: [f64; 3]) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if self.assets.jobs.iter().filter(|job| matches!(job, Job::Import(..))).count() == MAX_DROPS {
            return self
                .tell_of_failure(format!("{name} is not placed: drop {MAX_DROPS} files at a time at most"));
        }
        self.start_job(Job::Import(name, at), Box::new(move |assets| assets.import(&path)));
    }

    pub(super) fn imported(
        &mut self,
        vm: &mut Vm,
        name: &str,
        at: [f64; 3],
        read: Result<Box<Reading>, String>,
    ) {
        let bound = read.and_then(|reading| {
            // Two files of one name are two files.
            let tag = u32::from_be_bytes([0, 1, 2, 3].map(|at| reading.hash[at]));
            let (path, measure) = (format!("{DROPPED}{tag:08x}/{name}"), reading.measure);
            self.bind_own(&(HOME, path.as_str().into()), *reading).map(|()| (path, measure))
        });
        let (path, measure) = match bound {
            Ok(bound) => bound,
            Err(why) => return self.tell_of_failure(format!("nothing is placed: {why}")),
        };
        let (function, measure) = match measure {
            Measure::Model(corners) => ("_place-model", corners.into_iter().map(Value::from).collect()),
            Measure::Image(pixels) => ("_place-image", pixels.into_iter().map(Value::from).collect()),
            Measure::Sound => ("_place-sound", Value::NIL),
        };
        let [x, z] = self.kingdoms[HOME].origin.unwrap_or_default();
        let run = Run { by_hand: true, ..self.own_run(HOME) };
        self.call_prelude(vm, run, function, &[path.into(), measure, at.into(), [x, 0.0, z].into()]);
    }
}
