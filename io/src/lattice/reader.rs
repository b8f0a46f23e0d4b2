//! What a lattice file holds, whatever its format.

use std::fmt;
use std::path::Path;

use relama_distribution::Communicator;
use relama_interface::{Context, Error, Primitive, PrimitiveType, Result};

use super::{NerscKeys, SiteType, UserXml, milc, nersc, numpy, openqcd, scidac};
use crate::Format;
use crate::format::has_banner;
use crate::input::Input;
use crate::lime::{self, Record};
use crate::number::{Endian, Number};
use crate::sites::{Checksum, Payload, Sites};
use crate::text::{GZIP, Parsed};

/// The most numbers of a site, or of a global record.
pub(super) const MOST_NUMBERS: u128 = 1 << 26;
const MOST_DIMENSIONS: usize = 16;

/// What a payload without a description cannot say of itself. It is big-endian, in ILDG's order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bare {
    /// The lattice's extents, x first. The size of a site follows from the length.
    pub extents: Vec<usize>,
    /// The type of the numbers.
    pub number: PrimitiveType,
}

/// What is known of data that has been read. A checksum that does not match is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integrity {
    /// It has the checksum that the file states.
    Verified,
    /// The file states no checksum, so it is unverified.
    Absent,
    /// The caller turned the checks off.
    Skipped,
}

/// A value that a header gives for its links.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stated {
    /// The value, which is 1 for unit links.
    pub value: f64,
    /// Half a unit of its last digit.
    pub(super) rounding: f64,
    pub(super) offset: u64,
}

/// One field of a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoredField {
    /// What a site holds.
    pub site: SiteType,
    /// The checksum that the file states.
    pub checksum: Option<Checksum>,
    /// What its writer said about it.
    pub user_xml: Option<UserXml>,
    /// ILDG's logical file name.
    pub logical_name: Option<String>,
    /// The plaquette in a NERSC or openQCD header.
    pub plaquette: Option<Stated>,
    /// The link trace in a NERSC header.
    pub link_trace: Option<Stated>,
    /// What else a NERSC header says.
    pub nersc_keys: NerscKeys,
    /// Whether its precision is the caller's word, and not the file's.
    pub is_bare: bool,
    pub(super) payload: Payload,
}

/// A lattice file whose headers have been read, and checked against its size.
#[derive(Debug)]
pub struct Reader {
    pub(super) input: Input,
    pub(super) format: Format,
    pub(super) fields: Vec<StoredField>,
    pub(super) records: Vec<Record>,
    pub(super) user_xml: Option<UserXml>,
    /// Whether reads compare the data with its checksum and its header, which is the default.
    pub verifies: bool,
}

impl StoredField {
    /// The sites that start at `offset`, if the sizes make sense.
    pub(super) fn new(
        offset: u64,
        extents: &[usize],
        site: SiteType,
        endian: Endian,
    ) -> Parsed<Self> {
        if extents.contains(&0) || extents.len() > MOST_DIMENSIONS {
            let shown = &extents[..extents.len().min(MOST_DIMENSIONS + 1)];
            return Err(format!(
                "a lattice has 1 to {MOST_DIMENSIONS} positive extents, not {shown:?}"
            ));
        }
        let payload = Payload::new(offset, extents, site.numbers(), Number(site.number, endian));
        let (checksum, user_xml, logical_name) = (None, None, None);
        Ok(Self {
            site,
            checksum,
            user_xml,
            logical_name,
            plaquette: None,
            link_trace: None,
            nersc_keys: NerscKeys::default(),
            is_bare: false,
            payload,
        })
    }

    /// The lattice's extents, x first. A global record, which is one site, has none.
    pub fn extents(&self) -> &[usize] {
        &self.payload.extents
    }

    /// The logical file name, unless it was not UTF-8, and so would be copied as another.
    pub fn whole_name(&self) -> Option<&str> {
        self.logical_name.as_deref().filter(|name| !name.contains(char::REPLACEMENT_CHARACTER))
    }

