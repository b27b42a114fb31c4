use std::{
    fs,
    os::{
        linux::net::SocketAddrExt as _,
        unix::{
            fs::symlink,
            net::{SocketAddr, UnixDatagram, UnixListener},
        },
    },
    process,
};

use mcp_probe_sandbox::{Access, Sockets, Target};

use super::{
    confined::{Confined, DONE, REFUSED, unconfined},
    users::as_each_user,
};

#[test]
fn only_a_granted_socket_is_in_reach() {
    as_each_user(|| {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        fs::create_dir(folder.join("open")).unwrap();
        let [granted, agent] = ["open/granted", "agent"].map(|name| folder.join(name));
        let listeners = [&granted, &agent].map(|path| UnixListener::bind(path).unwrap());
        let datagrams = UnixDatagram::bind(folder.join("datagrams")).unwrap();
        symlink(&agent, folder.join("open/link")).unwrap();
        let step = |step: &str| step.replace('~', folder.to_str().unwrap());

        for sockets in
            [Sockets::Only(vec![folder.join("open")]), Sockets::AllBut(vec![agent.clone()])]
        {
            let confined = Confined::new(|profile| {
                profile.write.push(folder.clone());
                profile.sockets = sockets;
            });
            assert_eq!(confined.run(&step("unix ~/open/granted")), DONE);
            for attempt in [
                "unix ~/agent",
                "unix ~/open/link",
                "unix-to-self ~/agent",
                "unix-datagram ~/datagrams",
            ] {
                confined.assert_stops(&step(attempt));
            }
            confined.run(&step("unix-datagram-by-pair ~/datagrams"));
            for event in
                [(Target::Socket(granted.clone()), false), (Target::Socket(agent.clone()), true)]
            {
                assert!(confined.events().contains(&event), "{event:?}");
            }
            fs::rename(&agent, folder.join("moved")).unwrap();
            confined.assert_stops(&step("unix ~/moved"));
            fs::rename(folder.join("moved"), &agent).unwrap();
        }
        listeners[1].set_nonblocking(true).unwrap();
        datagrams.set_nonblocking(true).unwrap();
        assert!(listeners[1].accept().is_err() && datagrams.recv(&mut [0]).is_err());
        for attempt in ["unix ~/open/link", "unix-datagram-by-pair ~/datagrams"] {
            assert_eq!(unconfined(&step(attempt)), DONE);
        }
        assert!(listeners[1].accept().is_ok() && datagrams.recv(&mut [0]).is_ok());
    });
}

#[test]
fn a_hidden_socket_needs_an_exception() {
    let folder = tempfile::tempdir().unwrap();
    let agent = folder.path().join("agent");
    let _listener = UnixListener::bind(&agent).unwrap();
    for (exception, result) in [(folder.path(), REFUSED), (&agent, DONE)] {
        let confined = Confined::new(|profile| {
            profile.sockets = Sockets::Only(vec![folder.path().into()]);
            profile.hidden = vec![agent.clone()];
            profile.exceptions = vec![(exception.into(), Access::Write)];
        });
        assert_eq!(confined.run(&format!("unix {}", agent.display())), result);
    }
}

#[test]
fn its_own_sockets_work_and_an_abstract_one_from_outside_does_not() {
    as_each_user(|| {
        let name = format!("mcp-probe-test-{}", process::id());
        let _outside =
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        let confined = Confined::new(|profile| profile.sockets = Sockets::Only(vec![]));
        confined.assert_stops(&format!("unix-to-self @{name}"));
        confined.assert_stops(&format!("unix @{name}"));
        assert_eq!(Confined::new(|_| {}).run(&format!("unix @{name}")), DONE);

        let own = confined.sandbox.temporary_folder().join("own");
        for step in [
            "pairs".into(),
            format!("unix-to-self @{name}-own"),
            format!("unix-to-self {}", own.display()),
        ] {
            assert_eq!(confined.run(&step), DONE, "{step}");
        }
    });
}
