//! The prober's home directory, whose path names a person.

use std::ops::Range;

use super::secret::Spelling;

#[derive(Clone)]
pub(super) struct Home {
    spellings: Vec<Spelling>,
    /// Like `/root`, which is also how other paths end.
    is_one_word: bool,
}

impl Home {
    /// `None` for the root of a file system, with which every path begins.
    pub(super) fn new(path: &str) -> Option<Self> {
        let path = path.trim_start_matches(r"\\?\").trim_end_matches(['/', '\\']);
        let separators = path.matches(['/', '\\']).count();
        let mut forms = vec![path.to_owned(), path.replace('\\', "/")];
        forms.dedup();
        let spellings = forms.into_iter().map(Spelling::new).collect();
        (separators > 0).then_some(Self { spellings, is_one_word: separators == 1 })
    }

    pub(super) fn find(&self, text: &str, found: &mut Vec<Range<usize>>) {
        let mut hits = Vec::new();
        self.spellings.iter().for_each(|spelling| spelling.find(text, &mut hits));
        let continues_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
        found.extend(hits.into_iter().filter(|hit| {
            let (before, after) = (&text[..hit.start], &text[hit.end..]);
            let is_inside = self.is_one_word && before.ends_with(continues_name);
            !is_inside && !after.strip_prefix('.').unwrap_or(after).starts_with(continues_name)
        }));
    }
}
