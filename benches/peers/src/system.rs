//! The problem given to a peer, and the answer.

use std::ops::Range;

/// A linear system whose matrix is square, symmetric positive definite and stored as CSR.
#[derive(Clone, Copy, Debug)]
pub struct System<'a> {
    /// Where each row starts in `columns` and `values`, then their length.
    pub offsets: &'a [u32],
    /// The column of each entry, ascending within a row.
    pub columns: &'a [u32],
    /// The value of each entry.
    pub values: &'a [f64],
    /// The right-hand side.
    pub rhs: &'a [f64],
}

/// One peer's timed product, or iteration of conjugate gradients.
#[derive(Clone, Debug)]
pub struct Run {
    /// The library and its matrix format.
    pub peer: String,
    /// The median over warm repeats, set-up excluded.
    pub seconds: f64,
    /// The product, or the iterate after exactly the requested iterations from zero.
    pub x: Vec<f64>,
}

impl System<'_> {
    /// The positions of each row's entries.
    pub(crate) fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    /// Refuses what the peers, which trust their signed 32-bit indices, would read out of bounds.
    pub(crate) fn check(&self, iterations: usize) -> Result<(), String> {
        let (rows, entries) = (self.rhs.len(), self.values.len());
        for (name, count) in [("rows", rows), ("entries", entries), ("iterations", iterations)] {
            if count == 0 || count >= i32::MAX as usize {
                return Err(format!("the peers take from 1 to 2^31 - 2 {name}, not {count}"));
            }
        }
        let spans = self.offsets.len() == rows + 1
            && (self.offsets[0], self.offsets[rows] as usize) == (0, entries);
        if !spans || !self.offsets.is_sorted() || self.columns.len() != entries {
            return Err(format!(
                "the offsets and columns do not fit {rows} rows, {entries} values"
            ));
        }
        let valid = |columns: &[u32]| {
            columns.is_sorted_by(|a, b| a < b) && columns.iter().all(|&c| (c as usize) < rows)
        };
        match self.rows().position(|row| !valid(&self.columns[row])) {
            Some(row) => Err(format!("the columns of row {row} must ascend and be below {rows}")),
            None => Ok(()),
        }
    }
}
