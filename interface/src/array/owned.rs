//! Arrays that take over another library's array, without a copy.

use std::any::Any;
use std::ptr::{copy_nonoverlapping, with_exposed_provenance_mut};

use super::LatticeArray;
use crate::backend::Memory;
use crate::{Context, Element, Result};

struct OwnedMemory {
    address: usize,
    bytes: usize,
    _owner: Box<dyn Any + Send + Sync>,
}

impl Memory for OwnedMemory {
    fn address(&self) -> usize {
        self.address
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<()> {
        assert!(bytes.len() <= self.bytes);
        // SAFETY: the owner keeps that many bytes there.
        unsafe {
            copy_nonoverlapping(
                bytes.as_ptr(),
                with_exposed_provenance_mut(self.address),
                bytes.len(),
            )
        };
        Ok(())
    }

    fn download(&self, bytes: &mut [u8]) -> Result<()> {
        assert!(bytes.len() <= self.bytes);
        // SAFETY: as for an upload.
        unsafe {
            copy_nonoverlapping(
                with_exposed_provenance_mut(self.address),
                bytes.as_mut_ptr(),
                bytes.len(),
            )
        };
        Ok(())
    }
}

impl<T: Element> LatticeArray<T> {
    /// A plain array whose host copy is memory that `owner` holds, and frees when it is dropped.
    ///
    /// # Safety
    /// `first` points to `len` initialised elements, which stay in place when `owner` is moved and
    /// for as long as it lives. Nothing else uses them.
    pub unsafe fn from_owner(
        first: *mut T,
        len: usize,
        owner: impl Any + Send + Sync,
        context: &Context,
    ) -> Result<Self> {
        let address = first.expose_provenance();
        let memory = OwnedMemory { address, bytes: len * size_of::<T>(), _owner: Box::new(owner) };
        // SAFETY: the caller's promise.
        unsafe { Self::foreign(address, len, Some(Box::new(memory)), context.host_context()) }
    }
}
