//! Bytes as the protocol's positions, which count UTF-16 units, and paths as its URIs.

use std::path::{Path, PathBuf};

use goal_syntax::ast::Span;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');

pub(crate) struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
}

impl<'t> Lines<'t> {
    pub(crate) fn new(text: &'t str) -> Self {
        Self { text, starts: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect() }
    }

    pub(crate) fn range(&self, span: Span) -> Value {
        let [start, end] = [span.start, span.end].map(|offset| {
            let offset = self.text.floor_char_boundary(offset as usize);
            let line = self.starts.partition_point(|&start| start <= offset) - 1;
            json!({ "line": line, "character": self.text[self.starts[line]..offset].encode_utf16().count() })
        });
        json!({ "start": start, "end": end })
    }

    /// A position past the end of its line, or of the text, means that end.
    pub(crate) fn offset(&self, position: &Value) -> usize {
        let [line, mut units] =
            ["line", "character"].map(|part| position[part].as_u64().unwrap_or(0) as usize);
        let Some(&start) = self.starts.get(line) else { return self.text.len() };
        let before = self.text[start..]
            .lines()
            .next()
            .unwrap_or_default()
            .chars()
            .take_while(|c| units.checked_sub(c.len_utf16()).inspect(|&left| units = left).is_some());
        start + before.map(char::len_utf8).sum::<usize>()
    }
}

/// Its folder is canonical, as a kingdom's is. A buffer with no file gets a path that names none.
pub(crate) fn path_of(uri: &str) -> PathBuf {
    let Some(path) = uri.strip_prefix("file://") else { return uri.replace(['/', '\\', ':'], "-").into() };
    let path = percent_decode_str(path).decode_utf8_lossy();
    let path = Path::new(if cfg!(windows) { path.trim_start_matches('/') } else { &path });
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(path.file_name()).map_or(path.into(), |(folder, name)| folder.join(name))
}

pub(crate) fn uri_of(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if cfg!(windows) {
        format!("/{}", path.trim_start_matches(r"\\?\").replace('\\', "/"))
    } else {
        path.into()
    };
    format!("file://{}", utf8_percent_encode(&path, ESCAPED))
}
