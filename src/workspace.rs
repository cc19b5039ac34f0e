//! `orbi workspace`: many peers in one process, each with a kernel's thread of its own.

use std::io::{self, Write};
use std::sync::mpsc::channel;
use std::thread;

use goal_low::Datum;
use orbi_peer::{Agent, Event, Failure, Kingdom, PeerFlags};
use orbi_term::printable;

use crate::signals;

/// Metres between the plots of peers that `--at` places.
const PLOT: f64 = 64.0;

pub(crate) fn run(
    kingdoms: Vec<Kingdom>,
    count: Option<u8>,
    allowed: &[String],
    flags: &PeerFlags,
    color: bool,
) -> Result<(), Failure> {
    let count = count.map_or(1, usize::from).max(kingdoms.len());
    let controllers = match allowed.iter().any(|it| it == "anybody") {
        true => Datum::Text("anybody".into()),
        false => Datum::List(allowed.iter().cloned().map(Datum::Text).collect()),
    };
    signals::survive_file_limit().map_err(Failure::to_start)?;
    let (mut signals, (stop, stopped)) = (signals::catch().map_err(Failure::to_start)?, channel());
    let (mut kingdoms, mut agents) = (kingdoms.into_iter(), Vec::new());
    let started = (0..count).try_for_each(|at| {
        let name = format!("{}-{}", flags.name.as_deref().unwrap_or("peer"), at + 1);
        let mut own = PeerFlags {
            name: Some(name.clone()),
            at: flags.at.map(|[x, z]| [x + PLOT * at as f64, z]),
            ..flags.clone()
        };
        if at > 0 {
            (own.listen, own.connect, own.record) = (Vec::new(), flags.ways_out().collect(), None);
        }
        let stop = stop.clone();
        let agent =
            Agent::start(kingdoms.next().into_iter().collect(), &own, color, move |event| match event {
                Event::Print(line) => _ = writeln!(io::stdout(), "{name}: {}", printable(&line)),
                Event::Notice(text) => _ = writeln!(io::stderr(), "{name}: {}", printable(&text)),
                Event::Error(text) | Event::Reply(_, Err(text)) => {
                    _ = writeln!(io::stderr(), "{name}: {text}")
                }
                Event::Ended => _ = stop.send(()),
                Event::Ready | Event::Reply(..) => {}
            })?;
        agent.request(agent.ticket(), "call", "prelude.allow-control", vec![controllers.clone()]);
        agents.push(agent);
        Ok(())
    });
    if started.is_ok() {
        thread::spawn(move || signals.forever().next().map(|_| stop.send(())));
        let _ = stopped.recv();
    }
    agents.iter().for_each(Agent::quit);
    Failure::of_all([started].into_iter().chain(agents.into_iter().map(Agent::finish)))
}
