//! NERSC gauge files: lines of `KEY = value`, and then the links.

use std::collections::HashMap;
use std::path::Path;

use relama_distribution::Communicator;
use relama_interface::PrimitiveType::{self, F32, F64};
use relama_interface::{Context, Error, Real, Result};

use super::{SiteType, Stated, StoredField, UserXml};
use crate::Format;
use crate::input::Input;
use crate::number::{Endian, Number};
use crate::shared_output::Output;
use crate::sites::{Algorithm, Checksum, Group, MOST_COLOURS, Payload, Sites};
use crate::text::{hex, quote};

pub const BEGIN: &str = "BEGIN_HEADER";
const END: &str = "END_HEADER";
const LONGEST_HEADER: u64 = 1 << 20;

const LONGEST_LABEL: usize = 1000;

/// How the keys start that follow from the data and its layout, and so are written anew.
const DERIVED: [&str; 9] = [
    "HDR_VERSION",
    "DATATYPE",
    "STORAGE_FORMAT",
    "DIMENSION_",
    "LINK_TRACE",
    "PLAQUETTE",
    "CHECKSUM",
    "SCIDAC_CHECKSUM",
    "FLOATING_POINT",
];
pub(super) const LABEL: &str = "ENSEMBLE_LABEL";

/// The lines of a NERSC header that describe the configuration, such as `SEQUENCE_NUMBER`, `BETA`
/// and `BOUNDARY_4`. They are written back byte for byte, in place of the defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NerscKeys(pub(super) Vec<(String, Vec<u8>)>);

/// The value of each key, and the offset of its line.
struct Keys<'a> {
    input: &'a Input,
    values: HashMap<String, (String, u64)>,
    kept: NerscKeys,
    /// Where the links start.
    end: u64,
}

impl<'a> Keys<'a> {
    fn read(input: &'a Input) -> Result<Self> {
        let (mut values, mut kept, mut end) = (HashMap::new(), NerscKeys::default(), 0);
        for line in input.head(LONGEST_HEADER)?.split_inclusive(|&byte| byte == b'\n') {
            let (text, start) = (String::from_utf8_lossy(line), end);
            end += line.len() as u64;
            if let Some((key, value)) = text.split_once('=') {
                let (key, value) = (key.trim().to_ascii_uppercase(), value.trim());
                if value.is_empty() {
                    continue;
                } else if !DERIVED.iter().any(|derived| key.starts_with(derived)) {
                    kept.0.push((key.clone(), [line.trim_ascii(), b"\n"].concat()));
                }
                values.insert(key, (value.into(), start));
            } else if text.trim() == END && text.ends_with('\n') {
                return Ok(Self { input, values, kept, end });
            }
        }
        let cause = format!("the file is truncated, or has no {END} within {LONGEST_HEADER} bytes");
        Err(input.malformed(end, cause))
    }

    /// A key's value, if it is there; `expected` says what `parse` takes.
    fn optional<V>(
        &self,
        key: &str,
        expected: &str,
        parse: impl Fn(&str, u64) -> Option<V>,
    ) -> Result<Option<V>> {
        let Some((value, offset)) = self.values.get(key) else { return Ok(None) };
        let refusal = || {
            let hint = if value.contains(',') { "; a decimal comma must be a point" } else { "" };
            let cause = format!("{key} is {}, not {expected}{hint}", quote(value.as_bytes()));
            self.input.malformed(*offset, cause)
        };
        parse(&value.to_ascii_uppercase(), *offset).map(Some).ok_or_else(refusal)
    }

    fn required<V>(
        &self,
        key: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<V>,
    ) -> Result<V> {
        let missing = || self.input.malformed(0, format!("the header has no {key}"));
        self.optional(key, expected, |value, _| parse(value))?.ok_or_else(missing)
    }
}

pub(super) fn read(input: &Input) -> Result<(Format, StoredField)> {
    let keys = Keys::read(input)?;
    let (colours, is_reduced) =
        keys.required("DATATYPE", "4D_SU3_GAUGE or 4D_SU3_GAUGE_3x3", |name| {
            let (n, rest) = name.strip_prefix("4D_SU")?.split_once("_GAUGE")?;
            let n = n.parse().ok().filter(|n| (2..=MOST_COLOURS).contains(n))?;
            (rest.is_empty() || rest == format!("_{n}X{n}")).then_some((n, rest.is_empty()))
        })?;
    let mut extents = [0; 4];
    for (axis, extent) in (1..).zip(&mut extents) {
        *extent =
            keys.required(&format!("DIMENSION_{axis}"), "a whole number", |n| n.parse().ok())?;
    }
    let number =
        keys.optional("FLOATING_POINT", "IEEE32 or IEEE64, BIG or LITTLE", |name, _| {
            let (bits, order) = name.strip_prefix("IEEE")?.split_at_checked(2)?;
            let orders = [("", None), ("BIG", Some(Endian::Big)), ("LITTLE", Some(Endian::Little))];
            let endian = orders.into_iter().find(|known| known.0 == order)?.1;
            Some(([("32", F32), ("64", F64)].into_iter().find(|known| known.0 == bits)?.1, endian))
        })?;
    // The first archives had only this type.
    let (kind, endian) = number.unwrap_or((F32, None));
    let endian = endian.map_or_else(|| likely_endian(input, keys.end, kind, colours), Ok)?;

    let field = StoredField::new(keys.end, &extents, SiteType::links(kind, colours), endian);
    let mut field = field.map_err(|cause| input.malformed(0, cause))?;
    field.payload.reduced = is_reduced.then_some(Group::Unitary(colours));
    input.ends_with(keys.end, field.payload.bytes(), &field)?;
    let sum = keys.optional("CHECKSUM", "a 32-bit hex number", |sum, _| hex(sum))?;
    field.checksum = sum.map(|sum| Checksum { algorithm: Algorithm::Nersc, sums: [sum, 0] });
    field.plaquette = keys.optional("PLAQUETTE", "a number", stated)?;
    field.link_trace = keys.optional("LINK_TRACE", "a number", stated)?;
    field.user_xml = keys.values.get(LABEL).map(|(label, _)| UserXml::text(label));
    field.nersc_keys = keys.kept;
    Ok((if is_reduced { Format::NerscTwoRows } else { Format::Nersc }, field))
}

