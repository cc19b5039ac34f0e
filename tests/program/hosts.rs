//! Hosts of a test's own: network namespaces on a bridge. They lie in a user namespace, so the tests need
//! no rights and cannot reach the machine's real network.

use std::env;
use std::process::Command;

use crate::support::{Peer, World, finish};

/// Namespaces, which last as long as the process that holds them.
pub(crate) struct Host(Peer);

impl Host {
    /// With no network but its loopback, and mounts of its own.
    pub(crate) fn alone() -> Self {
        let mut unshare = Command::new("unshare");
        unshare.args(["--user", "--map-root-user"]);
        Self::hold(unshare)
    }

    fn hold(mut unshare: Command) -> Self {
        let holder = Peer::start(unshare.args(["--net", "--mount", "cat"]));
        // An echo proves that `cat` runs, and so that the namespaces exist.
        holder.enter("inside");
        holder.prints(0, "inside");
        let host = Self(holder);
        host.run("ip link set lo up");
        host
    }

    /// In the same user namespace, so that a wire can join the two.
    fn neighbour(&self) -> Self {
        Self::hold(self.inside(&Command::new("unshare")))
    }

    fn pid(&self) -> String {
        self.0.process.0.id().to_string()
    }

    pub(crate) fn inside(&self, command: &Command) -> Command {
        let mut nsenter = Command::new("nsenter");
        nsenter.args(["--target", &self.pid(), "--user", "--net", "--mount", "--preserve-credentials"]);
        nsenter.args(["env", "--chdir"]).arg(command.get_current_dir().unwrap_or("/".as_ref()));
        nsenter.arg(command.get_program()).args(command.get_args());
        nsenter.envs(command.get_envs().filter_map(|(key, value)| Some((key, value?))));
        nsenter
    }

    /// Gives what the shell's `line` prints.
    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> String {
        let path = format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap());
        finish(&mut self.inside(Command::new("sh").args(["-c", line]).env("PATH", path))).succeeded().out
    }

    pub(crate) fn peer(&self, world: &World, name: &str, arguments: &str) -> Peer {
        Peer::start(&mut self.inside(&world.headless(name, arguments)))
    }

    /// Drops the arriving packets that match `these`, in nftables' words, until [`Host::heal`].
    #[track_caller]
    pub(crate) fn lose(&self, these: &str) {
        let chain = format!("type filter hook input priority 0; {these} counter drop;");
        self.run(&format!("nft 'add table inet faults; add chain inet faults input {{ {chain} }}'"));
    }

    #[track_caller]
    pub(crate) fn heal(&self) {
        let rules = self.run("nft list table inet faults && nft delete table inet faults");
        assert!(!rules.contains("packets 0 "), "the fault never struck: {rules}");
    }
}

pub(crate) struct Lan<const N: usize> {
    pub(crate) switch: Host,
    pub(crate) hosts: [Host; N],
}

/// The first three bytes of each adapter's addresses, from the ranges kept for examples.
const SUBNETS: [&str; 2] = ["192.0.2", "198.51.100"];

/// Hosts that meet through `eth0`.
pub(crate) fn lan<const N: usize>() -> Lan<N> {
    lan_on(Host::alone())
}

fn lan_on<const N: usize>(switch: Host) -> Lan<N> {
    let hosts = [(); N].map(|()| switch.neighbour());
    let lan = Lan { switch, hosts };
    lan.wire(0);
    lan
}

impl<const N: usize> Lan<N> {
    /// Gives each host the adapter `eth{n}`, on a new bridge.
    pub(crate) fn wire(&self, n: usize) {
        self.switch.run(&format!("ip link add hub{n} up type bridge"));
        for (at, host) in (1..).zip(&self.hosts) {
            let (port, pid) = (format!("port{n}-{at}"), host.pid());
            self.switch.run(&format!("ip link add {port} type veth peer name eth{n} netns {pid}"));
            self.switch.run(&format!("ip link set {port} master hub{n} up"));
            host.run(&format!("ip address add {}.{at}/24 dev eth{n} && ip link set eth{n} up", SUBNETS[n]));
        }
    }
}

/// LANs of `N` hosts. The first host of site `n`, counted from 1, is 203.0.113.`n` to the first hosts of the others.
pub(crate) struct Sites<const COUNT: usize, const N: usize> {
    pub(crate) lans: [Lan<N>; COUNT],
    _between: (Peer, Host),
}

/// Each site's line has this delay in each direction, in seconds, and carries 10 Mbit/s.
pub(crate) fn sites<const COUNT: usize, const N: usize>(delay: f64) -> Sites<COUNT, N> {
    let (between, mut python) = (Host::alone(), Command::new("python3"));
    python.args(["-c", include_str!("wide_area.py"), &COUNT.to_string(), &delay.to_string(), "10e6"]);
    let carrier = Peer::start(&mut between.inside(&python));
    carrier.prints(0, "ready");
    let lans = [(); COUNT].map(|()| lan_on::<N>(between.neighbour()));
    for (n, Lan { hosts, .. }) in (1..).zip(&lans) {
        between.run(&format!("ip link set wan{n} netns {}", hosts[0].pid()));
        hosts[0].run(&format!("ip link set wan{n} name wan up && ip address add 203.0.113.{n}/24 dev wan"));
    }
    Sites { lans, _between: (carrier, between) }
}

impl<const N: usize> Lan<N> {
    /// The bytes that this site has had from the others, with their IP headers.
    #[allow(dead_code, reason = "the benchmark uses it")]
    pub(crate) fn bytes_from_afar(&self) -> u64 {
        let adapters = self.hosts[0].run("cat /proc/net/dev");
        adapters.split_once("wan:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }
}
