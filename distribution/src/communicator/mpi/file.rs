//! MPI-IO.
//!
//! Reads and writes are independent calls, whose status has the bytes that really moved. Only so
//! does the rank that meets a full disk learn of it.

use std::ffi::{CString, c_int};
use std::io;
use std::mem::MaybeUninit;

use mpi::ffi::{self, MPI_Comm, MPI_File, MPI_Status};

use super::lifetime::call;
use crate::communicator::FileAccess;
use crate::communicator::link::LinkedFile;

/// Counts are `int`s.
const PIECE_BYTES: usize = 1 << 30;

pub(super) struct File(MPI_File);

// SAFETY: a handle is only a name, and `call` lets one thread at a time into MPI.
unsafe impl Sync for File {}

/// Unlike its other calls, those of MPI on files return their errors.
fn checked(calls: impl FnOnce() -> c_int) -> io::Result<()> {
    let outcome = call(|| match calls() {
        0 => Ok(()),
        code => {
            let (mut text, mut len) = ([0_u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
            // SAFETY: the buffer has the size that MPI asks for.
            unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
            Err(io::Error::other(String::from_utf8_lossy(&text[..len as usize])))
        }
    });
    outcome.map_err(io::Error::other)?
}

/// Fails with `shortfall` unless `transfer` moves `len` bytes.
fn moved(
    len: usize,
    shortfall: io::ErrorKind,
    transfer: impl FnOnce(*mut MPI_Status) -> c_int,
) -> io::Result<()> {
    let (mut status, mut count) = (MaybeUninit::zeroed(), 0);
    checked(|| match transfer(status.as_mut_ptr()) {
        // SAFETY: the transfer has filled in the status.
        0 => unsafe { ffi::MPI_Get_count(status.as_ptr(), ffi::RSMPI_UINT8_T, &mut count) },
        code => code,
    })?;
    if count as usize == len {
        return Ok(());
    }
    Err(io::Error::new(shortfall, format!("MPI-IO moved {count} of {len} bytes ({shortfall})")))
}

impl File {
    pub(super) fn open(ranks: MPI_Comm, name: &str, access: FileAccess) -> io::Result<Self> {
        let mode = match access {
            FileAccess::Read => ffi::MPI_MODE_RDONLY,
            FileAccess::Write => ffi::MPI_MODE_WRONLY,
        };
        let (name, mut file) = (CString::new(name)?, MaybeUninit::uninit());
        // SAFETY: the communicator is live, and a call that succeeds sets the handle.
        unsafe {
            let (info, new) = (ffi::RSMPI_INFO_NULL, file.as_mut_ptr());
            checked(|| ffi::MPI_File_open(ranks, name.as_ptr(), mode as c_int, info, new))?;
            Ok(Self(file.assume_init()))
        }
    }
}

impl LinkedFile for File {
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let places = (offset..).step_by(PIECE_BYTES);
        bytes.chunks_mut(PIECE_BYTES).zip(places).try_for_each(|(piece, offset)| {
            let (data, len) = (piece.as_mut_ptr().cast(), piece.len());
            // SAFETY: the file is open, and the piece has this length.
            moved(len, io::ErrorKind::UnexpectedEof, |status| unsafe {
                ffi::MPI_File_read_at(
                    self.0,
                    offset as _,
                    data,
                    len as _,
                    ffi::RSMPI_UINT8_T,
                    status,
                )
            })
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let places = (offset..).step_by(PIECE_BYTES);
        bytes.chunks(PIECE_BYTES).zip(places).try_for_each(|(piece, offset)| {
            let (data, len) = (piece.as_ptr().cast(), piece.len());
            // SAFETY: as above.
            moved(len, io::ErrorKind::StorageFull, |status| unsafe {
                ffi::MPI_File_write_at(
                    self.0,
                    offset as _,
                    data,
                    len as _,
                    ffi::RSMPI_UINT8_T,
                    status,
                )
            })
        })
    }

    fn close(mut self: Box<Self>) -> io::Result<()> {
        // SAFETY: it is closed once.
        checked(|| unsafe { ffi::MPI_File_close(&mut self.0) })
    }
}
