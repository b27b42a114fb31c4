//! What people install: the packages that `packaging/build.py` makes, completions and man pages, and their first steps with them.

#![allow(clippy::unwrap_used)]

mod commands;
mod completions;
mod host_modules;
mod in_ci;
mod keys;
mod launcher;
mod packages;
mod verdict_schema;
