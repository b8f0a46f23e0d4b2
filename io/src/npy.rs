//! The header of NumPy's `.npy`, after which the numbers of one array follow.

use relama_interface::PrimitiveType::{self, *};
use relama_interface::Result;

use crate::input::{Input, product};
use crate::number::{Endian, Number};
use crate::text::{Parsed, quote};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// The most that the first version can declare. Only arrays of records need more.
const LONGEST_HEADER: u64 = u16::MAX as u64;

/// NumPy's name of each type, and whether it is complex.
const TYPES: &[(&str, PrimitiveType, bool)] = &[
    ("f4", F32, false),
    ("f8", F64, false),
    ("c8", F32, true),
    ("c16", F64, true),
    ("i2", I16, false),
    ("i4", I32, false),
    ("i8", I64, false),
    ("u4", U32, false),
    ("u8", U64, false),
];

#[derive(Debug)]
pub struct Header {
    pub number: Number,
    pub is_complex: bool,
    /// The slowest axis first, unless the order is Fortran's.
    pub shape: Vec<u64>,
    pub is_fortran: bool,
    /// Where the numbers start.
    pub offset: u64,
}

impl Header {
    pub fn read(input: &Input) -> Result<Self> {
        let start = input.bytes(0, 12, "a NumPy header")?;
        let (at, len) = match start[6] {
            1 => (10, u16::from_le_bytes([start[8], start[9]]).into()),
            2 | 3 => (12, Endian::Little.get::<u32>(&start[8..]).into()),
            version => {
                return Err(input.malformed(6, format!("version {version} is not 1, 2 or 3")));
            }
        };
        if len > LONGEST_HEADER {
            let cause = format!("the header has {len} bytes, past the limit of {LONGEST_HEADER}");
            return Err(input.malformed(8, cause));
        }
        let text = input.bytes(at, len, "a NumPy header")?;
        let header = Self::parse(&String::from_utf8_lossy(&text), at + len)
            .map_err(|cause| input.malformed(at, cause))?;
        let element = header.number.bytes() as u64 * (1 + u64::from(header.is_complex));
        let bytes = product(header.shape.iter().copied().chain([element]));
        input.ends_with(header.offset, bytes, format_args!("an array of {:?}", header.shape))?;
        Ok(header)
    }

    /// The text is a Python dictionary with three keys.
    fn parse(text: &str, offset: u64) -> Parsed<Self> {
        let text = text.replace('"', "'").replace(char::is_whitespace, "");
        let value = |key: &str, ends: &[char]| {
            let after = text.split_once(&format!("'{key}':")).map(|(_, after)| after);
            let value = after.and_then(|after| after.split_once(ends));
            value.map(|(value, _)| value).ok_or_else(|| format!("the header has no '{key}'"))
        };
        let name = value("descr", &[',', '}'])?.trim_matches('\'');
        let endian = if name.starts_with('>') { Endian::Big } else { Endian::Little };
        let known = TYPES.iter().find(|known| Some(known.0) == name.strip_prefix(['<', '>']));
        let &(_, kind, is_complex) = known.ok_or_else(|| {
            format!("the type {} is not read; save the array as float64", quote(name.as_bytes()))
        })?;
        let is_fortran = match value("fortran_order", &[',', '}'])? {
            "True" => true,
            "False" => false,
            other => return Err(format!("'fortran_order' is {}", quote(other.as_bytes()))),
        };
        let sizes = value("shape", &[')'])?;
        // Python 2 wrote an L after each size.
        let size = |size: &str| size.trim_end_matches('L').parse().ok();
        let shape =
            sizes.strip_prefix('(').and_then(|s| s.split_terminator(',').map(size).collect());
        let shape: Vec<u64> =
            shape.ok_or_else(|| format!("'shape' is {}", quote(sizes.as_bytes())))?;
        let is_fortran = is_fortran && shape.iter().filter(|&&size| size > 1).count() > 1;
        Ok(Self { number: Number(kind, endian), is_complex, shape, is_fortran, offset })
    }
}

/// The header of a little-endian array in C order.
pub fn header(kind: PrimitiveType, is_complex: bool, shape: impl Iterator<Item = u64>) -> Vec<u8> {
    let name = TYPES.iter().find(|known| (known.1, known.2) == (kind, is_complex));
    let (name, shape) =
        (name.map_or("", |n| n.0), String::from_iter(shape.map(|n| format!("{n},"))));
    let text = format!("{{'descr': '<{name}', 'fortran_order': False, 'shape': ({shape}), }}");
    let len = (10 + text.len() + 1).next_multiple_of(64) - 10;
    let text = format!("{text:0$}\n", len - 1);
    [MAGIC, &[1, 0], &(len as u16).to_le_bytes(), text.as_bytes()].concat()
}
