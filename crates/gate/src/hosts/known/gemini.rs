//! Gemini CLI.

use crate::hosts::{
    host::{Host, USUAL},
    variables::Variables,
};

pub(super) const HOST: Host = Host {
    id: "gemini",
    user_files: |folders| vec![folders.home.join(".gemini/settings.json")],
    project_files: &[".gemini/settings.json"],
    variables: Variables::Shell,
    login_keys: &["oauth", "authProviderType"],
    ..USUAL
};
