//! Hosts run the attested bytes, or nothing: every binding, through the binary and real installers.

mod catalog_only;
mod code_that_runs;
mod compile_cache;
mod endpoints;
mod feeds;
mod images;
mod launches;
mod not_bound;
mod npm;
mod npm_installer;
mod pypi;
mod real_servers;
mod store;
mod tags;
mod trees;
mod unpacked;
mod unpacking;
mod verdaccio;
