//! A server's catalog, as each kind of host would see it.
//!
//! A catalog may depend on the protocol revision and on the client's capabilities. Each way of
//! connecting costs a start, so the extremes are tried first, and the ways between them only when
//! the extremes differ.

use std::collections::BTreeSet;

use mcp_probe_receipt::{Catalog, CatalogItem, ItemKind, Redactor, Variant};
use serde_json::Value;

use crate::{
    Error, Failure, Introduction, List, Options, Server, Session, fields,
    session::revision::{Capability, ClientProfile, LEGACY, MODERN},
};

const METHOD_NOT_FOUND: i64 = -32601;

/// What a session from [`Session::connect`] listed.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    pub introduction: &'a Introduction,
    pub tools: &'a [Value],
    pub prompts: &'a [Value],
}

/// A way of connecting that failed, though not by the server's refusal. A host that connects in
/// this way may have tools withheld.
#[derive(Debug, thiserror::Error)]
#[error("could not list the catalog for {variant}: {error}")]
pub struct MissedVariant {
    pub variant: String,
    pub error: Error,
}

/// What a server offered, over all its variants.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Recorded {
    pub catalog: Catalog,
    /// The text of its handshakes, other than the instructions.
    pub fields: Vec<CatalogItem>,
    pub missed: Vec<MissedVariant>,
}

/// Connects and lists in every way, and calls nothing.
pub async fn list_catalog(
    server: &Server,
    options: &Options,
    redactor: &Redactor,
) -> Result<(Catalog, Vec<MissedVariant>), Failure> {
    let session = Session::connect(server, options).await?;
    let (introduction, tools, prompts) = list_and_close(session).await?;
    let first = Listed { introduction: &introduction, tools: &tools, prompts: &prompts };
    Ok(record_catalog(server, options, first, redactor).await)
}

/// The catalog of `first` and of every other variant. Close the first session before this: a server
/// may not bear two processes at once.
pub async fn record_catalog(
    server: &Server,
    options: &Options,
    first: Listed<'_>,
    redactor: &Redactor,
) -> (Catalog, Vec<MissedVariant>) {
    let Recorded { catalog, missed, .. } = record_variants(server, options, first, redactor).await;
    (catalog, missed)
}

/// [`record_catalog`], with the fields of the handshakes.
pub async fn record_variants(
    server: &Server,
    options: &Options,
    first: Listed<'_>,
    redactor: &Redactor,
) -> Recorded {
    let mut survey = Survey { server, options, redactor, recorded: Recorded::default() };
    let plain = survey.record(first, &[]);
    let revision = first.introduction.protocol_version;
    survey.capabilities(revision, &plain).await;
    if revision != MODERN {
        survey.older_revisions(revision, &plain).await;
    }
    let other_era = match revision {
        MODERN => Some(LEGACY[0]),
        _ => first.introduction.is_modern_too().then_some(MODERN),
    };
    if let Some(asked) = other_era
        && let Some((revision, plain)) = survey.visit(ClientProfile::plain(asked)).await
    {
        survey.capabilities(revision, &plain).await;
        if revision != MODERN {
            survey.older_revisions(revision, &plain).await;
        }
    }
    survey.recorded
}

impl Listed<'_> {
    /// The catalog of this one variant.
    pub fn to_catalog(self, redactor: &Redactor) -> Catalog {
        let mut catalog = Catalog::default();
        self.add_to(&mut catalog, &[], redactor);
        catalog
    }

    fn add_to(self, catalog: &mut Catalog, capabilities: &[Capability], redactor: &Redactor) {
        let variant = Variant {
            protocol_version: self.introduction.protocol_version.into(),
            capabilities: capabilities.iter().map(|capability| capability.name().into()).collect(),
        };
        let tools = self.tools.iter().map(|tool| (ItemKind::Tool, tool));
        let prompts = self.prompts.iter().map(|prompt| (ItemKind::Prompt, prompt));
        let instructions = self.introduction.instructions().map(|it| (ItemKind::Instructions, it));
        catalog.record(variant, tools.chain(prompts).chain(instructions), redactor);
    }
}

/// The digests that one variant offered.
type Offer = BTreeSet<mcp_probe_receipt::Sha256>;

