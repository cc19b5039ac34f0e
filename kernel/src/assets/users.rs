//! Which frames name which files, and whose file a name means.

use std::collections::BTreeMap;
use std::rc::Rc;

use goal_lang::{Call, OrderedSet, Result, Symbol, Value, Vm};
use goal_low::{Datum, FrameId};

use super::{Kind, Name};
use crate::frames::SlotSet;
use crate::kingdom::HOME;
use crate::limits::{CUE_LINGER, MAX_FILE_NAME};
use crate::world::World;

#[derive(Default)]
pub(crate) struct Users {
    /// The drawn slots, and the cues' first arguments, that name files.
    slots: Vec<(Symbol, Kind)>,
    cues: Vec<(String, Kind)>,
    named: BTreeMap<FrameId, Vec<(Symbol, Name)>>,
    /// The frames to look at again, and the paths that have been bound since their frames were looked at.
    changed: Vec<FrameId>,
    rebound: OrderedSet<Rc<str>>,
}

pub(super) fn name_files(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let kinds = |at| -> Result<Vec<_>> {
        let kind = |word| Kind::ALL.into_iter().find(|it| Some(it.word()) == word);
        let entries = call.map(at)?.iter();
        Ok(entries
            .filter_map(|(key, word)| Some((key.as_text()?.to_owned(), kind(word.as_text())?)))
            .collect())
    };
    let (slots, cues, users) = (kinds(0)?, kinds(1)?, &mut world.scene.users);
    users.slots.extend(slots.into_iter().map(|(name, kind)| (call.vm.symbol(&name), kind)));
    users.cues.extend(cues);
    Ok(Value::NIL)
}

/// `None` for a sound that is built in. A name that is too long stays so, to be refused.
pub(super) fn path_in(text: &str, kind: Kind) -> Option<Rc<str>> {
    let is_file = !text.is_empty() && (kind != Kind::Sound || text.contains('.'));
    is_file.then(|| text[..text.ceil_char_boundary(text.len().min(MAX_FILE_NAME + 1))].into())
}

impl Users {
    pub(crate) fn review(&mut self, frame: FrameId) {
        self.changed.push(frame);
    }

    pub(crate) fn release(&mut self, frame: FrameId) {
        self.changed.extend(self.named.contains_key(&frame).then_some(frame));
    }

    pub(super) fn rebind(&mut self, path: &Rc<str>) {
        self.rebound.insert(path.clone());
    }
}

impl World {
    pub(super) fn follow_users(&mut self, vm: &Vm) {
        let Users { named, changed, rebound, .. } = &mut self.scene.users;
        if !rebound.is_empty() {
            let is_rebound = |names: &[(Symbol, Name)]| names.iter().any(|it| rebound.contains(&it.1.1));
            changed.extend(named.iter().filter(|it| is_rebound(it.1)).map(|it| *it.0));
            rebound.clear();
        }
        for frame in std::mem::take(changed) {
            let old = self.scene.users.named.remove(&frame).unwrap_or_default();
            let tag = self.frames.find(frame).filter(|&tag| self.frames[tag].is_thing);
            let new = tag.map(|tag| self.read_user(vm, tag, &old)).unwrap_or_default();
            for (_, name) in old.iter().filter(|it| !new.contains(it)) {
                self.drop_use(name);
            }
            if !new.is_empty() {
                self.scene.users.named.insert(frame, new);
            }
        }
    }

    /// Takes up the files that a frame names now, and did not before.
    fn read_user(&mut self, vm: &Vm, tag: u32, old: &[(Symbol, Name)]) -> Vec<(Symbol, Name)> {
        let frame = self.frames[tag].frame;
        let Some(class) = vm.class_of(frame) else { return Vec::new() };
        let (mut names, mut watched) = (Vec::new(), SlotSet::default());
        self.frames[tag].file_slots = watched;
        for index in 0..self.scene.users.slots.len() {
            let (slot, kind) = self.scene.users.slots[index];
            let Some(at) = vm.frame_layout(frame).slot(slot) else { continue };
            watched.add(at);
            let Some(path) = vm.seen(frame, at).as_text().and_then(|text| path_in(text, kind)) else {
                continue;
            };
            if self.scene.drawn_name(vm, class, slot).is_some() {
                let entry = (slot, self.resolve_for(vm, tag, path));
                if !old.contains(&entry) {
                    let user = || format!("the {} of {}", vm.symbol_name(slot), vm.describe(frame));
                    self.add_use(&entry.1, kind, user);
                    self.redraw(tag, at);
                }
                names.push(entry);
            }
        }
        self.frames[tag].file_slots = watched;
        names
    }

