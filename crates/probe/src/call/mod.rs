//! Makes the calls in their order: the setup, the cases, the teardown.

mod assertions;
mod caller;
mod judgement;
mod outcome;
mod payload;
mod plan;
mod sequence;
mod withheld;

pub(crate) use self::{
    caller::{CallInputs, Caller},
    outcome::{is_refusal, is_success},
    withheld::Withheld,
};
