//! Allocations whose size a file decides, which fail with an error and never abort.

use bytemuck::Zeroable;
use relama_interface::backend::check_available;
use relama_interface::{Error, Result};

/// The longest vector that is filled in from a list of entries, whose size does not bound it.
pub const LONGEST_VECTOR: u128 = 1 << 32;

/// Appends `item`. The list grows with what has been read, not with what a header promises.
#[inline(always)]
pub fn push<T>(list: &mut Vec<T>, item: T) -> Result<()> {
    if list.len() == list.capacity() {
        grow(list)?;
    }
    list.push(item);
    Ok(())
}

#[cold]
fn grow<T>(list: &mut Vec<T>) -> Result<()> {
    let more = (list.len() / 2).max(1024);
    check_available(bytes::<T>(more as u64))?;
    list.try_reserve_exact(more).map_err(|_| exhausted::<T>((list.len() + more) as u64))
}

/// `length` zeros, whose pages the system provides only once they are written.
pub fn zeros<T: Zeroable>(length: u64) -> Result<Vec<T>> {
    check_available(bytes::<T>(length))?;
    let list = usize::try_from(length).ok().and_then(|n| bytemuck::try_zeroed_vec(n).ok());
    list.ok_or_else(|| exhausted::<T>(length))
}

/// An empty list that can take `length` items.
pub fn room<T>(length: u64) -> Result<Vec<T>> {
    check_available(bytes::<T>(length))?;
    let mut list = Vec::new();
    let reserved = usize::try_from(length).ok().and_then(|n| list.try_reserve_exact(n).ok());
    reserved.map(|()| list).ok_or_else(|| exhausted::<T>(length))
}

fn bytes<T>(length: u64) -> u128 {
    u128::from(length) * size_of::<T>() as u128
}

#[cold]
fn exhausted<T>(length: u64) -> Error {
    Error::OutOfMemory { context: "host".into(), bytes: bytes::<T>(length) }
}
