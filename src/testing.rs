//! `orbi test`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use orbi_assets::Site;
use orbi_kernel::{Checker, Source};
use orbi_term::printable;
use orbi_tools::testing::{self, Options, Outcome, SUFFIX};

use crate::cli::TestFlags;
use crate::kingdoms;
use orbi_peer::Failure;

/// Lines of a failed test's output that are shown, the latest.
const PRINTED_SHOWN: usize = 40;

pub(crate) fn run(paths: &[PathBuf], flags: &TestFlags, color: bool) -> Result<(), Failure> {
    let files = paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let options = Options { seed: flags.seed, timeout: flags.timeout.as_secs_f64().min(1e9) };
    let (mut checker, mut passed, mut failed) = (Checker::default(), 0, 0);
    // A reader that has left does not change the status.
    let say = |line: String| _ = writeln!(io::stdout(), "{line}");
    for file in &files {
        let shown = file.strip_prefix(".").unwrap_or(file).to_string_lossy();
        let shown = printable(&shown);
        let Ok((site, source)) = load(file, &mut checker, color).inspect_err(Failure::report) else {
            say(format!("FAIL  {shown} does not compile"));
            failed += 1;
            continue;
        };
        for name in testing::names(&source)
            .iter()
            .filter(|it| flags.only.as_ref().is_none_or(|only| it.contains(only)))
        {
            let Outcome { errors, printed, seconds } = testing::run(&site, &source, name, options);
            say(format!(
                "{}  {shown}: {name} ({seconds:.1} s)",
                if errors.is_empty() { "ok  " } else { "FAIL" }
            ));
            *(if errors.is_empty() { &mut passed } else { &mut failed }) += 1;
            let printed =
                printed[printed.len().saturating_sub(PRINTED_SHOWN)..].iter().filter(|_| !errors.is_empty());
            printed
                .chain(&errors)
                .flat_map(|text| text.lines())
                .for_each(|line| say(format!("      {}", printable(line))));
        }
    }
    if passed + failed == 0 {
        let which = flags.only.as_ref().map(|only| format!(" whose name holds {only:?}")).unwrap_or_default();
        return Err(Failure::new(format!(
            "there is no test{which}: a test is a `fn test-name()` in a {SUFFIX} file"
        )));
    }
    say(format!("{passed} passed, {failed} failed, with --seed {}", flags.seed));
    if failed == 0 { Ok(()) } else { Err(Failure::default()) }
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>, Failure> {
    if path.is_dir() {
        return kingdoms::search(path, SUFFIX, usize::MAX);
    }
    let beside = kingdoms::tests_beside(path);
    Ok(if beside.is_empty() { vec![path.into()] } else { beside })
}

/// The kingdom keeps the name that it has when it runs.
fn load(file: &Path, checker: &mut Checker, color: bool) -> Result<(Site, Source), Failure> {
    let mut site = Site::find(file, color).map_err(Failure::new)?;
    let (mut source, mut errors) = site.gather(|_| None);
    if let Some(tested) = source.files.get(1).filter(|_| site.main.ends_with(SUFFIX)) {
        site.name = Site::new(site.folder.clone(), tested.path.clone(), color).name;
        source.name.clone_from(&site.name);
    }
    if errors.is_empty() {
        errors = checker.check(&source);
    }
    if errors.is_empty() {
        Ok((site, source))
    } else {
        Err(Failure(errors.iter().map(|it| it.render(color)).collect()))
    }
}
