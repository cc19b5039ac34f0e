//! A kingdom's own tests, each in a simulated world of its own.
//!
//! A test runs on the author's peer. `prelude/testing.goal` sends what it wants of the world as cues to that peer's
//! display, and is answered as a window would answer.

use std::collections::BTreeMap;

use goal_low::Datum;
use goal_syntax::ast::StmtKind;
use orbi_assets::{Depot, Site};
use orbi_kernel::Source;
use orbi_proc::{Input, Request};
use orbi_sim::{Detail, Faults, Launch, Sim};

pub const SUFFIX: &str = ".test.goal";

const AUTHOR: usize = 0;
const MAX_PEERS: usize = 64;
const MAX_LAG: f64 = 10.0;
/// Seconds after a test's end in which what it has sent may still fail.
const AFTERMATH: f64 = 0.5;
/// Lines of a peer's output that are kept, the latest.
const MAX_PRINTED: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Options {
    pub seed: u64,
    /// In virtual seconds.
    pub timeout: f64,
}

pub struct Outcome {
    /// Ready to print. With none, it has passed.
    pub errors: Vec<String>,
    /// What the peers have printed that the test did not take, each line after its peer's name.
    pub printed: Vec<String>,
    pub seconds: f64,
}

/// The `test-` functions of the first file.
pub fn names(source: &Source) -> Vec<String> {
    let statements = source.files.iter().take(1).flat_map(|file| goal_syntax::parse(&file.text).0.body);
    let functions = statements.filter(|stmt| matches!(stmt.kind, StmtKind::Fn { .. }));
    let names = functions.filter_map(|stmt| Some(stmt.declared_name()?.text.to_string()));
    names.filter(|name| name.starts_with("test-") || name.starts_with("test_")).collect()
}

/// `source` must compile.
pub fn run(site: &Site, source: &Source, test: &str, Options { seed, timeout }: Options) -> Outcome {
    let sim = Sim::lean(seed, Faults::NONE, Detail::Silent);
    let mut runner =
        Runner { sim, names: Vec::new(), faults: Faults::NONE, arriving: Vec::new(), busy: BTreeMap::new() };
    runner.start("author", Launch { kingdom: Some(source), ..Launch::default() });
    runner.sim[AUTHOR].depot = Some(Box::new(Depot::new(vec![site.clone()], None)));
    runner.call(AUTHOR, "_begin-test", Vec::new());
    runner.sim[AUTHOR].type_line(&format!("{test}()"));
    let has_ended = runner.serve(timeout, |sim| sim[AUTHOR].is_idle());
    let seconds = runner.sim.now();
    runner.serve(seconds + AFTERMATH + 2.0 * runner.faults.delay, |_| false);

    let (mut errors, mut printed) = (Vec::new(), Vec::new());
    for (at, name) in runner.names.iter().enumerate() {
        let record = &runner.sim[at].record;
        let own = record.errors.iter().filter(|it| !errors.contains(*it)).cloned().collect::<Vec<_>>();
        errors.extend(own.into_iter().map(|it| if at == AUTHOR { it } else { format!("at {name}: {it}") }));
        printed.extend(record.printed.iter().map(|line| format!("{name}: {line}")));
    }
    if !has_ended {
        errors.push(format!(
            "error: it had not ended after {timeout} simulated seconds; --timeout gives it longer"
        ));
    }
    Outcome { errors, printed, seconds }
}

struct Runner {
    sim: Sim,
    names: Vec<String>,
    faults: Faults,
    /// Visitors that have no prompt yet, and the request that waits for each.
    arriving: Vec<(usize, Datum)>,
    /// The peer that runs each function of `as-peer`, by the request's number.
    busy: BTreeMap<u64, usize>,
}

impl Runner {
    fn start(&mut self, name: &str, launch: Launch) -> usize {
        let at = self.sim.launch(name, launch);
        self.sim[at].record.keeps_cues = true;
        self.names.push(name.into());
        at
    }

    fn call(&mut self, at: usize, function: &'static str, args: Vec<Datum>) {
        self.sim[at].give(Input::Window(Request::Call { function, args }));
    }

    fn answer(&mut self, number: Datum, answer: Result<Datum, String>) {
        let is_done = Datum::Bool(answer.is_ok());
        self.call(AUTHOR, "_answer-test", vec![number, is_done, answer.unwrap_or_else(Datum::Text)]);
    }

