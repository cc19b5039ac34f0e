//! Tells a packet's first arrival from its copies.

use crate::limits::REPLAY_SPAN;

pub(crate) struct Replay {
    /// Numbers below this count as seen.
    floor: u64,
    /// One more than the highest number seen.
    next: u64,
    /// A ring of bits for the numbers just below `next`.
    seen: [u64; REPLAY_SPAN as usize / 64],
}

impl Replay {
    pub(crate) fn starting_at(first: u64) -> Self {
        Self { floor: first, next: first, seen: [0; _] }
    }

    pub(crate) fn next(&self) -> u64 {
        self.next
    }

    /// True at most once for each number.
    pub(crate) fn admit(&mut self, number: u64) -> bool {
        if number < self.floor {
            return false;
        }
        if number >= self.next {
            self.floor = self.floor.max((number + 1).saturating_sub(REPLAY_SPAN));
            for passed in self.next.max(self.floor)..=number {
                let (word, bit) = place(passed);
                self.seen[word] &= !bit;
            }
            self.next = number + 1;
        }
        let (word, bit) = place(number);
        let is_new = self.seen[word] & bit == 0;
        self.seen[word] |= bit;
        is_new
    }
}

fn place(number: u64) -> (usize, u64) {
    ((number % REPLAY_SPAN / 64) as usize, 1 << (number % 64))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn admits_exactly_the_unseen_numbers_within_its_span() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut replay, mut seen, mut highest) = (Replay::starting_at(100), BTreeSet::new(), 0);
        for step in 0..20_000 {
            let number = step / 2 + step / 5000 * 9000 + rng.u64(..1500);
            highest = highest.max(number);
            let expected = number >= 100 && highest - number < REPLAY_SPAN && seen.insert(number);
            assert_eq!(replay.admit(number), expected, "number {number}");
        }
    }
}
