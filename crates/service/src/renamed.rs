//! Names that 0.1.0 had, and that programs may still use.

/// Now the crate `mcp-probe-review`.
pub mod review {
    pub use mcp_probe_review::{
        Passage, State, change_of_signer, changes, compare_versions, mark_words,
    };

    #[deprecated(note = "use mcp_probe_review::ReleaseStatus")]
    pub type Standing = mcp_probe_review::ReleaseStatus;
}
