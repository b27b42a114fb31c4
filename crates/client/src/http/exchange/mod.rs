//! One message to a URL, and all that comes back for it.

mod headers;
mod streams;

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use bytes::Bytes;
use reqwest::{
    Method, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc, watch};
use url::Url;

use super::{
    HttpServer, HttpTransport,
    events::{Bookmark, EventStream},
    fetch,
    mirror::Mirrored,
    outgoing::Outgoing,
    refusal,
};
use crate::{Error, Transport, message::Envelope, transport::Event, value::parse_bounded};

const EVENT_STREAM: &str = "text/event-stream";
const SESSION_ID: &str = "mcp-session-id";
const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

pub(super) struct Exchange {
    pub server: HttpServer,
    limit: usize,
    events: mpsc::Sender<Event>,
    state: Mutex<State>,
    /// Held while a lost session is replaced. Absent for a probe, to which the loss is a finding.
    renewal: Option<tokio::sync::Mutex<()>>,
    renewed: Notify,
}

#[derive(Default)]
struct State {
    /// The `initialize` request, in the era that has one.
    opening: Option<Bytes>,
    session: Option<HeaderValue>,
    revision: Option<HeaderValue>,
    /// Where messages go in the HTTP+SSE transport.
    post_url: Option<Url>,
    mirrored: HashMap<String, Vec<Mirrored>>,
}

impl Exchange {
    pub fn new(server: HttpServer, limit: usize, events: mpsc::Sender<Event>) -> Self {
        Self {
            server,
            limit,
            events,
            state: Mutex::default(),
            renewal: None,
            renewed: Notify::new(),
        }
    }

    pub fn renewing_sessions(self) -> Self {
        Self { renewal: Some(tokio::sync::Mutex::default()), ..self }
    }

    pub fn is_legacy(&self) -> bool {
        self.state().opening.is_some()
    }

    pub fn transport(&self) -> Transport {
        if self.state().post_url.is_some() { Transport::Sse } else { Transport::Http }
    }

    /// Sends `message`. The two steps of the handshake go on to read the session's own stream;
    /// later requests wait until `step` is dropped.
    pub async fn carry(&self, message: Outgoing, step: Option<watch::Sender<()>>) {
        let mut waiting = message.ids.clone();
        let session = self.state().session.clone();
        let mut outcome = self.deliver(&message, &mut waiting).await;
        if matches!(outcome, Err(Error::SessionLost)) && self.renew(session).await.is_some() {
            outcome = self.deliver(&message, &mut waiting).await;
        }
        match outcome {
            Ok(Some(mut stream)) => {
                drop(step);
                let error = self.relay(&mut stream).await;
                self.emit(Event::Ended(error)).await;
            }
            Ok(None) if message.is("notifications/initialized") => {
                drop(step);
                self.listen().await;
            }
            Ok(None) => {}
            Err(error) => {
                let error = self.server.advise(error).await;
                for id in waiting {
                    self.emit(Event::Failed(id, error.clone())).await;
                }
            }
        }
    }

    pub async fn end_session(&self) {
        if self.state().session.is_some() {
            let headers = self.session_headers();
            let _ =
                self.server.send(Method::DELETE, self.server.url(), headers, Bytes::new()).await;
        }
    }

    /// Replaces the session that the server has forgotten, as after a restart.
    async fn renew(&self, lost: Option<HeaderValue>) -> Option<()> {
        let _alone = self.renewal.as_ref()?.lock().await;
        if self.state().session != lost {
            return Some(());
        }
        let opening = self.state().opening.clone()?;
        let opening = Outgoing { is_replay: true, ..Outgoing::read(opening.into()) };
        let response = self.post(self.server.url(), &opening).await.ok()?;
        self.read_answers(response, &opening, &mut opening.ids.clone()).await.ok()?;
        self.post(self.server.url(), &Outgoing::read(INITIALIZED.into())).await.ok()?;
        self.renewed.notify_one();
        Some(())
    }

