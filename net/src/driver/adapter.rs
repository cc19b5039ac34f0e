//! The sockets on one interface.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4, UdpSocket};
use std::task::Context;

use socket2::{Domain, SockRef, Socket, Type};
use tokio::io::Interest;

use super::platform::{self, Interface};
use crate::limits::{ADAPTER_BACKLOG, GROUPS_PER_SOCKET, MAX_PACKET, READS_PER_TURN, SOCKET_BUFFER};

pub(super) struct Adapter {
    pub(super) interface: Interface,
    pub(super) address: Ipv4Addr,
    /// Sends everything, so that every packet's source is where to answer it. Its port is this peer's alone.
    own: Port,
    /// Receives the world's group. Every peer on the machine shares its port, as it does those below.
    world: Port,
    port: u16,
    /// Receives the subnet's broadcast, where there is one.
    beacons: Option<Port>,
    /// Each receives these other groups.
    groups: Vec<(Port, BTreeSet<Ipv4Addr>)>,
    /// What `own` had no room for.
    backlog: VecDeque<(SocketAddr, Vec<u8>)>,
}

impl Adapter {
    pub(super) fn open(interface: Interface, address: Ipv4Addr, group: SocketAddrV4) -> io::Result<Self> {
        let own = udp_socket()?;
        own.bind(&SocketAddrV4::new(address, 0).into())?;
        own.set_multicast_if_v4(&address)?;
        own.set_multicast_ttl_v4(1)?;
        // Peers on one machine meet on loopback, and need no second copy.
        own.set_multicast_loop_v4(interface.is_loopback)?;
        own.set_broadcast(true)?;
        let own = Port::new(own)?;

        let world = shared_socket(&own, platform::group_binding(group, address))?;
        world.join_multicast_v4(group.ip(), &address)?;
        let (world, port) = (Port::new(world)?, group.port());
        // Beacons are a fallback, so an interface serves without them.
        let beacons = broadcast_address(&interface)
            .and_then(|to| shared_socket(&own, SocketAddrV4::new(to, port)).and_then(Port::new).ok());
        Ok(Self {
            interface,
            address,
            own,
            world,
            port,
            beacons,
            groups: Vec::new(),
            backlog: VecDeque::new(),
        })
    }

    /// Joins and leaves groups to match `wanted`. Returns those that the system would not join.
    pub(super) fn listen_to(&mut self, wanted: &BTreeSet<Ipv4Addr>) -> Vec<Ipv4Addr> {
        for (port, joined) in &mut self.groups {
            for group in joined.extract_if(.., |group| !wanted.contains(group)) {
                let _ = port.socket.leave_multicast_v4(&group, &self.address);
            }
        }
        let refused = wanted.iter().copied().filter(|&group| self.join(group).is_err()).collect();
        self.groups.retain(|(_, joined)| !joined.is_empty());
        refused
    }

    pub(super) fn is_neighbour(&self, other: IpAddr) -> bool {
        let mask = self.interface.netmask;
        matches!(other, IpAddr::V4(other) if other & mask == self.address & mask)
    }

    /// True if there may be more. Unicast comes first, as a hello opens the way for what was multicast.
    pub(super) fn receive(&self, take: &mut impl FnMut(SocketAddr, &[u8])) -> bool {
        let mut take = |source: SocketAddr, bytes: &[u8]| {
            if source.ip().is_loopback() == self.interface.is_loopback {
                take(source, bytes);
            }
        };
        let more = self.own.receive(&mut take) | self.world.receive(&mut take);
        let others = self.beacons.iter().chain(self.groups.iter().map(|(port, _)| port));
        others.fold(more, |more, port| port.receive(&mut take) | more)
    }

    pub(super) fn broadcast(&mut self, bytes: &[u8]) {
        if let Some(to) = broadcast_address(&self.interface) {
            self.send((to, self.port).into(), bytes);
        }
    }

    pub(super) fn send(&mut self, to: SocketAddr, bytes: &[u8]) {
        let is_gone = self.backlog.is_empty() && self.own.send(to, bytes);
        if !is_gone && self.backlog.len() < ADAPTER_BACKLOG {
            self.backlog.push_back((to, bytes.to_vec()));
        }
    }

