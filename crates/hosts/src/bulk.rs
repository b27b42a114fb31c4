//! Sets aside the large parts of a config that have nothing to do with servers.
//!
//! Claude Code keeps each project's history beside its servers, and that grows to tens of megabytes.
//! An edit parses and copies its text many times, so it works on a text with a mark for each such part.

use std::{collections::HashMap, ops::Range};

use mcp_probe_receipt::Sha256;
use serde_json::value::RawValue;

use super::host::Host;

/// Where the parts lie in the whole text.
pub(super) struct Bulk {
    parts: Vec<Range<usize>>,
    /// A JSON string.
    mark: String,
}

type Members<'a> = HashMap<String, &'a RawValue>;

impl Bulk {
    /// With the text that has the marks. Nothing is set aside in a text that is not strict JSON.
    pub(super) fn of(text: &str, host: &Host) -> (Self, String) {
        let members = |text| serde_json::from_str::<Members<'_>>(text).unwrap_or_default();
        let projects = host.projects_key.and_then(|key| members(text).remove(key));
        let projects = projects.into_iter().flat_map(|it| members(it.get()).into_values());
        let histories =
            projects.filter_map(|project| Some(members(project.get()).remove("history")?.get()));
        let place = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        let mut parts = Vec::from_iter(histories.filter(|it| it.starts_with('[')).map(place));
        parts.sort_by_key(|part| part.start);
        let rest = between(text, &parts);
        // No text holds the digest of the rest of itself.
        let mark = format!("\"{:.32}\"", Sha256::of(rest.concat()));
        let marked = rest.join(&mark);
        (Self { parts, mark }, marked)
    }

    /// `marked` with each part of `whole` back in its place, once `change` has seen it.
    pub(super) fn restored(
        &self,
        marked: &str,
        whole: &str,
        change: impl Fn(&str) -> String,
    ) -> Option<String> {
        let mut pieces = marked.split(&self.mark);
        let size = marked.len() + self.parts.iter().map(Range::len).sum::<usize>();
        let mut text = String::with_capacity(size) + pieces.next()?;
        for part in &self.parts {
            text.extend([&change(whole.get(part.clone())?), pieces.next()?]);
        }
        pieces.next().is_none().then_some(text)
    }
}

fn between<'a>(text: &'a str, parts: &[Range<usize>]) -> Vec<&'a str> {
    let starts = [0].into_iter().chain(parts.iter().map(|part| part.end));
    let ends = parts.iter().map(|part| part.start).chain([text.len()]);
    starts.zip(ends).map(|(start, end)| &text[start..end]).collect()
}
