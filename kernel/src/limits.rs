//! Every limit of the kernel, with its reason. The language's own are in `goal_lang::limits`.

use crate::clock::{SECOND, TICK, Time};

/// Fuel of one time slice, in about as many instructions: long enough for any honest turn to be atomic,
/// and short enough (under a millisecond) that nobody waits long behind one.
pub(crate) const SLICE: i64 = 200_000;

/// Fuel that one step spends on each of messages, ready tasks and behaviours before it looks up.
pub(crate) const STEP_FUEL: i64 = 200_000;

/// Fuel for the kernel's own work on one turn, send or message.
pub(crate) const TURN_COST: i64 = 50;

/// Slices in a row after which a task counts as a runaway, and shares one lane with the others.
pub(crate) const PATIENCE: u8 = 4;

/// Tasks starting tasks with no wait between. A longer chain is demoted like a busy task.
pub(crate) const MAX_LINEAGE: u16 = 1_000;

/// Tasks that `tasks()` lists, which it does in one go.
pub(crate) const MAX_LISTED: usize = 10_000;

/// `.` and `@` sends within one another.
pub(crate) const MAX_SEND_DEPTH: u8 = 200;

/// How far behaviours may fall behind the clock before ticks are skipped.
pub(crate) const MAX_LAG: Time = SECOND;

/// In this time, one mistake is shown once if a behaviour makes it, and else this many times.
pub(crate) const REPEAT_ERRORS: Time = 10 * SECOND;
pub(crate) const REPEATS_SHOWN: u32 = 20;

/// Bytes of one shared value, and how deep it may nest.
pub(crate) const MAX_SHARED: usize = 16 << 20;
pub(crate) const MAX_SHARED_DEPTH: usize = 128;

/// Bytes of the source of one kingdom, so that it fits one message; and its files.
pub(crate) const MAX_KINGDOM_SOURCE: usize = 32 << 20;
pub(crate) const MAX_KINGDOM_FILES: usize = 1_000;

/// Shared frames that a peer knows of: under 2 GiB of plain Things, so a loop that spawns ends before memory does.
pub(crate) const MAX_SHARED_FRAMES: usize = 1 << 22;

/// Destroyed frames whose identities are remembered, so that late news of them is ignored.
pub(crate) const TOMBSTONES: usize = 16_384;

/// How long a predicted frame waits for its owner to make the real one.
pub(crate) const LIKENESS_LIFE: Time = 10 * SECOND;

/// How long state that was sent unreliably goes without a reliable commit.
pub(crate) const SETTLE: Time = SECOND / 2;

/// How many ticks a copy replays at once. Past that it skips, and a checksum repairs it.
pub(crate) const MAX_REPLAY: Time = 300 * TICK;

/// A clock that is further behind than this leaps, with its timers, and does not race to catch up.
pub(crate) const LEAP: Time = SECOND / 20;

/// Bytes waiting for a module. Past the first, the tasks that add to them are held back at the end of
/// their slice. Past the second, output is dropped with a count, and a send is an error.
pub(crate) const TERM_BACKLOG: [usize; 2] = [256 << 10, 128 << 20];
pub(crate) const NET_BACKLOG: [usize; 2] = [1 << 20, 128 << 20];

/// Sends to one frame that its owner has not answered, with the same two steps.
pub(crate) const UNANSWERED: [usize; 2] = [2_048, 65_536];

/// Messages from peers that may wait here before the network is told to hold the rest.
pub(crate) const INBOX: usize = 16_384;

/// How long a message waits for the code that it needs, and a commit for the sends that it answers.
pub(crate) const WAIT_FOR_CODE: Time = 10 * SECOND;
pub(crate) const WAIT_FOR_INPUT: Time = SECOND / 2;

/// How long a peer with no kingdom listens for a world before it takes its first line, and how long at
/// most it waits for one that it has found to arrive.
pub(crate) const LISTEN: Time = SECOND / 20;
pub(crate) const ARRIVE: Time = 2 * SECOND;

/// How long a peer is alone before it says so.
pub(crate) const ALONE: Time = SECOND;

/// Metres between the origins of kingdoms that place themselves.
pub(crate) const PLOT: f64 = 64.0;

/// Clauses of one pattern, those within a `not` too. A search keeps a bit for each, and for each term.
pub(crate) const MAX_CLAUSES: usize = 32;

/// Values in the matches of one query, and in those of all rules together: room for four variables over a
/// million frames, and a bound on what a product of unrelated clauses can take.
pub(crate) const MAX_MATCHED: usize = 1 << 22;

/// Fuel of one query, or of one rule for one change: a few seconds. Rules are kept in turn, so one that
/// never ended would silence the rest.
pub(crate) const MAX_SEARCH: i64 = 1 << 30;

/// Rules of one peer.
pub(crate) const MAX_RULES: usize = 100_000;

/// Classes, slots and relations that a peer's rules may mention, and that its queries keep indexed. Each
/// costs memory for every frame that has it, and a look whenever a frame comes or goes.
pub(crate) const MAX_INDEXES: usize = 256;

/// The changes and firings in one tick after which no new round of rules begins until the next, and how
/// many a round counts for by itself. Rules that feed each other so run 200 deep a tick, and no deeper.
pub(crate) const ROUNDS_ALLOWANCE: usize = 20_000;
pub(crate) const ROUND_COST: usize = 100;