struct Survey<'a> {
    server: &'a Server,
    options: &'a Options,
    redactor: &'a Redactor,
    recorded: Recorded,
}

impl Survey<'_> {
    async fn capabilities(&mut self, revision: &'static str, plain: &Offer) {
        let all =
            self.visit(ClientProfile { revision, capabilities: Capability::ALL.into() }).await;
        if all.is_none_or(|(_, offer)| offer != *plain) {
            for capability in Capability::ALL {
                self.visit(ClientProfile { revision, capabilities: vec![capability] }).await;
            }
        }
    }

    async fn older_revisions(&mut self, newest: &str, plain: &Offer) {
        for revision in LEGACY.into_iter().rev().filter(|revision| *revision < newest) {
            match self.visit(ClientProfile::plain(revision)).await {
                Some((agreed, offer)) if agreed == revision && offer == *plain => break,
                Some((agreed, offer)) if agreed == revision => {
                    self.capabilities(revision, &offer).await;
                }
                _ => {}
            }
        }
    }

    /// The revision that was agreed, and what was offered in it.
    async fn visit(&mut self, profile: ClientProfile) -> Option<(&'static str, Offer)> {
        // A server that hung once would likely cost a whole timeout for each further variant.
        if self.recorded.missed.iter().any(|missed| matches!(missed.error, Error::Timeout { .. })) {
            return None;
        }
        let listing = match Session::connect_as(self.server, self.options, profile.clone()).await {
            Err(failure) if is_refusal(&failure.error) => return None,
            Err(failure) => Err(failure),
            Ok(session) => list_and_close(session).await,
        };
        match listing {
            Ok((introduction, tools, prompts)) => {
                let listed =
                    Listed { introduction: &introduction, tools: &tools, prompts: &prompts };
                Some((introduction.protocol_version, self.record(listed, &profile.capabilities)))
            }
            Err(Failure { error, .. }) => {
                let names = profile.capabilities.iter().map(|capability| capability.name());
                let variant = [profile.revision].into_iter().chain(names).collect::<Vec<_>>();
                self.recorded.missed.push(MissedVariant { variant: variant.join(" + "), error });
                None
            }
        }
    }

    fn record(&mut self, listed: Listed<'_>, capabilities: &[Capability]) -> Offer {
        let mut redactor = self.redactor.clone();
        self.server.obtained_secrets().iter().for_each(|secret| redactor.add_secret(secret));
        let names = listed.tools.iter().chain(listed.prompts).filter_map(|it| it["name"].as_str());
        redactor.spare_names(names);
        let Recorded { catalog, fields, .. } = &mut self.recorded;
        let position = u32::try_from(catalog.variants.len()).unwrap_or(u32::MAX);
        listed.add_to(catalog, capabilities, &redactor);
        fields::record(fields, &listed.introduction.result, position, &redactor);
        let items = ItemKind::ALL.into_iter().flat_map(|kind| catalog.items(kind));
        let offered = items.filter(|item| item.variants.last() == Some(&position));
        offered.map(|item| item.digest).collect()
    }
}

/// Whether a server that does not speak a revision would answer like this.
fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::Rpc { .. } | Error::Http { status: 400 | 404 | 405, .. })
}

async fn list_and_close(
    mut session: Session,
) -> Result<(Introduction, Vec<Value>, Vec<Value>), Failure> {
    let introduction = session.introduction().clone();
    let lists = async {
        let tools = list_if_any(&mut session, List::Tools).await?;
        Ok((tools, list_if_any(&mut session, List::Prompts).await?))
    };
    let lists = lists.await;
    let output = session.close().await;
    match lists {
        Ok((tools, prompts)) => Ok((introduction, tools, prompts)),
        Err(error) => Err(Failure { error, output: output.into() }),
    }
}

async fn list_if_any(session: &mut Session, list: List) -> Result<Vec<Value>, Error> {
    let is_offered = session.introduction().offers(list);
    // Hosts ask for tools whether or not they were announced.
    if !is_offered && list != List::Tools {
        return Ok(Vec::new());
    }
    match session.list(list).await {
        Err(Error::Rpc { code, .. }) if code == METHOD_NOT_FOUND || !is_offered => Ok(Vec::new()),
        listed => listed,
    }
}
