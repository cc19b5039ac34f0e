//! An error's way up the calls, to a `catch` or out of the task.

use super::{Machine, Vm};
use crate::error::{Error, Place};
use crate::names::Space;
use crate::value::{Map, Value};

/// Callers that a message lists.
const CALLERS_SHOWN: usize = 5;

/// Bytes of a thrown value that a message shows, and of a culprit's source.
const THROWN_SHOWN: usize = 2_000;
const CULPRIT_SHOWN: usize = 60;

impl Machine<'_> {
    /// Goes on in the nearest `catch`, or gives the error back with its place.
    #[cold]
    pub(super) fn unwind(&mut self, mut error: Error) -> Result<(), Error> {
        self.locate(&mut error);
        let caught = self.task.calls.iter().enumerate().rev().find_map(|(depth, call)| {
            let proto = self.vm.proto(call.code());
            let failed = call.next(proto).checked_sub(1)?;
            let handler =
                proto.handlers.iter().find(|handler| (handler.start..handler.end).contains(&failed))?;
            Some((
                depth,
                proto.ops.as_ptr().wrapping_add(handler.catch),
                call.base as usize + usize::from(handler.error),
            ))
        });
        let Some((depth, catch, register)) = caught.filter(|_| !error.is_fatal()) else {
            self.list_callers(&mut error);
            return Err(error);
        };
        self.vm.charge(200 + self.task.calls.len() - depth);
        self.task.calls.truncate(depth + 1);
        self.task.leave_stretches();
        self.task.calls[depth].pc = catch;
        self.task.stack[register] = error.0.thrown.take().unwrap_or_else(|| {
            let place = error.place();
            let file = place.map(|place| place.source.name.as_str());
            Map::from([
                ("message", error.message().into()),
                ("file", file.into()),
                ("line", place.map(Place::line).into()),
            ])
            .into()
        });
        Ok(())
    }

    /// Only now is it worked out where the error is, and what the source calls its culprit.
    fn locate(&self, error: &mut Error) {
        let details = &mut *error.0;
        details.place = details.place.take().or_else(|| self.task.place(self.vm));
        let Some((call, (operand, kind))) = self.task.calls.last().zip(details.culprit.take()) else {
            return;
        };
        let proto = self.vm.proto(call.code());
        let Some(site) = call.next(proto).checked_sub(1).map(|failed| &proto.sites[failed]) else { return };
        let culprit = proto.place(site.operands[operand]);
        let name = culprit.text();
        let is_literal =
            name.starts_with(|c: char| !c.is_alphabetic()) || matches!(name, "nil" | "true" | "false");
        if proto.space != Space::LIBRARY && !is_literal && (1..=CULPRIT_SHOWN).contains(&name.len()) {
            details.message += &format!(": `{name}` is {kind}");
        }
    }

    fn list_callers(&self, error: &mut Error) {
        let own =
            self.task.calls.iter().rev().filter(|call| self.vm.code_space(call.code()) != Space::LIBRARY);
        let mut callers = own.filter_map(|call| Some((call.place(self.vm)?, call.code()))).skip(1);
        for (place, code) in callers.by_ref().take(CALLERS_SHOWN) {
            error.0.callers.push(format!("called from {place}, in {}", self.vm.proto(code).name));
        }
        match callers.count() {
            0 => {}
            more => error.0.callers.push(format!("and {more} more calls")),
        }
    }
}

impl Vm {
    /// The error of `throw value`.
    pub(super) fn thrown(&self, value: Value) -> Error {
        let said = value.as_map().and_then(|map| map.get(&"message".into())).unwrap_or(&value);
        let mut error = Error::new(match said.as_text() {
            Some(text) => text[..text.floor_char_boundary(THROWN_SHOWN)].into(),
            None => format!("nothing caught {}", self.excerpt(&value, THROWN_SHOWN)),
        });
        let field = |name: &str| value.as_map()?.get(&name.into());
        if let (Some(file), Some(line)) =
            (field("file").and_then(Value::as_text), field("line").and_then(Value::as_index))
        {
            error
                .0
                .callers
                .push(format!("first raised at {}:{line}", &file[..file.floor_char_boundary(THROWN_SHOWN)]));
        }
        error.0.thrown = Some(value);
        error
    }
}
