//! The receiving end of one stream: order, reassembly, gaps and the window.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::time::Duration;

use super::{PREFIX, span_of};
use crate::limits::{ACK_DELAY, MAX_GAPS, MAX_MESSAGE, MAX_PIECES, NACK_DELAY, WINDOW, WINDOW_STEP};
use crate::wire::{Ack, Builder, Probe, StreamId};

/// The stream announced a message beyond the limit. Nothing after that can be read.
pub(crate) struct Oversized;

pub(crate) struct Inbound {
    id: StreamId,
    /// Everything below this has been handed on, or is in `partial`.
    received: u64,
    partial: Partial,
    /// What has arrived behind a gap, by offset. Pieces lie above `received` and do not overlap.
    pieces: BTreeMap<u64, Vec<u8>>,
    /// The sender is known to have sent this far.
    highest: u64,
    /// Gaps below this have been reported.
    reported: u64,
    /// The span of the messages that the kernel has yet to take. It comes out of the window.
    waiting: u64,
    limit: u64,
    announced_limit: u64,
    probe: Option<Probe>,
    ack_at: Option<Duration>,
    ack_due: bool,
}

impl Inbound {
    pub(crate) fn starting_at(id: StreamId, offset: u64) -> Self {
        Self {
            id,
            received: offset,
            partial: Partial::default(),
            pieces: BTreeMap::new(),
            highest: offset,
            reported: offset,
            waiting: 0,
            limit: offset + WINDOW,
            announced_limit: offset + WINDOW,
            probe: None,
            ack_at: None,
            ack_due: false,
        }
    }

    pub(crate) fn handle_data(
        &mut self,
        now: Duration,
        offset: u64,
        bytes: &[u8],
        mut deliver: impl FnMut(Vec<u8>),
    ) -> Result<(), Oversized> {
        let end = offset + bytes.len() as u64;
        if end <= self.received || end > self.limit || bytes.is_empty() {
            return Ok(());
        }
        let ack_at = now + if offset > self.highest { NACK_DELAY } else { ACK_DELAY };
        self.ack_at = Some(self.ack_at.map_or(ack_at, |at| at.min(ack_at)));
        self.highest = self.highest.max(end);
        if offset > self.received {
            self.hold(offset, bytes);
            return Ok(());
        }
        self.take(offset, bytes, &mut deliver)?;
        while let Some(piece) = self.pieces.first_entry().filter(|piece| *piece.key() <= self.received) {
            let (offset, bytes) = piece.remove_entry();
            self.take(offset, &bytes, &mut deliver)?;
        }
        self.move_window();
        Ok(())
    }

    pub(crate) fn handle_probe(&mut self, probe: Probe) {
        self.highest = self.highest.max(probe.sent.min(self.limit));
        self.probe = Some(self.probe.filter(|earlier| earlier.stamp > probe.stamp).unwrap_or(probe));
        self.ack_due = true;
    }

    /// The kernel has taken a message that this stream delivered.
    pub(crate) fn credit(&mut self, message: &[u8]) {
        self.waiting -= span_of(message);
        self.move_window();
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.ack_at
    }

    pub(crate) fn handle_timeout(&mut self, now: Duration) {
        self.ack_due |= self.ack_at.take_if(|at| *at <= now).is_some();
    }

    pub(crate) fn has_output(&self) -> bool {
        self.ack_due
    }

    /// Writes an acknowledgement if one is owed, due or not: it rides for free.
    pub(crate) fn write(&mut self, packet: &mut Builder) {
        if self.ack_due || self.ack_at.is_some() {
            packet.ack(self.id, || self.acknowledge());
        }
    }

    fn acknowledge(&mut self) -> Ack {
        let probe = self.probe.take();
        let probed = probe.map_or(0, |probe| probe.sent).clamp(self.received, self.highest);
        let asked = self.gaps(self.received..probed);
        let gaps: Vec<_> =
            asked.chain(self.gaps(self.reported.max(probed)..self.highest)).take(MAX_GAPS).collect();
        self.reported = match gaps.get(MAX_GAPS - 1) {
            Some(last) => self.reported.max(last.end),
            None => self.highest,
        };
        (self.ack_due, self.ack_at, self.announced_limit) = (false, None, self.limit);
        Ack {
            received: self.received,
            limit: self.limit,
            answers: probe.map_or(0, |probe| probe.stamp),
            gaps,
        }
    }

