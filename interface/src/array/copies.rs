//! The copies of an array, one for each memory space, and which of them are valid.

use std::any::Any;
use std::ptr::{slice_from_raw_parts_mut, with_exposed_provenance_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use super::Layout;
use crate::backend::{Event, Memory};
use crate::list::List;
use crate::ranks::GhostCache;
use crate::timers::{Work, timed};
use crate::{Context, Element, Result, Token};

struct Replica {
    /// Locked during a transfer. It is `None` for a borrowed slice, and while the array is dropped.
    memory: Mutex<Option<Box<dyn Memory>>>,
    address: usize,
    context: Context,
    /// A copy counts as valid from the start of its prefetch.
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
    /// The size of a copy that the library allocates: whole groups.
    padded_bytes: usize,
    /// The bytes that hold data, and that a transfer moves.
    pub data_bytes: usize,
    /// Whether the host copy is the user's, and so may end with the data.
    pub is_unpadded: bool,
    /// Whether the host copy may be gone before the array is, if the array is forgotten.
    is_borrowed: bool,
    copies: List<Replica>,
    /// The prefetches that may still be running, each with its device.
    in_flight: Mutex<Vec<(Context, Arc<dyn Event>)>>,
    any_in_flight: AtomicBool,
    /// Counts the writes, so that a halo can tell whether it is stale.
    version: AtomicU64,
    pub ghosts: GhostCache,
}

impl RawArray {
    pub fn zeros<T: Element>(layout: Layout, context: &Context) -> Result<Self> {
        let array = Self::without_copies::<T>(layout)?;
        array.copy_on(context)?.set_valid(true);
        Ok(array)
    }

    /// Zeros in [shareable](crate::backend::Backend::allocate_shareable) memory, if there is such.
    pub fn shareable<T: Element>(layout: Layout, context: &Context) -> Result<Option<Self>> {
        let array = Self::without_copies::<T>(layout)?;
        let Some(memory) = context.backend().allocate_shareable(array.padded_bytes)? else {
            return Ok(None);
        };
        array.with_first_copy(memory.address(), Some(memory), context).map(Some)
    }

    /// A plain array whose first copy is the user's `len` elements at `address`. `owner` keeps them
    /// alive; a borrowed slice has none.
    ///
    /// # Safety
    /// The elements are there, on `context`, and `len` is not 0.
    pub unsafe fn foreign<T: Element>(
        address: usize,
        len: usize,
        owner: Option<Box<dyn Memory>>,
        context: &Context,
    ) -> Result<Self> {
        let mut array = Self::without_copies::<T>(Layout::Plain { len })?;
        array.is_unpadded = context.is_host() && array.data_bytes < array.padded_bytes;
        array.is_borrowed = owner.is_none();
        array.with_first_copy(address, owner, context)
    }

    fn with_first_copy(
        self,
        address: usize,
        memory: Option<Box<dyn Memory>>,
        context: &Context,
    ) -> Result<Self> {
        let copy = Replica {
            memory: Mutex::new(memory),
            address,
            context: context.clone(),
            valid: AtomicBool::new(true),
        };
        self.copies.find_or_push(|_| true, || Ok::<_, crate::Error>(copy))?;
        Ok(self)
    }

    fn without_copies<T: Element>(layout: Layout) -> Result<Self> {
        let padded_bytes = layout.bytes::<T>()?;
        Ok(Self {
            layout,
            padded_bytes,
            data_bytes: if let Layout::Plain { len } = layout {
                len * size_of::<T>()
            } else {
                padded_bytes
            },
            is_unpadded: false,
            is_borrowed: false,
            copies: List::default(),
            in_flight: Mutex::default(),
            any_in_flight: AtomicBool::new(false),
            version: AtomicU64::new(0),
            ghosts: GhostCache::default(),
        })
    }

    /// Makes a plain array shorter.
    pub fn shrink<T: Element>(&mut self, len: usize) -> Result<()> {
        let shorter = Self::without_copies::<T>(Layout::Plain { len })?;
        (self.layout, self.padded_bytes, self.data_bytes) =
            (shorter.layout, shorter.padded_bytes, shorter.data_bytes);
        Ok(())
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
        let address = self.copy_on(context)?.address;
        self.settle(context).map(|()| address)
    }

    /// The address of the copy on `context`, brought up to date.
    #[inline]
    pub fn fetch(&self, context: &Context) -> Result<usize> {
        let copy = self.copy_on(context)?;
        if !copy.is_valid() {
            self.update(copy, false)?;
        }
        self.settle(context).map(|()| copy.address)
    }

    /// Starts to bring the copy on `context` up to date.
    pub fn prefetch(&self, context: &Context) -> Result<Token> {
        let copy = self.copy_on(context)?;
        if !copy.is_valid() {
            self.update(copy, !self.is_borrowed)?;
        }
        let in_flight = self.in_flight.lock();
        let concerns = |device: &Context| context.is_host() || device == context;
        Ok(Token::new(
            in_flight.iter().rfind(|(device, _)| concerns(device)).map(|(_, event)| event.clone()),
        ))
    }

    /// Makes the copy on `context`, which has been reserved, the only valid one.
    #[inline]
    pub fn commit(&self, context: &Context) {
        self.version.store(self.version() + 1, Ordering::Relaxed);
        self.copies.iter().for_each(|copy| copy.set_valid(copy.context.shares_memory(context)));
    }

    #[inline]
    pub fn version(&self) -> u64 {
        self.version.load(Ordering::Relaxed)
    }

    /// Whether there is a host copy, and its memory is an `M`.
    pub fn host_memory_is<M: Memory>(&self) -> bool {
        let mut on_host = self.copies.iter().filter(|copy| copy.context.is_host());
        on_host.any(|copy| {
            copy.memory.lock().as_deref().is_some_and(|memory| (memory as &dyn Any).is::<M>())
        })
    }

    /// Drops everything but the memory of the host copy, which is brought up to date.
    pub fn into_host_memory(self) -> Result<Option<Box<dyn Memory>>> {
        self.fetch(self.host())?;
        Ok(self.copy_on(self.host())?.memory.lock().take())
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
            None => {
                self.copies.find_or_push(is_there, || Replica::allocate(self.padded_bytes, context))
            }
        }
    }

    /// Keeps work on `context` from overtaking a prefetch. A device's own prefetch is ordered in its
    /// queue; the host waits for any other.
    #[inline]
    fn settle(&self, context: &Context) -> Result<()> {
        if self.any_in_flight.load(Ordering::Acquire) {
            self.settle_in_flight(context)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn settle_in_flight(&self, context: &Context) -> Result<()> {
        let mut in_flight = self.in_flight.lock();
        for index in (0..in_flight.len()).rev() {
            let (device, event) = &in_flight[index];
            if device == context && !event.is_done()? {
                event.order_later_work()?;
            } else {
                event.wait()?;
                in_flight.remove(index);
            }
        }
        self.any_in_flight.store(!in_flight.is_empty(), Ordering::Release);
        Ok(())
    }

    /// Makes one copy valid, or starts to. Data between two devices passes through the host copy.
    #[cold]
    fn update(&self, target: &Replica, is_prefetch: bool) -> Result<()> {
        // A device copy is updated only once the host copy is valid, and the host copy only from a
        // device copy that is valid, so no two threads can wait for each other's lock.
        let is_upload = !target.context.is_host();
        let host = if is_upload {
            self.fetch(target.context.host_context())?
        } else {
            self.reserve(&target.context)?
        };
        let mut target_memory = target.memory.lock();
        if target.is_valid() || self.data_bytes == 0 {
            target.set_valid(true);
            return Ok(());
        }
        let device = if is_upload { target } else { self.valid_copy() };
        let mut source_memory = (!is_upload).then(|| device.memory.lock());
        let memory = source_memory
            .as_mut()
            .unwrap_or(&mut target_memory)
            .as_mut()
            .expect("a device copy has memory");
        let host =
            slice_from_raw_parts_mut(with_exposed_provenance_mut::<u8>(host), self.data_bytes);

        let (name, work) = (
            if is_upload { "upload" } else { "download" },
            Work { bytes: self.data_bytes as u64, flops: 0 },
        );
        // SAFETY: the host copy has that many bytes. Nobody writes to a borrowed array, and nobody
        // holds a slice of a stale copy. A prefetch is settled before any later use of the array,
        // and before it is dropped, when the devices' memory goes first.
        let event = timed(&device.context, format_args!("{name}"), work, || unsafe {
            match (is_upload, is_prefetch) {
                (true, true) => memory.start_upload(host),
                (false, true) => memory.start_download(host),
                (true, false) => memory.upload(&*host).map(|()| None),
                (false, false) => memory.download(&mut *host).map(|()| None),
            }
        })?;
        if let Some(event) = event {
            let mut in_flight = self.in_flight.lock();
            in_flight.push((device.context.clone(), event.into()));
            self.any_in_flight.store(true, Ordering::Release);
        }
        let counters = device.context.counters();
        if is_upload {
            counters.count_upload(self.data_bytes)
        } else {
            counters.count_download(self.data_bytes)
        }
        target.set_valid(true);
        Ok(())
    }
}

impl Drop for RawArray {
    fn drop(&mut self) {
        for (_, event) in self.in_flight.get_mut().drain(..) {
            // A device that cannot finish a transfer is lost, and writes nothing more.
            let _ = event.wait();
        }
        // A device may have pinned the host copy.
        self.copies
            .iter()
            .filter(|copy| !copy.context.is_host())
            .for_each(|copy| drop(copy.memory.lock().take()));
    }
}

impl Replica {
    #[cold]
    fn allocate(bytes: usize, context: &Context) -> Result<Self> {
        let memory = context.allocate(bytes)?;
        let address = memory.address();
        Ok(Self {
            memory: Mutex::new(Some(memory)),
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
