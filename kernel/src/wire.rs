//! What kernels say to one another. A payload is a version, the sender's clock, and messages.

use goal_low::{Datum, FrameId, KingdomId, PeerId, UnitId};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::clock::{NEVER, Time};
use crate::source::SourceFile;

/// Covers these messages, low Goal's encoding, and the order of the library's code.
pub(crate) const VERSION: u8 = 1;

/// The version and the clock.
pub(crate) const HEADER: usize = 9;

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    /// Starts a snapshot. The sender's inputs up to this number were sent before the two met.
    Welcome {
        inputs: u64,
    },
    /// Ends it: a frame of the sender's that it did not hold is gone.
    Welcomed,
    /// With `answers`, all that a `WantCode` asked for has been sent.
    Code {
        unit: Option<Unit>,
        answers: bool,
    },
    /// Asks for all code beyond these: each kingdom, its edition, and how many of its units are held.
    /// `missing` is the unit of the last function that could not be read.
    WantCode {
        held: Vec<(KingdomId, u64, u32)>,
        missing: Option<UnitId>,
    },
    /// Where one of the sender's kingdoms lies and, if it claims a plot, since when: the largest
    /// time until the sender has heard the receiver's clock.
    Plot {
        name: String,
        origin: [f64; 2],
        founded: Option<Time>,
    },
    /// The first value of a top-level name. Of two, the higher `serial` counts.
    Global {
        kingdom: KingdomId,
        edition: u64,
        name: String,
        serial: u64,
        value: Datum,
    },
    Input(Input),
    /// A frame's state, never to be resent.
    Glimpse(State),
    /// A frame's state, reliably.
    Commit(State),
    Destroyed {
        frame: FrameId,
        taken: Vec<Taken>,
    },
    /// A replicated frame's checksum after the behaviours of tick `beat`.
    Check {
        frame: FrameId,
        check: Check,
    },
    /// Asks the owner for a whole commit.
    Want {
        frame: FrameId,
    },
    /// To one peer. It waits there for the `Mark` of its number, since the two streams keep no order.
    Tell {
        number: u64,
        frame: FrameId,
        sender: Option<PeerId>,
        method: String,
        args: Datum,
    },
    /// What became of something that the receiver asked for.
    Failed {
        text: String,
    },
    /// The place of a `Tell` among the sender's inputs.
    Mark {
        number: u64,
    },
    /// The sender has lost the frame's owner, so its unanswered inputs may never be taken.
    Withdrawn {
        frame: FrameId,
    },
    /// The units up to a `missing` one, of an edition that has been replaced on one side.
    Relic {
        chain: Vec<Unit>,
    },
}

/// Source that was compiled together. A kingdom's code is a chain of these.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unit {
    pub(crate) author: PeerId,
    pub(crate) kingdom: String,
    /// The session in which the author compiled the chain.
    pub(crate) edition: u64,
    pub(crate) index: u32,
    pub(crate) typed: bool,
    pub(crate) files: Vec<SourceFile>,
    /// What its foreign names meant to its author, so that they mean the same everywhere.
    pub(crate) links: Vec<Link>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Link {
    pub(crate) kind: LinkKind,
    pub(crate) name: String,
    pub(crate) kingdom: KingdomId,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum LinkKind {
    Kingdom,
    Name,
    CalledName,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) frame: FrameId,
    /// Counts all the inputs of the sending session.
    pub(crate) number: u64,
    pub(crate) time: Time,
    /// Where the chain of sends began, if not with the sender of this one.
    pub(crate) sender: Option<PeerId>,
    pub(crate) act: Act,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Act {
    /// A `.` send, with the list of its arguments.
    Send { method: String, args: Datum },
    /// A write for the owner to make, if the slot's checksum is still `seen`.
    Write { slot: String, seen: u64, path: Vec<Datum>, change: Change },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Change {
    Set(Datum),
    Push(Datum),
    Pop,
    Insert(Datum, Datum),
    Remove(Datum),
}

/// A session, and the last of its inputs that a frame's owner has taken.
pub(crate) type Taken = (u64, u64);

#[derive(Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) frame: FrameId,
    pub(crate) version: u64,
    pub(crate) extent: Extent,
    /// The last tick whose behaviours it includes.
    pub(crate) beat: Time,
    pub(crate) taken: Vec<Taken>,
    pub(crate) slots: Vec<(String, Datum)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Extent {
    /// The slots that have changed since this version.
    Since(u64),
    /// Every slot that differs from its class's default.
    Whole { class: (KingdomId, String), kingdom: KingdomId, rank: u64, born: Time },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) version: u64,
    pub(crate) beat: Time,
    pub(crate) sum: u64,
}

impl Message {
    pub(crate) fn encode(&self) -> Vec<u8> {
        postcard::to_extend(self, Vec::with_capacity(64))
            .expect("a message has no part that cannot be written")
    }
}

impl Unit {
    pub(crate) fn kingdom_id(&self) -> KingdomId {
        kingdom_id(self.author, &self.kingdom)
    }

    pub(crate) fn id(&self) -> UnitId {
        UnitId(mix(mix(self.kingdom_id().0, self.edition), self.index.into()))
    }
}

pub(crate) enum Unreadable {
    Version(u8),
    Malformed,
}

pub(crate) fn header(now: Time) -> impl Iterator<Item = u8> {
    [VERSION].into_iter().chain(now.to_le_bytes())
}

/// The sender's clock and its messages. One bad message spoils the whole payload.
pub(crate) fn decode(payload: &[u8]) -> Result<(Time, Vec<Message>), Unreadable> {
    let (&[version, ref clock @ ..], mut rest) =
        payload.split_first_chunk::<HEADER>().ok_or(Unreadable::Malformed)?;
    if version != VERSION {
        return Err(Unreadable::Version(version));
    }
    let mut messages = Vec::new();
    while !rest.is_empty() {
        let message;
        (message, rest) = postcard::take_from_bytes(rest).map_err(|_| Unreadable::Malformed)?;
        messages.push(message);
    }
    let clock = Time::from_le_bytes(*clock);
    if clock < NEVER / 2 { Ok((clock, messages)) } else { Err(Unreadable::Malformed) }
}

pub(crate) fn kingdom_id(author: PeerId, name: &str) -> KingdomId {
    KingdomId(mix(hash(&author.0), hash(name.as_bytes())))
}

/// The same on every platform.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

/// Derives a seed or an identity from two others.
#[inline]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&(u128::from(a) << 64 | u128::from(b)).to_le_bytes())
}
