//! Markdown tables in which outside text stays text.

/// `text` with nothing in it that Markdown or HTML would act on, a bare link included.
pub fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) =
            (text[..at].chars().next_back(), text[at + c.len_utf8()..].chars().next());
        let is_inside_word = [before, after].iter().all(|c| c.is_some_and(char::is_alphanumeric));
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '_' if is_inside_word => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' => {
                escaped.extend(['\\', c])
            }
            ':' if after == Some('/') => escaped.push_str("\\:"),
            '.' if text[..at].ends_with("www") => escaped.push_str("\\."),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A table and a blank line; nothing if it has no rows. Every cell is escaped.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let row = |cells: [String; N]| format!("| {} |\n", cells.join(" | "));
    let body: String =
        rows.into_iter().map(|cells| row(cells.map(|cell| escaped(&cell)))).collect();
    if body.is_empty() {
        return body;
    }
    format!("{}{}{body}\n", row(headings.map(Into::into)), row(headings.map(|_| "---".into())))
}
