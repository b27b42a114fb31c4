//! Windsurf.

use crate::hosts::{
    host::{Host, USUAL},
    variables::Variables,
};

pub(super) const HOST: Host = Host {
    id: "windsurf",
    user_files: |folders| vec![folders.home.join(".codeium/windsurf/mcp_config.json")],
    variables: Variables::Editor,
    url_keys: &["serverUrl", "url"],
    ..USUAL
};
