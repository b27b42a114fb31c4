//! Which calls to make, and why the other tools are left out.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use mcp_probe_client::Introduction;
use serde_json::Value;

use super::judgement::Origin;
use crate::{
    PLACEHOLDER_TOOL, ServerSpec, Sidecar,
    contract::{Case, Entry, Method},
    deadline::{SCHEMA_WORK, within},
    definition::{name_of, reason_to_drop},
    safety, sample, suggestion,
};

/// Finding a near name costs a pass over the catalog, so only the first few misses get one.
const SUGGESTIONS: usize = 10;

pub(super) struct Step<'a> {
    pub(super) target: Target<'a>,
    pub(super) action: Action<'a>,
}

/// What a step asks for, and in which part of the run.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    /// A tool's name, or a resource's or a prompt's key in the sidecar.
    pub(super) name: &'a str,
    pub(super) method: Method,
    pub(super) phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Setup,
    Cases,
    Teardown,
}

impl<'a> Step<'a> {
    fn of_tool(name: &'a str, phase: Phase, action: Action<'a>) -> Self {
        Self { target: Target { name, method: Method::CallTool, phase }, action }
    }
}

pub(super) enum Action<'a> {
    Call {
        definition: &'a Value,
        case: Box<Cow<'a, Case>>,
        origin: Origin,
    },
    Skip(String),
    /// The sidecar names a tool that a host could not call.
    Absent(String),
}

pub(super) fn of_sidecar<'a>(
    sidecar: &'a Sidecar,
    tools: &'a [Value],
    introduction: &Introduction,
) -> Vec<Step<'a>> {
    let by_name: HashMap<&str, &Value> = tools.iter().map(|tool| (name_of(tool), tool)).collect();
    let (mut steps, mut misses) = (Vec::new(), 0);
    let sections = [
        (Phase::Setup, &sidecar.setup),
        (Phase::Cases, &sidecar.tools),
        (Phase::Teardown, &sidecar.teardown),
    ];
    for (phase, entry) in sections
        .into_iter()
        .flat_map(|(phase, entries)| entries.iter().map(move |entry| (phase, entry)))
    {
        let tool = entry.name.as_str();
        let mut add = |action| steps.push(Step::of_tool(tool, phase, action));
        let Some(definition) = by_name.get(tool) else {
            misses += 1;
            add(Action::Absent(absence(
                sidecar,
                tool,
                if misses <= SUGGESTIONS { tools } else { &[] },
            )));
            continue;
        };
        let mut cases = entry.cases.iter().filter(|case| case.skip.is_none()).peekable();
        match (cases.peek(), reason_to_drop(definition, introduction)) {
            (None, _) => add(Action::Skip(
                entry.cases.iter().find_map(|case| case.skip.clone()).unwrap_or_default(),
            )),
            (Some(_), Some(reason)) => add(Action::Absent(reason)),
            (Some(_), None) => cases.for_each(|case| {
                add(Action::Call {
                    definition,
                    case: Box::new(Cow::Borrowed(case)),
                    origin: Origin::Sidecar,
                });
            }),
        }
    }
    let named: HashSet<&str> = sidecar.tools().collect();
    let unnamed = tools.iter().map(name_of).filter(|tool| !named.contains(tool));
    steps.extend(unnamed.map(|tool| {
        Step::of_tool(tool, Phase::Cases, Action::Skip("the sidecar does not name it".into()))
    }));
    steps.extend(of_entries(&sidecar.resources, Method::ReadResource));
    steps.extend(of_entries(&sidecar.prompts, Method::GetPrompt));
    steps
}

/// Resources and prompts need not be listed: a template or a setup may stand behind them.
fn of_entries(entries: &[Entry], method: Method) -> impl Iterator<Item = Step<'_>> {
    entries.iter().flat_map(move |entry| {
        entry.cases.iter().filter(|case| case.skip.is_none()).map(move |case| Step {
            target: Target { name: &entry.name, method, phase: Phase::Cases },
            action: Action::Call {
                definition: &Value::Null,
                case: Box::new(Cow::Borrowed(case)),
                origin: Origin::Sidecar,
            },
        })
    })
}

fn absence(sidecar: &Sidecar, tool: &str, tools: &[Value]) -> String {
    let path = sidecar.path.display();
    let missing = format!("{path} names this tool, and the server does not list it");
    match suggestion::closest(tool, tools.iter().map(name_of)) {
        _ if tool == PLACEHOLDER_TOOL => {
            format!("{path} still has this placeholder; put a real tool's name there")
        }
        Some(meant) => format!("{missing}; did you mean {meant}?"),
        None => missing,
    }
}

pub(super) async fn generated<'a>(
    spec: &ServerSpec,
    tools: &'a [Value],
    introduction: &Introduction,
) -> Vec<Step<'a>> {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    tools.iter().for_each(|tool| *uses.entry(name_of(tool)).or_default() += 1);
    let (mut steps, mut has_overrun) = (Vec::new(), false);
    for definition in tools.iter().filter(|tool| !name_of(tool).is_empty()) {
        let (tool, schema) = (name_of(definition), &definition["inputSchema"]);
        let reason = match () {
            // The other definition of the name may be the one that answers.
            () if uses[tool] > 1 => Some("its name is listed twice".into()),
            () if definition["execution"]["taskSupport"] == "required" => {
                Some("it runs only as a task".into())
            }
            () => (!spec.call_all).then(|| safety::reason_to_leave(definition)).flatten(),
        };
        let input = match reason.or_else(|| reason_to_drop(definition, introduction)) {
            Some(reason) => Err(reason),
            None if schema.is_null() => Err("it has no inputSchema".into()),
            None if has_overrun => {
                Err("an earlier tool's inputSchema took too long to work through".into())
            }
            None => {
                let schema = schema.clone();
                let input = within(SCHEMA_WORK, move || sample::input_for(&schema)).await;
                has_overrun = input.is_none();
                input.unwrap_or(Err("its inputSchema takes too long to work through".into()))
            }
        };
        let origin = if sample::takes_no_input(schema) { Origin::NoInput } else { Origin::Guess };
        let call = |input| Action::Call {
            definition,
            case: Box::new(Cow::Owned(Case { input, ..Case::default() })),
            origin,
        };
        steps.push(Step::of_tool(tool, Phase::Cases, input.map_or_else(Action::Skip, call)));
    }
    steps
}
