//! Server-sent events, with a bound on the size of one.

use std::time::Duration;

use bytes::{Buf as _, Bytes};
use reqwest::Response;

use super::fetch;
use crate::{Error, error::too_large};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct ServerEvent {
    /// Empty for the default, `message`.
    pub name: String,
    pub data: Vec<u8>,
}

impl ServerEvent {
    pub fn is_message(&self) -> bool {
        matches!(self.name.as_str(), "" | "message") && !self.data.trim_ascii().is_empty()
    }
}

/// Where to take a stream up again.
#[derive(Clone, Default)]
pub(super) struct Bookmark {
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

pub(super) struct EventStream {
    response: Response,
    chunk: Bytes,
    parser: Parser,
}

impl EventStream {
    pub fn new(response: Response, limit: usize, bookmark: Bookmark) -> Self {
        let parser = Parser { limit, bookmark, ..Parser::default() };
        Self { response, chunk: Bytes::new(), parser }
    }

    pub fn bookmark(self) -> Bookmark {
        self.parser.bookmark
    }

    pub async fn next(&mut self) -> Result<Option<ServerEvent>, Error> {
        loop {
            if let Some(event) = self.parser.feed(&mut self.chunk)? {
                return Ok(Some(event));
            }
            tokio::task::consume_budget().await;
            match self.response.chunk().await.map_err(|error| fetch::broken(&error))? {
                Some(chunk) => self.chunk = chunk,
                None => return Ok(None),
            }
        }
    }
}

#[derive(Default)]
struct Parser {
    limit: usize,
    line: Vec<u8>,
    after_carriage_return: bool,
    event: ServerEvent,
    id: Option<String>,
    bookmark: Bookmark,
}

impl Parser {
    /// Consumes `chunk` up to the end of the next event.
    fn feed(&mut self, chunk: &mut Bytes) -> Result<Option<ServerEvent>, Error> {
        while !chunk.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) && chunk[0] == b'\n' {
                chunk.advance(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            let length = end.unwrap_or(chunk.len());
            if self.event.data.len() + self.line.len() + length > self.limit + b"data: ".len() {
                return Err(too_large(self.limit));
            }
            self.line.extend_from_slice(&chunk[..length]);
            chunk.advance(length);
            if end.is_none() {
                break;
            }
            self.after_carriage_return = chunk.get_u8() == b'\r';
            if self.line.is_empty() {
                self.bookmark.last_id = self.id.take().or(self.bookmark.last_id.take());
                return Ok(Some(std::mem::take(&mut self.event)));
            }
            self.end_line();
        }
        Ok(None)
    }

    fn end_line(&mut self) {
        let mut value = std::mem::take(&mut self.line);
        let colon = memchr::memchr(b':', &value).unwrap_or(value.len());
        let start = value.len().min(colon + 1 + usize::from(value.get(colon + 1) == Some(&b' ')));
        let field: Vec<u8> = value.drain(..start).take(colon.min(16)).collect();
        let text = || String::from_utf8_lossy(&value[..value.len().min(4096)]).into_owned();
        match field.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&field) {
            b"data" if self.event.data.is_empty() => self.event.data = value,
            b"data" => {
                self.event.data.push(b'\n');
                self.event.data.append(&mut value);
            }
            b"event" => self.event.name = text(),
            b"id" => self.id = Some(text()),
            b"retry" => self.bookmark.retry = text().parse().ok().map(Duration::from_millis),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_however_the_stream_is_cut() {
        let stream =
            "\u{feff}event: endpoint\r\ndata:/a\r\n\r\n: hi\rid: 7\rdata: {\ndata:  }\n\ndata: cut";
        for size in 1..stream.len() {
            let (mut parser, mut events) = (Parser { limit: 99, ..Parser::default() }, Vec::new());
            for mut chunk in stream.as_bytes().chunks(size).map(Bytes::copy_from_slice) {
                while let Some(event) = parser.feed(&mut chunk).unwrap() {
                    events.push((event.name, String::from_utf8(event.data).unwrap()));
                }
            }
            assert_eq!(events, [("endpoint".into(), "/a".into()), (String::new(), "{\n }".into())]);
            assert_eq!(parser.bookmark.last_id.as_deref(), Some("7"));
        }
    }
}
