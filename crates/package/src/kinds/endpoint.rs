//! A URL as a subject.

use std::path::Path;

use mcp_probe_receipt::{Binding, Literal, Redactor, Sha256, Statement, Subject, Verified};
use url::Url;

use super::{invocation::Invocation, kind::Kind};
use crate::{
    error::{Error, Result},
    options::{Depth, Network, Options},
    runnable::{Prepared, Runnable},
};

const CREDENTIAL_FRAGMENTS: &[&str] =
    &["token", "secret", "passw", "credential", "apikey", "authorization", "signature"];
const CREDENTIAL_WORDS: &[&str] = &["key", "auth", "sig", "jwt", "pat"];

pub(super) struct Endpoint {
    url: String,
    subject: Subject,
}

impl Endpoint {
    pub(super) fn new(url: String) -> Result<Self> {
        Ok(Self { subject: subject(&url)?, url })
    }
}

impl Kind for Endpoint {
    fn binding(&self) -> Binding {
        Binding::Endpoint
    }

    fn names(&self) -> Vec<Literal> {
        vec![self.subject.name.clone()]
    }

    fn url(&self) -> Option<&str> {
        Some(&self.url)
    }

    fn not_bound(&self, _subject: &Subject, _arguments: &[String], _cwd: &Path) -> Vec<String> {
        vec!["the code behind this URL".into()]
    }

    fn identify(
        &self,
        _invocation: Invocation<'_>,
        _statements: &[&Statement],
        _depth: Depth,
    ) -> Result<Vec<Subject>> {
        Ok(vec![self.subject.clone()])
    }

    fn prepare(&self, _invocation: Invocation<'_>, _options: &Options) -> Result<Prepared> {
        let mut subject = self.subject.clone();
        subject.entry_point = Some(Literal::new("default"));
        Ok(Prepared { subject, entry_point_is_default: true, lock: None, runnable: None })
    }

    fn open(
        &self,
        _invocation: Invocation<'_>,
        _verified: &Verified,
        _depth: Depth,
        _network: Network,
    ) -> Result<Runnable> {
        Err(Error::undecided("an endpoint has no program to start", "connect to its URL"))
    }
}

/// Credentials differ between CI and a laptop, so they are not bound. Other opaque parts may be
/// what tells two servers apart: they stay in the digest, and are only kept out of the name.
fn subject(given: &str) -> Result<Subject> {
    let mut url = Url::parse(given).map_err(|error| {
        Error::undecided(format!("the URL is not valid: {error}"), "write it as https://HOST/PATH")
    })?;
    let mut redactor = Redactor::default();
    redactor.add_url(given);

    // Neither fails on a URL that has a host.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    url.set_path(&normalised_escapes(url.path()));
    let mut pairs: Vec<_> =
        url.query_pairs().into_owned().filter(|(name, _)| !is_credential(name)).collect();
    // Stable, since the order of a repeated name can matter.
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    url.set_query(None);
    if !pairs.is_empty() {
        url.query_pairs_mut().extend_pairs(pairs);
    }
    let name = redactor.text(url.as_str());
    Ok(Subject::new(name.as_str(), Sha256::of(url.as_str()), Binding::Endpoint))
}

fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace("tokens", "");
    CREDENTIAL_FRAGMENTS.iter().any(|fragment| name.contains(fragment))
        || name.split(['_', '-', '.']).any(|word| CREDENTIAL_WORDS.contains(&word))
}

/// RFC 3986, section 6.2.2: unreserved characters are not escaped, and hex digits are upper case.
fn normalised_escapes(path: &str) -> String {
    let mut pieces = path.split('%');
    let mut normalised = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let escape = piece
            .split_at_checked(2)
            .and_then(|(digits, rest)| Some((*hex::decode(digits).ok()?.first()?, rest)));
        normalised += &match escape {
            Some((byte, rest)) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                format!("{}{rest}", char::from(byte))
            }
            Some((byte, rest)) => format!("%{byte:02X}{rest}"),
            None => format!("%{piece}"),
        };
    }
    normalised
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_url_are_one_subject() {
        let plain = subject("https://mcp.example/~a%2Fb?a=1&b=2").unwrap();
        assert_eq!(plain.name.raw(), "https://mcp.example/~a%2Fb?a=1&b=2");
        assert_eq!(plain.digest, Sha256::of(plain.name.raw()).into());
        for spelling in [
            "HTTPS://MCP.Example:443/x/../%7ea%2fb?b=2&a=1#top",
            "https://me:hunter22@mcp.example/~a%2Fb?a=1&api_key=s3cr3t-value&b=2",
        ] {
            assert_eq!(subject(spelling).unwrap(), plain, "{spelling}");
        }
    }

    #[test]
    fn other_urls_are_other_subjects() {
        let plain = subject("https://mcp.example/mcp?tenant=a").unwrap();
        for other in [
            "http://mcp.example/mcp?tenant=a",
            "https://mcp.example:8443/mcp?tenant=a",
            "https://mcp.example/MCP?tenant=a",
            "https://mcp.example/mcp/?tenant=a",
            "https://mcp.example/mcp?tenant=b",
        ] {
            assert_ne!(subject(other).unwrap().digest, plain.digest, "{other}");
        }
    }

    #[test]
    fn an_opaque_part_is_bound_and_not_shown() {
        let (one, two) = ("a1".repeat(16), "b2".repeat(16));
        for form in ["https://mcp.example/s/{}/mcp", "https://mcp.example/mcp?profile={}"] {
            let first = subject(&form.replace("{}", &one)).unwrap();
            assert!(!first.name.raw().contains(&one), "{}", first.name);
            assert_ne!(first.digest, subject(&form.replace("{}", &two)).unwrap().digest);
        }
    }
}
