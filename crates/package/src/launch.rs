//! A command line that was read with certainty.

use std::{fmt, path::PathBuf};

use mcp_probe_receipt::{AttestedRelease, Binding, Literal, Lock, Redacted, Statement, Subject};

use crate::{
    closure::{Ecosystem, Request},
    command::{self, Form, Parsed},
    endpoint,
    environment::Environment,
    error::{At as _, Result},
    image::Image,
    local::{self, Local, dotenv, not_bound},
};

/// Where a launch happens.
#[derive(Clone, Default)]
pub struct Context {
    /// Empty means this process's directory.
    pub cwd: PathBuf,
    /// On top of the inherited variables.
    pub env: Vec<(String, String)>,
    /// The directory or file to bind, in place of the script's nearest project.
    pub subject: Option<PathBuf>,
}

/// What a host or a person asked to start.
pub struct Launch {
    pub(crate) kind: Kind,
    pub(crate) environment: Environment,
    pub(crate) arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

pub(crate) enum Kind {
    Closure(Request),
    Image(Image),
    Local(Box<Local>),
    Endpoint { url: String, subject: Subject },
}

impl Launch {
    /// A command exactly as a host's config has it.
    pub fn from_command(command: &[String], context: Context) -> Result<Self> {
        Self::new(command::parse(command)?, context)
    }

    /// An npm package, a script, a URL, a `.tgz`, a `.whl` or a purl.
    pub fn from_target(target: &str, arguments: &[String], context: Context) -> Result<Self> {
        let form = command::target::parse(target)?;
        Self::new(Parsed { variables: Vec::new(), form, arguments: arguments.to_vec() }, context)
    }

    fn new(parsed: Parsed, context: Context) -> Result<Self> {
        let cwd = std::path::Path::new(".").join(&context.cwd);
        let mut environment = Environment::new(cwd.canonicalize().at(&context.cwd)?);
        let mut variables = context.env;
        variables.iter().for_each(|(name, value)| environment.set(name, value));
        for (name, value) in parsed.variables {
            match value {
                Some(value) => {
                    environment.set(&name, &value);
                    variables.push((name, value));
                }
                None => environment.unset(&name),
            }
        }
        let mut arguments = parsed.arguments;
        let kind = match parsed.form {
            Form::Endpoint(url) => Kind::Endpoint { subject: endpoint::subject(&url)?, url },
            Form::Closure(request) => {
                if request.ecosystem == Ecosystem::Npm {
                    dotenv::check_node_arguments(&arguments, &environment.cwd)?;
                }
                Kind::Closure(request.settled(&environment, &arguments)?)
            }
            Form::Container(container) => {
                let image = Image::new(container, &environment, &arguments)?;
                variables.extend(image.variables());
                Kind::Image(image)
            }
            form => {
                let scene = local::Scene {
                    environment: &mut environment,
                    arguments: &mut arguments,
                    variables: &mut variables,
                };
                Kind::Local(Box::new(Local::new(form, context.subject.as_deref(), scene)?))
            }
        };
        if context.subject.is_some() && !matches!(kind, Kind::Local(_)) {
            return Err(crate::Error::undecided(
                "a subject path applies only to a local script or executable",
                "remove --subject: a package, an image or a URL is its own subject",
            ));
        }
        environment.drop_loaders();
        Ok(Self { kind, environment, arguments, variables })
    }

    pub fn binding(&self) -> Binding {
        match &self.kind {
            Kind::Closure(_) => Binding::Closure,
            Kind::Image(_) => Binding::Image,
            Kind::Local(local) => local.binding(),
            Kind::Endpoint { .. } => Binding::Endpoint,
        }
    }

    /// The server's own arguments, which are not bound.
    pub fn server_arguments(&self) -> &[String] {
        &self.arguments
    }

    /// The variables that the context and the command set. They may hold secrets.
    pub fn variables(&self) -> &[(String, String)] {
        &self.variables
    }

