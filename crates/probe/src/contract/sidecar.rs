//! `.mcp-probe.json`: the calls to make, and what each answer must look like.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{
    Case, Expect, Saved,
    document::{Document, Problem, child},
    variables::Variables,
};
use crate::{Error, schema};

const SCHEMA: &str = include_str!("../../../../schemas/sidecar.schema.json");

/// The sidecar that is read from the working directory when none is named.
pub const DEFAULT_SIDECAR: &str = ".mcp-probe.json";

/// The tool that a sidecar written without discovery names.
pub const PLACEHOLDER_TOOL: &str = "replace_with_tool_name";

/// A sidecar that has been read and checked. Its sections run in the order of these fields.
#[derive(Clone)]
pub struct Sidecar {
    pub(crate) path: PathBuf,
    pub(crate) setup: Vec<Entry>,
    pub(crate) tools: Vec<Entry>,
    pub(crate) resources: Vec<Entry>,
    pub(crate) prompts: Vec<Entry>,
    pub(crate) teardown: Vec<Entry>,
    /// Where no case saves anything, `{{NAME}}` is plain text.
    pub(crate) saves: bool,
    /// Before `${NAME}` was expanded.
    pub(crate) as_written: Value,
}

/// The cases of one tool, resource or prompt.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) cases: Vec<Case>,
}

impl Sidecar {
    /// Checks the file without reading the variables that it refers to.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::load(path, None)
    }

    pub(crate) fn load(path: &Path, variables: Option<&mut Variables>) -> Result<Self, Error> {
        let document = Document::read(path, SCHEMA)?;
        let mut reader = Reader {
            written: &document.value,
            variables,
            problems: Vec::new(),
            saved: Saved::default(),
            too_early: Vec::new(),
            saves: false,
        };
        let setup = reader.steps("setup");
        let [tools, resources, prompts] =
            ["tools", "resources", "prompts"].map(|section| reader.entries(section));
        let teardown = reader.steps("teardown");
        let Reader { mut problems, too_early, saves, .. } = reader;
        problems.extend(too_early.into_iter().filter(|_| saves));
        document.refuse(problems)?;
        Ok(Self {
            path: document.path,
            setup,
            tools,
            resources,
            prompts,
            teardown,
            saves,
            as_written: document.value,
        })
    }

    /// The tools that have a case, whether it is called or skipped.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        let mut seen = HashSet::new();
        let entries = self.tools.iter().chain(&self.setup).chain(&self.teardown);
        entries.map(|entry| entry.name.as_str()).filter(move |name| seen.insert(*name))
    }

    /// How many calls it makes.
    pub fn calls(&self) -> usize {
        self.cases().count()
    }

    pub(crate) fn cases(&self) -> impl Iterator<Item = &Case> {
        let sections = [&self.setup, &self.tools, &self.resources, &self.prompts, &self.teardown];
        sections
            .into_iter()
            .flatten()
            .flat_map(|entry| &entry.cases)
            .filter(|case| case.skip.is_none())
    }
}

struct Reader<'a> {
    written: &'a Value,
    variables: Option<&'a mut Variables>,
    problems: Vec<Problem>,
    /// The names that the cases so far save, with no values.
    saved: Saved,
    /// Each `{{NAME}}` that comes before its value.
    too_early: Vec<Problem>,
    saves: bool,
}

impl Reader<'_> {
    fn steps(&mut self, section: &str) -> Vec<Entry> {
        let written = self.written[section].as_array().into_iter().flatten().enumerate();
        let step = |(index, written): (usize, &Value)| {
            let mut case = self.case(written.clone(), &format!("/{section}/{index}"))?;
            case.name = Some(case.name.map_or_else(
                || format!("{section} {}", index + 1),
                |name| format!("{section}: {name}"),
            ));
            Some(Entry { name: case.tool.clone(), cases: vec![case] })
        };
        written.filter_map(step).collect()
    }

    fn entries(&mut self, section: &str) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (name, written) in self.written[section].as_object().into_iter().flatten() {
            let pointer = child(&format!("/{section}"), name);
            let written: Vec<(String, &Value)> = match written.as_array() {
                Some(list) => (0..).map(|index| format!("{pointer}/{index}")).zip(list).collect(),
                None => vec![(pointer, written)],
            };
            let mut cases = Vec::new();
            for (number, (pointer, case)) in (1..).zip(&written) {
                let mut case = (*case).clone();
                // As part of the input, a URI is expanded and withheld like any other.
                if section == "resources" && case["input"]["uri"].is_null() {
                    case["input"] = json!({ "uri": name });
                }
                let Some(mut case) = self.case(case, pointer) else { continue };
                if written.len() > 1 {
                    case.name.get_or_insert_with(|| format!("case {number}"));
                }
                cases.push(case);
            }
            entries.push(Entry { name: name.clone(), cases });
        }
        entries
    }

    fn case(&mut self, written: Value, pointer: &str) -> Option<Case> {
        let mut case: Case = Document::typed(&written, pointer)
            .map_err(|problem| self.problems.push(problem))
            .ok()?;
        if let Some(Err(fault)) = case.expect.json_schema.as_ref().map(schema::Schema::compile) {
            self.problems.push(Problem::at(
                format!("{pointer}/expect/jsonSchema"),
                format!("this jsonSchema {fault}"),
            ));
        }
        self.saves |= !case.save.is_empty();
        if case.skip.is_none() {
            self.follow_saved_names(&case, pointer);
            self.expand(&mut case, pointer);
        }
        Some(case)
    }

    fn follow_saved_names(&mut self, case: &Case, pointer: &str) {
        for name in self.saved.fill(case).err().into_iter().flatten() {
            let message = format!(
                "no earlier case saves {name}; save it first, or write {{{{!{name}}}}} for the text itself"
            );
            self.too_early.push(Problem::at(pointer, message));
        }
        for name in case.save.keys() {
            if self.saved.0.insert(name.clone(), Value::Null).is_some() {
                self.problems.push(Problem::at(
                    child(&child(pointer, "save"), name),
                    "an earlier case saves this name; choose another",
                ));
            }
        }
    }

    fn expand(&mut self, case: &mut Case, pointer: &str) {
        let (Some(variables), problems) = (self.variables.as_deref_mut(), &mut self.problems)
        else {
            return;
        };
        variables.expand_all(&mut case.input, &format!("{pointer}/input"), problems);
        let Expect { contains, not_contains, .. } = &mut case.expect;
        for (key, texts) in [("contains", contains), ("notContains", not_contains)] {
            for (index, text) in texts.iter_mut().enumerate() {
                let (pointer, known) = (format!("{pointer}/expect/{key}/{index}"), problems.len());
                variables.expand(text, &pointer, problems);
                if text.is_empty() && problems.len() == known {
                    problems.push(Problem::at(pointer, "this text is empty once it is expanded"));
                }
            }
        }
    }
}
