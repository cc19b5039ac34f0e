//! The peers' identities, which are the same in every run.

use std::sync::LazyLock;

use goal_low::PeerId;
use orbi_kernel::SigningKey;
use orbi_net::MAX_MEMBERS;

/// In the order of their public keys, which decides ties between peers.
static IDENTITIES: LazyLock<Vec<SigningKey>> = LazyLock::new(|| {
    let mut chance = fastrand::Rng::with_seed(0);
    let mut all: Vec<_> =
        (0..=MAX_MEMBERS).map(|_| SigningKey::from_bytes(&[(); 32].map(|()| chance.u8(..)))).collect();
    all.sort_by_key(public);
    all
});

fn public(identity: &SigningKey) -> PeerId {
    PeerId(identity.verifying_key().to_bytes())
}

/// The secret of the peer at this position.
pub fn identity_of(at: usize) -> SigningKey {
    IDENTITIES[at].clone()
}

pub(crate) fn key_of(at: usize) -> PeerId {
    public(&IDENTITIES[at])
}

pub(crate) fn position_of(key: &PeerId) -> usize {
    IDENTITIES.binary_search_by_key(key, public).unwrap_or(usize::MAX)
}
