//! The limits of single built-ins. Each keeps one call from holding the machine for long.

/// Fuel by which one call may overrun its slice: a few tenths of a second.
pub const MAX_OVERRUN: usize = 40_000_000;

/// Lists and maps within each other in JSON, which is read and written by recursion.
pub const MAX_JSON_DEPTH: usize = 100;

/// Bytes in a regular expression.
pub const MAX_PATTERN: usize = 2_048;

/// Groups within each other in a regular expression, which is compiled by recursion.
pub const MAX_PATTERN_DEPTH: u32 = 50;

/// Bytes of a compiled regular expression, with its counted repeats written out.
pub const MAX_PATTERN_MEMORY: usize = 1 << 21;

/// Classes in a regular expression that ignores case. Folding a wide one visits all of Unicode.
pub const MAX_CASELESS_CLASSES: usize = 16;

/// Bytes read, times the size of the regular expression, in one call.
pub const MAX_PATTERN_STEPS: usize = 1 << 25;

/// Points of one Bezier curve, and numbers in one point of any curve.
pub const MAX_CURVE: usize = 64;

/// Layers of fractal noise. Each is half as strong as the last, so more would add nothing.
pub const MAX_OCTAVES: usize = 32;

/// The width, and the decimals, of one field of `format`.
pub const MAX_FIELD: usize = 1_000;

/// Arguments that `apply` passes to a built-in: `_apply` spells out each count.
pub const MAX_APPLIED: usize = 8;
