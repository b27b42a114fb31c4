//! Whom to trust: for one command, and in the policy file.

mod choice;
mod edit;

pub use self::{
    choice::TrustChoice,
    edit::{Added, Selection, add, list, remove},
};
