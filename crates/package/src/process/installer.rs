//! Runs npm, uv or a container engine, with a deadline and with reports of progress.

use std::{
    io::{self, Read},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use mcp_probe_receipt::{Redactor, Span};

use crate::{
    error::{Error, FULL_DISK_HINT, Result},
    progress,
};

const DEADLINE_VARIABLE: &str = "MCP_PROBE_INSTALL_TIMEOUT";
/// A cold install of a large server on a slow line takes minutes.
const DEADLINE: Duration = Duration::from_secs(600);
const HEARTBEAT: Duration = Duration::from_secs(10);
/// A registry's list of every release is the longest output.
const OUTPUT_BYTES: u64 = 64 << 20;
const SHOWN_LINES: usize = 8;
const SHOWN_CHARACTERS: usize = 1200;

pub(crate) struct Finished {
    pub(crate) succeeded: bool,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    task: String,
    redactor: Redactor,
}

/// `task` reads as "installing NAME".
pub(crate) fn run(command: &mut Command, task: &str) -> Result<Finished> {
    run_with(command, Stdio::null(), task)
}

pub(crate) fn run_with(command: &mut Command, input: Stdio, task: &str) -> Result<Finished> {
    let deadline = deadline()?;
    let program = command.get_program().to_string_lossy().into_owned();
    let cannot_run = |error| {
        Error::undecided(format!("{task}: {program} did not run: {error}"), "install it again")
    };
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(cannot_run)?;
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));
    let Some(status) = wait(&mut child, deadline, task).map_err(cannot_run)? else {
        let _ = (child.kill(), child.wait());
        return Err(Error::undecided(
            format!("{task} took more than {} s", deadline.as_secs()),
            format!("check the registry and the network, or raise {DEADLINE_VARIABLE}"),
        ));
    };
    // A process that it left behind may hold the pipes open.
    let text = |output: mpsc::Receiver<String>| output.recv_timeout(HEARTBEAT).unwrap_or_default();
    Ok(Finished {
        succeeded: status.success(),
        stdout: text(stdout),
        stderr: text(stderr),
        task: task.to_owned(),
        redactor: if status.success() { Redactor::default() } else { redactor(command) },
    })
}

impl Finished {
    /// Its stdout, or an error that quotes the end of its stderr.
    pub(crate) fn output(self, hint: &str) -> Result<String> {
        if self.succeeded {
            return Ok(self.stdout);
        }
        let hint = if self.found_the_disk_full() { FULL_DISK_HINT } else { hint };
        Err(Error::undecided(format!("{} failed: {}", self.task, self.complaint()), hint))
    }

    pub(crate) fn found_the_disk_full(&self) -> bool {
        ["ENOSPC", "No space left"]
            .iter()
            .any(|sign| self.stderr.contains(sign) || self.stdout.contains(sign))
    }

    pub(crate) fn complaint(&self) -> String {
        let lines = self.redactor.lines(&self.stderr);
        let lines: Vec<&str> = lines
            .iter()
            .map(|line| line.as_str().trim_start_matches("npm error").trim())
            .filter(|line| !line.is_empty() && !line.contains("A complete log of this run"))
            .collect();
        let end = lines[lines.len().saturating_sub(SHOWN_LINES)..].join(" ");
        end.chars().take(SHOWN_CHARACTERS).collect()
    }
}

/// Installers print their settings when they fail, and settings hold tokens.
fn redactor(command: &Command) -> Redactor {
    let mut redactor = Redactor::default();
    let given = command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
    for (name, value) in std::env::vars_os().chain(given) {
        redactor.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    for argument in command.get_args() {
        argument.to_string_lossy().split('=').skip(1).for_each(|value| redactor.add_url(value));
    }
    redactor
}

fn deadline() -> Result<Duration> {
    let Some(text) = std::env::var_os(DEADLINE_VARIABLE) else {
        return Ok(DEADLINE);
    };
    let span: Span = text.to_string_lossy().parse().map_err(|_| {
        Error::undecided(format!("{DEADLINE_VARIABLE} is not a duration"), "write it as 90s or 20m")
    })?;
    Ok(span.into())
}

fn collect(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut stream) = stream {
            let _ = stream.by_ref().take(OUTPUT_BYTES).read_to_end(&mut bytes);
            let _ = io::copy(&mut stream, &mut io::sink());
        }
        let _ = sender.send(String::from_utf8_lossy(&bytes).into_owned());
    });
    receiver
}

/// `None` at the deadline.
fn wait(child: &mut Child, deadline: Duration, task: &str) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    let mut next_heartbeat = HEARTBEAT;
    loop {
        let (status, elapsed) = (child.try_wait()?, started.elapsed());
        if status.is_some() || elapsed >= deadline {
            return Ok(status);
        }
        if elapsed >= next_heartbeat {
            progress::report(&format!("still {task} ({} s)", elapsed.as_secs()));
            next_heartbeat += HEARTBEAT;
        }
        thread::sleep((elapsed / 20).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}
