//! Whether memory and saves stay flat through a long run at a light load. Three peers stay, and a guest
//! comes and goes.

use std::env;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use crate::kingdoms::{agree, errors};
use crate::support::{ORBI, Peer, World};
use crate::table::Table;
use crate::usage::{cpu_time, resident_mb, save_mb};

const FAIR: &str = include_str!("kingdoms/fair.goal");
const RESIDENTS: [&str; 3] = ["ann", "bob", "cy"];

/// Each peer types one line in a step.
const STEP: Duration = Duration::from_millis(100);
const STEPS_A_MINUTE: u32 = 600;
const MINUTES: u32 = 30;
const MARKS: u32 = 6;

/// The steps from one of the guest's arrivals to the next, and those that it stays. The rest outlast a failover.
const VISIT: u32 = 200;
const STAY: u32 = 150;

/// Flat, but for the allocator's whims.
const GROWTH: f64 = 1.1;

/// What one peer has typed, and so what the world must show for it.
#[derive(Clone, Copy, Default)]
struct Deeds {
    sends: u32,
    alarms: u32,
    calls: u32,
}

struct Fair {
    residents: [Peer; 3],
    deeds: [Deeds; 3],
    guest: Option<Peer>,
    guests_cpu: Duration,
    errors: Vec<String>,
    random: fastrand::Rng,
    world: World,
}

pub(crate) fn measure(table: &Table) {
    let minutes = env::var("ORBI_SOAK_MINUTES").map_or(Some(MINUTES), |text| text.parse().ok());
    let minutes = minutes.filter(|it| (1..=10_000).contains(it)).expect("ORBI_SOAK_MINUTES is 1 to 10000");
    let steps = minutes * STEPS_A_MINUTE;
    let (mut fair, start, mut marks) = (Fair::open(), Instant::now(), Vec::new());
    for step in 0..steps {
        fair.step(step);
        thread::sleep((start + STEP * (step + 1)).saturating_duration_since(Instant::now()));
        if (step + 1) % (steps / MARKS) == 0 {
            marks.push(fair.mark(table, f64::from(step + 1) / f64::from(STEPS_A_MINUTE)));
        }
    }
    for (at, name) in RESIDENTS.iter().enumerate() {
        let [first, last] = [marks[0][at], marks[marks.len() - 1][at]];
        table.row(
            &format!("{name}: memory, the last mark over the first"),
            last[0] / first[0],
            "x",
            Some(GROWTH),
        );
        table.row(&format!("{name}: save, the last mark over the first"), last[1] / first[1], "x", None);
    }
    let cpu = fair.guests_cpu + fair.residents.iter().map(cpu_time).sum::<Duration>();
    table.row("all peers' share of a core", cpu.div_duration_f64(start.elapsed()) * 100.0, "%", None);
    fair.close(table);
}

impl Fair {
    fn open() -> Self {
        let world = World::with_copy_of(&env::var_os("ORBI_BINARY").map_or(ORBI.into(), PathBuf::from));
        let residents =
            [world.author("ann", FAIR), world.visitor("bob", "radio"), world.visitor("cy", "radio")];
        residents.iter().for_each(|peer| peer.enter("radio <- join()"));
        residents.iter().for_each(|peer| peer.until("len(radio <- members())", "3"));
        let (deeds, guests_cpu, errors) = Default::default();
        Self { residents, deeds, guest: None, guests_cpu, errors, random: fastrand::Rng::with_seed(1), world }
    }

    fn step(&mut self, step: u32) {
        match step % VISIT {
            0 => self.admit_guest(),
            STAY => self.dismiss_guest(step / VISIT % 2 == 1),
            _ => {}
        }
        for (peer, deeds) in self.residents.iter().zip(&mut self.deeds) {
            peer.enter(&line(&mut self.random, deeds));
        }
        if let Some(guest) = &self.guest {
            guest.enter(&line(&mut self.random, &mut Deeds::default()));
        }
    }

    fn admit_guest(&mut self) {
        let guest = self.world.visitor("dee", "radio");
        guest.until_it_holds("ledger");
        guest.enter("radio <- join()");
        self.guest = Some(guest);
    }

    fn dismiss_guest(&mut self, is_killed: bool) {
        let Some(mut guest) = self.guest.take() else { return };
        self.guests_cpu += cpu_time(&guest);
        if is_killed {
            guest.kill();
        } else {
            guest.quit();
        }
        self.errors.extend(errors(&guest));
    }

    /// Each resident's memory and save.
    fn mark(&self, table: &Table, minute: f64) -> [[f64; 2]; 3] {
        std::array::from_fn(|at| {
            let (name, peer) = (RESIDENTS[at], &self.residents[at]);
            peer.until("true", "true");
            let sizes = [resident_mb(peer), save_mb(&self.world, name)];
            table.row(&format!("minute {minute:.1}: {name}'s resident memory"), sizes[0], "MB", None);
            table.row(&format!("minute {minute:.1}: {name}'s save"), sizes[1], "MB", None);
            sizes
        })
    }

    /// Brings everything to rest and into view, and checks that nothing was lost or doubled.
    fn close(mut self, table: &Table) {
        self.admit_guest();
        let all: Vec<_> = self.residents.iter().chain(&self.guest).collect();
        self.errors.extend(all.iter().flat_map(|peer| errors(peer)));
        table.row("errors shown", self.errors.len() as f64, "", Some(0.0));
        self.errors.iter().take(10).for_each(|error| eprintln!("{error}"));

        all[0].enter("for cart in instances(Cart) { . cart <- halt() }");
        all.iter().for_each(|peer| peer.enter("me.radius = 2000"));
        for peer in &all {
            peer.until("[len(instances(Cart)), len(instances(Ball)), len(instances(Spark))]", "[12, 1, 0]");
            for (name, deeds) in RESIDENTS.iter().zip(self.deeds) {
                peer.until(&format!("ledger.sends[\"{name}\"]"), &deeds.sends.to_string());
                peer.until(&format!("ledger.alarms[\"{name}\"]"), &deeds.alarms.to_string());
            }
        }
        for peer in &self.residents {
            for (name, deeds) in RESIDENTS.iter().zip(self.deeds) {
                peer.until(&format!("radio.heard[\"{name}\"]"), &deeds.calls.to_string());
            }
        }
        all[0].until("instances(Ball)[0].kicks > 0", "true");
        agree(all.iter().copied(), "state()");
    }
}

/// Something for a peer to type.
fn line(random: &mut fastrand::Rng, deeds: &mut Deeds) -> String {
    let [x, z] = [random.i32(-40..=40), random.i32(-40..=40)];
    match random.u32(..100) {
        0..35 => {
            deeds.sends += 1;
            ". ledger <- add()".into()
        }
        35..45 => {
            deeds.alarms += 1;
            format!(". ledger <- arm({})", random.u32(1..4))
        }
        45..65 => {
            deeds.calls += 1;
            format!(". radio <- hear(\"at {x}, {z}\")")
        }
        65..80 => format!("spawn Spark(drift = [{x}, 0, {z}])"),
        80..85 => format!(". me.avatar <- walk([{}, 0, {}], [0, 0, 0])", 5 * x, 5 * z),
        85..88 => "task { kick-about() }".into(),
        _ => format!("len(instances(Spark)) + {x}"),
    }
}
