//! What `@args`, `@cwd` and `@env:NAME` stand for in one launch.

use std::path::{Path, PathBuf};

use url::Url;

use super::footprint::Footprint;

/// A database keeps its journal in files beside it.
const DATABASES: [&str; 5] = ["db", "sqlite", "sqlite3", "db3", "duckdb"];
const PORTS: [(&str, u16); 7] = [
    ("postgres", 5432),
    ("postgresql", 5432),
    ("mysql", 3306),
    ("redis", 6379),
    ("rediss", 6379),
    ("mongodb", 27017),
    ("amqp", 5672),
];

impl Footprint {
    /// The paths that an entry of `read` or `write` names.
    pub(super) fn paths_of(&self, entry: &str) -> Vec<PathBuf> {
        match entry {
            "@cwd" => Vec::from_iter((!self.holds_a_home(&self.cwd)).then(|| self.cwd.clone())),
            _ if entry.starts_with('@') => {
                self.values_of(entry).filter_map(|value| self.path_in(value)).collect()
            }
            path => vec![self.path(path)],
        }
    }

    /// The same for `write`, where a new file or a database needs the folder that it lies in.
    pub(super) fn written_paths_of(&self, entry: &str) -> Vec<PathBuf> {
        let with_folder = |path: PathBuf| {
            let is_database =
                path.extension().is_some_and(|end| DATABASES.iter().any(|e| end == *e));
            let needs_folder =
                entry.starts_with('@') && (!path.exists() || (is_database && path.is_file()));
            let folder = path.parent().filter(|folder| needs_folder && !self.holds_a_home(folder));
            folder.map(Path::to_owned).unwrap_or(path)
        };
        self.paths_of(entry).into_iter().map(with_folder).collect()
    }

    /// The hosts that a reference in `network` names, each as `HOST` or `HOST:PORT`.
    pub(super) fn hosts_of(&self, reference: &str) -> Vec<String> {
        let host_in = |value: &str| match Url::parse(value.trim_start_matches("jdbc:")) {
            Ok(url) if url.has_host() => {
                let usual =
                    PORTS.iter().find(|(scheme, _)| *scheme == url.scheme()).map(|(_, port)| *port);
                let port = url.port_or_known_default().or(usual).map(|port| format!(":{port}"));
                Some(format!("{}{}", url.host_str()?, port.unwrap_or_default()))
            }
            // A variable may hold a bare host. An argument that is no URL could be anything.
            _ => (reference != "@args" && !value.is_empty() && !value.contains('/'))
                .then(|| value.to_owned()),
        };
        self.values_of(reference).filter_map(host_in).collect()
    }

    /// `@args`, and `@env:NAME` for each of `names`.
    pub(super) fn references(names: &[String]) -> Vec<String> {
        ["@args".to_owned()]
            .into_iter()
            .chain(names.iter().map(|name| format!("@env:{name}")))
            .collect()
    }

    fn values_of(&self, reference: &str) -> impl Iterator<Item = &str> {
        let arguments = self.arguments.iter().filter(move |_| reference == "@args").map(|word| {
            word.split_once('=')
                .filter(|_| word.starts_with('-'))
                .map_or(word.as_str(), |(_, value)| value)
        });
        let variable = reference.strip_prefix("@env:").and_then(|name| self.variables.get(name));
        Vec::from_iter(arguments.chain(variable.map(String::as_str))).into_iter()
    }

    /// A word is a path if something is there, or if it is written as one and its folder is there.
    fn path_in(&self, value: &str) -> Option<PathBuf> {
        let value =
            ["file://", "sqlite://"].iter().find_map(|s| value.strip_prefix(s)).unwrap_or(value);
        if value.is_empty() || value.starts_with('-') {
            return None;
        }
        let path = self.path(value);
        let is_written_as_one =
            ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start));
        let has_folder =
            path.parent().is_some_and(|folder| folder.parent().is_some() && folder.is_dir());
        // `/` is as often a URL's path as the whole disk.
        (path.parent().is_some() && (path.exists() || (is_written_as_one && has_folder)))
            .then_some(path)
    }
}
