//! What the kernel gives a recording, and what a replay gives the kernel.
//!
//! Recordings hold `Entry` and `Listing`, so a change to one of them is a new format of recording.

use std::sync::Arc;

use goal_low::{Datum, FrameId, KingdomId, UnitId};
use serde::{Deserialize, Serialize};

use crate::Hash;

/// A slot's value. Most that change are vectors or numbers, which so need no memory of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kept {
    Vector([f64; 3]),
    Other(Box<Datum>),
    Number(f64),
}

/// Slots go by numbers, which [`Recorded::Name`] gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    /// Or has been replaced whole.
    Came(FrameId, Box<Arrival>),
    Set(FrameId, u32, Kept),
    Went(FrameId),
    /// For the display, from this kingdom's code.
    Cue(Box<(KingdomId, String, Vec<Datum>)>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub kingdom: KingdomId,
    pub class: (KingdomId, String),
    /// Its place in the order in which frames were made.
    pub rank: u64,
    /// Those that differ from the class's.
    pub slots: Vec<(u32, Kept)>,
}

/// With whether it was typed, and its files' paths and texts.
type ListedUnit = (UnitId, bool, Vec<(String, String)>);

/// A kingdom's code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub id: KingdomId,
    pub name: String,
    pub origin: [f64; 2],
    pub units: Vec<ListedUnit>,
    /// The first values of its top-level names.
    pub values: Vec<(String, Datum)>,
}

#[derive(Debug)]
pub struct RecordedFile {
    pub kingdom: KingdomId,
    pub name: String,
    /// A model, an image or a sound.
    pub kind: u8,
    pub hash: Hash,
    pub bundle: Arc<[u8]>,
}

/// A row for people to read.
#[derive(Debug)]
pub struct Logged {
    /// How its frame is shown, and which that is.
    pub frame: Option<(String, FrameId)>,
    pub name: String,
    /// A number, a text, or as text anything else.
    pub value: Datum,
    /// Of an event.
    pub sender: Option<String>,
}

/// What a recording holds beside its entries.
#[derive(Debug)]
pub enum Recorded {
    Name(u32, String),
    Kingdom(Listing),
    File(RecordedFile),
    Attendance { name: String, id: String, is_here: bool },
    Slot(Logged),
    Event(Logged),
    Bookmark(String),
}

#[derive(Debug)]
pub enum Order {
    /// With a ticket, which [`Playback::Now`] gives back.
    Seek(f64, u32),
    /// 0 pauses, and below that it rewinds.
    Speed(f64, u32),
}

#[derive(Debug)]
pub enum Playback {
    /// Comes first: the slots' names, the kingdoms, and the recording's length and bookmarks.
    Begin {
        names: Vec<String>,
        kingdoms: Vec<Listing>,
        seconds: f64,
        bookmarks: Vec<(String, f64)>,
    },
    File(RecordedFile),
    Entries(Vec<Entry>),
    /// All up to this time has been given, and the orders up to this one obeyed.
    Now {
        seconds: f64,
        speed: f64,
        ticket: u32,
    },
}

pub trait Recorder {
    /// What has happened up to so many seconds from the start. A replay keeps only the bookmarks.
    fn record(&mut self, seconds: f64, entries: Vec<Entry>, others: Vec<(f64, Recorded)>);

    fn obey(&mut self, order: Order);
}
