//! What to review, and with what.

use crate::trust::TrustChoice;

pub struct ReviewRequest {
    pub package: String,
    /// Two versions, or none for the `last` releases.
    pub versions: Vec<String>,
    pub last: usize,
    pub arguments: Vec<String>,
    /// Each is `NAME=VALUE`.
    pub env: Vec<String>,
    pub files_only: bool,
    pub trust: TrustChoice,
}
