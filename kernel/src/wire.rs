//! What kernels say to one another. A payload is a version, the sender's clock, and messages.
//!
//! Saves hold `Unit`, `Charter` and `Whole` too, so a change to one of them is a new format of save.

use goal_lang::Edit;
use goal_low::{Coarse, Datum, FrameId, KingdomId, PeerId, UnitId};
use postcard::de_flavors::Flavor;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::assets::{Binding, File};
use crate::clock::{NEVER, Time};
use crate::history::{Entry, Epoch, Tenure};
use crate::maps::Stream;
use crate::source::SourceFile;
use crate::trust::{Law, Seal, Voice};
use crate::view::{Area, Place, Topic};

/// Covers these messages, and low Goal's encoding.
pub(crate) const VERSION: u8 = 1;

/// A payload of up to this size cannot take much memory, whatever it holds.
const SMALL_PAYLOAD: usize = 16 << 10;

/// The version and the clock.
pub(crate) const HEADER: usize = 9;

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    /// The first of a meeting. The sender's inputs up to this number were sent before it.
    Welcome {
        inputs: u64,
    },
    Wish(Wish),
    /// All that the wish of this number asked for has been sent.
    Served {
        serial: u64,
    },
    /// A snapshot goes on once the receiver has come this far, and says `Resume`.
    Pause,
    Resume,

    /// The unit at `index` of its kingdom's chain.
    Code {
        unit: Unit,
        edition: u64,
        index: u32,
        /// Its author's, for that place.
        seal: Seal,
    },
    /// Asks for all code beyond these: each kingdom, its edition, and how many of its units are held.
    /// `missing` is the unit of the last function that could not be read.
    WantCode {
        held: Vec<(KingdomId, u64, u32)>,
        missing: Option<UnitId>,
    },
    /// Ends the answer, with what the `missing` unit needs if it is in no chain any more.
    CodeSent {
        relics: Vec<Unit>,
    },
    Charter(Charter),
    /// The first value of a top-level name. Of two, the higher `serial` counts.
    Global {
        kingdom: KingdomId,
        edition: u64,
        name: String,
        serial: u64,
        value: Datum,
    },

    Input(Input),
    /// To a sender that would not see it in a commit: the last of its inputs that the owner has taken.
    /// With `has_gap`, one is missing after that.
    Answer {
        frame: FrameId,
        epoch: Epoch,
        place: Option<Place>,
        taken: u64,
        has_gap: bool,
    },
    /// Asks the owner for an `Answer`. `last` is the sender's last input to the frame.
    Nudge {
        frame: FrameId,
        last: u64,
    },
    /// The sender's inputs up to this number may never be taken.
    Withdrawn {
        frame: FrameId,
        last: u64,
    },
    /// A private run on one peer or, with `is_cast`, on the members of the group that `frame` is.
    Tell {
        frame: FrameId,
        sender: Option<PeerId>,
        voice: Voice,
        method: String,
        args: Datum,
        is_cast: bool,
        is_urgent: bool,
    },
    /// What became of something that the receiver asked for.
    Failed {
        text: String,
    },

    Whole(Whole),
    /// Never resent.
    Glimpse(Delta),
    Commit(Delta),
    /// A replicated frame's checksum after the behaviours of tick `beat`.
    Check {
        frame: FrameId,
        check: Check,
    },
    /// Asks the owner for the whole.
    Want {
        frame: FrameId,
    },
    /// The receiver holds these no longer.
    Lapse {
        frames: Vec<FrameId>,
    },
    Destroyed {
        grave: Grave,
        taken: Vec<Entry>,
    },

    /// The sender does not see this peer. `heard` is that peer's clock in the last state that it had from it.
    Lost {
        peer: PeerId,
        heard: Time,
    },
    /// Asks who owns these copies, which were `owner`'s.
    Seek {
        owner: PeerId,
        frames: Vec<FrameId>,
        serial: u64,
    },
    /// The sender does not own these, and `to` does, if it knows who. `serial` is that of the `Seek`, or 0.
    Passed {
        frames: Vec<FrameId>,
        to: Option<PeerId>,
        serial: u64,
    },
    /// A state for the receiver to own, or to weigh against its own.
    Hand {
        whole: Whole,
        terms: Terms,
    },
    /// The sender owns these, wherever they are.
    Holding {
        frames: Vec<(FrameId, Epoch, Tenure)>,
    },
    /// Something that the receiver did to this frame, which has this name, is not in the state that won.
    /// `kept` is the last of its inputs that is.
    Overruled {
        frame: FrameId,
        name: String,
        kept: u64,
    },

    /// What a kingdom's file of this name is.
    Binding {
        kingdom: KingdomId,
        name: String,
        binding: Binding,
    },
    /// Asks for a `Binding`. The author reads the file if its code names it, or else says `NoFile`.
    WantFile {
        kingdom: KingdomId,
        name: String,
    },
    NoFile {
        kingdom: KingdomId,
        name: String,
        why: String,
    },
    /// The marks of files, each with whether the sender has its bytes now.
    Stock {
        marks: Vec<(u64, bool)>,
    },
    WantBytes {
        file: File,
        start: u32,
        end: u32,
    },
    Bytes {
        file: File,
        start: u32,
        bytes: Vec<u8>,
    },
    /// The sender is busy, or lacks them.
    NoBytes {
        file: File,
    },

    /// What comes between these two is taken in at once. They nest.
    Begin,
    End,
    /// Of bodies, after one step: all are taken, or none. Never resent.
    Glimpses(Vec<Delta>),

    /// Asks again for the kingdoms and frames that a meeting begins with.
    WantAll,
    /// A co-author's line.
    Amend {
        kingdom: KingdomId,
        line: String,
    },

    /// From one prelude to another, about a link or a line to run.
    Post {
        message: Datum,
    },
    /// Never resent.
    Stream(Stream),

    /// To a kingdom's first host: the weight of what the sender owns of it, and points that cut that into equal parts.
    Load {
        kingdom: KingdomId,
        load: u32,
        marks: Vec<u64>,
    },
    /// From that host: where each host's stretch of the curve begins.
    Borders {
        kingdom: KingdomId,
        borders: Vec<(u64, PeerId)>,
    },
    /// 20 ms of Opus from a frame of the sender's. Never resent.
    Voice {
        frame: FrameId,
        serial: u32,
        packet: Vec<u8>,
    },
}

