//! The one place where a client is built.

use std::time::Duration;

use reqwest::{Certificate, Url, redirect::Policy};

const USER_AGENT: &str = concat!("mcp-probe/", env!("CARGO_PKG_VERSION"));
/// As many as `reqwest` follows by itself.
const MOST_REDIRECTS: usize = 10;

/// Which redirects a client follows. `Authorization` never follows one to another host.
#[derive(Clone, Copy, Debug)]
pub enum Redirects {
    /// A redirect is handed back as the answer.
    Never,
    /// Up to ten; one more is an error.
    Anywhere,
    /// Up to ten, where the rule allows a move from the first URL to the next. Any other is handed back.
    If(fn(first: &Url, next: &Url) -> bool),
}

impl Redirects {
    fn policy(self) -> Policy {
        match self {
            Self::Never => Policy::none(),
            Self::Anywhere => Policy::limited(MOST_REDIRECTS),
            Self::If(allows) => Policy::custom(move |attempt| {
                let visited = attempt.previous();
                let is_allowed = visited.first().is_some_and(|first| allows(first, attempt.url()));
                if is_allowed && visited.len() <= MOST_REDIRECTS {
                    attempt.follow()
                } else {
                    attempt.stop()
                }
            }),
        }
    }
}

/// Its clients trust the system's roots or `SSL_CERT_FILE`, and honour the proxy variables.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ClientBuilder {
    redirects: Redirects,
    timeout: Option<Duration>,
    uses_proxies: bool,
}

/// `reqwest` has two builders with the same methods and no trait between them.
macro_rules! build {
    ($settings:expr, $client:ty, $roots:expr) => {{
        let builder = || {
            let mut builder =
                <$client>::builder().user_agent(USER_AGENT).redirect($settings.redirects.policy());
            if let Some(timeout) = $settings.timeout {
                builder = builder.timeout(timeout);
            }
            if $settings.uses_proxies { builder } else { builder.no_proxy() }
        };
        match $roots {
            Some(roots) => builder().tls_certs_only(Certificate::from_pem_bundle(roots)?).build(),
            // A machine with no roots at all can still reach an http:// address.
            None => builder().build().or_else(|_| builder().tls_certs_only([]).build()),
        }
    }};
}

impl ClientBuilder {
    pub fn new(redirects: Redirects) -> Self {
        Self { redirects, timeout: None, uses_proxies: true }
    }

    /// Without one, an async client waits for ever and a blocking one for 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    pub fn no_proxy(self) -> Self {
        Self { uses_proxies: false, ..self }
    }

    pub fn build(self) -> reqwest::Result<reqwest::Client> {
        build!(self, reqwest::Client, None)
    }

    /// The client must not be built or used on a thread of an async runtime.
    pub fn build_blocking(self) -> reqwest::Result<reqwest::blocking::Client> {
        self.build_blocking_with(None)
    }

    /// With `roots`, in PEM, it trusts those alone.
    pub fn build_blocking_with(
        self,
        roots: Option<&[u8]>,
    ) -> reqwest::Result<reqwest::blocking::Client> {
        build!(self, reqwest::blocking::Client, roots)
    }
}
