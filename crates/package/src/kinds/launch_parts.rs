//! The parts of a launch that a kind may still change.

use crate::process::environment::Environment;

/// What reading a command can change about its launch.
pub(crate) struct LaunchParts<'a> {
    pub(crate) environment: &'a mut Environment,
    pub(crate) arguments: &'a mut Vec<String>,
    pub(crate) variables: &'a mut Vec<(String, String)>,
}
