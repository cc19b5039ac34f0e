//! Every limit of the language. Past one comes an error that names it.

pub use crate::library::limits::*;

/// Calls that may be active in one task. Each costs about 100 bytes of heap and no Rust stack.
pub const MAX_CALL_DEPTH: usize = 200_000;

/// Registers of all the active calls of one task: 32 MiB.
pub const MAX_STACK: usize = 1 << 22;

/// Daemons firing daemons. Honest chains are short, so this is nearly always a cycle.
pub const MAX_CASCADE: usize = 200;

/// Items in one list or map, so that one copy of it cannot hold a turn for long.
pub const MAX_ITEMS: usize = 1 << 24;

/// Bytes in one string.
pub const MAX_TEXT: usize = 1 << 26;

/// Bytes of one list or map as text, which is written in one go.
pub const MAX_SHOWN: usize = 1 << 24;

/// Values visited by one comparison. Lists that share their parts can be small in memory and endless
/// to walk.
pub const MAX_WALK: usize = 1 << 25;

/// Values in one map key, counting the lists within it.
pub const MAX_KEY: usize = 256;

/// Parameters of a function, and so arguments of a call.
pub const MAX_ARGUMENTS: usize = 250;

/// Variables and temporaries of one function.
pub const MAX_REGISTERS: usize = 65_000;

/// Slots of one class or frame.
pub const MAX_SLOTS: usize = 4_096;

/// Ancestors of one class.
pub const MAX_ANCESTORS: usize = 200;

/// Tasks alive at once.
pub const MAX_TASKS: usize = 1 << 21;

/// Frames alive at once.
pub const MAX_FRAMES: usize = 1 << 25;

/// Seconds. A shorter period would run a behaviour many times a tick, to no visible end.
pub const SHORTEST_PERIOD: f64 = 0.001;
