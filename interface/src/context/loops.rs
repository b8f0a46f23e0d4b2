//! Plain loops on the host's threads.

use std::ops::Range;

use bytemuck::Zeroable;

use super::Context;
use crate::Result;
use crate::array::zeroed_vec;

/// The bytes that a thread streams through at a time.
const PART_BYTES: usize = 128 << 10;

impl Context {
    /// Calls `task` with the number and the contents of each chunk of `data`, on the threads of
    /// the host context. A `chunk_len` of 0 counts as 1.
    pub fn for_each_chunk<T: Send>(
        &self,
        data: &mut [T],
        chunk_len: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        self.chunks_costing(data, chunk_len.max(1), usize::MAX, task);
    }

    /// The same for a task that is about as quick as a copy. It is given the position of a part of
    /// `data`, and that part. Parts start on multiples of `unit`, which is not 0.
    pub fn for_each_part<T: Send>(
        &self,
        data: &mut [T],
        unit: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let len = PART_BYTES.div_ceil(size_of::<T>().max(1)).next_multiple_of(unit);
        self.chunks_costing(data, len, 2 * size_of_val(data), |chunk, part| {
            task(chunk * len, part)
        });
    }

    /// A list of `len` elements, whose parts `fill` sets as in [`Self::for_each_part`].
    pub fn vec_from_parts<T: Zeroable + Send>(
        &self,
        len: usize,
        unit: usize,
        fill: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let mut list = zeroed_vec(len)?;
        self.for_each_part(&mut list, unit, fill);
        Ok(list)
    }

    /// What `task` gives for each range of `step` indexes below `len`, in their order.
    pub fn map_ranges<R: Send>(
        &self,
        len: usize,
        step: usize,
        task: impl Fn(Range<usize>) -> R + Sync,
    ) -> impl Iterator<Item = R> {
        let step = step.max(1);
        let mut results = Vec::from_iter((0..len.div_ceil(step)).map(|_| None));
        self.for_each_chunk(&mut results, 1, |k, result| {
            result[0] = Some(task(k * step..len.min((k + 1) * step)));
        });
        results.into_iter().flatten()
    }

    /// Calls `task` with each index below `count`, on all threads if that repays its `cost`.
    pub(crate) fn for_each_costing(
        &self,
        count: usize,
        cost: usize,
        task: &(dyn Fn(usize) + Sync),
    ) {
        if !self.host_backend().share(count, cost, task) {
            (0..count).for_each(task);
        }
    }

    fn chunks_costing<T: Send>(
        &self,
        data: &mut [T],
        chunk_len: usize,
        cost: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let (address, len) = (data.as_mut_ptr().expose_provenance(), data.len());
        self.for_each_costing(len.div_ceil(chunk_len), cost, &|chunk| {
            let first = chunk * chunk_len;
            let start = std::ptr::with_exposed_provenance_mut::<T>(address).wrapping_add(first);
            // SAFETY: the chunks lie apart inside `data`, and each is visited once.
            task(chunk, unsafe {
                std::slice::from_raw_parts_mut(start, chunk_len.min(len - first))
            });
        });
    }
}
