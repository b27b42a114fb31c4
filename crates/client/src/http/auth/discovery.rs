//! From a server's URL to its token endpoint: RFC 9728, then RFC 8414 or OpenID Connect.

use mcp_probe_http::Challenge;
use reqwest::{Client, header::ACCEPT};
use serde_json::{Value, json};
use url::{Host, Url};

use crate::{AuthStep, Error, error::excerpt, http::fetch, value::parse_bounded};

/// Metadata and token responses are a few kilobytes.
pub(super) const DOCUMENT_BYTES: usize = 1 << 20;
const REDIRECTS: usize = 5;

/// Where a server's tokens come from.
#[derive(Clone, Debug)]
pub struct Discovery {
    pub issuer: String,
    /// The scopes that the protected resource lists.
    pub scopes: Vec<String>,
    pub(super) resource: String,
    pub(super) token_endpoint: Url,
    /// The authorisation server's whole document.
    pub(super) metadata: Value,
}

impl Discovery {
    pub(super) fn default_scope(&self) -> Option<String> {
        Some(self.scopes.join(" ")).filter(|scope| !scope.is_empty())
    }

    /// An endpoint that the authorisation server may name.
    pub(super) fn endpoint(&self, name: &str, server: &Url) -> Result<Option<Url>, String> {
        let named = self.metadata[name].as_str();
        named.map(|url| trustworthy(url, &format!("the {name}"), server)).transpose()
    }
}

/// The protected resource metadata of `server`.
pub(super) async fn resource(
    client: &Client,
    server: &Url,
    announced: Option<&str>,
) -> Result<Value, String> {
    check_resource(resource_document(client, server, announced).await?, server)
}

/// As a host would find it, with the fallbacks of revision 2025-03-26 for a server that has sent a
/// `challenge` but has no resource metadata.
pub(super) async fn for_login(
    client: &Client,
    server: &Url,
    challenge: Option<&Challenge>,
    pinned: Option<&str>,
) -> Result<Discovery, Error> {
    let failed = |step| move |cause| Error::Authorization { step, cause };
    let announced = challenge.and_then(|challenge| challenge.get("resource_metadata"));
    let found = match resource_document(client, server, announced).await {
        Err(_) if challenge.is_some() && announced.is_none() => {
            own_authorization_server(client, server, pinned).await
        }
        Err(cause) if challenge.is_none() => {
            let cause = format!("the server neither asks for a login nor offers one: {cause}");
            return Err(failed(AuthStep::ResourceMetadata)(cause));
        }
        document => {
            let resource = document.and_then(|document| check_resource(document, server));
            let resource = resource.map_err(failed(AuthStep::ResourceMetadata))?;
            authorization_server(client, server, resource, pinned).await
        }
    };
    found.map_err(failed(AuthStep::ServerMetadata))
}

/// The server's origin issues its tokens, at fixed paths unless it has metadata.
async fn own_authorization_server(
    client: &Client,
    server: &Url,
    pinned: Option<&str>,
) -> Result<Discovery, String> {
    let origin = fetch::origin(server);
    if pinned.is_some_and(|pinned| !same(&origin, pinned)) {
        return Err("the server does not name the configured issuer".into());
    }
    let metadata = server_document(client, server, &origin).await.unwrap_or_else(|_| {
        json!({
            "issuer": origin,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "code_challenge_methods_supported": ["S256"],
        })
    });
    // The query may hold a key.
    let resource = json!({ "resource": format!("{origin}{}", server.path()) });
    check_server(metadata, &origin, &resource, server)
}

async fn resource_document(
    client: &Client,
    server: &Url,
    announced: Option<&str>,
) -> Result<Value, String> {
    let candidates = match announced {
        Some(url) => vec![trustworthy(url, "resource_metadata", server)?],
        None => ["oauth-protected-resource"; 2]
            .into_iter()
            .zip([server.path(), ""])
            .map(|(name, path)| well_known(server, "", name, path))
            .collect(),
    };
    first_document(client, candidates, server).await
}

fn check_resource(metadata: Value, server: &Url) -> Result<Value, String> {
    let named = metadata["resource"].as_str().ok_or("it has no \"resource\"")?;
    if !Url::parse(named).is_ok_and(|named| covers(&named, server)) {
        return Err(format!("its resource is {}, which is not this server", excerpt(named)));
    }
    match strings(&metadata["authorization_servers"]).is_empty() {
        true => Err("it names no authorization_servers".into()),
        false => Ok(metadata),
    }
}

