//! Arrays that take over the user's memory, without a copy.

use std::any::Any;
use std::marker::PhantomData;

use super::{LatticeArray, RawArray};
use crate::backend::Memory;
use crate::{Context, Element, Result};

/// A `Vec` as the host copy of an array.
struct VecMemory<T> {
    values: Vec<T>,
    address: usize,
}

impl<T: Element> Memory for VecMemory<T> {
    fn address(&self) -> usize {
        self.address
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<()> {
        bytemuck::cast_slice_mut(&mut self.values)[..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn download(&self, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&bytemuck::cast_slice(&self.values)[..bytes.len()]);
        Ok(())
    }
}

impl<T: Element> LatticeArray<T> {
    /// A plain array whose host copy is this `Vec`. Nothing is copied until a device needs it.
    pub fn from_vec(mut values: Vec<T>, context: &Context) -> Result<Self> {
        let (address, len) = (values.as_mut_ptr().expose_provenance(), values.len());
        // SAFETY: the memory owns the elements, which do not move with it.
        unsafe {
            Self::foreign(
                address,
                len,
                Some(Box::new(VecMemory { values, address })),
                context.host_context(),
            )
        }
    }

    /// The elements, site after site. An array from [`from_vec`](Self::from_vec) that has not been
    /// resized gives its `Vec` back without a copy.
    pub fn into_vec(self) -> Result<Vec<T>> {
        if !self.raw.host_memory_is::<VecMemory<T>>() {
            return self.to_vec();
        }
        let memory = self
            .raw
            .into_host_memory()?
            .and_then(|memory| (memory as Box<dyn Any>).downcast::<VecMemory<T>>().ok());
        Ok(memory.expect("the host copy is a `Vec`").values)
    }

    /// A plain array whose copy on a device is the user's own memory, which it does not free.
    ///
    /// # Safety
    /// `address` is a pointer (for OpenCL, a buffer) to `len` initialised elements on `context`.
    /// It stays allocated until the array is dropped and the context's queued work is done. Until
    /// then, the user's code touches it only under a guard, and in the context's own queue.
    pub unsafe fn from_device_memory(
        address: usize,
        len: usize,
        context: &Context,
    ) -> Result<Self> {
        let bytes = super::Layout::Plain { len }.bytes::<T>().map(|_| len * size_of::<T>())?;
        // SAFETY: the caller's promise.
        unsafe {
            Self::foreign(address, len, Some(context.backend().wrap(address, bytes)?), context)
        }
    }

    /// # Safety
    /// As for [`RawArray::foreign`], but `len` may be 0.
    pub(super) unsafe fn foreign(
        address: usize,
        len: usize,
        owner: Option<Box<dyn Memory>>,
        context: &Context,
    ) -> Result<Self> {
        if len == 0 {
            return Self::zeros(0, context);
        }
        // SAFETY: the caller's promise.
        let raw = unsafe { RawArray::foreign::<T>(address, len, owner, context)? };
        Ok(Self { raw, element: PhantomData })
    }
}
