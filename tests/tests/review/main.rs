//! `review` and advisories, through the binary.

#![allow(clippy::unwrap_used)]

mod advisories;
mod history;
mod machine;
mod osv;
#[path = "../data/registry.rs"]
mod registry;
mod scanner;
