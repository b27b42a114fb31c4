//! A host's config file: finding it, listing its servers, and saving an edit.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::ErrorKind,
    path::{self, Path, PathBuf},
    sync::Arc,
};

use mcp_probe_files::{self as files, Access, RealPath as _, Text};
use mcp_probe_receipt::Sha256;

use super::{
    Backups, CONFIG_BYTES, Error, Server, Wrapping,
    backups::without_keys,
    bulk::Bulk,
    entry::Entry,
    folders::{Folders, files_in},
    host::{Host, Owner, USUAL},
    known,
    rules::Reading,
    server::{Origin, Place},
    syntax::{Editor, Node, Syntax},
    unwrap::unwrap,
    wrap::{TABLE, wrap},
};

const UNSAFE: &str = "it is written in a way that cannot be edited safely; change it by hand";

/// A config file as it was read, with any edits made since.
pub struct ConfigFile {
    origin: Origin,
    saved: Text,
    bulk: Bulk,
    /// As it was read, and as it is now. Both are without the bulk.
    unedited: String,
    text: String,
}

/// A change to one server: to wrap it in this way, or with `None` to unwrap it.
pub type Edit<'a> = (&'a Server, Option<&'a Wrapping>);

impl ConfigFile {
    /// The user's own files. A project's files are never among them: a checkout could name any command.
    pub fn discover() -> Vec<Result<Self, Error>> {
        let mut seen = BTreeSet::new();
        let mut is_new = |origin: &Origin| {
            let real = origin.path.real_path().unwrap_or_else(|_| origin.path.clone());
            is_there(&origin.path) && seen.insert(real)
        };
        let uneditable = known::uneditable_files(&Folders::of_user())
            .into_iter()
            .map(|path| Err(Error::Uneditable(path)));
        user_files().into_iter().filter(&mut is_new).map(Self::read).chain(uneditable).collect()
    }

    /// The files that a host would read if it were started in the working directory. Read them, and start nothing from them.
    pub fn of_project() -> Vec<Result<Self, Error>> {
        let (here, users) = (std::env::current_dir().unwrap_or_default(), user_files());
        let mut origins = Vec::new();
        for &host in known::ALL {
            let folders = here.ancestors();
            for folder in folders.take(if host.looks_upward { usize::MAX } else { 1 }) {
                let paths = host
                    .project_files
                    .iter()
                    .flat_map(|end| files_in(folder, end))
                    .filter(|path| is_there(path));
                let paths =
                    paths.filter(|path| !users.iter().any(|user| is_same_file(&user.path, path)));
                origins.extend(paths.map(|path| Origin {
                    host,
                    path,
                    project: Some(folder.to_owned()),
                    was_named: true,
                }));
            }
        }
        origins.into_iter().map(Self::read).collect()
    }

