//! LIME, the container of SciDAC and ILDG files: a sequence of typed records.
//!
//! ```
//! use relama_distribution::Communicator;
//! use relama_io::lime::{Reader, Writer};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("notes.lime");
//! let writer = Writer::create(&path, &Communicator::single())?;
//! writer.message(&[("xlf-info", b"beta = 6.0"), ("run-number", b"17")])?.finish()?;
//!
//! let reader = Reader::open(&path)?;
//! assert_eq!(reader.records()[1].kind, "run-number");
//! assert_eq!(reader.payload(&reader.records()[0])?, b"beta = 6.0");
//! # Ok::<(), relama_interface::Error>(())
//! ```

use std::path::Path;

use relama_distribution::Communicator;
use relama_interface::{Error, Result};

use crate::input::Input;
use crate::number::Endian::Big;
use crate::shared_output::Output;

pub(crate) const MAGIC: [u8; 4] = [0x45, 0x67, 0x89, 0xab];
const HEADER_BYTES: u64 = 144;
const KIND_BYTES: usize = 128;
const MOST_RECORDS: usize = 1 << 20;
pub(crate) const BEGINS: u16 = 0x8000;
pub(crate) const ENDS: u16 = 0x4000;

/// Where a record is, and what it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// Its type, such as `ildg-format`. Bytes that are not printable ASCII are escaped.
    pub kind: String,
    /// The offset of its payload in the file.
    pub offset: u64,
    /// The bytes of its payload, without padding.
    pub len: u64,
    /// Whether it is marked as the first of a message. Writers do not keep to the marks.
    pub begins_message: bool,
    /// Whether it is marked as the last of a message.
    pub ends_message: bool,
}

/// A LIME file whose records have been listed, and found to be whole.
#[derive(Debug)]
pub struct Reader {
    pub(crate) input: Input,
    pub(crate) records: Vec<Record>,
}

impl Reader {
    /// Reads the header of each record.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Input::open(path.as_ref())?)
    }

    pub(crate) fn new(input: Input) -> Result<Self> {
        let (mut records, mut start) = (Vec::new(), 0);
        while start < input.len || records.is_empty() {
            let header = input.bytes(start, HEADER_BYTES, "a LIME record's header")?;
            let [version, flags]: [u16; 2] = [4, 6].map(|at| Big.get::<i16>(&header[at..]) as u16);
            if header[..4] != MAGIC {
                return Err(input.malformed(start, "no LIME record starts here"));
            } else if version != 1 {
                return Err(input.malformed(start + 4, format!("LIME version {version} is not 1")));
            } else if records.len() == MOST_RECORDS {
                let cause = format!("there are more records than the limit of {MOST_RECORDS}");
                return Err(input.malformed(start, cause));
            }
            let kind = header[16..].split(|&byte| byte == 0).next().unwrap_or_default();
            let record = Record {
                kind: kind.trim_ascii().escape_ascii().to_string(),
                offset: start + HEADER_BYTES,
                len: Big.get(&header[8..]),
                begins_message: flags & BEGINS != 0,
                ends_message: flags & ENDS != 0,
            };
            let padded = u128::from(record.len).next_multiple_of(8);
            start = input.end_of(record.offset, padded, format_args!("`{}`", record.kind))?;
            records.push(record);
        }
        Ok(Self { input, records })
    }

    /// The records, in the file's order.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// All the bytes of one of them.
    pub fn payload(&self, record: &Record) -> Result<Vec<u8>> {
        self.input.bytes(record.offset, record.len, format_args!("`{}`", record.kind))
    }
}

/// A LIME file that is being written. Its calls are collective, and the payloads are rank 0's.
#[must_use = "nothing is in place before `finish`"]
pub struct Writer {
    pub(crate) output: Output,
}

impl Writer {
    /// Starts a temporary file beside `path`.
    pub fn create(path: impl AsRef<Path>, ranks: &Communicator) -> Result<Self> {
        Ok(Self { output: Output::create(path.as_ref(), ranks)? })
    }

    /// Adds records, each a type and a payload, as one message.
    pub fn message(mut self, records: &[(&str, &[u8])]) -> Result<Self> {
        for (index, (kind, payload)) in records.iter().enumerate() {
            let begins = if index == 0 { BEGINS } else { 0 };
            self.record(kind, begins | if index + 1 == records.len() { ENDS } else { 0 }, payload)?;
        }
        Ok(self)
    }

    /// Syncs the file, and gives it its name.
    pub fn finish(self) -> Result<()> {
        Output::finish([self.output])
    }

    pub(crate) fn record(&mut self, kind: &str, flags: u16, payload: &[u8]) -> Result<()> {
        self.record_with(kind, flags, payload.len() as u64, |output| output.append(payload))
    }

    /// Adds a record whose `len` bytes `fill` appends.
    pub(crate) fn record_with<T>(
        &mut self,
        kind: &str,
        flags: u16,
        len: u64,
        fill: impl FnOnce(&mut Output) -> Result<T>,
    ) -> Result<T> {
        if !(1..KIND_BYTES).contains(&kind.len()) || !kind.bytes().all(|b| b.is_ascii_graphic()) {
            return Err(Error::invalid(format_args!(
                "a LIME type is 1 to 127 ASCII characters with no blank, not {kind:?}"
            )));
        }
        let mut header =
            [&MAGIC[..], &[0, 1], &flags.to_be_bytes(), &len.to_be_bytes(), kind.as_bytes()]
                .concat();
        header.resize(HEADER_BYTES as usize, 0);
        self.output.append(&header)?;
        let value = fill(&mut self.output)?;
        self.output.append(&[0; 8][..(len.next_multiple_of(8) - len) as usize])?;
        Ok(value)
    }
}
