//! From a peer's flags to its sockets, its keys and its links.

use ed25519_dalek::SigningKey;
use orbi_net::{Config, Driver, Guard, Scope, WorldKey};
use orbi_wan::Links;

use crate::cli::PeerFlags;
use crate::failure::Failure;
use crate::keys;

/// Without a key, anybody who can reach a link could join the world, and run code here.
pub(crate) fn key(flags: &PeerFlags) -> Result<Option<WorldKey>, Failure> {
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
    flags.key.as_deref().map(keys::world_key).transpose()
}

pub(crate) fn scope(flags: &PeerFlags) -> Scope {
    match &flags.interface {
        Some(interface) => Scope::Interface(interface.clone()),
        None if flags.lan => Scope::Lan,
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
    let mut driver = Driver::bind(config, guard, scope(flags)).map_err(Failure::new)?;
    if flags.has_links() {
        let links = Links::open(&flags.world, key.as_ref(), &flags.listen, &flags.connect);
        driver.link(Box::new(links.map_err(Failure::new)?));
    }
    Ok(driver)
}
