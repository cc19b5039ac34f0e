//! A private world's key, and the cipher that all encryption uses.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};

/// Bytes that a [`Cipher`] adds: the packet's number, and Poly1305's tag.
pub(super) const CIPHER_OVERHEAD: usize = 8 + 16;

/// Chosen at random by each process, which so encrypts under a key of its own.
pub(super) type Salt = [u8; 16];

/// ChaCha20-Poly1305. No number may be used twice with one key.
pub(super) struct Cipher(LessSafeKey);

impl Cipher {
    pub(super) fn new(key: &[u8; 32]) -> Self {
        Self(LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, key).expect("the key has 32 bytes")))
    }

    /// Encrypts `bytes` from `start` on, and vouches for those before it.
    pub(super) fn encrypt(&self, number: u64, bytes: &mut Vec<u8>, start: usize) {
        let (head, body) = bytes.split_at_mut(start);
        let tag = self.0.seal_in_place_separate_tag(nonce(number), Aad::from(head), body);
        bytes.extend(tag.expect("a packet is short").as_ref());
        bytes.extend(number.to_le_bytes());
    }

    pub(super) fn decrypt(&self, bytes: &mut Vec<u8>, start: usize) -> Option<()> {
        let (rest, number) = bytes.split_last_chunk_mut()?;
        let (head, body) = rest.split_at_mut_checked(start)?;
        let length =
            self.0.open_in_place(nonce(u64::from_le_bytes(*number)), Aad::from(head), body).ok()?.len();
        bytes.truncate(start + length);
        Some(())
    }
}

fn nonce(number: u64) -> Nonce {
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&number.to_le_bytes());
    Nonce::assume_unique_for_key(nonce)
}

/// What the members of a private world share.
#[derive(Clone)]
pub struct WorldKey {
    secret: [u8; 32],
    for_packets: [u8; 32],
}

impl WorldKey {
    pub fn new(secret: [u8; 32]) -> Self {
        Self { secret, for_packets: blake3::derive_key("orbi 1 packets of a world", &secret) }
    }

    /// A key for one `purpose`, which tells nothing of any other.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        blake3::derive_key(purpose, &self.secret)
    }

    /// Tells keys apart in public.
    pub fn fingerprint(&self) -> String {
        blake3::Hash::from(self.derive("orbi 1 fingerprint of a world key")).to_hex()[..16].into()
    }

    pub(super) fn cipher(&self, salt: &[u8]) -> Cipher {
        Cipher::new(blake3::keyed_hash(&self.for_packets, salt).as_bytes())
    }
}
