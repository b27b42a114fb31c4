//! A runnable under a plan: confined by the kernel, or for an image by its engine's own flags.

use std::{fs, io, process::Command};

use mcp_probe_receipt::{Binding, Subject};
use mcp_probe_sandbox::{Confined, Footprint, Plan, Refusal};

use crate::{launch::Launch, runnable::Runnable};

/// Whether a server may keep the bytecode that Python compiles for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bytecode {
    /// For a probe, which must leave nothing that a later start would run.
    ReadOnly,
    Writable,
}

pub struct Sandboxed {
    runnable: Runnable,
    /// `None` for an image.
    confined: Option<Confined>,
    gaps: Vec<String>,
}

impl Launch {
    /// What the sandbox must know of this launch. With no `runnable`, that is only what its words tell.
    pub fn footprint(
        &self,
        subject: &Subject,
        runnable: Option<&Runnable>,
        bytecode: Bytecode,
    ) -> Footprint {
        let command = runnable.map_or_else(|| self.environment.command(""), Runnable::command);
        let mut footprint = Footprint::of(&command, subject.name.package().raw());
        footprint.arguments = self.server_arguments().to_vec();
        footprint.is_installed = subject.binding == Binding::Closure;
        footprint.configured = self.variables().iter().map(|(name, _)| name.clone()).collect();
        let Some(runnable) = runnable else { return footprint };
        footprint.own.extend(runnable.directory().map(Into::into));
        footprint.local.clone_from(&runnable.local);
        footprint.configured.extend(runnable.fetched.iter().map(|(name, _)| name.clone()));
        footprint.code.extend(runnable.beside.iter().chain(&runnable.cache).cloned());
        footprint.compile_cache.clone_from(&runnable.cache);
        // Python would otherwise try to make the folders above it, which are ours.
        let is_made =
            runnable.bytecode.as_ref().is_some_and(|folder| fs::create_dir_all(folder).is_ok());
        match (runnable.bytecode.clone(), bytecode) {
            (Some(folder), Bytecode::Writable) if is_made => footprint.own.push(folder),
            (folder, _) => footprint.code.extend(folder),
        }
        footprint
    }
}

impl Sandboxed {
    /// `on_refusal` is that of [`Confined::new`].
    pub fn new(
        mut runnable: Runnable,
        plan: Plan,
        on_refusal: impl Fn(Refusal) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let Some(end) = runnable.end_of_engine_flags else {
            for word in &mut runnable.arguments {
                *word = word.to_str().map_or(word.clone(), |text| plan.disguised(text).into());
            }
            let confined = Confined::new(plan, on_refusal)?;
            return Ok(Self {
                runnable,
                gaps: confined.enforced().gaps.clone(),
                confined: Some(confined),
            });
        };
        let rest = runnable.arguments.split_off(end);
        if plan.has_no_network() {
            let is_network =
                |word: &str| word.starts_with("--network=") || word.starts_with("--net=");
            runnable.arguments.retain(|word| !word.to_str().is_some_and(is_network));
            runnable.push(["--network=none"]);
        }
        runnable.push(plan.is_sandboxed().then_some("--security-opt=no-new-privileges"));
        runnable.push(rest);
        Ok(Self {
            runnable,
            confined: None,
            gaps: Vec::from_iter(plan.chooses_hosts().then(|| Self::ENGINE_GAP.into())),
        })
    }

    pub const ENGINE_GAP: &str =
        "a container engine can only open or close the network, so it is open";

    pub fn command(&self) -> io::Result<Command> {
        let mut command = self.runnable.command();
        self.confined.iter().try_for_each(|confined| confined.apply(&mut command))?;
        Ok(command)
    }

    pub fn confined(&self) -> Option<&Confined> {
        self.confined.as_ref()
    }

    /// The parts of the plan that are not enforced, in words.
    pub fn gaps(&self) -> &[String] {
        &self.gaps
    }
}
