//! Runs the trials of many seeds, and reports those that break a promise.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::{Range, RangeInclusive};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Parser};
use orbi_sim::Detail;
use orbi_sim::trial::{self, Count, Failure, Feature, Options, Promise, Tally};

/// Each start of a kernel compiles the prelude, which is mostly small allocations.
#[global_allocator]
static ALLOCATOR: orbi_meter::Metered<mimalloc::MiMalloc> = orbi_meter::Metered(mimalloc::MiMalloc);

/// Failures shown in full for each promise, and seeds listed. More are only counted.
const SHOWN: usize = 2;
const LISTED: usize = 12;

/// As `println!`, for a reader that may have had enough.
macro_rules! say {
    ($($text:tt)+) => { _ = writeln!(std::io::stdout(), $($text)+) };
}

/// Runs random worlds on a faulty network in virtual time, and checks what sharing promises.
#[derive(Parser)]
struct Arguments {
    /// One seed, or those from the first up to the second, as in 0..500
    #[arg(default_value = "0..100", value_parser = seeds)]
    seeds: Range<u64>,
    /// How many peers, or the least and the most, as in 2-8
    #[arg(long, default_value = "2-8", value_parser = peers)]
    peers: RangeInclusive<usize>,
    /// Seeds that run at once
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..), conflicts_with = "trace")]
    threads: u8,
    /// Features that no seed may use, with commas between them
    #[arg(long, value_delimiter = ',', value_parser = feature())]
    without: Vec<Feature>,
    /// Print each action, notice and fault. Given twice, each payload and write to disk too
    #[arg(short, long, action = ArgAction::Count)]
    trace: u8,
    /// Leave out every feature that a failure does not need, before showing it
    #[arg(long, conflicts_with = "trace")]
    shrink: bool,
}

fn seeds(text: &str) -> Result<Range<u64>, &'static str> {
    let range = match text.split_once("..") {
        Some((first, end)) => first.parse().ok().zip(end.parse().ok()).map(|(first, end)| first..end),
        None => text.parse().ok().map(|seed: u64| seed..seed.saturating_add(1)),
    };
    range.filter(|range| !range.is_empty()).ok_or("give a seed such as 7, or a rising range such as 0..500")
}

fn peers(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    match (least.parse(), most.parse()) {
        (Ok(least @ 1..), Ok(most @ ..=orbi_net::MAX_MEMBERS)) if least <= most => Ok(least..=most),
        _ => Err(format!("give a count from 1 to {}, or a range such as 2-8", orbi_net::MAX_MEMBERS)),
    }
}

fn feature() -> impl TypedValueParser<Value = Feature> {
    PossibleValuesParser::new(Feature::ALL.iter().map(|feature| feature.name()))
        .try_map(|name| Feature::ALL.iter().copied().find(|it| it.name() == name).ok_or("no such feature"))
}

#[derive(Default)]
struct Findings {
    tally: Tally,
    failures: BTreeMap<Promise, Vec<u64>>,
}

fn main() -> ExitCode {
    let Arguments { seeds, peers, threads, without, trace, shrink } = Arguments::parse();
    let detail = [Detail::Silent, Detail::Actions, Detail::Traffic][usize::from(trace.min(2))];
    let options = Options { peers, without, detail };
    let (count, started) = (seeds.end - seeds.start, Instant::now());
    let (seeds, findings) = (Mutex::new(seeds), Mutex::new(Findings::default()));
    let work = || {
        while let Some(seed) = { seeds.lock().unwrap().next() } {
            let failure = match trial::run(seed, &options) {
                Ok(tally) => {
                    findings.lock().unwrap().tally.merge(&tally);
                    continue;
                }
                Err(failure) => failure,
            };
            if findings.lock().unwrap().add(&failure) <= SHOWN {
                say!("{}\n", if shrink { shrunk(failure, &options) } else { failure });
            }
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    let findings = findings.into_inner().unwrap();
    findings.report(count, started.elapsed().as_secs_f64(), detail);
    if findings.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The same seed breaking the same promise, with as few features as one pass finds.
fn shrunk(mut failure: Failure, options: &Options) -> Failure {
    let mut options = options.clone();
    for feature in trial::features(failure.seed, &options) {
        options.without.push(feature);
        match trial::run(failure.seed, &options) {
            Err(smaller) if smaller.promise == failure.promise => failure = smaller,
            _ => _ = options.without.pop(),
        }
    }
    let needed: Vec<_> = trial::features(failure.seed, &options).into_iter().map(Feature::name).collect();
    failure.evidence += &format!("\nfeatures left: {needed:?}");
    failure
}

impl Findings {
    /// Gives how many have broken that promise now.
    fn add(&mut self, failure: &Failure) -> usize {
        let seeds = self.failures.entry(failure.promise).or_default();
        seeds.push(failure.seed);
        seeds.len()
    }

    fn report(&self, count: u64, seconds: f64, detail: Detail) {
        let failed: usize = self.failures.values().map(Vec::len).sum();
        if detail == Detail::Silent && (failed as u64) < count {
            say!("In the seeds that passed:");
            Count::ALL.iter().for_each(|&count| say!("{:>12}  {}", self.tally.get(count), count.name()));
        }
        for (promise, seeds) in &self.failures {
            say!("{} broke promise {}: {:?}", seeds.len(), promise.name(), &seeds[..seeds.len().min(LISTED)]);
        }
        say!("{failed} of {count} seeds failed, in {seconds:.1} s");
    }
}
