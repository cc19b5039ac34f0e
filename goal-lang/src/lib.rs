//! Goal, a frame language: text to bytecode, values, frames, and a virtual machine that counts fuel.
//!
//! Nothing here touches a clock, a thread, a file or a socket. A host makes a [`Vm`], adds its own
//! built-ins, [loads](Vm::load) source, and [runs](Vm::run) tasks a slice at a time.

mod class;
mod code;
mod collect;
mod compile;
mod error;
mod frame;
mod host;
mod library;
pub mod limits;
mod listing;
mod names;
mod redefine;
mod value;
mod vm;

pub use class::{Behaviour, Layout, Method, Slot};
pub use compile::{Ask, Load, Loaded, Neighbours, declared_names, imports};
pub use error::{Error, Place, Result, Source};
pub use goal_low::{Edit, Splice};
pub use host::{Birth, Host, Permit, Write};
pub use library::{Call, Flow};
pub use names::{Global, Help, Space};
pub use redefine::Reshaped;
pub use value::{Builtin, Class, Code, Frame, Items, Map, Symbol, Value, View, Walk, diff, patch};
pub use vm::{Change, Exit, TaskId, Vm};

/// Hashing is seeded alike everywhere, so that a run can be repeated.
pub type FastMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
pub type OrderedMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::FixedState>;
pub type OrderedSet<K> = indexmap::IndexSet<K, foldhash::fast::FixedState>;
