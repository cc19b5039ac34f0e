//! From a peer's flags to its sockets, its keys and its links.

use ed25519_dalek::SigningKey;
use orbi_net::{Config, Driver, Guard, Scope, WorldKey};

use crate::failure::Failure;
use crate::flags::PeerFlags;
use crate::keys;

pub(crate) fn key(flags: &PeerFlags) -> Result<Option<WorldKey>, Failure> {
    #[cfg(feature = "links")]
    check_links(flags)?;
    flags.key.as_deref().map(keys::world_key).transpose()
}

/// Without a key, anybody who can reach a link could join the world, and run code here.
#[cfg(feature = "links")]
fn check_links(flags: &PeerFlags) -> Result<(), Failure> {
    let links = [("--listen", &flags.listen), ("--connect", &flags.connect)];
    let mut links =
        links.into_iter().flat_map(|(flag, addresses)| addresses.iter().map(move |it| (flag, it)));
    if let Some((flag, address)) =
        links.find(|(_, it)| flags.key.is_none() && (it.is_tls || !it.is_loopback()))
    {
        let why = if address.is_tls {
            "takes its certificates from the world's key"
        } else {
            "reaches beyond this machine"
        };
        return Err(Failure::new(format!(
            "{flag} {address} {why}, so it needs --key FILE; `orbi key FILE` makes one"
        )));
    }
    Ok(())
}

impl PeerFlags {
    pub fn scope(&self) -> Scope {
        scope_of(self.lan, self.interface.as_deref())
    }
}

pub fn scope_of(lan: bool, interface: Option<&str>) -> Scope {
    match interface {
        Some(interface) => Scope::Interface(interface.into()),
        None if lan => Scope::Lan,
        None => Scope::Loopback,
    }
}

pub(crate) fn bind(
    config: Config,
    identity: SigningKey,
    key: Option<WorldKey>,
    flags: &PeerFlags,
) -> Result<Driver, Failure> {
    let mut entropy = [0; 32];
    getrandom::fill(&mut entropy).map_err(Failure::to_start)?;
    let guard = Guard::new(&config, identity, entropy, key.clone());
    let driver = Driver::bind(config, guard, flags.scope()).map_err(Failure::new)?;
    #[cfg(feature = "links")]
    if flags.has_links() {
        let links = orbi_wan::Links::open(&flags.world, key.as_ref(), &flags.listen, &flags.connect);
        return Ok(driver.with_links(Box::new(links.map_err(Failure::new)?)));
    }
    Ok(driver)
}
