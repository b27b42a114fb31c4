//! `exec`: decides about a server, renews its receipt if that is due, and starts it behind the guard.

mod entry;
mod lazy;
mod log;
mod refresh;
mod request;
mod start;

pub(crate) use self::entry::cured;
pub use self::{
    request::{ExecRequest, ReadFlags},
    start::{Session, exec},
};
