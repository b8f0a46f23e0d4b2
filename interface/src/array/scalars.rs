//! Scalars that stay on a context between kernels.

use std::cell::Cell;
use std::marker::PhantomData;

use super::{LatticeArray, RawArray};
use crate::{Context, Element, Error, Result};

/// A few numbers that reductions write and later kernels read, without the host waiting.
///
/// They behave like [`Cell`]s: one launch may read some and write others, or even the same one.
/// Reading one on the host fetches them all in a single transfer.
#[derive(Debug)]
pub struct DeviceScalars<T: Element> {
    array: LatticeArray<T>,
    /// Launches write through `&self`, so only one thread may hold references.
    not_sync: PhantomData<Cell<T>>,
}

/// One of a set of [`DeviceScalars`].
#[derive(Clone, Copy, Debug)]
pub struct DeviceScalar<'a, T: Element> {
    scalars: &'a DeviceScalars<T>,
    index: usize,
}

impl<T: Element> DeviceScalars<T> {
    /// `count` zeros on `context`.
    pub fn zeros(count: usize, context: &Context) -> Result<Self> {
        Ok(Self { array: LatticeArray::zeros(count, context)?, not_sync: PhantomData })
    }

    /// The scalar at `index`. An index past the end is an error when the scalar is used.
    #[inline]
    pub fn at(&self, index: usize) -> DeviceScalar<'_, T> {
        DeviceScalar { scalars: self, index }
    }
}

impl<'a, T: Element> DeviceScalar<'a, T> {
    /// The value. On a device this waits for the kernels that are queued.
    pub fn get(self) -> Result<T> {
        self.locate()?;
        Ok(self.scalars.array.as_slice()?[self.index])
    }

    /// Changes the value from the host.
    pub fn set(self, value: T) -> Result<()> {
        let (array, _) = self.locate()?;
        let address = array.fetch(array.host())?;
        array.commit(array.host());
        // SAFETY: the index is in the array, of which no slice is held, on this thread or any other.
        unsafe { std::ptr::with_exposed_provenance_mut::<T>(address).add(self.index).write(value) };
        Ok(())
    }

    /// The array, and the index of this scalar's first primitive in it.
    #[inline]
    pub(crate) fn locate(self) -> Result<(&'a RawArray, usize)> {
        let (array, index) = (&self.scalars.array, self.index);
        if index >= array.len() {
            return Err(Error::invalid(format_args!(
                "there is no scalar {index} among {}",
                array.len()
            )));
        }
        Ok((array.raw(), index * T::COMPONENTS))
    }
}
