//! Messages to and from a server, whatever carries them.

use serde_json::Value;

use crate::{
    Error, Options, Output, Server, Transport, http::HttpLink, stdio::Process, transport::Event,
};

pub(crate) enum Link {
    Stdio(Box<Process>),
    Http(Box<HttpLink>),
}

impl Link {
    pub fn open(server: &Server, options: &Options) -> Result<Self, Error> {
        Ok(match server {
            Server::Stdio(launcher) => {
                Self::Stdio(Process::start(launcher, options.stderr_rule.clone())?.into())
            }
            Server::Http(server) => Self::Http(HttpLink::for_probe(server).into()),
        })
    }

    /// Queues a message. Trouble shows as an [`Event`].
    pub fn send(&mut self, message: &Value) {
        let text = message.to_string().into_bytes();
        match self {
            Self::Stdio(process) => process.send(text),
            Self::Http(link) => link.send(text),
        }
    }

    /// Nothing is lost when this future is dropped.
    pub async fn next(&mut self) -> Event {
        match self {
            Self::Stdio(process) => {
                process.next_line().await.map_or_else(Event::Ended, Event::Message)
            }
            Self::Http(link) => link.next().await,
        }
    }

    pub fn transport(&self) -> Transport {
        match self {
            Self::Stdio(_) => Transport::Stdio,
            Self::Http(link) => link.transport(),
        }
    }

    pub async fn close(self) -> Output {
        match self {
            Self::Stdio(process) => process.close().await,
            Self::Http(link) => {
                link.close().await;
                Output::default()
            }
        }
    }
}
