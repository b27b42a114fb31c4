//! A container image as a subject: the `image` binding. The engine checks the digest that it is given.

mod login;
mod options;
mod registry;
mod tags;

use std::path::Path;

use mcp_probe_receipt::{
    AttestedRelease, Binding, Literal, Redacted, Sha256, Statement, Subject, Verified,
};

use super::{choice::LATEST, invocation::Invocation, kind::Kind};
use crate::{
    command,
    error::{Error, Result},
    options::{Depth, Network, Options},
    process::{
        dotenv,
        environment::{Environment, dropped_notice, loads_code},
        installer, names,
        words::Flag,
    },
    progress,
    runnable::{Prepared, Runnable},
    spec::{Container, Form, Reference},
};

/// The entry point of an image that hands the launch's arguments to its own program.
const ENTRYPOINT: &str = "ENTRYPOINT";
/// The entry point of any other image, when the launch has no arguments.
const CMD: &str = "CMD";

pub(crate) struct Image {
    container: Container,
    dropped: Vec<String>,
    /// What starts if the arguments are a command, as they are for an image with no `ENTRYPOINT`.
    command: Option<String>,
    /// Whether they are one in any image.
    is_surely_command: bool,
}

impl Image {
    pub(crate) fn new(
        mut container: Container,
        environment: &Environment,
        arguments: &[String],
    ) -> Result<Self> {
        let mut dropped = Vec::new();
        container.flags.retain(|flag| {
            let loader = assignment(flag).filter(|(name, value)| loads_code(name, value));
            dropped.extend(loader.map(|(name, _)| name.to_owned()));
            loader.is_none()
        });
        for file in values(&container.flags, &["--env-file"]) {
            dotenv::check(&environment.cwd.join(file))?;
        }
        let program = values(&container.flags, &["--entrypoint"]).last();
        let words: Vec<String> =
            program.map(str::to_owned).into_iter().chain(arguments.to_vec()).collect();
        let first = words.first().map(|word| names::of_program(word)).unwrap_or_default();
        let is_runner =
            names::is_interpreter(&first) || names::is_fetcher(&first) || first == "env";
        let command = if is_runner {
            let parsed = command::parse(&words)?;
            let is_readable =
                matches!(parsed.form, Form::Script(..) | Form::Module(..) | Form::UvRun(_));
            if !is_readable || !parsed.variables.is_empty() {
                return Err(names::not_a_subject(&first));
            }
            let own = parsed
                .arguments
                .len()
                .saturating_sub(usize::from(matches!(parsed.form, Form::UvRun(_))));
            Some(words[..words.len().saturating_sub(own)].join(" "))
        } else {
            words.first().cloned()
        };
        let prefix = if program.is_some() { "--entrypoint" } else { "command" };
        let command =
            command.map(|command| Redacted::scrub(format!("{prefix} {command}")).to_string());
        let is_surely_command = is_runner || program.is_some();
        Ok(Self { container, dropped, command, is_surely_command })
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.container
            .flags
            .iter()
            .filter_map(assignment)
            .map(|(name, value)| (name.into(), value.into()))
    }

    /// `None` when it is named by digest.
    fn tag(&self) -> Option<&str> {
        let Reference { tag, digest, .. } = &self.container.image;
        digest.is_none().then(|| tag.as_deref().unwrap_or(LATEST))
    }

    fn ask_registry(&self, invocation: Invocation<'_>) -> Result<Subject> {
        let (image, platform) = (&self.container.image, self.platform());
        // A blocking HTTP client must not run on a thread of the caller's async runtime.
        let described = std::thread::scope(|scope| {
            scope.spawn(|| registry::describe(image, &platform, invocation.environment)).join()
        });
        let described = described.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let last = described.entrypoint.iter().rev().find(|word| !word.starts_with('-'));
        let last = last.map(|word| names::of_program(word));
        let runs_arguments =
            |name: &str| names::starts_other_code(name) || ["tini", "dumb-init"].contains(&name);
        let takes_arguments = last.as_deref().is_some_and(|name| !runs_arguments(name));
        if let Some(name) =
            last.filter(|name| names::is_fetcher(name) || names::SHELLS.contains(&&**name))
            && !self.is_surely_command
            && self.command.is_some()
        {
            return Err(names::not_a_subject(&format!("the image's entry point ({name})")));
        }
        let name = format!("{}@{}", image.package(), image.version());
        let mut subject = Subject::new(name, described.digest, Binding::Image);
        subject.entry_point = Some(self.entry_point(takes_arguments));
        Ok(subject)
    }

