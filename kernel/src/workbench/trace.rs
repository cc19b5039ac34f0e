//! The writes and messages of chosen frames, printed as they happen here.

use goal_lang::{Call, Error, Frame, Permit, Result, Symbol, Value, Vm};

use crate::clock::to_seconds;
use crate::run::{Kind, Run};
use crate::world::World;

const MAX_TRACES: usize = 64;
/// Bytes of one value that are shown.
const VALUE_SHOWN: usize = 200;

/// Each is a frame, and perhaps the one slot or method of it that matters.
#[derive(Default)]
pub(crate) struct Traces(Vec<(Frame, Option<Symbol>)>);

impl Traces {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame> {
        self.0.iter().map(|it| it.0)
    }

    fn covers(&self, frame: Frame, name: Symbol) -> bool {
        self.0.iter().any(|it| it.0 == frame && it.1.is_none_or(|only| only == name))
    }
}

impl World {
    pub(super) fn trace(&mut self, call: &mut Call<'_>) -> Result<Value> {
        self.require_line("trace")?;
        let (frame, name) = self.trace_subject(call)?;
        let (layout, vm) = (call.vm.living(frame)?.clone(), &mut *call.vm);
        if vm.tag(frame).is_none() {
            let error = Error::new(format!("{} is not shared, so it cannot be traced", vm.describe(frame)));
            return Err(error.with_hint("`watch(frame, slot, daemon)` follows any frame's slot"));
        }
        if let Some(name) =
            name.filter(|&it| layout.slot(it).is_none() && !layout.messages().any(|m| m == it))
        {
            let (name, messages) = (vm.symbol_name(name), layout.messages().map(|it| vm.symbol_name(it)));
            let error = Error::new(format!("{} has no slot or method `{name}`", vm.describe(frame)));
            return Err(error.suggesting(name, vm.slot_names(&layout).chain(messages)));
        }
        self.traces.0.retain(|it| *it != (frame, name));
        if self.traces.0.len() == MAX_TRACES {
            return Err(Error::new(format!("there are {MAX_TRACES} traces already; `:untrace` ends them")));
        }
        self.traces.0.push((frame, name));
        vm.set_traced(frame, true);
        Ok(Value::NIL)
    }

    pub(super) fn untrace(&mut self, call: &mut Call<'_>) -> Result<Value> {
        self.require_line("end a trace")?;
        let subject = call.has(0).then(|| self.trace_subject(call)).transpose()?;
        let is_meant = |it: &mut (Frame, _)| subject.is_none_or(|only| only == *it || only == (it.0, None));
        let ended: Vec<_> = self.traces.0.extract_if(.., is_meant).collect();
        for &(frame, _) in &ended {
            call.vm.set_traced(frame, self.traces.frames().any(|other| other == frame));
        }
        Ok(ended.len().into())
    }

    /// A command gives a path as text, since `a.b` may be a kingdom's frame or a frame's slot.
    fn trace_subject(&self, call: &mut Call<'_>) -> Result<(Frame, Option<Symbol>)> {
        let Some(path) = call.arg(0).as_text() else {
            return Ok((call.frame(0)?, call.has(1).then(|| call.symbol(1)).transpose()?));
        };
        let frame_at = |path| self.peek(call.vm, path)?.as_frame();
        match (path.rsplit_once('.').and_then(|(owner, name)| Some((frame_at(owner)?, name))), frame_at(path))
        {
            (Some((frame, name)), _) => Ok((frame, Some(call.vm.symbol(name)))),
            (None, Some(frame)) => Ok((frame, None)),
            (None, None) => Err(Error::new(format!("`{path}` names no frame, and no slot of one"))),
        }
    }

    /// The frame has come back into view, or to life.
    pub(crate) fn resume_trace(&self, vm: &mut Vm, tag: u32) {
        if self.traces.frames().any(|frame| frame == self.frames[tag].frame) {
            vm.set_traced(self.frames[tag].frame, true);
        }
    }

    /// With no `permit`, the value has come from the frame's owner.
    #[cold]
    pub(crate) fn trace_write(&mut self, vm: &Vm, frame: Frame, slot: usize, permit: Option<Permit>) {
        let name = vm.frame_layout(frame).slots[slot].name;
        // A top level that finds a frame again gives it all of its slots.
        let is_repeat = if permit.is_some() { self.run.is_replay } else { self.is_top_level_running() };
        let Some(tag) = vm.tag(frame).filter(|_| self.traces.covers(frame, name) && !is_repeat) else {
            return;
        };
        let (name, sender) = (vm.symbol_name(name), &self.members[self.run.sender as usize].name);
        let cause = match permit {
            _ if name.starts_with(['~', '_']) => return,
            None => format!("from its owner, {}", self.members[self.frames[tag].owner as usize].name),
            Some(Permit::Vary) => "a variation".into(),
            Some(_) if self.run.kind == Kind::Prediction => "predicted".into(),
            Some(_) if self.run.is_beat => "by its behaviour".into(),
            Some(_) => format!("by {sender}"),
        };
        let value = if permit == Some(Permit::Vary) { vm.seen(frame, slot) } else { &vm.slots(frame)[slot] };
        self.print_trace(
            format!("{}.{name} = {}", vm.describe(frame), vm.excerpt(value, VALUE_SHOWN)),
            &cause,
        );
    }

    #[inline]
    pub(crate) fn trace_send(
        &mut self,
        vm: &Vm,
        run: Run,
        mark: &str,
        frame: Frame,
        name: Symbol,
        args: &[Value],
    ) {
        if self.traces.covers(frame, name) && !run.is_replay && !vm.symbol_name(name).starts_with('_') {
            let args: Vec<_> = args.iter().map(|arg| vm.excerpt(arg, VALUE_SHOWN)).collect();
            let deed =
                format!("{mark}{} <- {}({})", vm.describe(frame), vm.symbol_name(name), args.join(", "));
            self.print_trace(deed, &format!("from {}", self.members[run.sender as usize].name));
        }
    }

    fn print_trace(&mut self, deed: String, cause: &str) {
        self.out.print(None, format!("{:.3}  {deed}  # {cause}", to_seconds(self.clock.now)));
    }
}
