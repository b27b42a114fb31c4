//! A server's stderr: always drained, judged line by line, and kept only at its end.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mcp_probe_receipt::limits::STDERR_BYTES;
use tokio::{io::AsyncReadExt as _, process::ChildStderr, task::JoinSet, time::timeout};

use crate::{Output, StderrLine, StderrRule};

/// Stands for a line that cannot be kept whole. A part of it could hold a part of a secret.
const OVERLONG: &str = "[a line longer than 64 KiB]";
/// An overlong line is judged in pieces that overlap by this much.
const OVERLAP: usize = 1024;

pub(super) struct Stderr {
    tail: Arc<Mutex<Tail>>,
    reader: JoinSet<()>,
}

impl Stderr {
    pub fn follow(mut pipe: ChildStderr, rule: Option<StderrRule>) -> Self {
        let tail = Arc::new(Mutex::new(Tail { rule, ..Tail::default() }));
        let (shared, mut reader) = (Arc::clone(&tail), JoinSet::new());
        reader.spawn(async move {
            let mut chunk = vec![0; 16 << 10];
            while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
                lock(&shared).push(&chunk[..length]);
                // A flood must not hold up the deadlines that share this thread.
                tokio::task::yield_now().await;
            }
        });
        Self { tail, reader }
    }

    pub fn has_fatal_line(&self) -> bool {
        lock(&self.tail).fatal.is_some()
    }

    /// Waits for the end of the stream.
    pub async fn finish(&mut self, patience: Duration) {
        let _ = timeout(patience, self.reader.join_next()).await;
    }

    pub fn output(&self) -> Output {
        lock(&self.tail).output()
    }
}

fn lock(tail: &Mutex<Tail>) -> MutexGuard<'_, Tail> {
    tail.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Tail {
    rule: Option<StderrRule>,
    lines: VecDeque<String>,
    bytes: usize,
    partial: Vec<u8>,
    partial_is_overlong: bool,
    fatal: Option<String>,
}

impl Tail {
    fn push(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if self.partial.len() > STDERR_BYTES {
                self.partial_is_overlong = true;
                self.judge();
                self.partial.drain(..self.partial.len() - OVERLAP);
            }
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    /// The line in hand as it would be shown, unless it is allowed.
    fn judge(&mut self) -> Option<String> {
        let text = String::from_utf8_lossy(&self.partial);
        let text = text.trim_end_matches(['\r', '\n']);
        let verdict = self.rule.as_ref().map_or(StderrLine::Ordinary, |rule| rule(text));
        let shown = if self.partial_is_overlong { OVERLONG } else { text };
        if verdict == StderrLine::Fatal {
            self.fatal.get_or_insert_with(|| shown.to_owned());
        }
        (verdict != StderrLine::Allowed).then(|| format!("{shown}\n"))
    }

    fn end_line(&mut self) {
        if let Some(line) = self.judge() {
            self.bytes += line.len();
            self.lines.push_back(line);
        }
        self.partial.clear();
        self.partial_is_overlong = false;
        while self.bytes > STDERR_BYTES {
            self.bytes -= self.lines.pop_front().map_or(self.bytes, |line| line.len());
        }
    }

    fn output(&mut self) -> Output {
        if !self.partial.is_empty() {
            self.end_line();
        }
        Output {
            stderr: self.lines.iter().map(String::as_str).collect(),
            fatal_stderr: self.fatal.clone(),
            banner: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output_of(text: &str) -> Output {
        let rule: StderrRule = Arc::new(|line| match line {
            "noise" => StderrLine::Allowed,
            _ if line.contains("panic") => StderrLine::Fatal,
            _ => StderrLine::Ordinary,
        });
        let mut tail = Tail { rule: Some(rule), ..Tail::default() };
        text.as_bytes().chunks(1000).for_each(|chunk| tail.push(chunk));
        tail.output()
    }

    #[test]
    fn the_tail_holds_only_whole_lines() {
        let last = "x".repeat(STDERR_BYTES - 5) + "\n";
        assert_eq!(output_of(&format!("abc\n{last}")).stderr, format!("abc\n{last}"));
        assert_eq!(output_of(&format!("a-secret\n{last}")).stderr, last);
    }

    #[test]
    fn an_overlong_line_is_judged_and_not_kept() {
        let half = "x".repeat(STDERR_BYTES + 462);
        let output = output_of(&format!("{half}panic{half}\nnoise\r\nend"));
        assert_eq!(output.stderr, format!("{OVERLONG}\nend\n"));
        assert_eq!(output.fatal_stderr.as_deref(), Some(OVERLONG));
    }
}
