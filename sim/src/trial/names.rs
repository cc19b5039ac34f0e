//! What a trial can do, what it counts, and what it can find broken.

/// An enum that lists its variants, each with a name for people.
macro_rules! named {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $kind { $($variant,)* }

        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

named! {
    /// Each seed uses some of these. Leaving many out lets the others go deeper.
    Feature {
        Loss "loss",
        HeavyLoss "heavy-loss",
        Duplication "duplication",
        Reordering "reordering",
        Delay "delay",
        MulticastLoss "multicast-loss",
        Skew "skew",
        Hiccups "hiccups",
        Pauses "pauses",
        Cuts "cuts",
        Partitions "partitions",
        Crashes "crashes",
        Quits "quits",
        Latecomers "latecomers",
        Far "far",
        Moves "moves",
        Nesting "nesting",
        Modes "modes",
        Timers "timers",
        Spawns "spawns",
        Bulk "bulk",
        Gestures "gestures",
        Runaways "runaways",
        Claims "claims",
        Groups "groups",
        Collisions "collisions",
    }
}

named! {
    Promise {
        Once "1, once",
        AtOnce "2, at once",
        Convergence "3, convergence",
        Collisions "4, collisions",
        LateJoin "5, late join",
        Owners "6, owners leave",
        Partitions "7, partitions heal",
        View "8, partial view",
        Saved "9, saved",
        NeverFrozen "10, never frozen",
        Claims "of claims",
        Groups "of groups",
        NoErrors "of no stray errors",
        NoPanic "of no panics",
    }
}

named! {
    /// What was done and checked. A check whose count is 0 has shown nothing.
    Count {
        Seconds "virtual seconds",
        Kilobytes "kilobytes sent",
        Lines "lines typed",
        Starts "processes started",
        Crashes "crashes",
        Quits "clean quits",
        Pauses "pauses",
        Cuts "links cut",
        Partitions "partitions",
        Audits "audits",
        CalmAudits "audits with no crash or cut to excuse a loss",
        Sends "1: sends",
        Kept "1: sends found once in the final state",
        Reported "1: lost sends whose senders were told",
        Excused "1: lost sends that a crash or quit excuses",
        Effects "1: effects shown exactly once",
        Timers "1: timers that fired once",
        Predictions "2: sends seen at once",
        Copies "3: copies equal to their owner's",
        ModeSwitches "3: mode switches",
        Collisions "4: collisions decided by stamp",
        Separations "4: pairs of solids found apart",
        LateJoins "5: late joins",
        Failovers "6: failovers",
        Foreign "6: sends to a frame that its author did not own",
        Duels "7: frames changed on both sides",
        HeirsWon "7: of those, won by the heir's side",
        Beads "7: spawned frames found alive",
        Bursts "7: destroyed frames found gone",
        Clocks "7: clock readings",
        Lapses "8: copies that lapsed",
        Unheld "8: far frames not held",
        FarSends "8: sends to a frame not held",
        Restored "9: frames found in a save",
        RestoredHeirs "9: of those, inherited or claimed",
        Runaways "10: runaways outlived",
        Granted "claims granted",
        Refused "claims refused",
        Contests "claims contested at once",
        Beeps "group messages heard",
        OwedBeeps "group messages that had to arrive",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally([u64; Count::ALL.len()]);

impl Default for Tally {
    fn default() -> Self {
        Self([0; Count::ALL.len()])
    }
}

impl Tally {
    pub fn get(&self, count: Count) -> u64 {
        self.0[count as usize]
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }

    pub(super) fn add(&mut self, count: Count, more: u64) {
        self.0[count as usize] += more;
    }
}
