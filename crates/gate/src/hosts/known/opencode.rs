//! OpenCode.

use crate::hosts::{
    host::{Host, USUAL},
    variables::Variables,
};

pub(super) const HOST: Host = Host {
    id: "opencode",
    user_files: |folders| {
        let folder = folders.xdg_config().join("opencode");
        vec![folder.join("opencode.json"), folder.join("opencode.jsonc")]
    },
    project_files: &["opencode.json", "opencode.jsonc"],
    variables: Variables::OpenCode,
    servers_key: "mcp",
    command_is_list: true,
    env_key: "environment",
    types: ("local", "remote"),
    ..USUAL
};
