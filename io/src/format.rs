//! The formats, as told from a file's first bytes or from a name.

use std::fmt;
use std::path::Path;

use relama_interface::{Error, Result};

use crate::input::Input;
use crate::lattice::{milc, nersc, openqcd};
use crate::matrix::{lmf, petsc, samg};
use crate::output::asks_for_gzip;
use crate::text::{GZIP, without_mark};
use crate::{lime, npy};

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Matrix Market, gzipped or not.
    MatrixMarket,
    /// PETSc's binary matrices and vectors.
    Petsc,
    /// LAMA's `.frm` and `.frv` headers, with binary data beside them.
    Samg,
    /// The same with the data as text.
    SamgText,
    /// LAMA's `.lmf`.
    Lmf,
    /// NumPy's `.npy`.
    Npy,
    /// SciDAC, and any other LIME file without an ILDG field.
    Scidac,
    /// ILDG. What relama writes is a SciDAC file too.
    Ildg,
    /// NERSC with all the rows of each link.
    Nersc,
    /// NERSC without the last row of each link.
    NerscTwoRows,
    /// MILC, which is only read.
    Milc,
    /// openQCD, which is only read.
    OpenQcd,
}

/// Each format, its name, and the extensions that ask for it.
const FORMATS: &[(Format, &str, &[&str])] = &[
    (Format::MatrixMarket, "matrix-market", &["mtx", "mm"]),
    (Format::Petsc, "petsc", &["petsc", "psc", "bin"]),
    (Format::Samg, "samg", &["frm", "frv", "amg", "vec"]),
    (Format::SamgText, "samg-text", &[]),
    (Format::Lmf, "lmf", &["lmf"]),
    (Format::Npy, "npy", &["npy"]),
    (Format::Scidac, "scidac", &["scidac"]),
    (Format::Ildg, "ildg", &["ildg"]),
    (Format::Nersc, "nersc", &["nersc"]),
    (Format::NerscTwoRows, "nersc-2row", &[]),
    (Format::Milc, "milc", &["milc"]),
    (Format::OpenQcd, "openqcd", &["oqcd"]),
];

impl Format {
    /// The format of a file, from its first bytes. Text and pipes count as Matrix Market, and every
    /// LIME file as [`Scidac`](Self::Scidac); a reader's `format` tells the variants apart.
    pub fn of_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Ok(Self::MatrixMarket);
        }
        let input = Input::open(path)?;
        let head = input.head(64)?;
        let text = without_mark(&head).trim_ascii_start();
        Ok(match &head[..] {
            // Its data files have no mark of their own, and may start with any other.
            _ if samg::header_beside(path).is_some() && !has_banner(&head) => Self::Samg,
            _ if text.starts_with(b"%") || head.starts_with(&GZIP) => Self::MatrixMarket,
            _ if head.starts_with(&lime::MAGIC) => Self::Scidac,
            _ if head.starts_with(npy::MAGIC) => Self::Npy,
            _ if text.starts_with(nersc::BEGIN.as_bytes()) => Self::Nersc,
            _ if samg::is_header(text) => Self::Samg,
            _ if milc::endian(&head).is_some() => Self::Milc,
            _ if petsc::integer(&head).is_some() => Self::Petsc,
            _ if lmf::endian(&head).is_some() => Self::Lmf,
            _ if openqcd::extents(&head).is_some() => Self::OpenQcd,
            // UTF-16, for which that reader has a message.
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, b'%', ..] => Self::MatrixMarket,
            _ if samg::is_header_name(path) => Self::Samg,
            _ if !head.contains(&0) => Self::MatrixMarket,
            _ => {
                let cause = "no format that relama reads starts like this; lattice data without a \
                 header needs its extents (--extents, or `open_bare`)";
                return Err(input.malformed(0, cause));
            }
        })
    }

    /// The format that a name's extension asks for, if any. A last `.gz` does not count.
    pub fn of_name(path: impl AsRef<Path>) -> Option<Self> {
        let path = path.as_ref();
        let extension =
            if asks_for_gzip(path) { Path::new(path.file_stem()?) } else { path }.extension()?;
        let asks = |known: &&str| extension.eq_ignore_ascii_case(known);
        FORMATS.iter().find(|format| format.2.iter().any(asks)).map(|format| format.0)
    }

    /// The format in which a field is written: the `chosen` one, or else the one that its name asks
    /// for, or else ILDG for a gauge field and SciDAC for any other.
    pub fn of_field(path: &Path, chosen: Option<Self>, is_gauge: bool) -> Self {
        chosen.or(Self::of_name(path)).unwrap_or(if is_gauge { Self::Ildg } else { Self::Scidac })
    }

    /// The name, such as `matrix-market`, which [`str::parse`] takes.
    pub fn name(self) -> &'static str {
        FORMATS.iter().find(|format| format.0 == self).map_or("", |format| format.1)
    }

    /// Whether it holds only lattice fields.
    pub fn is_lattice(self) -> bool {
        use Format::*;
        matches!(self, Scidac | Ildg | Nersc | NerscTwoRows | Milc | OpenQcd)
    }

    /// The error for writing `what` in this format, when it takes one of `others`.
    pub fn unsuited(self, path: &Path, what: &str, others: &[Self]) -> Error {
        let (path, others) = (path.display(), Vec::from_iter(others.iter().map(|f| f.name())));
        Error::invalid(format_args!(
            "{path}: {what} is not written as {self}; use one of {}",
            others.join(", ")
        ))
    }
}

/// Whether Matrix Market's whole first word is in `head`. Plain numbers can start with a `%`.
pub(crate) fn has_banner(head: &[u8]) -> bool {
    const WORD: &[u8] = b"%MatrixMarket";
    head.windows(WORD.len()).any(|word| word.eq_ignore_ascii_case(WORD))
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = FORMATS.iter().find(|format| format.1.eq_ignore_ascii_case(name));
        found.map(|format| format.0).ok_or_else(|| {
            let names = Vec::from_iter(FORMATS.iter().map(|format| format.1)).join(", ");
            Error::invalid(format_args!("the formats are {names}"))
        })
    }
}
