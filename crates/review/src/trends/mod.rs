//! The calls that needed retries, over many receipts.

pub mod runs;
mod summary;
pub mod tables;

pub use self::summary::Trends;
