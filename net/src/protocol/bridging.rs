//! Who carries whose packets between sites. A bridge tells each member that it is one. A member on its own network
//! that wants the service becomes its ward, and keeps it told of the addresses that it listens to.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use super::{FAR, Protocol};
use crate::limits::MAX_BRIDGES;
use crate::wire::{Control, Tag, Topic};

#[derive(Default)]
pub(super) struct Bridging {
    is_open: bool,
    uses_bridges: bool,
    /// The members whose bridges this peer uses, and the addresses that they have been told.
    bridges: Vec<Tag>,
    told: Vec<Ipv4Addr>,
    /// What this peer's wards want, unless that must be worked out again.
    wanted: BTreeSet<Topic>,
    pub(super) is_stale: bool,
}

/// What one member has last said, each with its serial.
#[derive(Default)]
pub(crate) struct Standing {
    bridge: (u64, bool),
    ward: (u64, Option<Vec<Ipv4Addr>>),
}

impl Protocol {
    pub(crate) fn use_bridges(&mut self) {
        self.bridging.uses_bridges = true;
    }

    pub(crate) fn set_bridge(&mut self, is_open: bool) {
        if std::mem::replace(&mut self.bridging.is_open, is_open) != is_open {
            self.bridging.is_stale = true;
            for tag in self.members.values().copied().collect::<Vec<_>>() {
                self.send_control(
                    self.clock.now(),
                    tag,
                    Control::Bridge { serial: self.last_serial + 1, is_open },
                );
            }
        }
    }

    pub(super) fn offer_bridge(&mut self, now: Duration, tag: Tag) {
        if self.bridging.is_open {
            self.send_control(now, tag, Control::Bridge { serial: self.last_serial + 1, is_open: true });
        }
    }

    pub(super) fn handle_bridging(&mut self, from: Tag, control: Control) {
        let Some(Standing { bridge, ward }) = self.channel_mut(from).map(|it| &mut it.standing) else {
            return;
        };
        match control {
            Control::Bridge { serial, is_open } if serial > bridge.0 => *bridge = (serial, is_open),
            Control::Ward { serial, groups } if serial > ward.0 => *ward = (serial, Some(groups)),
            _ => return,
        }
        self.bridging.is_stale = true;
    }

    /// The bridges that this peer uses.
    pub(crate) fn bridges(&self) -> impl Iterator<Item = (Tag, SocketAddr)> {
        self.bridging.bridges.iter().filter_map(|&tag| Some((tag, self.links.get(&tag)?.address)))
    }

    pub(crate) fn is_wanted_by_wards(&self, topic: Topic) -> bool {
        self.bridging.wanted.contains(&topic)
    }

    pub(crate) fn address_of(&self, tag: Tag) -> Option<SocketAddr> {
        self.links.get(&tag).map(|link| link.address)
    }

    /// All that this peer and its wards want from a link, if that may have changed. Call it before transmitting.
    pub(crate) fn poll_topics(&mut self) -> Option<BTreeSet<Topic>> {
        if !std::mem::take(&mut self.bridging.is_stale) {
            return None;
        }
        let near = self.links.iter().filter(|(_, link)| link.address != FAR);
        let near = near.filter_map(|(&tag, link)| Some((tag, &link.channel.as_ref()?.standing)));
        let open = near.clone().filter(|(_, it)| it.bridge.1 && self.bridging.uses_bridges);
        let bridges: Vec<_> = open.map(|(tag, _)| tag).take(MAX_BRIDGES).collect();
        let wards =
            near.filter_map(|(tag, it)| Some((tag, it.ward.1.as_ref().filter(|_| self.bridging.is_open)?)));
        self.bridging.wanted = wards.flat_map(|(tag, groups)| self.topics_of(tag, groups)).collect();

        let groups: Vec<_> = self.groups.joined.keys().copied().collect();
        for &tag in &bridges {
            if groups != self.bridging.told || !self.bridging.bridges.contains(&tag) {
                let ward = Control::Ward { serial: self.last_serial + 1, groups: groups.clone() };
                self.send_control(self.clock.now(), tag, ward);
            }
        }
        let topics =
            self.topics_of(self.origin.tag, &groups).chain(self.bridging.wanted.iter().copied()).collect();
        (self.bridging.bridges, self.bridging.told) = (bridges, groups);
        Some(topics)
    }

    fn topics_of(&self, tag: Tag, groups: &[Ipv4Addr]) -> impl Iterator<Item = Topic> {
        groups.iter().copied().chain([self.groups.world]).map(Topic::Group).chain([tag.into()])
    }
}
