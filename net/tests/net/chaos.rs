//! Every quality, priority and audience at once, under random faults.

use std::collections::{BTreeMap, BTreeSet};

use orbi_proc::{Audience, NetEvent, Priority, Quality};

use crate::cluster::{Cluster, Faults, ROUGH, group, key, ms, payload};

const PEERS: usize = 5;

#[derive(Debug)]
struct Sent {
    from: usize,
    quality: Quality,
    priority: Priority,
    size: usize,
    /// For each member that it was for, which of the sender's memberships with it that was.
    to: BTreeMap<usize, Membership>,
}

/// How often the sender had restarted, and how often the receiver had joined and left it since.
type Membership = (usize, usize);

struct Run {
    cluster: Cluster,
    sent: Vec<Sent>,
    restarts: [usize; PEERS],
    sets: Vec<Vec<usize>>,
}

impl Run {
    /// Cuts, sleeps and restarts under traffic, then a calm under traffic.
    fn new(seed: u64) -> Self {
        let faults = Faults { loss: (seed % 5) as f64 / 10.0, jitter: ms(seed % 3 * 20), ..ROUGH };
        let cluster = Cluster::joined(seed, faults, PEERS);
        let mut run = Self { cluster, sent: Vec::new(), restarts: [0; PEERS], sets: vec![Vec::new(); 4] };
        for _ in 0..200 {
            run.disturb();
            run.talk();
        }
        run.cluster.cuts.clear();
        run.cluster.nodes.iter_mut().for_each(|node| (node.is_running, node.is_reading) = (true, true));
        run.cluster.run_for(ms(8000));
        (0..30).for_each(|_| run.talk());
        run.cluster.run_for(ms(8000));
        run
    }

    fn disturb(&mut self) {
        let cluster = &mut self.cluster;
        let (one, other) = (cluster.rng.usize(..PEERS), cluster.rng.usize(..PEERS));
        match cluster.rng.u8(..100) {
            0..4 => _ = cluster.cuts.insert((one, other)),
            4..6 => cluster.cuts.clear(),
            6 => {
                cluster.restart(one);
                self.restarts[one] += 1;
            }
            7..9 => cluster.nodes[one].is_running = false,
            9..11 => cluster.nodes[one].is_reading = false,
            11..22 => (cluster.nodes[one].is_running, cluster.nodes[one].is_reading) = (true, true),
            22..25 => cluster.nodes[one].multicast_loss = [0.0, 0.0, 0.4, 1.0][other % 4],
            25..45 => self.sets[one % 4] = (0..PEERS).filter(|_| cluster.rng.u8(..3) > 0).collect(),
            _ => {}
        }
    }

    fn talk(&mut self) {
        let from = self.cluster.rng.usize(..PEERS);
        // Only a kernel that reads knows whom it is sending to.
        if self.cluster.nodes[from].is_running && self.cluster.nodes[from].is_reading {
            self.cluster.run_for(ms(0));
            (0..self.cluster.rng.u8(..12)).for_each(|_| self.send(from));
        }
        let pause = ms(self.cluster.rng.u64(..200));
        self.cluster.run_for(pause);
    }

    fn send(&mut self, from: usize) {
        let rng = &mut self.cluster.rng;
        let (audience, named) = match (rng.u8(..4), rng.usize(..PEERS)) {
            (0, _) => (Audience::World, (0..PEERS).collect()),
            (1, one) => (Audience::Peer(key(one)), vec![one]),
            (_, set) => {
                let others: Vec<_> = self.sets[set % 4].iter().copied().filter(|&one| one != from).collect();
                (group(others.clone()), others)
            }
        };
        let (quality, largest) = match rng.u8(..8) {
            0 => (Quality::Unreliable, 1000),
            1 | 2 => (Quality::Latest(rng.u64(..3)), 1000),
            3 => (Quality::Reliable, 4000),
            _ => (Quality::Ordered, [20, 20, 1500, 8000][rng.usize(..4)]),
        };
        let priority = [Priority::Bulk, Priority::Normal, Priority::Normal, Priority::Urgent][rng.usize(..4)];
        let size = rng.usize(..largest);
        let to = named.into_iter().filter_map(|to| Some((to, self.membership(from, to)?))).collect();
        self.cluster.send_at(from, priority, audience, quality, message(self.sent.len(), size));
        self.sent.push(Sent { from, quality, priority, size, to });
    }

