//! The copies of an array, one for each memory space, and which of them are valid.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::Layout;
use crate::backend::Memory;
use crate::list::List;
use crate::{Context, Element, Result};

struct Replica {
    /// Locked during a transfer.
    memory: Mutex<Box<dyn Memory>>,
    address: usize,
    context: Context,
    valid: AtomicBool,
}

/// One of an array's copies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CopyId(usize);

/// An array without its element type.
///
/// At least one copy is always valid. Memory is freed only with the array, and a transfer only
/// writes to a copy that is not valid, so an address stays good for as long as a borrow lasts.
/// Callers of [`commit`](Self::commit) must have the array to themselves.
pub(crate) struct RawArray {
    pub layout: Layout,
    pub bytes: usize,
    copies: List<Replica>,
}

impl RawArray {
    pub fn zeros<T: Element>(layout: Layout, context: &Context) -> Result<Self> {
        let array = Self { layout, bytes: layout.bytes::<T>()?, copies: List::default() };
        array.copy_on(context)?.set_valid(true);
        Ok(array)
    }

    pub fn is_valid(&self, context: &Context) -> bool {
        self.copies.iter().any(|copy| copy.is_valid() && copy.context.shares_memory(context))
    }

    /// A context with a valid copy: a device if there is one.
    #[inline]
    pub fn valid_context(&self) -> &Context {
        &self.valid_copy().context
    }

    /// The host context behind this array's copies.
    #[inline]
    pub fn host(&self) -> &Context {
        self.valid_context().host_context()
    }

    /// The context that allocated a copy.
    #[inline]
    pub fn holder(&self, copy: CopyId) -> &Context {
        &self.copies.iter().nth(copy.0).expect("copies are never removed").context
    }

    /// The copy that `context` uses, which has been reserved.
    #[inline]
    pub fn copy_id(&self, context: &Context) -> CopyId {
        CopyId(self.copies.iter().take_while(|copy| !copy.context.shares_memory(context)).count())
    }

    /// The address of the copy on `context`, which may be stale.
    #[inline]
    pub fn reserve(&self, context: &Context) -> Result<usize> {
        Ok(self.copy_on(context)?.address)
    }

    /// The address of the copy on `context`, brought up to date.
    #[inline]
    pub fn fetch(&self, context: &Context) -> Result<usize> {
        let copy = self.copy_on(context)?;
        if !copy.is_valid() {
            self.update(copy)?;
        }
        Ok(copy.address)
    }

    /// Makes the copy on `context`, which has been reserved, the only valid one.
    #[inline]
    pub fn commit(&self, context: &Context) {
        self.copies.iter().for_each(|copy| copy.set_valid(copy.context.shares_memory(context)));
    }

    #[inline]
    fn valid_copy(&self) -> &Replica {
        let valid = self.copies.iter().filter(|copy| copy.is_valid());
        valid.min_by_key(|copy| copy.context.is_host()).expect("an array always has a valid copy")
    }

    #[inline]
    fn copy_on(&self, context: &Context) -> Result<&Replica> {
        let is_there = |copy: &Replica| copy.context.shares_memory(context);
        match self.copies.iter().find(|copy| is_there(copy)) {
            Some(copy) => Ok(copy),
            None => self.copies.find_or_push(is_there, || Replica::allocate(self.bytes, context)),
        }
    }

    /// Makes one copy valid. Data between two devices passes through the host copy.
    #[cold]
    fn update(&self, target: &Replica) -> Result<()> {
        // A device copy is updated only once the host copy is valid, and the host copy only from a
        // device copy that is valid, so no two threads can wait for each other's lock.
        let host = if target.context.is_host() {
            None
        } else {
            Some(self.fetch(target.context.host_context())?)
        };
        let mut memory = target.memory.lock();
        if target.is_valid() {
            return Ok(());
        }
        if let Some(host) = host {
            // SAFETY: the host copy has `bytes` bytes, and nobody writes to a borrowed array.
            memory.upload(unsafe {
                std::slice::from_raw_parts(std::ptr::with_exposed_provenance(host), self.bytes)
            })?;
            target.context.counters().count_upload(self.bytes);
        } else {
            let (source, pointer) =
                (self.valid_copy(), std::ptr::with_exposed_provenance_mut(target.address));
            // SAFETY: the host copy has `bytes` bytes, and nobody holds a slice of a stale copy.
            source
                .memory
                .lock()
                .download(unsafe { std::slice::from_raw_parts_mut(pointer, self.bytes) })?;
            source.context.counters().count_download(self.bytes);
        }
        target.set_valid(true);
        Ok(())
    }
}

impl Replica {
    #[cold]
    fn allocate(bytes: usize, context: &Context) -> Result<Self> {
        let memory = context.allocate(bytes)?;
        let address = memory.address();
        Ok(Self {
            memory: Mutex::new(memory),
            address,
            context: context.clone(),
            valid: AtomicBool::new(false),
        })
    }

    #[inline]
    fn is_valid(&self) -> bool {
        self.valid.load(Ordering::Acquire)
    }

    #[inline]
    fn set_valid(&self, valid: bool) {
        self.valid.store(valid, Ordering::Release);
    }
}
