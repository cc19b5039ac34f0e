//! The interfaces that a scope takes in, as they come and go.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::task::{Context, Poll};

use super::BindError;
use super::adapter::Adapter;
use super::platform::{self, Interface};
use crate::Destination;
use crate::limits::MAX_NOTICES;

/// How far packets travel. Each takes in loopback, where the peers of one machine meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Nothing leaves this machine, and nothing from outside is accepted.
    Loopback,
    /// Every IPv4 interface that can multicast, up to the first router.
    Lan,
    /// One interface, by its name or its IPv4 address.
    Interface(String),
}

impl Scope {
    fn takes_in(&self, interface: &Interface) -> bool {
        match self {
            Self::Loopback => false,
            Self::Lan => interface.can_multicast,
            Self::Interface(asked) => {
                interface.name == *asked
                    || interface.address.is_some_and(|address| asked.parse() == Ok(address))
            }
        }
    }
}

pub(super) struct Network {
    scope: Scope,
    group: SocketAddrV4,
    /// The other addresses to listen to, and those that the system would not join.
    groups: BTreeSet<Ipv4Addr>,
    refused: BTreeSet<Ipv4Addr>,
    /// Loopback is the first, and stays.
    adapters: Vec<Adapter>,
    /// Interfaces that could not be opened, of which the user has been told.
    failed: Vec<Interface>,
    /// The user has been told that there is no network.
    is_cut_off: bool,
    notices: VecDeque<String>,
}

impl Network {
    pub(super) fn open(world: &str, group: SocketAddrV4, mut scope: Scope) -> Result<Self, BindError> {
        let system = |doing: &str, cause| BindError::System { doing: doing.into(), cause };
        let interfaces =
            platform::interfaces().map_err(|cause| system("list the network interfaces", cause))?;
        let loopback = interfaces.iter().find(|one| one.is_up && one.address == Some(Ipv4Addr::LOCALHOST));
        let loopback = loopback.ok_or(BindError::LoopbackDown)?.clone();
        if let Scope::Interface(asked) = &scope {
            match interfaces.iter().find(|interface| scope.takes_in(interface)) {
                None => {
                    return Err(BindError::UnknownInterface {
                        asked: asked.clone(),
                        known: list(&interfaces),
                    });
                }
                Some(interface) if interface.is_loopback => scope = Scope::Loopback,
                Some(_) => {}
            }
        }
        let loopback =
            Adapter::open(loopback, Ipv4Addr::LOCALHOST, group).map_err(|cause| match cause.kind() {
                ErrorKind::AddrInUse => BindError::PortBusy { world: world.into(), port: group.port() },
                _ => system(&format!("join the multicast group {group} on loopback"), cause),
            })?;
        let mut network = Self {
            scope,
            group,
            groups: BTreeSet::new(),
            refused: BTreeSet::new(),
            adapters: vec![loopback],
            failed: Vec::new(),
            is_cut_off: false,
            notices: VecDeque::new(),
        };
        network.rescan();
        Ok(network)
    }

    /// Opens the interfaces that have come up, and closes those that have gone.
    pub(super) fn rescan(&mut self) {
        if self.scope == Scope::Loopback {
            return;
        }
        let Ok(mut wanted) = platform::interfaces() else { return };
        wanted
            .retain(|one| one.is_up && !one.is_loopback && one.address.is_some() && self.scope.takes_in(one));
        // An interface with several addresses is one link, and gets one copy of each packet.
        wanted.sort_by_key(|interface| interface.index);
        wanted.dedup_by(|one, other| one.name == other.name);
        self.adapters.retain(|adapter| adapter.interface.is_loopback || wanted.contains(&adapter.interface));
        self.failed.retain(|interface| wanted.contains(interface));
        for interface in wanted {
            if let Err(cause) = self.add(&interface)
                && !self.failed.contains(&interface)
            {
                self.notice(format!("cannot use the network interface {}: {cause}", interface.name));
                self.failed.push(interface);
            }
        }
        let is_cut_off = self.adapters.len() == 1;
        if is_cut_off != self.is_cut_off {
            self.is_cut_off = is_cut_off;
            self.notice(match (&self.scope, is_cut_off) {
                (_, false) => format!("the network is up: {}", self.describe()),
                (Scope::Interface(asked), _) => format!(
                    "{asked} is down or has no IPv4 address: until it is up, only peers on this machine are found"
                ),
                _ => "no network is up: until one is, only peers on this machine are found".into(),
            });
        }
    }

