//! How Zenoh is set up. Its defaults listen and scout on every interface, and nothing of that is left on.

use serde_json::json;

/// Milliseconds of silence after which a link counts as cut, and is dialled again. Its members last as long.
const LEASE: u32 = 5000;

/// Each is a `HOST:PORT`.
pub(crate) fn build(listen: &[String], connect: &[String]) -> zenoh::Result<zenoh::Config> {
    let locators = |addresses: &[String]| addresses.iter().map(|it| format!("tcp/{it}")).collect::<Vec<_>>();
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
            },
        },
    });
    zenoh::Config::from_json5(&config.to_string())
}
