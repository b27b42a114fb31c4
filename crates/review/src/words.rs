//! Finds the words that differ between two texts.

use std::time::Instant;

use mcp_probe_receipt::diff::Change;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// A run of text that is in both versions, or only in this one.
#[derive(Debug, PartialEq, Eq)]
pub struct Passage {
    pub text: String,
    pub is_changed: bool,
}

/// The text before and the text after, each cut into passages. Past `deadline` the cut is coarser.
pub fn mark_words(change: &Change, deadline: Instant) -> [Vec<Passage>; 2] {
    let [old, new] = [&change.before, &change.after]
        .map(|side| side.as_ref().map(|text| words(text.as_str())).unwrap_or_default());
    let mut sides = [Vec::new(), Vec::new()];
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let (tag, in_old, in_new) = step.as_tag_tuple();
        for (side, words) in sides.iter_mut().zip([&old[in_old], &new[in_new]]) {
            extend(side, words.concat(), tag != DiffTag::Equal);
        }
    }
    sides
}

fn extend(passages: &mut Vec<Passage>, text: String, is_changed: bool) {
    match passages.last_mut() {
        _ if text.is_empty() => {}
        Some(last) if last.is_changed == is_changed => last.text += &text,
        _ => passages.push(Passage { text, is_changed }),
    }
}

/// Each word, and each character between them.
fn words(text: &str) -> Vec<&str> {
    let ends_word = |c: char| !c.is_alphanumeric() && c != '_';
    let split = |piece| match str::char_indices(piece).next_back() {
        Some((last, c)) if ends_word(c) => <[&str; 2]>::from(piece.split_at(last)),
        _ => [piece, ""],
    };
    text.split_inclusive(ends_word).flat_map(split).filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use mcp_probe_receipt::{ItemKind, diff};

    use super::*;

    #[test]
    fn only_the_words_that_differ_are_marked() {
        let [old, new] = ["Reads a café's file.", "Sends a café's file."].map(Into::into);
        let change = diff::definitions(ItemKind::Instructions, &old, &new).remove(0);
        let sides = mark_words(&change, Instant::now() + Duration::from_secs(600));
        let passage = |text: &str, is_changed| Passage { text: text.into(), is_changed };
        let expected = |verb| vec![passage(verb, true), passage(" a café's file.", false)];
        assert_eq!(sides, ["Reads", "Sends"].map(expected));
    }
}
