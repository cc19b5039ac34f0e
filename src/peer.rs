//! A live peer: the kernel and its modules, each on a thread of its own.

use std::sync::mpsc::sync_channel;
use std::thread;

use orbi_display::Options;
use orbi_kernel::{Config, Kernel, Source, StartError};
use orbi_net::{Driver, Scope};
use orbi_proc::{Records, Switchboard};
use orbi_term::Console;

use crate::cli::PeerFlags;
use crate::failure::Failure;
use crate::profile::Profile;
use crate::threads::{join, spawn_kernel};
use crate::{identity, signals};

/// Whatever can be refused is refused before a packet, a prompt or a window.
pub(crate) fn run(kingdoms: Vec<Source>, flags: &PeerFlags, color: bool) -> Result<(), Failure> {
    if let Some(file) = &flags.screenshot {
        orbi_display::check_screenshot_path(file).map_err(Failure::new)?;
    }
    let profile = Profile::open(flags.data.as_deref())?;
    let config = Config {
        peer: identity::load_or_make(&profile.identity_file())?,
        name: flags.name.clone().unwrap_or_else(|| profile.default_name()),
        session: random()?,
        world: flags.world.clone(),
        at: flags.at,
        display: !flags.headless || flags.screenshot.is_some(),
        lan: scope(flags) != Scope::Loopback,
        color,
        saves: false,
        safe: false,
        started: 0,
    };
    let driver = bind(&config, scope(flags))?;
    let options = Options {
        title: format!("orbi: {} in {}", config.name, config.world),
        window: !flags.headless,
        screenshot: flags.screenshot.clone(),
    };

    let (switchboard, mailboxes) = Switchboard::new();
    let (report_compiled, compiled) = sync_channel(1);
    let lifetime = flags.lifetime;
    let kernel = spawn_kernel(move || {
        let mut kernel = Kernel::new(config, kingdoms, Records::new()).map_err(|error| match error {
            StartError::Code(errors) => Failure(errors),
            StartError::Save(fault) => Failure::new(fault),
        })?;
        let _ = report_compiled.send(());
        switchboard.run(&mut kernel, lifetime);
        Ok(())
    })?;
    if compiled.recv().is_err() {
        return join(kernel);
    }

    let signals = signals::catch().map_err(Failure::to_start)?;
    let console = Console::start(mailboxes.term, profile.history_file()).map_err(Failure::to_start)?;
    signals::obey(signals, console.remote()).map_err(Failure::to_start)?;
    let net = thread::Builder::new().name("net".into()).spawn(move || {
        driver.run(mailboxes.net);
        Ok(())
    });
    let net = net.map_err(Failure::to_start)?;

    let drawn = orbi_display::run(options, mailboxes.display).map_err(Failure::new);
    let written = console.finish().or_else(Failure::of_output);
    join(kernel).and(join(net)).and(drawn).and(written)
}

fn scope(flags: &PeerFlags) -> Scope {
    match &flags.interface {
        Some(interface) => Scope::Interface(interface.clone()),
        None if flags.lan => Scope::Lan,
        None => Scope::Loopback,
    }
}

fn bind(config: &Config, scope: Scope) -> Result<Driver, Failure> {
    let (world, name) = (config.world.clone(), config.name.clone());
    let config =
        orbi_net::Config { world, name, peer: config.peer, session: config.session, seed: random()? };
    Driver::bind(config, scope).map_err(Failure::new)
}

fn random() -> Result<u64, Failure> {
    getrandom::u64().map_err(Failure::to_start)
}