/// What the sender wants to hold: its view, and the topics that it takes up or drops.
#[derive(Serialize, Deserialize)]
pub(crate) struct Wish {
    pub(crate) view: Option<Area>,
    /// In place of that, for the classes with these marks.
    pub(crate) sights: Vec<(u64, Area)>,
    pub(crate) topics: Vec<(Topic, bool)>,
    pub(crate) is_whole: bool,
    /// Asks for `Served`.
    pub(crate) serial: Option<u64>,
}

/// Source that was compiled together. A kingdom's code is a chain of these.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unit {
    pub(crate) author: PeerId,
    pub(crate) kingdom: String,
    pub(crate) typed: bool,
    pub(crate) files: Vec<SourceFile>,
    /// What its foreign names meant to its author, so that they mean the same everywhere.
    pub(crate) links: Vec<Link>,
    /// Its author's, for its digest.
    pub(crate) seal: Seal,
    /// At its author: the files with the defaults of their secret slots.
    #[serde(skip)]
    pub(crate) uncut: Option<Vec<SourceFile>>,
}

/// What is known of a kingdom beside its code. Anybody may pass it on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Charter {
    pub(crate) law: Law,
    /// Where it lies and, if it claims a plot, since when: the largest time until the sender has heard the
    /// receiver's clock.
    pub(crate) origin: Option<[f64; 2]>,
    pub(crate) founded: Option<Time>,
    /// Where its Things have been, counted from its origin.
    pub(crate) bounds: Option<Area>,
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
    /// The sender's last input to this frame, which the owner must have taken, or 0.
    pub(crate) previous: u64,
    pub(crate) time: Time,
    /// Where the chain of sends began, if not with the sender of this one.
    pub(crate) sender: Option<PeerId>,
    pub(crate) voice: Voice,
    /// Of a send within another: the same for whoever runs that one.
    pub(crate) cause: Option<u64>,
    pub(crate) by_hand: bool,
    pub(crate) act: Act,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Act {
    /// A `.` send, with the list of its arguments.
    Send {
        method: String,
        args: Datum,
    },
    /// A write for the owner to make, if the slot's checksum is still `seen`.
    Write {
        slot: String,
        seen: u64,
        path: Vec<Datum>,
        change: Change,
    },
    Claim,
    /// A secret send has gone to the owner under this number.
    Hidden,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Change {
    Set(Datum),
    Push(Datum),
    Pop,
    Insert(Datum, Datum),
    Remove(Datum),
}

/// All of a frame.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Whole {
    pub(crate) frame: FrameId,
    pub(crate) class: (KingdomId, String),
    pub(crate) kingdom: KingdomId,
    pub(crate) rank: u64,
    pub(crate) born: Time,
    /// The last tick whose behaviours it includes.
    pub(crate) beat: Time,
    pub(crate) version: u64,
    pub(crate) epoch: Epoch,
    pub(crate) tenure: Tenure,
    /// Its kingdom's top level made it.
    pub(crate) is_sourced: bool,
    /// Or the `init` of such a frame did, in this life of it.
    pub(crate) maker: Option<(FrameId, u32)>,
    pub(crate) place: Option<Place>,
    /// For each session, the last of its inputs that has been taken.
    pub(crate) taken: Vec<Entry>,
    /// For each peer's mark, how many writes its user has caused.
    pub(crate) acts: Vec<Entry>,
    /// The causes of the last sends within sends that have been taken.
    pub(crate) causes: Vec<Entry>,
    /// Those that have been written, or differ from their class's defaults.
    pub(crate) slots: Vec<(String, Origin, Datum)>,
}

