//! `orbi check`: the errors and traps in kingdoms, and what a model, image or sound holds.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use goal_low::Datum;
use goal_syntax::Diagnostic;
use orbi_assets::{MAIN, Site};
use orbi_content::{Content, Gathered};
use orbi_kernel::{Checker, Source, SourceFile};
use orbi_term::printable;
use orbi_tools::Finding;
use serde_json::{Value, json};

use crate::kingdoms;
use orbi_peer::Failure;

/// Of the JSON. Within one, fields are only ever added.
const VERSION: u32 = 1;

#[derive(Default)]
struct Report {
    is_json: bool,
    color: bool,
    has_failed: bool,
    /// A test imports its kingdom, whose findings are told once.
    told: BTreeSet<String>,
    findings: Vec<Value>,
    assets: Vec<Value>,
}

pub(crate) fn run(paths: &[PathBuf], is_json: bool, color: bool) -> Result<(), Failure> {
    let (mut report, mut checker) = (Report { is_json, color, ..Report::default() }, None);
    for path in paths {
        let name = path.to_string_lossy();
        if path.is_dir() || !orbi_content::is_content(&name) {
            let checker = checker.get_or_insert_with(Checker::default);
            let source = report.kingdom(checker, path);
            kingdoms::tests_beside(path).iter().for_each(|test| _ = report.kingdom(checker, test));
            source.iter().filter(|_| Some(path) != paths.last()).for_each(|source| checker.admit(source));
        } else {
            report.asset(path, &name, paths.len() > 1)?;
        }
    }
    if is_json {
        let whole = json!({ "version": VERSION, "findings": report.findings, "assets": report.assets });
        writeln!(io::stdout(), "{whole:#}").or_else(Failure::of_output)?;
    }
    if report.has_failed { Err(Failure::default()) } else { Ok(()) }
}

impl Report {
    fn kingdom(&mut self, checker: &mut Checker, path: &Path) -> Option<Source> {
        let site = Site::find(path, self.color).inspect_err(|why| self.placeless(path, "error", why)).ok()?;
        let (source, unread) = site.gather(|_| None);
        let mut findings = orbi_tools::check(checker, &source, unread);
        findings.extend(orbi_tools::check_assets(&source, &site.folder));
        findings.sort_by_key(|it| (it.file, it.diagnostic.span.start));
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        for finding in findings {
            match finding.file {
                Some(at) => self.placed(folder, &source.files[at], &finding),
                None => self.placeless(path, "error", &finding.diagnostic.message),
            }
        }
        Some(source)
    }

    fn asset(&mut self, path: &Path, name: &str, is_titled: bool) -> Result<(), Failure> {
        let gathered = gather(path, name).inspect_err(|why| self.placeless(path, "error", why));
        let Ok(Gathered { content, warnings, .. }) = gathered else { return Ok(()) };
        warnings.iter().for_each(|warning| self.placeless(path, "warning", warning));
        if self.is_json {
            self.assets.push(json!({ "file": name, "holds": describe(&content), "clips": clips(&content) }));
            return Ok(());
        }
        clips(&content).iter().for_each(|clip| _ = writeln!(io::stderr(), "{}", printable(clip)));
        let title = if is_titled { format!("{}: ", printable(name)) } else { String::new() };
        writeln!(io::stdout(), "{title}{}", describe(&content)).or_else(Failure::of_output)
    }

    fn placed(&mut self, folder: &Path, SourceFile { path, text }: &SourceFile, finding: &Finding) {
        let (file, Diagnostic { message, span, hint }) = (folder.join(path), &finding.diagnostic);
        let file = file.strip_prefix(".").unwrap_or(&file).to_string_lossy();
        let [start, end] = [span.start, span.end].map(|offset| {
            let before = &text[..text.floor_char_boundary(offset as usize)];
            (goal_syntax::line_of(text, offset), before.chars().rev().take_while(|&c| c != '\n').count() + 1)
        });
        let (severity, shown) = match finding.trap {
            Some(_) => ("warning", finding.diagnostic.render_as_warning(&file, text, self.color)),
            None => ("error", finding.diagnostic.render(&file, text, self.color)),
        };
        let fields = json!({
            "severity": severity, "code": finding.trap, "message": message, "hint": hint, "file": file,
            "line": start.0, "column": start.1, "end_line": end.0, "end_column": end.1,
        });
        self.add(shown, fields);
    }

    fn placeless(&mut self, path: &Path, severity: &str, message: &str) {
        let fields = json!({ "severity": severity, "message": message, "file": path.to_string_lossy() });
        self.add(format!("{severity}: {}", printable(message)), fields);
    }

    fn add(&mut self, shown: String, fields: Value) {
        self.has_failed |= fields["severity"] == "error";
        if !self.told.insert(shown.clone()) {
            return;
        }
        match self.is_json {
            true => self.findings.push(fields),
            false => _ = writeln!(io::stderr(), "{shown}"),
        }
    }
}

/// A file in a kingdom is held to that kingdom's folder, as it will be when it runs.
fn gather(path: &Path, name: &str) -> Result<Gathered, String> {
    let home = Path::new(".").join(path.parent().unwrap_or(path)).canonicalize();
    let home = home.map_err(|error| format!("cannot load {name}: {error}"))?;
    let Some(kingdom) = home.ancestors().find(|folder| folder.join(MAIN).is_file()) else {
        return orbi_content::gather_chosen(path, name);
    };
    let file = home.join(path.file_name().unwrap_or_default());
    orbi_content::gather_as(kingdom, &file.strip_prefix(kingdom).unwrap_or(&file).to_string_lossy(), name)
}

fn describe(content: &Content) -> String {
    match content {
        Content::Model(model) => {
            let measure = model.measure();
            let [from, to] = measure.bounds.map(Datum::vector);
            let plural = if measure.triangles == 1 { "" } else { "s" };
            format!("{} triangle{plural}, from {from} to {to}", measure.triangles)
        }
        Content::Image(image) => format!("{} x {} pixels", image.width, image.height),
        Content::Sound(sound) => format!("{} s at {} Hz", seconds(sound.seconds()), sound.rate),
    }
}

/// An author needs their names.
fn clips(content: &Content) -> Vec<String> {
    let Content::Model(model) = content else { return Vec::new() };
    let line = |(name, length): (&str, f32)| {
        format!("clip {}: {} s", Datum::Text(name.into()), seconds(length.into()))
    };
    model.clips().map(line).collect()
}

fn seconds(length: f64) -> Datum {
    Datum::Number((length * 1000.0).round() / 1000.0)
}
