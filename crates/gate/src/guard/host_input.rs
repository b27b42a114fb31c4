//! The host's lines on our stdin.

use std::{
    io::{self, BufRead, BufReader, Read},
    sync::Mutex,
};

use mcp_probe_receipt::limits::GUARDED_MESSAGE_BYTES;

use super::outbox::lock;

/// A line that was read, and is for whoever reads next. It is one for the process, as stdin is.
static UNREAD: Mutex<Option<Input>> = Mutex::new(None);

/// A line with its ending, or the news that one was too long.
pub(super) enum Input {
    Line(Vec<u8>),
    Overflow,
}

/// One line. What follows it stays for the next reader.
pub(super) fn next_from_host() -> Option<Input> {
    next_line(&mut io::stdin().lock(), GUARDED_MESSAGE_BYTES)
}

pub(super) fn unread(input: Input) {
    *lock(&UNREAD) = Some(input);
}

/// All the rest.
pub(super) fn from_host() -> impl Iterator<Item = Input> {
    let first = lock(&UNREAD).take();
    first.into_iter().chain(lines(io::stdin()))
}

pub(super) fn lines(stream: impl Read) -> impl Iterator<Item = Input> {
    let mut reader = BufReader::with_capacity(64 << 10, stream);
    std::iter::from_fn(move || next_line(&mut reader, GUARDED_MESSAGE_BYTES))
}

fn next_line(reader: &mut impl BufRead, limit: usize) -> Option<Input> {
    let mut line = Vec::new();
    reader.take(limit as u64 + 1).read_until(b'\n', &mut line).ok().filter(|read| *read > 0)?;
    if line.len() <= limit || line.ends_with(b"\n") {
        return Some(Input::Line(line));
    }
    drop(line);
    reader.skip_until(b'\n').ok().map(|_| Input::Overflow)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_past_the_limit_is_skipped_and_the_next_is_read() {
        let mut text = &b"1234\n12345\n123456789\nend"[..];
        let read = std::iter::from_fn(|| next_line(&mut text, 4)).map(|input| match input {
            Input::Line(line) => String::from_utf8(line).unwrap(),
            Input::Overflow => "!".into(),
        });
        assert_eq!(read.collect::<Vec<_>>(), ["1234\n", "!", "!", "end"]);
    }
}
