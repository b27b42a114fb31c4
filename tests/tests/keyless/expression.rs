//! As much of GitHub's expression language as the generated workflow uses.

use std::{iter::Peekable, vec::IntoIter};

use serde_json::Value;

struct Reader<'a> {
    tokens: Peekable<IntoIter<String>>,
    context: &'a Value,
}

fn is_true(value: &Value) -> bool {
    !(value.is_null() || *value == false || *value == "")
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// `value` with each `${{ … }}` replaced.
pub fn fill(value: &Value, context: &Value) -> String {
    let written = text(value);
    let mut parts = written.split("${{");
    let head = parts.next().unwrap().to_owned();
    parts
        .map(|part| part.split_once("}}").unwrap())
        .fold(head, |so_far, (inner, rest)| so_far + &text(&evaluate(inner, context)) + rest)
}

/// Whether a job or step runs. Without a status function, its `if` also needs all before it to have succeeded.
pub fn runs(condition: &Value, all_succeeded: bool, context: &Value) -> bool {
    let Some(condition) = condition.as_str() else { return all_succeeded };
    let has_status = condition.contains("always()") || condition.contains("cancelled()");
    (all_succeeded || has_status)
        && is_true(&evaluate(condition.trim_start_matches("${{").trim_end_matches("}}"), context))
}

fn evaluate(expression: &str, context: &Value) -> Value {
    let mut tokens = Vec::new();
    for (index, part) in expression.split('\'').enumerate() {
        if index % 2 == 1 {
            tokens.push(format!("'{part}"));
        } else {
            let spaced = part
                .replace("()", "")
                .replace("!=", "<>")
                .replace('(', " ( ")
                .replace(')', " ) ")
                .replace('!', " ! ");
            tokens.extend(spaced.split_whitespace().map(String::from));
        }
    }
    let mut reader = Reader { tokens: tokens.into_iter().peekable(), context };
    let value = reader.binary(0);
    assert_eq!(reader.tokens.next(), None, "{expression}");
    value
}

impl Reader<'_> {
    fn binary(&mut self, level: usize) -> Value {
        let Some(operators) = [&["||"][..], &["&&"], &["==", "<>"]].get(level).copied() else {
            return self.operand();
        };
        let mut left = self.binary(level + 1);
        while let Some(operator) = self.tokens.next_if(|token| operators.contains(&token.as_str()))
        {
            let right = self.binary(level + 1);
            left = match operator.as_str() {
                "==" | "<>" => ((text(&left) == text(&right)) == (operator == "==")).into(),
                _ if is_true(&left) == (operator == "||") => left,
                _ => right,
            };
        }
        left
    }

    fn operand(&mut self) -> Value {
        match self.tokens.next().unwrap().as_str() {
            "!" => (!is_true(&self.operand())).into(),
            "(" => {
                let inner = self.binary(0);
                assert_eq!(self.tokens.next().unwrap(), ")");
                inner
            }
            "always" => true.into(),
            "cancelled" => false.into(),
            word => word.strip_prefix('\'').map_or_else(
                || word.split('.').fold(self.context, |value, key| &value[key]).clone(),
                Value::from,
            ),
        }
    }
}
