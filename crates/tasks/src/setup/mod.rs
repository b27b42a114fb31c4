//! `init` and `doctor`: a project's config, sidecar and workflow.

mod doctor;
mod draft;
mod init;
mod project;
mod scaffold;
mod workflow;

pub use self::{
    doctor::{Check, DoctorRequest, doctor},
    init::{InitRequest, Initialised, Written, init},
    scaffold::{DEFAULT_CONFIG, DEFAULT_WORKFLOW},
};
