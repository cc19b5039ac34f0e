//! `orbi check`: the errors in kingdoms, and what a model, image or sound holds.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use goal_low::Datum;
use orbi_content::{Content, Gathered};
use orbi_term::printable;

use crate::failure::Failure;
use crate::kingdoms;

pub(crate) fn run(paths: &[PathBuf], color: bool) -> Result<(), Failure> {
    Failure::of_all(paths.iter().map(|path| {
        let name = path.to_string_lossy();
        if path.is_dir() || !orbi_content::is_content(&name) {
            return kingdoms::check(path, color);
        }
        let Gathered { content, warnings, .. } = gather(path, &name).map_err(Failure::new)?;
        let warnings = warnings.iter().map(|warning| format!("warning: {warning}"));
        for note in warnings.chain(clips(&content)) {
            let _ = writeln!(io::stderr(), "{}", printable(&note));
        }
        let title = if paths.len() > 1 { format!("{}: ", printable(&name)) } else { String::new() };
        writeln!(io::stdout(), "{title}{}", describe(&content)).or_else(Failure::of_output)
    }))
}

/// A file in a kingdom is held to that kingdom's folder, as it will be when it runs.
fn gather(path: &Path, name: &str) -> Result<Gathered, String> {
    let home = Path::new(".").join(path.parent().unwrap_or(path)).canonicalize();
    let home = home.map_err(|error| format!("cannot load {name}: {error}"))?;
    let Some(kingdom) = home.ancestors().find(|folder| folder.join(kingdoms::MAIN).is_file()) else {
        return orbi_content::gather_chosen(path, name);
    };
    let file = home.join(path.file_name().unwrap_or_default());
    orbi_content::gather_as(kingdom, &file.strip_prefix(kingdom).unwrap_or(&file).to_string_lossy(), name)
}

fn describe(content: &Content) -> String {
    match content {
        Content::Model(model) => {
            let measure = model.measure();
            let [from, to] = measure.bounds.map(Datum::vector);
            let plural = if measure.triangles == 1 { "" } else { "s" };
            format!("{} triangle{plural}, from {from} to {to}", measure.triangles)
        }
        Content::Image(image) => format!("{} x {} pixels", image.width, image.height),
        Content::Sound(sound) => format!("{} s at {} Hz", seconds(sound.seconds()), sound.rate),
    }
}

/// An author needs their names.
fn clips(content: &Content) -> Vec<String> {
    let Content::Model(model) = content else { return Vec::new() };
    let line = |(name, length): (&str, f32)| {
        format!("clip {}: {} s", Datum::Text(name.into()), seconds(length.into()))
    };
    model.clips().map(line).collect()
}

fn seconds(length: f64) -> Datum {
    Datum::Number((length * 1000.0).round() / 1000.0)
}
