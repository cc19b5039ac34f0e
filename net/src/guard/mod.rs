//! What stands between the protocol and a network that cannot be trusted. Like the protocol, it is pure.
//!
//! A packet for one member is encrypted with a key that only the two of them have. Any other is signed. In a private
//! world all are then encrypted with the world's key. The protocol's own numbers refuse what is replayed.

mod batch;
mod key;

use std::collections::BTreeMap;
use std::time::Duration;

use ed25519_dalek::{SigningKey, VerifyingKey};
use goal_low::PeerId;
use x25519_dalek::{PublicKey, StaticSecret};

use self::batch::{BATCH, MAX_PROOF, Verifier};
pub use self::key::WorldKey;
use self::key::{CIPHER_OVERHEAD, Cipher, Salt};
use crate::limits::{LEAST_COUNTED, MAX_LINKS, MAX_PACKET, PEER_RATE};
use crate::wire::{self, BEACON, Builder, HELLO, LINK, Origin, PREFIX, Packet, Tag};
use crate::{Config, Transmit};

/// The largest that [`Guard::seal`] makes of a packet. A hello has a key too, but is short.
pub const MAX_SEALED: usize = MAX_PACKET - PREFIX + MAX_PROOF + LOCK + CIPHER_OVERHEAD;

const OPEN: u8 = 0;
const PRIVATE: u8 = 1;
const LOCK: usize = 1 + size_of::<Salt>();

/// A sender's tag and a packet's kind.
const HEAD: usize = 9;

/// Why a packet was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    /// Damaged, or not from the sender that it names.
    Unsound,
    /// Its sender has a world key and this peer none; the reverse; or each has its own.
    NeedsKey,
    LacksKey,
    WrongKey,
    /// This peer has sent more than one may.
    TooFast(PeerId),
}

pub struct Guard {
    origin: Origin,
    identity: SigningKey,
    /// This process's alone, so that a stolen identity opens nothing that was recorded.
    exchange: (StaticSecret, PublicKey),
    lock: Option<(WorldKey, Salt, Cipher)>,
    /// Counts all that has been encrypted, so that no number is used twice though a pair's key is worked out anew.
    last_number: u64,
    known: BTreeMap<Tag, Acquaintance>,
}

/// A process whose hello had a sound signature.
struct Acquaintance {
    peer: PeerId,
    verifier: Verifier,
    to: Cipher,
    from: Cipher,
    /// When all that it has sent would have come at [`PEER_RATE`].
    paid_at: Duration,
}

impl Guard {
    /// `identity` is the secret half of `config.peer`. `entropy` must be secret, and new at each start.
    pub fn new(config: &Config, identity: SigningKey, entropy: [u8; 32], key: Option<WorldKey>) -> Self {
        let secret = StaticSecret::from(blake3::derive_key("orbi 1 exchange key", &entropy));
        let public = PublicKey::from(&secret);
        let mut salt = Salt::default();
        salt.copy_from_slice(&blake3::derive_key("orbi 1 salt", &entropy)[..size_of::<Salt>()]);
        Self {
            origin: config.origin(),
            identity,
            exchange: (secret, public),
            lock: key.map(|key| (key.clone(), salt, key.cipher(&salt))),
            last_number: 0,
            known: BTreeMap::new(),
        }
    }

    pub fn is_private(&self) -> bool {
        self.lock.is_some()
    }

    /// Turns each of the protocol's packets into what may be seen. Those that are sealed together share signatures.
    pub fn seal(&mut self, transmits: &mut Vec<Transmit>) {
        let mut unsigned = Vec::new();
        transmits
            .retain(|it| kind_of(&it.bytes[PREFIX..]) != Some(LINK) || self.pair_of(it.receiver).is_some());
        for Transmit { bytes, receiver, .. } in transmits.iter_mut() {
            bytes.drain(..PREFIX);
            bytes.reserve_exact(MAX_PROOF + LOCK + CIPHER_OVERHEAD);
            match kind_of(bytes) {
                Some(BEACON) => {}
                Some(LINK) => {
                    self.last_number += 1;
                    self.pair_of(*receiver).inspect(|it| it.to.encrypt(self.last_number, bytes, HEAD));
                }
                kind => {
                    bytes.extend(self.exchange.1.as_bytes().iter().filter(|_| kind == Some(HELLO)));
                    unsigned.push(bytes);
                }
            }
        }
        unsigned
            .chunks_mut(BATCH)
            .for_each(|packets| batch::sign(&self.identity, self.origin.world, packets));
        for Transmit { bytes, .. } in transmits {
            match &self.lock {
                None => bytes.insert(0, OPEN),
                Some((_, salt, cipher)) => {
                    self.last_number += 1;
                    bytes.splice(..0, [PRIVATE].iter().chain(salt).copied());
                    cipher.encrypt(self.last_number, bytes, LOCK);
                }
            }
        }
    }

