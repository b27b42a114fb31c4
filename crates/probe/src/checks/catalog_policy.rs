//! Are the listed tools the ones that the contract expects, allows and does not forbid?

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::{Finding, name_of};
use crate::{issue::Code, listed};

pub(crate) const NAME: &str = "Tool catalog policy";

#[derive(Clone, Default, Serialize)]
pub(crate) struct CatalogPolicy {
    pub(crate) expected: BTreeSet<String>,
    /// An empty list allows no tool at all.
    pub(crate) allowed: Option<BTreeSet<String>>,
    pub(crate) forbidden: BTreeSet<String>,
}

/// `None` when there is no policy.
pub(crate) fn check(policy: &CatalogPolicy, tools: &[Value]) -> Option<Finding> {
    if policy.expected.is_empty() && policy.allowed.is_none() && policy.forbidden.is_empty() {
        return None;
    }
    let names: BTreeSet<&str> = tools.iter().map(name_of).collect();
    let missing = policy.expected.iter().map(String::as_str).filter(|name| !names.contains(name));
    let is_unexpected =
        |name: &&str| policy.allowed.as_ref().is_some_and(|only| !only.contains(*name));
    let breaches: [(&str, Vec<&str>); 3] = [
        ("missing expected tools", missing.collect()),
        ("unexpected tools", names.iter().copied().filter(is_unexpected).collect()),
        (
            "forbidden tools",
            names.iter().copied().filter(|name| policy.forbidden.contains(*name)).collect(),
        ),
    ];
    let breaches = breaches.iter().filter(|(_, names)| !names.is_empty());
    let breaches: Vec<String> =
        breaches.map(|(kind, names)| format!("{kind}: {}", listed(names, ", "))).collect();
    Some(match breaches.is_empty() {
        true => Finding::pass("the catalog fits the policy"),
        false => Finding::fail(Code::TOOL_CATALOG_MISMATCH, breaches.join("; ")),
    })
}
