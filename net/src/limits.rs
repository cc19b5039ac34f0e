//! Every limit and timer, with its reason.

use std::ops::Range;
use std::time::Duration;

/// The largest packet. Sealed, it has up to 181 bytes more, and still passes most tunnels and VPNs whole.
pub const MAX_PACKET: usize = 1200;

/// The largest reliable message. A receiver holds it whole before handing it on.
pub const MAX_MESSAGE: usize = orbi_proc::MAX_MESSAGE;

/// The largest unreliable message: it fits one packet, as losing any fragment would lose it all.
pub const MAX_UNRELIABLE: usize = orbi_proc::MAX_UNRELIABLE;

/// Other members of one world. Each costs a link's state, and acknowledges all that is sent to the world.
pub const MAX_MEMBERS: usize = 1024;

/// Members and processes still in their handshake. Strangers beyond this are ignored until there is room.
pub(crate) const MAX_LINKS: usize = 2 * MAX_MEMBERS;

/// Bytes of a peer's name that cross the wire: its length is one byte.
pub(crate) const MAX_NAME: usize = 255;

/// What a packet holds of a stream under the longest headers, so that a repair fits on any path. Lanes are
/// counted from 1, and a thousand new ones a second would take 35 years to reach the 2^40 that this allows for.
pub(crate) const MAX_SEGMENT: usize = 1132;

/// Segments of a stream that may be sent beyond what the receiver's kernel has taken. It keeps a gigabit
/// link full at a round trip of 4 ms, and several senders' windows fit the socket's buffer.
pub(crate) const WINDOW: u64 = 512;

/// The window is announced as soon as it has moved this far, so that a fast sender never drains it.
pub(crate) const WINDOW_STEP: u64 = WINDOW / 4;

/// An ordered message names at most one precedent for each receiver, in two numbers.
pub(crate) const MAX_PRECEDENTS_SIZE: usize = 16 * (MAX_MEMBERS + 1);

/// Unfinished messages of one stream: the largest, and a window of others with their overhead.
pub(crate) const MAX_UNFINISHED: usize = MAX_MESSAGE + (2 << 20);

/// All that one member may have here, over all its streams: twice what a sound one's kernel lets wait.
pub(crate) const MAX_HELD: usize = 4 * MAX_MESSAGE;

/// Bytes a second that are taken from one peer, after a second's worth at once: more than a gigabit link carries.
/// A short packet costs about as much to check as one of the second size.
pub(crate) const PEER_RATE: f64 = (128 << 20) as f64;
pub(crate) const LEAST_COUNTED: usize = 1024;

/// Bridges that a peer uses at once. A site has several only where they lead to different places.
pub(crate) const MAX_BRIDGES: usize = 4;

/// A bridge stands by for this long after it has last heard another of its own site through its link.
pub(crate) const STANDBY: Duration = Duration::from_secs(2);

/// Gaps in one acknowledgement. It then fills half a packet at most.
pub(crate) const MAX_GAPS: usize = 128;

/// Unacknowledged weight at which the sender has no more room: several windows.
pub(crate) const SEND_BACKLOG: u64 = 4 << 20;

/// The same for bulk, counted apart. It holds whole snapshots, so that they keep no other post waiting.
pub(crate) const BULK_BACKLOG: u64 = 32 << 20;

/// What is kept for members that have stopped, while the others go on: two seconds of a busy kernel.
pub(crate) const LAGGARD_BACKLOG: u64 = 32 << 20;

/// A message weighs its bytes up to this, and a 32nd of the rest, so that the largest leaves room.
pub(crate) const FULL_WEIGHT: usize = 256 << 10;

/// For each such weight beyond the backlog one post stays unacknowledged. It is a full post's size.
pub(crate) const POST_WEIGHT: u64 = 64 << 10;

/// Sets of receivers that are remembered. Sends to more are copied to each receiver.
pub(crate) const MAX_SETS: usize = 4096;

/// Groups that one sender has open. Sends to more are copied to each receiver.
pub(crate) const MAX_LANES: usize = 512;

/// Lanes that one member may have open here. Its closings can arrive after later openings.
pub(crate) const MAX_FOLLOWED_LANES: usize = 8 * MAX_LANES;

/// Multicast addresses that a peer joins besides the world's: eight sockets. It gets more by unicast.
pub const MAX_GROUPS: usize = 8 * GROUPS_PER_SOCKET;

/// Linux's default for `igmp_max_memberships`.
pub(crate) const GROUPS_PER_SOCKET: usize = 20;

