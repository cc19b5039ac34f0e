//! A recording's tables as CSV.

use std::io::Write;

use rusqlite::types::ValueRef;

use crate::{Reel, Result};

/// Those that are for people.
pub const TABLES: [&str; 4] = ["attendance", "slots", "events", "bookmarks"];

/// A spreadsheet takes what begins with one of these for a formula, after any spaces.
const FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

fn cell(value: ValueRef<'_>) -> String {
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) if number.is_finite() => number.to_string(),
        ValueRef::Real(number) => format!("'{number}"),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            let text = String::from_utf8_lossy(bytes);
            let is_risky = text.starts_with(char::is_control) || text.trim_start().starts_with(FORMULA);
            [if is_risky { "'" } else { "" }, &text].concat()
        }
    }
}

/// `table` is one of [`TABLES`]. All text is quoted, so that no other separator can begin a cell within it.
pub fn write_csv(reel: &Reel, table: &str, out: impl Write) -> Result<()> {
    let mut query = reel.file.prepare(&format!("SELECT * FROM {table} ORDER BY seconds"))?;
    let mut out = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out);
    out.write_record(query.column_names().map(|it| cell(ValueRef::Text(it.as_bytes()))))?;
    let (width, mut rows) = (query.column_count(), query.query([])?);
    while let Some(row) = rows.next()? {
        out.write_record((0..width).map(|at| cell(row.get_ref_unwrap(at))))?;
    }
    Ok(out.flush()?)
}
