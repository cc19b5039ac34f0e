//! One tiny script for each rule of Goal. Each runs twice, the second time preempted wherever it can be.
//!
//! ```text
//! # expect: TEXT         the next line that it prints
//! # expect error: TEXT   it fails, with TEXT in the message
//! # args: --ticks N      it ends after N ticks
//! ```
//!
//! Each script in `messages` fails with the text beside it. `UPDATE_EXPECT=1` writes those texts anew.

mod formatting;
mod manual;
mod reference;

use std::path::{Path, PathBuf};
use std::{env, fs};

use orbi_kernel::{Exec, Source};
use orbi_proc::Term;

const SLIVERS: [Option<i64>; 2] = [None, Some(1)];

#[derive(Default)]
struct Output {
    lines: Vec<String>,
    errors: String,
}

impl Term for Output {
    fn print(&mut self, line: &str) {
        self.lines.extend(line.split('\n').map(String::from));
    }

    fn value(&mut self, _: &str) {}

    fn notice(&mut self, text: &str) {
        self.error(text);
    }

    fn error(&mut self, rendered: &str) {
        self.errors.extend([rendered, "\n"]);
    }

    fn ready(&mut self) {}

    fn completions(&mut self, _: u64, _: usize, _: Vec<String>) {}
}

struct Script {
    path: PathBuf,
    text: String,
}

impl Script {
    fn all_in(topic: &str) -> Vec<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language").join(topic);
        let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "goal"));
        paths.sort();
        assert!(!paths.is_empty(), "{topic} has no scripts");
        paths.into_iter().map(|path| Self { text: fs::read_to_string(&path).unwrap(), path }).collect()
    }

    fn name(&self) -> &str {
        self.path.file_name().unwrap().to_str().unwrap()
    }

    fn comments(&self, marker: &str) -> Vec<&str> {
        self.text.lines().filter_map(|line| Some(line.split_once(marker)?.1)).collect()
    }

    /// Whether it succeeded, and what it wrote.
    fn run(&self, sliver: Option<i64>) -> (bool, Output) {
        let ticks = self.comments("# args: ").first().map(|args| {
            args.strip_prefix("--ticks ").and_then(|ticks| ticks.parse().ok()).expect("`--ticks N`")
        });
        let read = |path: &str| match path == self.name() {
            true => Ok(self.text.clone().into_bytes()),
            false => fs::read(self.path.with_file_name(path)).map_err(|cause| cause.to_string()),
        };
        let mut output = Output::default();
        let site = orbi_assets::Site::new(self.path.with_file_name("."), "script.goal".into(), false);
        let mut depot = orbi_assets::Depot::new(vec![site], None);
        let succeeded = match Source::gather("script", self.name(), read) {
            (source, errors) if errors.is_empty() => {
                orbi_kernel::exec(source, Exec { ticks, color: false, sliver }, &mut output, &mut depot)
            }
            (_, errors) => {
                errors.iter().for_each(|error| output.error(&error.render(false)));
                false
            }
        };
        (succeeded, output)
    }

    fn fault(&self, sliver: Option<i64>) -> Option<String> {
        let (expected, failures) = (self.comments("# expect: "), self.comments("# expect error: "));
        let (succeeded, Output { lines, errors }) = self.run(sliver);
        // A message quotes its line, and so the very comment that is looked for.
        let said: Vec<_> = errors.lines().filter(|line| !line.contains("# expect")).collect();
        let is_said = |text: &&str| said.iter().any(|line| line.contains(text));
        let holds = lines == expected && succeeded == failures.is_empty() && failures.iter().all(is_said);
        let name = self.name();
        (!holds).then(|| {
            format!(
                "{name}, sliver {sliver:?}:\nprinted  {lines:?}\nexpected {expected:?} {failures:?}\n{errors}"
            )
        })
    }
}

fn check(topic: &str) {
    let scripts = Script::all_in(topic);
    for script in &scripts {
        assert!(script.text.contains("# expect"), "{} expects nothing", script.name());
    }
    assert_all_hold(&scripts);
}

fn assert_all_hold(scripts: &[Script]) {
    let faults =
        scripts.iter().filter_map(|script| SLIVERS.into_iter().find_map(|sliver| script.fault(sliver)));
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

macro_rules! topics {
    ($($topic:ident),*) => {
        $(#[test]
        fn $topic() {
            check(stringify!($topic));
        })*
    };
}

topics!(
    text, values, places, statements, functions, frames, daemons, time, imports, collector, components,
    limits
);
topics!(acting);
topics!(library);
topics!(panels);
topics!(physics);
topics!(rules);
topics!(solids);

#[test]
fn messages() {
    let mut faults = Vec::new();
    for script in Script::all_in("messages") {
        let (name, snapshot) = (script.name(), script.path.with_extension("stderr"));
        for sliver in SLIVERS {
            let (succeeded, Output { errors, .. }) = script.run(sliver);
            assert!(
                !succeeded && errors.contains(&format!("{name}:")),
                "{name} must fail at a line:\n{errors}"
            );
            if sliver.is_none() && env::var_os("UPDATE_EXPECT").is_some() {
                fs::write(&snapshot, &errors).unwrap();
            }
            if !fs::read_to_string(&snapshot).is_ok_and(|expected| expected == errors) {
                faults.push(errors);
                break;
            }
        }
    }
    assert!(faults.is_empty(), "these have changed; UPDATE_EXPECT=1 accepts them:\n{}", faults.join("\n"));
}
