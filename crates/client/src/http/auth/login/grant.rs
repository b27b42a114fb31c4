//! Requests to the token and revocation endpoints. Every call blocks, so none is dropped half done.

use std::time::Duration;

use mcp_probe_http::{ClientBuilder, Redirects, read_body_blocking};
use mcp_probe_receipt::Redactor;
use oauth2::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError,
    TokenResponse as _, TokenUrl,
    basic::{
        BasicClient, BasicErrorResponseType, BasicRequestTokenError, BasicTokenResponse,
        BasicTokenType,
    },
};
use url::Url;

use super::saved::{SavedLogin, Terms, Tokens, now};
use crate::{
    Error,
    error::excerpt,
    http::{auth::discovery::DOCUMENT_BYTES, fetch},
};

/// Other sessions wait for a refresh, so it must end.
const TIMEOUT: Duration = Duration::from_secs(30);
/// How long before its end a token is refreshed, to allow for a slow request.
const MARGIN_SECONDS: u64 = 60;

type TokenClient =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

pub(super) enum RefreshError {
    /// The provider has ended the login.
    Ended,
    /// It may work later.
    Failed(String),
}

pub(super) fn redeem(
    terms: &Terms,
    code: String,
    verifier: PkceCodeVerifier,
    redirect: RedirectUrl,
) -> Result<Tokens, String> {
    let secrets =
        Vec::from_iter(terms.client.secret.iter().chain([&code, verifier.secret()]).cloned());
    let answer = client(terms)?
        .set_redirect_uri(redirect)
        .exchange_code(AuthorizationCode::new(code))
        .set_pkce_verifier(verifier)
        .add_extra_param("resource", &terms.resource)
        .request(&send);
    tokens(&answer.map_err(|error| describe(&error, secrets.iter()))?, None)
}

pub(super) fn refresh(login: &SavedLogin) -> Result<Tokens, RefreshError> {
    use BasicErrorResponseType::{InvalidClient, InvalidGrant, UnauthorizedClient};
    let token = RefreshToken::new(login.tokens.refresh.clone().ok_or(RefreshError::Ended)?);
    let client = client(&login.terms).map_err(RefreshError::Failed)?;
    let request = client.exchange_refresh_token(&token);
    match request.add_extra_param("resource", &login.terms.resource).request(&send) {
        Ok(answer) => tokens(&answer, Some(&token)).map_err(RefreshError::Failed),
        Err(RequestTokenError::ServerResponse(said))
            if matches!(said.error(), InvalidGrant | InvalidClient | UnauthorizedClient) =>
        {
            Err(RefreshError::Ended)
        }
        Err(error) => Err(RefreshError::Failed(describe(&error, login.secrets()))),
    }
}

/// RFC 7009. `oauth2` refuses to send this to a provider on loopback, which has no TLS.
pub(super) fn revoke(login: &SavedLogin) -> Result<(), String> {
    let endpoint = login.terms.revocation_endpoint.as_deref();
    let url = Url::parse(endpoint.ok_or("it offers no revocation")?);
    let url = url.map_err(|error| error.to_string())?;
    let (http, client) = (http().map_err(|error| error.to_string())?, &login.terms.client);
    for token in login.tokens.refresh.iter().chain([&login.tokens.access]) {
        let (mut request, mut form) = (http.post(url.clone()), vec![("token", token)]);
        match &client.secret {
            Some(secret) if !client.posts_secret => {
                let [id, secret] = [&client.id, secret].map(|part| {
                    url::form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>()
                });
                request = request.basic_auth(id, Some(secret));
            }
            secret => {
                form.push(("client_id", &client.id));
                form.extend(secret.iter().map(|secret| ("client_secret", secret)));
            }
        }
        let response = request.form(&form).send();
        let status =
            response.map_err(|error| fetch::unreachable(&url, &error).to_string())?.status();
        // Many providers cannot revoke an access token, and let it run out.
        let is_needed = login.tokens.refresh.as_ref().is_none_or(|refresh| refresh == token);
        if is_needed && !status.is_success() {
            return Err(format!("HTTP {status}"));
        }
    }
    Ok(())
}

fn client(terms: &Terms) -> Result<TokenClient, String> {
    let endpoint =
        TokenUrl::new(terms.token_endpoint.clone()).map_err(|error| error.to_string())?;
    let place = if terms.client.posts_secret { AuthType::RequestBody } else { AuthType::BasicAuth };
    let client = BasicClient::new(ClientId::new(terms.client.id.clone()));
    let client = client.set_token_uri(endpoint).set_auth_type(place);
    Ok(match &terms.client.secret {
        Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())),
        None => client,
    })
}

fn http() -> Result<reqwest::blocking::Client, Error> {
    let client = ClientBuilder::new(Redirects::Never).timeout(TIMEOUT).build_blocking();
    client.map_err(|error| Error::Unreachable(format!("could not set up HTTP: {error}")))
}

fn send(request: HttpRequest) -> Result<HttpResponse, Error> {
    let request = reqwest::blocking::Request::try_from(request)
        .map_err(|_| Error::Unreachable("the token endpoint is not a URL".into()))?;
    let url = request.url().clone();
    let response = http()?.execute(request).map_err(|error| fetch::unreachable(&url, &error))?;
    let mut answer = HttpResponse::default();
    *answer.status_mut() = response.status();
    *answer.headers_mut() = response.headers().clone();
    *answer.body_mut() = read_body_blocking(response, DOCUMENT_BYTES)
        .map_err(|error| Error::Closed(error.to_string()))?;
    Ok(answer)
}

/// A provider that sends no new refresh token means the `earlier` one to go on.
fn tokens(answer: &BasicTokenResponse, earlier: Option<&RefreshToken>) -> Result<Tokens, String> {
    let access = answer.access_token().secret().clone();
    if *answer.token_type() != BasicTokenType::Bearer {
        return Err("the token_type is not Bearer".into());
    } else if access.is_empty() || fetch::secret_header(&access).is_none() {
        return Err("the access token is empty, or has control characters".into());
    }
    let life = answer.expires_in().map(|life| life.as_secs()).filter(|life| *life > 0);
    Ok(Tokens {
        access,
        refresh: answer.refresh_token().or(earlier).map(|token| token.secret().clone()),
        refresh_at: life.map(|life| now().saturating_add(life - MARGIN_SECONDS.min(life / 2))),
        expires_at: life.map(|life| now().saturating_add(life)),
    })
}

/// A body that could not be parsed is not quoted: it may hold a token that we do not know of.
fn describe<'a>(
    error: &BasicRequestTokenError<Error>,
    secrets: impl Iterator<Item = &'a String>,
) -> String {
    let text = match error {
        RequestTokenError::ServerResponse(said) => said.to_string(),
        RequestTokenError::Request(error) => error.to_string(),
        RequestTokenError::Parse(..) => "the answer is not an OAuth token response".into(),
        RequestTokenError::Other(text) => text.clone(),
    };
    let mut redactor = Redactor::default();
    secrets.for_each(|secret| redactor.add_secret(secret));
    redactor.text(excerpt(&text)).to_string()
}