    /// A file of any host, told by where it is or else by what it holds.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let saved = files::read_text(&path, CONFIG_BYTES)?;
        let (host, project) = identify(&path, &saved.text);
        let is_users = host.owner != Owner::Administrator
            && user_files().iter().any(|origin| is_same_file(&origin.path, &path));
        Self::new(Origin { host, path, project, was_named: !is_users }, saved)
    }

    /// The file of `server` as it is now: its host may have written to it since.
    pub fn reopen(server: &Server) -> Result<Self, Error> {
        Self::read(server.origin.clone())
    }

    fn read(origin: Origin) -> Result<Self, Error> {
        let saved = files::read_text(&origin.path, CONFIG_BYTES)?;
        Self::new(origin, saved)
    }

    fn new(origin: Origin, saved: Text) -> Result<Self, Error> {
        if saved.text.trim().is_empty() {
            return Err(Error::Empty(origin.path));
        }
        let (bulk, text) = Bulk::of(&saved.text, origin.host);
        Ok(Self { origin, saved, bulk, unedited: text.clone(), text })
    }

    pub fn servers(&self) -> Result<Vec<Server>, Error> {
        let invalid = |why: String| Error::Invalid(self.origin.path.clone(), why);
        let (host, key) = (self.origin.host, self.origin.host.servers_key);
        let root = host.syntax.parse(&self.text).map_err(invalid)?;
        let is_listed = |servers: &Node| host.syntax == Syntax::Yaml && servers.items().is_some();
        if !root.is_table() || root.get(key).is_some_and(|it| !it.is_table() && !is_listed(it)) {
            return Err(invalid(format!("it must hold `{key}`, a table of servers by name")));
        }
        let entries = entries(host, &root).into_iter();
        let (folders, path, project) =
            (&Folders::of_user(), &self.origin.path, self.origin.project.as_deref());
        let rules = Arc::new((host.rules)(&Reading { folders, path, root: &root, project }));
        Ok(entries
            .map(|(place, entry)| Server::new(&self.origin, place, entry).under(&rules))
            .collect())
    }

    /// Makes the edits in memory. Returns, for each, why it could not be made.
    pub fn edit(&mut self, edits: &[Edit<'_>]) -> Vec<Option<String>> {
        match self.edited(edits) {
            Ok(text) => {
                self.text = text;
                vec![None; edits.len()]
            }
            Err(why) if edits.len() == 1 => vec![Some(why)],
            Err(_) => {
                let (first, second) = edits.split_at(edits.len() / 2);
                [self.edit(first), self.edit(second)].concat()
            }
        }
    }

    /// Puts `new` in place of the first `old` in a wrapped server's own command, in memory.
    pub fn replace_word(&mut self, server: &Server, old: &str, new: &str) -> Result<(), String> {
        self.text = self.pass(&self.text, &[(server, None)], |editor, entry, _| {
            let list = if entry.host.command_is_list {
                entry.command().map(|it| &it.value)
            } else {
                entry.holder().get("args")
            };
            let words = list
                .and_then(Node::items)
                .unwrap_or_default()
                .iter()
                .skip_while(|word| word.text() != Some("--"));
            let word = words
                .skip(2)
                .find(|word| word.text() == Some(old))
                .filter(|_| entry.read() == server.read);
            editor.replace(word.ok_or(UNSAFE)?, editor.string(new));
            Ok(())
        })?;
        Ok(())
    }

    /// Puts each new text in place of its old one, among the entry's variables, headers, URL and own words, in memory.
    pub fn replace_texts(
        &mut self,
        server: &Server,
        swaps: &[(String, String)],
    ) -> Result<(), String> {
        let new_for =
            |text: &str| swaps.iter().find(|(old, _)| old == text).map(|(_, new)| new.clone());
        let edits = [(server, None)];
        let texts_in = |text: &str| {
            let mut texts = Vec::new();
            self.pass(text, &edits, |_, entry, _| {
                texts.extend(
                    entry.own_texts().into_iter().filter_map(Node::string).map(str::to_owned),
                );
                Ok(())
            })
            .map(|_| texts)
        };
        let wanted = Vec::from_iter(
            texts_in(&self.text)?.into_iter().map(|text| new_for(&text).unwrap_or(text)),
        );
        // The user's quotes stay, where they can hold the new text.
        let attempts = [true, false].into_iter().flat_map(|keeps_quotes| {
            self.pass(&self.text, &edits, |editor, entry, _| {
                for node in entry.own_texts() {
                    let Some((old, new)) = node.string().and_then(|old| Some((old, new_for(old)?)))
                    else {
                        continue;
                    };
                    let in_place =
                        Some(editor.literal(node)).filter(|it| keeps_quotes && it.contains(old));
                    editor.replace(
                        node,
                        in_place
                            .map_or_else(|| editor.string(&new), |it| it.replacen(old, &new, 1)),
                    );
                }
                Ok(())
            })
        });
        let mut sound = attempts.filter(|text| texts_in(text).as_ref() == Ok(&wanted));
        self.text = sound.next().ok_or(UNSAFE)?;
        Ok(())
    }

    /// Sets one variable of a command, in memory.
    pub fn set_variable(&mut self, server: &Server, name: &str, value: &str) -> Result<(), String> {
        let text = self.pass(&self.text, &[(server, None)], |editor, entry, _| {
            let (value, command) = (editor.string(value), entry.command().ok_or(UNSAFE)?);
            match entry.env().map(|env| (&env.value, env.value.get(name))) {
                Some((_, Some(old))) => editor.replace(old, value),
                Some((env, None)) => editor.prepend(env, &[editor.pair(name, &value)]),
                None => {
                    let env = editor.pair(
                        entry.host.env_key,
                        &editor.created(TABLE, &[editor.pair(name, &value)]),
                    );
                    editor.add_after(
                        entry.holder(),
                        entry.holder().member("args").unwrap_or(command),
                        &env,
                    );
                }
            }
            Ok(())
        })?;
        let is_set = |entry: Entry<'_>| {
            entry.env().and_then(|env| env.value.get(name)?.text()) == Some(value)
        };
        self.pass(&text, &[(server, None)], |_, entry, _| {
            is_set(entry).then_some(()).ok_or(UNSAFE.into())
        })?;
        self.text = text;
        Ok(())
    }

    /// Every edit is read back: the launch must be the same, and a wrap must be one that can be undone.
    fn edited(&self, edits: &[Edit<'_>]) -> Result<String, String> {
        if edits.is_empty() {
            return Ok(self.text.clone());
        }
        self.pass(&self.text, edits, |_, entry, (server, _)| match entry.read() == server.read {
            true => Ok(()),
            false => Err("it was changed in the meantime; run the command again".into()),
        })?;
        let bare = self.unwrapped(&self.text, edits)?;
        let text = self.pass(&bare, edits, |editor, entry, (_, how)| {
            how.map_or(Ok(()), |how| wrap(editor, entry, how))
        })?;
        self.check(&text, edits, |server, how| {
            how.map_or(!server.is_wrapped(), |how| server.is_wrapped_as(how))
        })?;
        self.check(&self.unwrapped(&text, edits)?, edits, |server, _| !server.is_wrapped())?;
        Ok(text)
    }

    fn unwrapped(&self, text: &str, edits: &[Edit<'_>]) -> Result<String, String> {
        let mut cuts = BTreeMap::new();
        let text = self.pass(text, edits, |editor, entry, (server, _)| {
            if let (launch, Some(gate)) = entry.read()? {
                unwrap(editor, entry, &launch, &gate).ok_or(UNSAFE)?;
                cuts.insert(server.place.clone(), gate.note.cuts);
            }
            Ok(())
        })?;
        self.pass(&text, edits, |editor, entry, (server, _)| {
            let mut cuts = cuts.get(&server.place).into_iter().flatten();
            Ok(cuts.try_for_each(|cut| editor.paste(entry.table, cut)).ok_or(UNSAFE)?)
        })
    }

    fn check(
        &self,
        text: &str,
        edits: &[Edit<'_>],
        holds: impl Fn(&Server, Option<&Wrapping>) -> bool,
    ) -> Result<(), String> {
        let launch = |server: &Server| server.read.clone().ok().map(|(launch, _)| launch);
        let checked = self.pass(text, edits, |_, entry, (before, how)| {
            let after = Server::new(&self.origin, before.place.clone(), entry);
            (launch(&after) == launch(before) && holds(&after, how))
                .then_some(())
                .ok_or(UNSAFE.into())
        });
        checked.map(drop)
    }

    /// Parses `text` once, and lets `change` edit the entry of each of `edits`.
    fn pass(
        &self,
        text: &str,
        edits: &[Edit<'_>],
        mut change: impl FnMut(&mut Editor<'_>, Entry<'_>, Edit<'_>) -> Result<(), String>,
    ) -> Result<String, String> {
        let host = self.origin.host;
        let root = host.syntax.parse(text).map_err(|_| UNSAFE)?;
        let entries: BTreeMap<_, _> = entries(host, &root).into_iter().collect();
        let mut editor = Editor::new(text, host.syntax);
        for edit in edits {
            let entry = entries.get(&edit.0.place).ok_or("it is no longer in the file")?;
            change(&mut editor, *entry, *edit)?;
        }
        Ok(editor.finish().ok_or(UNSAFE)?)
    }

    /// Writes the edits, if there are any, and returns the backup of the old file.
    pub fn save(&self, backups: &Backups) -> Result<Option<PathBuf>, Error> {
        if self.text == self.unedited {
            return Ok(None);
        }
        check_writable(&self.origin.path)?;
        let (path, encoding) = (&self.origin.path, self.saved.encoding);
        let masked = |text: &str| without_keys(text, self.origin.host.syntax);
        // A history with half an emoji in it cannot be searched for keys, so the backup goes without it.
        let masked_part = |part: &str| masked(part).unwrap_or_else(|| "[]".into());
        let unsafe_edit = || Error::Invalid(path.clone(), UNSAFE.into());
        let old = masked(&self.unedited)
            .and_then(|it| self.bulk.restored(&it, &self.saved.text, masked_part));
        let backup = backups.keep(
            self.origin.host.id,
            path,
            &encoding.encode(old.ok_or_else(unsafe_edit)?),
        )?;
        path.canonicalize()
            .iter()
            .filter_map(|real| real.parent())
            .for_each(|it| backups.clear_staged(it));
        // By digest, so that a large file is not held three times.
        let as_read = Sha256::of(encoding.encode(&self.saved.text));
        if fs::read(path).map(Sha256::of).ok() != Some(as_read) {
            let why = "its host wrote to it just now, so it was not changed; run the command again";
            return Err(Error::Invalid(path.clone(), why.into()));
        }
        let text = self
            .bulk
            .restored(&self.text, &self.saved.text, str::to_owned)
            .ok_or_else(unsafe_edit)?;
        files::replace(path, &encoding.encode(text), Access::OwnerOnly)?;
        Ok(Some(backup))
    }
}

impl Server {
    /// The same entry, as its file has it now.
    pub fn reread(&self) -> Result<Self, Error> {
        let found =
            ConfigFile::reopen(self)?.servers()?.into_iter().find(|it| it.id() == self.id());
        found.ok_or_else(|| {
            Error::Invalid(self.file().into(), format!("{} is no longer in it", self.name()))
        })
    }

    /// Fails if saving its file would.
    pub fn check_writable(&self) -> Result<(), Error> {
        check_writable(self.file())
    }
}

/// A file that is marked read-only stays so even for root.
pub(super) fn check_writable(path: &Path) -> Result<(), Error> {
    if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        let why =
            "it is read-only, and was not changed; make it writable, or change what generates it";
        return Err(Error::Invalid(path.to_owned(), why.into()));
    }
    Ok(())
}

fn user_files() -> Vec<Origin> {
    let folders = Folders::of_user();
    let of_host = |host: &'static Host| {
        let paths = (host.user_files)(&folders).into_iter().filter(|path| path.is_absolute());
        // Ours are written with `/`, and Windows' own folders with `\`.
        let paths =
            paths.map(|path| if cfg!(windows) { path.components().collect() } else { path });
        paths.map(move |path| Origin { host, path, project: None, was_named: false })
    };
    known::ALL.iter().copied().flat_map(of_host).collect()
}

/// Also one that cannot be read, such as a link to nowhere.
fn is_there(path: &Path) -> bool {
    let is_absent = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory);
    match fs::symlink_metadata(path) {
        Ok(_) => true,
        // A closed folder, such as an administrator's, says nothing of what is in it.
        Err(error) => !is_absent(error.kind()) && path.starts_with(Folders::of_user().home),
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// The host, and the project if the file is a project's.
fn identify(path: &Path, text: &str) -> (&'static Host, Option<PathBuf>) {
    let users = user_files();
    if let Some(origin) = users.iter().find(|origin| is_same_file(&origin.path, path)) {
        return (origin.host, None);
    }
    for &host in known::ALL {
        for end in host.project_files {
            let project = path.ancestors().nth(Path::new(end).components().count());
            if project.is_some_and(|project| files_in(project, end).iter().any(|it| it == path)) {
                return (host, project.map(Path::to_owned));
            }
        }
    }
    let holds_servers = |host: &&Host| {
        (host.syntax == Syntax::Yaml) == (Syntax::of(path) == Syntax::Yaml)
            && host.syntax.parse(text).is_ok_and(|root| root.get(host.servers_key).is_some())
    };
    let has_own_key = |host: &&Host| {
        host.owner == Owner::User
            && (host.servers_key, host.syntax) != (USUAL.servers_key, USUAL.syntax)
    };
    let is_its_name = |origin: &&Origin| {
        let is_telling = origin.host.owner == Owner::User
            && !["mcp.json", "settings.json", "config.json", "config.yaml"]
                .iter()
                .any(|name| path.ends_with(name));
        is_telling
            && origin.path.extension() == path.extension()
            && (origin.path.file_name() == path.file_name()
                || path.extension() == Some("toml".as_ref()))
    };
    let host = (users.iter().find(is_its_name).map(|origin| origin.host))
        .or_else(|| Some(&USUAL).filter(holds_servers))
        .or_else(|| known::ALL.iter().copied().filter(has_own_key).find(holds_servers));
    (host.unwrap_or(&USUAL), None)
}

/// A plugin's `.mcp.json` has its servers at the top level.
fn holds_only_servers(root: &Node) -> bool {
    let mut tables = root.members().iter().filter(|member| member.value.is_table());
    tables.all(|table| {
        ["command", "url"].iter().any(|key| table.value.get(key).and_then(Node::text).is_some())
    })
}

/// In the file's order. Of two entries with one name only the later counts, as it does for hosts.
fn entries<'a>(host: &'static Host, root: &'a Node) -> Vec<(Place, Entry<'a>)> {
    let projects =
        host.projects_key.and_then(|key| root.get(key)).map(Node::members).unwrap_or_default();
    let scopes =
        [(None, root)].into_iter().chain(projects.iter().map(|p| (Some(&p.key), &p.value)));
    let mut entries = Vec::new();
    for (project, scope) in scopes {
        let flat = Some(scope).filter(|scope| {
            project.is_none() && host.syntax != Syntax::Yaml && holds_only_servers(scope)
        });
        let more = host.more_servers.and_then(|[outer, inner]| scope.get(outer)?.get(inner));
        for servers in scope.get(host.servers_key).or(flat).into_iter().chain(more) {
            let named = servers
                .members()
                .iter()
                .filter(|it| (host.is_server)(it))
                .map(|it| (it.key.as_str(), &it.value));
            let listed = servers.items().unwrap_or_default().iter().map(|it| {
                (it.get("name").or(it.get("uses")).and_then(Node::text).unwrap_or_default(), it)
            });
            entries.extend(named.chain(listed).filter(|(_, it)| it.is_table()).map(
                |(name, table)| {
                    let name = host.name_key.and_then(|key| root.get(key)?.text()).unwrap_or(name);
                    (
                        Place { project: project.cloned(), name: name.to_owned() },
                        Entry::new(host, table),
                    )
                },
            ));
        }
    }
    let last: BTreeMap<Place, usize> =
        entries.iter().zip(0..).map(|((place, _), index)| (place.clone(), index)).collect();
    entries
        .into_iter()
        .zip(0..)
        .filter(|((place, _), index)| last[place] == *index)
        .map(|(entry, _)| entry)
        .collect()
}
