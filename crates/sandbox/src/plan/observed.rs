//! Turns a probe's events into a receipt's `observed`. A receipt is published, so a place that the
//! launch named reads as its reference, and a path in home is cut short.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use mcp_probe_receipt::{Observed, Redacted, Redactor};

use super::{
    footprint::{Footprint, is_under},
    refusal::host_and_port,
    rules::Plan,
};
use crate::{Event, HostRule, Target};

const MOST_IN_A_LIST: usize = 50;
const CODE: [&str; 9] = ["js", "mjs", "cjs", "node", "py", "pyc", "pth", "so", "jar"];
/// In these, the next folder is the one that says whose it is.
const SHARED: [&str; 5] = [".config", ".cache", ".local", "share", "state"];

struct Wording<'a> {
    plan: &'a Plan,
    paths: Vec<(String, Vec<PathBuf>)>,
    hosts: Vec<(String, Vec<HostRule>)>,
}

#[derive(Default)]
struct Lists {
    hosts: BTreeSet<String>,
    read: BTreeSet<String>,
    write: BTreeSet<String>,
    programs: BTreeSet<String>,
    refused: BTreeSet<String>,
    credentials: BTreeSet<String>,
    code: BTreeSet<String>,
    folders: BTreeSet<String>,
}

impl Plan {
    pub(super) fn observed(
        &self,
        events: &[Event],
        temporary: &Path,
        redactor: &Redactor,
    ) -> Observed {
        let (wording, mut lists) = (Wording::new(self), Lists::default());
        let own_folders =
            [self.surroundings.own_folders.clone(), self.folders_made(events)].concat();
        for event in events.iter().filter(|event| !self.is_routine(&event.target)) {
            let (verb, list, path) = match &event.target {
                Target::Host { name, port } => {
                    let has_port = |other: &Event| matches!(&other.target, Target::Host { name: n, port: Some(_) } if n == name);
                    if port.is_some() || !events.iter().any(has_port) {
                        let host = wording.host(name, *port);
                        lists.refused.extend(event.is_refused.then(|| format!("reach {host}")));
                        lists.hosts.insert(host);
                    }
                    continue;
                }
                Target::Read(path) => ("read", &mut lists.read, path),
                Target::Program(path) => ("run", &mut lists.programs, path),
                Target::Write(path) | Target::MakeFolder(path) | Target::Socket(path) => {
                    ("write", &mut lists.write, path)
                }
            };
            let is_own = is_under(path, &self.footprint.own)
                || is_under(path, &self.footprint.code)
                || path.starts_with(temporary);
            let is_guarded = !is_own
                && (is_under(path, &self.guarded) || is_under(path, &self.surroundings.private));
            let is_ordinary =
                is_own || (is_under(path, &self.ordinary) && !is_guarded && !event.is_refused);
            if verb == "run" && !is_own && !self.is_the_runtime(path) {
                list.extend(path.file_name().map(|name| name.to_string_lossy().into_owned()));
            }
            let own_folder = own_folders.iter().find(|own| path.starts_with(own));
            lists.folders.extend(own_folder.map(|folder| self.with_tilde(folder)));
            if is_ordinary || own_folder.is_some() {
                continue;
            }
            let place = wording.place(path);
            list.extend((verb != "run").then(|| place.clone()));
            lists.refused.extend(event.is_refused.then(|| format!("{verb} {place}")));
            lists.credentials.extend(is_guarded.then(|| place.clone()));
            let is_code = verb == "run"
                || (verb == "read"
                    && path.extension().is_some_and(|end| CODE.iter().any(|code| end == *code)));
            // A server that is given a folder to work on reads the code in it as data.
            let is_given = verb == "read" && place.starts_with('@') && place != "@cwd";
            lists.code.extend((is_code && !is_given && !event.is_refused).then_some(place));
        }
        let mut observed = Observed::default();
        for (list, words) in [
            (&mut observed.hosts, lists.hosts),
            (&mut observed.read, lists.read),
            (&mut observed.write, lists.write),
            (&mut observed.programs, lists.programs),
            (&mut observed.refused, lists.refused),
            (&mut observed.credentials, lists.credentials),
            (&mut observed.code, lists.code),
            (&mut observed.folders, lists.folders),
        ] {
            list.extend(words.iter().take(MOST_IN_A_LIST).map(|words| redactor.text(words)));
            let more = words.len().saturating_sub(MOST_IN_A_LIST);
            list.extend((more > 0).then(|| Redacted::scrub(format!("and {more} more"))));
        }
        observed
    }

    fn is_the_runtime(&self, program: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        real(program) == real(&self.footprint.program)
    }
}

impl<'a> Wording<'a> {
    fn new(plan: &'a Plan) -> Self {
        let footprint = &plan.footprint;
        let references = Footprint::references(&plan.named);
        let paths = references.iter().map(String::as_str).chain(["@cwd"]).map(|reference| {
            let mut paths = footprint.written_paths_of(reference);
            paths.retain(|path| !footprint.holds_a_home(path) || reference == "@args");
            (reference.to_owned(), paths)
        });
        let hosts = references.iter().map(|reference| {
            (
                reference.clone(),
                footprint.hosts_of(reference).iter().filter_map(|host| host.parse().ok()).collect(),
            )
        });
        Self { plan, paths: paths.collect(), hosts: hosts.collect() }
    }

    fn host(&self, name: &str, port: Option<u16>) -> String {
        let mut named =
            self.hosts.iter().filter(|(_, rules)| rules.iter().any(|rule| rule.allows(name, port)));
        named.next().map_or_else(|| host_and_port(name, port), |(reference, _)| reference.clone())
    }

    fn place(&self, path: &Path) -> String {
        let plan = self.plan;
        if is_under(path, &plan.surroundings.private) {
            return "mcp-probe's state".into();
        } else if let Some(guarded) = plan.guarded.iter().find(|guarded| path.starts_with(guarded))
        {
            return self.without_user(guarded);
        }
        match self.paths.iter().find(|(_, paths)| is_under(path, paths)) {
            Some((reference, _)) => reference.clone(),
            None => self.without_user(path),
        }
    }

    /// Two folders deep at most, or one in home.
    fn without_user(&self, path: &Path) -> String {
        let path = self.plan.with_tilde(path);
        let mut parts: Vec<&str> = path.split('/').collect();
        let kept = match parts[..] {
            ["~", ..] => 2 + parts[1..].iter().take_while(|part| SHARED.contains(part)).count(),
            // Names there are random, or another user's.
            ["", "tmp" | "home" | "Users" | "mnt" | "media", ..] => 2,
            _ => 3,
        };
        parts.truncate(kept);
        let user =
            ["USER", "LOGNAME"].iter().find_map(|name| self.plan.footprint.variables.get(*name));
        let is_user = |word: &str| user.is_some_and(|user| user == word);
        let parts = parts
            .iter()
            .map(|part| if part.split(['-', '_', '.']).any(is_user) { "$USER" } else { part });
        Vec::from_iter(parts).join("/")
    }
}
