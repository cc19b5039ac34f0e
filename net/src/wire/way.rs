//! What goes around a sealed packet on a real network: the prefix, and the way that it is to take.

use std::net::Ipv4Addr;

use super::{PREFIX, Reject, Tag, read, with_prefix};

/// Whom a packet is for, on a link between sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// Every peer with a link in a world of this name, whatever its key.
    Sites,
    Group(Ipv4Addr),
    /// One run of one peer.
    Session(u64),
}

impl From<Tag> for Topic {
    fn from(tag: Tag) -> Self {
        Self::Session(tag.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Way {
    Direct,
    /// From a bridge, which had it from its link. No bridge passes that on, so there can be no loop.
    Down,
    /// To a bridge, for its link.
    Up(Topic),
}

pub(crate) fn wrap(world: u64, way: Way, sealed: &[u8]) -> Vec<u8> {
    match way {
        Way::Direct | Way::Up(Topic::Sites) => with_prefix(world, [&[0], sealed]),
        Way::Down => with_prefix(world, [&[1], sealed]),
        Way::Up(Topic::Group(group)) => with_prefix(world, [&[2], &group.octets(), sealed]),
        Way::Up(Topic::Session(tag)) => with_prefix(world, [&[3], &tag.to_le_bytes(), sealed]),
    }
}

pub(crate) fn unwrap(world: u64, datagram: &[u8]) -> Result<(Way, &[u8]), Reject> {
    read::check_prefix(world, datagram)?;
    let unwrapped = match &datagram[PREFIX..] {
        [0, sealed @ ..] => Some((Way::Direct, sealed)),
        [1, sealed @ ..] => Some((Way::Down, sealed)),
        [2, rest @ ..] => {
            rest.split_first_chunk::<4>().map(|(to, it)| (Way::Up(Topic::Group((*to).into())), it))
        }
        [3, rest @ ..] => {
            rest.split_first_chunk().map(|(to, it)| (Way::Up(Topic::Session(u64::from_le_bytes(*to))), it))
        }
        _ => None,
    };
    unwrapped.ok_or(Reject::Foreign)
}
