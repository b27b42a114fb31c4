//! Counts each client's requests by the minute.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use axum::{
    extract::{Request, State},
    http::{Method, StatusCode},
    middleware::Next,
    response::{IntoResponse as _, Response},
};

use crate::{Limits, problem::Problem};

const WINDOW: Duration = Duration::from_secs(60);

/// An address, and whether it is pushing: a busy CI job must not lock out hosts behind the same gateway.
type Client = (Option<IpAddr>, bool);

pub(super) struct RateLimiter {
    per_minute: u32,
    address_header: Option<String>,
    window: Mutex<(Instant, HashMap<Client, u32>)>,
}

impl RateLimiter {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            per_minute: limits.requests_per_minute,
            address_header: limits.client_address_header.clone(),
            window: Mutex::new((Instant::now(), HashMap::new())),
        }
    }

    /// How long `client` must wait, if it must.
    fn wait(&self, client: Client, now: Instant) -> Option<Duration> {
        if self.per_minute == 0 {
            return None;
        }
        let mut window = self.window.lock().unwrap_or_else(PoisonError::into_inner);
        if now >= window.0 + WINDOW {
            *window = (now, HashMap::new());
        }
        let ends = window.0 + WINDOW;
        let count = window.1.entry(client).or_default();
        *count = count.saturating_add(1);
        (*count > self.per_minute).then(|| ends - now)
    }

    fn address(&self, request: &Request) -> Option<IpAddr> {
        // Only the last entry is the proxy's own; a client can write the others.
        let forwarded = self.address_header.as_ref().and_then(|name| {
            let value = request.headers().get_all(name).iter().next_back()?.to_str().ok()?;
            value.rsplit(',').next()?.trim().parse().ok()
        });
        let peer = request.extensions().get::<SocketAddr>().map(SocketAddr::ip);
        Some(match forwarded.or(peer)?.to_canonical() {
            // One machine commonly has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }
}

pub(super) async fn limit(
    State(rate): State<Arc<RateLimiter>>,
    request: Request,
    next: Next,
) -> Response {
    let client = (rate.address(&request), request.method() == Method::POST);
    let Some(wait) = rate.wait(client, Instant::now()) else {
        return next.run(request).await;
    };
    super::uploads::discard(request.into_body().into_data_stream()).await;
    let detail = format!("the limit is {} requests a minute", rate.per_minute);
    Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)
        .retry_after(wait.as_secs() + 1)
        .into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_starts_again_each_minute() {
        let rate = RateLimiter::new(&Limits { requests_per_minute: 2, ..Limits::default() });
        let start = Instant::now() + WINDOW;
        let wait = |second| rate.wait((None, true), start + Duration::from_secs(second));
        assert_eq!([0, 1, 2, 60].map(wait), [None, None, Some(Duration::from_secs(58)), None]);
    }
}