/// Where a slot's value has come from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Origin {
    Source,
    Written,
    /// The slot itself is not in the source.
    Added,
    /// Written, and for a save alone.
    Secret,
}

/// What has changed in a frame since the commit of version `since`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Delta {
    pub(crate) frame: FrameId,
    pub(crate) version: u64,
    pub(crate) since: u64,
    pub(crate) beat: Time,
    pub(crate) place: Option<Place>,
    pub(crate) taken: Vec<Entry>,
    pub(crate) acts: Vec<Entry>,
    pub(crate) causes: Vec<Entry>,
    pub(crate) slots: Vec<(String, Update)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Update {
    Value(Datum),
    /// To the slot's stated precision.
    Coarse(Coarse),
    Edits(Vec<Edit<Datum>>),
}

/// A frame that has been destroyed, in this life and all before.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Grave {
    pub(crate) frame: FrameId,
    pub(crate) kingdom: KingdomId,
    pub(crate) life: u32,
    /// Anybody may still have the frame, since it has been in a save or changed hands.
    pub(crate) is_lasting: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Terms {
    /// The receiver is to own the frame, by this right.
    Gift(Tenure),
    /// The sender's state has a past of its own, and the receiver is to choose. `is_authors`: the sender owned
    /// it at home. `is_returning`: it has just come out of a save.
    Offer { is_authors: bool, is_returning: bool },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) version: u64,
    pub(crate) beat: Time,
    pub(crate) sum: u64,
}

impl Message {
    /// The one frame that it is about.
    pub(crate) fn frame(&self) -> Option<FrameId> {
        match self {
            Self::Input(Input { frame, .. })
            | Self::Whole(Whole { frame, .. })
            | Self::Hand { whole: Whole { frame, .. }, .. }
            | Self::Glimpse(Delta { frame, .. })
            | Self::Commit(Delta { frame, .. })
            | Self::Tell { frame, .. }
            | Self::Check { frame, .. } => Some(*frame),
            Self::Glimpses(deltas) => deltas.first().map(|delta| delta.frame),
            _ => None,
        }
    }

