//! What holds when the supervisor is gone, or cannot start.

use std::{
    fs,
    io::{self, BufRead as _, BufReader, Write as _},
    net::UdpSocket,
    os::unix::net::UnixListener,
    process::Stdio,
};

use mcp_probe_sandbox::Sockets;

use super::{
    confined::{Confined, DONE, Listener, REFUSED, only},
    program,
    users::as_each_user,
};

/// A step: says that it is ready, waits for a line, then prints whether each of its steps worked.
pub fn take_later(steps: &str) -> io::Result<()> {
    println!("ready");
    io::stdin().read_line(&mut String::new())?;
    steps.split(';').for_each(|step| println!("{}", program::take(step).is_ok()));
    Ok(())
}

/// A step: is the supervisor of `steps`. It watches no files, so that Landlock alone stops those.
pub fn supervise(steps: &str) -> io::Result<()> {
    let confined =
        Confined::new(|profile| (profile.network, profile.watch_files) = (only(&[]), false));
    confined.command(&format!("later {steps}")).status().map(drop)
}

#[test]
fn a_killed_supervisor_leaves_nothing_free() {
    as_each_user(|| {
        let folder = tempfile::tempdir().unwrap();
        let [key, agent] = ["key", "agent"].map(|name| folder.path().join(name));
        fs::write(&key, "decoy").unwrap();
        let _agent = UnixListener::bind(&agent).unwrap();
        let (tcp, udp) = (Listener::on("127.0.0.1"), UdpSocket::bind("127.0.0.1:0").unwrap());
        let steps = format!(
            "supervise read /proc/version;own-listener;tcp {0};child tcp {0};udp {1};unix {agent};read {key}",
            tcp.address,
            udp.local_addr().unwrap(),
            agent = agent.display(),
            key = key.display(),
        );
        let mut command = program::command(&steps);
        command.env("TMPDIR", folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut supervisor = command.spawn().unwrap();
        let mut input = supervisor.stdin.take().unwrap();
        let mut lines =
            BufReader::new(supervisor.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "ready");
        supervisor.kill().unwrap();
        supervisor.wait().unwrap();
        writeln!(input).unwrap();
        assert_eq!(lines.collect::<Vec<_>>().join(" "), "true false false false false false false");
        assert_eq!(tcp.connections(), 0);
    });
}

#[test]
fn an_orphan_is_still_served() {
    as_each_user(|| {
        let listener = Listener::on("127.0.0.1");
        let confined = Confined::reaching(&["localhost"]);
        let mut command = confined.command(&format!("leave-orphan tcp {}", listener.address));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut first = [lines.next().unwrap(), lines.next().unwrap()];
        first.sort();
        assert_eq!(first, ["orphaned", "ready"]);
        writeln!(server.stdin.as_ref().unwrap()).unwrap();
        assert_eq!(lines.next().unwrap(), "true");
        server.kill().unwrap();
        server.wait().unwrap();
    });
}

/// A step, for inside a sandbox: there, as on WSL2, no second supervisor can start.
pub fn check_nested(address: &str) {
    let connect = format!("tcp {address}");
    let closed = Confined::reaching(&[]);
    let enforced = closed.sandbox.enforced();
    assert!(enforced.files && enforced.network && enforced.sockets, "{enforced:?}");
    assert!(!enforced.host_names && !enforced.observing, "{enforced:?}");
    assert!(enforced.gaps.iter().any(|gap| gap.contains("another program already supervises")));
    for step in [&connect, &format!("udp {address}"), "unix /missing", "list /"] {
        assert_eq!(closed.run(step), REFUSED, "{step}");
    }

    let listed = Confined::new(|profile| {
        (profile.network, profile.sockets) = (only(&["acme.test"]), Sockets::Only(vec![]));
    });
    let enforced = listed.sandbox.enforced();
    assert!(enforced.files && !enforced.network && !enforced.sockets, "{enforced:?}");
    assert_eq!((listed.run(&connect), listed.run("list /")), (DONE, REFUSED));
}

#[test]
fn with_no_supervisor_the_rest_is_enforced_and_said() {
    as_each_user(|| {
        let listener = Listener::on("127.0.0.1");
        let outer = Confined::new(|profile| profile.write = vec!["/".into()]);
        assert_eq!(outer.run(&format!("nested {}", listener.address)), DONE);
        assert_eq!(listener.connections(), 1);
    });
}

#[test]
fn this_kernel_enforces_all_but_perhaps_signals() {
    as_each_user(|| {
        let confined = Confined::reaching(&["acme.test"]);
        let enforced = confined.sandbox.enforced();
        println!("{enforced:?}");
        assert!(enforced.files && enforced.network && enforced.host_names, "{enforced:?}");
        assert!(enforced.sockets && enforced.process && enforced.observing, "{enforced:?}");
        assert_eq!(enforced.gaps.len(), usize::from(!enforced.signals));
    });
}
