//! `host`: the servers in the configs of the user's agent hosts.

mod attest;
mod entry_status;

mod inventory;
mod logins;
mod outcome;
mod program;
mod saved_data;
mod status;
mod wrap;

pub(crate) use self::logins::remote_entry;
pub use self::{
    attest::{AttestChoice, attest},
    inventory::Selection,
    outcome::{Mark, Outcome, Outcomes, Row},
    status::{Status, status},
    wrap::{unwrap, wrap},
};
