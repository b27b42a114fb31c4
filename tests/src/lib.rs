//! What the end-to-end tests share: a scratch home, the binary, a scripted server and outside programs.

pub mod network;
pub mod outside;
pub mod receipts;
mod run;
mod sandbox;
pub mod saved;

pub use run::{Background, Run, free_port, is_running, run, wait_until};
pub use sandbox::{MockServer, Sandbox, binary, repository};
