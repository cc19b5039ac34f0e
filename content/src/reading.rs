//! What the readers of models share: the files that a model names, its textures, and its warnings.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::limits::MAX_WARNINGS;
use crate::{Image, picture};

/// The files that a model names, by the names that it gives them.
pub(crate) trait Files<'a> {
    fn read(&mut self, name: &str) -> Result<Cow<'a, [u8]>, String>;

    /// The file proved to be of no use, so it is not for visitors.
    fn forget(&mut self, name: &str);
}

pub(crate) struct Reading<'f, 'a> {
    pub(crate) files: &'f mut dyn Files<'a>,
    pub(crate) warnings: Vec<String>,
    /// Of all images so far.
    pub(crate) pixels: usize,
    textures: BTreeMap<String, Option<Arc<Image>>>,
}

impl<'f, 'a> Reading<'f, 'a> {
    pub(crate) fn new(files: &'f mut dyn Files<'a>) -> Self {
        Self { files, warnings: Vec::new(), pixels: 0, textures: BTreeMap::new() }
    }

    pub(crate) fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub(crate) fn texture(&mut self, name: &str) -> Option<Arc<Image>> {
        if let Some(known) = self.textures.get(name) {
            return known.clone();
        }
        let bytes = self.files.read(name);
        let texture = self.texture_of(name, bytes);
        if texture.is_none() {
            self.files.forget(name);
        }
        self.textures.insert(name.into(), texture.clone());
        texture
    }

    /// A model is still worth showing without a texture.
    pub(crate) fn texture_of(&mut self, name: &str, bytes: Result<Cow<[u8]>, String>) -> Option<Arc<Image>> {
        let image = bytes.and_then(|bytes| picture::read(&bytes, &mut self.pixels));
        let warning = |cause| format!("cannot load the texture {}: {cause}", brief(name));
        image.map_err(|cause| self.warn(warning(cause))).ok().map(Arc::new)
    }
}

/// UTF-8, or UTF-16 after its byte order mark, or else Latin-1, which older tools on Windows write.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units = char::decode_utf16(rest.as_chunks().0.iter().copied().map(unit));
        units.map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            str::from_utf8(rest).map_or_else(|_| rest.iter().copied().map(char::from).collect(), Cow::from)
        }
    }
}

/// A file's own words, fit to stand in a line of a message.
pub(crate) fn brief(words: &str) -> String {
    const LETTERS: usize = 160;
    let mut letters = words.chars().map(|letter| if letter.is_control() { '?' } else { letter });
    let start: String = letters.by_ref().take(LETTERS).collect();
    if letters.next().is_some() { start + "..." } else { start }
}
