//! Codex. It refuses an entry that has both a command and a key meant for a URL.

use crate::hosts::{
    host::{Host, USUAL},
    syntax::Syntax,
    variables::Variables,
};

pub(super) const HOST: Host = Host {
    id: "codex",
    user_files: |folders| vec![folders.named_by("CODEX_HOME", ".codex").join("config.toml")],
    project_files: &[".codex/config.toml"],
    syntax: Syntax::Toml,
    variables: Variables::None,
    servers_key: "mcp_servers",
    headers_key: "http_headers",
    header_variable_keys: Some(("bearer_token_env_var", "env_http_headers")),
    login_keys: &["oauth", "oauth_resource", "scopes"],
    ..USUAL
};
