//! Whom to trust: for one command, and in the policy file.

mod accept;
mod choice;
mod edit;
mod publisher;

pub(crate) use self::publisher::offer;
pub use self::{
    accept::accept,
    choice::TrustChoice,
    edit::{Added, Addition, Selection, add, list, remove},
    publisher::{Learned, Origin, learn, origin},
};