    pub(super) fn reaches_lan(&self) -> bool {
        self.scope != Scope::Loopback
    }

    pub(super) fn listen_to(&mut self, groups: BTreeSet<Ipv4Addr>) {
        self.adapters.iter_mut().for_each(|adapter| self.refused.extend(adapter.listen_to(&groups)));
        self.groups = groups;
    }

    pub(super) fn poll_refused_group(&mut self) -> Option<Ipv4Addr> {
        self.refused.pop_first()
    }

    /// True if there may be more.
    pub(super) fn receive(&self, mut take: impl FnMut(SocketAddr, &[u8])) -> bool {
        self.adapters.iter().fold(false, |more, adapter| adapter.receive(&mut take) | more)
    }

    pub(super) fn send(&mut self, to: Destination, bytes: &[u8]) {
        match to {
            Destination::Group(group) => {
                let to = SocketAddr::from((group, self.group.port()));
                self.adapters.iter_mut().for_each(|adapter| adapter.send(to, bytes));
            }
            Destination::Broadcast => self.adapters.iter_mut().for_each(|adapter| adapter.broadcast(bytes)),
            Destination::Unicast(to) => {
                // An address on no subnet of ours is left to the system's routes, but never from loopback.
                let index = self.adapters.iter().position(|adapter| adapter.is_neighbour(to.ip()));
                if let Some(adapter) = self.adapters.get_mut(index.unwrap_or(1)) {
                    adapter.send(to, bytes);
                }
            }
        }
    }

    pub(super) fn flush(&mut self) {
        self.adapters.iter_mut().for_each(Adapter::flush);
    }

    pub(super) fn poll_ready(&self, context: &mut Context) -> Poll<()> {
        match self.adapters.iter().fold(false, |ready, adapter| adapter.poll_ready(context) | ready) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    }

    pub(super) fn poll_notice(&mut self) -> Option<String> {
        self.notices.pop_front()
    }

    pub(super) fn describe(&self) -> String {
        let adapters = self.adapters.iter().map(|one| format!("{} ({})", one.interface.name, one.address));
        format!("group {} on {}", self.group, adapters.collect::<Vec<_>>().join(", "))
    }

    fn add(&mut self, interface: &Interface) -> io::Result<()> {
        if let Some(address) = interface.address
            && !self.adapters.iter().any(|adapter| adapter.interface == *interface)
        {
            let mut adapter = Adapter::open(interface.clone(), address, self.group)?;
            self.refused.extend(adapter.listen_to(&self.groups));
            self.adapters.push(adapter);
        }
        Ok(())
    }

    fn notice(&mut self, text: String) {
        if self.notices.len() == MAX_NOTICES {
            self.notices.pop_front();
        }
        self.notices.push_back(text);
    }
}

/// Each interface once, with its addresses.
fn list(interfaces: &[Interface]) -> Vec<String> {
    let mut addresses = BTreeMap::<&str, Vec<String>>::new();
    for interface in interfaces {
        addresses.entry(&interface.name).or_default().extend(interface.address.map(|one| one.to_string()));
    }
    let describe = |(name, addresses): (&str, Vec<String>)| match addresses.is_empty() {
        true => name.into(),
        false => format!("{name} ({})", addresses.join(", ")),
    };
    addresses.into_iter().map(describe).collect()
}
