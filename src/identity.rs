//! The key that makes a peer the same person at every start.
//!
//! The file is three lines: a header with the format's version, the Ed25519 secret, and its public key,
//! which shows damage to either.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use ed25519_dalek::SigningKey;
use goal_low::PeerId;
use tempfile::NamedTempFile;

use crate::failure::Failure;

const HEADER: &str = "orbi identity ";
const VERSION: u32 = 1;

/// Never replaces a file that is there, whatever it holds.
pub(crate) fn load_or_make(file: &Path) -> Result<PeerId, Failure> {
    let shown = file.display();
    let key = match fs::read(file) {
        Ok(bytes) => parse(&String::from_utf8_lossy(&bytes)).map_err(|fault| {
            format!("the identity in {shown} {fault}, or move it away to start as a new person")
        }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            make(file).map_err(|error| format!("cannot write {shown}: {error}"))
        }
        Err(error) => Err(format!("cannot read {shown}: {error}")),
    };
    Ok(PeerId(key.map_err(Failure::new)?.verifying_key().to_bytes()))
}

fn parse(text: &str) -> Result<SigningKey, &'static str> {
    let mut lines = text.lines();
    let version = lines.next().and_then(|header| header.strip_prefix(HEADER)?.parse::<u32>().ok());
    if version > Some(VERSION) {
        return Err("is from a newer orbi; upgrade");
    }
    let mut next_key = || <[u8; 32]>::try_from(hex::decode(lines.next()?).ok()?).ok();
    let key = next_key().map(|secret| SigningKey::from_bytes(&secret));
    key.filter(|key| version == Some(VERSION) && next_key() == Some(key.verifying_key().to_bytes()))
        .ok_or("is damaged; restore it from a backup")
}

fn make(file: &Path) -> io::Result<SigningKey> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let key = SigningKey::from_bytes(&secret);
    let (secret, public) = (hex::encode(secret), hex::encode(key.verifying_key().to_bytes()));

    // A temporary file is readable by its owner alone, and takes its name only once it is whole.
    let mut draft = NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
    draft.write_all(format!("{HEADER}{VERSION}\n{secret}\n{public}\n").as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(file)?;
    Ok(key)
}