/// A set gets a group once it has been sent this weight: copies then cost more than opening and closing.
pub(crate) const OPEN_AT_WEIGHT: u64 = 256;

/// Up to this weight, sends to a set are still copied and do not wait for its group to open.
pub(crate) const COPY_WEIGHT: u64 = 4 << 10;

/// A group that is unused for this long is closed. Reopening costs each member two small packets.
pub(crate) const SET_IDLE: Duration = Duration::from_secs(3);

/// A group that a member could not join is opened anew after this long, as it may have room by then.
pub(crate) const REOPEN_AFTER: Duration = Duration::from_secs(10);

/// A receiver remembers this many of a sender's most recent keys of `Latest`, and at most twice as many.
pub(crate) const MAX_KEYS: usize = 16 << 10;

/// One turn in this many goes first to bulk, and one to normal, so that neither starves.
pub(crate) const TURNS: u32 = 16;

/// Unreliable bytes of one priority waiting for one path, and waiting for the kernel. More would only be stale.
pub(crate) const UNRELIABLE_BACKLOG: usize = 1 << 20;

/// What a queued message costs besides its bytes, so that empty ones are bounded too.
pub(crate) const MESSAGE_OVERHEAD: usize = 64;

/// Notices, and reports, that wait to be read. Nobody reads more at once.
pub(crate) const MAX_NOTICES: usize = 16;

/// How far a packet may fall behind later ones and still count: over two windows of full packets.
pub(crate) const REPLAY_SPAN: u64 = 1024;

/// The longest that a peer is silent on the group. It sets the cost of idling.
pub(crate) const HEARTBEAT: Duration = Duration::from_millis(500);

/// The first pause between a newcomer's heartbeats, and between hellos. It doubles each time.
pub(crate) const FIRST_RETRY: Duration = Duration::from_millis(20);

/// The longest pause between hellos.
pub(crate) const HELLO_RETRY: Duration = Duration::from_millis(250);

/// How long a silent process that is no member is still greeted.
pub(crate) const FORGET_AFTER: Duration = Duration::from_secs(5);

/// A member that has missed a heartbeat is asked directly, in case only multicast is being lost.
pub(crate) const PING_AFTER: Duration = Duration::from_millis(750);

/// Gives 35 tries before [`SILENCE`] is up, so that 40% loss does not end a membership.
pub(crate) const PING_RETRY: Duration = Duration::from_millis(50);

/// A member that is silent for this long has left. Failover has to finish within 3 s.
pub(crate) const SILENCE: Duration = Duration::from_millis(2500);

/// The same beyond a link, where TCP holds everything back for some long round trips when it has lost a packet.
pub(crate) const FAR_SILENCE: Duration = Duration::from_secs(5);

/// A member that holds a stream up for this long is dropped. Longer than [`SILENCE`]: a kernel that is
/// merely busy should slow its senders, and stay.
pub(crate) const STALL: Duration = Duration::from_secs(5);

/// The same for one that takes what arrives, but to which nothing does. Heavy loss on a long link is slow.
pub(crate) const BLOCKAGE: Duration = Duration::from_secs(20);

/// We ask to run at every heartbeat, so a longer leap of the clock is our own absence and nobody's silence.
pub(crate) const LONGEST_LEAP: Duration = Duration::from_millis(750);

/// A member's address gives way to another after two missed heartbeats: an adapter has gone.
pub(crate) const ADDRESS_SILENCE: Duration = Duration::from_millis(1100);

/// A member is asked for unicast when three of its heartbeats in a row have not come.
pub(crate) const DEAFNESS: Duration = Duration::from_millis(1600);

/// Multicast is poor above the end of this range of loss, and good again below its start.
pub(crate) const POOR_LOSS: Range<f32> = 0.12..0.25;

/// Loss that ends sooner was congestion, which the sender has cured and unicast would have made worse.
pub(crate) const POOR_AFTER: Duration = Duration::from_millis(500);

/// While multicast works, beacons are this many heartbeats apart: they are for those that it misses.
pub(crate) const BEACON_EVERY: u32 = 8;

/// Members named in each ping to one whose multicast is poor. Those then name more.
pub(crate) const INTRODUCTIONS: usize = 4;

/// Beacons that wait to be sent. Whatever asked for one asks again.
pub(crate) const MAX_BEACONS: usize = 64;

/// How long an acknowledgement waits, so that one covers a burst.
const ACK_DELAY: Duration = Duration::from_millis(10);

