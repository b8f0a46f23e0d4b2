//! Triangular factors, and substitution with them.

use crate::Scalar;
use crate::groups::CsrView;

/// The factors, or the first local row that has no pivot.
pub(super) type Outcome<T> = Result<Factors<T>, usize>;

/// L and U by rows. They lie apart, so that each substitution reads one stream.
#[derive(Debug)]
pub(super) struct Factors<T> {
    /// Without its diagonal of ones.
    lower: Triangle<T>,
    /// Without its diagonal.
    upper: Triangle<T>,
    /// The reciprocals of the diagonal of U.
    pub inverse_pivots: Vec<T>,
}

#[derive(Debug)]
struct Triangle<T> {
    offsets: Vec<u32>,
    indexes: Vec<u32>,
    values: Vec<T>,
}

impl<T: Copy> Triangle<T> {
    fn view(&self) -> CsrView<'_, T> {
        CsrView { offsets: &self.offsets, indexes: &self.indexes, values: &self.values }
    }

    fn push(&mut self, row: impl Iterator<Item = (u32, T)>) {
        for (column, value) in row {
            self.indexes.push(column);
            self.values.push(value);
        }
        self.offsets.push(self.values.len() as u32);
    }
}

impl<T> Default for Factors<T> {
    fn default() -> Self {
        let empty = || Triangle { offsets: vec![0], indexes: Vec::new(), values: Vec::new() };
        Self { lower: empty(), upper: empty(), inverse_pivots: Vec::new() }
    }
}

impl<T: Scalar> Factors<T> {
    pub fn upper(&self) -> CsrView<'_, T> {
        self.upper.view()
    }

    pub fn entries(&self) -> usize {
        self.lower.values.len() + self.upper.values.len()
    }

    /// Adds a row, unless its pivot has no reciprocal. Its entries are sorted.
    pub fn push(&mut self, lower: &[(u32, T)], pivot: T, upper: &[(u32, T)]) -> Result<(), usize> {
        let inverse = T::narrow(pivot.widen().finv());
        if !inverse.widen().is_finite() || inverse.is_zero() {
            return Err(self.inverse_pivots.len());
        }
        self.lower.push(lower.iter().copied());
        self.upper.push(upper.iter().copied());
        self.inverse_pivots.push(inverse);
        Ok(())
    }

    /// y = U⁻¹·L⁻¹·x.
    pub fn solve(&self, x: &[T], y: &mut [T]) {
        let (lower, upper) = (self.lower.view(), self.upper.view());
        for row in 0..y.len() {
            y[row] = lower
                .row(row)
                .fold(x[row], |rest, (column, factor)| rest - factor * y[column as usize]);
        }
        // The nearest column comes last, since it has only just been computed.
        for (row, &inverse) in self.inverse_pivots.iter().enumerate().rev() {
            let entries = upper.entries(row);
            let terms = upper.indexes[entries.clone()].iter().zip(&upper.values[entries]);
            y[row] = inverse
                * terms
                    .rfold(y[row], |rest, (&column, &factor)| rest - factor * y[column as usize]);
        }
    }

    /// y = L⁻ᴴ·U⁻ᴴ·x.
    pub fn solve_adjoint(&self, x: &[T], y: &mut [T]) {
        let spread = |triangle: CsrView<'_, T>, row: usize, y: &mut [T]| {
            let known = y[row];
            triangle
                .row(row)
                .for_each(|(column, factor)| y[column as usize] -= factor.conjugate() * known);
        };
        y.copy_from_slice(x);
        for (row, inverse) in self.inverse_pivots.iter().enumerate() {
            y[row] *= inverse.conjugate();
            spread(self.upper.view(), row, y);
        }
        (0..y.len()).rev().for_each(|row| spread(self.lower.view(), row, y));
    }
}
