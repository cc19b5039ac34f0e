//! Every limit and timer, with its reason.

use std::ops::Range;
use std::time::Duration;

/// The largest UDP payload. It passes tunnels and VPNs without IP fragmentation.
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

/// Bytes of a stream that may be sent beyond what the receiver's kernel has taken. It keeps a gigabit
/// link full at a round trip of 4 ms, and several senders' windows fit the socket's buffer.
pub(crate) const WINDOW: u64 = 512 << 10;

/// The window is announced as soon as it has moved this far, so that a fast sender never drains it.
pub(crate) const WINDOW_STEP: u64 = WINDOW / 8;

/// Pieces of one stream held behind a gap. Tiny pieces cost far more than the window counts for them.
pub(crate) const MAX_PIECES: usize = 4096;

/// Gaps in one acknowledgement. It then fills half a packet at most.
pub(crate) const MAX_GAPS: usize = 64;

/// Ranges waiting to be resent to one member on one stream. The rest are asked for again.
pub(crate) const MAX_REPAIRS: usize = 4 * MAX_GAPS;

/// Unacknowledged bytes at which the sender has no more room. The first message of each stream is not
/// counted, so that one huge message does not hold up the other streams.
pub(crate) const SEND_BACKLOG: usize = 4 << 20;

/// Unreliable bytes waiting for one audience, and waiting for the kernel. More would only be stale.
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

/// A member that holds a stream up for this long is dropped. Longer than [`SILENCE`]: a kernel that is
/// merely busy should slow its senders, and stay.
pub(crate) const STALL: Duration = Duration::from_secs(5);

/// We ask to run at every heartbeat, so a longer leap of the clock is our own absence and nobody's silence.
pub(crate) const LONGEST_LEAP: Duration = Duration::from_millis(750);

/// A member's address gives way to another after two missed heartbeats: an adapter has gone.
pub(crate) const ADDRESS_SILENCE: Duration = Duration::from_millis(1100);

/// How long an acknowledgement waits, so that one covers a burst.
pub(crate) const ACK_DELAY: Duration = Duration::from_millis(10);

/// How long a gap is given to fill by itself, as after slight reordering.
pub(crate) const NACK_DELAY: Duration = Duration::from_millis(1);

/// The wait for an acknowledgement, on top of two round trips: [`ACK_DELAY`] and a late thread.
pub(crate) const PROBE_DELAY: Duration = Duration::from_millis(25);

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