    /// N, if it has the form of a gauge field with N colours.
    pub fn colours(&self) -> Option<usize> {
        self.site.colours().filter(|_| self.extents().len() == 4)
    }
}

/// The numbers of a site, if they are within the limit.
pub(super) fn site_numbers(numbers: u128) -> Parsed<usize> {
    match numbers {
        1..=MOST_NUMBERS => Ok(numbers as usize),
        _ => Err(format!("a site has 1 to {MOST_NUMBERS} numbers, not {numbers}")),
    }
}

impl Reader {
    /// Reads the headers. The lattice of a NumPy array is its first four axes, or all it has.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path.as_ref(), None)
    }

    /// The same where a NumPy array's lattice has this many `dimensions`.
    pub fn open_in(path: impl AsRef<Path>, dimensions: usize) -> Result<Self> {
        Self::open_with(path.as_ref(), Some(dimensions))
    }

    fn open_with(path: &Path, dimensions: Option<usize>) -> Result<Self> {
        let input = Input::open(path)?;
        let (format, field) = match Format::of_file(&input.path)? {
            Format::Scidac => return scidac::read(lime::Reader::new(input)?, None),
            Format::Nersc => nersc::read(&input)?,
            Format::Milc => (Format::Milc, milc::read(&input)?),
            Format::OpenQcd => (Format::OpenQcd, openqcd::read(&input)?),
            Format::Npy => (Format::Npy, numpy::read(&input, dimensions)?),
            _ if input.head(2)? == GZIP => {
                return Err(input.malformed(0, "it is gzipped; unpack it first"));
            }
            _ => return Err(input.malformed(0, "no lattice format starts like this")),
        };
        Ok(Self::new(input, format, vec![field]))
    }

    /// Opens a LIME file whose data has no description, or a file that is nothing but data. A file
    /// that does describe itself must agree with `bare` on the extents.
    pub fn open_bare(path: impl AsRef<Path>, bare: &Bare) -> Result<Self> {
        let input = Input::open(path.as_ref())?;
        let head = input.head(1 << 12)?;
        let reader = match Format::of_file(&input.path) {
            Ok(Format::Scidac) => scidac::read(lime::Reader::new(input)?, Some(bare))?,
            Ok(Format::Npy | Format::Nersc | Format::Milc | Format::OpenQcd) => {
                Self::open_in(path, bare.extents.len())?
            }
            _ if head.starts_with(&[GZIP[0], GZIP[1], 8]) => {
                return Err(input.malformed(0, "it is gzipped; unpack it first"));
            }
            Ok(format) if format != Format::MatrixMarket || has_banner(&head) => {
                let cause = format!("it is a matrix or a vector ({format}), which has no extents");
                return Err(input.malformed(0, cause));
            }
            _ => {
                let field = bare.field(0, input.len).map_err(|cause| input.malformed(0, cause))?;
                Self::new(input, Format::Ildg, vec![field])
            }
        };
        let mut all = reader.fields.iter().map(StoredField::extents);
        match all.find(|extents| !extents.is_empty() && *extents != bare.extents) {
            None => Ok(reader),
            Some(extents) => Err(reader.mismatch(
                format_args!("the extents {:?}", bare.extents),
                format_args!("{extents:?}"),
            )),
        }
    }

    pub(super) fn new(input: Input, format: Format, fields: Vec<StoredField>) -> Self {
        Self { input, format, fields, records: Vec::new(), user_xml: None, verifies: true }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.input.path
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its fields and global records, in their order.
    pub fn fields(&self) -> &[StoredField] {
        &self.fields
    }

    /// One of them.
    pub fn stored(&self, index: usize) -> Result<&StoredField> {
        let missing = || {
            self.mismatch(
                format_args!("a field {index}, counted from 0"),
                format_args!("{} fields", self.fields.len()),
            )
        };
        self.fields.get(index).ok_or_else(missing)
    }

    /// All the records of a LIME file. Other formats have none.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// What the writer of a SciDAC file said about it as a whole.
    pub fn user_xml(&self) -> Option<&UserXml> {
        self.user_xml.as_ref()
    }

    /// Whether a field can be read as sites of this type. Only NumPy's shapes can be trusted.
    pub fn fits(&self, field: &StoredField, site: &SiteType) -> bool {
        let sizes =
            |site: &SiteType| Vec::from_iter(site.shape().iter().copied().filter(|&n| n > 1));
        let has_shape = field.site.is_complex() == site.is_complex()
            && (field.site.shape().len() == 1 || sizes(&field.site) == sizes(site));
        field.site.numbers() == site.numbers()
            && (site.number.is_real() || site.number == field.site.number)
            && (has_shape || self.format != Format::Npy)
    }

    /// Fills each rank's box of one field, in the precision of `P`, on the threads of `host`. It is
    /// collective, and the boxes share out the lattice. After an error the array holds nothing of use.
    pub fn read<P: Primitive>(
        &self,
        index: usize,
        local: Sites<&mut [P]>,
        ranks: &Communicator,
        host: &Context,
    ) -> Result<Integrity> {
        let StoredField { site, checksum, payload, .. } = ranks.agree(self.stored(index))?;
        if !P::TYPE.is_real() && P::TYPE != site.number {
            return Err(self.mismatch(P::TYPE.name(), site));
        }
        let algorithm = checksum.filter(|_| self.verifies).map(|stored| stored.algorithm);
        ranks.agree_on(&[("the file's size", self.input.len)], Ok(()))?;
        match (checksum, payload.read(&self.input, local, algorithm, ranks, host)?) {
            (None, _) => Ok(Integrity::Absent),
            (Some(_), None) => Ok(Integrity::Skipped),
            (Some(stored), Some(computed)) if *stored == computed => Ok(Integrity::Verified),
            (Some(stored), Some(computed)) => Err(Error::Checksum {
                path: self.input.path.clone(),
                offset: payload.offset,
                stored: stored.to_string(),
                computed: computed.to_string(),
            }),
        }
    }

    /// Fails if the links give another value than their header; `what` names it.
    pub fn check_stated(&self, what: &str, stated: Stated, computed: f64) -> Result<()> {
        // Writers sum in f32, and before they round the links or leave out a row.
        let tolerance = 1e-5 * stated.value.abs().max(1.0) + stated.rounding;
        if (computed - stated.value).abs() <= tolerance || !stated.value.is_finite() {
            return Ok(());
        }
        let cause =
            format!("the header's {what} is {}, but the links give {computed}", stated.value);
        Err(self.input.malformed(stated.offset, cause))
    }

    /// The error for a file that does not have what the caller expects.
    pub fn mismatch(&self, expected: impl fmt::Display, found: impl fmt::Display) -> Error {
        Error::shape(expected, format_args!("{found} in {}", self.path().display()))
    }
}

