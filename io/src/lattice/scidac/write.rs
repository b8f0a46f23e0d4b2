//! Writing SciDAC and ILDG files, with the records that QIO writes, in its order.

use std::path::Path;
use std::time::SystemTime;

use relama_distribution::Communicator;
use relama_interface::{Context, Error, Primitive, Result};

use super::*;
use crate::lattice::reader::site_numbers;
use crate::lattice::site_type::Qio;
use crate::lattice::xml::{DECLARATION, escape};
use crate::lattice::{SiteType, UserXml};
use crate::lime::{self, BEGINS, ENDS};
use crate::number::{Endian, Number};
use crate::sites::{Algorithm, Payload, Sites};

/// A SciDAC file that is being written. Its calls are collective, and the texts are rank 0's.
#[must_use = "nothing is in place before `finish`"]
pub struct Writer {
    lime: lime::Writer,
    extents: Vec<usize>,
    is_empty: bool,
}

impl Writer {
    /// Starts a temporary file beside `path`, for fields on a lattice of these extents.
    pub fn create(
        path: impl AsRef<Path>,
        extents: &[usize],
        about: &UserXml,
        ranks: &Communicator,
    ) -> Result<Self> {
        let mut writer = Self {
            lime: lime::Writer::create(path, ranks)?,
            extents: extents.into(),
            is_empty: true,
        };
        let dims = String::from_iter(extents.iter().map(|extent| format!("{extent} ")));
        let private = format!(
            "{DECLARATION}<scidacFile><version>1.1</version><spacetime>{}</spacetime>\
             <dims>{dims}</dims><volfmt>0</volfmt></scidacFile>",
            extents.len()
        );
        writer.text(PRIVATE_FILE, BEGINS, &private)?;
        writer.text(USER_FILE, ENDS, about.as_bytes())?;
        Ok(writer)
    }

    /// The lattice's extents.
    pub fn extents(&self) -> &[usize] {
        &self.extents
    }

    /// Adds a field from all ranks' boxes, on the threads of `host`. With a `logical_name` it must
    /// be a gauge field, and gets ILDG's records too.
    pub fn field<P: Primitive>(
        mut self,
        site: &SiteType,
        local: &Sites<&[P]>,
        about: &UserXml,
        logical_name: Option<&str>,
        host: &Context,
    ) -> Result<Self> {
        self.describe(site, false, about)?;
        if let Some(name) = logical_name {
            // With QIO's NUL, readers that use an XML parser refuse this record.
            self.lime.record(ILDG_FORMAT, 0, ildg_format(site, &self.extents)?.as_bytes())?;
            self.text(ILDG_NAME, 0, name)?;
        }
        let kind = if logical_name.is_some() { ILDG_DATA } else { SCIDAC_DATA };
        let extents = self.extents.clone();
        self.data(kind, &extents, site, local, host)
    }

    /// Adds a global record: one site's numbers, which belong to no place. They are rank 0's.
    pub fn global<P: Primitive>(
        mut self,
        site: &SiteType,
        numbers: &[P],
        about: &UserXml,
        host: &Context,
    ) -> Result<Self> {
        site_numbers(site.numbers() as u128).map_err(Error::invalid)?;
        self.describe(site, true, about)?;
        let sides = Vec::from_iter(Some(0..usize::from(self.lime.output.ranks.rank() == 0)));
        self.data(SCIDAC_DATA, &[1], site, &Sites { sides, numbers, is_aosoa: false }, host)
    }

    /// Syncs the file, and gives it its name.
    pub fn finish(self) -> Result<()> {
        if self.is_empty {
            return Err(Error::invalid("a SciDAC file needs at least one field"));
        }
        self.lime.finish()
    }

    fn describe(&mut self, site: &SiteType, is_global: bool, about: &UserXml) -> Result<()> {
        let Qio { datatype, colours, spins, count } = &site.qio;
        let letter =
            PRECISIONS.iter().find(|known| known.1 == site.number).map_or("", |known| known.0);
        let mut datatype = escape(datatype);
        // Names such as QDP_F3_ColorMatrix have the precision in them.
        if let Some(at) = datatype.find('_').map(|at| at + 1)
            && let [b'F' | b'D', b'0'..=b'9' | b'_' | b'N', ..] = datatype.as_bytes()[at..]
        {
            datatype.replace_range(at..=at, letter);
        }
        let hint =
            |name, n: &Option<usize>| n.map_or(String::new(), |n| format!("<{name}>{n}</{name}>"));
        let private = format!(
            "{DECLARATION}<scidacRecord><version>1.1</version><date>{}</date>\
             <recordtype>{}</recordtype><datatype>{datatype}</datatype><precision>{letter}</precision>\
             {}{}<typesize>{}</typesize><datacount>{count}</datacount></scidacRecord>",
            date(),
            u8::from(is_global),
            hint("colors", colours),
            hint("spins", spins),
            site.numbers() / count.max(&1) * site.number.bytes(),
        );
        self.text(PRIVATE_RECORD, BEGINS, &private)?;
        self.text(USER_RECORD, 0, about.as_bytes())
    }

    fn data<P: Primitive>(
        mut self,
        kind: &str,
        extents: &[usize],
        site: &SiteType,
        local: &Sites<&[P]>,
        host: &Context,
    ) -> Result<Self> {
        let payload = Payload::new(0, extents, site.numbers(), Number(site.number, Endian::Big));
        let checksum = self.lime.record_with(kind, 0, payload.bytes() as u64, |output| {
            payload.write(output, local, Some(Algorithm::Scidac), host)
        })?;
        let [a, b] = checksum.map_or([0; 2], |checksum| checksum.sums);
        let xml = format!(
            "{DECLARATION}<scidacChecksum><version>1.0</version><suma>{a:08x}</suma>\
             <sumb>{b:08x}</sumb></scidacChecksum>"
        );
        self.text(CHECKSUM, ENDS, &xml)?;
        Ok(Self { is_empty: false, ..self })
    }

    /// QIO ends every text with a NUL.
    fn text(&mut self, kind: &str, flags: u16, text: impl AsRef<[u8]>) -> Result<()> {
        self.lime.record(kind, flags, &[text.as_ref(), &[0]].concat())
    }
}

fn ildg_format(site: &SiteType, extents: &[usize]) -> Result<String> {
    let (Some(colours), [x, y, z, t]) = (site.colours(), extents) else {
        let found = format_args!("{site} on {extents:?}; write it as SciDAC");
        return Err(Error::shape("a gauge field in 4 dimensions for ILDG", found));
    };
    let usual = format!("{}{colours}gauge", if colours == 1 { "u" } else { "su" });
    Ok(format!(
        "{DECLARATION}<ildgFormat xmlns=\"http://www.lqcd.org/ildg\" \
         xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" \
         xsi:schemaLocation=\"http://www.lqcd.org/ildg/filefmt.xsd\"><version>1.0</version>\
         <field>{}</field><precision>{}</precision>\
         <lx>{x}</lx><ly>{y}</ly><lz>{z}</lz><lt>{t}</lt></ildgFormat>",
        site.group().unwrap_or(&usual),
        8 * site.number.bytes(),
    ))
}

/// The time as C's `asctime` gives it: `Sun Dec  4 20:49:06 2005 UTC`.
fn date() -> String {
    // This is `Sun, 04 Dec 2005 20:49:06 GMT`.
    let now = httpdate::fmt_http_date(SystemTime::now().max(SystemTime::UNIX_EPOCH));
    let day = now[5..7].trim_start_matches('0');
    format!("{} {} {day:>2} {} {} UTC", &now[..3], &now[8..11], &now[17..25], &now[12..16])
}
