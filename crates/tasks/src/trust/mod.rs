//! Whom to trust: for one command, and in the policy file.

mod accept;
mod choice;
mod edit;

pub use self::{
    accept::accept,
    choice::TrustChoice,
    edit::{Added, Selection, add, list, remove},
};
