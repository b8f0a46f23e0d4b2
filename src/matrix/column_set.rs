//! The distinct columns among some entries.

use std::ops::Deref;

/// Rising columns, and the position of each among them.
#[derive(Clone, Default)]
pub(crate) struct ColumnSet {
    columns: Vec<u64>,
    /// If they lie close enough, then for each 64 from the least on: a bit for each that is
    /// present, and the number before them. That spares sorting them, and searching.
    words: Vec<(u64, usize)>,
}

impl ColumnSet {
    pub fn new(seen: impl Iterator<Item = u64>) -> Self {
        let mut columns = Vec::new();
        seen.for_each(|column| columns.push(column));
        let (Some(&least), Some(&most)) = (columns.iter().min(), columns.iter().max()) else {
            return Self::default();
        };
        if (most - least) / 64 > columns.len() as u64 {
            columns.sort_unstable();
            columns.dedup();
            return Self { columns, words: Vec::new() };
        }
        let mut words = vec![(0_u64, 0); ((most - least) / 64) as usize + 1];
        for offset in columns.drain(..).map(|column| column - least) {
            words[(offset / 64) as usize].0 |= 1 << (offset % 64);
        }
        for (first, (bits, before)) in (least..).step_by(64).zip(&mut words) {
            *before = columns.len();
            let rests =
                std::iter::successors(Some(*bits), |&rest| Some(rest & rest.wrapping_sub(1)));
            let present = rests.take_while(|&rest| rest != 0);
            columns.extend(present.map(|rest| first + u64::from(rest.trailing_zeros())));
        }
        columns.shrink_to_fit();
        Self { columns, words }
    }

    /// The position of one of the columns.
    #[inline]
    pub fn position(&self, column: u64) -> usize {
        if self.words.is_empty() {
            return self.columns.partition_point(|&known| known < column);
        }
        let offset = column - self.columns[0];
        let (bits, before) = self.words[(offset / 64) as usize];
        before + (bits & ((1 << (offset % 64)) - 1)).count_ones() as usize
    }
}

impl Deref for ColumnSet {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.columns
    }
}

#[cfg(test)]
mod tests {
    use super::ColumnSet;

    #[test]
    fn near_and_far_columns_have_their_positions() {
        for spacing in [1, 7, 64, 65, 1 << 40] {
            let seen = (0..500).map(|k| 5 + k * k % 131 * spacing);
            let expected = Vec::from_iter(std::collections::BTreeSet::from_iter(seen.clone()));
            let set = ColumnSet::new(seen);
            assert_eq!(*set, expected);
            assert!(expected.iter().map(|&column| set.position(column)).eq(0..expected.len()));
        }
    }
}