    /// False if the time `until` has come first.
    fn serve(&mut self, until: f64, is_done: fn(&Sim) -> bool) -> bool {
        loop {
            let (count, arriving) = (self.names.len(), &self.arriving);
            let needs_care = |sim: &Sim| {
                let is_loud = |at: usize| {
                    !sim[at].record.cues.is_empty() || sim[at].record.printed.len() > 2 * MAX_PRINTED
                };
                is_done(sim) || (0..count).any(is_loud) || arriving.iter().any(|it| sim[it.0].is_idle())
            };
            if !self.sim.run_until((until - self.sim.now()).max(0.0), needs_care) || is_done(&self.sim) {
                return is_done(&self.sim);
            }
            for (_, number) in self.arriving.extract_if(.., |it| self.sim[it.0].is_idle()).collect::<Vec<_>>()
            {
                self.answer(number, Ok(Datum::Nil));
            }
            for at in 0..count {
                let record = &mut self.sim[at].record;
                record.printed.drain(..record.printed.len().saturating_sub(MAX_PRINTED));
                std::mem::take(&mut record.cues).into_iter().for_each(|(name, args)| self.hear(&name, &args));
            }
        }
    }

    fn hear(&mut self, cue: &str, args: &[Datum]) {
        match (cue, args) {
            ("test-asks", [Datum::Number(number), Datum::Text(deed), args @ ..]) => {
                if let Some(answer) = self.obey(*number, deed, args).transpose() {
                    self.answer(Datum::Number(*number), answer);
                }
            }
            ("test-ran", [Datum::Number(number), rest @ ..]) => {
                self.busy.remove(&(*number as u64));
                self.call(AUTHOR, "_answer-test", [&[Datum::Number(*number)], rest].concat());
            }
            _ => {}
        }
    }

    /// `None` if the answer comes later.
    fn obey(&mut self, number: f64, deed: &str, args: &[Datum]) -> Result<Option<Datum>, String> {
        let texts = |lines: &mut Vec<String>| Some(Datum::List(lines.drain(..).map(Datum::Text).collect()));
        match (deed, args) {
            ("add-visitor", [Datum::Text(name)])
                if (1..=64).contains(&name.len()) && !self.names.contains(name) =>
            {
                if self.names.len() == MAX_PEERS {
                    return Err(format!("a test may have {MAX_PEERS} peers"));
                }
                let at = self.start(name, Launch::default());
                self.arriving.push((at, Datum::Number(number)));
                return Ok(None);
            }
            ("add-visitor", _) => return Err("a visitor needs a name of its own, of 1 to 64 bytes".into()),
            ("as-peer", [peer, body @ Datum::Function(..)]) => {
                let at = self.running(peer)?;
                self.busy.insert(number as u64, at);
                self.call(at, "_run-for-test", vec![Datum::Number(number), body.clone()]);
                return Ok(None);
            }
            ("as-peer", _) => {
                return Err("`as-peer` takes a peer and a function, as in `fn() { . bell <- ring() }`".into());
            }
            ("set-lag", &[Datum::Number(lag @ 0.0..=MAX_LAG)]) => {
                self.faults.delay = lag.max(Faults::NONE.delay)
            }
            ("set-lag", _) => return Err(format!("a lag is from 0 to {MAX_LAG} seconds")),
            ("set-loss", &[Datum::Number(loss @ 0.0..=1.0)]) => self.faults.loss = loss,
            ("set-loss", _) => return Err("a loss is a share from 0 to 1, such as 0.2".into()),
            ("partition", side) => {
                let side: Vec<_> = side.iter().map(|peer| self.position(peer)).collect::<Result<_, _>>()?;
                self.sim.partition(&side);
            }
            ("heal", []) => self.sim.mend(),
            ("crash", [peer]) => self.crash(self.running(peer)?)?,
            ("take-printed", [peer]) => {
                return self.position(peer).map(|at| texts(&mut self.sim[at].record.printed));
            }
            ("take-errors", [peer]) => {
                return self.position(peer).map(|at| texts(&mut self.sim[at].record.errors));
            }
            _ => return Err(format!("a test cannot `{deed}`")),
        }
        self.sim.set_faults(self.faults);
        Ok(Some(Datum::Nil))
    }

    fn crash(&mut self, at: usize) -> Result<(), String> {
        if at == AUTHOR {
            return Err(
                "the test runs on the author's peer; `partition([me])` leaves the others without it".into()
            );
        }
        self.sim[at].crash();
        for (number, _) in self.busy.extract_if(.., |_, peer| *peer == at).collect::<Vec<_>>() {
            self.answer(Datum::Number(number as f64), Err(format!("{} has crashed", self.names[at])));
        }
        Ok(())
    }

    fn position(&self, peer: &Datum) -> Result<usize, String> {
        let found = self.names.iter().position(|name| matches!(peer, Datum::Text(it) if it == name));
        found.ok_or_else(|| format!("there is no peer {peer} in this test"))
    }

    fn running(&self, peer: &Datum) -> Result<usize, String> {
        let at = self.position(peer)?;
        if self.sim[at].is_running() { Ok(at) } else { Err(format!("{} has crashed", self.names[at])) }
    }
}
