//! Live outside data. A gateway turns it into calls of the prelude's `proxies.goal`, and knows nothing else of a world.

mod dis;
mod earth;
mod feed;
mod gps;

use clap::Args;
pub use dis::{Dis, DisFlags};
pub use gps::{Gps, GpsFlags};

use crate::earth::Fix;

#[derive(Args, Clone)]
struct OriginFlag {
    /// The place on the earth of this peer's plot, in degrees and metres [default: the first fix]
    #[arg(long, value_name = "LAT,LON[,ALT]", allow_hyphen_values = true)]
    origin: Option<Fix>,
}
