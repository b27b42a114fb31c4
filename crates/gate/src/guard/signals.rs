//! Signals and exit statuses, passed through as if the host had started the server itself.

pub(super) use platform::{Signals, failure};

#[cfg(unix)]
mod platform {
    use std::{io, os::unix::process::ExitStatusExt as _, process::ExitStatus, task::Poll};

    use mcp_probe_client::relay::ProcessGroup;
    use rustix::process::Signal;
    use tokio::signal::unix::{self, SignalKind};

    const FORWARDED: [Signal; 6] =
        [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2];

    pub struct Signals(Vec<(Signal, unix::Signal)>);

    pub struct Received(Signal);

    impl Signals {
        pub fn listen() -> io::Result<Self> {
            let listen = |it: Signal| Ok((it, unix::signal(SignalKind::from_raw(it.as_raw()))?));
            FORWARDED.into_iter().map(listen).collect::<io::Result<_>>().map(Self)
        }

        pub async fn next(&mut self) -> Received {
            std::future::poll_fn(|context| {
                let mut ready = self.0.iter_mut().filter_map(|(signal, stream)| {
                    stream.poll_recv(context).is_ready().then_some(Received(*signal))
                });
                ready.next().map_or(Poll::Pending, Poll::Ready)
            })
            .await
        }
    }

    impl Received {
        /// Whether it asks us to end. The others are only the server's business.
        pub fn ends_session(&self) -> bool {
            ![Signal::USR1, Signal::USR2].contains(&self.0)
        }

        pub fn forward(&self, group: &ProcessGroup) {
            group.signal(self.0);
        }

        pub fn as_status(&self) -> ExitStatus {
            ExitStatus::from_raw(self.0.as_raw())
        }
    }

    /// Exit code 1.
    pub fn failure() -> ExitStatus {
        ExitStatus::from_raw(1 << 8)
    }
}

#[cfg(windows)]
mod platform {
    use std::{io, os::windows::process::ExitStatusExt as _, process::ExitStatus};

    use mcp_probe_client::relay::ProcessGroup;
    use tokio::signal::windows::{CtrlC, ctrl_c};

    pub struct Signals(CtrlC);

    pub struct Received;

    impl Signals {
        pub fn listen() -> io::Result<Self> {
            ctrl_c().map(Self)
        }

        pub async fn next(&mut self) -> Received {
            self.0.recv().await;
            Received
        }
    }

    impl Received {
        pub fn ends_session(&self) -> bool {
            true
        }

        /// The console has already told the child.
        pub fn forward(&self, _: &ProcessGroup) {}

        pub fn as_status(&self) -> ExitStatus {
            failure()
        }
    }

    pub fn failure() -> ExitStatus {
        ExitStatus::from_raw(1)
    }
}
