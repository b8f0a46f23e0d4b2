//! Arrays that know which contexts hold a valid copy of them.

mod access;
mod borrowed;
mod copies;
mod foreign;
mod layout;
mod owned;
mod pages;
mod scalars;
mod sites;
mod view;

use std::fmt;
use std::marker::PhantomData;

use crate::kernel::{Out, Param, Table};
use crate::{Context, Element, Error, Kernel, Lanes, Primitive, Result, Site, Token, Value};
pub use access::{ReadAccess, Writable, WriteAccess};
pub use borrowed::BorrowedArray;
pub(crate) use copies::RawArray;
pub(crate) use layout::position;
pub use layout::{Interleaved, Layout, Packing, ROW_BYTES, Rows, row_sites};
pub use pages::{prefer_huge_pages, zeroed_vec};
pub use scalars::{DeviceScalar, DeviceScalars};
pub use sites::{HostSites, HostSitesMut};
pub(crate) use sites::{read_sites, write_sites};
pub use view::{Space, View, ViewMut};

/// One rank's array of `T`, with a copy on each context that has used it.
///
/// Data moves only when a context needs it and lacks it. Reading borrows the array shared and
/// leaves the other copies valid; writing borrows it exclusively and invalidates them.
#[repr(transparent)]
pub struct LatticeArray<T> {
    raw: RawArray,
    element: PhantomData<T>,
}

impl<T: Element> LatticeArray<T> {
    /// A plain array of `len` zeros on `context`.
    pub fn zeros(len: usize, context: &Context) -> Result<Self> {
        Self::with_layout(Layout::Plain { len }, context)
    }

    /// An array of zeros on `context`, in any layout.
    pub fn with_layout(layout: Layout, context: &Context) -> Result<Self> {
        Ok(Self { raw: RawArray::zeros::<T>(layout, context)?, element: PhantomData })
    }

    /// A plain array of these values, valid on `context`.
    pub fn from_slice(values: &[T], context: &Context) -> Result<Self> {
        let mut array = Self::zeros(values.len(), context.host_context())?;
        context.for_each_part(array.as_mut_slice()?, 1, |first, part| {
            part.copy_from_slice(&values[first..][..part.len()]);
        });
        array.raw.fetch(context)?;
        Ok(array)
    }

    /// The number of elements, without padding.
    pub fn len(&self) -> usize {
        self.layout().sites() * self.layout().elements()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The shape, and the order in memory.
    #[inline]
    pub fn layout(&self) -> Layout {
        self.raw.layout
    }

    /// Whether `context` has a valid copy.
    pub fn is_valid(&self, context: &Context) -> bool {
        self.raw.is_valid(context)
    }

    /// A context that has a valid copy: a device if there is one, and otherwise the host.
    pub fn valid_context(&self) -> Context {
        self.raw.valid_context().clone()
    }

    /// Brings the data to `context`, to be read there.
    pub fn read(&self, context: &Context) -> Result<ReadAccess<'_, T>> {
        ReadAccess::new(self, context)
    }

    /// Brings the data to `context`, to be read and changed there.
    pub fn write(&mut self, context: &Context) -> Result<WriteAccess<'_, T>> {
        WriteAccess::new(self, context)
    }

    /// Gives room on `context` to be overwritten, and moves no data.
    ///
    /// The room holds zeros or earlier contents of this array. The array keeps its values until
    /// the access is first used, so a call that refuses its arguments loses nothing.
    pub fn write_only(&mut self, context: &Context) -> Result<WriteAccess<'_, T>> {
        WriteAccess::write_only(self, context)
    }

    /// Starts to bring the data to `context`, and returns at once if the backend allows.
    ///
    /// The copy runs beside the kernels that are queued after it. Whatever uses or drops the array
    /// next waits for it, so the token may be ignored.
    pub fn prefetch(&self, context: &Context) -> Result<Token> {
        self.raw.prefetch(context)
    }

    /// Changes the length of a plain array, on a context where it is valid. New elements are zero,
    /// and the other contexts' copies are dropped.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        if len == self.plain_len()? {
            return Ok(());
        }
        let valid = self.valid_context();
        let context =
            if valid.computes_with(T::Primitive::TYPE) { &valid } else { valid.host_context() };
        let mut resized = Self::zeros(len, context)?;
        context.launch::<T, _>(&Extend, (&mut resized, &*self, self.len() as u64))?;
        *self = resized;
        Ok(())
    }

    /// The first `len` elements of a plain array, which keeps its room.
    pub(crate) fn truncated(mut self, len: usize) -> Result<Self> {
        let len = len.min(self.plain_len()?);
        self.raw.shrink::<T>(len).map(|()| self)
    }

    /// The elements of a plain array, on the host.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.plain_len()?;
        Ok(bytemuck::cast_slice(self.host_primitives()?))
    }

    /// The elements of a plain array, on the host, to change.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.plain_len()?;
        Ok(bytemuck::cast_slice_mut(self.host_primitives_mut()?))
    }

    /// A copy of the elements, site after site.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let (primitives, elements) = (self.host_primitives()?, self.layout().elements());
        self.raw.host().vec_from_parts(self.len(), elements, |first, part: &mut [T]| {
            let (part, components) = (bytemuck::cast_slice_mut(part), elements * T::COMPONENTS);
            read_sites(primitives, (self.layout(), components), first / elements, part);
        })
    }

    fn plain_len(&self) -> Result<usize> {
        match self.layout() {
            Layout::Plain { len } => Ok(len),
            other => Err(Error::shape("a plain array, which alone is a slice", other)),
        }
    }

    /// The numbers on the host as they lie in memory, with the padding of an AoSoA array.
    pub fn host_primitives(&self) -> Result<&[T::Primitive]> {
        let address = self.raw.fetch(self.raw.host())?;
        let len = self.raw.data_bytes / size_of::<T::Primitive>();
        // SAFETY: the host copy is initialised, valid and unchanged while `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), len) })
    }

    /// The same, to change.
    pub fn host_primitives_mut(&mut self) -> Result<&mut [T::Primitive]> {
        let host = self.raw.host();
        let address = self.raw.fetch(host)?;
        self.raw.commit(host);
        let len = self.raw.data_bytes / size_of::<T::Primitive>();
        // SAFETY: as in `host_primitives`, and the borrow is exclusive.
        Ok(unsafe {
            std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(address), len)
        })
    }

    /// An array that was made for elements `T`, as one of them.
    pub(crate) fn from_raw(raw: &RawArray) -> &Self {
        // SAFETY: the one wraps the other transparently.
        unsafe { &*std::ptr::from_ref(raw).cast() }
    }

    pub(crate) fn into_raw(self) -> RawArray {
        self.raw
    }

    #[inline]
    pub(crate) fn raw(&self) -> &RawArray {
        &self.raw
    }
}

impl<T: Element> fmt::Debug for LatticeArray<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LatticeArray<{}>({}, valid on {})", T::NAME, self.layout(), self.valid_context())
    }
}

/// Copies the first elements of a table, and makes the rest zero.
#[derive(Clone, PartialEq, Eq)]
struct Extend;

impl<T: Element> Kernel<T> for Extend {
    type Parameters = (Out<T, T::Packing>, Table<T>, Param<u64>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (new, old, kept): &Self::Parameters) {
        s.set(new, s.index().less(s.get(kept)).select(s.look_up(old, s.index()), Value::zero()));
    }
}
