//! The Node or Python that a package runs on. It is remembered, so that a warm start asks no program.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use mcp_probe_receipt::{Literal, Sha256};
use serde::{Deserialize, Serialize};

use crate::{
    error::{At as _, Error, Result},
    files::listing::Stamp,
    kinds::invocation::Invocation,
    process::{installer, programs},
    spec::Request,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Runtime {
    /// The real program, past any version manager's shim.
    pub(super) path: PathBuf,
    pub(super) name: String,
    pub(super) version: String,
    /// Copies are shared by runtimes that agree on this, the system and the processor.
    pub(super) abi: String,
    pub(super) os: String,
    pub(super) cpu: String,
    #[serde(default)]
    pub(super) libc: Option<String>,
    #[serde(default)]
    stamp: Stamp,
}

impl Runtime {
    /// `arguments` make `program` print its description as JSON.
    pub(super) fn ask(
        invocation: Invocation<'_>,
        program: &std::path::Path,
        arguments: &[&str],
    ) -> Result<Self> {
        // Servers are prepared side by side, and most share a runtime. The second waits for the first's answer.
        static ANSWERS: Mutex<BTreeMap<Sha256, Runtime>> = Mutex::new(BTreeMap::new());
        let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
        let (cwd, variables) = (&invocation.environment.cwd, invocation.environment.variables());
        let question = Sha256::of(format!("{:?}", (program, arguments, cwd, variables)));
        if let Some(known) = answers.get(&question).filter(|it| it.is_unchanged()) {
            return Ok(known.clone());
        }
        let runtime = Self::ask_now(invocation, program, arguments)?;
        answers.insert(question, runtime.clone());
        Ok(runtime)
    }

    fn ask_now(
        invocation: Invocation<'_>,
        program: &std::path::Path,
        arguments: &[&str],
    ) -> Result<Self> {
        let task = format!("asking {} for its version", program.display());
        let hint = "install a current release of it";
        let answer =
            installer::run(invocation.environment.command(program).args(arguments), &task)?;
        let answer = answer.output(hint)?;
        let runtime: Self = serde_json::from_str(answer.lines().last().unwrap_or_default())
            .map_err(|error| Error::undecided(format!("{task} failed: {error}"), hint))?;
        Ok(Self { stamp: Stamp::of(&fs::metadata(&runtime.path).at(&runtime.path)?), ..runtime })
    }

    /// The one that this package last ran on, if it is still there and unchanged.
    pub(super) fn recall(
        invocation: Invocation<'_>,
        request: &Request,
        purl: &Literal,
    ) -> Option<Self> {
        invocation.store.recall(&key(request, purl)).filter(Self::is_unchanged)
    }

    fn is_unchanged(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|it| Stamp::of(&it) == self.stamp)
    }

    pub(super) fn remember(&self, invocation: Invocation<'_>, request: &Request, purl: &Literal) {
        invocation.store.remember(&key(request, purl), self);
    }

    pub(super) fn fingerprint(&self) -> String {
        format!("{:.8}", Sha256::of([&*self.os, &self.cpu, &self.abi].join(" ")))
    }
}

fn key(request: &Request, purl: &Literal) -> String {
    let launcher = Some(&request.launcher).filter(|word| programs::is_path(word));
    // Stores hold this very text, and a desktop host's `PATH` may not find the runtime again.
    let spelled = |word: Option<&String>| {
        word.map_or("None".into(), |it| format!("Some({})", serde_json::json!(it)))
    };
    format!("runtime {} {} {}", purl.package(), spelled(launcher), spelled(request.python.as_ref()))
}
