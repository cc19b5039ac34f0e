//! Copies of frames in the caller's kingdom, made with their slots as they are and so with no `init`.

use goal_lang::{Birth, Call, Error, Frame, Host, Map, OrderedMap, Result, Value, View, Walk};

use crate::limits::MAX_SHARED_DEPTH;
use crate::run::Kind;
use crate::world::World;

impl World {
    /// `_copy(frames, slots)`. The first copy, which it gives, has `slots` in place of the original's.
    pub(super) fn copy_frames(&mut self, call: &mut Call<'_>) -> Result<Value> {
        if self.run.kind != Kind::Authority {
            return Ok(Value::NIL);
        }
        let originals: Vec<_> = call.list(0)?.iter().filter_map(Value::as_frame).collect();
        let (slots, space, vm) = (call.map(1)?, call.space(), &mut *call.vm);
        let mut given = Vec::new();
        for (name, value) in slots.iter() {
            let name = vm.symbol(name.as_text().ok_or(Error::new("a slot's name is a string"))?);
            let at = vm.find_slot(originals[0], name, space)?;
            vm.check_fit(&vm.frame_layout(originals[0]).slots[at], value)?;
            self.measure(vm, value).map_err(|why| why.in_slot(vm, name))?;
            given.push((name, value.clone()));
        }
        let mut copies = OrderedMap::default();
        for &original in &originals {
            let (class, home) = (vm.declared_class(original), self.kingdoms[self.run.in_charge()].space);
            let secrets = vm.frame_layout(original).slots.iter().filter(|slot| slot.prefixes.secret);
            secrets
                .map(|slot| slot.name)
                .try_for_each(|name| vm.find_slot(original, name, space).map(drop))?;
            copies.insert(original, self.conceive(vm, class, home, None, &[])?);
        }
        for (&original, birth) in &copies {
            let (Birth::Whole(copy) | Birth::Likeness(copy)) = *birth else { continue };
            vm.embody(copy, vm.declared_class(original));
            let (layout, values) = (vm.frame_layout(original).clone(), vm.slots(original).to_vec());
            for (slot, value) in layout.slots.iter().zip(values) {
                // Relations, timers and aspects lie in hidden slots, and so does what a link has copied it from.
                let name = vm.symbol_name(slot.name);
                if slot.added && (name.starts_with('~') || matches!(name, "_origin" | "_copied-from")) {
                    continue;
                }
                let chosen = given.iter().find(|it| it.0 == slot.name && original == originals[0]);
                let value =
                    chosen.map_or_else(|| translate(&value, &copies, MAX_SHARED_DEPTH), |it| it.1.clone());
                let (at, tag) = (vm.ensure_slot(copy, slot.name)?, vm.tag(copy));
                let default = vm.poke(copy, at, value.clone());
                let differs = !Walk::default().same(&default, &value)? && matches!(birth, Birth::Whole(_));
                tag.into_iter().for_each(|tag| self.frames[tag].written.add_if(at, differs));
            }
            vm.charge(100 + 4 * layout.slots.len());
            self.born(vm, copy);
        }
        Ok(copies.first().map(|(_, birth)| frame_of(birth)).into())
    }
}

fn frame_of(&(Birth::Whole(frame) | Birth::Likeness(frame) | Birth::Known(frame)): &Birth) -> Frame {
    frame
}

/// A copy refers to the other copies, where its original refers to theirs.
fn translate(value: &Value, copies: &OrderedMap<Frame, Birth>, depth: usize) -> Value {
    let part = |part| translate(part, copies, depth - 1);
    match value.view() {
        View::Frame(frame) => copies.get(&frame).map_or(frame, frame_of).into(),
        View::List(items) if depth > 0 => items.iter().map(part).collect(),
        View::Map(entries) if depth > 0 => {
            let mut map = Map::default();
            entries.iter().for_each(|(key, value)| _ = map.insert(&part(key), part(value)));
            map.into()
        }
        _ => value.clone(),
    }
}
