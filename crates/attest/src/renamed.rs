//! Names that 0.1.0 had, and that programs may still use.

#[deprecated(note = "use ProbeEnvironment")]
pub type Bench = crate::ProbeEnvironment;
#[deprecated(note = "use PreparedServer")]
pub type Specimen = crate::PreparedServer;
#[deprecated(note = "use SavedLaunch")]
pub type Recipe = crate::SavedLaunch;
