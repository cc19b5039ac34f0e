//! All that is wrong with a kingdom, or may be.

use std::collections::BTreeSet;
use std::path::Path;

use goal_lang::Error;
use goal_syntax::Diagnostic;
use orbi_kernel::{Checker, NamedFile, Source};

use crate::index::Index;
use crate::traps;

pub struct Finding {
    /// Its position among the kingdom's files. An error in reading the first has none.
    pub file: Option<usize>,
    pub diagnostic: Diagnostic,
    /// A warning's name. An error has none.
    pub trap: Option<&'static str>,
}

impl Finding {
    fn of_error(error: &Error, source: &Source) -> Self {
        let place = error.place();
        let (span, hint) = (place.map(|it| it.span).unwrap_or_default(), error.hint().map(String::from));
        let file = place.and_then(|place| source.files.iter().position(|it| it.path == place.source.name));
        Self { file, diagnostic: Diagnostic { message: error.message().into(), span, hint }, trap: None }
    }
}

/// `unread` are the errors of gathering `source`.
pub fn check(checker: &mut Checker, source: &Source, unread: Vec<Error>) -> Vec<Finding> {
    let mut errors = if source.files.is_empty() { Vec::new() } else { checker.check(source) };
    // The compiler knows only that a file is missing, and not why.
    let spot = |error: &Error| error.place().map(|place| (place.source.name.clone(), place.span.start));
    errors.retain(|error| unread.iter().all(|it| spot(it) != spot(error)));
    let errors = unread.iter().chain(&errors).map(|error| Finding::of_error(error, source));
    errors.chain(traps::find(&Index::new(&source.files))).collect()
}

/// Reads the assets that the source gives outright.
pub fn check_assets(source: &Source, folder: &Path) -> Vec<Finding> {
    let mut seen = BTreeSet::new();
    let named = orbi_kernel::named_files(source).into_iter().filter(|it| seen.insert(it.name.clone()));
    let failed = named.filter_map(|NamedFile { name, place }| {
        Some(Finding::of_error(&Error::new(orbi_content::gather(folder, &name).err()?).at(place), source))
    });
    failed.collect()
}