    /// The parts of `range` that no piece covers.
    fn gaps(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let before = self.pieces.range(..range.start).next_back();
        let pieces = before.into_iter().chain(self.pieces.range(range.clone()));
        let held = pieces.map(|(&offset, bytes)| (offset, offset + bytes.len() as u64));
        let mut covered = range.start;
        held.chain([(range.end, range.end)]).filter_map(move |(start, end)| {
            let gap = covered..start;
            covered = covered.max(end);
            (!gap.is_empty()).then_some(gap)
        })
    }

    fn hold(&mut self, offset: u64, bytes: &[u8]) {
        let room = MAX_PIECES - self.pieces.len();
        let gaps: Vec<_> = self.gaps(offset..offset + bytes.len() as u64).take(room).collect();
        for gap in gaps {
            let part = (gap.start - offset) as usize..(gap.end - offset) as usize;
            self.pieces.insert(gap.start, bytes[part].to_vec());
        }
    }

    /// Takes what is new of `bytes`, which begin at or below `received`.
    fn take(
        &mut self,
        offset: u64,
        bytes: &[u8],
        deliver: &mut impl FnMut(Vec<u8>),
    ) -> Result<(), Oversized> {
        let mut new = bytes.get((self.received - offset) as usize..).unwrap_or_default();
        self.received += new.len() as u64;
        while let Some(message) = self.partial.feed(&mut new)? {
            self.waiting += span_of(&message);
            deliver(message);
        }
        Ok(())
    }

    /// An unfinished message does not count against the window, or one larger than it could never arrive.
    fn move_window(&mut self) {
        self.limit = self.limit.max(self.received - self.waiting + WINDOW);
        self.ack_due |= self.limit - self.announced_limit >= WINDOW_STEP;
    }
}

/// The message that is arriving.
#[derive(Default)]
struct Partial {
    prefix: [u8; PREFIX],
    prefix_filled: usize,
    body: Vec<u8>,
}

impl Partial {
    /// Consumes `bytes` up to the end of a message, and returns that message.
    fn feed(&mut self, bytes: &mut &[u8]) -> Result<Option<Vec<u8>>, Oversized> {
        while self.prefix_filled < PREFIX {
            let Some(&byte) = bytes.split_off_first() else { return Ok(None) };
            self.prefix[self.prefix_filled] = byte;
            self.prefix_filled += 1;
        }
        let length = u32::from_le_bytes(self.prefix) as usize;
        if length > MAX_MESSAGE {
            return Err(Oversized);
        }
        let (part, rest) = bytes.split_at(bytes.len().min(length - self.body.len()));
        *bytes = rest;
        let filled = self.body.len() + part.len();
        if filled > self.body.capacity() {
            // Memory follows the bytes that have come, not the length that was announced.
            self.body.reserve_exact(length.min(2 * filled) - self.body.len());
        }
        self.body.extend_from_slice(part);
        Ok((filled == length).then(|| mem::take(self).body))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_announced_length_takes_no_memory() {
        let mut partial = Partial::default();
        let bytes = [&(MAX_MESSAGE as u32).to_le_bytes()[..], &[1; 100]].concat();
        assert!(matches!(partial.feed(&mut &bytes[..]), Ok(None)));
        assert!(partial.body.capacity() <= 200);
    }

    #[test]
    fn a_length_beyond_the_limit_is_refused() {
        let bytes = (MAX_MESSAGE as u32 + 1).to_le_bytes();
        assert!(Partial::default().feed(&mut &bytes[..]).is_err());
    }

    #[test]
    fn overlapping_pieces_in_any_order_give_the_messages_once() {
        let mut rng = fastrand::Rng::with_seed(2);
        let messages: Vec<Vec<u8>> = (0..200).map(|i| vec![i; rng.usize(..40)]).collect();
        let stream: Vec<u8> =
            messages.iter().flat_map(|m| [&(m.len() as u32).to_le_bytes(), &m[..]].concat()).collect();
        let mut starts: Vec<usize> = (0..stream.len()).step_by(10).collect();
        rng.shuffle(&mut starts);
        let (mut inbound, mut delivered) = (Inbound::starting_at(StreamId::PAIR, 50), Vec::new());
        for start in starts {
            let bytes = &stream[start..stream.len().min(start + rng.usize(10..60))];
            let taken = inbound.handle_data(Duration::ZERO, 50 + start as u64, bytes, |m| delivered.push(m));
            assert!(taken.is_ok());
        }
        assert_eq!(delivered, messages);
        assert!(inbound.pieces.is_empty());
    }
}
