//! The other peers of `--peers`: processes that share this one's terminal, and leave nothing behind.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};
use std::{env, thread};

use orbi_term::{Relay, Remote};
use tempfile::TempDir;

use crate::cli::SeatFlags;

/// How long they have to say goodbye.
const FAREWELL: Duration = Duration::from_secs(3);

/// Dropping it ends them.
pub(crate) struct Guests {
    all: Vec<(String, Child)>,
    inputs: Arc<Mutex<Vec<(String, ChildStdin)>>>,
    echoes: Vec<thread::JoinHandle<()>>,
    data: Option<TempDir>,
}

impl Guests {
    pub(crate) fn start(count: u8, flags: &SeatFlags) -> io::Result<Self> {
        let data = (count > 0).then(|| TempDir::with_prefix("orbi-guests-")).transpose()?;
        let mut guests = Self { all: Vec::new(), inputs: Arc::default(), echoes: Vec::new(), data };
        for (name, data) in
            (1..=count).map(|number| format!("guest-{number}")).zip(guests.data.iter().cycle())
        {
            let mut command = Command::new(env::current_exe()?);
            command.args([
                "join",
                "--guest",
                "--mute",
                "--name",
                &name,
                &format!("--world={}", flags.peer.world),
            ]);
            command.arg("--data").arg(data.path().join(&name)).args(flags.network_and_picture());
            command.args(flags.peer.key.iter().flat_map(|key| ["--key".as_ref(), key.as_os_str()]));
            command.args(flags.peer.ways_out().map(|address| format!("--connect={address}")));
            command.args(flags.headless.then_some("--headless"));
            // Ctrl-C is for the host's own line.
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            let mut child =
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            guests.inputs.lock().unwrap().extend(child.stdin.take().map(|input| (name.clone(), input)));
            guests.all.push((name, child));
        }
        Ok(guests)
    }

    pub(crate) fn relay(&self) -> Relay {
        let inputs: Weak<_> = Arc::downgrade(&self.inputs);
        Box::new(move |guest, line| {
            let inputs = inputs.upgrade().unwrap_or_default();
            let mut inputs = inputs.lock().unwrap();
            let missing = match inputs.len() {
                0 => "there are no guests; `orbi run --peers 3` starts two".into(),
                count => format!("there is no {guest}; the guests are guest-1 to guest-{count}"),
            };
            let (_, input) = inputs.iter_mut().find(|it| it.0 == guest).ok_or(missing)?;
            writeln!(input, "{line}").or(Err(format!("{guest} has left")))
        })
    }

    /// Each line that one writes is shown after its name.
    pub(crate) fn echo_to(&mut self, terminal: &Remote) -> io::Result<()> {
        for (name, child) in &mut self.all {
            let output = child.stdout.take().map(|it| (Box::new(it) as Box<dyn Read + Send>, true));
            for (stream, is_output) in
                output.into_iter().chain(child.stderr.take().map(|it| (Box::new(it) as _, false)))
            {
                let (name, terminal) = (name.clone(), terminal.clone());
                let lines = BufReader::new(stream).lines().map_while(Result::ok);
                let echo =
                    move || lines.for_each(|line| terminal.echo(&format!("{name}: {line}"), is_output));
                self.echoes.push(thread::Builder::new().name("guest".into()).spawn(echo)?);
            }
        }
        Ok(())
    }
}

impl Drop for Guests {
    /// A guest leaves when its input ends, as it also does if this process is killed.
    fn drop(&mut self) {
        drop(self.inputs.try_lock().map(|mut inputs| inputs.clear()));
        let deadline = Instant::now() + FAREWELL;
        while Instant::now() < deadline && !self.echoes.iter().all(thread::JoinHandle::is_finished) {
            thread::sleep(Duration::from_millis(5));
        }
        for (_, child) in &mut self.all {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
