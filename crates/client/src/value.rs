//! Parsing JSON whose tree could be far larger than its text.

use mcp_probe_receipt::{json, limits};
use serde_json::Value;

use crate::Error;

/// The memory for one session's lists and the answer in hand. It holds 10,000 ordinary tools, and
/// with the buffers keeps a probe under 200 MB: 32 MiB of `0,` would take 1.2 GB as a tree.
pub(crate) const MEMORY: usize = 96 << 20;

/// Parses `text` strictly, unless its tree would take too much memory.
pub fn parse_bounded(text: &[u8]) -> Result<Value, Error> {
    parse_within(text, MEMORY).map(|(value, _)| value)
}

/// The value, and about how much of `room` it takes.
pub(crate) fn parse_within(text: &[u8], room: usize) -> Result<(Value, usize), Error> {
    let size = tree_size(text)?;
    if size > room {
        return Err(Error::Limit(format!(
            "the server sent more JSON than fits in the limit of {} MiB of memory",
            MEMORY >> 20
        )));
    }
    json::parse_strict(text)
        .or_else(|error| json::parse_strict(&without_lone_surrogates(text).ok_or(error)?))
        .map(|value| (value, size))
        .map_err(|error| Error::Protocol(format!("the server sent unusable JSON: {error}")))
}

/// A page of a list without the items that take it past the nesting limit, and their number.
pub(crate) fn without_deep_items(page: &[u8]) -> (Vec<u8>, usize) {
    // The page, a list, an item.
    const ITEM: usize = 3;
    let (mut kept, mut removed) = (Vec::with_capacity(page.len()), 0);
    let (mut at, mut depth, mut deepest, mut item_start) = (0, 0_usize, 0, 0);
    let (mut is_in_list, mut owes_comma) = (false, false);
    while let Some(&byte) = page.get(at) {
        let length = if byte == b'"' { string_length(&page[at + 1..]) + 2 } else { 1 };
        let token = &page[at..page.len().min(at + length)];
        at += length;
        if byte.is_ascii_whitespace() || (std::mem::take(&mut owes_comma) && byte == b',') {
            continue;
        }
        if matches!(byte, b'{' | b'[') {
            depth += 1;
            deepest = deepest.max(depth);
            if depth == ITEM {
                (item_start, deepest) = (kept.len(), depth);
            } else if depth < ITEM {
                is_in_list = byte == b'[';
            }
        }
        kept.extend_from_slice(token);
        if matches!(byte, b'}' | b']') {
            if depth == ITEM && deepest > limits::NESTING {
                kept.truncate(item_start);
                if is_in_list {
                    removed += 1;
                    owes_comma = kept.pop_if(|last| *last == b',').is_none();
                } else {
                    kept.extend_from_slice(b"null");
                }
            }
            depth = depth.saturating_sub(1);
        }
    }
    (kept, removed)
}

/// Estimates what `serde_json` would allocate, and checks the depth.
fn tree_size(text: &[u8]) -> Result<usize, Error> {
    const SLOT: usize = size_of::<Value>();
    const ALLOCATION: usize = 32;
    let (mut size, mut depth, mut at) = (0, 0_usize, 0);
    while let Some(&byte) = text.get(at) {
        at += 1;
        match byte {
            b'"' => {
                let length = string_length(&text[at..]);
                size += length + ALLOCATION;
                at += length + 1;
            }
            b'{' | b'[' => {
                depth += 1;
                if depth > limits::NESTING {
                    return Err(Error::Limit(format!(
                        "the server sent JSON nested more than {} levels deep",
                        limits::NESTING
                    )));
                }
                // A container starts with room for a few entries.
                if !matches!(text.get(at), Some(b'}' | b']')) {
                    size += if byte == b'{' { 5 * SLOT } else { 4 * SLOT };
                }
            }
            b'}' | b']' => depth = depth.saturating_sub(1),
            b',' => size += SLOT,
            b':' => size += 2 * ALLOCATION,
            _ => {}
        }
    }
    Ok(size)
}

/// The distance to the quote that closes a string.
fn string_length(text: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    text.len()
}

/// JavaScript servers that cut a string inside an emoji send half a surrogate pair, which hosts
/// accept and Rust cannot hold. `None` when there is none to replace.
fn without_lone_surrogates(text: &[u8]) -> Option<Vec<u8>> {
    let unit = |at: usize| {
        let hex = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()
    };
    let (mut repaired, mut at) = (None, 0);
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 6,
            (Some(0xd800..=0xdfff), _) => {
                repaired.get_or_insert_with(|| text.to_vec())[at..at + 6]
                    .copy_from_slice(b"\\ufffd");
            }
            _ => {}
        }
        at += 2;
    }
    repaired
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nesting_is_refused_just_past_the_limit() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse_bounded(nested(128).as_bytes()).is_ok());
        assert!(matches!(parse_bounded(nested(129).as_bytes()), Err(Error::Limit(_))));
        let in_a_string = format!(r#""\"{}""#, "[".repeat(200));
        assert!(parse_bounded(in_a_string.as_bytes()).is_ok());
    }

    #[test]
    fn only_the_items_past_the_limit_leave_a_page() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let (fits, deep) = (nested(126), nested(127));
        let page = format!(
            r#"{{"a": [{deep} , {deep}, "[ \"", {deep}, {fits}, {deep}], "b": [{deep}], "c": {{"d": {deep}}}}}"#
        );
        let (kept, removed) = without_deep_items(page.as_bytes());
        let expected = format!(r#"{{"a":["[ \"",{fits}],"b":[],"c":{{"d":null}}}}"#);
        assert_eq!((String::from_utf8(kept).unwrap(), removed), (expected, 5));
    }

    #[test]
    fn half_a_surrogate_pair_becomes_a_replacement_character() {
        let value = parse_bounded(br#"["\ud83d", "\ud83d\ude00\ude00", "\\ud83d"]"#).unwrap();
        assert_eq!(value, serde_json::json!(["\u{fffd}", "😀\u{fffd}", "\\ud83d"]));
    }
}
