//! The encodings that editors and shells save text in.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::Cause;

/// How a file was saved, so that an edit can save it the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    /// What its byte-order mark names. A file without one is UTF-8.
    mark: Option<&'static encoding_rs::Encoding>,
}

impl Encoding {
    /// The text without its byte-order mark. Line ends are left alone.
    pub fn decode(bytes: Vec<u8>) -> Result<(String, Self), Cause> {
        let (text, _, has_bad_bytes) = UTF_8.decode(&bytes);
        if has_bad_bytes {
            let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            return Err(Cause::NotText { line: before.split('\n').count() });
        }
        let mark = encoding_rs::Encoding::for_bom(&bytes).map(|(named, _)| named);
        Ok((text.into_owned(), Self { mark }))
    }

    pub fn encode(self, text: impl Into<String>) -> Vec<u8> {
        let text = text.into();
        let Some(mark) = self.mark else { return text.into() };
        let text = format!("\u{feff}{text}");
        // encoding_rs reads UTF-16, and does not write it.
        if mark == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if mark == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into_bytes()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_written_back_as_it_was_saved() {
        let forms: [&[u8]; 4] = [
            b"\xc3\xa9\n",
            b"\xef\xbb\xbf\xc3\xa9\n",
            b"\xff\xfe\xe9\0\n\0",
            b"\xfe\xff\0\xe9\0\n",
        ];
        for bytes in forms {
            let rewritten =
                Encoding::decode(bytes.into()).map(|(text, form)| (form.encode(&text), text));
            assert_eq!(rewritten.ok(), Some((bytes.into(), "\u{e9}\n".into())));
        }
    }

    #[test]
    fn bad_bytes_are_refused_with_their_line() {
        let damaged: [&[u8]; 3] = [b"a\n\xe9", b"\xff\xfe\n\0\0\xd8a\0", b"\xff\xfe\n\0a"];
        for bytes in damaged {
            assert!(matches!(Encoding::decode(bytes.into()), Err(Cause::NotText { line: 2 })));
        }
    }
}
