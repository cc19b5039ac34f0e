//! A wall's layout file.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use orbi_display::{Pane, Quality};
use serde::Deserialize;
use toml::Spanned;

const FORMAT: u32 = 1;
const MAX_FILE: u64 = 1 << 20;
const MAX_NAME: usize = 48;
const MAX_PIXELS: u32 = 16_384;

pub struct Layout {
    pub(crate) name: String,
    pub(crate) is_synchronized: bool,
    pub(crate) quality: Quality,
    pub(crate) screens: Vec<Screen>,
}

pub struct Screen {
    pub name: String,
    /// Side by side.
    pub(crate) panes: Vec<Pane>,
    pub(crate) pixels: [u32; 2],
    pub(crate) at: Option<[i32; 2]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    name: Spanned<String>,
    #[serde(rename = "format")]
    _format: Option<u32>,
    sync: Option<bool>,
    quality: Option<Spanned<String>>,
    eye_distance: Option<f64>,
    screen: Vec<WrittenScreen>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenScreen {
    name: Spanned<String>,
    corners: Spanned<[[f64; 3]; 3]>,
    pixels: Spanned<[u32; 2]>,
    at: Option<[i32; 2]>,
    eyes: Option<Eyes>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Eyes {
    Mono,
    Left,
    Right,
    SideBySide,
}

#[derive(Deserialize)]
struct Version {
    format: Option<Spanned<u32>>,
}

type Fault = (Range<usize>, String);

impl Layout {
    /// An error names the file and the line.
    pub fn read(file: &Path) -> Result<Self, String> {
        let (mut bytes, shown) = (Vec::new(), file.display());
        let read = File::open(file).and_then(|it| it.take(MAX_FILE).read_to_end(&mut bytes));
        read.map_err(|cause| format!("cannot read the layout {shown}: {cause}"))?;
        let text = String::from_utf8_lossy(&bytes);
        Self::parse(&text).map_err(|(span, why)| {
            format!(
                "{shown}, line {}: {why}",
                1 + text.bytes().take(span.start).filter(|&it| it == b'\n').count()
            )
        })
    }

    fn parse(text: &str) -> Result<Self, Fault> {
        let fault = |error: toml::de::Error| (error.span().unwrap_or_default(), error.message().to_owned());
        if let Some(format) =
            toml::from_str::<Version>(text).map_err(fault)?.format.filter(|it| *it.get_ref() > FORMAT)
        {
            return Err((format.span(), "this layout is for a newer orbi; upgrade".into()));
        }
        let written: Written = toml::from_str(text).map_err(fault)?;
        let quality = written
            .quality
            .map(|it| it.get_ref().parse::<Quality>().map_err(|why| (it.span(), why.to_string())));
        let (half, mut screens) = (written.eye_distance.unwrap_or(0.064) / 2.0, Vec::<Screen>::new());
        for WrittenScreen { name, corners, pixels, at, eyes } in written.screen {
            let eyes = match eyes.unwrap_or(Eyes::Mono) {
                Eyes::Mono => vec![0.0],
                Eyes::Left => vec![-half],
                Eyes::Right => vec![half],
                Eyes::SideBySide => vec![-half, half],
            };
            let panes: Vec<_> =
                eyes.into_iter().map(|x| Pane { eye: [x, 0.0, 0.0], corners: *corners.get_ref() }).collect();
            if screens.iter().any(|it| it.name == *name.get_ref()) {
                return Err((name.span(), format!("two screens are named {:?}", name.get_ref())));
            } else if !panes.iter().all(Pane::is_sound) {
                let why = "these must be the lower left, lower right and upper left corners of a rectangle that faces the eyes";
                return Err((corners.span(), why.into()));
            } else if !pixels.get_ref().iter().all(|side| (2..=MAX_PIXELS).contains(side)) {
                return Err((pixels.span(), format!("each side has from 2 to {MAX_PIXELS} pixels")));
            }
            screens.push(Screen { name: checked(name)?, panes, pixels: pixels.into_inner(), at });
        }
        if screens.is_empty() {
            return Err((written.name.span(), "a wall needs a [[screen]]".into()));
        }
        let (is_synchronized, quality) =
            (written.sync.unwrap_or(true), quality.transpose()?.unwrap_or(Quality::Fine));
        Ok(Self { name: checked(written.name)?, is_synchronized, quality, screens })
    }

    /// The screens of these names, or with none, all.
    pub fn pick(&self, names: &[String]) -> Result<Vec<&Screen>, String> {
        if let Some(name) = names.iter().find(|&name| self.screens.iter().all(|it| it.name != *name)) {
            let known: Vec<_> = self.screens.iter().map(|it| it.name.as_str()).collect();
            return Err(format!(
                "the wall {} has no screen {name:?}; it has {}",
                self.name,
                known.join(", ")
            ));
        }
        Ok(self.screens.iter().filter(|it| names.is_empty() || names.contains(&it.name)).collect())
    }
}

fn checked(name: Spanned<String>) -> Result<String, Fault> {
    match (1..=MAX_NAME).contains(&name.get_ref().len()) && !name.get_ref().contains(char::is_control) {
        true => Ok(name.into_inner()),
        false => Err((name.span(), format!("a name has 1 to {MAX_NAME} bytes, on one line"))),
    }
}