    /// The packet for the protocol. One whose sender cannot be checked yet comes out as a beacon, which asks for a
    /// hello and does nothing else.
    pub fn open(&mut self, now: Duration, sealed: &[u8]) -> Result<Vec<u8>, Refusal> {
        let mut body = self.unlock(sealed)?;
        let (tag, kind) = body
            .first_chunk()
            .map(|tag| Tag(u64::from_le_bytes(*tag)))
            .zip(kind_of(&body))
            .ok_or(Refusal::Unsound)?;
        let world = self.origin.world;
        if kind == HELLO {
            return self.take_hello(tag, body).ok_or(Refusal::Unsound);
        }
        let Some(sender) = self.known.get_mut(&tag).filter(|_| kind != BEACON) else {
            return Ok(Builder::beacon(Origin { world, tag }));
        };
        let is_sound = match kind {
            LINK => sender.from.decrypt(&mut body, HEAD).is_some(),
            _ => batch::detach(&mut body).is_some_and(|proof| sender.verifier.accepts(world, &proof)),
        };
        if !is_sound {
            return Err(Refusal::Unsound);
        } else if sender.paid_at > now + Duration::from_secs(1) {
            return Err(Refusal::TooFast(sender.peer));
        }
        let cost = Duration::from_secs_f64(sealed.len().max(LEAST_COUNTED) as f64 / PEER_RATE);
        sender.paid_at = sender.paid_at.max(now) + cost;
        Ok(wire::with_prefix(world, [&body]))
    }

    /// What the world's key hides. A bridge passes on only what this takes.
    pub(crate) fn unlock(&self, sealed: &[u8]) -> Result<Vec<u8>, Refusal> {
        match (sealed, &self.lock) {
            _ if sealed.len() > MAX_SEALED => Err(Refusal::Unsound),
            ([OPEN, body @ ..], None) => Ok(body.into()),
            ([OPEN, ..], Some(_)) => Err(Refusal::LacksKey),
            ([PRIVATE, ..], None) => Err(Refusal::NeedsKey),
            ([PRIVATE, ..], Some((key, ..))) => {
                let mut body = sealed.to_vec();
                let cipher = key.cipher(sealed.get(1..LOCK).ok_or(Refusal::Unsound)?);
                cipher.decrypt(&mut body, LOCK).ok_or(Refusal::WrongKey)?;
                body.drain(..LOCK);
                Ok(body)
            }
            _ => Err(Refusal::Unsound),
        }
    }

    pub(crate) fn retain(&mut self, is_known: impl Fn(Tag) -> bool) {
        self.known.retain(|&tag, _| is_known(tag));
    }

    fn pair_of(&self, receiver: Option<Tag>) -> Option<&Acquaintance> {
        self.known.get(&receiver?)
    }

    fn take_hello(&mut self, tag: Tag, mut body: Vec<u8>) -> Option<Vec<u8>> {
        let (world, proof) = (self.origin.world, batch::detach(&mut body)?);
        let (body, theirs) = body.split_last_chunk::<32>()?;
        let packet = wire::with_prefix(world, [body]);
        // This checks that the tag is of that key.
        let Ok((_, Packet::Hello(hello))) = wire::decode(world, &packet) else { return None };
        if let Some(sender) = self.known.get_mut(&tag) {
            return sender.verifier.accepts(world, &proof).then_some(packet);
        }
        let mut verifier = Verifier::new(VerifyingKey::from_bytes(&hello.peer.0).ok()?);
        if hello.to != self.origin.tag
            || self.known.len() >= 2 * MAX_LINKS
            || !verifier.accepts(world, &proof)
        {
            return None;
        }
        let shared =
            Some(self.exchange.0.diffie_hellman(&(*theirs).into())).filter(|it| it.was_contributory())?;
        let (ours, theirs) = (
            (&self.identity.verifying_key().to_bytes(), self.exchange.1.as_bytes()),
            (&hello.peer.0, theirs),
        );
        let [to, from] = [[ours, theirs], [theirs, ours]].map(|[from, to]| {
            let material = [shared.as_bytes(), from.0, from.1, to.0, to.1];
            Cipher::new(&blake3::derive_key(
                "orbi 1 packets of a pair",
                material.map(|it| *it).as_flattened(),
            ))
        });
        self.known
            .insert(tag, Acquaintance { peer: hello.peer, verifier, to, from, paid_at: Duration::ZERO });
        Some(packet)
    }
}

fn kind_of(body: &[u8]) -> Option<u8> {
    body.get(HEAD - 1).copied()
}
