//! Which other worlds are within reach. Like the protocol it is pure: time and packets are passed in.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use crate::limits::PORTS;

/// Where all worlds announce themselves. The port is no world's.
pub(crate) const LOBBY: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(239, 255, 111, 114), PORTS.end);

const MAGIC: &[u8] = b"orbw\x01";

/// A world announces itself about this often, through whichever of its peers comes first.
const PERIOD: Duration = Duration::from_secs(2);

/// A world is listed for this long after its last beacon, so that several may be lost.
const LISTED: Duration = Duration::from_secs(9);

/// Worlds that are listed. Those that are known keep their places, so that junk cannot push them out.
const MAX_WORLDS: usize = 64;

/// As the command line allows.
const MAX_NAME: usize = 64;

pub(crate) struct Beacons {
    world: String,
    /// Whether this peer's beacons leave the machine.
    reaches_lan: bool,
    /// Until then, another peer of this world has spoken for it.
    quiet_until: Duration,
    /// Each other world's head count, and when it was last heard.
    heard: BTreeMap<String, (u16, Duration)>,
    told: Vec<(String, u16)>,
}

impl Beacons {
    pub(crate) fn new(world: &str, reaches_lan: bool) -> Self {
        Self {
            world: world.into(),
            reaches_lan,
            quiet_until: Duration::ZERO,
            heard: BTreeMap::new(),
            told: Vec::new(),
        }
    }

    /// The beacon to send now, if it falls to this peer.
    pub(crate) fn announce(&self, now: Duration, people: usize) -> Option<Vec<u8>> {
        let people = u16::try_from(people).unwrap_or(u16::MAX).to_be_bytes();
        (self.quiet_until <= now)
            .then(|| [MAGIC, &[self.reaches_lan.into()], &people, self.world.as_bytes()].concat())
    }

    pub(crate) fn hear(&mut self, now: Duration, packet: &[u8]) {
        let Some(&[reaches_lan, high, low, ref name @ ..]) = packet.strip_prefix(MAGIC) else { return };
        let is_fit = |name: &&str| {
            name.len() <= MAX_NAME && !name.trim().is_empty() && !name.contains(char::is_control)
        };
        let Some(name) = str::from_utf8(name).ok().filter(is_fit) else { return };
        if name == self.world {
            if reaches_lan != 0 || !self.reaches_lan {
                self.quiet_until = now + PERIOD;
            }
        } else if self.heard.len() < MAX_WORLDS || self.heard.contains_key(name) {
            self.heard.insert(name.into(), (u16::from_be_bytes([high, low]), now));
        }
    }

    /// The other worlds in the order of their names, with their head counts, if that has changed.
    pub(crate) fn poll_worlds(&mut self, now: Duration) -> Option<Vec<(String, u16)>> {
        self.heard.retain(|_, (_, at)| now < *at + LISTED);
        let worlds: Vec<_> = self.heard.iter().map(|(name, (people, _))| (name.clone(), *people)).collect();
        (worlds != self.told).then(|| {
            self.told.clone_from(&worlds);
            worlds
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Duration = Duration::ZERO;

    fn beacon(world: &str, reaches_lan: bool) -> Vec<u8> {
        Beacons::new(world, reaches_lan).announce(START, 3).unwrap()
    }

    #[test]
    fn a_world_is_listed_until_it_falls_silent() {
        let mut beacons = Beacons::new("here", false);
        [beacon("here", false), beacon("école", false)].iter().for_each(|it| beacons.hear(START, it));
        assert_eq!(beacons.poll_worlds(START), Some(vec![("école".into(), 3)]));
        assert_eq!(beacons.poll_worlds(PERIOD), None);
        assert_eq!(beacons.poll_worlds(LISTED), Some(Vec::new()));
    }

    #[test]
    fn one_peer_speaks_for_its_world_if_it_reaches_as_far() {
        let mut beacons = Beacons::new("here", true);
        beacons.hear(START, &beacon("here", false));
        assert!(beacons.announce(START, 2).is_some());
        beacons.hear(START, &beacon("here", true));
        assert!(beacons.announce(PERIOD / 2, 2).is_none() && beacons.announce(PERIOD, 2).is_some());
    }

    #[test]
    fn junk_is_bounded_and_displaces_no_known_world() {
        let (mut beacons, mut random) = (Beacons::new("here", false), fastrand::Rng::with_seed(1));
        for name in ["\x1b[2J", " ", &"n".repeat(MAX_NAME + 1)] {
            beacons.hear(START, &beacon(name, false));
        }
        assert_eq!(beacons.poll_worlds(START), None);
        beacons.hear(START, &beacon("zoo", false));
        for _ in 0..10_000 {
            let tail: Vec<_> = (0..random.usize(..12)).map(|_| random.u8(..)).collect();
            beacons.hear(START, &[&MAGIC[..random.usize(4..=MAGIC.len())], &tail].concat());
        }
        let worlds = beacons.poll_worlds(START).unwrap();
        assert!(worlds.len() == MAX_WORLDS && worlds.contains(&("zoo".into(), 3)));
    }
}
