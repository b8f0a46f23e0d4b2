//! Guards that hold an array on one context.
//!
//! They do nothing when dropped: the borrow is the whole protocol, so forgetting one is harmless.

use super::copies::CopyId;
use super::{LatticeArray, Layout};
use crate::{Context, Element, Error, Result};

/// An array that is valid on a context, and cannot change.
#[derive(Debug)]
pub struct ReadAccess<'a, T: Element> {
    array: &'a LatticeArray<T>,
    copy: CopyId,
    address: usize,
}

/// An array that may be changed on a context, and that nothing else can use.
#[derive(Debug)]
pub struct WriteAccess<'a, T: Element> {
    array: &'a mut LatticeArray<T>,
    copy: CopyId,
    /// That of the array when the guard was made. A kernel may since have written it elsewhere.
    version: u64,
}

/// An array that gives write guards: a [`LatticeArray`], or a [`BorrowedArray`](super::BorrowedArray).
pub trait Writable<T: Element> {
    /// See [`LatticeArray::write`].
    fn write(&mut self, context: &Context) -> Result<WriteAccess<'_, T>>;

    /// See [`LatticeArray::write_only`].
    fn write_only(&mut self, context: &Context) -> Result<WriteAccess<'_, T>>;
}

impl<T: Element> Writable<T> for LatticeArray<T> {
    #[inline]
    fn write(&mut self, context: &Context) -> Result<WriteAccess<'_, T>> {
        WriteAccess::new(self, context)
    }

    #[inline]
    fn write_only(&mut self, context: &Context) -> Result<WriteAccess<'_, T>> {
        WriteAccess::write_only(self, context)
    }
}

fn check_host(context: &Context) -> Result<()> {
    context.host_context().check_access(context)
}

impl<'a, T: Element> ReadAccess<'a, T> {
    #[inline]
    pub(super) fn new(array: &'a LatticeArray<T>, context: &Context) -> Result<Self> {
        let address = array.raw.fetch(context)?;
        Ok(Self { copy: array.raw.copy_id(context), array, address })
    }

    /// The context that holds the data. All host contexts share one copy, so it may be any of them.
    #[inline]
    pub fn context(&self) -> &Context {
        self.array.raw.holder(self.copy)
    }

    /// The array's shape.
    pub fn layout(&self) -> Layout {
        self.array.layout()
    }

    /// The array itself.
    pub fn array(&self) -> &'a LatticeArray<T> {
        self.array
    }

    /// The pointer or handle of the data on the context, good while this guard lives.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The elements. Only a host guard of a plain array has them.
    pub fn as_slice(&self) -> Result<&'a [T]> {
        check_host(self.context())?;
        self.array.as_slice()
    }
}

impl<'a, T: Element> WriteAccess<'a, T> {
    #[inline]
    pub(super) fn new(array: &'a mut LatticeArray<T>, context: &Context) -> Result<Self> {
        array.raw.fetch(context)?;
        array.raw.commit(context);
        Ok(Self { copy: array.raw.copy_id(context), version: array.raw.version(), array })
    }

    #[inline]
    pub(super) fn write_only(array: &'a mut LatticeArray<T>, context: &Context) -> Result<Self> {
        array.raw.reserve(context)?;
        Ok(Self { copy: array.raw.copy_id(context), version: array.raw.version(), array })
    }

    /// The context that holds the data. All host contexts share one copy, so it may be any of them.
    #[inline]
    pub fn context(&self) -> &Context {
        self.array.raw.holder(self.copy)
    }

    /// The array's shape.
    pub fn layout(&self) -> Layout {
        self.array.layout()
    }

    /// The pointer or handle of the data on the context, good while this guard lives. From now
    /// on that copy is the only valid one.
    pub fn address(&mut self) -> Result<usize> {
        let (raw, context) = (&self.array.raw, self.context());
        let is_written = raw.version() != self.version;
        let address = if is_written { raw.fetch(context) } else { raw.reserve(context) }?;
        raw.commit(context);
        Ok(address)
    }

    /// The elements. Only a host guard of a plain array has them.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        check_host(self.context())?;
        self.array.plain_len()?;
        self.as_mut_primitives().map(bytemuck::cast_slice_mut)
    }

    /// The numbers of a host guard, as they lie in memory.
    pub(crate) fn as_mut_primitives(&mut self) -> Result<&mut [T::Primitive]> {
        self.address()?;
        self.array.host_primitives_mut()
    }

    /// The array, which stays private so that nobody can replace it under the guard.
    #[inline]
    pub(crate) fn array_mut(&mut self) -> &mut LatticeArray<T> {
        self.array
    }
}

impl Context {
    /// Fails unless a guard on `other` holds data in this context's memory.
    #[inline]
    pub(crate) fn check_access(&self, other: &Context) -> Result<()> {
        if self.shares_memory(other) {
            return Ok(());
        }
        Err(Error::WrongContext { expected: self.to_string(), found: other.to_string() })
    }
}
