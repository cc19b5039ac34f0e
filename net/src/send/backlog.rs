//! One stream's messages, from the send until everybody has them.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use crate::limits::{FULL_WEIGHT, MAX_SEGMENT, MESSAGE_OVERHEAD};
use crate::wire::{Kind, MAX_PIECE_HEAD, piece_head};

pub(crate) struct Message {
    pub(crate) kind: Kind,
    pub(crate) serial: u64,
    /// Goes before the payload.
    pub(crate) head: Vec<u8>,
    pub(crate) payload: Arc<Vec<u8>>,
}

/// What a payload counts for in a backlog.
pub(crate) fn weight_of(payload: &[u8]) -> u64 {
    (MESSAGE_OVERHEAD + payload.len().min(FULL_WEIGHT) + payload.len().saturating_sub(FULL_WEIGHT) / 32)
        as u64
}

pub(super) struct Segment {
    body: Body,
    mark: Mark,
    pub(super) sent_at: Duration,
    pub(super) repaired_at: Option<Duration>,
}

enum Body {
    Pieces(Vec<u8>),
    /// Keys and serials. The bytes are looked up at each sending, so that what is stale by then is left out.
    Latest(Vec<(u64, u64)>),
}

/// All that is complete by the end of a segment.
#[derive(Clone, Copy, Default)]
struct Mark {
    weight: u64,
    /// Of the last message that is no `Latest`.
    serial: u64,
}

struct Latest {
    message: Message,
    is_cut: bool,
}

#[derive(Default)]
pub(super) struct Backlog {
    queue: VecDeque<Message>,
    /// How much of the first message has been cut.
    offset: usize,
    latest: BTreeMap<u64, Latest>,
    uncut_keys: VecDeque<u64>,
    /// Numbered from `base`.
    segments: VecDeque<Segment>,
    base: u64,
    weight: u64,
    cut: Mark,
    released: Mark,
    /// When it last went from nothing uncut to something.
    pub(super) filled_at: Duration,
}

impl Backlog {
    pub(super) fn push(&mut self, now: Duration, message: Message) {
        if !self.has_uncut() {
            self.filled_at = now;
        }
        self.weight += weight_of(&message.payload);
        let Kind::Latest(key) = message.kind else { return self.queue.push_back(message) };
        match self.latest.insert(key, Latest { message, is_cut: false }) {
            Some(Latest { message, is_cut: false }) => self.weight -= weight_of(&message.payload),
            _ => self.uncut_keys.push_back(key),
        }
    }

    /// The number of the next segment to be cut.
    pub(super) fn next(&self) -> u64 {
        self.base + self.segments.len() as u64
    }

    /// Whether there is a segment `number`, or one can be cut.
    pub(super) fn reaches(&self, number: u64) -> bool {
        number < self.next() || self.has_uncut()
    }

    pub(super) fn get(&self, number: u64) -> Option<&Segment> {
        self.segments.get(number.checked_sub(self.base)? as usize)
    }

    pub(super) fn get_mut(&mut self, number: u64) -> Option<&mut Segment> {
        self.segments.get_mut(number.checked_sub(self.base)? as usize)
    }

    /// The pieces of a segment, which is cut now if it is the next.
    pub(super) fn read(&mut self, now: Duration, number: u64) -> Option<Cow<'_, [u8]>> {
        if number == self.next() && self.has_uncut() {
            // The two kinds take turns.
            let is_latest =
                self.queue.is_empty() || (!self.uncut_keys.is_empty() && number.is_multiple_of(2));
            let body = if is_latest { self.cut_latest() } else { self.cut_pieces() };
            self.segments.push_back(Segment { body, mark: self.cut, sent_at: now, repaired_at: None });
        }
        Some(match &self.get(number)?.body {
            Body::Pieces(bytes) => bytes.into(),
            Body::Latest(keys) => {
                let mut bytes = Vec::new();
                for message in keys.iter().filter_map(|&(key, serial)| self.current(key, serial)) {
                    let length = message.payload.len();
                    piece_head(&mut bytes, message.kind, message.serial, length, 0..length);
                    bytes.extend_from_slice(&message.payload);
                }
                bytes.into()
            }
        })
    }

    /// Frees the segments below `number`.
    pub(super) fn release(&mut self, number: u64) {
        while let Some(segment) = self.segments.pop_front_if(|_| self.base < number) {
            (self.base, self.released) = (self.base + 1, segment.mark);
            let Body::Latest(keys) = segment.body else { continue };
            for (key, serial) in keys {
                if self.current(key, serial).is_some() {
                    self.latest.remove(&key);
                }
            }
        }
    }

    pub(super) fn clear(&mut self) {
        *self = Self { base: self.next(), ..Self::default() };
    }

    /// Whether everybody has the ordered message `serial`.
    pub(super) fn has_released(&self, serial: u64) -> bool {
        serial <= self.released.serial
    }

    /// The weight of what somebody lacks who has the segments below `number`.
    pub(super) fn weight_from(&self, number: u64) -> u64 {
        let before = number.checked_sub(1).and_then(|number| self.get(number));
        self.weight - before.map_or(self.released, |segment| segment.mark).weight
    }

    fn has_uncut(&self) -> bool {
        !self.queue.is_empty() || !self.uncut_keys.is_empty()
    }

    fn current(&self, key: u64, serial: u64) -> Option<&Message> {
        self.latest.get(&key).map(|latest| &latest.message).filter(|message| message.serial == serial)
    }

    fn cut_pieces(&mut self) -> Body {
        let mut bytes = Vec::new();
        while let Some(Message { kind, serial, head, payload }) = self.queue.front()
            && let room @ 1.. = MAX_SEGMENT.saturating_sub(bytes.len() + MAX_PIECE_HEAD)
        {
            let total = head.len() + payload.len();
            let (start, end) = (self.offset, total.min(self.offset + room));
            bytes.reserve(MAX_PIECE_HEAD + end - start);
            piece_head(&mut bytes, *kind, *serial, total, start..end);
            bytes.extend_from_slice(&head[start.min(head.len())..end.min(head.len())]);
            bytes.extend_from_slice(
                &payload[start.saturating_sub(head.len())..end.saturating_sub(head.len())],
            );
            self.offset = end;
            if end < total {
                break;
            }
            self.cut = Mark { weight: self.cut.weight + weight_of(payload), serial: *serial };
            self.offset = 0;
            self.queue.pop_front();
        }
        Body::Pieces(bytes)
    }

    fn cut_latest(&mut self) -> Body {
        let (mut keys, mut size) = (Vec::new(), 0);
        while let Some(&key) = self.uncut_keys.front()
            && let Some(latest) = self.latest.get_mut(&key)
        {
            size += MAX_PIECE_HEAD + latest.message.payload.len();
            if size > MAX_SEGMENT {
                break;
            }
            latest.is_cut = true;
            self.cut.weight += weight_of(&latest.message.payload);
            keys.push((key, latest.message.serial));
            self.uncut_keys.pop_front();
        }
        Body::Latest(keys)
    }
}
