//! Finding out which era of the protocol a server speaks, for about the cost of one start.
//!
//! `server/discover` goes first. Older servers reject it, ignore it, or are broken by it, and one
//! that speaks both eras may hold a process to the era that it heard first. So a process is kept
//! only when the other era's request has left no mark on it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    Introduction, Session,
    peer::{Answer, Deadline, Peer},
    revision::{ClientProfile, LEGACY, MODERN, names, offers_modern},
};
use crate::{Error, Failure, Options, Server, link::Link};

const DISCOVER: &str = "server/discover";
const INITIALIZE: &str = "initialize";
const UNSUPPORTED_VERSION: i64 = -32022;
/// How often to look whether a starting process has read its first request.
const GLANCE: Duration = Duration::from_millis(10);
/// The least silence, from a process that has read `server/discover`, that means "not understood".
const PROCESS_SILENCE: Duration = Duration::from_millis(50);
/// For a launcher to fetch the server. A large package takes a minute on a busy machine.
const DOWNLOAD: Duration = Duration::from_secs(180);
const HTTP_SILENCE: Duration = Duration::from_secs(1);
/// The least silence on `initialize` too that suggests that `server/discover` wedged the process.
const WEDGED: Duration = Duration::from_secs(2);

/// What became of the first connection.
enum Outcome {
    Ready(ClientProfile, Value),
    /// The era is known, and this connection is no good for it.
    Again(ClientProfile),
    /// Either slow, or wedged by `server/discover`.
    Stalled(u64),
    Failed(Error),
}

impl Session {
    /// Starts or reaches the server, and agrees on the newest revision that both sides speak.
    pub async fn connect(server: &Server, options: &Options) -> Result<Self, Failure> {
        detect(server, options).await
    }

    pub(crate) async fn connect_as(
        server: &Server,
        options: &Options,
        profile: ClientProfile,
    ) -> Result<Self, Failure> {
        open(server, options, profile).await
    }

    async fn begin(
        mut peer: Peer,
        mut profile: ClientProfile,
        result: Value,
        options: &Options,
    ) -> Result<Self, Failure> {
        let (agreed, offered) = if profile.is_modern() {
            let agreed = offers_modern(&result).then_some(profile.revision);
            (agreed, &result["supportedVersions"])
        } else {
            let offered = &result["protocolVersion"];
            (LEGACY.into_iter().find(|revision| offered == revision), offered)
        };
        let Some(agreed) = agreed else {
            return Err(peer.fail(unsupported(offered)).await);
        };
        profile.revision = agreed;
        if !profile.is_modern() {
            peer.notify("notifications/initialized", None);
        }
        let introduction = Introduction {
            transport: peer.link.transport(),
            protocol_version: agreed,
            result,
            modern_too: Arc::default(),
            has_late_tools: false,
        };
        Ok(Self {
            peer,
            profile,
            introduction,
            timeout: options.timeout,
            began: Instant::now(),
            held: HashMap::new(),
            left_out: 0,
            unanswered_discover: None,
        })
    }
}

async fn detect(server: &Server, options: &Options) -> Result<Session, Failure> {
    let spawned = Instant::now();
    let mut peer = Peer::new(Link::open(server, options)?);
    let discover = peer.ask(DISCOVER, discover_params(&ClientProfile::plain(MODERN)));
    if let Err(error) = wait_for_download(&mut peer, options).await {
        return Err(peer.fail(error).await);
    }
    // A slow start earns a longer silence, but a download must not let that use up the deadline.
    let started = Instant::now() - spawned.elapsed().min(options.timeout / 2);
    let deadline = Deadline::after(options.timeout);
    let outcome = match first_word(&mut peer, discover, started, deadline).await {
        Some(answer) => after_discover(&mut peer, answer, deadline).await,
        None => after_silence(&mut peer, discover, started, deadline).await,
    };
    let mut session = match outcome {
        Outcome::Ready(profile, result) => Session::begin(peer, profile, result, options).await?,
        Outcome::Again(profile) => {
            peer.close().await;
            return open(server, options, profile).await;
        }
        Outcome::Stalled(initialize) => {
            return race(peer, [discover, initialize], server, options, deadline).await;
        }
        Outcome::Failed(error) => return Err(peer.fail(error).await),
    };
    session.unanswered_discover = Some(discover);
    Ok(session)
}

