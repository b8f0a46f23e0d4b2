//! A binary file whose headers are being read.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use positioned_io::ReadAt;
use relama_distribution::Communicator;
use relama_interface::{Error, Result};

use crate::number::Number;

#[derive(Debug)]
pub struct Input {
    pub path: PathBuf,
    pub len: u64,
    file: File,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for its writer.
        let open = || match fs::metadata(path)? {
            found if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            found if !found.is_file() => Err(io::Error::other("this format needs a regular file")),
            found => Ok(Self { path: path.into(), len: found.len(), file: File::open(path)? }),
        };
        open().map_err(|source| Error::Io { path: path.into(), source })
    }

    /// The first `most` bytes, or all of a shorter file.
    pub fn head(&self, most: u64) -> Result<Vec<u8>> {
        self.bytes(0, most.min(self.len), "the start")
    }

    /// The end of the `len` bytes at `offset`, if the file has them; `what` names them.
    pub fn end_of(&self, offset: u64, len: u128, what: impl Display) -> Result<u64> {
        let left = self.len.saturating_sub(offset);
        if len <= left.into() {
            return Ok(offset + len as u64);
        }
        let cause =
            format!("the file is truncated: {len} bytes of {what} are due, and {left} left");
        Err(self.malformed(offset, cause))
    }

    /// Fails unless the file ends with the `len` bytes at `offset`.
    pub fn ends_with(&self, offset: u64, len: u128, what: impl Display) -> Result<()> {
        match self.end_of(offset, len, &what)? {
            end if end == self.len => Ok(()),
            end => Err(self.malformed(end, format!("{} more bytes follow {what}", self.len - end))),
        }
    }

    pub fn bytes(&self, offset: u64, len: u64, what: impl Display) -> Result<Vec<u8>> {
        self.end_of(offset, len.into(), what)?;
        let mut bytes = crate::memory::zeros(len)?;
        self.file.read_exact_at(offset, &mut bytes).map_err(|source| self.failed(source))?;
        Ok(bytes)
    }

    /// The `N` integers at `offset`, which moves past them.
    pub fn integers<const N: usize>(
        &self,
        offset: &mut u64,
        number: Number,
        what: &str,
    ) -> Result<[i64; N]> {
        let (bytes, mut integers) =
            (self.bytes(*offset, (N * number.bytes()) as u64, what)?, [0; N]);
        let _ = number.decode(&bytes, &mut integers);
        *offset += bytes.len() as u64;
        Ok(integers)
    }

    /// The same for sizes, none of which is negative.
    pub fn sizes<const N: usize>(
        &self,
        offset: &mut u64,
        number: Number,
        what: &str,
    ) -> Result<[u64; N]> {
        let (start, sizes) = (*offset, self.integers::<N>(offset, number, what)?);
        if sizes.iter().any(|&size| size < 0) {
            return Err(self.malformed(start, format!("{what} cannot be {sizes:?}")));
        }
        Ok(sizes.map(|size| size as u64))
    }

    pub fn malformed(&self, offset: u64, cause: impl Display) -> Error {
        Error::Malformed { path: self.path.clone(), offset, cause: cause.to_string() }
    }

    pub fn failed(&self, source: io::Error) -> Error {
        Error::Io { path: self.path.clone(), source }
    }
}

/// Fails if several `ranks` are to read a pipe or a device. Call it before opening one: they would
/// split the stream, or wait for a writer that has gone. It is not collective.
pub fn check_shareable(path: impl AsRef<Path>, ranks: &Communicator) -> Result<()> {
    let path = path.as_ref();
    if ranks.size() > 1 && path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        let source =
            io::Error::other("a pipe or a device is read on one rank only; save it as a file");
        return Err(Error::Io { path: path.into(), source });
    }
    Ok(())
}

/// The product of some sizes, which stops growing far past any file.
pub fn product(sizes: impl IntoIterator<Item = u64>) -> u128 {
    sizes.into_iter().fold(1, |product, size| product.saturating_mul(size.into()))
}
