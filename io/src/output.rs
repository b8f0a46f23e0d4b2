//! Writing a file so that a failure or a kill leaves the old one whole.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use relama_interface::{Error, Result};
use tempfile::NamedTempFile;

use crate::Format;

/// Fails if a write to `path` could not start, and changes nothing.
///
/// Call it before a long computation whose result goes there. Pipes and devices are not opened,
/// since their reader would take the closing for the end of the data.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let check = || match Target::find(path)? {
        _ if Format::of_name(path).is_some_and(|format| format != Format::MatrixMarket) => {
            Replacement::of(path).map(drop)
        }
        Target::File { path, old } => temporary(&path, old.as_ref()).map(drop),
        Target::StandardOutput | Target::Stream => Ok(()),
    };
    check().map_err(|source| Error::Io { path: path.into(), source })
}

/// Makes `path` hold these bytes, in the way that every file is written.
pub fn write_file(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    write(path.as_ref(), |sink| sink.write_all(bytes))
}

/// Makes `path` hold what `fill` writes, gzipped if the name ends in `.gz`.
///
/// `fill` refuses its data by wrapping an [`Error`] in [`io::Error::other`].
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let encode = |sink: &mut dyn Write| {
        if asks_for_gzip(path) {
            let mut encoder = GzEncoder::new(&mut *sink, Compression::default());
            fill(&mut encoder)?;
            encoder.finish()?;
        } else {
            fill(sink)?;
        }
        sink.flush()
    };
    let write = || match Target::find(path)? {
        Target::StandardOutput => encode(&mut io::stdout().lock()),
        Target::Stream => encode(&mut File::options().append(true).open(path)?),
        Target::File { path, old } => {
            let mut new = Replacement { file: temporary(&path, old.as_ref())?, path };
            encode(new.file.as_file_mut())?;
            new.sync()?;
            new.rename()
        }
    };
    write().map_err(|error| {
        error.downcast().unwrap_or_else(|source| Error::Io { path: path.into(), source })
    })
}

pub fn asks_for_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// A temporary file that is to take the place of another.
pub struct Replacement {
    pub file: NamedTempFile,
    path: PathBuf,
}

impl Replacement {
    /// For data that is not written in order, and so is neither streamed nor gzipped.
    pub fn of(path: &Path) -> io::Result<Self> {
        match Target::find(path)? {
            _ if asks_for_gzip(path) => Err(io::Error::other("only Matrix Market is gzipped")),
            Target::File { path, old } => Ok(Self { file: temporary(&path, old.as_ref())?, path }),
            _ => Err(io::Error::other("this format needs a regular file")),
        }
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.file.as_file().sync_all()
    }

    pub fn rename(&mut self) -> io::Result<()> {
        fs::rename(self.file.path(), &self.path)?;
        self.file.disable_cleanup(true);
        // Makes the rename durable. The file is in place, and not every system can do this.
        let _ = File::open(folder(&self.path)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// What a path leads to.
enum Target {
    /// A regular file, or a name that is free, with symbolic links followed.
    File { path: PathBuf, old: Option<Metadata> },
    /// Opening it anew would give a second offset, so a redirected output would overwrite itself.
    StandardOutput,
    /// A pipe, a device or an inherited descriptor, which cannot be replaced.
    Stream,
}

impl Target {
    fn find(path: &Path) -> io::Result<Self> {
        // This also refuses a cycle of links, so the loop below ends.
        let old = match fs::metadata(path) {
            Ok(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(old) => Some(old),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let descriptors = fs::canonicalize("/dev/fd").ok();
        let mut path = path.to_path_buf();
        loop {
            let folder = fs::canonicalize(folder(&path))?;
            if old.is_some() && Some(&folder) == descriptors.as_ref() {
                return Ok(if path.ends_with("1") { Self::StandardOutput } else { Self::Stream });
            }
            let Ok(link) = fs::read_link(&path) else { break };
            path = folder.join(link);
        }
        let whole = path.as_os_str().as_encoded_bytes();
        if !path.file_name().is_some_and(|name| whole.ends_with(name.as_encoded_bytes())) {
            return Err(io::Error::new(ErrorKind::InvalidInput, "the path has no file name"));
        }
        match old {
            Some(old) if !old.is_file() => Ok(Self::Stream),
            old => Ok(Self::File { path, old }),
        }
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file beside `path` that is deleted when dropped, with the owner and mode of the `old` one.
fn temporary(path: &Path, old: Option<&Metadata>) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    let file = builder.prefix(".relama-").make_in(folder(path), |name| File::create_new(name))?;
    if let Some(old) = old {
        // A rename would replace even a write-protected file.
        File::options().write(true).open(path)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root can give a file away, and only a member can give it to a group.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&file, None, Some(old.gid())));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    Ok(file)
}
