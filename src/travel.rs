//! Going from one world to another. A peer's threads, sockets and window all belong to one world, so the program
//! begins again.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use crate::cli::SeatFlags;
use orbi_peer::Failure;

/// Becomes `orbi join` of that world, under the same name and on the same network. The key and the links
/// belong to the world that is left. Returns only if it cannot.
pub(crate) fn visit(world: &str, flags: &SeatFlags) -> Result<(), Failure> {
    let cannot = |cause| Failure::new(format!("cannot go to the world {world:?}: {cause}"));
    let mut command = Command::new(env::current_exe().map_err(cannot)?);
    command.arg("join").args(flags.network_and_picture()).args(flags.mute.then_some("--mute"));
    let options = [
        ("--world=", Some(world.into())),
        ("--name=", flags.peer.name.clone().map(OsString::from)),
        ("--data=", flags.peer.data.clone().map(OsString::from)),
    ];
    // Joined by `=`, a stranger's name for a world cannot pass for a flag.
    command.args(
        options.into_iter().filter_map(|(flag, value)| Some(OsString::from_iter([flag.into(), value?]))),
    );
    #[cfg(unix)]
    let cause = std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    let cause = match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(cause) => cause,
    };
    Err(cannot(cause))
}
