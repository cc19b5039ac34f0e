//! The sending side.
//!
//! A [`Lane`] is one audience. It has a stream for each priority: messages, cut into numbered segments as
//! they leave, and kept until every follower has them. A follower rides on the lane's multicast, or is
//! sent the same segments directly at its own pace.

mod backlog;
mod follower;
mod lane;
mod outbound;
mod pace;
mod path;

pub(crate) use backlog::{Message, weight_of};
pub(crate) use follower::Finding;
pub(crate) use lane::{Lane, Load, Seat};
pub(crate) use pace::{Gauge, Rate, RoundTrip};
pub(crate) use path::{Datagram, Path};
