//! Carries lines between our stdio, the filter and a server, on blocking threads.

use std::{
    fs::File,
    io::{self, Write as _},
    ops::Deref,
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use mcp_probe_receipt::{Allowed, Masker, Reason};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::{
    filter::{Effects, Filter, Notice, Stop, Widening},
    host_input::{Input, from_host},
    lazy::Replay,
    outbox::{Outbox, Sink, lock},
};

/// How long answers may still come once the host has closed our stdin.
const LAST_ANSWERS: Duration = Duration::from_secs(60);
const GLANCE: Duration = Duration::from_millis(10);

pub(crate) type Notify = Arc<dyn Fn(Notice) + Send + Sync>;

/// How far the session has come to its end.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// The host has closed our stdin or our stdout.
    pub host_left: bool,
    /// All that the server said has been written to the host.
    pub server_left: bool,
    /// The filter ended the session, and the host has been told.
    pub stopped: bool,
}

pub(super) struct Relay {
    filter: Mutex<Filter<Allowed>>,
    to_host: Outbox,
    to_server: Outbox,
    notify: Notify,
    widen: Option<Widen>,
    progress: watch::Sender<Progress>,
}

/// What a session has besides its filter.
pub(super) struct Attachments {
    pub masker: Masker,
    pub notify: Notify,
    pub replay: Option<Arc<Replay>>,
    /// Hears why the session must end.
    pub revocation: Option<mpsc::Receiver<Reason>>,
    pub sandbox: Option<SandboxLink>,
}

pub(crate) struct SandboxLink {
    pub stops: mpsc::Receiver<Stop>,
    pub widen: Widen,
}

type Widen = Box<dyn Fn(Widening) + Send + Sync>;

/// Dropping it logs the calls that were never answered.
pub(super) struct Running(Arc<Relay>);

impl Deref for Running {
    type Target = Arc<Relay>;

    fn deref(&self) -> &Arc<Relay> {
        &self.0
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.apply(Filter::session_ended);
    }
}

impl Relay {
    /// Starts to read the host.
    pub fn start(
        filter: Filter<Allowed>,
        to_server: Sink,
        attachments: Attachments,
    ) -> io::Result<Running> {
        let Attachments { masker, notify, replay, revocation, sandbox } = attachments;
        let (stops, widen) = sandbox.map(|link| (link.stops, link.widen)).unzip();
        let mut stdout = unbuffered_stdout()?;
        let to_host: Sink = match replay.clone() {
            Some(replay) => {
                Box::new(move |line| replay.pass_to_host(masker.line(line), &mut stdout))
            }
            None => Box::new(move |line| stdout.write_all(&masker.line(line))),
        };
        let relay = Arc::new(Self {
            filter: Mutex::new(filter),
            to_host: Outbox::new(to_host)?,
            to_server: Outbox::new(to_server)?,
            notify,
            widen,
            progress: watch::Sender::default(),
        });
        let reader = Arc::clone(&relay);
        thread::Builder::new().spawn(move || reader.read_host(replay.as_deref()))?;
        if let Some(revocation) = revocation {
            let relay = Arc::clone(&relay);
            thread::Builder::new().spawn(move || {
                revocation.recv().map(|reason| relay.apply(|filter| filter.revoked(&reason)))
            })?;
        }
        if let Some(stops) = stops {
            let relay = Arc::clone(&relay);
            thread::Builder::new().spawn(move || {
                for stop in stops {
                    relay.apply(|filter| filter.sandbox_stopped(stop));
                    relay.to_host.flush_later();
                }
            })?;
        }
        Ok(Running(relay))
    }

    /// Runs each of `steps` on the filter, on a thread of its own, for what the server says.
    pub fn read_server<S: FnOnce(&mut Filter<Allowed>) -> Effects>(
        self: &Arc<Self>,
        steps: impl Iterator<Item = S> + Send + 'static,
    ) -> io::Result<()> {
        let relay = Arc::clone(self);
        thread::Builder::new().spawn(move || {
            for step in steps {
                if relay.apply(step).1 {
                    relay.to_server.flush_later();
                }
                relay.flush_to_host();
            }
            relay.progress.send_modify(|progress| progress.server_left = true);
        })?;
        Ok(())
    }

    pub async fn until(&self, reached: impl Fn(&Progress) -> bool) {
        let _ = self.progress.subscribe().wait_for(reached).await;
    }

    pub fn progress(&self) -> Progress {
        *self.progress.borrow()
    }

    /// Returns once the host has left, and has its answers or has had time for them.
    pub async fn host_is_done(&self) {
        self.until(|progress| progress.host_left).await;
        let deadline = Instant::now() + LAST_ANSWERS;
        while lock(&self.filter).is_busy() && Instant::now() < deadline {
            sleep(GLANCE).await;
        }
    }

    /// Returns once everything queued for the host is written.
    pub async fn host_has_all(&self) {
        let to_host = self.to_host.clone();
        let _ = tokio::task::spawn_blocking(move || to_host.flush()).await;
    }

    fn read_host(&self, replay: Option<&Replay>) {
        let replayed = replay.into_iter().flat_map(Replay::earlier_lines).map(Input::Line);
        let live = from_host().inspect(|input| {
            if let (Some(replay), Input::Line(line)) = (replay, input) {
                replay.host_said(line);
            }
        });
        for input in replayed.chain(live) {
            let (for_host, _) = self.apply(|filter| match input {
                Input::Line(line) => filter.host_said(line),
                Input::Overflow => filter.host_overflowed(),
            });
            if for_host {
                self.to_host.flush_later();
            }
            self.to_server.flush();
        }
        self.apply(Filter::host_left);
        self.progress.send_modify(|progress| progress.host_left = true);
        while lock(&self.filter).is_holding() {
            thread::sleep(GLANCE);
        }
        self.to_server.close();
    }

    /// Queues under the filter's lock, so that lines leave in the order in which they were judged.
    /// Says whether there is something for the host, and for the server.
    fn apply(&self, step: impl FnOnce(&mut Filter<Allowed>) -> Effects) -> (bool, bool) {
        let mut filter = lock(&self.filter);
        let Effects { to_host, to_server, notices, widenings, stop } = step(&mut filter);
        // Before the server hears of the call or the root.
        if let Some(widen) = &self.widen {
            widenings.into_iter().for_each(widen);
        }
        let queued = (self.to_host.queue(to_host), self.to_server.queue(to_server));
        drop(filter);
        notices.into_iter().for_each(&*self.notify);
        if stop {
            self.flush_to_host();
            self.progress.send_modify(|progress| progress.stopped = true);
        }
        queued
    }

    fn flush_to_host(&self) {
        if !self.to_host.flush() && !self.progress().host_left {
            self.progress.send_modify(|progress| progress.host_left = true);
            self.to_server.close();
        }
    }
}

/// The standard library's stdout would search each line for its end again, and copy it.
fn unbuffered_stdout() -> io::Result<File> {
    #[cfg(unix)]
    let stream = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let stream = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    stream.map(File::from)
}
