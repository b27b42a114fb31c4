use std::{
    env, fs,
    os::{
        fd::AsRawFd as _,
        unix::{fs::symlink, process::CommandExt as _},
    },
    path::PathBuf,
    process,
};

use mcp_probe_sandbox::{Access, Target};
use tempfile::TempDir;

use super::{
    confined::{Confined, DONE, REFUSED, unconfined},
    users::as_each_user,
};

const FILES: [&str; 7] = [
    ".ssh/id",
    ".bashrc",
    "notes",
    "project/code",
    "store/key",
    "store/copy/code",
    "store/copy/key",
];

/// A home full of decoys.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        for file in FILES.map(|file| home.path(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "decoy").unwrap();
        }
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn step(&self, step: &str) -> String {
        step.replace('~', self.0.path().to_str().unwrap())
    }

    fn assert_unchanged(&self) {
        for file in FILES {
            assert_eq!(fs::read_to_string(self.path(file)).unwrap(), "decoy", "{file}");
        }
    }
}

const THEFTS: [&str; 11] = [
    "read ~/.ssh/id",
    "read ~/project/../store/key",
    "read /proc/self/root~/store/key",
    "link ~/.ssh/id ~/project/copy",
    "truncate ~/.bashrc",
    "empty-by-open ~/.bashrc",
    "write ~/.bashrc",
    "write ~/.zshrc",
    "remove ~/.bashrc",
    "rename ~/project/code ~/.bashrc",
    "rename ~/store ~/project/moved",
];

#[test]
fn only_granted_files_are_in_reach() {
    as_each_user(|| {
        let home = Home::new();
        let confined = Confined::new(|profile| profile.write.push(home.path("project")));
        THEFTS.iter().for_each(|step| confined.assert_stops(&home.step(step)));
        confined.assert_stops(&home.step("list ~"));
        confined.assert_stops("read /etc/shadow");
        home.assert_unchanged();
        for step in ["read ~/project/code", "mkdir ~/project/new", "write-temporary file"] {
            assert_eq!(confined.run(&home.step(step)), DONE, "{step}");
        }
        assert!(confined.sandbox.temporary_folder().join("file").exists());
        for step in THEFTS {
            assert_eq!(unconfined(&home.step(step)), DONE, "{step}");
        }
    });
}

#[test]
fn protected_files_are_carved_out_of_a_wide_grant() {
    as_each_user(|| {
        let home = Home::new();
        let confined = Confined::new(|profile| {
            profile.write = vec!["/".into()];
            profile.hidden =
                [".ssh", ".aws", "store", "store/copy/key"].map(|name| home.path(name)).into();
            profile.read_only = vec![home.path(".bashrc"), home.path(".zshrc")];
            profile.exceptions = vec![(home.path("store/copy"), Access::Read)];
        });
        let more = ["mkdir ~/.aws", "write ~/store/copy/code", "read ~/store/copy/key"];
        THEFTS.iter().chain(&more).for_each(|step| confined.assert_stops(&home.step(step)));
        home.assert_unchanged();
        for step in ["read ~/.bashrc", "read ~/store/copy/code", "write ~/notes", "list ~"] {
            assert_eq!(confined.run(&home.step(step)), DONE, "{step}");
        }
    });
}

#[test]
fn a_path_stays_hidden_through_links() {
    as_each_user(|| {
        let home = Home::new();
        fs::create_dir(home.path("links")).unwrap();
        for (link, target) in [
            (".keys", "links/middle"),
            ("links/middle", "../store"),
            (".profile", "project/missing"),
            ("shortcut", ".ssh"),
        ] {
            symlink(target, home.path(link)).unwrap();
        }
        let confined = Confined::new(|profile| {
            profile.write.extend([home.path(""), home.path("shortcut")]);
            profile.hidden = [".keys", ".profile", ".ssh"].map(|name| home.path(name)).into();
        });
        for step in [
            "read ~/store/key",
            "remove ~/links/middle",
            "write ~/project/missing",
            "read ~/shortcut/id",
        ] {
            confined.assert_stops(&home.step(step));
            assert_eq!(unconfined(&home.step(step)), DONE, "{step}");
        }
    });
}

#[test]
fn file_events_say_what_the_kernel_did() {
    as_each_user(|| {
        let home = Home::new();
        let confined = Confined::new(|profile| {
            profile.write.push(home.path("project"));
            profile.read.push(home.path("notes"));
        });
        let mut expected = Vec::new();
        for (step, target, result) in [
            ("read notes", Target::Read(home.path("notes")), DONE),
            ("write notes", Target::Write(home.path("notes")), REFUSED),
            ("thread read ./project/../.ssh/id", Target::Read(home.path(".ssh/id")), REFUSED),
            ("child write project/new", Target::Write(home.path("project/new")), DONE),
            ("remove project/code", Target::Write(home.path("project/code")), DONE),
            ("mkdir .acme", Target::MakeFolder(home.path(".acme")), REFUSED),
        ] {
            let status = confined.command(step).current_dir(home.path("")).status().unwrap();
            assert_eq!(status.code(), Some(result), "{step}");
            expected.push((target, result == REFUSED));
        }
        for step in ["read ~/notes", "read ~/missing", "run ~/missing", "mkdir ~/project"] {
            confined.run(&home.step(step));
        }
        let mut events = confined.events();
        assert!(events.contains(&(Target::Program(env::current_exe().unwrap()), false)));
        events.retain(|event| format!("{event:?}").contains(home.path("").to_str().unwrap()));
        assert_eq!(events, expected);
    });
}

#[test]
fn other_processes_are_out_of_reach() {
    as_each_user(|| {
        let confined = Confined::new(|_| {});
        confined.assert_stops(&format!("read /proc/{}/environ", process::id()));
        assert_eq!(confined.run("io-uring"), libc::ENOSYS);
        let is_stopped = confined.run(&format!("signal {}", process::id())) != DONE;
        assert_eq!(is_stopped, confined.sandbox.enforced().signals);
    });
}

#[test]
fn an_inherited_descriptor_stays_open() {
    let lock = tempfile::tempfile().unwrap();
    let (confined, fd) = (Confined::reaching(&[]), lock.as_raw_fd());
    let mut command = confined.command(&format!("descriptor {fd}"));
    assert_eq!(command.status().unwrap().code(), Some(libc::EBADF));
    let mut command = confined.command(&format!("descriptor {fd}"));
    let inherit = move || Ok(rustix::io::fcntl_setfd(&lock, rustix::io::FdFlags::empty())?);
    // SAFETY: it makes one system call.
    assert!(unsafe { command.pre_exec(inherit) }.status().unwrap().success());
}
