//! Says where the data is that a server will no longer see once it is unwrapped.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use mcp_probe_attest::launch_of;
use mcp_probe_package::Packages;
use mcp_probe_probe::listed;
use mcp_probe_receipt::{Binding, Redacted};
use mcp_probe_store::Home;

use super::inventory::Item;

/// Past this many directories, only the one above them all is named.
const MOST_DIRECTORIES: usize = 5;

pub(super) struct SavedData {
    packages: Packages,
    /// Many entries may run one package.
    described: HashMap<String, Vec<Redacted>>,
}

impl SavedData {
    pub(super) fn new(home: &Home) -> Self {
        Self { packages: Packages::new(home.packages_dir()), described: HashMap::new() }
    }

    pub(super) fn left_in_store(&mut self, item: &Item) -> Vec<Redacted> {
        let launch =
            item.launch.iter().filter_map(|entry| launch_of(&item.declaration(entry)).ok());
        let names = launch.filter(|l| l.binding() == Binding::Closure).flat_map(|l| l.names());
        let mut lines = Vec::new();
        for name in names {
            let described = self.described.entry(name.raw().into());
            lines.extend_from_slice(
                described.or_insert_with(|| describe(&self.packages, name.raw())),
            );
        }
        lines
    }
}

fn describe(packages: &Packages, package: &str) -> Vec<Redacted> {
    let files = packages.data_files(package);
    let mut directories: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    for file in &files {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        directories.entry(file.parent().unwrap_or(file)).or_default().push(name);
    }
    let Some(first) = directories.keys().next() else { return Vec::new() };
    let mut lines = vec![
        "warning: unwrapped, it no longer sees the data that it saved. Copy that somewhere of your own and point the server at it, or wrap it again".to_owned(),
    ];
    if directories.len() <= MOST_DIRECTORIES {
        let line = |(directory, names): (&&Path, &Vec<_>)| {
            format!("its data is in {}: {}", directory.display(), listed(names, ", "))
        };
        lines.extend(directories.iter().map(line));
    } else {
        let holds_all = |above: &&Path| files.iter().all(|file| file.starts_with(above));
        let above = first.ancestors().find(holds_all).unwrap_or(first).display();
        let (count, example) = (files.len(), first.display());
        lines.push(format!("its data is {count} files under {above}, such as those in {example}"));
    }
    lines.iter().map(Redacted::scrub).collect()
}
