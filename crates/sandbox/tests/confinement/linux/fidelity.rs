//! The supervisor's file calls give what the kernel's own would, errors included.

use std::{
    env,
    ffi::CString,
    fs, io,
    os::{
        fd::{AsRawFd as _, RawFd},
        unix::{
            fs::{MetadataExt as _, PermissionsExt as _},
            net::UnixListener,
        },
    },
    path::Path,
    process::Command,
};

use libc::*;
use mcp_probe_sandbox::ProtectedNames;

use super::{confined::Confined, program, scratch::Scratch, users::as_each_user};

const CALLS: usize = 250;

struct Dice(u64);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }

    /// It never leads out of the working directory: only `keep`, which stays, is followed by `..`.
    fn path(&mut self, root: &str) -> CString {
        let start = self.pick(&["", "", "", "", "./", "keep/../", "/proc/self/cwd/", root]);
        let above = self.pick(&["", "", "", "", "", "a/", "b/", "a//b/"]);
        let name = self.pick(&["a", "b", "c", "d"]);
        let end = self.pick(&["", "", "", "", "", "", "", "", "", "/", "/."]);
        let path = match self.pick(&Vec::from_iter(0..60)) {
            0 => String::new(),
            1 => "n".repeat(300),
            2 => "keep/..".into(),
            _ => format!("{start}{above}{name}{end}"),
        };
        CString::new(path).unwrap()
    }
}

/// A step: prints each call with its result, and then all that it left behind.
pub fn make_random_calls(seed: u64) {
    let (mut dice, root) = (Dice(seed), format!("{}/", env::current_dir().unwrap().display()));
    fs::create_dir("keep").unwrap();
    // SAFETY: it takes only numbers. A pipe may have no reader.
    unsafe { signal(SIGPIPE, SIG_IGN) };
    let (keep, mut file) = (fs::File::open("keep").unwrap(), -1);
    for _ in 0..CALLS {
        let (one, two) = (dice.path(&root), dice.path(&root));
        let from = dice.pick(&[&[AT_FDCWD; 12][..], &[keep.as_raw_fd(), file, 999]].concat());
        // SAFETY: every pointer is to a text or an array that outlives the call.
        let (call, error) = unsafe { make_call(&mut dice, from, (&one, &two), &mut file) };
        println!("{call} {from} {one:?} {two:?}: {error:?}");
    }
    describe(Path::new("."));
}

unsafe fn make_call(
    dice: &mut Dice,
    from: RawFd,
    (path, other): (&CString, &CString),
    file: &mut RawFd,
) -> (String, Option<io::Error>) {
    let (one, two, note) = (path.as_ptr(), other.as_ptr(), c"user.note".as_ptr());
    let mode: c_uint = dice.pick(&[0o777, 0o755, 0o750, 0o700, 0o555, 0o2775]);
    let last = dice.pick(&[0, 0, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH]);
    let times = [1_000_000_i64, 0, 2_000_000, dice.pick(&[0, 0, -5])];
    let verbs = "open open open open open2 mkdir mkdir mknod symlink symlink unlink unlink rmdir \
        rename rename link relink truncate chmod fchmod chown times xattr unxattr bind umask";
    let verb = dice.pick(&Vec::from_iter(verbs.split_whitespace()));
    let mut flags = 0;
    // SAFETY: as the caller says.
    let result = unsafe {
        match verb {
            "open" | "open2" => {
                flags = O_NONBLOCK
                    | dice.pick(&[O_RDONLY, O_WRONLY, O_WRONLY, O_RDWR])
                    | dice.pick(&[0, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_TMPFILE, O_DIRECTORY])
                    | dice.pick(&[0, 0, O_NOFOLLOW, O_APPEND, O_CLOEXEC]);
                flags |= if flags & O_ACCMODE == 0 { 0 } else { dice.pick(&[0, O_TRUNC]) };
                let resolve =
                    dice.pick(&[0, RESOLVE_BENEATH, RESOLVE_IN_ROOT, RESOLVE_NO_SYMLINKS]);
                let how = [
                    flags as u64,
                    if flags & O_CREAT == 0 { dice.pick(&[0, 0o700]) } else { 0o700 },
                    resolve,
                ];
                let opened = match verb {
                    "open2" if env::var_os("WITHOUT_OPENAT2").is_none() => {
                        syscall(SYS_openat2, from, one, &how, size_of_val(&how))
                    }
                    _ => syscall(SYS_openat, from, one, flags, mode),
                };
                if opened >= 0 {
                    close(*file);
                    *file = opened as RawFd;
                    let status = fcntl(*file, F_GETFL) & (O_ACCMODE | O_APPEND | O_NONBLOCK);
                    println!(
                        "{file} {status:o} {} {}",
                        fcntl(*file, F_GETFD),
                        write(*file, note.cast(), 1)
                    );
                }
                opened
            }
            "mkdir" => syscall(SYS_mkdirat, from, one, mode),
            "mknod" => syscall(SYS_mknodat, from, one, dice.pick(&[0, S_IFIFO, S_IFDIR]) | mode, 0),
            "symlink" => syscall(SYS_symlinkat, two, from, one),
            "unlink" => syscall(SYS_unlinkat, from, one, 0),
            "rmdir" => syscall(SYS_unlinkat, from, one, AT_REMOVEDIR),
            "rename" => {
                flags = dice.pick(&[0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE]) as c_int;
                syscall(SYS_renameat2, from, one, AT_FDCWD, two, flags)
            }
            "link" => {
                flags = dice.pick(&[0, AT_SYMLINK_FOLLOW]);
                syscall(SYS_linkat, from, one, AT_FDCWD, two, flags)
            }
            "relink" => {
                let held = CString::new(format!("/dev/fd/{file}")).unwrap();
                syscall(SYS_linkat, AT_FDCWD, held.as_ptr(), from, one, AT_SYMLINK_FOLLOW)
            }
            "truncate" => truncate(one, dice.pick(&[0, 7])).into(),
            "chmod" if from == AT_FDCWD => chmod(one, mode).into(),
            "chmod" => syscall(SYS_fchmodat, from, one, mode),
            "fchmod" => fchmod(*file, mode).into(),
            "chown" => fchownat(from, one, dice.pick(&[0, u32::MAX]), u32::MAX, last).into(),
            "times" => syscall(SYS_utimensat, from, one, &times, last),
            "xattr" => setxattr(one, note, note.cast(), 4, dice.pick(&[0, XATTR_CREATE])).into(),
            "unxattr" => lremovexattr(one, note).into(),
            "bind" if !path.is_empty() && path.count_bytes() < 100 => {
                let bound = UnixListener::bind(path.to_str().unwrap());
                println!("{:?}", bound.map(drop));
                0
            }
            _ => umask(dice.pick(&[0, 0o022, 0o077])).into(),
        }
    };
    let error = (result < 0).then(io::Error::last_os_error);
    (format!("{verb} {flags:o} {mode:o} {last:x}"), error)
}