impl Bare {
    /// The field in the `len` bytes at `offset`.
    pub(super) fn field(&self, offset: u64, len: u64) -> Parsed<StoredField> {
        let Self { extents, number } = self;
        let sizes = extents.iter().copied().chain([number.bytes()]).map(|size| size as u64);
        let (len, layer) = (u128::from(len), crate::input::product(sizes));
        if len == 0 || !len.is_multiple_of(layer) {
            let number = number.name();
            return Err(format!(
                "{len} bytes are not whole sites of {number} on a {extents:?} lattice"
            ));
        }
        let numbers = site_numbers(len / layer)?;
        let site = match (numbers / 8).isqrt() {
            n if n > 1 && 8 * n * n == numbers && number.is_real() => SiteType::links(*number, n),
            _ => SiteType::new(*number, &[numbers], false),
        };
        Ok(StoredField { is_bare: true, ..StoredField::new(offset, extents, site, Endian::Big)? })
    }
}

impl fmt::Display for Integrity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Verified => "verified",
            Self::Absent => "absent",
            Self::Skipped => "skipped",
        })
    }
}

impl fmt::Display for StoredField {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match Vec::from_iter(self.extents().iter().map(usize::to_string)).join(" × ") {
            extents if extents.is_empty() => write!(f, "a global record of {}", self.site),
            extents => write!(f, "{} on a {extents} lattice", self.site),
        }
    }
}
