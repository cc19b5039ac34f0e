//! Shorthand for the unit tests.

use std::sync::Arc;
use std::time::Duration;

use goal_low::Datum;

pub(crate) type Slot = (&'static str, Datum);

pub(crate) fn slots(slots: impl IntoIterator<Item = Slot>) -> Vec<(Arc<str>, Datum)> {
    slots.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

pub(crate) fn pos(x: f64, y: f64, z: f64) -> Slot {
    ("pos", Datum::vector([x, y, z]))
}

pub(crate) fn text(text: &str) -> Datum {
    Datum::Text(text.into())
}

pub(crate) fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}
