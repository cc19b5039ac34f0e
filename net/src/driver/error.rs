//! Why a peer cannot get on the network.

use std::{error, fmt, io};

/// Displays as one message for the user, with the cause and the way out.
#[derive(Debug)]
pub enum BindError {
    PortBusy { world: String, port: u16 },
    UnknownInterface { asked: String, known: Vec<String> },
    LoopbackDown,
    System { doing: String, cause: io::Error },
}

impl fmt::Display for BindError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PortBusy { world, port } => write!(
                f,
                "UDP port {port}, which the world {world:?} uses, is busy: close the program that holds it, \
                 or pass another --world name, which uses another port"
            ),
            Self::UnknownInterface { asked, known } => write!(
                f,
                "there is no network interface {asked:?}: give --interface one of {}",
                known.join(", ")
            ),
            Self::LoopbackDown => write!(
                f,
                "the loopback interface (lo) is down, and peers on one machine meet there: bring it up, \
                 on Linux with `ip link set lo up`"
            ),
            Self::System { doing, cause } => write!(f, "cannot {doing}: {cause}"),
        }
    }
}

impl error::Error for BindError {}
