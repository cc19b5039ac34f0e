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

/// Bytes that it takes to compile one of source, by which another's is refused unread.
pub(crate) const SOURCE_GROWTH: usize = 32;

/// Shared frames that a peer knows of: about 2 GiB of plain Things, so a loop that spawns ends before memory does.
pub(crate) const MAX_SHARED_FRAMES: usize = 1 << 22;

/// Destroyed frames that are remembered because somebody who is away may bring them back; and the others,
/// which are remembered until no news of them can be on its way.
pub(crate) const LASTING_GRAVES: usize = 65_536;
pub(crate) const RECENT_GRAVES: usize = 16_384;
pub(crate) const GRAVE_LIFE: Time = 10 * SECOND;

/// How long before a member is missed it may have stopped hearing: the network drops a stalled one after 5 s.
pub(crate) const UNHEARD: Time = 6 * SECOND;

/// Senders and actors that a frame's history names: all the members that a world may have. Beyond the
/// second number, it forgets senders that have left.
pub(crate) const MAX_LEDGER: usize = 1_024;
pub(crate) const PAST_SENDERS: usize = 64;

/// The last sends within sends that a frame remembers, so that an heir which runs the outer one again does not
/// double them.
pub(crate) const MAX_CAUSES: usize = 128;

/// How long an input waits for an answer before its owner is asked, and before its sender is told that it failed.
pub(crate) const NUDGE: Time = SECOND / 2;
pub(crate) const GIVE_UP: Time = 10 * SECOND;

/// How long a copy with no owner waits for one to speak before it asks, and between two questions.
pub(crate) const SEEK: Time = SECOND / 2;

/// How long a member's word counts that it does not see a peer. It repeats it when asked.
pub(crate) const MOURNING: Time = 3 * SECOND;

/// How long a holder leaves a frame to those before it in line, and how much longer for each of them.
pub(crate) const HEIR_WAIT: [Time; 2] = [SECOND, SECOND / 10];

/// How long after its start a peer's frames count as fresh out of its save, and so yield to an heir's.
pub(crate) const RETURNING: Time = 10 * SECOND;

/// A copy with more unanswered inputs than this works its predictions out again only this often.
pub(crate) const EAGER_REPLAY: usize = 16;
pub(crate) const LAZY_REPLAY: Time = SECOND / 20;

/// Bytes of a slot's value from which a commit sends only what has changed in it.
pub(crate) const LARGE_VALUE: usize = 512;

/// Metres along the smallest cell, the level of the largest, and how far a frame may lean out of its own.
pub(crate) const CELL: f64 = 32.0;
pub(crate) const TOP_LEVEL: u8 = 8;
pub(crate) const CELL_SLACK: f64 = 2.0;

/// Metres that a peer holds beyond its radius: what sticks out of a small cell, and a little for walking.
pub(crate) const VIEW_MARGIN: f64 = 16.0;

/// How long a peer goes on holding a cell that its last frame has left.
pub(crate) const SITE_LINGER: Time = 3 * SECOND;

/// Cells, kingdoms and groups that one member may want beside its view.
pub(crate) const MAX_TOPICS: usize = 1 << 20;

/// Audiences that are kept worked out.
pub(crate) const MAX_ROUTES: usize = 4_096;

/// Frames that a member is sent before the next has its turn, and bytes after which it must acknowledge them.
/// Live updates wait behind two such stretches at most.
pub(crate) const SNAPSHOT_BATCH: usize = 64;
pub(crate) const SNAPSHOT_STRETCH: usize = 64 << 10;

/// Classes for which a viewer has a distance of its own.
pub(crate) const MAX_SIGHTS: usize = 64;

/// How often changes are saved. With the store's own time, that loses under a second.
pub(crate) const SAVE_PERIOD: Time = SECOND * 2 / 5;

/// Frames in one batch of which only `transient` slots have changed. Others like them wait for their turn.
pub(crate) const SAVED_DRIFTERS: usize = 1000;

