//! Strangers' text, made fit to show. It is never markup, and nothing in it steers what is drawn around it.

/// Marks on one letter. More would climb over the lines above.
const MARKS: usize = 3;

/// Characters of a person's, a kingdom's or a world's name.
pub(super) const NAME: usize = 32;

/// Those that change the direction or the breaking of text, and draw nothing.
fn is_steering(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
}

fn is_mark(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{483}'..='\u{489}' | '\u{1ab0}'..='\u{1aff}' | '\u{1dc0}'..='\u{1dff}' | '\u{20d0}'..='\u{20ff}')
}

/// At most `most` characters in `lines` lines. Control codes are spelt out, as at the terminal.
pub(super) fn block(text: &str, most: usize, mut lines: usize) -> String {
    let (mut shown, mut marks) = (String::new(), 0);
    for (count, c) in text.chars().enumerate() {
        marks = if is_mark(c) { marks + 1 } else { 0 };
        match c {
            _ if count == most => return shown + "…",
            '\n' if lines > 1 => {
                lines -= 1;
                shown.push(c);
            }
            '\n' | '\t' => shown.push(' '),
            // They choose how an emoji is coloured, and these fonts have one colour.
            '\u{fe0e}' | '\u{fe0f}' => {}
            _ if c.is_control() || is_steering(c) => shown.extend(c.escape_default()),
            _ if marks > MARKS => {}
            _ => shown.push(c),
        }
    }
    shown
}

pub(super) fn line(text: &str, most: usize) -> String {
    block(text, most, 1)
}

/// A diagnostic without the terminal's colour codes.
pub(super) fn uncolored(rendered: &str) -> String {
    let mut parts = rendered.trim_end().split("\x1b[");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| {
        let after = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        after.strip_prefix('m').unwrap_or(part)
    });
    [first].into_iter().chain(rest).collect()
}

/// What a diagnostic says and advises, without the source that it quotes.
pub(super) fn gist(rendered: &str) -> String {
    let whole = uncolored(rendered);
    let mut lines = whole.lines().map(|line| line.trim_start_matches([' ', '=']));
    let first = lines.next().unwrap_or_default().trim_start_matches("error: ");
    let hint = lines.find_map(|line| line.strip_prefix("hint: ").or(line.strip_prefix("help: ")));
    block(&[first].into_iter().chain(hint).collect::<Vec<_>>().join("\n"), 240, 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(line("a\u{202e}b\x1b[2J\nc", 99), r"a\u{202e}b\u{1b}[2J c");
        assert_eq!(line("Ζωή 你好 <b>", 99), "Ζωή 你好 <b>");
        assert_eq!(line(&"é".repeat(1 << 20), 3), "ééé…");
        assert_eq!(line(&format!("e{}", "\u{301}".repeat(50)), 99).chars().count(), 1 + MARKS);
        assert_eq!(block("a\nb\nc\nd", 99, 2), "a\nb c d");
    }

    #[test]
    fn a_diagnostic_loses_its_colours_and_its_quotation() {
        let rendered = "\x1b[1;31merror\x1b[0m: no `x`\n --> a:1:1\n  |\n1 | x\n  = hint: try `y`\n";
        assert_eq!(gist(rendered), "no `x`\ntry `y`");
    }
}
