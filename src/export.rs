//! `orbi export`: a peer that is alone for a moment, and what it would draw; or a recording's table.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use clap::{Args, FromArgMatches};
use orbi_peer::{Failure, Outfit, Peer, PeerFlags, Replay, join, spawn_kernel, spawn_module};
use orbi_record::Reel;
use orbi_term::Streams;

use crate::kingdoms;

const FIRST_SECOND: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn run(
    source: &Path,
    out: &Path,
    time: Option<Duration>,
    table: Option<&str>,
    color: bool,
) -> Result<(), Failure> {
    let kind = out.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let cannot =
        |cause: &dyn std::fmt::Display| Failure::new(format!("cannot write {}: {cause}", out.display()));
    let files = match &*kind {
        "csv" => {
            let (reel, mut bytes) = (Reel::open(source).map_err(Failure::new)?, Vec::new());
            orbi_record::write_csv(&reel, table.unwrap_or("attendance"), &mut bytes)
                .map_err(|it| cannot(&it))?;
            vec![(out.into(), bytes)]
        }
        _ if table.is_some() => return Err(cannot(&"for a table, its name must end in .csv")),
        "glb" | "gltf" | "obj" => {
            let shapes = shapes_of(source, time, color)?;
            if shapes.is_empty() {
                return Err(cannot(&"there is nothing to see at that moment"));
            }
            match &*kind {
                "obj" => shapes.to_obj(out),
                _ => vec![(out.into(), shapes.to_gltf(kind == "glb").map_err(|it| cannot(&it))?)],
            }
        }
        _ => return Err(cannot(&"its name must end in .glb, .gltf, .obj or .csv")),
    };
    if out.canonicalize().is_ok_and(|out| source.canonicalize().is_ok_and(|source| source == out)) {
        return Err(cannot(&"that is the source"));
    }
    for (path, bytes) in files {
        std::fs::write(&path, bytes)
            .map_err(|it| Failure::new(format!("cannot write {}: {it}", path.display())))?;
        let _ = writeln!(io::stderr(), "wrote {}", orbi_term::printable(&path.to_string_lossy()));
    }
    Ok(())
}

fn shapes_of(source: &Path, time: Option<Duration>, color: bool) -> Result<orbi_display::Shapes, Failure> {
    let data = tempfile::tempdir().map_err(Failure::to_start)?;
    let defaults = PeerFlags::augment_args(clap::Command::new("")).get_matches_from([""]);
    let mut flags = PeerFlags::from_arg_matches(&defaults).map_err(Failure::to_start)?;
    let (mut kingdoms, mut outfit) =
        (Vec::new(), Outfit { color, draws: true, patience: PATIENCE, is_alone: true, ..Outfit::default() });
    (flags.data, flags.lifetime) = (Some(data.path().into()), Some(time.unwrap_or(FIRST_SECOND)));
    if orbi_record::is_recording(source) {
        let reel = Reel::open(source).map_err(Failure::new)?;
        let seconds = time.map_or(reel.seconds(), |it| it.as_secs_f64());
        if seconds > reel.seconds() {
            return Err(Failure::new(format!("{} ends at {:.1} s", source.display(), reel.seconds())));
        }
        (outfit.replay, flags.lifetime) = (Some(Replay { reel, seconds, speed: 0.0 }), Some(FIRST_SECOND));
    } else {
        let path = source.to_owned();
        kingdoms.push(join(spawn_kernel(move || kingdoms::load(&path, color))?)?);
    }
    let (peer, term, display) = Peer::start(kingdoms, &flags, outfit)?;
    let speech = spawn_module("term", move || {
        while term.serve(&mut Streams::new(drop)) {}
        Ok(())
    })?;
    let shapes = orbi_display::Shapes::last_of(&display);
    Failure::of_all([peer.finish(), join(speech)]).map(|()| shapes)
}
