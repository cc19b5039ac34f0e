//! Each kingdom's bindings of names to hashes: how they travel, lapse and are saved.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use goal_low::{Datum, KingdomId};
use orbi_proc::{Hash, Shelf};

use super::reading::DROPPED;
use super::{Binding, File, Kind, Name};
use crate::limits::{MAX_BUNDLE, MAX_FILE_NAME, MAX_KINGDOM_ASSETS, MAX_KINGDOM_BYTES};
use crate::view::Topic;
use crate::wire::{Message, hash, mix};
use crate::world::World;

/// A binding is saved as a top-level value, under its path after this, which no name of Goal's begins with.
const SAVED: char = '/';

#[derive(Default)]
pub(super) struct Catalogue {
    bindings: BTreeMap<Rc<str>, Binding>,
    bytes: u64,
    /// The edition of its kingdom that it has been weeded for.
    edition: u64,
    /// Whether the save has frames of its kingdom, and so needs its files.
    is_pinned: bool,
}

#[derive(Default)]
pub(super) struct Pins {
    /// Of this peer's kingdoms that lie in the save without being run.
    dormant: BTreeSet<Hash>,
    is_posted: bool,
}

impl Binding {
    fn to_datum(self) -> Datum {
        let hex = self.file.hash.iter().map(|byte| format!("{byte:02x}")).collect();
        Datum::List(vec![
            Datum::Text(hex),
            Datum::Number(self.file.size.into()),
            Datum::Number(self.serial.into()),
            Datum::Text(self.kind.word().into()),
        ])
    }

    fn from_datum(edition: u64, datum: &Datum) -> Option<Self> {
        let Datum::List(items) = datum else { return None };
        let [Datum::Text(hex), Datum::Number(size), Datum::Number(serial), Datum::Text(word)] = &items[..]
        else {
            return None;
        };
        let mut hash = Hash::default();
        for (at, byte) in hash.iter_mut().enumerate() {
            *byte = u8::from_str_radix(hex.get(2 * at..2 * at + 2)?, 16).ok()?;
        }
        let kind = Kind::ALL.into_iter().find(|it| it.word() == word)?;
        Some(Self { edition, serial: *serial as u32, file: File { hash, size: *size as u32 }, kind })
    }
}

impl World {
    pub(super) fn binding(&self, name: &Name) -> Option<Binding> {
        self.binding_in(name.0, &name.1)
    }

    pub(super) fn binding_in(&self, kingdom: u32, path: &str) -> Option<Binding> {
        self.assets.catalogues.get(&kingdom)?.bindings.get(path).copied()
    }

    /// The files of the kingdoms that this peer is near, or keeps.
    pub(super) fn nearby_files(&self) -> impl Iterator<Item = File> {
        let is_near = |at: u32| self.kingdoms[at].area().is_none_or(|it| self.members[0].interest.sees(it));
        let near = self.assets.catalogues.iter().filter(move |(at, it)| it.is_pinned || is_near(**at));
        near.flat_map(|(_, it)| it.bindings.values().map(|it| it.file))
    }

    pub(super) fn check_room(&self, name: &Name, file: File) -> Result<(), String> {
        let Some(catalogue) = self.assets.catalogues.get(&name.0) else { return Ok(()) };
        let old = self.binding(name).map(|it| u64::from(it.file.size));
        if catalogue.bindings.len() + usize::from(old.is_none()) > MAX_KINGDOM_ASSETS
            || catalogue.bytes - old.unwrap_or(0) + u64::from(file.size) > MAX_KINGDOM_BYTES
        {
            let (path, most) = (&name.1, MAX_KINGDOM_BYTES >> 20);
            return Err(format!(
                "{path} is one too many: a kingdom may have {MAX_KINGDOM_ASSETS} assets of {most} MiB in all"
            ));
        }
        Ok(())
    }

    pub(super) fn bind(&mut self, name: &Name, binding: Binding) {
        if binding.kind == Kind::Image && self.binding(name).is_none_or(|old| old.file != binding.file) {
            self.assets.heights.renew(name);
        }
        self.count_binding(binding.file, true);
        self.unbind(name);
        let catalogue = self.assets.catalogues.entry(name.0).or_default();
        catalogue.bindings.insert(name.1.clone(), binding);
        catalogue.bytes += u64::from(binding.file.size);
        self.assets.pins.is_posted &= !catalogue.is_pinned;
        self.save_value(name.0, &format!("{SAVED}{}", name.1), binding.edition, &binding.to_datum());
        if self.kingdoms[name.0].is_home {
            self.send_all(&self.binding_message(name, binding));
        }
    }

    fn unbind(&mut self, name: &Name) {
        self.scene.users.rebind(&name.1);
        self.assets.stir();
        let Some(catalogue) = self.assets.catalogues.get_mut(&name.0) else { return };
        if let Some(old) = catalogue.bindings.remove(&name.1) {
            catalogue.bytes -= u64::from(old.file.size);
            self.assets.pins.is_posted &= !catalogue.is_pinned;
            self.count_binding(old.file, false);
            self.erase_binding(name);
        }
    }

    fn erase_binding(&mut self, (kingdom, path): &Name) {
        self.erase(
            Shelf::Value,
            mix(self.kingdoms[*kingdom].id.0, hash(format!("{SAVED}{path}").as_bytes())),
        );
    }

