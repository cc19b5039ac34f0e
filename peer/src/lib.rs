//! A live peer: the kernel, the network, the store and the assets, each on a thread of its own. Whoever starts one
//! serves its terminal and its display.

mod agent;
mod failure;
mod flags;
mod keys;
mod network;
mod offline;
mod profile;
mod register;
mod threads;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;
use std::time::{Duration, UNIX_EPOCH};

use goal_low::PeerId;
use orbi_assets::{Cache, Depot, Site};
use orbi_kernel::{Config, Kernel, Source, StartError};
use orbi_net::{Hindrance, Scope};
use orbi_proc::{Display, Mailbox, Mirror, Switchboard, Term};
use orbi_store::Save;

pub use crate::agent::{Agent, Event};
pub use crate::failure::Failure;
pub use crate::flags::{PeerFlags, seconds};
pub use crate::keys::{make_world_key, world_key};
pub use crate::network::scope_of;
use crate::profile::Profile;
use crate::register::Use;
use crate::threads::Thread;
pub use crate::threads::{join, spawn_kernel, spawn_module};

pub struct Kingdom {
    pub source: Source,
    /// As it was given. The demo's is empty, and it has no site.
    pub path: PathBuf,
    pub site: Option<Site>,
}

/// What its terminal and its display are like.
#[derive(Default)]
pub struct Outfit {
    pub color: bool,
    pub draws: bool,
    /// How long an order to quit waits for the assets that are on their way.
    pub patience: Duration,
    /// These are shown all that the display is.
    pub mirrors: Vec<Mirror>,
}

pub struct Peer {
    pub name: String,
    profile: Profile,
    threads: [Thread<()>; 4],
}

type Started = (Peer, Mailbox<dyn Term>, Mailbox<dyn Display>);

impl Peer {
    /// Whatever can be refused is refused before a packet, a prompt, a window or a change to the save.
    pub fn start(kingdoms: Vec<Kingdom>, flags: &PeerFlags, outfit: Outfit) -> Result<Started, Failure> {
        let key = network::key(flags)?;
        let profile = Profile::open(flags.data.as_deref(), uses(&kingdoms, flags))?;
        let (config, net_config) = configure(&profile, flags, &outfit)?;
        let (file, name) = (profile.save_file(&flags.world), config.name.clone());
        let (save, saved) =
            (!flags.fresh).then(|| Save::open(&file)).transpose().map_err(Failure::new)?.unzip();
        let bind = || network::bind(net_config, config.identity.clone(), key, flags);
        let driver = (!flags.safe).then(bind).transpose()?;
        let cache = Cache::new(&profile.assets_folder(), &orbi_store::file_name(&flags.world));
        let depot = Depot::new(kingdoms.iter().filter_map(|it| it.site.clone()).collect(), Some(cache));
        let hindrance =
            Hindrance::new(flags.lag.unwrap_or_default(), flags.loss.unwrap_or_default(), random()?);

        let (mut switchboard, mailboxes) = Switchboard::new();
        switchboard.await_assets(outfit.patience);
        switchboard.mirror_display(outfit.mirrors);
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
            return Err(join(kernel).err().unwrap_or_default());
        }

        profile.notice().inspect(|notice| say(notice));
        let save = save.map_or_else(|| start_afresh(&file), Ok)?;
        if flags.safe {
            say(
                "safe mode: scripts are off, and this peer is alone, off the network. What you change is saved.",
            );
        }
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
        Ok((Self { name, profile, threads: [kernel, store, assets, net] }, mailboxes.term, mailboxes.display))
    }

    pub fn history_file(&self) -> PathBuf {
        self.profile.history_file()
    }

    /// Waits for the end of a peer that has been told to quit.
    pub fn finish(self) -> Result<(), Failure> {
        Failure::of_all(self.threads.map(join))
    }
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
    outfit: &Outfit,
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
        display: outfit.draws,
        lan: !flags.safe && flags.scope() != Scope::Loopback,
        links: !flags.safe && flags.has_links(),
        memory: (flags.memory as usize).saturating_mul(1 << 20),
        color: outfit.color,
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
