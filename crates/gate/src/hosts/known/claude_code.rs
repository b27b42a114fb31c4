//! Claude Code.

use crate::hosts::host::{Host, USUAL};

pub(super) const HOST: Host = Host {
    id: "claude-code",
    user_files: |folders| vec![folders.named_by("CLAUDE_CONFIG_DIR", "").join(".claude.json")],
    project_files: &[".mcp.json"],
    projects_key: Some("projects"),
    login_keys: &["oauth", "headersHelper"],
    ..USUAL
};
