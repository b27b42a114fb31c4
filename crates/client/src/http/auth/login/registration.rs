//! Who we are to an authorisation server: a client that the user names, or a new one (RFC 7591).

use reqwest::Client;
use serde_json::json;
use url::Url;

use super::saved::Registration;
use crate::{
    http::{
        auth::discovery::{DOCUMENT_BYTES, Discovery, strings},
        fetch,
    },
    value::parse_bounded,
};

const POST: &str = "client_secret_post";
const BASIC: &str = "client_secret_basic";

/// A client that exists already, or the URL of a client-id metadata document.
pub(super) fn named(found: &Discovery, id: &str, secret: Option<&str>) -> Registration {
    Registration {
        id: id.to_owned(),
        secret: secret.map(str::to_owned),
        posts_secret: takes(found, POST) && !takes(found, BASIC),
        is_dynamic: false,
        redirect_uri: None,
    }
}

pub(super) async fn register(
    client: &Client,
    found: &Discovery,
    endpoint: Url,
    redirect_uri: &str,
) -> Result<Registration, String> {
    let method = ["none", BASIC, POST].into_iter().find(|method| takes(found, method));
    let method = method.unwrap_or("none");
    let offered = strings(&found.metadata["grant_types_supported"]);
    let mut grants = vec!["authorization_code"];
    if offered.is_empty() || offered.iter().any(|grant| grant == "refresh_token") {
        grants.push("refresh_token");
    }
    let request = client.post(endpoint.clone()).json(&json!({
        "client_name": "mcp-probe",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "response_types": ["code"],
        "grant_types": grants,
        "token_endpoint_auth_method": method,
    }));
    let response = request.send().await;
    let response = response.map_err(|error| fetch::unreachable(&endpoint, &error).to_string())?;
    let status = response.status();
    let body = fetch::body(response, DOCUMENT_BYTES).await.map_err(|error| error.to_string())?;
    let answer = parse_bounded(&body).unwrap_or_default();
    let field = |name: &str| answer[name].as_str().filter(|text| !text.is_empty());
    let Some(id) = field("client_id").filter(|_| status.is_success()) else {
        let said = Vec::from_iter(["error", "error_description"].into_iter().filter_map(field));
        return Err(format!("HTTP {}{}", status.as_u16(), fetch::detail(status, &said.join(": "))));
    };
    let granted = field("token_endpoint_auth_method");
    let mut client = named(found, id, field("client_secret").filter(|_| granted != Some("none")));
    client.posts_secret = granted.map_or(client.posts_secret, |granted| granted == POST);
    Ok(Registration { is_dynamic: true, ..client })
}

fn takes(found: &Discovery, method: &str) -> bool {
    let methods = strings(&found.metadata["token_endpoint_auth_methods_supported"]);
    methods.iter().any(|listed| listed == method)
}