fn describe(path: &Path) {
    let it = path.symlink_metadata().unwrap();
    let (size, is_dated) = (if it.is_dir() { 0 } else { it.len() }, it.mtime() == 2_000_000);
    let note = rustix::fs::lgetxattr(path, "user.note", &mut [0_u8; 9]).ok();
    let target = fs::read_link(path).ok();
    println!(
        "{path:?} {:o} {} {} {size} {is_dated} {note:?} {target:?}",
        it.mode(),
        it.uid(),
        it.nlink()
    );
    if it.is_dir() {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
        let mut entries = Vec::from_iter(fs::read_dir(path).unwrap().map(|it| it.unwrap().path()));
        entries.sort();
        entries.iter().for_each(|entry| describe(entry));
    }
}

#[test]
fn random_file_calls_end_as_they_do_with_no_sandbox() {
    as_each_user(|| {
        let home = Scratch::with(&[]);
        // As a probe is held, and as a session is.
        let both = [false, true].map(|ignores_reads| {
            Confined::new(|profile| {
                profile.ignores_reads = ignores_reads;
                profile.write.push(home.path(""));
                let names = vec![".mcp.json".into()];
                profile.protected = Some(ProtectedNames { names, git_configs: Vec::new() });
            })
        });
        // Before Linux 6.2 the sandbox has to say that this call is missing.
        let has_openat2 = both[0].run("openat2") != ENOSYS;
        let transcript = |mut command: Command| {
            fs::create_dir(home.path("work")).unwrap();
            command.envs((!has_openat2).then_some(("WITHOUT_OPENAT2", "1")));
            let output = command.current_dir(home.path("work")).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            fs::remove_dir_all(home.path("work")).unwrap();
            String::from_utf8(output.stdout).unwrap()
        };
        let seeds = env::var("SANDBOX_TEST_SEEDS").map_or(24, |seeds| seeds.parse().unwrap());
        let (mut worked, mut differences) = (0, Vec::new());
        for seed in 0..seeds {
            let step = format!("random-calls {seed}");
            let (bare, supervised) =
                (transcript(program::command(&step)), transcript(both[seed % 2].command(&step)));
            if supervised != bare {
                let first = bare.lines().zip(supervised.lines()).find(|lines| lines.0 != lines.1);
                let (bare, supervised) = first.unwrap_or_default();
                differences.push(format!("seed {seed}\n  bare {bare}\n  ours {supervised}"));
            }
            worked += bare.matches(": None").count();
        }
        assert!(differences.is_empty(), "{}", differences.join("\n"));
        assert!(worked > seeds * CALLS / 5, "only {worked} calls worked");
    });
}
