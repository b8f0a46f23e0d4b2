//! The little XML that lattice files have. A strict parser would refuse real files.

use std::str::FromStr;

use crate::text::{Parsed, quote};

pub const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
const ENTITIES: [(&str, &str); 5] =
    [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("\r", "&#13;")];

/// What a user has to say about a file or a field. SciDAC calls it XML, but it may be any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserXml {
    text: String,
    /// What a file had, which need not be UTF-8.
    bytes: Vec<u8>,
}

impl UserXml {
    /// An `<info>` document with this text in it, whatever characters it has.
    pub fn text(text: &str) -> Self {
        Self::document(format!("{DECLARATION}<info>{}</info>", escape(text)))
    }

    /// A document of the user's own, which is written as it is.
    pub fn document(xml: impl Into<String>) -> Self {
        Self::stored(xml.into().into())
    }

    pub(super) fn stored(bytes: Vec<u8>) -> Self {
        Self { text: String::from_utf8_lossy(&bytes).into(), bytes }
    }

    /// The whole record, as it is read and written.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same with U+FFFD for what is not UTF-8.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// What was given to [`text`](Self::text), or else the whole record.
    pub fn to_text(&self) -> String {
        let inner = self.text.strip_prefix(DECLARATION).and_then(|xml| xml.strip_prefix("<info>"));
        let text = inner.and_then(|xml| xml.strip_suffix("</info>")).filter(|x| !x.contains('<'));
        text.map_or_else(|| self.text.clone(), unescape)
    }
}

impl Default for UserXml {
    fn default() -> Self {
        Self::text("")
    }
}

/// A text as XML content or as an attribute in double quotes. Characters that XML cannot hold
/// become U+FFFD.
pub fn escape(text: &str) -> String {
    let is_banned = |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    let text = text.replace(is_banned, "\u{fffd}");
    ENTITIES.iter().fold(text, |text, (plain, entity)| text.replace(plain, entity))
}

pub fn unescape(text: &str) -> String {
    ENTITIES.iter().rfold(text.into(), |text, (plain, entity)| text.replace(entity, plain))
}

/// The trimmed text between `<name>` and `</name>`.
pub fn tag<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, after) = xml.split_once(&format!("<{name}>"))?;
    Some(after.split_once(&format!("</{name}>"))?.0.trim())
}

/// The same as a number, if the tag is there.
pub fn optional<N: FromStr>(xml: &str, name: &str) -> Parsed<Option<N>> {
    let parse = |text: &str| {
        let refusal =
            |_| format!("<{name}> is {}, not a whole number in range", quote(text.as_bytes()));
        text.parse().map_err(refusal)
    };
    tag(xml, name).map(parse).transpose()
}

pub fn required<N: FromStr>(xml: &str, name: &str) -> Parsed<N> {
    optional(xml, name)?.ok_or_else(|| format!("<{name}> is missing"))
}