fn stated(text: &str, offset: u64) -> Option<Stated> {
    let text = text.replace('D', "E");
    let (digits, exponent) = text.split_once('E').unwrap_or((&text, "0"));
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let rounding = 0.5 * 10_f64.powf(exponent.parse::<f64>().ok()? - decimals as f64);
    Some(Stated { value: text.parse().ok()?, rounding, offset })
}

/// Plain `IEEE32` and `IEEE64` are big-endian to some writers and little-endian to others. Only
/// the right order gives the first row a length near 1, and the checksum then confirms it.
fn likely_endian(
    input: &Input,
    offset: u64,
    kind: PrimitiveType,
    colours: usize,
) -> Result<Endian> {
    let bytes = input.bytes(offset, (2 * colours * kind.bytes()) as u64, "the first link")?;
    let [big, little] = [Endian::Big, Endian::Little].map(|endian| {
        let mut row = vec![0.0_f64; 2 * colours];
        let _ = Number(kind, endian).decode(&bytes, &mut row);
        row.iter().map(|x| x * x).sum::<f64>().ln().abs()
    });
    Ok(if little.total_cmp(&big).is_lt() { Endian::Little } else { Endian::Big })
}

/// What a NERSC file says of its links.
#[derive(Clone, Debug)]
pub struct NerscHeader {
    /// The lattice's extents, x first.
    pub extents: [usize; 4],
    /// N of SU(N).
    pub colours: usize,
    /// `F32` or `F64`.
    pub number: PrimitiveType,
    /// Whether the last row of each link is left out. Links that it does not follow from are refused.
    pub is_reduced: bool,
    /// The mean of Re tr / N over all plaquettes.
    pub plaquette: f64,
    /// The mean of Re tr U / N over all links.
    pub link_trace: f64,
    /// The `ENSEMBLE_LABEL`, which is cut to one line of 1,000 characters.
    pub label: String,
    /// Another file's keys. A label among them takes the place of `label`.
    pub keys: NerscKeys,
}

/// A text as the value of a key.
pub(super) fn label(text: &str) -> String {
    // Readers search the header for the end's mark.
    let line = text.replace(char::is_control, " ").replace(END, "END HEADER");
    line.trim().chars().take(LONGEST_LABEL).collect()
}

/// Writes all ranks' boxes of a gauge field, big-endian. It is collective.
pub fn write_nersc<R: Real>(
    path: &Path,
    header: &NerscHeader,
    local: &Sites<&[R]>,
    ranks: &Communicator,
    host: &Context,
) -> Result<()> {
    let NerscHeader { extents, colours: n, number, is_reduced, plaquette, link_trace, .. } =
        *header;
    if !(2..=MOST_COLOURS).contains(&n) {
        return Err(Error::invalid(format_args!("NERSC has 2 to {MOST_COLOURS} colours, not {n}")));
    }
    let rows = if is_reduced { String::new() } else { format!("_{n}x{n}") };
    let (label, kept) = (label(&header.label), &header.keys.0);
    let label = if label.is_empty() { "none" } else { &label };
    let mut described = Vec::new();
    let borders =
        ["BOUNDARY_1", "BOUNDARY_2", "BOUNDARY_3", "BOUNDARY_4"].map(|key| (key, "PERIODIC"));
    let names = [
        ("ENSEMBLE_ID", "relama"),
        (LABEL, label),
        ("SEQUENCE_NUMBER", "0"),
        ("CREATOR", "relama"),
    ];
    // Some readers need each of these.
    for (key, value) in borders.into_iter().chain(names) {
        if kept.iter().all(|own| own.0 != key) {
            described.extend(format!("{key} = {value}\n").bytes());
        }
    }
    described.extend(kept.iter().flat_map(|own| &own.1));
    let sizes = (1..).zip(extents).map(|(axis, extent)| format!("DIMENSION_{axis} = {extent}\n"));
    let sizes = String::from_iter(sizes);
    let text = |checksum: Checksum| {
        let start = format!(
            "{BEGIN}\nHDR_VERSION = 1.0\nDATATYPE = 4D_SU{n}_GAUGE{rows}\nSTORAGE_FORMAT = 1.0\n{sizes}\
             LINK_TRACE = {link_trace:.16}\nPLAQUETTE = {plaquette:.16}\nCHECKSUM = {checksum}\n"
        );
        let end = format!("FLOATING_POINT = IEEE{}BIG\n{END}\n", 8 * number.bytes());
        [start.as_bytes(), &described, end.as_bytes()].concat()
    };
    let mut output = Output::create(path, ranks)?;
    // A checksum always has the same length.
    let blank = Checksum::new(Algorithm::Nersc);
    output.append(&text(blank))?;
    let mut payload = Payload::new(0, &extents, 8 * n * n, Number(number, Endian::Big));
    payload.reduced = is_reduced.then_some(Group::Unitary(n));
    let checksum = payload.write(&mut output, local, Some(Algorithm::Nersc), host)?;
    output.put(0, &text(checksum.unwrap_or(blank)))?;
    Output::finish([output])
}
