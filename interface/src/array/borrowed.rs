//! Arrays over the user's slices, without a copy.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{LatticeArray, Packing, Writable, WriteAccess};
use crate::kernel::{Argument, Bindings, In, Sites};
use crate::{Context, Element, Result};

/// A plain array whose host copy is a slice. The flag says whether it may be written.
///
/// It derefs to a [`LatticeArray`] for reading. What a device writes reaches the slice in
/// [`finish`](Self::finish), or when this is dropped.
#[derive(Debug)]
pub struct BorrowedArray<'a, T: Element, const MUTABLE: bool> {
    /// Never lent by `&mut`, or it could be swapped out and outlive the slice.
    array: LatticeArray<T>,
    slice: PhantomData<&'a mut [T]>,
}

impl<'a, T: Element> BorrowedArray<'a, T, false> {
    /// An array that reads `values`.
    pub fn new(values: &'a [T], context: &Context) -> Result<Self> {
        // SAFETY: the slice outlives this. With no write guards, its copy is never stale, and so is
        // never written.
        let array = unsafe {
            LatticeArray::foreign(
                values.as_ptr().expose_provenance(),
                values.len(),
                None,
                context.host_context(),
            )?
        };
        Ok(Self { array, slice: PhantomData })
    }
}

impl<'a, T: Element> BorrowedArray<'a, T, true> {
    /// An array that reads and writes `values`.
    pub fn new_mut(values: &'a mut [T], context: &Context) -> Result<Self> {
        let (address, len) = (values.as_mut_ptr().expose_provenance(), values.len());
        // SAFETY: the slice outlives this, and is borrowed exclusively.
        let array = unsafe { LatticeArray::foreign(address, len, None, context.host_context())? };
        Ok(Self { array, slice: PhantomData })
    }

    /// Brings the slice up to date. Dropping does so too, but cannot report a failure.
    pub fn finish(self) -> Result<()> {
        self.array.as_slice().map(drop)
    }
}

impl<T: Element, const MUTABLE: bool> Deref for BorrowedArray<'_, T, MUTABLE> {
    type Target = LatticeArray<T>;

    fn deref(&self) -> &LatticeArray<T> {
        &self.array
    }
}

impl<T: Element, const MUTABLE: bool> Drop for BorrowedArray<'_, T, MUTABLE> {
    fn drop(&mut self) {
        if let Err(error) = self.array.as_slice() {
            tracing::error!("a slice was not brought up to date: {error}");
        }
    }
}

impl<T: Element> Writable<T> for BorrowedArray<'_, T, true> {
    fn write(&mut self, context: &Context) -> Result<WriteAccess<'_, T>> {
        self.array.write(context)
    }

    fn write_only(&mut self, context: &Context) -> Result<WriteAccess<'_, T>> {
        self.array.write_only(context)
    }
}

impl<T: Element, P: Packing, const MUTABLE: bool> Argument<In<T, P>>
    for &BorrowedArray<'_, T, MUTABLE>
{
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Argument::<In<T, P>>::declare(&self.array, bindings)
    }
}

impl<T: Element, P: Packing, const READ: bool> Argument<Sites<T, P, READ, true>>
    for &mut BorrowedArray<'_, T, true>
{
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Argument::<Sites<T, P, READ, true>>::declare(&mut self.array, bindings)
    }
}