    pub(super) fn bound_names(&self, kingdom: u32) -> Vec<Name> {
        let paths = self.assets.catalogues.get(&kingdom).into_iter().flat_map(|it| it.bindings.keys());
        paths.map(|path| (kingdom, path.clone())).collect()
    }

    /// Before the edition itself is sent, so that nothing lapses and is drawn as a placeholder.
    pub(crate) fn carry_bindings(&mut self, kingdom: u32, edition: u64) {
        for name in self.bound_names(kingdom) {
            self.binding(&name).into_iter().for_each(|it| self.bind(&name, Binding { edition, ..it }));
        }
    }

    /// An author that has started again binds anew all that it still has.
    pub(super) fn drop_lapsed_bindings(&mut self) {
        let mut lapsed = Vec::new();
        for (&at, catalogue) in &mut self.assets.catalogues {
            let edition = self.kingdoms[at].edition;
            if std::mem::replace(&mut catalogue.edition, edition) != edition {
                let old = catalogue.bindings.iter().filter(|it| it.1.edition < edition);
                lapsed.extend(old.map(|it| (at, it.0.clone())));
            }
        }
        lapsed.iter().for_each(|name| self.unbind(name));
    }

    fn binding_message(&self, (kingdom, path): &Name, binding: Binding) -> Message {
        Message::Binding { kingdom: self.kingdoms[*kingdom].id, name: path.to_string(), binding }
    }

    pub(super) fn send_binding(&mut self, to: u32, name: &Name) {
        if let Some(binding) = self.binding(name) {
            self.send_to(to, &self.binding_message(name, binding));
        }
    }

    pub(crate) fn send_bindings(&mut self, to: u32, kingdom: u32) {
        self.bound_names(kingdom).iter().for_each(|name| self.send_binding(to, name));
    }

    pub(crate) fn take_binding(&mut self, from: u32, kingdom: KingdomId, path: &str, mut binding: Binding) {
        let is_sound =
            path.len() <= MAX_FILE_NAME && (1..=MAX_BUNDLE).contains(&(binding.file.size as usize));
        let Some(at) = self.kingdoms.find(kingdom).filter(|&at| at != 0 && is_sound) else { return };
        let (name, kingdom) = ((at, path.into()), &self.kingdoms[at]);
        let known = self.binding(&name);
        let is_heeded = if kingdom.is_home {
            // An author that has lost its save gets back what it had dropped, with the frames.
            binding.edition = kingdom.edition;
            known.is_none() && path.starts_with(DROPPED) && self.may_stand_in(from, at)
        } else if self.member_of(kingdom.author) == Some(from) {
            true
        } else {
            let is_newer = |known: Binding| {
                (known.edition, known.serial) < (binding.edition, binding.serial)
                    && self.host_of(at).is_none()
            };
            self.may_inherit(from, at) && binding.edition >= kingdom.edition && known.is_none_or(is_newer)
        };
        self.drop_lapsed_bindings();
        if is_heeded && self.check_room(&name, binding.file).is_ok() {
            self.bind(&name, binding);
        }
    }

    /// Takes a saved value if it is a binding. One of this peer's lasts while its code names it, or while
    /// `is_mentioned` finds the path in the saved state.
    pub(crate) fn restore_binding(
        &mut self,
        (kingdom, is_own): (KingdomId, bool),
        (name, edition, value): (&str, u64, &Datum),
        mut is_mentioned: impl FnMut(&str) -> bool,
    ) -> bool {
        let Some((path, binding)) = name.strip_prefix(SAVED).zip(Binding::from_datum(edition, value)) else {
            return false;
        };
        let Some(at) = self.kingdoms.find(kingdom).filter(|&at| self.kingdoms[at].is_home == is_own) else {
            self.assets.pins.dormant.extend(is_own.then_some(binding.file.hash));
            return true;
        };
        let name = (at, path.into());
        if !is_own {
            self.bind(&name, binding);
        } else if path.starts_with(DROPPED) && is_mentioned(path) {
            self.bind(&name, Binding { edition: self.kingdoms[at].edition, ..binding });
        } else if !path.starts_with(DROPPED) && (self.assets.readings.allows(&name) || is_mentioned(path)) {
            self.assets.readings.recalled.insert(name.clone());
            self.assets.readings.read_later(name);
        } else {
            self.erase_binding(&name);
        }
        true
    }

    /// Tells the module what the save needs, when that changes.
    pub(super) fn tend_pins(&mut self) {
        let assets = &mut self.assets;
        for (&at, catalogue) in &mut assets.catalogues {
            let is_kept = self.members[0].interest.has(Topic::Estate(self.kingdoms[at].id));
            assets.pins.is_posted &= std::mem::replace(&mut catalogue.is_pinned, is_kept) == is_kept;
        }
        if self.config.saves && self.out.can_file() && !std::mem::replace(&mut assets.pins.is_posted, true) {
            let pinned =
                assets.catalogues.values().filter(|it| it.is_pinned).flat_map(|it| it.bindings.values());
            let hashes = pinned.map(|it| it.file.hash).chain(assets.pins.dormant.iter().copied()).collect();
            self.out.file(Box::new(move |assets| assets.keep(hashes)));
        }
    }
}
