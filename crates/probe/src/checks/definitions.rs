//! Can hosts use the tools' definitions?

use std::{collections::HashSet, sync::Arc};

use mcp_probe_client::Introduction;
use serde_json::Value;

use crate::{
    counted,
    deadline::{SCHEMA_WORK, within},
    definition::{MODERN, name_of, reason_to_drop},
    finding::Finding,
    issue::Code,
    listed,
    report_builder::ReportBuilder,
    schema::{Fault, Schema},
};

const NAME: &str = "Tool schema validation";

#[derive(Default)]
struct Faults {
    fatal: Vec<String>,
    warnings: Vec<String>,
    /// A remark, and the tools that it is about.
    advice: Vec<(String, Vec<String>)>,
}

pub(super) async fn check(
    builder: &mut ReportBuilder<'_>,
    tools: &Arc<Vec<Value>>,
    introduction: &Introduction,
) {
    if tools.is_empty() {
        return;
    }
    let limit = SCHEMA_WORK * u32::try_from(1 + tools.len() / 500).unwrap_or(1);
    let (tools, introduction) = (Arc::clone(tools), introduction.clone());
    let outcome = within(limit, move || examine_all(&tools, &introduction)).await;
    let (finding, advice) = outcome.unwrap_or_else(|| {
        (Finding::fail(Code::TOOL_SCHEMA_INVALID, "the schemas take too long to check"), Vec::new())
    });
    builder.check(NAME, finding, None);
    advice.iter().for_each(|advice| builder.advise(advice));
}

/// The finding, and advice.
fn examine_all(tools: &[Value], introduction: &Introduction) -> (Finding, Vec<String>) {
    let (mut faults, mut names) = (Faults::default(), HashSet::new());
    for (number, tool) in (1..).zip(tools) {
        match name_of(tool) {
            "" => faults.fatal.push(format!("tool number {number} has no name")),
            name if !names.insert(name) => {
                faults.fatal.push(format!("{name} is listed twice (a duplicate name)"))
            }
            name => faults.examine(name, tool, introduction),
        }
    }
    let Faults { fatal, warnings, advice } = faults;
    let finding = match (fatal.is_empty(), warnings.is_empty()) {
        (true, true) => Finding::pass(format!("{} checked", counted(tools.len(), "definition"))),
        (true, false) => Finding::warn(Code::TOOL_SCHEMA_INVALID, listed(&warnings, "; ")),
        (false, _) => {
            Finding::fail(Code::TOOL_SCHEMA_INVALID, listed(&[fatal, warnings].concat(), "; "))
        }
    };
    let advice = advice.iter().map(|(remark, tools)| format!("{remark}: {}", listed(tools, ", ")));
    (finding, advice.collect())
}

impl Faults {
    fn examine(&mut self, name: &str, tool: &Value, introduction: &Introduction) {
        self.warnings
            .extend(reason_to_drop(tool, introduction).map(|reason| format!("{name}: {reason}")));
        if tool["description"].as_str().is_none_or(|text| text.trim().is_empty()) {
            self.advise("no description tells a model when to use these tools", name);
        }
        if tool["inputSchema"].is_null() {
            self.warnings.push(format!("{name} has no inputSchema, so some hosts drop every tool"));
        }
        if ["oneOf", "anyOf", "allOf"].iter().any(|key| tool["inputSchema"].get(key).is_some()) {
            self.advise(
                "some hosts drop a tool with oneOf, anyOf or allOf at the top of its inputSchema",
                name,
            );
        }
        for key in ["inputSchema", "outputSchema"] {
            let Some(schema) = tool.get(key).filter(|schema| !schema.is_null()) else { continue };
            match Schema::compile(schema) {
                Err(Fault::Invalid(cause)) => {
                    self.warnings.push(format!("the {key} of {name} {cause}"));
                    continue;
                }
                Err(Fault::Unsupported(cause)) => self.advise(&format!("an {key} {cause}"), name),
                Ok(_) => {}
            }
            if schema["type"] == "object" {
            } else if key == "outputSchema" && introduction.protocol_version >= MODERN {
                self.advise("some older hosts drop every tool when an outputSchema lacks \"type\": \"object\"", name);
            } else {
                self.warnings.push(format!(
                    "the {key} of {name} lacks \"type\": \"object\", so some hosts drop every tool"
                ));
            }
        }
    }

    fn advise(&mut self, remark: &str, tool: &str) {
        match self.advice.iter_mut().find(|(known, _)| known == remark) {
            Some((_, tools)) => tools.push(tool.into()),
            None => self.advice.push((remark.into(), vec![tool.into()])),
        }
    }
}
