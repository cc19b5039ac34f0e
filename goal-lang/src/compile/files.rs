//! The files of one load, and which `import` runs which.

use std::rc::Rc;

use goal_syntax::ast::{Module, Span, StmtKind};

use super::MAX_ERRORS;
use crate::error::{Error, Place, Result, Source};

pub(super) struct File {
    pub(super) source: Rc<Source>,
    pub(super) module: Module,
    /// The imports that are the first to reach their file, with that file's position.
    pub(super) imports: Vec<(Span, usize)>,
}

impl File {
    /// The lines of comment that stand right above a declaration, as one text.
    pub(super) fn comment_above(&self, span: Span) -> Option<String> {
        let before = self.source.text.get(..span.start as usize)?.strip_suffix('\n')?;
        let mut lines: Vec<_> =
            before.rsplit('\n').map_while(|line| line.strip_prefix('#')).map(str::trim).collect();
        lines.reverse();
        (!lines.is_empty()).then(|| lines.join(" "))
    }
}

/// The paths, from the kingdom's folder, that `source` imports, each with its place.
pub fn imports(source: &Rc<Source>) -> Result<Vec<(String, Place)>> {
    if !source.text.contains("import") {
        return Ok(Vec::new());
    }
    imports_of(source, &goal_syntax::parse(&source.text).0)
}

/// The top-level names that `sources` declare, in order. It only parses, and passes over errors.
pub fn declared_names(sources: &[Rc<Source>]) -> Vec<String> {
    let statements = sources.iter().flat_map(|source| goal_syntax::parse(&source.text).0.body);
    statements.filter_map(|stmt| Some(stmt.declared_name()?.text.to_string())).collect()
}

fn imports_of(source: &Rc<Source>, module: &Module) -> Result<Vec<(String, Place)>> {
    let mut found = Vec::new();
    for stmt in &module.body {
        let StmtKind::Import { path } = &stmt.kind else { continue };
        let place = Place { source: source.clone(), span: stmt.span };
        let outside = || {
            Error::new(format!("cannot import \"{path}\": it is outside the kingdom's folder"))
                .at(place.clone())
        };
        if path.starts_with(['/', '\\']) || path.contains(':') {
            return Err(outside());
        }
        let mut parts: Vec<_> = source.name.split('/').collect();
        parts.pop();
        for part in path.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().ok_or_else(outside)?),
                part => parts.push(part),
            }
        }
        found.push((parts.join("/"), place));
    }
    Ok(found)
}

pub(super) fn parse(sources: &[Rc<Source>]) -> std::result::Result<Vec<File>, Vec<Error>> {
    let (mut files, errors) = parse_leniently(sources);
    if !errors.is_empty() {
        return Err(errors);
    }
    link(&mut files).map_err(|error| vec![error])?;
    Ok(files)
}

/// What can be made out of each file, and the syntax errors.
pub(super) fn parse_leniently(sources: &[Rc<Source>]) -> (Vec<File>, Vec<Error>) {
    let mut errors = Vec::new();
    let mut files = Vec::new();
    for source in sources {
        let (module, diagnostics) = goal_syntax::parse(&source.text);
        errors.extend(diagnostics.into_iter().map(|diagnostic| Error::from_syntax(diagnostic, source)));
        files.push(File { source: source.clone(), module, imports: Vec::new() });
    }
    errors.truncate(MAX_ERRORS);
    (files, errors)
}

/// Whether a compile error may be no more than the result of a syntax error: it is on the same line, or about a name
/// that such a line may have meant to declare. After an unmatched bracket, nothing is where its author meant it.
pub(super) fn may_follow_from(error: &Error, syntax_errors: &[Error]) -> bool {
    let Some(place) = error.place() else { return false };
    syntax_errors.iter().filter_map(|it| Some((it.message(), it.place()?))).any(|(message, fault)| {
        let is_unmatched = message.ends_with("` is never closed") || message.ends_with("` closes nothing");
        let line = fault.source.text.split('\n').nth(fault.line() - 1).unwrap_or_default();
        let is_same_file = Rc::ptr_eq(&fault.source, &place.source);
        is_same_file && (fault.line() == place.line() || is_unmatched)
            || line.split(|c| !goal_syntax::is_name_char(c)).any(|word| word == place.text())
    })
}

/// Follows the imports in the order that they will run.
pub(super) fn link(files: &mut [File]) -> Result<()> {
    if files.is_empty() {
        return Err(Error::new("there is no source to load"));
    }
    let mut reached = vec![false; files.len()];
    reached[0] = true;
    let mut open = vec![(0, imports_of(&files[0].source, &files[0].module)?.into_iter())];
    while let Some((from, imports)) = open.last_mut() {
        let Some((path, place)) = imports.next() else {
            open.pop();
            continue;
        };
        let Some(to) = files.iter().position(|file| file.source.name == path) else {
            let error = Error::new(format!("cannot import \"{path}\" here")).at(place);
            return Err(error.with_hint("only a kingdom's files can import one another"));
        };
        if !std::mem::replace(&mut reached[to], true) {
            files[*from].imports.push((place.span, to));
            open.push((to, imports_of(&files[to].source, &files[to].module)?.into_iter()));
        }
    }
    Ok(())
}
