//! A statement together with the predicate's optional keys, which [`Readiness`](crate::Readiness) cannot grow to hold.

use serde::{Deserialize, Serialize};

use crate::{
    Binding, CatalogItem, Literal, Observed, Permissions, Reason, Statement, Time, Variation,
};

/// Everything that a signer signs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claims {
    pub statement: Statement,
    pub extras: Extras,
}

/// The optional keys of a readiness predicate. A reader that does not know one ignores it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Extras {
    /// The tags that led the prober to this release. `None` when the prober recorded no such thing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<Tag>>,
    /// The parts of the catalog that were seen to differ between starts, and so may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variations: Vec<Variation>,
    /// The text of the server's handshakes other than its instructions, such as `serverInfo.title`.
    /// Each definition is the pair of a path and a value. `None` when the prober recorded no such thing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<CatalogItem>>,
    /// What the author says that the server needs. With it, `exec` uses the sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Permissions>,
    /// `None` when the server could not be watched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observed>,
}

/// A dist-tag or an image tag, and when the registry said that it meant the subject.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tag {
    pub name: Literal,
    /// A renewal keeps this, since it does not ask the registry.
    pub seen_at: Time,
}

impl Tag {
    pub fn new(name: &str, seen_at: Time) -> Self {
        Self { name: Literal::new(name), seen_at }
    }
}

impl From<Statement> for Claims {
    fn from(statement: Statement) -> Self {
        Self { statement, extras: Extras::default() }
    }
}

impl Claims {
    /// Reads a payload. This checks no signature: `Receipt::authenticate` does.
    pub fn parse(payload: &[u8]) -> Result<Self, Reason> {
        Statement::parse_with(payload).map(|(statement, extras)| Self { statement, extras })
    }

    /// The canonical JSON that gets signed.
    pub fn to_payload(&self) -> Result<Vec<u8>, Reason> {
        self.statement.to_payload_with(&self.extras)
    }

    /// The tags that it was made under. An image's receipt with no `tags` has its one in its name.
    pub fn tags(&self) -> Option<Vec<Tag>> {
        let probed = self.statement.readiness()?;
        let in_name = || {
            let name =
                self.statement.name.version().filter(|_| probed.binding == Binding::Image)?;
            Some(vec![Tag { name, seen_at: probed.probed_at }])
        };
        let mut tags = self.extras.tags.clone().or_else(in_name)?;
        // Otherwise one receipt could hold a tag against all later ones.
        tags.iter_mut().for_each(|tag| tag.seen_at = tag.seen_at.min(probed.probed_at));
        Some(tags)
    }
}
