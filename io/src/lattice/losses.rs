//! What a format has no place for.

use std::collections::BTreeSet;

use super::{Reader, UserXml, nersc, scidac};
use crate::Format::{self, *};

impl Reader {
    /// What a copy of its fields in this format would lack, in words.
    pub fn left_out_of(&self, format: Format) -> Vec<String> {
        let (is_lime, is_nersc) =
            (matches!(format, Ildg | Scidac), matches!(format, Nersc | NerscTwoRows));
        let says_much = |xml: &&UserXml| !xml.to_text().is_empty();
        let others = self.records.iter().filter(|record| !scidac::KINDS.contains(&&*record.kind));
        let mut lost =
            BTreeSet::from_iter(others.map(|record| format!("the record {}", record.kind)));
        if let Some(xml) = self.user_xml().filter(says_much)
            && !is_lime
            && self.fields.iter().all(|field| field.user_xml.as_ref() != Some(xml))
        {
            lost.insert("the file's user text".into());
        }
        for (index, field) in self.fields.iter().enumerate() {
            if field.extents().is_empty() && !is_lime && self.fields.len() > 1 {
                lost.insert(format!("field {index}, {field}"));
                continue;
            }
            let name = field.logical_name.as_ref().filter(|name| !name.is_empty());
            if name.is_some()
                && (format != Ildg || field.colours().is_none() || field.whole_name().is_none())
            {
                lost.insert("the logical file name".into());
            }
            lost.extend(
                field
                    .site
                    .group()
                    .filter(|_| format != Ildg)
                    .map(|name| format!("the group {name}")),
            );
            // A NERSC file's user text is one of its keys.
            for (key, line) in field.nersc_keys.0.iter().filter(|_| !is_nersc) {
                if !(is_lime && key == nersc::LABEL && str::from_utf8(line).is_ok()) {
                    lost.insert(format!("the key {}", key.escape_debug()));
                }
            }
            let Some(xml) = field.user_xml.as_ref().filter(says_much) else { continue };
            let is_label = nersc::label(&xml.to_text()) == xml.to_text().trim()
                && xml.as_str().as_bytes() == xml.as_bytes();
            if field.nersc_keys.0.is_empty() && !is_lime && !(is_nersc && is_label) {
                let part = if is_nersc { ", but for one line of 1,000 characters" } else { "" };
                lost.insert(format!("the field's user text{part}"));
            }
        }
        lost.into_iter().collect()
    }
}
