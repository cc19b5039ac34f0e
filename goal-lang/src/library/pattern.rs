//! A compiled regular expression, and searches that count their work.
//!
//! One search is linear, but it may read far past its match, so that finding every match is quadratic.
//! The `regex` crate does not tell how far it read. So its lazy DFA is stepped here byte by byte, to find
//! where the match ends, and its Pike VM then finds the groups within that.

use std::cell::RefCell;
use std::rc::Rc;

use regex_automata::Input;
use regex_automata::hybrid::dfa::{self, DFA};
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::nfa::thompson::{self, NFA, State};
use regex_automata::util::captures::Captures;
use regex_syntax::hir::{Hir, HirKind};

use super::Call;
use super::limits::{
    MAX_CASELESS_CLASSES, MAX_PATTERN, MAX_PATTERN_DEPTH, MAX_PATTERN_MEMORY, MAX_PATTERN_STEPS,
};
use crate::error::{Error, Result};

/// Patterns kept compiled. Fuel is the same with or without one, so that a run can be repeated.
const KEPT: usize = 16;

/// Steps for starting a search and handing over its match.
const SEARCH: usize = 64;

thread_local! {
    /// The last used comes last.
    static RECENT: RefCell<Vec<Rc<Pattern>>> = const { RefCell::new(Vec::new()) };
}

struct Pattern {
    source: String,
    ends: DFA,
    groups: PikeVM,
    caches: RefCell<(dfa::Cache, pikevm::Cache)>,
    /// The steps that one byte may take.
    weight: usize,
    /// The bytes that some part of it can match.
    takes: [bool; 256],
}

impl Pattern {
    fn get(source: &str) -> std::result::Result<Rc<Self>, String> {
        RECENT.with_borrow_mut(|recent| {
            let pattern = match recent.iter().position(|pattern| pattern.source == source) {
                Some(at) => recent.remove(at),
                None => Rc::new(Self::compile(source)?),
            };
            if recent.len() == KEPT {
                recent.remove(0);
            }
            recent.push(pattern.clone());
            Ok(pattern)
        })
    }

    fn compile(source: &str) -> std::result::Result<Self, String> {
        if source.len() > MAX_PATTERN {
            return Err(format!("it may hold at most {MAX_PATTERN} bytes"));
        } else if caseless_classes(source) > MAX_CASELESS_CLASSES {
            return Err(format!("with `(?i)` it may hold at most {MAX_CASELESS_CLASSES} classes"));
        }
        let mut parser = regex_syntax::ParserBuilder::new().nest_limit(MAX_PATTERN_DEPTH).build();
        let tree = parser.parse(source).map_err(|error| explain(&error))?;
        let too_large = || format!("compiled, it may take at most {} MiB", MAX_PATTERN_MEMORY >> 20);
        let nfa = NFA::compiler()
            .configure(thompson::Config::new().nfa_size_limit(Some(MAX_PATTERN_MEMORY)))
            .build_from_hir(&tree)
            .map_err(|_| too_large())?;
        // The Pike VM keeps each group's two ends, for each state, twice.
        let slots = nfa.group_info().slot_len();
        if nfa.states().len() * slots > MAX_PATTERN_MEMORY / 8 {
            return Err(too_large());
        }
        let config = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
        let ends = DFA::builder().configure(config).build_from_nfa(nfa.clone()).map_err(|_| too_large())?;
        let takes = bytes_taken(&nfa);
        let groups = PikeVM::new_from_nfa(nfa).map_err(|cause| cause.to_string())?;
        let caches = RefCell::new((ends.create_cache(), groups.create_cache()));
        Ok(Self {
            source: source.into(),
            ends,
            groups,
            caches,
            takes,
            weight: size(&tree).saturating_mul(1 + slots / 32),
        })
    }

    /// Where the first match ends, and how many bytes were read. `None` if the DFA cannot tell: it knows
    /// `\b` only among ASCII.
    fn end(&self, input: &Input<'_>, most: usize) -> Option<(Option<usize>, usize)> {
        let cache = &mut self.caches.borrow_mut().0;
        let (mut state, mut end) = (self.ends.start_state_forward(cache, input).ok()?, None);
        let rest = &input.haystack()[input.start()..];
        for (read, &byte) in rest.iter().enumerate() {
            state = self.ends.next_state(cache, state, byte).ok().filter(|state| !state.is_quit())?;
            if state.is_dead() || read > most {
                return Some((end, read));
            } else if state.is_match() {
                // A state tells of a match one byte late.
                end = Some(input.start() + read);
            }
        }
        let is_match = self.ends.next_eoi_state(cache, state).ok()?.is_match();
        Some((if is_match { Some(input.end()) } else { end }, rest.len()))
    }
}

fn bytes_taken(nfa: &NFA) -> [bool; 256] {
    let mut takes = [false; 256];
    for state in nfa.states() {
        let transitions = match state {
            // Only the loop that looks for a place to start takes every byte.
            State::ByteRange { trans } if (trans.start, trans.end) != (0, 255) => std::slice::from_ref(trans),
            State::Sparse(sparse) => &sparse.transitions,
            State::Dense(_) => return [true; 256],
            _ => continue,
        };
        transitions.iter().for_each(|it| takes[it.start.into()..=it.end.into()].fill(true));
    }
    takes
}

