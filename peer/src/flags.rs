//! What any peer is told at its start.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use orbi_kernel::KINGDOM_MEMORY;
#[cfg(feature = "links")]
use orbi_wan::Address;

/// Longer names would not fit a label or a line of `:peers`.
pub(crate) const MAX_NAME_BYTES: usize = 64;

#[derive(Args, Clone)]
pub struct PeerFlags {
    /// The world to join; worlds of different names do not mix
    #[arg(long, value_name = "NAME", default_value = "orbi", value_parser = name)]
    pub world: String,
    /// What others call you [default: your login name]
    #[arg(long, value_name = "PEER", value_parser = name)]
    pub name: Option<String>,
    /// Where your identity, saves and history are kept [default: the platform's data folder]
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// Set this world's save aside, and start without it
    #[arg(long)]
    pub fresh: bool,
    /// Open the save with scripts off and no network, to repair it
    #[arg(long)]
    pub safe: bool,
    /// Where your kingdom lies, in metres [default: the nearest free plot]
    #[arg(long, value_name = "X,Z", value_parser = place, allow_hyphen_values = true)]
    pub at: Option<[f64; 2]>,
    /// Leave after this long
    #[arg(long = "for", value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub lifetime: Option<Duration>,
    /// Meet peers on the local network, not only on this machine
    #[arg(long)]
    pub lan: bool,
    /// Like --lan, but through one adapter, given by its name or address
    #[arg(long, value_name = "ADAPTER")]
    pub interface: Option<String>,
    /// Make the world private: meet only those who have this key, and encrypt everything
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// Take links from other sites here, over TCP or, after tls/, TLS; with --lan, for your whole network
    #[arg(long, value_name = "HOST:PORT")]
    #[cfg(feature = "links")]
    pub listen: Vec<Address>,
    /// Keep a link to a peer that listens there, or to a Zenoh router
    #[arg(long, value_name = "HOST:PORT")]
    #[cfg(feature = "links")]
    pub connect: Vec<Address>,
    /// The most memory that another's kingdom may take here, in MiB
    #[arg(long, value_name = "MIB", default_value_t = (KINGDOM_MEMORY >> 20) as u32)]
    #[arg(value_parser = clap::value_parser!(u32).range(8..=1 << 20))]
    pub memory: u32,
    /// Offer to host sectors of the kingdoms that allow it
    #[arg(long)]
    pub host: bool,
    /// Write all that you see to this new file, for `orbi replay`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Delay each packet that this peer and its guests send, as in 200ms or 0.2s
    #[arg(long, value_name = "TIME", value_parser = lag, allow_hyphen_values = true)]
    pub lag: Option<Duration>,
    /// Lose this share of those packets, as in 10%
    #[arg(long, value_name = "SHARE", value_parser = share, allow_hyphen_values = true)]
    pub loss: Option<f64>,
}

impl PeerFlags {
    pub fn has_links(&self) -> bool {
        #[cfg(feature = "links")]
        return !self.listen.is_empty() || !self.connect.is_empty();
        #[cfg(not(feature = "links"))]
        false
    }

    /// What another process on this machine dials to reach the same sites. On a LAN this peer is its bridge.
    #[cfg(feature = "links")]
    pub fn ways_out(&self) -> impl Iterator<Item = Address> {
        let own = self.listen.first().map(Address::from_here);
        let ways = own.map_or_else(|| self.connect.clone(), |own| vec![own]);
        ways.into_iter().filter(|_| !self.lan && self.interface.is_none())
    }

    /// The flags that another process needs to be on this one's network.
    pub fn network(&self) -> impl Iterator<Item = String> {
        let flags = [
            self.lan.then(|| "--lan".into()),
            self.interface.as_ref().map(|interface| format!("--interface={interface}")),
            Some(format!("--memory={}", self.memory)),
            self.lag.map(|lag| format!("--lag={}s", lag.as_secs_f64())),
            self.loss.map(|loss| format!("--loss={loss}")),
        ];
        flags.into_iter().flatten()
    }
}

pub(crate) fn name(text: &str) -> Result<String, String> {
    if text.trim().is_empty() || text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
        return Err(format!("expected 1 to {MAX_NAME_BYTES} bytes of text on one line"));
    }
    Ok(text.into())
}

fn place(text: &str) -> Result<[f64; 2], &'static str> {
    let metres = |part: &str| part.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let place = text.split_once(',').and_then(|(x, z)| Some([metres(x)?, metres(z)?]));
    place.ok_or("expected two numbers, as in -5,3")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, 0 or more")
}

fn lag(text: &str) -> Result<Duration, &'static str> {
    let (number, unit) =
        text.strip_suffix("ms").map(|it| (it, 1000)).or(text.strip_suffix('s').map(|it| (it, 1))).unzip();
    let lag = number.and_then(|it| seconds(it.trim()).ok()).zip(unit).map(|(lag, unit)| lag / unit);
    let lag = lag.or((text == "0").then_some(Duration::ZERO)).filter(|&lag| lag <= Duration::from_secs(10));
    lag.ok_or("expected a time of up to 10 s with its unit, as in 200ms or 0.2s")
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |it| (it, 100.0));
    let share =
        number.trim().parse().ok().map(|number: f64| number / whole).filter(|it| (0.0..=1.0).contains(it));
    share.ok_or("expected a share, as in 10% or 0.1")
}
