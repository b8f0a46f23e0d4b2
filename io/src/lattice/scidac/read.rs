//! From a list of records to fields. Writers do not keep to LIME's messages, so only the records'
//! types and their order count.

use relama_interface::Result;

use super::descriptions::{self, IldgFormat, PrivateRecord};
use super::*;
use crate::Format;
use crate::lattice::xml::optional;
use crate::lattice::{Bare, Reader, SiteType, StoredField, UserXml};
use crate::lime::{self, Record};
use crate::number::Endian::Big;
use crate::text::Parsed;

const LONGEST_TEXT: u64 = 1 << 26;

/// What the records so far have said.
#[derive(Default)]
struct State {
    fields: Vec<StoredField>,
    has_ildg: bool,
    file_xml: Option<UserXml>,
    extents: Option<Vec<usize>>,
    /// These hold for all the data that follows.
    ildg: Option<IldgFormat>,
    etmc: Option<Bare>,
    /// These are for the next data alone.
    record: Option<Parsed<PrivateRecord>>,
    record_xml: Option<UserXml>,
    name: Option<String>,
    /// Whether data has been announced, and has not come.
    awaits_data: bool,
    /// The flavours of an ETMC propagator that are still to come.
    flavours: usize,
}

pub fn read(lime: lime::Reader, bare: Option<&Bare>) -> Result<Reader> {
    let mut state = State::default();
    for record in &lime.records {
        let malformed =
            |cause| lime.input.malformed(record.offset, format!("`{}`: {cause}", record.kind));
        let bytes = || {
            if record.len > LONGEST_TEXT {
                return Err(malformed(format!(
                    "the text is past the limit of {LONGEST_TEXT} bytes"
                )));
            }
            let mut bytes = lime.payload(record)?;
            while bytes.pop_if(|byte| *byte == 0).is_some() {}
            Ok(bytes)
        };
        let text = || bytes().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        match &*record.kind {
            PRIVATE_FILE => {
                state.extents = Some(descriptions::private_file(&text()?).map_err(malformed)?)
            }
            USER_FILE => state.file_xml = Some(UserXml::stored(bytes()?)),
            PRIVATE_RECORD => {
                // A fault in it counts only where the data has no ILDG record.
                state.record = Some(PrivateRecord::parse(&text()?));
                // A field that describes itself does not inherit an earlier one's format.
                state.ildg.take_if(|_| !state.awaits_data);
            }
            USER_RECORD => state.record_xml = Some(UserXml::stored(bytes()?)),
            ILDG_FORMAT => state.ildg = Some(IldgFormat::parse(&text()?).map_err(malformed)?),
            "etmc-propagator-format" | "etmc-source-format" => {
                state.etmc = Some(descriptions::lattice(&text()?).map_err(malformed)?);
                if record.kind == "etmc-propagator-format" {
                    state.flavours = optional(&text()?, "flavours").ok().flatten().unwrap_or(0);
                }
            }
            ILDG_NAME => match state.fields.last_mut().filter(|_| !state.awaits_data) {
                Some(field) => field.logical_name = Some(text()?),
                None => state.name = Some(text()?),
            },
            SCIDAC_DATA | ILDG_DATA => state.add_field(record, bare).map_err(malformed)?,
            CHECKSUM => {
                let last = state.fields.last_mut().filter(|_| !state.awaits_data);
                let last = last.ok_or_else(|| malformed("no data precedes it".into()))?;
                let checksum = descriptions::checksum(&text()?).map_err(malformed)?;
                if last.checksum.replace(checksum).is_some_and(|earlier| earlier != checksum) {
                    return Err(malformed(
                        "it differs from an earlier one for the same data".into(),
                    ));
                }
            }
            _ => {}
        }
        let announces = [PRIVATE_FILE, PRIVATE_RECORD, ILDG_FORMAT].contains(&&*record.kind);
        state.awaits_data |=
            announces || record.kind.starts_with("etmc-") && record.kind.ends_with("-format");
    }
    let lime::Reader { input, records } = lime;
    if state.awaits_data || state.flavours > 0 {
        return Err(input
            .malformed(input.len, "the file is truncated: the data that it announces is missing"));
    }
    let format = if state.has_ildg { Format::Ildg } else { Format::Scidac };
    Ok(Reader { records, user_xml: state.file_xml, ..Reader::new(input, format, state.fields) })
}

impl State {
    fn add_field(&mut self, data: &Record, bare: Option<&Bare>) -> Parsed<()> {
        let (offset, is_ildg) = (data.offset, data.kind == ILDG_DATA);
        let field = match (self.ildg.as_ref().filter(|_| is_ildg), self.record.take(), bare) {
            (
                Some(IldgFormat { lattice: Bare { extents, number }, colours, group, reduced }),
                ..,
            ) => {
                if let Some(other) = self.extents.as_ref().filter(|other| *other != extents) {
                    return Err(format!(
                        "ILDG's extents are {extents:?}, but SciDAC's are {other:?}"
                    ));
                }
                let mut field =
                    StoredField::new(offset, extents, SiteType::links(*number, *colours), Big)?;
                (field.payload.reduced, self.has_ildg) = (*reduced, true);
                field.site.group.clone_from(group);
                field
            }
            (_, Some(Err(cause)), _) => return Err(format!("in its `{PRIVATE_RECORD}`, {cause}")),
            (_, Some(Ok(PrivateRecord { site, is_global: true })), _) => {
                StoredField::new(offset, &[], site, Big)?
            }
            (_, Some(Ok(PrivateRecord { site, .. })), _) => {
                let extents = self.extents.as_ref().or(bare.map(|bare| &bare.extents));
                StoredField::new(offset, extents.ok_or("no record gives its lattice")?, site, Big)?
            }
            _ if let Some(Bare { extents, number }) = self.etmc.as_ref().filter(|_| !is_ildg) => {
                StoredField::new(offset, extents, SiteType::new(*number, &[4, 3], true), Big)?
            }
            (.., Some(bare)) => {
                let field = bare.field(offset, data.len)?;
                if is_ildg && field.colours().is_none() {
                    return Err(format!(
                        "as {field} it is no gauge field; check the extents and the precision"
                    ));
                }
                self.has_ildg |= is_ildg;
                field
            }
            _ => {
                return Err(format!(
                    "no record describes its {} bytes; give its extents and precision \
                     (`open_bare`, or --extents and --scalar)",
                    data.len
                ));
            }
        };
        if field.payload.bytes() != data.len.into() {
            return Err(format!(
                "it has {} bytes, but {field} takes {}",
                data.len,
                field.payload.bytes()
            ));
        }
        (self.awaits_data, self.flavours) = (false, self.flavours.saturating_sub(1));
        self.fields.push(StoredField {
            user_xml: self.record_xml.take(),
            logical_name: self.name.take(),
            ..field
        });
        Ok(())
    }
}
