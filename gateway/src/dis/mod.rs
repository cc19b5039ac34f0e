//! IEEE 1278.1, Distributed Interactive Simulation: entity state, fire and detonation, in and out.

mod incoming;
mod outgoing;
mod reckoning;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use clap::Args;
use dis_rs::model::SimulationAddress;
use goal_low::{Datum, FrameId};
use orbi_proc::{Asset, Display, Mirror, Outlet};
use socket2::{Domain, Socket, Type};

use self::incoming::Incoming;
use self::outgoing::Outgoing;
use crate::OriginFlag;
use crate::feed::Feed;

/// How often proxies are brought up to date. Of an entity's PDUs meanwhile, the last counts.
const PERIOD: Duration = Duration::from_millis(50);

/// The prelude's surveys that may wait. A fresher one follows.
const SURVEYS: usize = 16;

#[derive(Args, Clone)]
pub struct DisFlags {
    /// Take PDUs at this address, which may be a multicast group's
    #[arg(long, value_name = "HOST:PORT")]
    udp: String,
    /// Send the world's Things and munitions there
    #[arg(long, value_name = "HOST:PORT")]
    send: Option<String>,
    /// Take only this exercise, and send in it [default: take all, and send in the last one heard]
    #[arg(long, value_name = "N")]
    exercise: Option<u8>,
    /// The version to send
    #[arg(long, value_name = "N", default_value = "7", value_parser = clap::value_parser!(u8).range(6..=7))]
    dis_version: u8,
    /// This simulation's site and application [default: site 200, and an application of its own]
    #[arg(long, value_name = "SITE:APP", value_parser = simulation)]
    site: Option<SimulationAddress>,
    /// An entity that is silent for this long is gone
    #[arg(long, value_name = "SECONDS", default_value = "12", value_parser = timeout)]
    timeout: f64,
    #[command(flatten)]
    origin: OriginFlag,
}

fn simulation(text: &str) -> Result<SimulationAddress, &'static str> {
    let parts = text.split_once(':').and_then(|(site, app)| site.parse().ok().zip(app.parse().ok()));
    parts.map(|(site, app)| SimulationAddress::new(site, app)).ok_or("expected two numbers, as in 1:3101")
}

fn timeout(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&it| it > 0.0).ok_or("expected a number of seconds above 0")
}

pub struct Dis {
    flags: DisFlags,
    socket: UdpSocket,
    sender: Option<(UdpSocket, SocketAddr)>,
    surveys: (SyncSender<Vec<Datum>>, Receiver<Vec<Datum>>),
}

/// IPv4 first, as DIS mostly is.
fn resolve(address: &str) -> io::Result<SocketAddr> {
    address.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound.into())
}

fn listen(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    // Other simulators on this machine hear the same broadcasts.
    socket.set_reuse_address(address.ip().is_multicast() || address.ip().is_unspecified())?;
    let _ = socket.set_recv_buffer_size(4 << 20);
    socket.bind(&address.into())?;
    match address.ip() {
        IpAddr::V4(group) if group.is_multicast() => {
            socket.join_multicast_v4(&group, &Ipv4Addr::UNSPECIFIED)?
        }
        IpAddr::V6(group) if group.is_multicast() => socket.join_multicast_v6(&group, 0)?,
        _ => {}
    }
    socket.set_read_timeout(Some(PERIOD / 5))?;
    Ok(socket.into())
}

fn sender(to: SocketAddr) -> io::Result<(UdpSocket, SocketAddr)> {
    let socket = Socket::new(Domain::for_address(to), Type::DGRAM, None)?;
    socket.set_broadcast(true)?;
    Ok((socket.into(), to))
}

impl Dis {
    pub fn open(flags: &DisFlags) -> Result<Self, String> {
        let socket = resolve(&flags.udp).and_then(listen);
        let socket = socket.map_err(|cause| format!("cannot take DIS at {}: {cause}", flags.udp))?;
        let send =
            |to: &String| resolve(to).and_then(sender).map_err(|it| format!("cannot send DIS to {to}: {it}"));
        let sender = flags.send.as_ref().map(send).transpose()?;
        Ok(Self { flags: flags.clone(), socket, sender, surveys: sync_channel(SURVEYS) })
    }

    /// It must be shown what the peer's display is.
    pub fn mirror(&self) -> Mirror {
        Arc::new(Mutex::new(Surveys(self.surveys.0.clone())))
    }

    /// Until the process ends.
    pub fn serve(self, kernel: Outlet) {
        let Self { flags, socket, sender, surveys } = self;
        let own = flags.site.unwrap_or(SimulationAddress::new(200, (std::process::id() % 0xfff0) as u16 + 1));
        let (mut feed, start) = (Feed::new(kernel, flags.origin.origin), Instant::now());
        let (mut incoming, mut outgoing) =
            (Incoming::new(own, &flags), Outgoing::new(own, flags.dis_version));
        if sender.is_some() {
            feed.call("_begin-surveys", Vec::new());
            if feed.origin.is_none() {
                feed.notice("nothing is sent until the first fix, since no --origin is given".into());
            }
        }
        let (mut datagram, mut due) = (vec![0; 1 << 16], Duration::ZERO);
        loop {
            if let Ok(length) = socket.recv(&mut datagram) {
                incoming.take(&datagram[..length], start.elapsed().as_secs_f64(), &mut feed, &outgoing);
            }
            let now = start.elapsed();
            if now < due {
                continue;
            }
            due = now + PERIOD;
            incoming.post(now.as_secs_f64(), &mut feed);
            for survey in surveys.1.try_iter() {
                let (Some((socket, to)), Some(origin)) = (&sender, feed.origin) else { continue };
                for pdu in outgoing.report(&survey, &origin, incoming.exercise) {
                    match socket.send_to(&pdu, to) {
                        Ok(_) => _ = feed.count("sent"),
                        Err(cause) if feed.count("not sent") == 1 => {
                            feed.notice(format!("cannot send DIS to {to}: {cause}"))
                        }
                        Err(_) => {}
                    }
                }
            }
            feed.post_counts(false);
        }
    }
}

struct Surveys(SyncSender<Vec<Datum>>);

impl Display for Surveys {
    fn show(&mut self, _: FrameId, _: Vec<(Arc<str>, Datum)>) {}

    fn hide(&mut self, _: FrameId) {}

    fn inhabit(&mut self, _: FrameId) {}

    fn cue(&mut self, name: &str, replies: &[Datum]) {
        for reply in replies.iter().filter(|_| name == "replies") {
            if let Datum::List(survey) = reply {
                let _ = self.0.try_send(survey.clone());
            }
        }
    }

    fn asset(&mut self, _: &str, _: Asset) {}
}
