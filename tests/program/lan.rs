//! Peers on hosts of their own: network namespaces on a bridge. They lie in a user namespace, so the tests
//! need no rights and cannot reach the machine's real network.

use std::env;
use std::process::Command;

use crate::SMITHY;
use crate::support::{Peer, World, finish};

/// Namespaces, which last as long as the process that holds them.
struct Host(Peer);

impl Host {
    fn hold(mut unshare: Command) -> Self {
        let holder = Peer::start(unshare.args(["--net", "cat"]));
        // An echo proves that `cat` runs, and so that the namespaces exist.
        holder.enter("inside");
        holder.prints(0, "inside");
        Self(holder)
    }

    fn pid(&self) -> String {
        self.0.process.0.id().to_string()
    }

    fn inside(&self, command: &Command) -> Command {
        let mut nsenter = Command::new("nsenter");
        nsenter.args(["--target", &self.pid(), "--user", "--net", "--preserve-credentials"]);
        nsenter.arg(command.get_program()).args(command.get_args());
        nsenter.envs(command.get_envs().filter_map(|(key, value)| Some((key, value?))));
        nsenter.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
        nsenter
    }

    #[track_caller]
    fn ip(&self, arguments: &str) {
        let path = format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap());
        finish(&mut self.inside(Command::new("ip").args(arguments.split(' ')).env("PATH", path))).succeeded();
    }

    fn peer(&self, world: &World, name: &str, arguments: &str) -> Peer {
        Peer::start(&mut self.inside(&world.headless(name, arguments)))
    }
}

struct Lan {
    _switch: Host,
    hosts: [Host; 2],
}

fn lan() -> Lan {
    let mut unshare = Command::new("unshare");
    unshare.args(["--user", "--map-root-user"]);
    let switch = Host::hold(unshare);
    switch.ip("link add hub up type bridge");
    let hosts = [1, 2].map(|n| {
        let host = Host::hold(switch.inside(&Command::new("unshare")));
        switch.ip(&format!("link add port{n} type veth peer name eth0 netns {}", host.pid()));
        switch.ip(&format!("link set port{n} master hub up"));
        host.ip(&format!("address add 192.0.2.{n}/24 dev eth0"));
        host.ip("link set eth0 up");
        host.ip("link set lo up");
        host
    });
    Lan { _switch: switch, hosts }
}

#[test]
fn two_hosts_share_a_world() {
    let Lan { _switch, hosts: [left, right] } = lan();
    for flag in ["--lan", "--interface eth0"] {
        let world = World::new();
        world.write("smithy.goal", SMITHY);
        let author = left.peer(&world, "ann", &format!("run smithy.goal {flag}"));
        let visitor = right.peer(&world, "bob", &format!("join {flag}"));
        visitor.until_it_holds("anvil");
        visitor.enter(". anvil <- set-position([1.0, 1.0, 1.0])");
        author.until("anvil.pos", "[1, 1, 1]");
    }
}

#[test]
fn without_the_flag_nothing_crosses_the_network() {
    let Lan { _switch, hosts: [left, right] } = lan();
    let world = World::new();
    world.write("smithy.goal", SMITHY);
    let author = left.peer(&world, "ann", "run smithy.goal");
    let seeker = right.peer(&world, "bob", "join --lan");
    seeker.until("true", "true");
    author.says("--lan");
    assert_eq!(author.ask("len(peers())"), "1");
    assert_eq!(seeker.ask("[len(peers()), find(\"anvil\")]"), "[1, nil]");
}

#[test]
fn an_unknown_adapter_is_named() {
    let Lan { _switch, hosts: [host, _] } = lan();
    let world = World::new();
    finish(&mut host.inside(&world.headless("ann", "join --for 0 --interface wifi9"))).refused(1, &["wifi9"]);
}
