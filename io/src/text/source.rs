//! A file, gzipped or not, as whole lines of bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flate2::bufread::GzDecoder;
use relama_interface::{Error, Result};

use super::without_mark;
use crate::progress;

/// How a gzipped file starts.
pub const GZIP: [u8; 2] = [0x1f, 0x8b];
/// The most bytes that are read in search of a line's end.
const LONGEST_LINE: u64 = 1 << 20;

/// A file that is read once from start to end, so that it may be a pipe.
pub struct Source {
    path: PathBuf,
    bytes: Box<dyn BufRead + Send + Sync>,
    /// In a regular file that is not gzipped, the bytes that are still to come.
    rest: Option<Range<u64>>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let mut file = File::open(path)?;
            let (found, mut magic) = (file.metadata()?, Vec::new());
            (&mut file).take(3).read_to_end(&mut magic)?;
            let gzipped = magic.starts_with(&GZIP);
            let kept = without_mark(&magic).to_vec();
            let rest = (found.is_file() && !gzipped)
                .then(|| (magic.len() - kept.len()) as u64..found.len());
            let bytes = BufReader::with_capacity(1 << 15, io::Cursor::new(kept).chain(file));
            let bytes: Box<dyn BufRead + Send + Sync> = match gzipped {
                true => Box::new(BufReader::new(Members(Some(GzDecoder::new(bytes))))),
                false => Box::new(bytes),
            };
            Ok(Self { path: path.into(), bytes, rest })
        };
        open().map_err(|source| Error::Io { path: path.into(), source })
    }

    /// The lines that start in one of several equal `parts` of what is to come, if they can be had.
    pub fn share(&self, part: usize, parts: usize) -> Option<Self> {
        let rest = self.rest.clone()?;
        let mut file = BufReader::new(File::open(&self.path).ok()?);
        let mut boundary = |part: usize| {
            let passed =
                u128::from(rest.end.checked_sub(rest.start)?) * part as u128 / parts as u128;
            // From the byte before, which ends a line if one starts here.
            let before =
                file.seek(SeekFrom::Start((rest.start + passed as u64).checked_sub(1)?)).ok()?;
            let skipped = (&mut file).take(LONGEST_LINE).skip_until(b'\n').ok()? as u64;
            (skipped < LONGEST_LINE).then_some(before + skipped)
        };
        let (end, start) = (boundary(part + 1)?, boundary(part)?);
        let bytes = Box::new(file.take(end.checked_sub(start)?));
        Some(Self { path: self.path.clone(), bytes, rest: Some(start..end) })
    }

    /// The bytes that are still to come, if that is known.
    pub fn rest(&self) -> Option<u64> {
        self.rest.as_ref().map(|rest| rest.end.saturating_sub(rest.start))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces `text` by the next `size` bytes and the rest of their last line, so 0 gives one
    /// line. It is empty at the end of the file; after a failure it has the whole lines before it.
    pub fn read_lines(&mut self, text: &mut Vec<u8>, size: u64) -> io::Result<()> {
        text.clear();
        text.reserve(size as usize);
        let mut read = || {
            (&mut self.bytes).take(size).read_to_end(text)?;
            if (&mut self.bytes).take(LONGEST_LINE).read_until(b'\n', text)? as u64 == LONGEST_LINE
            {
                return Err(io::Error::other(LongLine));
            }
            self.rest.iter_mut().for_each(|rest| rest.start += text.len() as u64);
            progress::advance(text.len());
            Ok(())
        };
        read().inspect_err(|_| text.truncate(memchr::memrchr(b'\n', text).map_or(0, |at| at + 1)))
    }

    /// The error for a fault in the text.
    pub fn malformed(&self, line: u64, cause: impl Into<String>) -> Error {
        Error::Parse { path: self.path.clone(), line, cause: cause.into() }
    }

    /// The error for a failure of [`read_lines`](Self::read_lines) at `line`.
    pub fn unreadable(&self, line: u64, source: io::Error) -> Error {
        if source.raw_os_error().is_some() || source.kind() == io::ErrorKind::OutOfMemory {
            Error::Io { path: self.path.clone(), source }
        } else if source.get_ref().is_some_and(|inner| inner.is::<LongLine>()) {
            self.malformed(line, source.to_string())
        } else {
            self.malformed(line, format!("the gzip data is truncated or damaged ({source})"))
        }
    }
}

/// The members of a gzip file, without the zeros that tapes and block copies pad it with.
struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let len = member.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            let next = member.get_mut().fill_buf()?;
            match next.iter().take_while(|&&byte| byte == 0).count() {
                _ if next.is_empty() => self.0 = None,
                0 => self.0 = self.0.take().map(|done| GzDecoder::new(done.into_inner())),
                zeros => member.get_mut().consume(zeros),
            }
        }
        Ok(0)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the line does not end within {LONGEST_LINE} bytes")]
struct LongLine;
