//! Topics as Zenoh's key expressions.

use orbi_net::{Topic, WorldKey, hash_of};

pub(crate) struct Keys {
    world: String,
    /// Worlds of one name and different keys exchange nothing but word that they are there.
    lock: String,
}

impl Keys {
    pub(crate) fn new(world: &str, key: Option<&WorldKey>) -> Self {
        Self {
            world: format!("orbi/{:016x}", hash_of(world)),
            lock: key.map_or("open".into(), WorldKey::fingerprint),
        }
    }

    pub(crate) fn of(&self, topic: Topic) -> String {
        let Self { world, lock } = self;
        match topic {
            Topic::Sites => format!("{world}/sites"),
            Topic::Group(address) => format!("{world}/{lock}/group/{address}"),
            Topic::Session(tag) => format!("{world}/{lock}/peer/{tag:016x}"),
        }
    }
}
