//! The XML records that say what a payload holds.

use relama_interface::PrimitiveType::{self, F32, F64};

use super::PRECISIONS;
use crate::lattice::reader::site_numbers;
use crate::lattice::site_type::Qio;
use crate::lattice::xml::{optional, required, tag, unescape};
use crate::lattice::{Bare, SiteType};
use crate::sites::{Algorithm, Checksum, Group, MOST_COLOURS};
use crate::text::{Parsed, hex, quote};

/// The extents in `<scidacFile>`.
pub fn private_file(xml: &str) -> Parsed<Vec<usize>> {
    if optional(xml, "volfmt")?.unwrap_or(0) != 0 {
        return Err("this is one part of a file in several parts; save it as a single file".into());
    }
    let dims = tag(xml, "dims").ok_or("<dims> is missing")?;
    let extents = dims.split_whitespace().map(|n| n.parse().ok()).collect::<Option<Vec<_>>>();
    let count = optional::<usize>(xml, "spacetime")?;
    extents
        .filter(|extents| !extents.is_empty() && count.unwrap_or(extents.len()) == extents.len())
        .ok_or_else(|| format!("<dims> is {}, not <spacetime> extents", quote(dims.as_bytes())))
}

/// `<scidacRecord>`.
pub struct PrivateRecord {
    pub site: SiteType,
    pub is_global: bool,
}

impl PrivateRecord {
    pub fn parse(xml: &str) -> Parsed<Self> {
        let is_global = match optional::<u32>(xml, "recordtype")?.or(optional(xml, "globaldata")?) {
            None | Some(0) => false,
            Some(1) => true,
            Some(_) => return Err("records of a part of the lattice are not read".into()),
        };
        let letter = tag(xml, "precision").ok_or("<precision> is missing")?;
        let known = PRECISIONS.iter().find(|known| known.0.eq_ignore_ascii_case(letter));
        let refusal = || format!("<precision> is {}, not F, D, I or U", quote(letter.as_bytes()));
        let number = known.ok_or_else(refusal)?.1;
        let (size, count) =
            (required::<usize>(xml, "typesize")?, required::<usize>(xml, "datacount")?);
        if !size.is_multiple_of(number.bytes()) {
            return Err(format!(
                "<typesize> is {size}, which is not whole numbers of {}",
                number.name()
            ));
        }
        let numbers = site_numbers((size / number.bytes()) as u128 * count as u128)?;
        let hint = |name| optional(xml, name).ok().flatten().filter(|&n| n > 0);
        let datatype = unescape(tag(xml, "datatype").unwrap_or_default());
        let qio = Qio { datatype, colours: hint("colors"), spins: hint("spins"), count };
        Ok(Self { site: SiteType::described(number, numbers, qio), is_global })
    }
}

/// The precision and the extents, which ILDG's and ETMC's records give alike.
pub fn lattice(xml: &str) -> Parsed<Bare> {
    let number: PrimitiveType = match required(xml, "precision")? {
        32 => F32,
        64 => F64,
        other => return Err(format!("<precision> is {other}, not 32 or 64")),
    };
    let extents = ["lx", "ly", "lz", "lt"].iter().map(|name| required(xml, name));
    Ok(Bare { extents: extents.collect::<Parsed<_>>()?, number })
}

/// `<ildgFormat>`.
pub struct IldgFormat {
    pub lattice: Bare,
    pub colours: usize,
    /// The `<field>`, unless it is SU(N).
    pub group: Option<String>,
    pub reduced: Option<Group>,
}

impl IldgFormat {
    pub fn parse(xml: &str) -> Parsed<Self> {
        let field = tag(xml, "field").unwrap_or("su3gauge").to_ascii_lowercase();
        let name = field.strip_suffix("gauge").unwrap_or_default();
        let (family, n) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let colours = n.parse().ok().filter(|n| (1..=MOST_COLOURS).contains(n));
        let colours = colours.filter(|_| ["su", "sp", "u"].contains(&family)).ok_or_else(|| {
            let field = quote(field.as_bytes());
            format!(
                "<field> is {field}, not su3gauge or the like with up to {MOST_COLOURS} colours"
            )
        })?;
        let reduced = match (family, optional(xml, "rows")?.unwrap_or(colours)) {
            (_, rows) if rows == colours => None,
            ("su", rows @ 1..) if rows == colours - 1 => Some(Group::Unitary(colours)),
            ("sp", rows) if rows == colours / 2 && colours % 2 == 0 => {
                Some(Group::Symplectic(colours))
            }
            (_, rows) => return Err(format!("{rows} rows do not fix a link of {field}")),
        };
        let group = (family != "su").then(|| format!("{family}{colours}gauge"));
        Ok(Self { lattice: lattice(xml)?, colours, group, reduced })
    }
}

/// `<scidacChecksum>`.
pub fn checksum(xml: &str) -> Parsed<Checksum> {
    let sum =
        |name| tag(xml, name).and_then(hex).ok_or(format!("<{name}> is not a 32-bit hex number"));
    Ok(Checksum { algorithm: Algorithm::Scidac, sums: [sum("suma")?, sum("sumb")?] })
}
