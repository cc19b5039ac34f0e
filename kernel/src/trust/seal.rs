//! Authors' signatures, by which anybody may pass their code and their laws on.

use ed25519_dalek::{Signature, Signer, VerifyingKey};
use goal_low::PeerId;
use serde::{Deserialize, Serialize};

use crate::wire;
use crate::world::World;

/// An Ed25519 signature, in halves that serde can write.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Seal([[u8; 32]; 2]);

impl World {
    /// What is signed for one purpose, or in one world, holds for no other.
    fn statement(&self, purpose: &str, matter: &impl Serialize) -> Vec<u8> {
        let digest = blake3::hash(&wire::encode(&(purpose, &self.config.world, matter)));
        [&b"orbi 1 kingdoms"[..], digest.as_bytes()].concat()
    }

    pub(crate) fn seal(&self, purpose: &str, matter: &impl Serialize) -> Seal {
        if !self.has_network() {
            return Seal::default();
        }
        let signature = self.config.identity.sign(&self.statement(purpose, matter));
        Seal([*signature.r_bytes(), *signature.s_bytes()])
    }

    pub(crate) fn tell_of_forgery(&mut self, from: u32, what: &str) {
        let member = &mut self.members[from as usize];
        if !std::mem::replace(&mut member.has_forged, true) {
            self.out.notice(format!(
                "{} has passed on {what} that its author has not signed; it is refused",
                member.name
            ));
        }
    }

    pub(crate) fn is_sealed_by(
        &self,
        author: PeerId,
        Seal([r, s]): Seal,
        purpose: &str,
        matter: &impl Serialize,
    ) -> bool {
        let (statement, signature) = (self.statement(purpose, matter), Signature::from_components(r, s));
        VerifyingKey::from_bytes(&author.0).is_ok_and(|key| key.verify_strict(&statement, &signature).is_ok())
    }
}
