//! Node's compile cache for a stored copy, which saves a tenth of a server's start.
//!
//! Node would let the server fill it, and a server that turned could then leave code for later
//! sessions. So we make it, with no code of the package running, and a session can only read it.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Command,
};

use mcp_probe_receipt::Sha256;
use mcp_probe_sandbox::{Access, COMPILE_CACHE_VARIABLE, Network, Profile, Sandbox};
use serde_json::json;

use crate::{
    error::{At as _, Result},
    process::installer,
    store::{Store, digests_in},
};

#[derive(Clone)]
pub struct CompileCache {
    pub(crate) store: PathBuf,
    pub(crate) files: PathBuf,
    pub(crate) entry: PathBuf,
    pub(crate) node: PathBuf,
    pub(crate) version: String,
    /// They can set V8's flags, and a cache serves only those that it was made with.
    pub(crate) options: OsString,
}

impl CompileCache {
    /// `None` until it is made, and once it has been changed.
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        Store::new(&self.store).compiled(self.key())
    }

    /// Compiles in a sandbox that has none of `private`, and no network. Where a sandbox could not
    /// keep sessions from writing the cache, it makes none.
    pub fn make(&self, private: Vec<PathBuf>) -> Result<()> {
        let store = Store::new(&self.store);
        let staging = store.stage()?;
        let exceptions = vec![(self.files.clone(), Access::Read), (staging.files(), Access::Write)];
        let (read, network) = (vec!["/".into()], Network::Only(Vec::new()));
        // If we end meanwhile, the next install sweeps it away with the staging.
        let temporary = Some(staging.path().join("temporary"));
        temporary.iter().try_for_each(|it| fs::create_dir(it).at(it))?;
        let profile =
            Profile { read, hidden: private, exceptions, network, temporary, ..Profile::default() };
        let sandbox = Sandbox::new(profile, drop).at(&self.node)?;
        if !sandbox.enforced().files {
            return Ok(());
        }
        let mut node = Command::new(&self.node);
        node.args(["--expose-internals", "--no-warnings", "-e", include_str!("compile_cache.cjs")]);
        node.current_dir("/").env_clear().env("NODE_OPTIONS", &self.options);
        sandbox.apply(node.env(COMPILE_CACHE_VARIABLE, staging.files())).at(&self.node)?;
        let input = self.input(&staging.path().join("input")).at(staging.path())?;
        installer::run_with(&mut node, input.into(), "compiling")?.output("")?;
        store.keep_compiled(self.key(), &staging)
    }

    fn input(&self, file: &Path) -> io::Result<File> {
        let is_module = |path: &Path| {
            path.extension().is_none_or(|end| ["js", "mjs", "cjs"].iter().any(|it| end == *it))
        };
        let digests = BTreeMap::from_iter(digests_in(&self.files).filter(|it| is_module(&it.0)));
        fs::write(file, serde_json::to_vec(&(&self.entry, digests))?)?;
        File::open(file)
    }

    fn key(&self) -> Sha256 {
        let parts =
            [self.entry.as_os_str(), self.node.as_os_str(), self.version.as_ref(), &self.options];
        Sha256::of(json!(parts.map(|it| it.to_string_lossy())).to_string())
    }
}
