//! Are the listed tools the ones that the contract expects, allows and does not forbid?

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    contract::CatalogPolicy, definition::name_of, finding::Finding, issue::Code, listed,
    report_builder::ReportBuilder,
};

pub(crate) const NAME: &str = "Tool catalog policy";

pub(super) fn check(builder: &mut ReportBuilder<'_>, tools: &[Value]) {
    if let Some(finding) = compare(&builder.spec.catalog_policy, tools) {
        builder.check(NAME, finding, None);
    }
}

/// `None` when there is no policy.
fn compare(policy: &CatalogPolicy, tools: &[Value]) -> Option<Finding> {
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
