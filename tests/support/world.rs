//! A world of one test's own, and a folder for its files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{ORBI, Peer};

pub(crate) struct World {
    pub(crate) name: String,
    folder: TempDir,
    program: PathBuf,
}

impl World {
    pub(crate) fn new() -> Self {
        let folder = TempDir::with_prefix("orbi-test-").unwrap();
        Self {
            name: folder.path().file_name().unwrap().to_str().unwrap().into(),
            folder,
            program: ORBI.into(),
        }
    }

    /// Its peers run a copy of `program`, which no later build can change.
    #[allow(dead_code, reason = "the benchmark uses it")]
    pub(crate) fn with_copy_of(program: &Path) -> Self {
        let world = Self::new();
        let copy = world.path("orbi");
        fs::copy(program, &copy).unwrap_or_else(|error| panic!("cannot copy {}: {error}", program.display()));
        Self { program: copy, ..world }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Where the peer `name` saves this world.
    pub(crate) fn save_of(&self, name: &str) -> PathBuf {
        self.path(&format!("data/{name}/worlds/{}", orbi_store::file_name(&self.name)))
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// `orbi` in this folder, away from the user's own display, speakers and data. `arguments` are split at spaces.
    pub(crate) fn orbi(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments.split_whitespace()).current_dir(self.folder.path());
        command.env("HOME", self.path("home")).env("XDG_DATA_HOME", self.path("home/data"));
        command.env("PULSE_SERVER", format!("unix:{}", self.path("pulse").display()));
        command.env_remove("PULSE_RUNTIME_PATH").env_remove("XDG_RUNTIME_DIR");
        for variable in ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET", "NO_COLOR"] {
            command.env_remove(variable);
        }
        command
    }

    /// A peer of this world that will try to open a window.
    pub(crate) fn windowed(&self, name: &str, arguments: &str) -> Command {
        self.orbi(&format!("{arguments} --world {} --name {name} --data data/{name}", self.name))
    }

    pub(crate) fn headless(&self, name: &str, arguments: &str) -> Command {
        self.windowed(name, &format!("{arguments} --headless"))
    }

    #[track_caller]
    pub(crate) fn author(&self, name: &str, source: &str) -> Peer {
        self.write(&format!("land_of_{name}.goal"), source);
        let peer = Peer::start(&mut self.headless(name, &format!("run land_of_{name}.goal")));
        peer.until("true", "true");
        peer
    }

    #[track_caller]
    pub(crate) fn visitor(&self, name: &str, sees: &str) -> Peer {
        let peer = Peer::start(&mut self.headless(name, "join"));
        peer.until_it_holds(sees);
        peer
    }

    /// A peer with an empty kingdom, once it answers.
    #[track_caller]
    pub(crate) fn newcomer(&self, name: &str) -> Peer {
        let peer = Peer::start(&mut self.headless(name, "join"));
        peer.until("true", "true");
        peer
    }
}