    /// A file is of the frame's kingdom, or else of its class's. An avatar's is of its peer's.
    pub(super) fn resolve_for(&self, vm: &Vm, tag: u32, path: Rc<str>) -> Name {
        let shared = &self.frames[tag];
        let owner = Some(self.members[shared.owner as usize].id);
        let is_own = |(at, it): &(u32, &crate::kingdom::Kingdom)| match shared.kingdom {
            0 => it.author == owner,
            kingdom => *at == kingdom,
        };
        let own = self.kingdoms.iter().filter(is_own).map(|it| it.0);
        let classes = vm.lineage(vm.declared_class(shared.frame));
        let inherited = classes.filter_map(|class| self.kingdoms.of_space(vm.class_space(class)));
        self.resolve_among(&own.chain(inherited).collect::<Vec<_>>(), path)
    }

    /// What has no folder of its own may use any kingdom's files.
    fn resolve_among(&self, kingdoms: &[u32], path: Rc<str>) -> Name {
        let with_folder = kingdoms.iter().copied().find(|&at| self.kingdoms.is_from_files(at));
        let others = self.kingdoms.iter().map(|it| it.0).filter(|_| with_folder.is_none());
        let bound = kingdoms.iter().copied().chain(others).find(|&at| self.binding_in(at, &path).is_some());
        (bound.or(with_folder).or(kingdoms.first().copied()).unwrap_or(HOME), path)
    }

    /// What the display knows a file by.
    pub(super) fn key_of(&self, (kingdom, path): &Name) -> String {
        format!("{:x}/{path}", self.kingdoms[*kingdom].id.0)
    }

    pub(crate) fn key_in_slot(&self, frame: FrameId, slot: Symbol) -> Option<Datum> {
        let (_, name) = self.scene.users.named.get(&frame)?.iter().find(|it| it.0 == slot)?;
        Some(Datum::Text(self.key_of(name)))
    }

    /// Puts a key in place of the file that a cue names.
    pub(crate) fn key_cue(&mut self, cue: &str, args: &mut [Datum]) {
        if let Some(&(_, kind)) = self.scene.users.cues.iter().find(|it| it.0 == cue)
            && let Some(Datum::Text(text)) = args.first_mut()
            && let Some(path) = path_in(text, kind)
        {
            let name = self.resolve_among(Some(self.run.kingdom).filter(|&at| at != 0).as_slice(), path);
            self.hold_need(&name, CUE_LINGER).show(kind, || format!("`{cue}`"));
            *text = self.key_of(&name);
        }
    }

    /// For each file, the square of the distance from the avatar to the nearest frame that names it.
    pub(super) fn distances(&self, vm: &Vm) -> BTreeMap<&Name, f64> {
        let avatar = self.avatar(vm).and_then(|frame| vm.tag(frame));
        let here = avatar.and_then(|tag| self.whereabouts(vm, tag)).unwrap_or_default();
        let mut distances = BTreeMap::new();
        for (&frame, names) in &self.scene.users.named {
            let Some([x, z]) = self.frames.find(frame).and_then(|tag| self.whereabouts(vm, tag)) else {
                continue;
            };
            let distance = (x - here[0]) * (x - here[0]) + (z - here[1]) * (z - here[1]);
            for (_, name) in names {
                let least = distances.entry(name).or_insert(distance);
                *least = distance.min(*least);
            }
        }
        distances
    }

    /// Where a Thing's topmost parent is.
    fn whereabouts(&self, vm: &Vm, tag: u32) -> Option<[f64; 2]> {
        const DEEPEST: usize = 64;
        let read = |frame, slot| Some(vm.seen(frame, vm.living(frame).ok()?.slot(slot)?));
        let parent =
            |frame: &_| read(*frame, vm.known_symbol("parent")?)?.as_frame().filter(|it| vm.is_alive(*it));
        let root = std::iter::successors(Some(self.frames[tag].frame), parent).take(DEEPEST).last()?;
        let [x, _, z] = read(root, self.prelude.pos)?.as_vector()?;
        let origin = self.kingdoms[self.frames[vm.tag(root)?].kingdom].origin.unwrap_or_default();
        Some([origin[0] + x, origin[1] + z])
    }
}
