//! One file for each check. A check writes findings into the report, and never prints.
//!
//! A new check of the tools is a file here and a line in [`of_tools`]. The other checks belong to a
//! step of the session, and `run` calls them there.

pub(crate) mod anonymous;
pub(crate) mod calls;
pub(crate) mod catalog_policy;
pub(crate) mod connection;
mod coverage;
mod definitions;
pub(crate) mod lists;
pub(crate) mod stderr;

use std::sync::Arc;

use mcp_probe_client::Introduction;
use serde_json::Value;

use crate::report_builder::ReportBuilder;

/// The checks of the listed tools, in the report's order. No tool has been called yet.
pub(crate) async fn of_tools(
    builder: &mut ReportBuilder<'_>,
    tools: &Arc<Vec<Value>>,
    introduction: &Introduction,
) {
    definitions::check(builder, tools, introduction).await;
    catalog_policy::check(builder, tools);
    coverage::check(builder);
}
