//! Finds the parts of a JSON text without building or copying them, and refuses a text that two
//! parsers could read in two ways.

use std::{
    borrow::Cow,
    hash::{BuildHasher as _, RandomState},
    ops::Range,
};

use mcp_probe_receipt::limits;

/// The limit is on a result, which lies in a message, which may lie in a batch.
const DEPTH: usize = limits::NESTING + 2;
/// Members of an array or an object that is taken apart: a list, or a message and its result.
/// Each costs some 60 bytes however short its text is.
const ARRAY_MEMBERS: usize = 4 * limits::LIST_ITEMS;
const OBJECT_MEMBERS: usize = 256;
/// From this many keys on, an object is searched for a duplicate each time that it doubles.
const MANY_KEYS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Fault {
    #[error("it is not JSON")]
    Syntax,
    #[error("it is not a JSON-RPC message")]
    Shape,
    #[error("it has a duplicate key")]
    DuplicateKey,
    #[error("it is nested more than {} levels deep", limits::NESTING)]
    TooDeep,
    #[error("it has more members than the limit allows")]
    TooWide,
}

/// An object or an array, with the places of its members.
pub(super) struct Container<'a> {
    pub text: &'a [u8],
    pub is_object: bool,
    pub members: Vec<Member<'a>>,
}

pub(super) struct Member<'a> {
    /// Empty in an array.
    key: Cow<'a, str>,
    /// Where its key starts.
    start: usize,
    value: Range<usize>,
    /// The levels of nesting in its value.
    height: usize,
}

impl<'a> Container<'a> {
    /// Checks all of `text`, except what lies past the nesting limit: see [`Self::is_too_deep`].
    pub fn read(text: &'a [u8]) -> Result<Self, Fault> {
        let mut scanner = Scanner { text, at: 0, keys: Vec::new(), hasher: RandomState::new() };
        let mut members = Vec::new();
        let is_object = match scanner.peek() {
            Some(b'{') => true,
            Some(b'[') => false,
            _ => return Err(Fault::Syntax),
        };
        scanner.container(1, Some(&mut members))?;
        match scanner.peek() {
            None => Ok(Self { text, is_object, members }),
            Some(_) => Err(Fault::Syntax),
        }
    }

    pub fn object(text: &'a [u8]) -> Result<Self, Fault> {
        Some(Self::read(text)?).filter(|read| read.is_object).ok_or(Fault::Shape)
    }

    pub fn values(&self) -> impl Iterator<Item = &'a [u8]> {
        self.members.iter().map(|member| &self.text[member.value.clone()])
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &'a [u8])> {
        self.members.iter().map(|member| &*member.key).zip(self.values())
    }

    /// Whether a member is nested past the limit. Such text was not checked, and must not pass.
    pub fn is_too_deep(&self) -> bool {
        self.members.iter().any(|member| member.height > limits::NESTING)
    }

    /// The value of `key`. Go and .NET match keys in any case, so `Tools` is a second `tools`.
    pub fn get(&self, key: &str) -> Result<Option<&'a [u8]>, Fault> {
        let folded = |c: char| match c {
            'ſ' => 's',
            '\u{212a}' => 'k',
            'ı' | 'İ' => 'i',
            _ => c.to_ascii_lowercase(),
        };
        let mut found = None;
        for member in &self.members {
            if member.key == key {
                found = Some(&self.text[member.value.clone()]);
            } else if member.key.chars().map(folded).eq(key.chars().map(folded)) {
                return Err(Fault::DuplicateKey);
            }
        }
        Ok(found)
    }

    /// The same object with these edits. `None` if there are none.
    pub fn edited(&self, edits: &[Edit<'_>]) -> Option<Vec<u8>> {
        let members = self.members.iter().filter_map(|member| {
            let Some((_, value)) = edits.iter().find(|(key, _)| *key == member.key) else {
                return Some(Cow::from(&self.text[member.start..member.value.end]));
            };
            Some([&self.text[member.start..member.value.start], value.as_deref()?].concat().into())
        });
        (!edits.is_empty()).then(|| joined(b'{', members, b'}'))
    }
}

/// A key with its new value, or with `None` to remove it.
pub(super) type Edit<'k> = (&'k str, Option<Vec<u8>>);

/// The id of what looks like a response though it is no JSON, as when it holds a bare `NaN`.
pub(super) fn id_of_broken_response(text: &[u8]) -> Option<&[u8]> {
    let mut scanner = Scanner { text, at: 0, keys: Vec::new(), hasher: RandomState::new() };
    let (mut id, mut is_response) = (None, false);
    require(scanner.token(b'{')).ok()?;
    while let Some(byte) = scanner.peek().filter(|byte| *byte != b'}') {
        let start = scanner.at;
        match byte {
            b'{' | b'[' if scanner.pass_over().is_err() => break,
            b'"' if scanner.string().is_err() => break,
            b'{' | b'[' => {}
            b'"' => match (&text[start..scanner.at], scanner.token(b':')) {
                (b"\"id\"", true) => id = Some(&text[scanner.value(DEPTH).ok()?.0]),
                (b"\"result\"" | b"\"error\"", true) => is_response = true,
                _ => {}
            },
            _ => scanner.at += 1,
        }
    }
    id.filter(|_| is_response)
}

