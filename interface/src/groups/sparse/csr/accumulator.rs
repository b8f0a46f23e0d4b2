//! A sum of sparse rows (Gustavson, 1978), in a hash table that stays in the cache.

use super::CsrView;
use crate::Scalar;

/// No matrix has this column.
const EMPTY: u32 = u32::MAX;
/// The table has this many slots for each column in it, so that few meet.
const SPARE: usize = 8;

/// One sparse row while terms are added to it. Its room follows the longest row so far.
#[derive(Clone, Debug)]
pub struct RowAccumulator<T> {
    /// A column and its sum, or [`EMPTY`] and zero. Their number is a power of two.
    slots: Vec<(u32, T)>,
    /// The slots that are taken, in the first `len`.
    used: Vec<u32>,
    len: usize,
}

impl<T: Scalar> Default for RowAccumulator<T> {
    fn default() -> Self {
        Self::with_slots(256)
    }
}

/// The slot that has a column, or else the empty one where it belongs.
#[inline(always)]
fn find<T>(slots: &[(u32, T)], column: u32) -> usize {
    let mask = slots.len() - 1;
    let mut slot = (u64::from(column).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & mask;
    // One test, since whether a column is new cannot be predicted.
    while (slots[slot].0 ^ column).min(!slots[slot].0) != 0 {
        slot = (slot + 1) & mask;
    }
    slot
}

/// Adds terms to a table that has `len` columns and room for theirs. Gives its new length.
#[inline(always)]
fn add<T: Scalar>(
    slots: &mut [(u32, T)],
    used: &mut [u32],
    mut len: usize,
    terms: impl Iterator<Item = (u32, T)>,
) -> usize {
    for (column, term) in terms {
        let slot = find(slots, column);
        let (old, sum) = slots[slot];
        slots[slot] = (column, sum + term);
        used[len] = slot as u32;
        len += usize::from(old == EMPTY);
    }
    len
}

impl<T: Scalar> RowAccumulator<T> {
    fn with_slots(count: usize) -> Self {
        Self { slots: vec![(EMPTY, T::zero()); count], used: vec![0; count / SPARE], len: 0 }
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        let mut larger = Self::with_slots((SPARE * (self.len + more + 1)).next_power_of_two());
        self.drain(|column, sum| larger.add([(column, sum)].into_iter()));
        *self = larger;
    }

    /// Adds each term to its column, which is below `u32::MAX`.
    #[inline(always)]
    pub fn add(&mut self, terms: impl ExactSizeIterator<Item = (u32, T)>) {
        if self.len + terms.len() >= self.used.len() {
            self.grow(terms.len());
        }
        self.len = add(&mut self.slots, &mut self.used, self.len, terms);
    }

    /// Adds a multiple of each of these rows of a matrix. One that is past its end adds nothing.
    #[inline(always)]
    pub fn add_rows(
        &mut self,
        matrix: CsrView<'_, T>,
        terms: impl Iterator<Item = (usize, T)> + Clone,
    ) {
        let terms = terms.filter(|&(row, _)| row + 1 < matrix.offsets.len());
        terms.clone().for_each(|(row, _)| matrix.prefetch(row));
        let (mut slots, mut used, mut len) = (&mut self.slots[..], &mut self.used[..], self.len);
        for (row, factor) in terms {
            let row = matrix.row(row).map(|(column, value)| (column, factor * value));
            if len + row.len() >= used.len() {
                self.len = len;
                self.grow(row.len());
                (slots, used) = (&mut self.slots, &mut self.used);
            }
            len = add(slots, used, len, row);
        }
        self.len = len;
    }

    /// Adds a multiple of a row of a matrix.
    #[inline(always)]
    pub fn add_row(&mut self, factor: T, matrix: CsrView<'_, T>, row: usize) {
        self.add(matrix.row(row).map(|(column, value)| (column, factor * value)));
    }

    /// The sum so far in a column.
    #[inline]
    pub fn get(&self, column: u32) -> T {
        self.slots[find(&self.slots, column)].1
    }

    /// The columns and their sums, in the order of their first terms.
    #[inline(always)]
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (u32, T)> + Clone {
        self.used[..self.len].iter().map(|&slot| self.slots[slot as usize])
    }

    /// Hands those over, and leaves the row empty.
    #[inline(always)]
    pub fn drain(&mut self, mut take: impl FnMut(u32, T)) {
        for &slot in &self.used[..std::mem::take(&mut self.len)] {
            let (column, sum) =
                std::mem::replace(&mut self.slots[slot as usize], (EMPTY, T::zero()));
            take(column, sum);
        }
    }

    /// The same, by rising column.
    #[inline]
    pub fn drain_sorted(&mut self, entries: &mut Vec<(u32, T)>) {
        self.drain(|column, sum| entries.push((column, sum)));
        entries.sort_unstable_by_key(|&(column, _)| column);
    }
}
