//! From a launch, a declaration and a user's grants to what one server may do, and back from what
//! it did to words.

mod baseline;
mod confined;
mod footprint;
mod guarded;
mod observed;
mod own_folders;
mod references;
mod refusal;
mod rules;
mod variables;

pub use self::{
    confined::{Confined, gaps_here},
    footprint::{Footprint, Surroundings},
    own_folders::MadeFolder,
    refusal::Refusal,
    rules::Plan,
};
