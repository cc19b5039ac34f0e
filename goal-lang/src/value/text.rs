//! A string that remembers enough to be counted, and read character by character, in constant time.

use std::cell::Cell;

use compact_str::CompactString;

const UNCOUNTED: u32 = u32::MAX;

/// Each method adds the bytes that it reads to `read`, for its caller to pay for.
pub(crate) struct Text {
    string: CompactString,
    characters: Cell<u32>,
    /// The last position asked for: a character, and its byte.
    cursor: Cell<(u32, u32)>,
}

impl Text {
    pub(super) fn new(string: CompactString) -> Self {
        Self { string, characters: Cell::new(UNCOUNTED), cursor: Cell::new((0, 0)) }
    }

    #[inline(always)]
    pub(super) fn as_str(&self) -> &str {
        &self.string
    }

    pub(crate) fn push(&mut self, more: &str) {
        self.string.push_str(more);
        if self.characters.get() != UNCOUNTED {
            *self.characters.get_mut() += more.chars().count() as u32;
        }
    }

    pub(crate) fn count(&self, read: &mut usize) -> usize {
        if self.characters.get() == UNCOUNTED {
            *read += self.string.len();
            self.characters.set(self.string.chars().count() as u32);
        }
        self.characters.get() as usize
    }

    /// Its bytes, if it has been counted and each is a character.
    #[inline]
    pub(crate) fn as_ascii(&self) -> Option<&[u8]> {
        (self.characters.get() as usize == self.string.len()).then(|| self.string.as_bytes())
    }

    /// The byte at which a character starts; the length for one past the end.
    pub(crate) fn byte_of(&self, character: usize, read: &mut usize) -> usize {
        let (count, len) = (self.count(read), self.string.len());
        if count == len || character >= count {
            return if character >= count { len } else { character };
        }
        let (at, byte) = self.cursor.get();
        let known = [(0, 0), (at as usize, byte as usize), (count, len)];
        let (at, from) = known.into_iter().min_by_key(|it| it.0.abs_diff(character)).unwrap_or_default();
        let found = match character.checked_sub(at) {
            Some(ahead) => self.string[from..].char_indices().nth(ahead).map(|(byte, _)| from + byte),
            None => self.string[..from].char_indices().nth_back(at - character - 1).map(|(byte, _)| byte),
        };
        let byte = found.unwrap_or(len);
        *read += 8 * byte.abs_diff(from);
        self.cursor.set((character as u32, byte as u32));
        byte
    }

    /// The position of the character that starts at `byte`.
    pub(crate) fn character_of(&self, byte: usize, read: &mut usize) -> usize {
        if self.count(read) == self.string.len() {
            return byte;
        }
        let (at, from) = self.cursor.get();
        let (at, from) = (at as usize, from as usize);
        let between = self.string[byte.min(from)..byte.max(from)].chars().count();
        let character = if byte < from { at - between } else { at + between };
        *read += byte.abs_diff(from);
        self.cursor.set((character as u32, byte as u32));
        character
    }
}
