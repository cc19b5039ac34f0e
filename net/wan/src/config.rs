//! How Zenoh is set up. Its defaults listen and scout on every interface, and nothing of that is left on.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use orbi_net::WorldKey;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::Address;

/// Milliseconds of silence after which a link counts as cut, and is dialled again. Its members last as long.
const LEASE: u32 = 5000;

/// What PKCS #8 puts before an Ed25519 secret (RFC 8410).
const PKCS8_ED25519: [u8; 16] = *b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

pub(crate) fn build(
    key: Option<&WorldKey>,
    listen: &[Address],
    connect: &[Address],
) -> zenoh::Result<zenoh::Config> {
    let locators = |addresses: &[Address]| addresses.iter().map(Address::locator).collect::<Vec<_>>();
    let has_tls = listen.iter().chain(connect).any(|address| address.is_tls);
    let config = json!({
        // Only routers pass on for others, and only they know who listens beyond a link before they send.
        "mode": "router",
        "listen": { "endpoints": locators(listen) },
        "connect": {
            "endpoints": locators(connect),
            "retry": { "period_init_ms": 250, "period_max_ms": 1000, "period_increase_factor": 2 },
        },
        "scouting": { "delay": 0, "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "timestamping": { "enabled": false },
        "transport": {
            // QoS stays on, though all packets have one priority: without it, Zenoh 1.10 drops all after one congestion.
            "unicast": { "open_timeout": 6000 },
            "link": {
                "tx": { "lease": LEASE, "queue": { "size": { "data": 4 } } },
                "rx": { "max_message_size": 1 << 20 },
                "tls": key.filter(|_| has_tls).map(tls).transpose()?.unwrap_or(json!({})),
            },
        },
    });
    zenoh::Config::from_json5(&config.to_string())
}

/// Each holder of the key is the same authority, and gives itself a certificate. A listener takes no other.
fn tls(key: &WorldKey) -> Result<Value, rcgen::Error> {
    let secret = [&PKCS8_ED25519[..], &key.derive("orbi 1 certificate authority")].concat();
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "orbi world");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::try_from(secret)?)?;
    let own = KeyPair::generate()?;
    let certificate = CertificateParams::new(["orbi".to_owned()])?.signed_by(&own, &authority)?;
    let [authority, own, certificate] =
        [authority.pem(), own.serialize_pem(), certificate.pem()].map(|pem| BASE64_STANDARD.encode(pem));
    Ok(json!({
        "root_ca_certificate_base64": authority,
        "listen_private_key_base64": own,
        "listen_certificate_base64": certificate,
        "connect_private_key_base64": own,
        "connect_certificate_base64": certificate,
        "enable_mtls": true,
        // A listener cannot know the names that it is dialled by.
        "verify_name_on_connect": false,
    }))
}