    /// An endpoint's URL as it was given, secrets included.
    pub fn url(&self) -> Option<&str> {
        match &self.kind {
            Kind::Endpoint { url, .. } => Some(url),
            _ => None,
        }
    }

    /// The names, without versions, that its receipts may be under. The first is the usual one.
    pub fn names(&self) -> Vec<Literal> {
        match &self.kind {
            Kind::Closure(request) => request.names(),
            Kind::Image(image) => vec![image.package()],
            Kind::Local(local) => local.names(),
            Kind::Endpoint { subject, .. } => vec![subject.name.clone()],
        }
    }

    /// Whether only a registry can say what the launcher would run.
    pub fn is_from_registry(&self) -> bool {
        match &self.kind {
            Kind::Closure(request) => request.file.is_none(),
            Kind::Image(_) => true,
            Kind::Local(_) | Kind::Endpoint { .. } => false,
        }
    }

    /// For a launch from a registry: the attested releases that it allows, the best first.
    pub fn candidates(&self, statements: &[&Statement]) -> Vec<Subject> {
        self.choose(&Vec::from_iter(statements.iter().copied().map(AttestedRelease::unchecked)))
    }

    /// The same, knowing the tags that the releases were attested under.
    pub fn choose(&self, releases: &[AttestedRelease<'_>]) -> Vec<Subject> {
        match &self.kind {
            Kind::Closure(request) if request.file.is_none() => request.candidates(releases),
            Kind::Image(image) => image.candidates(releases),
            _ => Vec::new(),
        }
    }

    /// The tags by which it asks a registry for `subject`. `None` for a kind of launch that has no tags.
    pub fn tags(&self, subject: &Subject) -> Option<Vec<String>> {
        match &self.kind {
            Kind::Closure(request) => request.tags(&subject.name.package()),
            Kind::Image(image) => Some(image.tag().map(Into::into).into_iter().collect()),
            Kind::Local(_) | Kind::Endpoint { .. } => None,
        }
    }

    /// Those of `releases` that would lead [`Self::candidates`], where names alone can tell.
    pub fn first_choices<'a>(&self, releases: &[&'a Literal]) -> Vec<&'a Literal> {
        match &self.kind {
            Kind::Closure(request) => request.first_choices(releases),
            _ => Vec::new(),
        }
    }

    /// Says why `lock` lacks a package that the launch asks for with `--with` or `--package`.
    pub fn check_lock(&self, lock: &Lock) -> Result<(), String> {
        match &self.kind {
            Kind::Closure(request) => request.check_lock(lock),
            _ => Ok(()),
        }
    }

    /// What may run that a receipt for `subject` does not bind, each as a phrase for a person.
    ///
    /// `subject` is one that [`crate::Packages`] identified, prepared or opened for this launch.
    pub fn not_bound(&self, subject: &Subject) -> Vec<Redacted> {
        not_bound::abridged(match &self.kind {
            Kind::Closure(_) => {
                not_bound::arguments::code(&self.arguments, &self.environment.cwd, |_| false)
            }
            Kind::Image(image) => image.not_bound(),
            Kind::Local(local) => local.not_bound(subject),
            Kind::Endpoint { .. } => vec!["the code behind this URL".into()],
        })
    }

    /// What a receipt does not cover when this command is run as written, without `exec`.
    pub fn notices(&self) -> Vec<Redacted> {
        let mut notices = match &self.kind {
            Kind::Closure(request) => request.notices(&self.environment),
            Kind::Image(image) => image.notices(),
            Kind::Local(local) => local.notices(),
            Kind::Endpoint { .. } => return Vec::new(),
        };
        notices.extend(self.environment.notices());
        notices
    }
}

/// Arguments and variables may hold secrets.
impl fmt::Debug for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Launch({}, {:?})", self.binding(), self.names().first())
    }
}
