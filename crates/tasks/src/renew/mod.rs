//! `renew`, and the renewal that `exec --renew` makes.

mod at_start;
mod choice;
mod command;
mod renewer;

pub(crate) use self::at_start::{AtStart, Refreshed};
pub use self::{
    choice::RenewRequest,
    command::{Renewals, renew},
};
