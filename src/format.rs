//! `orbi fmt`.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use orbi_term::printable;

use crate::kingdoms;
use orbi_peer::Failure;

pub(crate) fn run(paths: &[PathBuf], only_checks: bool, color: bool) -> Result<(), Failure> {
    Failure::of_all(paths.iter().map(|path| match path.is_dir() {
        _ if path == "-" => filter(only_checks, color),
        true => Failure::of_all(
            kingdoms::search(path, ".goal", usize::MAX)?.iter().map(|it| rewrite(it, only_checks, color)),
        ),
        false => rewrite(path, only_checks, color),
    }))
}

fn filter(only_checks: bool, color: bool) -> Result<(), Failure> {
    let (mut bytes, name) = (Vec::new(), "standard input");
    let read = io::stdin().take(2 * goal_syntax::MAX_SOURCE as u64 + 3).read_to_end(&mut bytes);
    read.map_err(|why| Failure::new(format!("cannot read {name}: {why}")))?;
    match formatted(&bytes, name, color)? {
        text if only_checks => {
            if text.as_bytes() == bytes {
                Ok(())
            } else {
                differs(name)
            }
        }
        text => io::stdout().write_all(text.as_bytes()).or_else(Failure::of_output),
    }
}

fn rewrite(path: &Path, only_checks: bool, color: bool) -> Result<(), Failure> {
    let name = path.to_string_lossy();
    let bytes =
        orbi_assets::read_file(path).map_err(|why| Failure::new(format!("cannot read {name}: {why}")))?;
    match formatted(&bytes, &name, color)? {
        text if text.as_bytes() == bytes => Ok(()),
        _ if only_checks => differs(&name),
        text => replace(path, &text).map_err(|why| Failure::new(format!("cannot write {name}: {why}"))),
    }
}

fn differs(name: &str) -> Result<(), Failure> {
    writeln!(io::stdout(), "{}", printable(name)).or_else(Failure::of_output).and(Err(Failure::default()))
}

fn formatted(bytes: &[u8], name: &str, color: bool) -> Result<String, Failure> {
    let text =
        goal_syntax::decode(bytes).map_err(|why| Failure::new(format!("cannot read {name}: {why}")))?;
    goal_syntax::format(&text)
        .map_err(|errors| Failure(errors.iter().map(|it| it.render(name, &text, color)).collect()))
}

/// Whole or not at all, through any link, and with the permissions that it had.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    let metadata = fs::metadata(&path)?;
    if metadata.permissions().readonly() || !metadata.is_file() {
        return Err(io::Error::other(if metadata.is_file() {
            "it is read-only"
        } else {
            "it is not a file"
        }));
    }
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(metadata.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&path).map(drop).map_err(|failed| failed.error)
}