/// A launcher leaves its input to the server, so the download is over once that has been read.
async fn wait_for_download(peer: &mut Peer, options: &Options) -> Result<(), Error> {
    let may_download = matches!(&peer.link, Link::Stdio(process) if process.may_download);
    let end = Deadline::after(DOWNLOAD.max(options.timeout));
    while may_download && has_unread_input(peer) && !peer.has_ended() {
        if Instant::now() >= end.at {
            let meanwhile =
                "; the server has read nothing, so its launcher may still be downloading".into();
            return Err(Error::Timeout {
                method: "the start".into(),
                after: end.length,
                meanwhile,
            });
        }
        peer.listen_until(Instant::now() + GLANCE).await;
    }
    Ok(())
}

/// Connects in one given way.
async fn open(
    server: &Server,
    options: &Options,
    profile: ClientProfile,
) -> Result<Session, Failure> {
    let mut peer = Peer::new(Link::open(server, options)?);
    let (method, params) = match profile.is_modern() {
        true => (DISCOVER, discover_params(&profile)),
        false => (INITIALIZE, profile.initialize_params()),
    };
    match peer.request(method, params, Deadline::after(options.timeout)).await {
        Ok((result, _)) => Session::begin(peer, profile, result, options).await,
        Err(error) => Err(peer.fail(error).await),
    }
}

fn discover_params(profile: &ClientProfile) -> Value {
    json!({ "_meta": profile.meta() })
}

/// The answer to `server/discover`, or `None` once the server has had it for long enough.
async fn first_word(peer: &mut Peer, id: u64, started: Instant, end: Deadline) -> Option<Answer> {
    while has_unread_input(peer) && Instant::now() < end.at {
        if let Some((_, answer)) = peer.first_of(&[id], Instant::now() + GLANCE).await {
            return Some(answer);
        }
    }
    let silence = match peer.link {
        Link::Stdio(_) => PROCESS_SILENCE.max(started.elapsed() / 8),
        Link::Http(_) => HTTP_SILENCE.min(end.length / 2),
    };
    Some(peer.first_of(&[id], end.at.min(Instant::now() + silence)).await?.1)
}

/// What follows from an answer to `server/discover` that only a modern server would give.
fn modern_outcome(answer: &Answer) -> Option<Outcome> {
    let supported = match answer {
        Ok((result, _)) => result.get("supportedVersions")?,
        Err(Error::Rpc { code: UNSUPPORTED_VERSION, data, .. }) => {
            data.as_ref()?.get("supported")?
        }
        Err(_) => return None,
    };
    let shared = [MODERN].into_iter().chain(LEGACY).find(|revision| names(supported, revision));
    Some(match shared {
        Some(revision) => Outcome::Again(ClientProfile::plain(revision)),
        None => Outcome::Failed(unsupported(supported)),
    })
}

async fn after_discover(peer: &mut Peer, answer: Answer, deadline: Deadline) -> Outcome {
    let legacy = ClientProfile::plain(LEGACY[0]);
    let refusal = match (modern_outcome(&answer), answer) {
        (_, Ok((result, _))) if offers_modern(&result) => {
            return Outcome::Ready(ClientProfile::plain(MODERN), result);
        }
        (Some(outcome), _) => return outcome,
        // Only a process that read the request can have died of it.
        (_, Err(Error::Closed(_))) if is_process(peer) && !has_unread_input(peer) => {
            return Outcome::Again(legacy);
        }
        (_, Err(error)) if peer.has_ended() || holds_in_any_era(&error) => {
            return Outcome::Failed(error);
        }
        (_, answer) => answer.err(),
    };
    match (peer.request(INITIALIZE, legacy.initialize_params(), deadline).await, refusal) {
        // It is modern after all, so its first error is the one that matters.
        (Err(Error::Rpc { code: UNSUPPORTED_VERSION, .. }), Some(error)) if !is_process(peer) => {
            Outcome::Failed(error)
        }
        (answer, _) => after_initialize(peer, answer),
    }
}

