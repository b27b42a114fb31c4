//! `renew`, and the renewal that `exec --renew` makes.

mod at_start;
mod choice;
mod command;
mod renewer;

pub(crate) use self::at_start::before_launch;
pub use self::{
    choice::RenewRequest,
    command::{Renewals, renew},
};