/// How much of an owner's past a crash may take.
pub(crate) const UNSAVED: Time = SECOND;

/// How long a frame stays in the save after it has been handed on, while its new owner saves it.
pub(crate) const SAVE_OVERLAP: Time = 3 * SECOND;

/// The least and the longest that a peer keeps its clock to itself, so that idle ones do not drift apart.
pub(crate) const CLOCK_WORD: [Time; 2] = [SECOND / 10, 5 * SECOND];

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

/// Messages from one peer that may wait here before the network is told to hold the rest; and from all together.
pub(crate) const INBOX: usize = 8_192;
pub(crate) const INBOXES: usize = 32 * INBOX;

/// Messages that are kept back until all of their convoy has come: several for each body that a peer may step.
pub(crate) const MAX_CONVOY: usize = 65_536;

/// How long a message waits for the code that it needs, and a commit for the sends that it answers.
pub(crate) const WAIT_FOR_CODE: Time = 10 * SECOND;
pub(crate) const WAIT_FOR_INPUT: Time = SECOND / 2;

/// How long a peer with no kingdom listens for a world before it takes its first line, and how long at
/// most it waits for one that it has found to arrive.
pub(crate) const LISTEN: Time = SECOND / 20;
pub(crate) const ARRIVE: Time = 2 * SECOND;

/// How long a peer is alone before it says so; and one that has links to make.
pub(crate) const ALONE: [Time; 2] = [SECOND, 10 * SECOND];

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

/// Bytes of an asset's name, and of the reason that another peer gives for lacking one.
pub(crate) const MAX_FILE_NAME: usize = 1_024;
pub(crate) const MAX_FILE_REASON: usize = 2_048;

/// Bytes of one bundle: the 64 MiB of files that `orbi-content` takes, and their names.
pub(crate) const MAX_BUNDLE: usize = 65 << 20;

/// The assets of one kingdom, and their bytes: what a visitor's cache may be asked to take for it.
pub(crate) const MAX_KINGDOM_ASSETS: usize = 4_096;
pub(crate) const MAX_KINGDOM_BYTES: u64 = 1 << 30;

/// Strings with gaps that may name files. A name that no literal has is tried against each.
pub(crate) const MAX_FILE_PATTERNS: usize = 4_096;

/// Names in use, beyond which those that no frame has any more are forgotten at once; and the files that one
/// member may say it has.
pub(crate) const MAX_FILE_NEEDS: usize = 4 * MAX_KINGDOM_ASSETS;
pub(crate) const MAX_MARKS: usize = 4 * MAX_KINGDOM_ASSETS;

/// Dropped files that wait to be read; and the jobs behind which no look into the cache is queued.
pub(crate) const MAX_DROPS: usize = 64;
pub(crate) const FINDS_AT_ONCE: usize = 16;

/// How long the display keeps a file that nothing names any more, or that a cue named, in case it is wanted again.
pub(crate) const FILE_LINGER: Time = 60 * SECOND;
pub(crate) const CUE_LINGER: Time = 600 * SECOND;

/// How long a file that nobody has is waited for before the user is told.
pub(crate) const FILE_PATIENCE: Time = 5 * SECOND;

/// How often the display hears of progress.
pub(crate) const FILE_PULSE: Time = SECOND / 20;

/// How long, and up to how many bytes in all, bundles stay in memory for the next member that asks.
pub(crate) const BUNDLE_LINGER: Time = 3 * SECOND;
pub(crate) const BUNDLES_HELD: usize = SERVED * MAX_BUNDLE;

/// Bytes of a file in one message, and those that may be asked for ahead: a gigabit link's worth of 4 ms.
pub(crate) const CHUNK: u32 = 32 << 10;
pub(crate) const FETCH_WINDOW: u32 = 16 * CHUNK;

