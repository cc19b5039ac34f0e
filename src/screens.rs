//! `orbi screen`, and `--wall`.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use std::{env, thread};

use orbi_peer::{Failure, PeerFlags, scope_of, world_key};
use orbi_wall::{Conductor, Layout};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::ScreenFlags;

pub(crate) fn conductor(layout: &Path, flags: &PeerFlags) -> Result<Conductor, Failure> {
    let (layout, key) =
        (Layout::read(layout).map_err(Failure::new)?, flags.key.as_deref().map(world_key).transpose()?);
    Conductor::bind(layout, flags.scope(), key).map_err(Failure::new)
}

pub(crate) fn run(file: &Path, names: &[String], flags: &ScreenFlags) -> Result<(), Failure> {
    let layout = Layout::read(file).map_err(Failure::new)?;
    let key = flags.key.as_deref().map(world_key).transpose()?;
    let screens = layout.pick(names).map_err(Failure::new)?;
    let [screen] = screens[..] else {
        return run_each(file, screens.iter().map(|it| it.name.as_str()), flags);
    };

    let (is_stopped, start) = (Arc::new(AtomicBool::new(false)), Instant::now());
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, is_stopped.clone()).map_err(Failure::to_start)?;
    }
    if flags.guest {
        let is_stopped = is_stopped.clone();
        thread::spawn(move || {
            is_stopped.store(io::copy(&mut io::stdin(), &mut io::sink()).is_ok(), Ordering::Relaxed)
        });
    }
    let must_end =
        || is_stopped.load(Ordering::Relaxed) || flags.lifetime.is_some_and(|it| it <= start.elapsed());
    let say = |text: &str| _ = writeln!(io::stderr(), "{}: {}", screen.name, orbi_term::printable(text));
    let scope = scope_of(flags.lan, flags.interface.as_deref());
    orbi_wall::show(&layout, screen, scope, key, must_end, say).map_err(Failure::new)
}

/// A process has one window. Each ends with this one, since its input does.
fn run_each<'a>(
    file: &Path,
    names: impl Iterator<Item = &'a str>,
    flags: &ScreenFlags,
) -> Result<(), Failure> {
    let start = |name| {
        let mut command = Command::new(env::current_exe()?);
        command.args(["screen", "--guest"]).args(flags.lan.then_some("--lan"));
        command.args(flags.interface.iter().map(|it| format!("--interface={it}")));
        command.args(flags.lifetime.map(|it| format!("--for={}", it.as_secs_f64())));
        command.args(flags.key.iter().flat_map(|key| ["--key".as_ref(), key.as_os_str()]));
        let mut child = command.arg("--").arg(file).arg(name).stdin(Stdio::piped()).spawn()?;
        Ok((child.stdin.take(), child))
    };
    let mut children = names.map(start).collect::<io::Result<Vec<_>>>().map_err(Failure::to_start)?;
    let failures =
        children.iter_mut().map(|it| it.1.wait()).filter(|it| !it.as_ref().is_ok_and(|it| it.success()));
    if failures.count() == 0 { Ok(()) } else { Err(Failure::default()) }
}
