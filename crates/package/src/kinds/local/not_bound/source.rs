//! Finds paths and calls in source text, with no parser: a file may be minified, or in any dialect.

use std::{fs::File, io::Read as _, path::Path};

/// Larger than the largest bundles.
const MOST_BYTES: u64 = 64 << 20;
/// No path, and no expression that makes one, is longer. The bound keeps a search linear.
const REACH: usize = 300;
const QUOTES: [char; 3] = ['"', '\'', '`'];

pub(super) struct Source(String);

impl Source {
    /// A file that cannot be read loads nothing.
    pub(super) fn read(path: &Path) -> Self {
        let mut bytes = Vec::new();
        let _ = File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
        Self(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(super) fn text(&self) -> &str {
        &self.0
    }

    /// Quoted text that begins as a path does. `"..", "a"` counts as `..` and as `../a`.
    pub(super) fn paths(&self) -> impl Iterator<Item = String> {
        let bytes = self.0.as_bytes();
        memchr::memchr3_iter(b'"', b'\'', b'`', bytes)
            .filter(|at| {
                let rest = &bytes[at + 1..];
                ["./", "..", "/", "${", "file:"].iter().any(|s| rest.starts_with(s.as_bytes()))
            })
            .filter(|at| !self.is_comment(*at))
            .flat_map(|at| joined(near(&self.0[at..])))
    }

    /// What follows each use of `call`, such as `require(`, outside comments.
    pub(super) fn after<'a>(&'a self, call: &'a str) -> impl Iterator<Item = &'a str> {
        memchr::memmem::find_iter(self.0.as_bytes(), call)
            .filter(|at| !self.0[..*at].ends_with(is_in_name) && !self.is_comment(*at))
            .map(move |at| near(&self.0[at + call.len()..]))
    }

    /// The expression that is first assigned to `name`.
    pub(super) fn value_of(&self, name: &str) -> Option<String> {
        let assignment = format!("{name} =");
        let value = self.after(&assignment).next()?.split([';', '\n']).next()?;
        Some(value.to_owned())
    }

    fn is_comment(&self, at: usize) -> bool {
        let before = &self.0[self.0.ceil_char_boundary(at.saturating_sub(REACH))..at];
        let line =
            before.rsplit_once('\n').map(|(_, line)| line).or((at <= REACH).then_some(before));
        line.is_some_and(|line| ["//", "* ", "#"].iter().any(|s| line.trim_start().starts_with(s)))
    }
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Up to the bracket that closes a call.
pub(super) fn call_arguments(text: &str) -> &str {
    let mut depth = 1;
    let closes = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    };
    text.find(closes).map_or(text, |end| &text[..end])
}

/// The quoted parts of a short expression.
pub(super) fn literals(expression: &str) -> impl Iterator<Item = &str> {
    expression.split(QUOTES).skip(1).step_by(2)
}

fn near(text: &str) -> &str {
    &text[..text.floor_char_boundary(REACH)]
}

fn literal(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|c| QUOTES.contains(c))?;
    text[1..].split_once(quote).filter(|(inside, _)| !inside.contains('\n'))
}

fn joined(text: &str) -> Vec<String> {
    // A bundler keeps each module's old path as a key.
    let Some((first, mut rest)) = literal(text).filter(|(_, rest)| !rest.starts_with(['(', ':']))
    else {
        return Vec::new();
    };
    // `${__dirname}/a` and `__dirname + "/../a"` start from the file's own directory.
    let mut path = match first.strip_prefix("${").and_then(|inner| inner.split_once('}')) {
        Some((_, tail)) => format!(".{tail}"),
        None if first.starts_with("/..") => format!(".{first}"),
        None => first.trim_start_matches("file://").to_owned(),
    };
    let mut paths = vec![path.clone()];
    while let Some(next) = rest.trim_start().strip_prefix([',', '+', '/'])
        && let Some((part, after)) = literal(next.trim_start())
    {
        let separator = if rest.trim_start().starts_with('+') { "" } else { "/" };
        path = format!("{path}{separator}{part}");
        rest = after;
    }
    paths.extend(Some(path).filter(|path| path != first));
    paths
}
