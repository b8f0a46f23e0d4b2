//! The copies of an array, one for each memory space, and which of them are valid.

use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};

use super::Layout;
use crate::backend::Memory;
use crate::{Context, Element, Result};

struct Copy {
    memory: Box<dyn Memory>,
    address: usize,
    context: Context,
    valid: bool,
}

/// An array without its element type.
///
/// At least one copy is always valid. Memory is freed only with the array, and a transfer only
/// writes to a copy that is not valid, so an address stays good for as long as a borrow lasts.
/// Callers of [`commit`](Self::commit) must have the array to themselves.
pub(crate) struct RawArray {
    pub layout: Layout,
    pub bytes: usize,
    copies: Mutex<SmallVec<[Copy; 2]>>,
}

impl RawArray {
    pub fn zeros<T: Element>(layout: Layout, context: &Context) -> Result<Self> {
        let bytes = layout.bytes::<T>()?;
        let copy = Copy { valid: true, ..Copy::allocate(bytes, context)? };
        Ok(Self { layout, bytes, copies: Mutex::new(smallvec![copy]) })
    }

    pub fn is_valid(&self, context: &Context) -> bool {
        self.copies.lock().iter().any(|copy| copy.valid && copy.context.shares_memory(context))
    }

    /// A context with a valid copy: a device if there is one.
    pub fn valid_context(&self) -> Context {
        let copies = self.copies.lock();
        let valid = copies.iter().filter(|copy| copy.valid);
        let best = valid.min_by_key(|copy| copy.context.is_host());
        best.expect("an array always has a valid copy").context.clone()
    }

    /// The host context behind this array's copies.
    pub fn host(&self) -> Context {
        self.valid_context().host_context().clone()
    }

    /// The address of the copy on `context`, which may be stale.
    pub fn reserve(&self, context: &Context) -> Result<usize> {
        let mut copies = self.copies.lock();
        let index = self.find_or_allocate(&mut copies, context)?;
        Ok(copies[index].address)
    }

    /// The address of the copy on `context`, brought up to date.
    #[inline]
    pub fn fetch(&self, context: &Context) -> Result<usize> {
        let mut copies = self.copies.lock();
        let index = self.find_or_allocate(&mut copies, context)?;
        if !copies[index].valid {
            self.transfer(&mut copies, index)?;
        }
        Ok(copies[index].address)
    }

    /// Makes the copy on `context`, which has been reserved, the only valid one.
    #[inline]
    pub fn commit(&self, context: &Context) {
        for copy in self.copies.lock().iter_mut() {
            copy.valid = copy.context.shares_memory(context);
            if copy.valid && copy.context != *context {
                // Host contexts share one copy, which remembers the last to write.
                copy.context = context.clone();
            }
        }
    }

    #[inline]
    fn find_or_allocate(
        &self,
        copies: &mut SmallVec<[Copy; 2]>,
        context: &Context,
    ) -> Result<usize> {
        if let Some(index) = copies.iter().position(|copy| copy.context.shares_memory(context)) {
            return Ok(index);
        }
        copies.push(Copy::allocate(self.bytes, context)?);
        Ok(copies.len() - 1)
    }

    /// Updates one copy. Data between two devices passes through the host copy.
    #[cold]
    fn transfer(&self, copies: &mut SmallVec<[Copy; 2]>, target: usize) -> Result<()> {
        let host_context = copies[target].context.host_context().clone();
        let host = self.find_or_allocate(copies, &host_context)?;
        let pointer = std::ptr::with_exposed_provenance_mut::<u8>(copies[host].address);
        if !copies[host].valid {
            let source = copies.iter().find(|copy| copy.valid);
            let source = source.expect("an array always has a valid copy");
            // SAFETY: the host copy has `bytes` bytes, and nobody holds a slice of a stale copy.
            source
                .memory
                .download(unsafe { std::slice::from_raw_parts_mut(pointer, self.bytes) })?;
            source.context.counters().count_download(self.bytes);
            copies[host].valid = true;
        }
        if target != host {
            // SAFETY: the host copy has `bytes` bytes, and nobody writes to a borrowed array.
            copies[target]
                .memory
                .upload(unsafe { std::slice::from_raw_parts(pointer, self.bytes) })?;
            copies[target].context.counters().count_upload(self.bytes);
            copies[target].valid = true;
        }
        Ok(())
    }
}

impl Copy {
    #[cold]
    fn allocate(bytes: usize, context: &Context) -> Result<Self> {
        let memory = context.allocate(bytes)?;
        Ok(Self { address: memory.address(), memory, context: context.clone(), valid: false })
    }
}