/// No fewer than the classes that the parser will fold.
fn caseless_classes(source: &str) -> usize {
    let sets_flag = |rest: &str| rest.chars().take_while(|c| "imsuxRU-".contains(*c)).any(|c| c == 'i');
    // In verbose mode, spaces and comments may stand within `(?i)` itself.
    let is_verbose = |rest: &str| rest.chars().take_while(char::is_ascii_alphabetic).any(|c| c == 'x');
    let mut flags = source.split("(?").skip(1);
    if !flags.any(|rest| sets_flag(rest) || is_verbose(rest) && source.contains('i')) {
        return 0;
    }
    ["[", "\\p", "\\P", "&&", "--", "~~"].iter().map(|mark| source.matches(mark).count()).sum()
}

/// About how many states can be live at once. It recurses no deeper than the parser allowed.
fn size(tree: &Hir) -> usize {
    let own = match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        _ => 1,
    };
    let times = match tree.kind() {
        HirKind::Repetition(repeat) => repeat.max.unwrap_or(repeat.min).max(1) as usize,
        _ => 1,
    };
    tree.kind().subs().iter().map(size).fold(own, usize::saturating_add).saturating_mul(times)
}

fn explain(error: &regex_syntax::Error) -> String {
    let (cause, span) = match error {
        regex_syntax::Error::Parse(error) => (error.kind().to_string(), error.span()),
        regex_syntax::Error::Translate(error) => (error.kind().to_string(), error.span()),
        _ => return error.to_string(),
    };
    format!("{cause}, at column {}", span.start.column)
}

/// The matches of a call's second argument in its first, from left to right.
pub(super) struct Search<'a> {
    pub(super) text: &'a str,
    pattern: Rc<Pattern>,
    from: usize,
    last_end: Option<usize>,
    steps: usize,
}

impl<'a> Search<'a> {
    pub(super) fn new(call: &mut Call<'a>) -> Result<Self> {
        let (text, source) = (call.text(0)?, call.text(1)?);
        let pattern = Pattern::get(source).map_err(|cause| {
            call.vm.charge(MAX_PATTERN_MEMORY / 8);
            Error::new(format!("`{}` cannot use `pattern`: {cause}", call.name()))
        })?;
        let states = pattern.groups.get_nfa().states().len();
        call.vm.charge(16 * source.len() + 4 * states + 2_000 * caseless_classes(source));
        Ok(Self { text, pattern, from: 0, last_end: None, steps: 0 })
    }

    pub(super) fn skip_to(&mut self, byte: usize) {
        self.from = byte;
    }

    pub(super) fn spend(&mut self, call: &mut Call<'_>, steps: usize) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        call.vm.charge(steps.min(MAX_PATTERN_STEPS));
        if self.steps > MAX_PATTERN_STEPS {
            let name = call.name();
            return Err(Error::new(format!(
                "`{name}` has too much to do for this `text` and `pattern`: the limit is {MAX_PATTERN_STEPS} steps"
            ))
            .with_hint("search a line at a time, or use a simpler pattern"));
        }
        Ok(())
    }

    /// Fills in the first match from here on, and gives the end of the part that was searched.
    fn search(&mut self, call: &mut Call<'_>, found: &mut Captures) -> Result<usize> {
        let (pattern, text, from) = (self.pattern.clone(), self.text, self.from);
        let input = Input::new(text).range(from..);
        let steps = |read: usize| (read + 1).saturating_mul(pattern.weight).saturating_add(SEARCH);
        let mut groups = |end| {
            let cache = &mut pattern.caches.borrow_mut().1;
            pattern.groups.search(cache, &input.clone().range(from..end), found);
            found.get_match().map_or(end, |it| it.end())
        };
        if let Some((end, read)) = pattern.end(&input, MAX_PATTERN_STEPS / pattern.weight) {
            self.spend(call, steps(read))?;
            return Ok(end.map_or(text.len(), groups));
        }
        // The Pike VM works alone. It may read all the rest, but past a match only as far as it takes bytes.
        if steps(text.len() - from) > MAX_PATTERN_STEPS {
            self.spend(call, steps(text.len() - from))?;
        }
        let end = groups(text.len());
        let beyond = text.as_bytes()[end..].iter().take_while(|&&byte| pattern.takes[usize::from(byte)]);
        self.spend(call, steps(end - from + beyond.count()))?;
        Ok(end)
    }

    /// An empty match right after another match does not count.
    pub(super) fn next(&mut self, call: &mut Call<'_>) -> Result<Option<Captures>> {
        while self.from <= self.text.len() {
            let mut found = self.pattern.groups.create_captures();
            self.from = self.search(call, &mut found)?;
            // With none, the text has ended, or the DFA's match was empty and within a character.
            let matched = found.get_match();
            if matched.is_none_or(|it| it.is_empty()) {
                self.from = self.text.ceil_char_boundary(self.from + 1).max(self.from + 1);
            }
            if let Some(matched) = matched.filter(|it| !it.is_empty() || Some(it.end()) != self.last_end) {
                self.last_end = Some(matched.end());
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}
