//! The two sockets on one interface.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4, UdpSocket};
use std::task::Context;

use socket2::{Domain, Socket, Type};
use tokio::io::Interest;

use super::platform::{self, Interface};
use crate::limits::{ADAPTER_BACKLOG, MAX_PACKET, READS_PER_TURN, SOCKET_BUFFER};

pub(super) struct Adapter {
    pub(super) interface: Interface,
    pub(super) address: Ipv4Addr,
    /// Sends everything, so that every packet's source is where to answer it. Its port is this peer's alone.
    own: Port,
    /// Receives the group. Every peer on the machine shares its port.
    group: Port,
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
        let own = Port::new(own)?;

        let shared = udp_socket()?;
        shared.set_reuse_address(true)?;
        platform::hear_only_own_memberships(&shared)?;
        if interface.is_loopback {
            platform::ignore_source_port(&shared, own.socket.local_addr()?.port());
        }
        shared.bind(&platform::group_binding(group, address).into())?;
        shared.join_multicast_v4(group.ip(), &address)?;
        Ok(Self { interface, address, own, group: Port::new(shared)?, backlog: VecDeque::new() })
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
        self.own.receive(&mut take) | self.group.receive(&mut take)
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
        self.own.take_readiness(context, Interest::READABLE)
            | self.group.take_readiness(context, Interest::READABLE)
            | (!self.backlog.is_empty() && self.own.take_readiness(context, Interest::WRITABLE))
    }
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