/// Files that are fetched at once, and served at once. A few finish early and then serve the rest, so a crowd
/// costs the author only some copies.
pub(crate) const FETCHES: usize = 3;
pub(crate) const SERVED: usize = 3;

/// How long a source may be silent before another is asked, and how long a busy one is left in peace.
pub(crate) const FETCH_STALL: Time = 5 * SECOND;
pub(crate) const SOURCE_REST: Time = SECOND / 10;

/// How long a member that asks for no more of a file keeps its place among those that are served.
pub(crate) const SERVE_LINGER: Time = 2 * SECOND;

/// Chunks in one step, and the bytes of bulk that may wait: far short of what would hold a task back.
pub(crate) const CHUNKS_PER_STEP: usize = 4;
pub(crate) const SERVE_BACKLOG: usize = NET_BACKLOG[0] / 4;

/// Height maps that are worked out at once, the levels along one, and how long they wait for their tasks.
pub(crate) const MAX_HEIGHT_MAPS: usize = 64;
pub(crate) const MAX_HEIGHT_SIDE: usize = 513;
pub(crate) const LEVELS_LINGER: Time = SECOND;

/// Bytes that another's kingdom may hold here unless the user says otherwise; and how many times that they may hold together.
pub const KINGDOM_MEMORY: usize = 256 << 20;
pub(crate) const STRANGERS_MEMORY: usize = 4;

/// Bytes that one member's messages may hold here: room to read the largest.
pub(crate) const MEMBER_MEMORY: usize = 512 << 20;

/// The shared frames of another's kingdom, and its tasks: each about as many as its memory holds.
pub(crate) const KINGDOM_FRAMES: usize = 200_000;
pub(crate) const KINGDOM_TASKS: usize = 200_000;

/// What another's kingdom may use in a second, and at once. The fuel is about a third of a core; the sends let an heir
/// run a busy kingdom; the lines are more than anybody reads. Each so many bytes count as one more send or line.
pub(crate) const FUEL_QUOTA: [i64; 2] = [90_000_000, 10_000_000];
pub(crate) const SENDS_QUOTA: [i64; 2] = [18_000, 50_000];
pub(crate) const OUTPUT_QUOTA: [i64; 2] = [180, 10_000];
pub(crate) const QUOTA_BYTES: usize = 200;

/// How long after anybody's coming or going an heir may still bring its side of a partition to the author.
pub(crate) const UNSETTLED: Time = 30 * SECOND;

/// How long a copy is kept against its author's word that the frame is at home. An heir gives it back far sooner.
pub(crate) const DISPUTE: Time = 5 * SECOND;

/// Peers in each list of a law; bytes of a person's name, as the command line allows; and of a kingdom's.
pub(crate) const MAX_NAMED: usize = 1_024;
pub(crate) const MAX_NAME: usize = 64;
pub(crate) const MAX_TITLE: usize = 512;

/// Peers that are known of, present or not, and kingdoms. Each costs about a kilobyte, and stays.
pub(crate) const MAX_ACQUAINTANCES: usize = 16_384;
pub(crate) const MAX_KINGDOMS: usize = 16_384;

/// Pairs of peers of which one has been seen to send to the other, and frames that are remembered as turned away.
pub(crate) const MAX_WITNESSED: usize = 1 << 18;
pub(crate) const MAX_REFUSED: usize = 1 << 18;

/// Bytes of an error that another peer reports.
pub(crate) const MAX_FAILURE: usize = 8 << 10;

/// A later clock is no world's, and would leave no room to count on.
pub(crate) const MAX_CLOCK: Time = 200 * 365 * 86_400 * SECOND;

/// Keys of one link. Each end gives out half.
pub(crate) const MAX_KEY: usize = 1 << 20;

/// Files that scripts may be reading or writing at once.
pub(crate) const MAX_FILE_ERRANDS: usize = 16;

/// Answers and events that may wait for a program that embeds this peer.
pub(crate) const MAX_REPLIES: usize = 65_536;