    /// Returns the stream of an HTTP+SSE session, when this message opened one.
    async fn deliver(
        &self,
        message: &Outgoing,
        waiting: &mut Vec<Value>,
    ) -> Result<Option<EventStream>, Error> {
        let (opens, transport) = (message.is("initialize"), self.server.transport());
        if opens {
            self.state().opening = Some(message.body.clone());
        }
        let post_url = self.state().post_url.clone();
        if let Some(url) = post_url {
            return self.post(&url, message).await.map(|_| None);
        }
        if transport == HttpTransport::Sse {
            return match opens {
                true => self.open_sse(message).await.map(Some),
                false => Err(Error::Protocol("HTTP+SSE begins with initialize".into())),
            };
        }
        let answered = async {
            let response = self.post(self.server.url(), message).await?;
            self.read_answers(response, message, waiting).await
        };
        match answered.await {
            Err(
                refusal @ (Error::Http { status: 400 | 404..=406 | 501, .. } | Error::Protocol(_)),
            ) if opens && transport == HttpTransport::Detect => {
                match self.open_sse(message).await {
                    Err(Error::Http { .. } | Error::Protocol(_)) => Err(refusal),
                    opened => opened.map(Some),
                }
            }
            outcome => outcome.map(|()| None),
        }
    }

    async fn post(&self, url: &Url, message: &Outgoing) -> Result<Response, Error> {
        let mut headers = match &message.revision {
            Some(revision) => self.modern_headers(message, revision),
            None if message.is("initialize") => HeaderMap::new(),
            None => self.session_headers(),
        };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let in_session = headers.contains_key(SESSION_ID) && !message.ids.is_empty();
        let response = self.server.send(Method::POST, url, headers, message.body.clone()).await?;
        if in_session && response.status() == StatusCode::NOT_FOUND {
            return Err(Error::SessionLost);
        }
        let is_bad_request = response.status() == StatusCode::BAD_REQUEST;
        refusal::unless_successful(response).await.map_err(|error| {
            // The specification asks for 404, but the SDKs' own examples answer 400.
            let blames_session = error.to_string().to_lowercase().contains("session");
            let is_lost = in_session && is_bad_request && blames_session;
            if is_lost && self.renewal.is_some() { Error::SessionLost } else { error }
        })
    }

    async fn read_answers(
        &self,
        response: Response,
        message: &Outgoing,
        waiting: &mut Vec<Value>,
    ) -> Result<(), Error> {
        if message.is("initialize") {
            self.state().session = response.headers().get(SESSION_ID).cloned();
        }
        if waiting.is_empty() {
            return Ok(());
        }
        match fetch::media_type(&response).as_str() {
            EVENT_STREAM => {
                let stream = EventStream::new(response, self.limit, Bookmark::default());
                self.read_streamed_answers(stream, message, waiting).await
            }
            "application/json" => {
                self.accept(fetch::body(response, self.limit).await?, message, waiting).await;
                let cause = "the server's JSON is not a JSON-RPC answer to the request";
                if waiting.is_empty() { Ok(()) } else { Err(Error::Protocol(cause.into())) }
            }
            other => Err(not_mcp(other)),
        }
    }

    /// Passes on what came back for `message`, and crosses off the requests that it answers.
    async fn accept(&self, text: Vec<u8>, message: &Outgoing, waiting: &mut Vec<Value>) {
        for answer in Envelope::all(&text).unwrap_or_default() {
            let id = answer.id();
            let position = waiting.iter().position(|waited| Some(waited) == id.as_ref());
            if let Some(position) = position.filter(|_| answer.is_response()) {
                waiting.swap_remove(position);
                answer.result.inspect(|result| self.learn(message, result));
            }
        }
        if !message.is_replay {
            return self.emit(Event::Message(text)).await;
        }
        // The host has its introduction already, and must only hear that the lists may differ now.
        let answer = parse_bounded(&text).unwrap_or_default();
        for list in ["tools", "prompts"] {
            if answer["result"]["capabilities"][list].is_object() {
                let method = format!("notifications/{list}/list_changed");
                let changed = json!({ "jsonrpc": "2.0", "method": method });
                self.emit(Event::Message(changed.to_string().into())).await;
            }
        }
    }

    async fn emit(&self, event: Event) {
        let _ = self.events.send(event).await;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn not_mcp(media_type: &str) -> Error {
    let got = if media_type.is_empty() { "no content" } else { media_type };
    Error::Protocol(format!("the server answered with {got}, not MCP; check the URL's path"))
}
