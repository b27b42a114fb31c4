//! Judges releases and fleets, so that the commands and the web pages tell one story.
//!
//! It does no I/O, reads no clock, and asks the verdict whatever the verdict can answer.

#[doc(hidden)]
pub mod audit;
mod changes;
#[doc(hidden)]
pub mod claim;
#[doc(hidden)]
pub mod differences;
#[doc(hidden)]
pub mod history;
#[doc(hidden)]
pub mod markdown;
mod release_status;
#[doc(hidden)]
pub mod sbom;
#[doc(hidden)]
pub mod screening;
#[doc(hidden)]
pub mod trends;
mod versions;
mod words;

pub use self::{
    changes::{change_of_signer, changes},
    release_status::{ReleaseStatus, State},
    versions::compare_versions,
    words::{Passage, mark_words},
};