/// In a crowd it waits longer, so that a stream draws about 600 a second however many follow it.
pub(crate) fn ack_delay(crowd: usize) -> Duration {
    (Duration::from_millis(2) * crowd as u32).clamp(ACK_DELAY, HEARTBEAT)
}

/// Packets after which a receiver reports without waiting, so that the sender's rate can follow.
pub(crate) fn tally_step(crowd: usize) -> u64 {
    (2 * crowd as u64).clamp(SAMPLE, WINDOW_STEP)
}

/// How long a gap is given to fill by itself, as after slight reordering.
pub(crate) const NACK_DELAY: Duration = Duration::from_millis(1);

/// The longest of the slots in which a crowd reports a gap. Longer would cost more time than packets.
pub(crate) const NACK_SLOT: Duration = Duration::from_millis(25);

/// The longest wait before a gap is reported, or a probe sent, again. On a long link several are in flight.
pub(crate) const LONGEST_RETRY: Duration = Duration::from_millis(100);

/// The wait for an acknowledgement, on top of its delay and two round trips: a late thread.
pub(crate) const PROBE_DELAY: Duration = Duration::from_millis(15);

/// Nobody waits for a member that is this much later than that. A busy machine's pauses are shorter.
pub(crate) const LAG: Duration = Duration::from_millis(250);

/// A longer round trip could not keep a membership, so it is an error of measurement.
pub(crate) const LONGEST_TRIP: Duration = Duration::from_secs(2);

/// Bytes a second to a new member: 10 Mbit/s, which any local network carries.
pub(crate) const FIRST_RATE: f32 = 1.25e6;

/// The least still brings a sample of loss each second, and the most stays under [`PEER_RATE`] once sealed.
pub(crate) const RATES: Range<f32> = 64e3..110e6;

/// Packets from which loss is judged. With fewer, chance would look like congestion.
pub(crate) const SAMPLE: u64 = 48;

/// Loss up to this may be taken for the link's own. More is always congestion.
pub(crate) const MAX_RANDOM_LOSS: f32 = 0.5;

/// A round trip that has grown by half, and by this, has met a queue. Less is the threads' own jitter.
pub(crate) const QUEUE_DELAY: Duration = Duration::from_millis(5);

/// What may leave at once: bytes that a short queue holds, or else the time that a timer may be late.
pub(crate) const BURST: (usize, Duration) = (12 * MAX_PACKET, Duration::from_millis(4));

/// A paced sender sleeps at least this long: timers are no finer.
pub(crate) const PACE_STEP: Duration = Duration::from_millis(1);

/// Packets after which a group's rate is taken anew from its members'.
pub(crate) const RATE_REFRESH: u64 = 16;

/// Rows of groups in a report, the busiest first. More would scroll the members away.
pub(crate) const REPORTED_GROUPS: usize = 20;

/// Unanswered probes before their pause doubles. A few are ordinary loss, not congestion.
pub(crate) const PROBES_PER_DOUBLING: u32 = 4;

/// The probes' pause grows eightfold at most, which leaves many tries before [`STALL`].
pub(crate) const MAX_PROBE_DOUBLINGS: u32 = 3;

/// How long a quitting peer waits for acknowledgements. Quitting must take under 2 s in all.
pub(crate) const LINGER: Duration = Duration::from_millis(700);

/// Goodbyes to the group. Nobody acknowledges them.
pub(crate) const GOODBYES: usize = 3;

/// Worlds' ports: below the ephemeral ranges of Linux (from 32768), macOS and Windows (from 49152).
pub(crate) const PORTS: Range<u16> = 20000..32000;

/// Each socket's buffers, as asked of the system: several windows.
pub(crate) const SOCKET_BUFFER: usize = 4 << 20;

/// Packets that wait for one busy adapter: two windows. More are lost there, and hold up no other adapter.
pub(crate) const ADAPTER_BACKLOG: usize = 1024;

/// Packets read from one socket in a turn. A whole window is read before a probe that followed it on
/// another socket is answered, or the answer would ask for it all again.
pub(crate) const READS_PER_TURN: usize = 512;

/// Packets written in a turn, before acknowledgements are read again.
pub(crate) const WRITES_PER_TURN: usize = 64;

/// A full outlet gives no sign when it has room, so it is tried this often.
pub(crate) const OUTLET_RETRY: Duration = Duration::from_millis(1);

/// How often interfaces are listed: a cable plugged in should work before its user wonders.
pub(crate) const RESCAN: Duration = Duration::from_secs(2);
