//! A file's bytes to source text. The same script gives the same text however an editor saved it.

use crate::MAX_SOURCE;
use std::fmt;

/// Why some bytes are not source text. Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DecodeError {
    TooLarge {
        bytes: usize,
    },
    NotUtf8 {
        line: usize,
        column: usize,
        byte: u8,
    },
    BrokenUtf16 {
        line: usize,
        column: usize,
    },
    /// There is a NUL: a binary file, or UTF-16 with no byte order mark.
    NotText {
        line: usize,
        column: usize,
    },
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            DecodeError::TooLarge { bytes } => write!(
                f,
                "the source is {bytes} bytes long, and the limit is {} MiB; split it into files and `import` them",
                MAX_SOURCE >> 20
            ),
            DecodeError::NotUtf8 { line, column, byte } => write!(
                f,
                "line {line}, column {column}: the byte 0x{byte:02X} is not UTF-8{}; save the file as UTF-8",
                match byte {
                    0xc0.. => format!(" (in Latin-1 it is `{}`)", char::from(*byte)),
                    0xa0 => " (in Latin-1 it is a no-break space)".to_owned(),
                    0x91..=0x94 => " (in Windows-1252 it is a curly quote)".to_owned(),
                    _ => String::new(),
                }
            ),
            DecodeError::BrokenUtf16 { line, column } => {
                write!(f, "line {line}, column {column}: this UTF-16 text is damaged; save the file as UTF-8")
            }
            DecodeError::NotText { line, column } => write!(
                f,
                "line {line}, column {column}: a NUL byte, so this is not UTF-8 text; \
                 if it is Goal source, save it as UTF-8"
            ),
        }
    }
}

impl std::error::Error for DecodeError {}

/// Reads UTF-8, or UTF-16 that has a byte order mark. The result has no such mark, and `\n` ends its lines.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    if bytes.len() > MAX_SOURCE {
        return Err(DecodeError::TooLarge { bytes: bytes.len() });
    }
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => utf8(rest)?,
    };
    if text.len() > MAX_SOURCE {
        return Err(DecodeError::TooLarge { bytes: text.len() });
    }
    refuse_nul(&text)?;
    Ok(if text.contains('\r') { unix_lines(&text) } else { text })
}

fn utf8(bytes: &[u8]) -> Result<String, DecodeError> {
    let Some(chunk) = bytes.utf8_chunks().next() else { return Ok(String::new()) };
    let Some(&byte) = chunk.invalid().first() else { return Ok(chunk.valid().to_owned()) };
    refuse_nul(chunk.valid())?;
    let (line, column) = place_after(chunk.valid());
    Err(DecodeError::NotUtf8 { line, column, byte })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    let whole = char::decode_utf16(pairs.iter().copied().map(unit)).try_for_each(|c| c.map(|c| text.push(c)));
    if whole.is_err() || !odd.is_empty() {
        let (line, column) = place_after(&text);
        return Err(DecodeError::BrokenUtf16 { line, column });
    }
    Ok(text)
}

fn refuse_nul(text: &str) -> Result<(), DecodeError> {
    let Some((before, _)) = text.split_once('\0') else { return Ok(()) };
    let (line, column) = place_after(before);
    Err(DecodeError::NotText { line, column })
}

fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn place_after(text: &str) -> (usize, usize) {
    let text = unix_lines(text);
    let last_line = text.rsplit_once('\n').map_or(text.as_str(), |(_, line)| line);
    (1 + text.matches('\n').count(), 1 + last_line.chars().count())
}
