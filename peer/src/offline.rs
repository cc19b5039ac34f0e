//! Stands where the network would, for a peer that must stay off it.

use goal_low::PeerId;
use orbi_proc::{Input, Mailbox, Net, NetEvent, Outlet, Route};

struct Offline(Outlet);

impl Net for Offline {
    fn send(&mut self, _: Route, _: Vec<u8>) {}

    fn withhold(&mut self, _: PeerId, _: bool) {}

    fn report(&mut self) {
        let line = "this peer is off the network, because of --safe".into();
        self.0.send(Input::Net(NetEvent::Report(vec![line])));
    }
}

/// Serves `mailbox` until the kernel has ended.
pub(crate) fn run(mailbox: Mailbox<dyn Net>) {
    let mut offline = Offline(mailbox.outlet());
    while mailbox.serve(&mut offline) {}
}
