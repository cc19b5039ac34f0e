//! Tells the user which links are up, and why one is not. Zenoh says neither.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use zenoh::{Session, Wait};

use crate::{Address, Shared};

const LOOK: Duration = Duration::from_millis(100);

/// How long an address has to answer, and how often one that does not is tried.
const ANSWER: Duration = Duration::from_secs(4);
const RETRY: Duration = Duration::from_secs(2);

/// How long an address that answers has to become a link: a pause between dials, and five long round trips.
const HANDSHAKE: Duration = Duration::from_secs(6);

/// The threads end by themselves once `shared` is gone.
pub(crate) fn start(session: &Session, shared: &Arc<Shared>, connect: &[Address]) -> io::Result<()> {
    let spawn = |work: Box<dyn FnOnce() + Send>| thread::Builder::new().name("link watch".into()).spawn(work);
    let (session, weak) = (session.clone(), Arc::downgrade(shared));
    spawn(Box::new(move || list_links(&session, &weak)))?;
    for address in connect {
        let (address, weak) = (address.clone(), Arc::downgrade(shared));
        spawn(Box::new(move || follow(&address, &weak)))?;
    }
    Ok(())
}

fn list_links(session: &Session, shared: &Weak<Shared>) {
    while let Some(shared) = shared.upgrade().filter(|_| !session.is_closed()) {
        let aliases = shared.aliases.lock().unwrap().clone();
        let far_end = |seen: String| {
            seen.parse().ok().and_then(|it| aliases.get(&it)).map_or(seen, SocketAddr::to_string)
        };
        let links: Vec<_> =
            session.info().links().wait().map(|link| far_end(link.dst().address().to_string())).collect();
        if shared.is_up.swap(!links.is_empty(), Ordering::Relaxed) == links.is_empty() {
            shared.wake();
        }
        *shared.links.lock().unwrap() = links;
        drop(shared);
        thread::sleep(LOOK);
    }
}

#[derive(PartialEq)]
enum State {
    Dialling,
    Up,
    Down,
    Unreachable,
    Refused,
}

fn follow(address: &Address, shared: &Weak<Shared>) {
    let (mut state, mut known, mut try_at, mut answers_since) =
        (State::Dialling, Vec::new(), Instant::now(), None);
    while let Some(shared) = shared.upgrade() {
        let is_up = |known: &[SocketAddr]| {
            let is_ours =
                |end: &String| end.parse().map_or(*end == address.host_and_port(), |it| known.contains(&it));
            shared.links.lock().unwrap().iter().any(is_ours)
        };
        let mut news = None;
        if is_up(&known) {
            (news, answers_since) = (Some((State::Up, format!("the link to {address} is up"))), None);
        } else if state == State::Up {
            news = Some((State::Down, format!("the link to {address} is down; it comes back by itself")));
        } else if try_at <= Instant::now() {
            let answer = knock(address, &mut known);
            try_at = Instant::now() + RETRY;
            answers_since = answer.is_ok().then(|| answers_since.unwrap_or_else(Instant::now));
            news = match answer {
                _ if is_up(&known) => None,
                Err(cause) => {
                    Some((State::Unreachable, format!("cannot reach {address}: {cause}; trying on")))
                }
                Ok(()) => answers_since
                    .filter(|it| it.elapsed() >= HANDSHAKE)
                    .map(|_| (State::Refused, refusal(address))),
            };
        }
        if let Some((now, text)) = news.filter(|(now, _)| *now != state) {
            state = now;
            shared.notice(text);
        }
        drop(shared);
        thread::sleep(LOOK);
    }
}

/// Whether anything takes a connection there.
fn knock(address: &Address, known: &mut Vec<SocketAddr>) -> Result<(), String> {
    let found = address.host_and_port().to_socket_addrs();
    *known = found.or(Err("there is no host of that name"))?.collect();
    let mut cause = io::Error::from(ErrorKind::NotFound);
    for one in known {
        match TcpStream::connect_timeout(one, ANSWER) {
            Ok(_) => return Ok(()),
            Err(error) => cause = error,
        }
    }
    Err(match cause.kind() {
        ErrorKind::ConnectionRefused => "nothing listens there".into(),
        ErrorKind::TimedOut => "it does not answer".into(),
        _ => cause.to_string(),
    })
}

fn refusal(address: &Address) -> String {
    match address.is_tls {
        true => {
            format!("{address} answers, but makes no link: it has a different key, or listens without `tls/`")
        }
        false => format!(
            "{address} answers, but makes no link: it listens with `tls/`, or is neither orbi nor Zenoh 1"
        ),
    }
}
