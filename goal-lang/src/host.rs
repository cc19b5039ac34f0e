//! What a program that embeds Goal decides. With the defaults, every frame is plain.

use crate::error::{Error, Result};
use crate::library::{Call, Flow};
use crate::names::{Global, Space};
use crate::redefine::Reshaped;
use crate::value::{Class, Frame, Symbol, Value};
use crate::vm::{Change, Vm};

/// A change that a script is about to make to one of the host's frames.
pub struct Write<'a> {
    pub frame: Frame,
    pub slot: usize,
    /// The indexes, keys and symbols that lead from the slot to the part that changes.
    pub path: &'a [Value],
    pub change: &'a Change,
    /// It gives a new frame's slot its first value.
    pub initial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permit {
    Apply,
    /// Apply it, and fire no daemon: the host will.
    Quiet,
    /// Into a local variation, leaving the slot itself alone.
    Vary,
    Drop,
}

/// What becomes of a `spawn` or an `object`.
pub enum Birth {
    /// This frame gets its slots, and its `init` runs.
    Whole(Frame),
    /// This frame gets its slots only: it stands in for one that is made elsewhere.
    Likeness(Frame),
    /// It exists already.
    Known(Frame),
}

#[allow(unused_variables)]
pub trait Host {
    /// Runs the host's built-in number `index`: see [`Vm::define_host`].
    fn call(&mut self, index: usize, call: &mut Call<'_>) -> Result<Flow> {
        Err(Error::new(format!("this host does not provide `{}`", call.name())))
    }

    /// Code of `space` spawns a frame of `class`, or makes `object`, with the slots `given`.
    fn birth(
        &mut self,
        vm: &mut Vm,
        class: Class,
        space: Space,
        object: Option<Frame>,
        given: &[(usize, Value)],
    ) -> Result<Birth> {
        Ok(match object {
            Some(frame) if vm.is_alive(frame) => Birth::Known(frame),
            Some(frame) => Birth::Whole(frame),
            None => Birth::Whole(vm.absent_frame()?),
        })
    }

    /// The frame of a [`Birth`] has its class and its given slots.
    fn born(&mut self, vm: &mut Vm, frame: Frame) {}

    /// `new` has made a frame that has behaviours. They run only if the host runs them.
    fn animate(&mut self, vm: &mut Vm, frame: Frame, space: Space) -> Result<()> {
        Ok(())
    }

    /// Asked before each write to a frame with a tag.
    fn permit(&mut self, vm: &mut Vm, write: &Write<'_>) -> Result<Permit> {
        Ok(Permit::Apply)
    }

    /// A permitted write has changed the slot, or its variation.
    fn written(&mut self, vm: &mut Vm, frame: Frame, slot: usize, permit: Permit) {}

    /// A script is about to send to a frame that is [traced](Vm::set_traced).
    fn sent(&mut self, vm: &mut Vm, frame: Frame, name: Symbol, args: &[Value]) {}

    /// A top-level `let` or `var` has its first value.
    fn defined(&mut self, vm: &mut Vm, global: Global) {}

    /// The innermost code that is not the library's is now that of `space`, which `callers` have called, the nearest
    /// first. Each run begins with this.
    fn crossed(&mut self, vm: &mut Vm, space: Space, callers: &[Space]) {}

    /// Whether `add-slot` may extend this frame or class now.
    fn may_extend(&mut self, call: &Call<'_>) -> Result<bool> {
        Ok(true)
    }

    /// The space of the running code, if its `watch` of this frame must not hold up the writer. It then runs as a task of
    /// its own: see [`Vm::take_apart`].
    fn watches_apart(&mut self, vm: &Vm, frame: Frame) -> Option<Space> {
        None
    }

    /// A script has added a slot to the class of these frames.
    fn reshaped(&mut self, vm: &mut Vm, frames: Vec<Reshaped>) {}

    /// Shows the collector each value that the host keeps between runs.
    fn roots(&self, visit: &mut dyn FnMut(&Value)) {}

    /// Whether a tagged frame that is absent or destroyed may be collected once nothing reaches it. Such a
    /// host calls [`Vm::revive`] on each that it looks up, and [`Vm::take_freed_tags`] now and then.
    fn forgets(&self) -> bool {
        false
    }
}

/// The host that decides nothing.
impl Host for () {}
