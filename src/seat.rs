//! A peer with a person at it: a terminal, and a window or walls.

use std::time::Duration;

use orbi_display::Options;
use orbi_gateway::{Dis, Gps};
use orbi_peer::{Failure, Kingdom, Outfit, Peer, Replay, spawn_module};
use orbi_proc::Outlet;
use orbi_term::Console;

use crate::cli::SeatFlags;
use crate::guests::Guests;
use crate::{osc, screens, signals};

/// How long a screenshot waits for the assets that are on their way.
const PICTURE_PATIENCE: Duration = Duration::from_secs(30);

pub(crate) enum Role {
    /// With so many peers in all. A visitor has no kingdom.
    Author(Vec<Kingdom>, u8),
    Presenter(Replay),
    Dis(Dis),
    Gps(Gps),
}

pub(crate) fn run(role: Role, flags: &SeatFlags, color: bool) -> Result<(), Failure> {
    if let Some(file) = &flags.screenshot {
        orbi_display::check_screenshot_path(file).map_err(Failure::new)?;
    }
    signals::survive_file_limit().map_err(Failure::to_start)?;
    let walls = flags
        .wall
        .iter()
        .map(|layout| screens::conductor(layout, &flags.peer))
        .collect::<Result<Vec<_>, _>>()?;
    let socket = flags.osc.map(osc::bind).transpose()?;
    let mut outfit = Outfit {
        color,
        draws: !flags.headless || flags.screenshot.is_some() || !walls.is_empty(),
        patience: if flags.screenshot.is_some() { PICTURE_PATIENCE } else { Duration::ZERO },
        mirrors: walls.iter().map(orbi_wall::Conductor::mirror).collect(),
        ..Outfit::default()
    };
    let (mut kingdoms, mut peers, mut gateway) = (Vec::new(), 1, None::<Box<dyn FnOnce(Outlet) + Send>>);
    match role {
        Role::Author(own, count) => (kingdoms, peers) = (own, count),
        Role::Presenter(replay) => outfit.replay = Some(replay),
        Role::Dis(dis) => {
            outfit.mirrors.push(dis.mirror());
            gateway = Some(Box::new(|kernel| dis.serve(kernel)));
        }
        Role::Gps(gps) => gateway = Some(Box::new(|kernel| gps.serve(kernel))),
    }
    let (peer, term, display) = Peer::start(kingdoms, &flags.peer, outfit)?;
    if let Some((serve, kernel)) = gateway.map(|it| (it, display.outlet())) {
        spawn_module("gateway", || {
            serve(kernel);
            Ok(())
        })?;
    }

    let signals = signals::catch().map_err(Failure::to_start)?;
    let mut guests = Guests::start(peers - 1, flags).map_err(Failure::to_start)?;
    let console =
        Console::start(term, peer.history_file(), guests.relay(), flags.guest).map_err(Failure::to_start)?;
    guests.echo_to(&console.remote()).map_err(Failure::to_start)?;
    signals::obey(signals, console.remote()).map_err(Failure::to_start)?;
    socket.map(|socket| osc::serve(socket, display.outlet())).transpose()?;
    let walls = walls.into_iter().map(|wall| wall.start(display.outlet())).collect::<Result<Vec<_>, _>>();
    let walls = walls.map_err(Failure::to_start)?;

    let options = Options {
        title: format!("orbi: {} in {}", peer.name, flags.peer.world),
        window: !flags.headless,
        mute: flags.mute,
        screenshot: flags.screenshot.clone(),
        quality: flags.quality,
    };
    let drawn = orbi_display::run(options, display).map_err(Failure::new);
    let next_world = drawn.as_ref().ok().cloned().flatten();
    drop((guests, walls));
    let written = console.finish().or_else(Failure::of_output);
    Failure::of_all([peer.finish(), drawn.map(drop), written])?;
    next_world.map_or(Ok(()), |world| crate::travel::visit(&world, flags))
}
