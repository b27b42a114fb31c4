//! Keeps other people's servers off the network: their tests run in a namespace with only loopback.

use std::{env, fs, process::Command, thread};

use crate::{repository, run};

/// Names the network namespace that the test has left.
const LEFT: &str = "TESTS_LEFT_NETWORK";

/// The first line of a test that starts a third-party server. The rest runs with only loopback.
#[macro_export]
macro_rules! cut_network {
    () => {
        if !$crate::network::is_cut() {
            return $crate::network::rerun_cut_off();
        }
    };
}

fn namespace() -> Option<String> {
    Some(fs::read_link("/proc/self/ns/net").ok()?.display().to_string())
}

pub fn is_cut() -> bool {
    let (Ok(left), Some(ours)) = (env::var(LEFT), namespace()) else { return false };
    left.starts_with("net:[") && left != ours
}

/// Runs the calling test again, alone, in a new network namespace, and fails unless it passes there.
pub fn rerun_cut_off() {
    assert!(env::var_os(LEFT).is_none(), "{LEFT} is set, but the network is not cut");
    let current = thread::current();
    let test = current.name().expect("the harness names each thread after its test");
    let mut again = Command::new(repository().join("tests/cut-network"));
    again.arg(env::current_exe().unwrap());
    again.args(["--exact", test, "--include-ignored", "--nocapture", "--color=never"]);
    again.env(LEFT, namespace().expect("only Linux has network namespaces"));
    print!("{}", run(&mut again).succeeds().says("ok. 1 passed").output());
}
