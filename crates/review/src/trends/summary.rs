//! Sums retries by day and by tool. The JSON is the TypeScript tool's.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
};

use mcp_probe_receipt::{CallSource, CallStatus, Redacted, Sha256, Time};
use serde::Serialize;

use super::runs::{Attempt, Receipt, Run};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trends {
    generated_at: Time,
    inputs: Inputs,
    pub receipt_count: usize,
    pub run_count: usize,
    #[serde(flatten)]
    pub counts: Counts,
    pub days: Vec<Day>,
    pub tools: Vec<Tool>,
    pub events: Vec<Event>,
    #[serde(skip)]
    statements: HashSet<Sha256>,
    /// By start and duration: whether the run came from a statement.
    #[serde(skip)]
    runs: HashMap<(Time, u64), bool>,
}

#[derive(Serialize)]
struct Inputs {
    paths: Vec<Redacted>,
    files: Vec<Redacted>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub retry_events: usize,
    pub recovered: usize,
    pub unresolved: usize,
    pub retry_attempts: usize,
}

#[derive(Serialize)]
pub struct Day {
    pub date: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub server: Redacted,
    pub tool: Redacted,
    source: CallSource,
    #[serde(flatten)]
    pub counts: Counts,
    first_seen: Time,
    pub last_seen: Time,
    pub last_status: CallStatus,
}

/// A call that was tried more than once.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    receipt_file: Redacted,
    pub timestamp: Time,
    date: String,
    pub server: Redacted,
    target: Redacted,
    pub tool: Redacted,
    source: CallSource,
    pub final_status: CallStatus,
    pub attempts: usize,
    retry_attempts: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_error: Option<Redacted>,
    #[serde(skip_serializing_if = "Option::is_none")]
    final_error: Option<Redacted>,
}

impl Trends {
    pub fn new(paths: &[PathBuf], generated_at: Time) -> Self {
        Self {
            generated_at,
            inputs: Inputs {
                paths: paths.iter().map(|path| shown(path)).collect(),
                files: Vec::new(),
            },
            receipt_count: 0,
            run_count: 0,
            counts: Counts::default(),
            days: Vec::new(),
            tools: Vec::new(),
            events: Vec::new(),
            statements: HashSet::new(),
            runs: HashMap::new(),
        }
    }

    pub fn add(&mut self, file: &Path, receipts: Vec<Receipt>) {
        self.inputs.files.push(shown(file));
        for Receipt { id, runs } in receipts {
            if id.is_some_and(|id| !self.statements.insert(id)) {
                continue;
            }
            self.receipt_count += 1;
            for run in runs {
                // `attest --receipt-file` records one run in both kinds of receipt.
                let key = (run.timestamp, run.total_latency_ms.to_bits());
                if *self.runs.entry(key).or_insert(id.is_some()) == id.is_some() {
                    self.add_run(file, run);
                }
            }
        }
    }

    fn add_run(&mut self, file: &Path, run: Run) {
        self.run_count += 1;
        // Another program may have written the receipt, and redacted less.
        let error =
            |attempt: Option<&Attempt>| Some(Redacted::scrub(attempt?.error.as_ref()?.as_str()));
        let target = Redacted::scrub(run.target.as_str());
        for call in run.tool_call_results.iter().filter(|call| call.attempts.len() > 1) {
            self.events.push(Event {
                receipt_file: shown(file),
                timestamp: run.timestamp,
                date: format!("{:.10}", run.timestamp),
                server: run.server.clone().unwrap_or_else(|| target.clone()),
                target: target.clone(),
                tool: call.tool.clone(),
                source: call.source,
                final_status: call.status,
                attempts: call.attempts.len(),
                retry_attempts: call.attempts.len() - 1,
                first_error: error(call.attempts.first()),
                final_error: error(call.attempts.last()),
            });
        }
    }

    /// Events and days run from oldest to newest, and tools from most troubled to least.
    pub fn finish(mut self) -> Self {
        self.events.sort_by_key(|event| event.timestamp);
        let (mut days, mut tools) = (BTreeMap::<_, Counts>::new(), BTreeMap::new());
        for event in &self.events {
            self.counts.add(event);
            days.entry(&event.date).or_default().add(event);
            let key = (&event.server, &event.tool, event.source == CallSource::Auto);
            let tool = tools.entry(key).or_insert_with(|| Tool {
                server: event.server.clone(),
                tool: event.tool.clone(),
                source: event.source,
                counts: Counts::default(),
                first_seen: event.timestamp,
                last_seen: event.timestamp,
                last_status: event.final_status,
            });
            tool.counts.add(event);
            (tool.last_seen, tool.last_status) = (event.timestamp, event.final_status);
        }
        self.days =
            days.into_iter().map(|(date, counts)| Day { date: date.clone(), counts }).collect();
        self.tools = tools.into_values().collect();
        self.tools.sort_by_key(|tool| Reverse((tool.counts.retry_events, tool.counts.unresolved)));
        self
    }
}

impl Counts {
    fn add(&mut self, event: &Event) {
        self.retry_events += 1;
        self.retry_attempts += event.retry_attempts;
        match event.final_status {
            CallStatus::Pass => self.recovered += 1,
            _ => self.unresolved += 1,
        }
    }
}

fn shown(path: &Path) -> Redacted {
    Redacted::scrub(path.to_string_lossy())
}
