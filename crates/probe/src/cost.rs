//! Which tools may cost money, although they only read.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const MAY_COST: &str = "it may cost money";
/// Services that bill each search or generation.
const VENDORS: &str =
    "exa tavily brave firecrawl perplexity serper serpapi kagi jina linkup elevenlabs";
const GENERATING: &str = "generate synthesize synthesise transcribe tts imagine";
const SEARCHING: &str = "search websearch research scrape crawl";
const OUTSIDE: &str = "web websearch internet google bing";

static SAYS_IT_COSTS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"\bcost warning|\bcosts? (real )?(money|\$|[0-9]|(one|a) credit|credits)",
        r"|\b(incurs?|consumes?|uses?|spends?|deducts?) (\S+ ){0,3}(costs?|charges?|fees?|credits|credit[.,]|credit per)(\W|$)",
        r"|\bpaid (api|service|call|request|tool|feature|endpoint)|\bbillable (api|call|request|operation)",
        r"|\b(is|are|be) (billed|charged)\b|\b(billed|charged|credits?|pay|\$[0-9.]+)[ -](per|for each)\b",
    ))
    .ok()
});
static SAYS_IT_SEARCHES_THE_WEB: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"\b(the web|web ?(search|pages?|sites?)|internet|search (api|engine)|google search)\b",
    )
    .ok()
});

/// `name` is the words of the tool's name.
pub(crate) fn reason_to_leave(tool: &Value, name: &[String]) -> Option<String> {
    let texts = [&tool["title"], &tool["annotations"]["title"], &tool["description"]];
    let text =
        Vec::from_iter(texts.into_iter().filter_map(Value::as_str)).join("\n").to_lowercase();
    let says = |pattern: &Option<Regex>| pattern.as_ref().is_none_or(|it| it.is_match(&text));
    let has = |list: &str| list.split(' ').any(|listed| name.iter().any(|word| word == listed));
    let is_outside = || {
        has(OUTSIDE)
            || tool["annotations"]["openWorldHint"] == true
            || says(&SAYS_IT_SEARCHES_THE_WEB)
    };
    let why = match () {
        () if says(&SAYS_IT_COSTS) => "its description says so",
        () if has(VENDORS) => "it is named after a paid service",
        () if has(GENERATING) => "the name suggests that it generates something",
        () if has(SEARCHING) && is_outside() => "it searches through an outside service",
        () => return None,
    };
    Some(format!("{MAY_COST}: {why}"))
}

/// Whether this is why a tool was not called.
pub fn is_about_cost(reason: &str) -> bool {
    reason.starts_with(MAY_COST)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::is_about_cost;
    use crate::safety::reason_to_leave;

    #[test]
    fn only_a_tool_that_may_be_billed_is_left_for_its_cost() {
        for (name, description, is_billed) in [
            ("get_speech", "COST WARNING: calls the vendor.", true),
            ("get_quote", "This may incur additional charges.", true),
            ("get_quote", "Uses 2 API credits.", true),
            ("get_quote", "Each call costs $0.01.", true),
            ("get_quote", "You will be billed.", true),
            ("web_fetch_exa", "Reads a page.", true),
            ("generate_image", "", true),
            ("search", "Searches the web.", true),
            ("webSearch", "", true),
            ("search_files", "Finds files by name.", false),
            ("get_costs", "Lists last month's costs and paid invoices.", false),
            ("get_example", "Shows which credit card is on file.", false),
        ] {
            let tool = json!({ "name": name, "description": description, "annotations": { "readOnlyHint": true } });
            assert_eq!(
                reason_to_leave(&tool).is_some_and(|it| is_about_cost(&it)),
                is_billed,
                "{tool}"
            );
        }
    }
}
