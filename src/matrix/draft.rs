//! One block, from entries in any order to sorted rows without repeats.

use crate::groups::Csr;
use crate::{Context, LatticeArray, Result, Scalar};

/// The (row, column, value) entries come twice: first to be counted, and then to be placed. Repeats
/// are joined in the order in which they come.
pub(super) fn draft<T: Scalar, I: Iterator<Item = (usize, usize, T)>>(
    [rows, columns]: [usize; 2],
    entries: impl Fn() -> I,
    combine: &impl Fn(&mut T, T),
    host: &Context,
) -> Result<Csr<T>> {
    Csr::<T>::check_size(rows as u128, columns as u128, 0)?;
    let (mut offsets, mut len) = (LatticeArray::<u32>::zeros(rows + 1, host)?, 0);
    // Where the next entry of each row goes, one position late.
    let next = &mut offsets.as_mut_slice()?[1..];
    entries().for_each(|(row, ..)| (next[row], len) = (next[row].wrapping_add(1), len + 1));
    Csr::<T>::check_size(0, 0, len as u128)?;
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut draft = Draft {
        indexes: LatticeArray::zeros(len, host)?,
        values: LatticeArray::zeros(len, host)?,
        offsets,
    };

    let next = &mut draft.offsets.as_mut_slice()?[1..];
    let (indexes, values) = (draft.indexes.as_mut_slice()?, draft.values.as_mut_slice()?);
    entries().for_each(|(row, column, value)| {
        (indexes[next[row] as usize], values[next[row] as usize]) = (column as u32, value);
        next[row] += 1;
    });
    draft.finish(columns, combine)
}

struct Draft<T: Scalar> {
    offsets: LatticeArray<u32>,
    indexes: LatticeArray<u32>,
    values: LatticeArray<T>,
}

impl<T: Scalar> Draft<T> {
    /// Sorts each row by column, and joins its repeats.
    fn finish(mut self, columns: usize, combine: &impl Fn(&mut T, T)) -> Result<Csr<T>> {
        let (indexes, values) = (self.indexes.as_mut_slice()?, self.values.as_mut_slice()?);
        let (mut start, mut kept, mut row) = (0, 0, Vec::new());
        for end in &mut self.offsets.as_mut_slice()?[1..] {
            let entries = start..*end as usize;
            start = entries.end;
            if kept == entries.start && indexes[entries.clone()].is_sorted_by(|a, b| a < b) {
                kept = entries.end;
                continue;
            }
            row.clear();
            row.extend(entries.map(|entry| (indexes[entry], values[entry])));
            row.sort_by_key(|&(column, _)| column);
            for repeats in row.chunk_by(|a, b| a.0 == b.0) {
                (indexes[kept], values[kept]) = repeats[0];
                repeats[1..].iter().for_each(|&(_, value)| combine(&mut values[kept], value));
                kept += 1;
            }
            *end = kept as u32;
        }
        if kept < values.len() {
            let host = self.offsets.valid_context();
            (self.indexes, self.values) = (
                LatticeArray::from_slice(&indexes[..kept], &host)?,
                LatticeArray::from_slice(&values[..kept], &host)?,
            );
        }
        Csr::new(columns, self.offsets, self.indexes, self.values)
    }
}
