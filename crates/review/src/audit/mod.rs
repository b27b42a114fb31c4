//! What `audit` finds in receipts and in machines' reports.

mod auditor;
pub mod fleet;
mod machine;
pub mod releases;
mod report;
pub mod tables;
mod wanted;

pub use self::report::{Concern, Finding, Release, Report, Server, Verdict, Why};
