//! One file that all ranks read or write, each at its own places.

use std::fs::File;
use std::hash::BuildHasher;
use std::io;
use std::path::Path;

use positioned_io::{RandomAccessFile, ReadAt, WriteAt};
use relama_interface::{Error, Result};
use rustc_hash::FxBuildHasher;

use super::Communicator;
use super::link::LinkedFile;

/// Open MPI 4 overruns a buffer with the name of a lock file for a path much longer than this.
const LONGEST_MPI_PATH: usize = 200;

/// What is done with a [`SharedFile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileAccess {
    /// It is read.
    Read,
    /// It exists, and is written.
    Write,
}

/// A file inside [`Communicator::with_file`].
pub struct SharedFile<'a> {
    own: &'a RandomAccessFile,
    linked: Option<&'a dyn LinkedFile>,
}

impl SharedFile<'_> {
    /// Fills `bytes` from this offset on.
    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        match self.linked {
            Some(file) => file.read_at(offset, bytes),
            None => self.own.read_exact_at(offset, bytes),
        }
    }

    /// Writes all of `bytes` at this offset.
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        match self.linked {
            Some(file) => file.write_at(offset, bytes),
            None => { self.own }.write_all_at(offset, bytes),
        }
    }

    /// Whether it goes through MPI-IO, which only the thread that opened it should call.
    pub fn is_mpi(&self) -> bool {
        self.linked.is_some()
    }
}

impl Communicator {
    /// Opens a file on all ranks, through MPI-IO if there are several, for a `user` that makes no
    /// collective call. What it wrote can be read by all afterwards, and all get any rank's error.
    pub fn with_file<T>(
        &self,
        path: &Path,
        access: FileAccess,
        user: impl FnOnce(&SharedFile) -> Result<T>,
    ) -> Result<T> {
        let failed = |source| Error::Io { path: path.into(), source };
        let writes = access == FileAccess::Write;
        // MPI's own messages name no cause, and its opening may hang if it fails on one rank.
        let open = || {
            let file = File::options().read(!writes).write(writes).open(path)?;
            Ok((RandomAccessFile::try_new(file.try_clone()?)?, file))
        };
        let (own, file) = self.agree(open().map_err(failed))?;
        let Some(group) = &self.group else {
            return user(&SharedFile { own: &own, linked: None });
        };

        // MPI needs one name on all ranks, and ROMIO takes what precedes a colon for a file system.
        let name = path.canonicalize().ok().and_then(|path| path.to_str().map(String::from));
        let name = name.filter(|name| name.len() <= LONGEST_MPI_PATH && !name.contains(':'));
        let hashes = self.all_gather(FxBuildHasher.hash_one(&name))?;
        let name = name.filter(|_| hashes.iter().all(|&hash| hash == hashes[0]));
        let linked = name.map(|name| group.link.open(&name, access)).transpose();
        let linked = self.agree(linked.map_err(failed))?;

        let outcome = user(&SharedFile { own: &own, linked: linked.as_deref() });
        let closed = linked.map_or(Ok(()), |file| file.close());
        let synced = closed.and_then(|()| if writes { file.sync_data() } else { Ok(()) });
        self.agree(outcome.and_then(|value| synced.map(|()| value).map_err(failed)))
    }
}
