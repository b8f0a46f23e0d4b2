//! Allocations whose size a file decides, which fail with an error and never abort.

use bytemuck::Zeroable;
use relama_interface::array::{prefer_huge_pages, zeroed_vec};
use relama_interface::backend::check_available;
use relama_interface::{Error, Result};

/// The longest vector that is filled in from a list of entries, whose size does not bound it.
pub const LONGEST_VECTOR: u128 = 1 << 32;

/// Appends `item`. The list grows with what has been read, not with what a header promises.
#[inline(always)]
pub fn push<T>(list: &mut Vec<T>, item: T) -> Result<()> {
    if list.len() == list.capacity() {
        reserve(list, (list.len() / 2).max(1024))?;
    }
    list.push(item);
    Ok(())
}

/// Makes room for `more` items.
pub fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    check_available(bytes::<T>(more as u64))?;
    list.try_reserve_exact(more)
        .map_err(|_| exhausted::<T>((list.len() as u64).saturating_add(more as u64)))?;
    prefer_huge_pages(list);
    Ok(())
}

/// `length` zeros, whose pages the system provides only once they are written.
pub fn zeros<T: Zeroable>(length: u64) -> Result<Vec<T>> {
    zeroed_vec(length.try_into().map_err(|_| exhausted::<T>(length))?)
}

/// An empty list that can take `length` items.
pub fn room<T>(length: u64) -> Result<Vec<T>> {
    let mut list = Vec::new();
    reserve(&mut list, length.try_into().map_err(|_| exhausted::<T>(length))?).map(|()| list)
}

fn bytes<T>(length: u64) -> u128 {
    u128::from(length) * size_of::<T>() as u128
}

#[cold]
fn exhausted<T>(length: u64) -> Error {
    Error::OutOfMemory { context: "host".into(), bytes: bytes::<T>(length) }
}
