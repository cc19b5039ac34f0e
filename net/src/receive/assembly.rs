//! Puts one stream's messages together from pieces that come in any order.

use std::collections::BTreeMap;

use super::Violation;
use crate::limits::{MAX_UNFINISHED, MESSAGE_OVERHEAD};
use crate::wire::Piece;

#[derive(Default)]
pub(super) struct Assembly {
    /// By serial.
    unfinished: BTreeMap<u64, Unfinished>,
    pub(super) cost: usize,
}

struct Unfinished {
    total: usize,
    body: Vec<u8>,
    /// What lies behind a gap, by offset.
    ahead: BTreeMap<usize, Vec<u8>>,
}

impl Assembly {
    /// Takes a piece that has not come before, and returns the message that it completes.
    pub(super) fn add(&mut self, piece: &Piece) -> Result<Option<Vec<u8>>, Violation> {
        if piece.bytes.len() == piece.total {
            return Ok(Some(piece.bytes.to_vec()));
        }
        let message = self.unfinished.entry(piece.serial).or_insert_with(|| {
            self.cost += MESSAGE_OVERHEAD;
            Unfinished { total: piece.total, body: Vec::new(), ahead: BTreeMap::new() }
        });
        self.cost += piece.bytes.len();
        if piece.total != message.total || piece.offset < message.body.len() || self.cost > MAX_UNFINISHED {
            return Err(Violation);
        }
        if piece.offset > message.body.len() {
            self.cost += MESSAGE_OVERHEAD;
            return message
                .ahead
                .insert(piece.offset, piece.bytes.to_vec())
                .map_or(Ok(None), |_| Err(Violation));
        }
        message.append(piece.bytes);
        while let Some(bytes) = message.ahead.remove(&message.body.len()) {
            self.cost -= MESSAGE_OVERHEAD;
            message.append(&bytes);
        }
        if message.body.len() < message.total {
            return Ok(None);
        }
        self.cost -= MESSAGE_OVERHEAD + message.total;
        Ok(self.unfinished.remove(&piece.serial).map(|message| message.body))
    }
}

impl Unfinished {
    fn append(&mut self, bytes: &[u8]) {
        let filled = self.body.len() + bytes.len();
        if filled > self.body.capacity() {
            // Memory follows the bytes that have come, not the length that was announced.
            self.body.reserve_exact(self.total.min(4 * filled) - self.body.len());
        }
        self.body.extend_from_slice(bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::MAX_MESSAGE;
    use crate::wire::Kind;

    #[test]
    fn an_announced_length_takes_no_memory() {
        let mut assembly = Assembly::default();
        for offset in [0, MAX_MESSAGE - 100] {
            let piece =
                Piece { kind: Kind::Reliable, serial: 1, total: MAX_MESSAGE, offset, bytes: &[1; 100] };
            assert!(matches!(assembly.add(&piece), Ok(None)));
        }
        assert!(assembly.unfinished[&1].body.capacity() <= 400);
    }
}