    fn membership(&self, from: usize, to: usize) -> Option<Membership> {
        let changes = self.cluster.nodes[from].history(key(to)).len();
        (changes % 2 == 1).then_some((self.restarts[from], changes))
    }

    /// The numbers of what `to` got from `from`, for each time that `from` joined it.
    fn received(&self, from: usize, to: usize) -> Vec<Vec<usize>> {
        let mut memberships = Vec::new();
        for event in &self.cluster.nodes[to].events {
            match event {
                NetEvent::Joined { peer, .. } if *peer == key(from) => memberships.push(Vec::new()),
                NetEvent::Message { from: peer, payload } if *peer == key(from) => {
                    let number = u32::from_le_bytes(payload[..4].try_into().unwrap()) as usize;
                    assert!(*payload == message(number, self.sent[number].size), "{number} is damaged");
                    memberships.last_mut().unwrap().push(number);
                }
                _ => {}
            }
        }
        memberships
    }

    fn check_pair(&self, from: usize, to: usize) {
        let memberships = self.received(from, to);
        let mut seen = BTreeSet::new();
        assert!(memberships.iter().flatten().all(|number| seen.insert(number)), "one came twice");
        for (index, got) in memberships.iter().enumerate() {
            let lasts = index == memberships.len() - 1;
            let first = got.first().map(|&number| self.sent[number].to[&to]);
            let Some(membership) = (if lasts { self.membership(from, to) } else { first }) else { continue };
            let is_due = |sent: &Sent| sent.from == from && sent.to.get(&to) == Some(&membership);
            for sent in got.iter().map(|&number| &self.sent[number]) {
                assert!(is_due(sent), "{sent:?} came to {to} in {membership:?}");
            }
            let due: Vec<_> = (0..self.sent.len()).filter(|&number| is_due(&self.sent[number])).collect();
            let both = |keep: &dyn Fn(&Sent) -> bool| {
                [got, &due]
                    .map(|all| all.iter().copied().filter(|&it| keep(&self.sent[it])).collect::<Vec<_>>())
            };
            for priority in [Priority::Bulk, Priority::Normal, Priority::Urgent] {
                let [got, due] = both(&|sent| sent.quality == Quality::Ordered && sent.priority == priority);
                assert!(if lasts { got == due } else { due.starts_with(&got) }, "{got:?} of {due:?}");
            }
            for key in 0..3 {
                let [got, due] = both(&|sent| sent.quality == Quality::Latest(key));
                assert!(got.is_sorted() && (!lasts || got.last() == due.last()), "{got:?} of {due:?}");
            }
            let [got, due] = both(&|sent| sent.quality == Quality::Reliable);
            assert!(!lasts || got.len() == due.len(), "{got:?} of {due:?}");
        }
    }
}

fn message(number: usize, size: usize) -> Vec<u8> {
    [&(number as u32).to_le_bytes()[..], &payload(number, size)].concat()
}

#[test]
fn every_promise_holds_and_nothing_is_left_over() {
    let seeds = std::env::var("SEEDS").map_or(30, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut run = Run::new(seed);
        assert!(run.cluster.have_all_met());
        for (from, to) in (0..PEERS).flat_map(|from| (0..PEERS).map(move |to| (from, to))) {
            run.check_pair(from, to);
        }
        for node in &mut run.cluster.nodes {
            let lines = node.report();
            assert!(lines[2].starts_with("0 group(s) open, 0 joined; 0 B"), "{lines:#?}");
        }
    }
}

#[test]
fn a_seed_replays_exactly() {
    let outcome = || {
        Run::new(4).cluster.nodes.into_iter().map(|node| (node.events, node.sent_bytes)).collect::<Vec<_>>()
    };
    assert!(outcome() == outcome());
}
