//! A binary file that all ranks write, and that replaces the old one only when it is complete.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use relama_distribution::{Communicator, FileAccess, SharedFile};
use relama_interface::{Error, Result};

use crate::output::Replacement;
use crate::progress;
use crate::text::BUFFER_BYTES;

/// Every call is collective. Dropping it removes the temporary file.
pub struct Output {
    pub path: PathBuf,
    pub ranks: Communicator,
    /// The length so far.
    pub end: u64,
    temporary: PathBuf,
    /// On rank 0.
    replacement: Option<Replacement>,
}

impl Output {
    pub fn create(path: &Path, ranks: &Communicator) -> Result<Self> {
        let replacement = (ranks.rank() == 0).then(|| Replacement::of(path)).transpose();
        let replacement =
            ranks.agree(replacement.map_err(|source| Error::Io { path: path.into(), source }))?;
        let name = replacement.as_ref().map(|new| new.file.path().as_os_str().as_encoded_bytes());
        let name = ranks.broadcast(0, name.unwrap_or_default().to_vec())?;
        #[cfg(unix)]
        let name: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(name);
        #[cfg(not(unix))]
        let name = String::from_utf8_lossy(&name).into_owned();
        let (path, ranks) = (path.into(), ranks.clone());
        Ok(Self { path, ranks, end: 0, temporary: name.into(), replacement })
    }

    /// Adds rank 0's bytes.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.put(self.end, bytes)?;
        self.end +=
            self.ranks.max(if self.replacement.is_some() { bytes.len() as u64 } else { 0 })?;
        Ok(())
    }

    /// Replaces earlier bytes.
    pub fn put(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let outcome = self.replacement.iter_mut().try_for_each(|Replacement { file, .. }| {
            file.as_file().seek(SeekFrom::Start(offset))?;
            file.as_file().write_all(bytes)
        });
        self.ranks.agree(outcome.map_err(|source| self.failed(source)))
    }

    /// Adds a line for each of all ranks' items, through rank 0.
    pub fn append_lines<T: Pod>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        line: fn(&mut Vec<u8>, T),
    ) -> Result<()> {
        let mut end = self.end;
        self.ranks.funnel(items, |all| {
            let mut write = |mut file: &File| {
                file.seek(SeekFrom::Start(end))?;
                let mut text = Vec::new();
                while all.len() > 0 {
                    text.clear();
                    while text.len() < BUFFER_BYTES
                        && let Some(item) = all.next()
                    {
                        line(&mut text, item);
                        text.push(b'\n');
                    }
                    file.write_all(&text)?;
                    progress::advance(text.len());
                    end += text.len() as u64;
                }
                Ok(())
            };
            let outcome = self.replacement.iter().try_for_each(|new| write(new.file.as_file()));
            outcome.map_err(|source| self.failed(source))
        })?;
        self.end = self.ranks.max(end)?;
        Ok(())
    }

    /// Adds `len` bytes, of which `user` writes this rank's part. It is given their offset.
    pub fn append_shared<T>(
        &mut self,
        len: u64,
        user: impl FnOnce(&Self, &SharedFile, u64) -> Result<T>,
    ) -> Result<T> {
        let write = |file: &SharedFile| user(self, file, self.end);
        let value = self.ranks.with_file(&self.temporary, FileAccess::Write, write)?;
        self.end += len;
        Ok(value)
    }

    /// Puts the files in place. None is renamed before all are on the disk.
    pub fn finish<const N: usize>(mut outputs: [Self; N]) -> Result<()> {
        let mut finish = || {
            for step in [Replacement::sync, Replacement::rename] {
                for output in &mut outputs {
                    let outcome = output.replacement.as_mut().map_or(Ok(()), step);
                    outcome.map_err(|source| output.failed(source))?;
                }
            }
            Ok(())
        };
        let outcome = finish();
        outputs[0].ranks.agree(outcome)
    }

    pub fn failed(&self, source: io::Error) -> Error {
        Error::Io { path: self.path.clone(), source }
    }
}
