//! The event streams of a session: answers, the server's own stream, and HTTP+SSE.

use std::time::Duration;

use bytes::Bytes;
use reqwest::{
    Method,
    header::{ACCEPT, HeaderValue},
};
use serde_json::Value;
use tokio::time::sleep;

use super::{EVENT_STREAM, Exchange, not_mcp};
use crate::{
    Error, Transport,
    http::{
        events::{Bookmark, EventStream},
        fetch,
        outgoing::Outgoing,
        refusal,
    },
    transport::Event,
};

/// The wait before a stream is taken up again, unless the server names one.
const RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(20);

impl Exchange {
    async fn get_stream(&self, bookmark: Bookmark) -> Result<EventStream, Error> {
        let mut headers = self.session_headers();
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        if let Some(id) = bookmark.last_id.as_ref().and_then(|id| id.try_into().ok()) {
            headers.insert("last-event-id", id);
        }
        let response =
            self.server.send(Method::GET, self.server.url(), headers, Bytes::new()).await;
        let response = refusal::unless_successful(response?).await?;
        match fetch::media_type(&response).as_str() {
            EVENT_STREAM => Ok(EventStream::new(response, self.limit, bookmark)),
            other => Err(not_mcp(other)),
        }
    }

    pub(super) async fn read_streamed_answers(
        &self,
        mut stream: EventStream,
        message: &Outgoing,
        waiting: &mut Vec<Value>,
    ) -> Result<(), Error> {
        while !waiting.is_empty() {
            let error = match stream.next().await {
                Ok(Some(event)) if event.is_message() => {
                    self.accept(event.data, message, waiting).await;
                    continue;
                }
                Ok(Some(event)) if event.name == "endpoint" => {
                    return Err(Error::Protocol("the server speaks HTTP+SSE at this URL".into()));
                }
                Ok(Some(_)) => continue,
                Ok(None) => Error::Closed("the server ended its stream without an answer".into()),
                Err(error @ Error::Closed(_)) => error,
                Err(error) => return Err(error),
            };
            let bookmark = stream.bookmark();
            if bookmark.last_id.is_none() || message.revision.is_some() {
                return Err(error);
            }
            pause(&bookmark).await;
            stream = self.get_stream(bookmark).await.map_err(|_| error)?;
        }
        Ok(())
    }

    /// Reads the stream on which a Streamable HTTP server speaks unasked, if it offers one.
    pub(super) async fn listen(&self) {
        let mut bookmark = Bookmark::default();
        while self.transport() == Transport::Http {
            let mut stream = match self.get_stream(bookmark.clone()).await {
                Ok(stream) => stream,
                Err(Error::Unreachable(_)) => {
                    pause(&bookmark).await;
                    continue;
                }
                Err(_) => {
                    self.renewed.notified().await;
                    bookmark = Bookmark::default();
                    continue;
                }
            };
            if let error @ Error::Limit(_) = self.relay(&mut stream).await {
                return self.emit(Event::Ended(error)).await;
            }
            bookmark = stream.bookmark();
            pause(&bookmark).await;
        }
    }

    /// Opens an HTTP+SSE session, and posts its first message.
    pub(super) async fn open_sse(&self, message: &Outgoing) -> Result<EventStream, Error> {
        let mut stream = self.get_stream(Bookmark::default()).await?;
        let announced = loop {
            match stream.next().await? {
                Some(event) if event.name == "endpoint" => break event.data,
                Some(_) => {}
                None => return Err(Error::Protocol("the stream has no endpoint event".into())),
            }
        };
        let url = (self.server.url().join(String::from_utf8_lossy(&announced).trim()))
            .map_err(|error| Error::Protocol(format!("the endpoint event is no URL: {error}")))?;
        if url.origin() != self.server.url().origin() {
            return Err(Error::Unreachable(format!(
                "the server's endpoint event names another origin, {}, and credentials never follow",
                fetch::origin(&url)
            )));
        }
        self.state().post_url = Some(url.clone());
        self.post(&url, message).await?;
        Ok(stream)
    }

    /// Passes on every message of a stream, and says why it ended.
    pub(super) async fn relay(&self, stream: &mut EventStream) -> Error {
        loop {
            match stream.next().await {
                Ok(Some(event)) if event.is_message() => {
                    self.emit(Event::Message(event.data)).await
                }
                Ok(Some(_)) => {}
                Ok(None) => return Error::Closed("the server closed its event stream".into()),
                Err(error) => return error,
            }
        }
    }
}

async fn pause(bookmark: &Bookmark) {
    sleep(bookmark.retry.unwrap_or(RETRY).max(SHORTEST_RETRY)).await;
}
