//! Writes to another peer's frame: who may make one, and how it reaches the owner.

use goal_lang::{Change, Error, Result, Symbol, TaskId, Value, Vm, Write};
use goal_low::Datum;

use crate::inbox::Hold;
use crate::members::ME;
use crate::run::Kind;
use crate::send::Deed;
use crate::wire::{self, Act};
use crate::world::World;

/// A write for the owner to make, if the slot's checksum is still `seen`.
#[derive(Clone)]
pub(crate) struct Forwarded {
    pub(crate) slot: Symbol,
    seen: u64,
    pub(crate) path: Vec<Value>,
    pub(crate) change: Change,
}

impl World {
    pub(crate) fn not_yours(&self, vm: &Vm, tag: u32, deed: &str) -> Error {
        let shared = &self.frames[tag];
        let (name, owner) = (vm.describe(shared.frame), &self.members[shared.owner as usize].name);
        let error = match shared.owner {
            ME => Error::new(format!("{name} is shared, so a private run cannot {deed}")),
            _ => Error::new(format!("{name} belongs to {owner}, so this peer cannot {deed}")),
        };
        error.with_hint(format!("use `.` to ask it with one of its methods: `. {name} <- method(...)`"))
    }

    /// Sends a write to the frame's owner. The caller then makes it here, as a prediction.
    pub(crate) fn forward(&mut self, vm: &mut Vm, tag: u32, write: &Write<'_>) -> Result<()> {
        let name = vm.frame_layout(write.frame).slots[write.slot].name;
        if !self.may_write(ME, tag) {
            return Err(self.not_yours(
                vm,
                tag,
                &format!("write its `{}`", vm.symbol_name(name).trim_start_matches(['~', '='])),
            ));
        }
        self.check_reachable(vm, tag)?;
        self.charge_send(0)?;
        let old = vm.slots(write.frame)[write.slot].clone();
        let (seen, path, change) = (self.checksum(vm, [&old]), write.path.to_vec(), write.change.clone());
        let pending =
            self.issue(vm, tag, Deed::Write(Box::new(Forwarded { slot: name, seen, path, change })), None);
        self.admit(vm, tag, pending);
        self.frames[tag].keep_base(vm, false);
        let started = vm.start_daemons(write.frame, write.slot, old);
        self.queue_task(vm, self.run_for(tag, Kind::Echo), started);
        Ok(())
    }

    pub(crate) fn pack_write(&self, vm: &Vm, write: &Forwarded) -> Act {
        let pack = |value| self.pack(vm, value);
        let change = match &write.change {
            Change::Set(value) => wire::Change::Set(pack(value)),
            Change::Push(value) => wire::Change::Push(pack(value)),
            Change::Pop => wire::Change::Pop,
            Change::Insert(key, value) => wire::Change::Insert(pack(key), pack(value)),
            Change::Remove(key) => wire::Change::Remove(pack(key)),
        };
        // An axis travels as its index.
        let path = write.path.iter().map(|step| {
            step.as_symbol().and_then(Symbol::axis).map_or_else(|| pack(step), |at| Datum::Number(at as f64))
        });
        Act::Write { slot: vm.symbol_name(write.slot).into(), seen: write.seen, path: path.collect(), change }
    }

    pub(crate) fn unpack_write(
        &mut self,
        vm: &mut Vm,
        from: u32,
        (slot, seen): (&str, u64),
        path: &[Datum],
        change: &wire::Change,
    ) -> std::result::Result<Deed, Hold> {
        let mut unpack = |datum| self.unpack(vm, from, datum);
        let change = match change {
            wire::Change::Set(value) => Change::Set(unpack(value)?),
            wire::Change::Push(value) => Change::Push(unpack(value)?),
            wire::Change::Pop => Change::Pop,
            wire::Change::Insert(key, value) => Change::Insert(unpack(key)?, unpack(value)?),
            wire::Change::Remove(key) => Change::Remove(unpack(key)?),
        };
        let path = path.iter().map(unpack).collect::<std::result::Result<_, _>>()?;
        Ok(Deed::Write(Box::new(Forwarded { slot: vm.symbol(slot), seen, path, change })))
    }

    /// Only a kingdom's author, those that it names, and its hosts may write its frames from afar.
    pub(crate) fn may_write(&self, member: u32, tag: u32) -> bool {
        let shared = &self.frames[tag];
        self.is_entrusted(self.members[member as usize].id, shared.kingdom)
            || self.is_sector_host(member, shared.kingdom) && !shared.has_secrets
    }

    pub(crate) fn accept_write(
        &mut self,
        vm: &mut Vm,
        from: u32,
        tag: u32,
        Forwarded { slot, seen, path, change }: Forwarded,
    ) -> Result<Option<TaskId>> {
        let frame = self.frames[tag].frame;
        let refuse = |vm: &Vm, why| {
            let error = Error::new(format!(
                "the write to `{}` of {} was refused: {why}",
                vm.symbol_name(slot),
                vm.describe(frame)
            ));
            Err(error.with_hint("use `.` to send a method that makes the change at the owner"))
        };
        if !self.may_write(from, tag) {
            return refuse(vm, "only its kingdom's author and co-authors may write it");
        }
        let at = vm.ensure_slot(frame, slot)?;
        if vm.frame_layout(frame).slots[at].prefixes.secret {
            return refuse(vm, "it is secret");
        }
        if self.checksum(vm, [&vm.slots(frame)[at]]) != seen {
            return refuse(vm, "it had changed meanwhile");
        }
        let (_, old) = vm.store(self, frame, at, &path, change)?;
        self.index_relations(vm, frame, at);
        old.map_or(Ok(None), |old| vm.start_daemons(frame, at, old))
    }
}
