//! A scratch directory of files, and launches read in it.

use std::{
    fs,
    os::unix::fs::{PermissionsExt as _, symlink},
    path::PathBuf,
};

use mcp_probe_package::{Context, Depth, Error, Launch, Network, Packages};
use mcp_probe_receipt::{Code, Subject};

pub struct Place(tempfile::TempDir);

impl Place {
    /// Each file is executable; `{}` in its text stands for this place.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| place.write(path, text));
        place
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join("work").join(relative)
    }

    pub fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match text.strip_prefix("-> ") {
            Some(target) => symlink(target, path).unwrap(),
            None => {
                fs::write(&path, text.replace("{}/", self.path("").to_str().unwrap())).unwrap();
                fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
            }
        }
    }

    pub fn packages(&self) -> Packages {
        Packages::new(self.0.path().join("store"))
    }

    pub fn launch(&self, line: &str) -> Result<Launch, Error> {
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        Launch::from_command(&words, Context { cwd: self.path(""), ..Context::default() })
    }

    pub fn identify(&self, line: &str) -> Result<Subject, Error> {
        self.identify_launch(&self.launch(line)?)
    }

    pub fn identify_launch(&self, launch: &Launch) -> Result<Subject, Error> {
        Ok(self.packages().identify(launch, &[], Depth::Quick, Network::Offline)?.remove(0))
    }

    #[track_caller]
    pub fn is_unbound(&self, line: &str, because: &str) {
        match self.identify(line) {
            Err(Error::Refused(reason)) if reason.code == Code::Unbound => {
                assert!(reason.message.as_str().contains(because), "{line}: {reason:?}");
            }
            other => panic!("{line}: {other:?}"),
        }
    }
}
