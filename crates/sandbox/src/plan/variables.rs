//! The variables that a sandboxed server inherits. Reading one is no system call, so the rest are left out.

use std::{env, process::Command};

const BASIC: &str = "\
    PATH HOME USER LOGNAME SHELL TERM LANG LANGUAGE TZ TMPDIR NO_COLOR \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME \
    SYSTEMROOT SystemRoot SYSTEMDRIVE COMSPEC PATHEXT Path TEMP TMP USERPROFILE APPDATA LOCALAPPDATA";

/// Removes what `command` would only inherit, unless it is basic or among `named`.
pub(super) fn keep_only(command: &mut Command, named: &[String]) {
    let set: Vec<_> = command.get_envs().map(|(name, _)| name.to_owned()).collect();
    for (name, _) in env::vars_os().filter(|(name, _)| !set.contains(name)) {
        let is_allowed = name.to_str().is_some_and(|name| {
            name.starts_with("LC_")
                || BASIC.split_whitespace().any(|basic| basic == name)
                || named.iter().any(|named| named == name)
        });
        if !is_allowed {
            command.env_remove(name);
        }
    }
}
