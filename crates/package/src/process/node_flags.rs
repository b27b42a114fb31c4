//! Node's flags that load no code, on its command line and in `NODE_OPTIONS`.

use super::words::{Flag, Flags, Words};
use crate::error::Result;

const FLAGS: Flags = Flags {
    launcher: "node",
    switches: "--enable-source-maps --no-warnings --no-deprecation --trace-warnings \
        --trace-deprecation --trace-uncaught --throw-deprecation --pending-deprecation --expose-gc \
        --use-openssl-ca --use-bundled-ca --use-system-ca --use-env-proxy --openssl-legacy-provider \
        --tls-min-v1.2 --tls-min-v1.3 --no-network-family-autoselection --no-addons --jitless \
        --no-global-search-paths --experimental-strip-types --experimental-transform-types \
        --no-experimental-strip-types --experimental-sqlite --experimental-fetch \
        --no-experimental-fetch --experimental-modules --experimental-json-modules \
        --experimental-vm-modules --experimental-websocket --experimental-require-module \
        --abort-on-uncaught-exception --disallow-code-generation-from-strings",
    valued: "--max-old-space-size --max-semi-space-size --stack-size --stack-trace-limit \
        --max-http-header-size --dns-result-order --unhandled-rejections --disable-warning \
        --disable-proto --title --network-family-autoselection-attempt-timeout --env-file \
        --env-file-if-exists",
    clusters: false,
};

/// Node reads `_` in a flag's name as `-`.
pub(crate) fn next_flag(words: &mut Words) -> Result<Option<Flag>> {
    if let Some(word) = words.next_if(|word| word.starts_with("--")) {
        let (name, value) = word.split_at(word.find('=').unwrap_or(word.len()));
        words.put_back(vec![name.replace('_', "-") + value]);
    }
    words.flag(&FLAGS)
}

/// Whether a value of `NODE_OPTIONS` holds only flags that load nothing.
pub(crate) fn are_harmless(options: &str) -> bool {
    let words: Vec<String> = options.split_whitespace().map(str::to_owned).collect();
    let mut words = Words::new(&words);
    loop {
        match next_flag(&mut words) {
            Ok(Some(flag)) if !flag.name.starts_with("--env-file") => {}
            Ok(None) => return words.peek().is_none() && !options.contains(['"', '\\']),
            _ => return false,
        }
    }
}
