//! A receipt as the steps of a verdict pass it on.

use std::sync::Arc;

use super::Role;
use crate::{Readiness, Receipt, Rule};

/// A trusted readiness receipt about the subject.
#[derive(Clone, Copy)]
pub(super) struct Claim<'a> {
    pub(super) receipt: &'a Arc<Receipt>,
    pub(super) readiness: &'a Readiness,
    pub(super) role: Role,
}

/// A rule that is met, and the receipts that meet it.
pub(super) type MetRule<'a> = (&'a Rule, Vec<Claim<'a>>);