    /// The kingdom whose traffic it counts as, where it says so itself.
    pub(crate) fn kingdom(&self) -> Option<KingdomId> {
        match self {
            Self::Code { unit, .. } => Some(unit.kingdom_id()),
            Self::Global { kingdom, .. }
            | Self::Binding { kingdom, .. }
            | Self::Whole(Whole { kingdom, .. })
            | Self::Destroyed { grave: Grave { kingdom, .. }, .. } => Some(*kingdom),
            _ => None,
        }
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    encode_into(Vec::with_capacity(128), value)
}

pub(crate) fn encode_into(mut buffer: Vec<u8>, value: &impl Serialize) -> Vec<u8> {
    buffer.clear();
    postcard::to_extend(value, buffer).expect("no part of a message can fail to be written")
}

impl Charter {
    pub(crate) fn kingdom_id(&self) -> KingdomId {
        kingdom_id(self.law.terms.author, &self.law.terms.name)
    }
}

impl Unit {
    pub(crate) fn kingdom_id(&self) -> KingdomId {
        kingdom_id(self.author, &self.kingdom)
    }

    /// The same for the same source, so that a stored function outlives a restart.
    pub(crate) fn id(&self) -> UnitId {
        UnitId(short(&self.digest()))
    }

    pub(crate) fn digest(&self) -> [u8; 32] {
        let Self { author, kingdom, typed, files, links, .. } = self;
        blake3::hash(&encode(&(author, kingdom, typed, files, links))).into()
    }
}

pub(crate) enum Unreadable {
    Version(u8),
    Malformed,
}

/// Reads bytes for as long as `has_room` holds. One byte of a message may become thirty here.
struct Rationed<'a, F>(&'a [u8], F);

impl<'a, F: Fn() -> bool + 'a> Flavor<'a> for Rationed<'a, F> {
    type Remainder = &'a [u8];
    type Source = &'a [u8];

    fn pop(&mut self) -> postcard::Result<u8> {
        self.try_take_n(1).map(|byte| byte[0])
    }

    fn try_take_n(&mut self, count: usize) -> postcard::Result<&'a [u8]> {
        self.0.split_off(..count).filter(|_| self.1()).ok_or(postcard::Error::DeserializeUnexpectedEnd)
    }

    fn finalize(self) -> postcard::Result<&'a [u8]> {
        Ok(self.0)
    }
}

pub(crate) fn header(now: Time) -> impl Iterator<Item = u8> {
    [VERSION].into_iter().chain(now.to_le_bytes())
}

/// The sender's clock, and its messages with their sizes. One bad message spoils the whole payload.
pub(crate) fn decode(
    payload: &[u8],
    has_room: impl Fn() -> bool,
) -> Result<(Time, Vec<(Message, usize)>), Unreadable> {
    let (&[version, ref clock @ ..], mut rest) =
        payload.split_first_chunk::<HEADER>().ok_or(Unreadable::Malformed)?;
    if version != VERSION {
        return Err(Unreadable::Version(version));
    }
    let mut messages = Vec::new();
    while !rest.is_empty() {
        let read = match payload.len() <= SMALL_PAYLOAD {
            true => postcard::take_from_bytes(rest),
            false => {
                let mut reader = postcard::Deserializer::from_flavor(Rationed(rest, &has_room));
                Message::deserialize(&mut reader).and_then(|message| Ok((message, reader.finalize()?)))
            }
        };
        // Only a single message makes a payload large.
        let (message, after) =
            read.ok().filter(|_| messages.len() < SMALL_PAYLOAD).ok_or(Unreadable::Malformed)?;
        messages.push((message, rest.len() - after.len()));
        rest = after;
    }
    let clock = Time::from_le_bytes(*clock);
    if clock < NEVER / 2 { Ok((clock, messages)) } else { Err(Unreadable::Malformed) }
}

/// The bytes of a payload's messages, up to the first that cannot be read. Each begins with its kind.
pub fn messages_in(payload: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = payload.get(HEADER..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (_, after) = postcard::take_from_bytes::<Message>(rest).ok()?;
        rest.split_off(..rest.len() - after.len())
    })
}

pub(crate) fn kingdom_id(author: PeerId, name: &str) -> KingdomId {
    KingdomId(short(blake3::hash(&encode(&(author, name))).as_bytes()))
}

/// The identity of a kingdom's `object`.
pub(crate) fn object_id(kingdom: KingdomId, name: &str) -> FrameId {
    FrameId(short(blake3::hash(&encode(&(kingdom, name))).as_bytes()))
}

/// For identities that nobody may be able to match on purpose.
pub(crate) fn short(digest: &[u8; 32]) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|at| digest[at]))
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