    pub(super) fn flush(&mut self) {
        while self.backlog.pop_front_if(|(to, bytes)| self.own.send(*to, bytes)).is_some() {}
    }

    /// True if it is time to `receive` and `flush`. Both must then be called until they would block.
    pub(super) fn poll_ready(&self, context: &mut Context) -> bool {
        let shared = self.beacons.iter().chain(self.groups.iter().map(|(port, _)| port));
        let is_writable = !self.backlog.is_empty() && self.own.take_readiness(context, Interest::WRITABLE);
        let ports = [&self.own, &self.world].into_iter().chain(shared);
        ports.fold(is_writable, |ready, port| port.take_readiness(context, Interest::READABLE) | ready)
    }

    fn join(&mut self, group: Ipv4Addr) -> io::Result<()> {
        if self.groups.iter().any(|(_, joined)| joined.contains(&group)) {
            return Ok(());
        }
        let free = self.groups.iter().position(|(_, joined)| joined.len() < GROUPS_PER_SOCKET);
        let index = free.unwrap_or(self.groups.len());
        if free.is_none() {
            // A socket for many groups cannot be bound to one, so it is kept to its interface instead.
            let any = SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, self.port);
            let port = Port::new(shared_socket(&self.own, platform::group_binding(any, self.address))?)?;
            platform::hear_only_interface(&SockRef::from(&port.socket), &self.interface)?;
            self.groups.push((port, BTreeSet::new()));
        }
        let (port, joined) = &mut self.groups[index];
        port.socket.join_multicast_v4(&group, &self.address)?;
        joined.insert(group);
        Ok(())
    }
}

/// Subnets of one or two addresses have none.
fn broadcast_address(interface: &Interface) -> Option<Ipv4Addr> {
    interface
        .address
        .filter(|_| interface.netmask.to_bits().count_zeros() > 1)
        .map(|it| it | !interface.netmask)
}

fn shared_socket(own: &Port, binding: SocketAddrV4) -> io::Result<Socket> {
    let (socket, own) = (udp_socket()?, own.socket.local_addr()?);
    socket.set_reuse_address(true)?;
    platform::hear_only_own_memberships(&socket)?;
    if own.ip().is_loopback() {
        platform::ignore_source_port(&socket, own.port());
    }
    socket.bind(&binding.into())?;
    Ok(socket)
}

/// One socket under two handles. Tokio's only waits: it learns of packets only while the thread sleeps,
/// and a busy turn must see them all.
struct Port {
    socket: UdpSocket,
    waiter: tokio::net::UdpSocket,
}

impl Port {
    fn new(socket: Socket) -> io::Result<Self> {
        let socket = UdpSocket::from(socket);
        Ok(Self { waiter: tokio::net::UdpSocket::from_std(socket.try_clone()?)?, socket })
    }

    fn receive(&self, take: &mut impl FnMut(SocketAddr, &[u8])) -> bool {
        // Room for the packets of a later version, so that they can be told from damaged ones.
        let mut buffer = [0; 2 * MAX_PACKET];
        for _ in 0..READS_PER_TURN {
            match self.socket.recv_from(&mut buffer) {
                Ok((length, source)) => take(source, &buffer[..length]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
                // Some systems report here what became of an earlier packet.
                Err(_) => {}
            }
        }
        true
    }

    /// False if the socket is full. Any other failure is a lost packet, which the protocol expects.
    fn send(&self, to: SocketAddr, bytes: &[u8]) -> bool {
        !self.socket.send_to(bytes, to).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    fn take_readiness(&self, context: &mut Context, interest: Interest) -> bool {
        let readiness = match interest.is_readable() {
            true => self.waiter.poll_recv_ready(context),
            false => self.waiter.poll_send_ready(context),
        };
        if readiness.is_ready() {
            // Only `WouldBlock` makes tokio wait for the next edge.
            let _ = self.waiter.try_io(interest, || Err::<(), _>(ErrorKind::WouldBlock.into()));
        }
        readiness.is_ready()
    }
}

fn udp_socket() -> io::Result<Socket> {
    let socket = Socket::new(Domain::IPV4, Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    // Smaller buffers only mean more repairs.
    let _ = socket.set_recv_buffer_size(SOCKET_BUFFER);
    let _ = socket.set_send_buffer_size(SOCKET_BUFFER);
    Ok(socket)
}
