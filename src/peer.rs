//! A live peer: the kernel and its modules, each on a thread of its own.

use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::sync_channel;
use std::time::{Duration, UNIX_EPOCH};

use goal_low::PeerId;
use orbi_assets::{Cache, Depot};
use orbi_display::Options;
use orbi_kernel::{Config, Kernel, StartError};
use orbi_net::{Hindrance, Scope};
use orbi_proc::Switchboard;
use orbi_store::Save;
use orbi_term::Console;

use crate::cli::PeerFlags;
use crate::failure::Failure;
use crate::guests::Guests;
use crate::kingdoms::Kingdom;
use crate::profile::Profile;
use crate::register::Use;
use crate::threads::{join, spawn_kernel, spawn_module};
use crate::{keys, network, offline, signals};

/// How long a screenshot waits for the assets that are on their way.
const PICTURE_PATIENCE: Duration = Duration::from_secs(30);

/// Whatever can be refused is refused before a packet, a prompt, a window or a change to the save.
pub(crate) fn run(kingdoms: Vec<Kingdom>, peers: u8, flags: &PeerFlags, color: bool) -> Result<(), Failure> {
    if let Some(file) = &flags.screenshot {
        orbi_display::check_screenshot_path(file).map_err(Failure::new)?;
    }
    signals::survive_file_limit().map_err(Failure::to_start)?;
    let key = network::key(flags)?;
    let profile = Profile::open(flags.data.as_deref(), uses(&kingdoms, flags))?;
    let (config, net_config) = configure(&profile, flags, color)?;
    let file = profile.save_file(&flags.world);
    let (save, saved) = (!flags.fresh).then(|| Save::open(&file)).transpose().map_err(Failure::new)?.unzip();
    let bind = || network::bind(net_config, config.identity.clone(), key, flags);
    let driver = (!flags.safe).then(bind).transpose()?;
    let options = Options {
        title: format!("orbi: {} in {}", config.name, config.world),
        window: !flags.headless,
        mute: flags.mute,
        screenshot: flags.screenshot.clone(),
        quality: flags.quality,
    };

    let cache = Cache::new(&profile.assets_folder(), &orbi_store::file_name(&flags.world));
    let depot = Depot::new(kingdoms.iter().filter_map(|it| it.site.clone()).collect(), Some(cache));
    let hindrance = Hindrance::new(flags.lag.unwrap_or_default(), flags.loss.unwrap_or_default(), random()?);

    let (mut switchboard, mailboxes) = Switchboard::new();
    if flags.screenshot.is_some() {
        switchboard.await_assets(PICTURE_PATIENCE);
    }
    let (report_compiled, compiled) = sync_channel(1);
    let (lifetime, kernel_file) = (flags.lifetime, file.clone());
    let kernel = spawn_kernel(move || {
        let kingdoms = kingdoms.into_iter().map(|it| it.source).collect();
        let kernel = Kernel::new(config, kingdoms, saved.unwrap_or_default());
        let mut kernel = kernel.map_err(|error| match error {
            StartError::Code(errors) => Failure(errors),
            StartError::Save(how) => Failure::new(orbi_store::Error::damaged(&kernel_file, &how)),
        })?;
        let _ = report_compiled.send(());
        switchboard.run(&mut kernel, lifetime);
        Ok(())
    })?;
    if compiled.recv().is_err() {
        return join(kernel);
    }

    let signals = signals::catch().map_err(Failure::to_start)?;
    profile.notice().inspect(|notice| say(notice));
    let save = save.map_or_else(|| start_afresh(&file), Ok)?;
    if flags.safe {
        say("safe mode: scripts are off, and this peer is alone, off the network. What you change is saved.");
    }
    let mut guests = Guests::start(peers - 1, flags).map_err(Failure::to_start)?;
    let console = Console::start(mailboxes.term, profile.history_file(), guests.relay(), flags.guest)
        .map_err(Failure::to_start)?;
    guests.echo_to(&console.remote()).map_err(Failure::to_start)?;
    signals::obey(signals, console.remote()).map_err(Failure::to_start)?;
    let store = spawn_module("store", || orbi_store::serve(save, mailboxes.store).map_err(Failure::new))?;
    let assets = spawn_module("assets", || {
        orbi_assets::serve(depot, mailboxes.assets);
        Ok(())
    })?;
    let net = spawn_module("net", || {
        match driver {
            Some(driver) => driver.run(mailboxes.net, hindrance),
            None => offline::run(mailboxes.net),
        }
        Ok(())
    })?;

    let drawn = orbi_display::run(options, mailboxes.display).map_err(Failure::new);
    let next_world = drawn.as_ref().ok().cloned().flatten();
    drop(guests);
    let written = console.finish().or_else(Failure::of_output);
    Failure::of_all([join(kernel), join(store), join(assets), join(net), drawn.map(drop), written])?;
    drop(profile);
    next_world.map_or(Ok(()), |world| crate::travel::visit(&world, flags))
}

fn uses(kingdoms: &[Kingdom], flags: &PeerFlags) -> Vec<Use> {
    let of = |kingdom: &str, path: &Path| Use::new(&flags.world, flags.name.as_deref(), kingdom, path);
    match kingdoms {
        [] => vec![of("", Path::new(""))],
        _ => kingdoms.iter().map(|it| of(&it.source.name, &it.path)).collect(),
    }
}

fn configure(
    profile: &Profile,
    flags: &PeerFlags,
    color: bool,
) -> Result<(Config, orbi_net::Config), Failure> {
    let identity = keys::identity(&profile.identity_file())?;
    let net = orbi_net::Config {
        world: flags.world.clone(),
        name: flags.name.clone().unwrap_or_else(|| profile.default_name()),
        peer: PeerId(identity.verifying_key().to_bytes()),
        nonce: random()?,
        seed: random()?,
    };
    let config = Config {
        peer: net.peer,
        identity,
        name: net.name.clone(),
        session: net.session(),
        world: flags.world.clone(),
        at: flags.at,
        display: !flags.headless || flags.screenshot.is_some(),
        lan: !flags.safe && network::scope(flags) != Scope::Loopback,
        links: !flags.safe && flags.has_links(),
        memory: (flags.memory as usize).saturating_mul(1 << 20),
        color,
        saves: true,
        safe: flags.safe,
        fresh: flags.fresh,
        started: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
    };
    Ok((config, net))
}

fn start_afresh(file: &Path) -> Result<Save, Failure> {
    let (save, aside) = Save::fresh(file).map_err(Failure::new)?;
    if let Some(aside) = aside {
        say(&format!("the old save is set aside as {}", aside.display()));
    }
    Ok(save)
}

/// For notices before the terminal has started.
fn say(notice: &str) {
    let _ = writeln!(io::stderr(), "{}", orbi_term::printable(notice));
}

fn random() -> Result<u64, Failure> {
    getrandom::u64().map_err(Failure::to_start)
}