fn holds_in_any_era(error: &Error) -> bool {
    matches!(
        error,
        Error::Limit(_)
            | Error::Unreachable(_)
            | Error::Authorization { .. }
            | Error::Rpc { code: UNSUPPORTED_VERSION, .. }
    )
}

async fn after_silence(peer: &mut Peer, discover: u64, started: Instant, end: Deadline) -> Outcome {
    let initialize = peer.ask(INITIALIZE, ClientProfile::plain(LEGACY[0]).initialize_params());
    let patience = match is_process(peer) {
        true => Instant::now() + WEDGED.max(started.elapsed()).min(end.length / 2),
        false => end.at,
    };
    match next_word(peer, [discover, initialize], patience.min(end.at)).await {
        Some(outcome) => outcome,
        None if Instant::now() < end.at => Outcome::Stalled(initialize),
        None => Outcome::Failed(peer.timed_out(INITIALIZE, end)),
    }
}

/// Waits on a server that has been sent the opening request of both eras.
async fn next_word(peer: &mut Peer, ids: [u64; 2], until: Instant) -> Option<Outcome> {
    loop {
        match peer.first_of(&ids, until).await? {
            // A slow modern server refuses `initialize` while it is still at work on the other.
            (id, Err(Error::Rpc { code: UNSUPPORTED_VERSION, .. })) if id == ids[1] => {
                return Some(Outcome::Again(ClientProfile::plain(MODERN)));
            }
            (id, answer) if id == ids[1] => return Some(after_initialize(peer, answer)),
            (_, answer) => {
                if let Some(outcome) = modern_outcome(&answer) {
                    return Some(outcome);
                }
            }
        }
    }
}

fn after_initialize(peer: &Peer, answer: Answer) -> Outcome {
    let legacy = ClientProfile::plain(LEGACY[0]);
    match (answer, &peer.link) {
        // Some servers log an unknown method as an error, which is not theirs to answer for.
        (Ok(_), Link::Stdio(process)) if process.has_fatal_stderr() => Outcome::Again(legacy),
        (Ok((result, _)), _) => Outcome::Ready(legacy, result),
        (Err(Error::Closed(_) | Error::Rpc { .. }), Link::Stdio(_)) => Outcome::Again(legacy),
        (Err(error), _) => Outcome::Failed(error),
    }
}

/// Gives a second process `initialize` alone, and takes whichever of the two answers first.
async fn race(
    mut peer: Peer,
    ids: [u64; 2],
    server: &Server,
    options: &Options,
    deadline: Deadline,
) -> Result<Session, Failure> {
    let outcome = tokio::select! {
        outcome = next_word(&mut peer, ids, deadline.at) => outcome,
        Ok(session) = open(server, options, ClientProfile::plain(LEGACY[0])) => return Ok(session),
    };
    match outcome.unwrap_or(Outcome::Stalled(ids[1])) {
        Outcome::Ready(profile, result) => Session::begin(peer, profile, result, options).await,
        Outcome::Again(profile) => {
            peer.close().await;
            open(server, options, profile).await
        }
        Outcome::Stalled(_) => {
            let error = peer.timed_out(INITIALIZE, deadline);
            Err(peer.fail(error).await)
        }
        Outcome::Failed(error) => Err(peer.fail(error).await),
    }
}

fn unsupported(offered: &Value) -> Error {
    Error::Protocol(format!(
        "the server speaks protocol revision {}; this version of mcp-probe speaks {} to {MODERN}",
        crate::error::excerpt(&offered.to_string()),
        LEGACY[3],
    ))
}

fn is_process(peer: &Peer) -> bool {
    matches!(peer.link, Link::Stdio(_))
}

fn has_unread_input(peer: &Peer) -> bool {
    matches!(&peer.link, Link::Stdio(process) if process.has_unread_input())
}