pub(super) fn array(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    joined(b'[', values, b']')
}

fn joined(open: u8, parts: impl IntoIterator<Item = impl AsRef<[u8]>>, close: u8) -> Vec<u8> {
    let mut text = vec![open];
    for part in parts {
        if text.len() > 1 {
            text.push(b',');
        }
        text.extend_from_slice(part.as_ref());
    }
    text.push(close);
    text
}

/// The text of a scanned value that is a string. What is not Unicode becomes U+FFFD, as in hosts.
pub(super) fn string(value: &[u8]) -> Option<Cow<'_, str>> {
    let text = String::from_utf8_lossy(value.strip_prefix(b"\"")?.strip_suffix(b"\"")?);
    if !text.contains('\\') {
        return Some(text);
    }
    let parsed = mcp_probe_client::relay::parse_bounded(format!("\"{text}\"").as_bytes()).ok()?;
    parsed.as_str().map(|text| text.to_owned().into())
}

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    /// The keys so far of every object that is open. As hashes they take no more room than their text.
    keys: Vec<u64>,
    hasher: RandomState,
}

impl<'a> Scanner<'a> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.skip(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
        self.text.get(self.at).copied()
    }

    fn skip(&mut self, wanted: impl Fn(u8) -> bool) -> usize {
        let count = self.text[self.at..].iter().take_while(|byte| wanted(**byte)).count();
        self.at += count;
        count
    }

    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.text.get(self.at).is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn token(&mut self, byte: u8) -> bool {
        self.peek();
        self.eat(&[byte])
    }

    /// Returns its height.
    fn container(
        &mut self,
        depth: usize,
        mut members: Option<&mut Vec<Member<'a>>>,
    ) -> Result<usize, Fault> {
        if depth > DEPTH {
            return self.pass_over().map(|()| DEPTH);
        }
        let is_object = self.text[self.at] == b'{';
        let (close, first_key) = (if is_object { b'}' } else { b']' }, self.keys.len());
        self.at += 1;
        if self.token(close) {
            return Ok(1);
        }
        let mut tallest = 0;
        loop {
            self.peek();
            let start = self.at;
            let key = if is_object { self.key()? } else { Cow::default() };
            let (value, height) = self.value(depth)?;
            tallest = tallest.max(height);
            let keys = self.keys.len() - first_key;
            if keys >= MANY_KEYS && keys.is_power_of_two() {
                self.check_keys(first_key)?;
            }
            if let Some(members) = &mut members {
                if members.len() == if is_object { OBJECT_MEMBERS } else { ARRAY_MEMBERS } {
                    return Err(Fault::TooWide);
                }
                members.push(Member { key, start, value, height });
            }
            if !self.token(b',') {
                break;
            }
        }
        require(self.token(close))?;
        self.check_keys(first_key)?;
        self.keys.truncate(first_key);
        Ok(tallest + 1)
    }

    fn check_keys(&mut self, first_key: usize) -> Result<(), Fault> {
        let keys = &mut self.keys[first_key..];
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            Err(Fault::DuplicateKey)
        } else {
            Ok(())
        }
    }

    /// Finds the end of a container by counting brackets, which needs no stack.
    fn pass_over(&mut self) -> Result<(), Fault> {
        let mut open = 0_usize;
        loop {
            match self.peek().ok_or(Fault::Syntax)? {
                b'"' => {
                    self.string()?;
                    continue;
                }
                b'{' | b'[' => open += 1,
                b'}' | b']' => open -= 1,
                _ => {}
            }
            self.at += 1;
            if open == 0 {
                return Ok(());
            }
        }
    }

    fn key(&mut self) -> Result<Cow<'a, str>, Fault> {
        let start = self.at;
        self.string()?;
        let key = string(&self.text[start..self.at]).ok_or(Fault::Syntax)?;
        require(self.token(b':'))?;
        self.keys.push(self.hasher.hash_one(&key));
        Ok(key)
    }

    fn value(&mut self, depth: usize) -> Result<(Range<usize>, usize), Fault> {
        let first = self.peek();
        let (start, mut height) = (self.at, 0);
        match first {
            Some(b'{' | b'[') => height = self.container(depth + 1, None)?,
            Some(b'"') => self.string()?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ => {
                self.skip(|byte| byte.is_ascii_lowercase());
                require(matches!(&self.text[start..self.at], b"true" | b"false" | b"null"))?;
            }
        }
        Ok((start..self.at, height))
    }

    /// A raw control character is let through: it cannot move the end of a string for any parser.
    fn string(&mut self) -> Result<(), Fault> {
        require(self.eat(b"\""))?;
        loop {
            self.at += memchr::memchr2(b'"', b'\\', &self.text[self.at..]).ok_or(Fault::Syntax)?;
            self.at += match self.text[self.at..] {
                [b'"', ..] => break,
                [_, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [_, b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return Err(Fault::Syntax),
            };
        }
        self.at += 1;
        Ok(())
    }

    fn number(&mut self) -> Result<(), Fault> {
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), Fault> {
        require(self.skip(|byte| byte.is_ascii_digit()) > 0)
    }
}

fn require(holds: bool) -> Result<(), Fault> {
    holds.then_some(()).ok_or(Fault::Syntax)
}
