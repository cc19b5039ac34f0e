//! Key files: the identity that makes a peer the same person at every start, and a private world's key.
//!
//! Each is three lines: a header with the format's version, the secret, and a value derived from it, which shows
//! damage to either.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use ed25519_dalek::SigningKey;
use orbi_net::WorldKey;
use tempfile::NamedTempFile;

use crate::failure::Failure;

const VERSION: u32 = 1;

/// Far more than a key file has, whatever a mail or an editor did to its spacing.
const MAX_FILE: u64 = 4096;

type Secret = [u8; 32];

struct Format {
    header: &'static str,
    check: fn(&Secret) -> String,
}

const IDENTITY: Format = Format {
    header: "orbi identity ",
    check: |secret| hex::encode(SigningKey::from_bytes(secret).verifying_key()),
};

const WORLD_KEY: Format =
    Format { header: "orbi world key ", check: |secret| WorldKey::new(*secret).fingerprint() };

enum Fault {
    Unreadable(io::Error),
    Foreign,
    Newer,
    Damaged,
}

/// Never replaces a file that is there, whatever it holds.
pub(crate) fn identity(file: &Path) -> Result<SigningKey, Failure> {
    let shown = file.display();
    let spoilt = |fault| format!("the identity in {shown} {fault}, or move it away to start as a new person");
    let secret = IDENTITY.read(file).or_else(|fault| match fault {
        Fault::Unreadable(error) if error.kind() == ErrorKind::NotFound => {
            IDENTITY.make(file).map_err(|error| format!("cannot write {shown}: {error}"))
        }
        Fault::Unreadable(error) => Err(format!("cannot read {shown}: {error}")),
        Fault::Newer => Err(spoilt("is from a newer orbi; upgrade")),
        Fault::Foreign | Fault::Damaged => Err(spoilt("is damaged; restore it from a backup")),
    });
    Ok(SigningKey::from_bytes(&secret.map_err(Failure::new)?))
}

pub fn world_key(file: &Path) -> Result<WorldKey, Failure> {
    let shown = file.display();
    WORLD_KEY.read(file).map(WorldKey::new).map_err(|fault| {
        Failure::new(match fault {
            Fault::Unreadable(error) if error.kind() == ErrorKind::NotFound => {
                format!("there is no key file {shown}: get a copy from a member, or make a new world's with `orbi key`")
            }
            Fault::Unreadable(error) => format!("cannot read the key in {shown}: {error}"),
            Fault::Foreign if IDENTITY.read(file).is_ok() => {
                format!("{shown} is a person's identity, not a world key; `orbi key FILE` makes one")
            }
            Fault::Foreign => format!("{shown} is not a world key; `orbi key FILE` makes one"),
            Fault::Newer => format!("the key in {shown} is from a newer orbi; upgrade"),
            Fault::Damaged => format!("the key in {shown} is damaged; get another copy from a member"),
        })
    })
}

/// `orbi key`.
pub fn make_world_key(file: &Path) -> Result<(), Failure> {
    let shown = file.to_string_lossy();
    let secret = WORLD_KEY.make(file).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Failure::new(format!("{shown} exists already, and a key replaces nothing"))
        }
        ErrorKind::NotFound => Failure::new(format!("cannot write {shown}: there is no such folder")),
        kind => Failure::new(format!("cannot write {shown}: {kind}")),
    })?;
    let (shown, fingerprint) = (orbi_term::printable(&shown), WorldKey::new(secret).fingerprint());
    let next = "Whoever starts orbi with --key and a copy of it is a member, so pass it on in private.";
    writeln!(io::stdout(), "made {shown}, the world key {fingerprint}\n{next}").or_else(Failure::of_output)
}

impl Format {
    fn read(&self, file: &Path) -> Result<Secret, Fault> {
        let mut bytes = Vec::new();
        File::open(file)
            .and_then(|it| it.take(MAX_FILE).read_to_end(&mut bytes))
            .map_err(Fault::Unreadable)?;
        let text = String::from_utf8_lossy(&bytes);
        let mut lines =
            text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|it| !it.is_empty());
        match lines.next().and_then(|header| header.strip_prefix(self.header)).ok_or(Fault::Foreign)?.parse()
        {
            Ok(VERSION) => {}
            Ok(version) if version > VERSION => return Err(Fault::Newer),
            _ => return Err(Fault::Damaged),
        }
        let secret = lines.next().and_then(|line| hex::decode(line).ok()?.try_into().ok());
        secret.filter(|secret| lines.next() == Some(&(self.check)(secret))).ok_or(Fault::Damaged)
    }

    fn make(&self, file: &Path) -> io::Result<Secret> {
        let mut secret = Secret::default();
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let text = format!("{}{VERSION}\n{}\n{}\n", self.header, hex::encode(secret), (self.check)(&secret));

        // A temporary file is readable by its owner alone, and takes its name only once it is whole.
        let mut draft = NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(file)?;
        Ok(secret)
    }
}
