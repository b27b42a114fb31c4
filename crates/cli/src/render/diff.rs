//! Changes as a person reads them.

use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use mcp_probe_receipt::{
    Policy,
    diff::{Change, Impact, Kind},
};
use mcp_probe_review::{self as review, Passage};
use mcp_probe_tasks::diff::{Comparison, Side};

use super::output::{self, BAD, CAUTION, FAINT, GOOD};

const GONE: Style = AnsiColor::Red.on_default();
const COME: Style = AnsiColor::Green.on_default();
const MARKING_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn print(Comparison { old, new, changes }: &Comparison, policy: &Policy) {
    print_side("---", old, policy);
    print_side("+++", new, policy);
    let deadline = Instant::now() + MARKING_PATIENCE;
    for in_area in changes.chunk_by(|a, b| a.area == b.area) {
        output::line("");
        in_area.iter().for_each(|change| print_change(change, deadline));
    }
    let count = |impact| changes.iter().filter(|change| change.impact == impact).count();
    output::line(match changes.len() {
        0 => format!("\n{GOOD}no differences{GOOD:#}"),
        total => format!(
            "\n{total} {}: {} breaking, {} of risk",
            if total == 1 { "change" } else { "changes" },
            count(Impact::Breaking),
            count(Impact::Risk)
        ),
    });
}

fn print_side(sign: &str, side: &Side, policy: &Policy) {
    let statement = side.statement();
    let (name, time) = (&statement.name, statement.time());
    output::line(format_args!("{sign} {name}  {FAINT}{:.12}  {time}{FAINT:#}", side.0[0].id));
    for claim in &side.0 {
        output::line(match &claim.admitted {
            Ok(receipt) => format!("    signed by {}", policy.label(receipt.signer())),
            Err(reason) => format!("    {BAD}{}{BAD:#}  only a claim: {reason}", reason.code),
        });
    }
}

fn print_change(change: &Change, deadline: Instant) {
    let sign = match change.kind {
        Kind::Added => '+',
        Kind::Removed => '-',
        Kind::Reworded | Kind::Changed => '~',
    };
    let style = match change.impact {
        Impact::None => Style::new().bold(),
        Impact::Breaking => BAD,
        Impact::Risk => CAUTION,
    };
    output::line(format_args!("{style}{sign} {change}{style:#}"));
    let [before, after] = review::mark_words(change, deadline);
    for (sign, style, passages) in [('-', GONE, before), ('+', COME, after)] {
        let paint = |Passage { text, is_changed }: &Passage| match is_changed {
            true => format!("{style}{text}{style:#}"),
            false => text.clone(),
        };
        if !passages.is_empty() {
            let text: String = passages.iter().map(paint).collect();
            output::line(format_args!("    {style}{sign}{style:#} {text}"));
        }
    }
}
