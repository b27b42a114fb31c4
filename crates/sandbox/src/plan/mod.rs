//! From a launch, a declaration and a user's grants to what one server may do, and back from what
//! it did to values that can be shown.

mod allowed;
mod baseline;
mod confined;
mod files;
mod footprint;
mod git;
mod guarded;
mod installer;
mod key_use;
mod keys;
mod late;
mod mentions;
mod name;
mod network;
mod observed;
mod own_folders;
mod paths;
mod references;
mod refusal;
mod routine;
mod rules;
mod signs;
mod variables;

pub use self::{
    allowed::{Allowed, Right, Why},
    confined::{Confined, enforced_here, gaps_here},
    footprint::{COMPILE_CACHE_VARIABLE, Footprint, HostPlaces, Keying, Surroundings},
    key_use::{KeyState, KeyUse},
    mentions::Mentions,
    refusal::Refusal,
    rules::Plan,
    signs::Signs,
};
