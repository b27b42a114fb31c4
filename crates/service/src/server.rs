//! Accepts connections, and finishes the requests in progress when told to stop.

use std::{sync::Arc, time::Duration};

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};

use crate::{Limits, Service, api};

/// Also how long an idle connection is kept, so it is above the 60 seconds of common load balancers.
const HEADER_PATIENCE: Duration = Duration::from_secs(75);
/// Under the 30 seconds after which orchestrators kill.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(25);

impl Service {
    /// Answers requests until `stop` is ready.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, limits: Limits, stop: impl Future) {
        let following = tokio::spawn(Arc::clone(&self).follow_advisories());
        let router = api::router(self, limits);
        let (stopping, _) = watch::channel(());
        let mut stop = std::pin::pin!(stop);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                _ = &mut stop => break,
            };
            match accepted {
                Ok((stream, peer)) => {
                    let router = Router::new().fallback_service(router.clone());
                    tokio::spawn(serve_connection(
                        stream,
                        router.layer(Extension(peer)),
                        stopping.subscribe(),
                    ));
                }
                // Out of descriptors, most likely; they come back as connections end.
                Err(error) => {
                    tracing::error!(%error, "could not accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
        drop(listener);
        following.abort();
        tracing::info!("shutting down");
        stopping.send_replace(());
        if tokio::time::timeout(SHUTDOWN_PATIENCE, stopping.closed()).await.is_err() {
            tracing::warn!(connections = stopping.receiver_count(), "gave up waiting");
        }
    }
}

async fn serve_connection(stream: TcpStream, router: Router, mut stopping: watch::Receiver<()>) {
    let _ = stream.set_nodelay(true);
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_PATIENCE)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = std::pin::pin!(connection);
    tokio::select! {
        _ = &mut connection => {}
        _ = stopping.changed() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