pub(super) async fn authorization_server(
    client: &Client,
    server: &Url,
    resource: Value,
    pinned: Option<&str>,
) -> Result<Discovery, String> {
    let issuers = strings(&resource["authorization_servers"]);
    let issuer = issuers.iter().find(|issuer| pinned.is_none_or(|pinned| same(issuer, pinned)));
    let issuer = issuer.ok_or_else(|| {
        format!("the server names {}, not the configured issuer", excerpt(&issuers.join(", ")))
    })?;
    check_server(server_document(client, server, issuer).await?, issuer, &resource, server)
}

async fn server_document(client: &Client, server: &Url, issuer: &str) -> Result<Value, String> {
    let url = trustworthy(issuer, "the issuer", server)?;
    let candidates = vec![
        well_known(&url, "", "oauth-authorization-server", url.path()),
        well_known(&url, "", "openid-configuration", url.path()),
        well_known(&url, url.path(), "openid-configuration", ""),
    ];
    first_document(client, candidates, server).await
}

fn check_server(
    metadata: Value,
    issuer: &str,
    resource: &Value,
    server: &Url,
) -> Result<Discovery, String> {
    let stated = metadata["issuer"].as_str().ok_or("it has no \"issuer\"")?;
    if !same(stated, issuer) {
        let (stated, issuer) = (excerpt(stated), excerpt(issuer));
        return Err(format!("its issuer is {stated}, but it was fetched for {issuer}"));
    }
    let token_endpoint = metadata["token_endpoint"].as_str().ok_or("it has no token_endpoint")?;
    Ok(Discovery {
        issuer: stated.to_owned(),
        scopes: strings(&resource["scopes_supported"]),
        resource: resource["resource"].as_str().unwrap_or_default().to_owned(),
        token_endpoint: trustworthy(token_endpoint, "the token_endpoint", server)?,
        metadata,
    })
}

pub(super) fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn same(issuer: &str, other: &str) -> bool {
    issuer.trim_end_matches('/') == other.trim_end_matches('/')
}

/// Whether `resource` is `server` or a parent of it.
fn covers(resource: &Url, server: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == server.origin() && folder(server).starts_with(&folder(resource))
}

fn well_known(base: &Url, before: &str, name: &str, after: &str) -> Url {
    let (before, after) = (before.trim_end_matches('/'), after.trim_end_matches('/'));
    let mut url = base.clone();
    url.set_path(&format!("{before}/.well-known/{name}{after}"));
    url.set_query(None);
    url
}

/// A URL that a server pointed us to. Plain HTTP is taken only where the user chose it already: on
/// the server's own host, or between two loopback addresses.
fn trustworthy(text: &str, what: &str, server: &Url) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|_| format!("{what} is not a URL: {}", excerpt(text)))?;
    let is_near = url.host() == server.host() || (is_loopback(&url) && is_loopback(server));
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_near && (server.scheme() == "http" || is_loopback(server)) => Ok(url),
        _ => Err(format!("{what} must use https: {}", excerpt(text))),
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

async fn first_document(
    client: &Client,
    mut urls: Vec<Url>,
    server: &Url,
) -> Result<Value, String> {
    urls.dedup();
    let mut failures = Vec::new();
    for url in urls {
        match document(client, url.clone(), server).await {
            Ok(document) => return Ok(document),
            Err(cause) => failures.push(format!("{url}: {cause}")),
        }
    }
    Err(failures.join("; "))
}

/// Fetches a public document. No credential is sent, so a redirect may leave the origin.
async fn document(client: &Client, mut url: Url, server: &Url) -> Result<Value, String> {
    for _ in 0..=REDIRECTS {
        let response = client.get(url.clone()).header(ACCEPT, "application/json").send().await;
        let response = response.map_err(|error| fetch::unreachable(&url, &error).to_string())?;
        if let Some(target) = fetch::redirection(&response) {
            url = trustworthy(target.as_str(), "a redirect", server)?;
            continue;
        }
        if !response.status().is_success() {
            return Err(format!("HTTP {}", response.status()));
        }
        let body =
            fetch::body(response, DOCUMENT_BYTES).await.map_err(|error| error.to_string())?;
        let document = parse_bounded(&body).ok().filter(Value::is_object);
        return document.ok_or_else(|| "not a JSON object".into());
    }
    Err(format!("more than {REDIRECTS} redirects"))
}
