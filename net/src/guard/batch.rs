//! One signature for several packets. It is of the root of their hash tree, and each packet carries its own way to
//! that root, so that any of them can be checked whichever others are lost.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

/// Packets under one signature. Twice as many would save a microsecond each, and cost each 16 bytes.
pub(super) const BATCH: usize = 1 << DEPTH;
const DEPTH: usize = 4;

/// The siblings on the way, the packet's position, the depth and the signature.
pub(super) const MAX_PROOF: usize = DEPTH * size_of::<Node>() + 2 + Signature::BYTE_SIZE;

/// Roots that are remembered: batches to different groups arrive through different sockets.
const REMEMBERED: usize = 8;

type Node = [u8; 16];

fn hash(kind: u8, parts: [&[u8]; 2]) -> Node {
    let mut node = Node::default();
    let hash = blake3::Hasher::new().update(&[kind]).update(parts[0]).update(parts[1]).finalize();
    node.copy_from_slice(&hash.as_bytes()[..size_of::<Node>()]);
    node
}

fn leaf(packet: &[u8]) -> Node {
    hash(0, [packet, &[]])
}

fn parent(left: &[u8], right: &[u8]) -> Node {
    hash(1, [left, right])
}

/// The same key signs code, which must never pass for packets.
fn statement(world: u64, root: Node) -> Vec<u8> {
    [&b"orbi 1 packets"[..], &world.to_le_bytes(), &root].concat()
}

/// Adds its proof to each of at most [`BATCH`] packets.
pub(super) fn sign(key: &SigningKey, world: u64, packets: &mut [&mut Vec<u8>]) {
    let mut level: Vec<_> = packets.iter().map(|packet| leaf(packet)).collect();
    level.resize(packets.len().next_power_of_two(), Node::default());
    let depth = level.len().ilog2();
    for height in 0..depth {
        packets.iter_mut().enumerate().for_each(|(at, packet)| packet.extend(level[at >> height ^ 1]));
        level = level.chunks(2).map(|pair| parent(&pair[0], &pair[1])).collect();
    }
    let signature = key.sign(&statement(world, level[0])).to_bytes();
    for (packet, at) in packets.iter_mut().zip(0..) {
        packet.extend([at, depth as u8]);
        packet.extend(signature);
    }
}

pub(super) struct Proof {
    root: Node,
    signature: Signature,
}

/// Takes the proof off a packet.
pub(super) fn detach(packet: &mut Vec<u8>) -> Option<Proof> {
    let (rest, signature) = packet.split_last_chunk()?;
    let (rest, &[at, depth]) = rest.split_last_chunk()?;
    let length = rest.len().checked_sub(usize::from(depth) * size_of::<Node>())?;
    if usize::from(depth) > DEPTH || at >> depth != 0 {
        return None;
    }
    let siblings = rest[length..].chunks(size_of::<Node>()).enumerate();
    let root = siblings.fold(leaf(&rest[..length]), |node, (height, sibling)| match at >> height & 1 {
        0 => parent(&node, sibling),
        _ => parent(sibling, &node),
    });
    let signature = Signature::from_bytes(signature);
    packet.truncate(length);
    Some(Proof { root, signature })
}

/// Checks one sender's proofs, each batch's once.
pub(super) struct Verifier {
    key: VerifyingKey,
    /// The newest last.
    roots: Vec<Node>,
}

impl Verifier {
    pub(super) fn new(key: VerifyingKey) -> Self {
        Self { key, roots: Vec::new() }
    }

    pub(super) fn accepts(&mut self, world: u64, Proof { root, signature }: &Proof) -> bool {
        if self.roots.contains(root) {
            return true;
        }
        let is_sound = self.key.verify_strict(&statement(world, *root), signature).is_ok();
        if is_sound {
            self.roots.drain(..(self.roots.len() + 1).saturating_sub(REMEMBERED));
            self.roots.push(*root);
        }
        is_sound
    }
}
