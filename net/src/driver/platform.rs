//! All that differs between operating systems.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};

use socket2::Socket;

/// A network interface, with one of its IPv4 addresses or with none.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Interface {
    pub(super) name: String,
    /// Changes when an interface is made anew, which its sockets do not survive.
    pub(super) index: u32,
    pub(super) address: Option<Ipv4Addr>,
    pub(super) netmask: Ipv4Addr,
    pub(super) is_up: bool,
    pub(super) is_loopback: bool,
    pub(super) can_multicast: bool,
}

#[cfg(unix)]
pub(super) fn interfaces() -> io::Result<Vec<Interface>> {
    use nix::net::if_::{InterfaceFlags, if_nametoindex};
    use nix::sys::socket::SockaddrStorage;

    let ipv4 = |address: Option<SockaddrStorage>| Some(address?.as_sockaddr_in()?.ip());
    let interfaces = nix::ifaddrs::getifaddrs()?.map(|entry| Interface {
        index: if_nametoindex(entry.interface_name.as_str()).unwrap_or(0),
        name: entry.interface_name,
        address: ipv4(entry.address),
        netmask: ipv4(entry.netmask).unwrap_or(Ipv4Addr::BROADCAST),
        is_up: entry.flags.contains(InterfaceFlags::IFF_UP | InterfaceFlags::IFF_RUNNING),
        is_loopback: entry.flags.contains(InterfaceFlags::IFF_LOOPBACK),
        can_multicast: entry.flags.contains(InterfaceFlags::IFF_MULTICAST),
    });
    Ok(interfaces.collect())
}

#[cfg(not(unix))]
pub(super) fn interfaces() -> io::Result<Vec<Interface>> {
    let interfaces = if_addrs::get_if_addrs()?.into_iter().filter_map(|entry| {
        let if_addrs::IfAddr::V4(address) = &entry.addr else { return None };
        Some(Interface {
            name: entry.name.clone(),
            index: entry.index.unwrap_or(0),
            address: Some(address.ip),
            netmask: address.netmask,
            is_up: entry.is_oper_up(),
            is_loopback: entry.is_loopback(),
            can_multicast: true,
        })
    });
    Ok(interfaces.collect())
}

/// What to bind a group's socket to. The group's own address keeps unicast out, but Windows refuses it.
pub(super) fn group_binding(group: SocketAddrV4, interface: Ipv4Addr) -> SocketAddrV4 {
    if cfg!(windows) { SocketAddrV4::new(interface, group.port()) } else { group }
}

/// Linux otherwise hands a socket whatever any socket has joined, on any interface.
pub(super) fn hear_only_own_memberships(socket: &Socket) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    socket.set_multicast_all_v4(false)?;
    let _ = socket;
    Ok(())
}

/// Elsewhere a packet's source is all that keeps other interfaces out.
pub(super) fn hear_only_interface(socket: &Socket, interface: &Interface) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    socket.bind_device_by_index_v4(std::num::NonZeroU32::new(interface.index))?;
    let _ = (socket, interface);
    Ok(())
}

/// Our own multicast comes back on loopback. The protocol ignores it, so this only saves reading it.
pub(super) fn ignore_source_port(socket: &Socket, port: u16) {
    #[cfg(target_os = "linux")]
    {
        use socket2::SockFilter;
        // Classic BPF. A UDP socket's filter sees the UDP header, which begins with the source port.
        const LOAD_U16: u16 = 0x28;
        const JUMP_IF_EQUAL: u16 = 0x15;
        const KEEP_BYTES: u16 = 0x06;
        let _ = socket.attach_filter(&[
            SockFilter::new(LOAD_U16, 0, 0, 0),
            SockFilter::new(JUMP_IF_EQUAL, 0, 1, port.into()),
            SockFilter::new(KEEP_BYTES, 0, 0, 0),
            SockFilter::new(KEEP_BYTES, 0, 0, u32::MAX),
        ]);
    }
    let _ = (socket, port);
}
