//! Confinement on Linux.

mod landlock;

pub(crate) use self::landlock::{abi, confine};
