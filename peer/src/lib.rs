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
use orbi_kernel::{Config, Kernel, SigningKey, Source, StartError, Tape};
use orbi_net::{Hindrance, Scope};
use orbi_proc::{Display, Mailbox, Mirror, Switchboard, Term};
use orbi_record::{Player, Reel, Writer};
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
    /// It stays off the network.
    pub is_alone: bool,
    pub replay: Option<Replay>,
}

/// A peer that presents one has a key for that time alone, and no save, so that it passes for none of the recorded.
pub struct Replay {
    pub reel: Reel,
    /// Where it begins, and how fast it goes.
    pub seconds: f64,
    pub speed: f64,
}

pub struct Peer {
    pub name: String,
    profile: Profile,
    threads: Vec<Thread<()>>,
}

type Started = (Peer, Mailbox<dyn Term>, Mailbox<dyn Display>);

impl Peer {
    /// Whatever can be refused is refused before a packet, a prompt, a window or a change to the save.
    pub fn start(kingdoms: Vec<Kingdom>, flags: &PeerFlags, outfit: Outfit) -> Result<Started, Failure> {
        let key = network::key(flags)?;
        let profile = Profile::open(flags.data.as_deref(), uses(&kingdoms, flags))?;
        let (config, net_config) = configure(&profile, flags, &outfit)?;
        let (file, name) = (profile.save_file(&flags.world), config.name.clone());
        let (save, saved) = (!flags.fresh && config.saves)
            .then(|| Save::open(&file))
            .transpose()
            .map_err(Failure::new)?
            .unzip();
        let bind = || network::bind(net_config, config.identity.clone(), key, flags);
        let (driver, saves) = ((!flags.safe && !outfit.is_alone).then(bind).transpose()?, config.saves);
        let keeper = if saves { orbi_store::file_name(&flags.world) } else { ".replay".into() };
        let cache = Cache::new(&profile.assets_folder(), &keeper);
        let depot = Depot::new(kingdoms.iter().filter_map(|it| it.site.clone()).collect(), Some(cache));
        let hindrance =
            Hindrance::new(flags.lag.unwrap_or_default(), flags.loss.unwrap_or_default(), random()?);

        let writer = flags.record.as_ref().map(|file| Writer::create(file, &flags.world));
        let writer = writer.transpose().map_err(Failure::new)?;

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
            writer.into_iter().for_each(Writer::discard);
            return Err(join(kernel).err().unwrap_or_default());
        }

        profile.notice().inspect(|notice| say(notice));
        let save = saves.then(|| save.map_or_else(|| start_afresh(&file), Ok)).transpose()?;
        if flags.safe {
            say(
                "safe mode: scripts are off, and this peer is alone, off the network. What you change is saved.",
            );
        }
        let mut threads = vec![kernel];
        if let Some(save) = save {
            threads.push(spawn_module("store", || {
                orbi_store::serve(save, mailboxes.store).map_err(Failure::new)
            })?);
        }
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
        threads.extend([assets, net]);
        let recorder = mailboxes.recorder;
        if let Some(writer) = writer {
            threads.push(spawn_module("recorder", move || writer.serve(&recorder).map_err(Failure::new))?);
        } else if let Some(Replay { reel, seconds, speed }) = outfit.replay {
            let player = Player::start(reel, recorder.outlet(), seconds, speed).map_err(Failure::new)?;
            threads.push(spawn_module("player", move || {
                player.serve(&recorder);
                Ok(())
            })?);
        }
        Ok((Self { name, profile, threads }, mailboxes.term, mailboxes.display))
    }

    pub fn history_file(&self) -> PathBuf {
        self.profile.history_file()
    }

    /// Waits for the end of a peer that has been told to quit.
    pub fn finish(self) -> Result<(), Failure> {
        Failure::of_all(self.threads.into_iter().map(join))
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
    let tape = match (&outfit.replay, &flags.record) {
        (Some(_), Some(_)) => return Err(Failure::new("a replay cannot be recorded: copy its file")),
        (Some(_), None) => Tape::Replay,
        (None, Some(_)) => Tape::Recording,
        (None, None) => Tape::None,
    };
    let identity = if tape == Tape::Replay {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(Failure::to_start)?;
        SigningKey::from_bytes(&secret)
    } else {
        keys::identity(&profile.identity_file())?
    };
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
        saves: tape != Tape::Replay,
        hosts: flags.host,
        tape,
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
