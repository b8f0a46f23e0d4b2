//! The LIME formats: SciDAC, ILDG and ETMC.

mod descriptions;
mod read;
mod write;

use relama_interface::PrimitiveType::{self, *};

pub(super) use read::read;
pub use write::Writer;

const PRIVATE_FILE: &str = "scidac-private-file-xml";
const USER_FILE: &str = "scidac-file-xml";
const PRIVATE_RECORD: &str = "scidac-private-record-xml";
const USER_RECORD: &str = "scidac-record-xml";
const SCIDAC_DATA: &str = "scidac-binary-data";
const CHECKSUM: &str = "scidac-checksum";
const ILDG_FORMAT: &str = "ildg-format";
const ILDG_NAME: &str = "ildg-data-lfn";
const ILDG_DATA: &str = "ildg-binary-data";

/// The records that describe fields or hold them, and so are written anew with those fields.
pub(super) const KINDS: [&str; 9] = [
    PRIVATE_FILE,
    USER_FILE,
    PRIVATE_RECORD,
    USER_RECORD,
    SCIDAC_DATA,
    CHECKSUM,
    ILDG_FORMAT,
    ILDG_NAME,
    ILDG_DATA,
];

/// The `<precision>` of each type. QIO has the first four.
const PRECISIONS: [(&str, PrimitiveType); 7] =
    [("F", F32), ("D", F64), ("I", I32), ("U", U32), ("I16", I16), ("I64", I64), ("U64", U64)];
