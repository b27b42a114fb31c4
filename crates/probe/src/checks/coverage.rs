//! Does the sidecar have an entry for every expected tool?

use std::collections::HashSet;

use crate::{
    Sidecar, counted, finding::Finding, issue::Code, listed, report_builder::ReportBuilder,
};

const NAME: &str = "Tool dry-run coverage";

impl Sidecar {
    /// Those of `expected` that have no entry. A skip counts as one.
    pub fn uncovered<'a>(&self, expected: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
        let covered: HashSet<&str> = self.tools().collect();
        expected.into_iter().map(String::as_str).filter(|name| !covered.contains(name)).collect()
    }
}

pub(super) fn check(builder: &mut ReportBuilder<'_>) {
    let expected = &builder.spec.catalog_policy.expected;
    let Some(sidecar) = builder.spec.sidecar().filter(|_| !expected.is_empty()) else { return };
    let finding = match &sidecar.uncovered(expected)[..] {
        [] => Finding::pass(format!(
            "the sidecar covers {}",
            counted(expected.len(), "expected tool")
        )),
        missing => Finding::fail(
            Code::TOOL_DRY_RUN_COVERAGE_MISSING,
            format!("expected tools with no sidecar entry: {}", listed(missing, ", ")),
        ),
    };
    builder.check(NAME, finding, None);
}