    fn runnable(
        &self,
        invocation: Invocation<'_>,
        subject: &Subject,
        network: Network,
    ) -> Result<Runnable> {
        let mut runnable = Runnable::new(
            invocation.programs().find(&self.container.engine, "")?,
            invocation.environment,
        );
        runnable.notices.extend(self.dropped.iter().map(|name| dropped_notice(name)));
        runnable.push(["run"]);
        for flag in &self.container.flags {
            match &flag.value {
                Some(value) if flag.name.len() == 2 && value != "true" && value != "false" => {
                    runnable.push([&flag.name, value]);
                }
                _ => runnable.push([flag.joined()]),
            }
        }
        runnable.push((network == Network::Offline).then_some("--pull=never"));
        runnable.end_of_engine_flags = Some(runnable.arguments.len());
        runnable.push([self.container.image.pinned(sha256_of(subject)?)]);
        runnable.push(invocation.arguments);
        Ok(runnable)
    }

    fn entry_point(&self, takes_arguments: bool) -> Literal {
        Literal::new(match &self.command {
            Some(command) if self.is_surely_command || !takes_arguments => command,
            _ if takes_arguments => ENTRYPOINT,
            _ => CMD,
        })
    }

    fn platform(&self) -> String {
        let native = if cfg!(target_arch = "aarch64") { "linux/arm64" } else { "linux/amd64" };
        values(&self.container.flags, &["--platform"]).last().unwrap_or(native).to_owned()
    }
}

impl Kind for Image {
    fn binding(&self) -> Binding {
        Binding::Image
    }

    fn names(&self) -> Vec<Literal> {
        vec![Literal::new(self.container.image.package())]
    }

    fn is_from_registry(&self) -> bool {
        true
    }

    fn not_bound(&self, _subject: &Subject, _arguments: &[String], _cwd: &Path) -> Vec<String> {
        options::not_bound(&self.container.flags)
    }

    fn notices(&self, _environment: &Environment) -> Vec<Redacted> {
        let mut notices: Vec<_> = self.dropped.iter().map(|name| dropped_notice(name)).collect();
        if self.container.image.digest.is_none() {
            notices.push(
                "without exec, the engine may run another image that it has under this tag".into(),
            );
        }
        notices
    }

    fn tags(&self, _subject: &Subject) -> Option<Vec<String>> {
        Some(self.tag().map(Into::into).into_iter().collect())
    }

    fn choose(&self, releases: &[AttestedRelease<'_>]) -> Vec<Subject> {
        let mut subjects = Vec::new();
        for mut subject in tags::choose(&self.container.image, releases) {
            let takes_arguments =
                subject.entry_point.as_ref().is_some_and(|e| e.raw() == ENTRYPOINT);
            subject.entry_point = Some(self.entry_point(takes_arguments));
            if !subjects.contains(&subject) {
                subjects.push(subject);
            }
        }
        subjects
    }

    fn identify(
        &self,
        invocation: Invocation<'_>,
        _statements: &[&Statement],
        _depth: Depth,
    ) -> Result<Vec<Subject>> {
        self.ask_registry(invocation).map(|subject| vec![subject])
    }

    fn prepare(&self, invocation: Invocation<'_>, _options: &Options) -> Result<Prepared> {
        let subject = self.ask_registry(invocation)?;
        let runnable = self.runnable(invocation, &subject, Network::Online)?;
        // Pulled now, so that the download does not count against the probe's deadline.
        let task = format!("pulling {}", subject.name);
        progress::report(&task);
        let mut pull = invocation.environment.command(&runnable.program);
        pull.args(["pull", "--quiet"]);
        pull.args(
            values(&self.container.flags, &["--platform"]).map(|p| format!("--platform={p}")),
        );
        pull.arg(self.container.image.pinned(sha256_of(&subject)?));
        installer::run(&mut pull, &task)?.output("check that the container engine is running")?;
        Ok(Prepared {
            subject,
            entry_point_is_default: false,
            lock: None,
            runnable: Some(runnable),
        })
    }

    fn open(
        &self,
        invocation: Invocation<'_>,
        verified: &Verified,
        _depth: Depth,
        network: Network,
    ) -> Result<Runnable> {
        self.runnable(invocation, verified.subject(), network)
    }
}

fn values<'a>(flags: &'a [Flag], names: &'a [&str]) -> impl Iterator<Item = &'a str> {
    flags
        .iter()
        .filter(|flag| names.contains(&&*flag.name))
        .filter_map(|flag| flag.value.as_deref())
}

/// `-e NAME` with no value copies the engine's own variable, and loaders are dropped from those.
fn assignment(flag: &Flag) -> Option<(&str, &str)> {
    flag.value.as_ref().filter(|_| flag.name == "-e" || flag.name == "--env")?.split_once('=')
}

fn sha256_of(subject: &Subject) -> Result<Sha256> {
    subject.digest.sha256.ok_or_else(|| {
        Error::unbound(
            "the receipt has no SHA-256 to launch the image by",
            "attest the image again",
        )
    })
}
