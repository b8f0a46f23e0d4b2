//! A matrix most of whose rows are empty, such as a rank's block of halo columns.

use std::ops::Range;

use std::sync::Arc;

use super::csr::Pattern;
use super::{Csr, Format};
use crate::{Context, Result, Scalar};

/// Fewer empty rows than this between two others cost less to visit than to skip.
const GAP: usize = 64;

/// The rows of a matrix that have entries. It shares their values with the matrix.
#[derive(Clone, Debug)]
pub struct ListedRows<T: Scalar>(pub(super) Csr<T>, pub(super) Arc<Pattern>);

impl<T: Scalar> ListedRows<T> {
    /// Lists the rows of a matrix on the host.
    pub fn new(matrix: &Csr<T>) -> Result<Self> {
        let mut ranges = Vec::<Range<usize>>::new();
        for (row, _) in matrix
            .offsets()
            .as_slice()?
            .windows(2)
            .enumerate()
            .filter(|(_, ends)| ends[0] < ends[1])
        {
            match ranges.last_mut() {
                Some(last) if row - last.end < GAP => last.end = row + 1,
                _ => ranges.push(row..row + 1),
            }
        }
        let part =
            Csr { pattern: Arc::new(matrix.pattern.part(&ranges)?), values: matrix.values.clone() };
        Ok(Self(part, matrix.pattern.clone()))
    }

    /// The same as [`new`](Self::new), which keeps this list if the matrix has the same places.
    pub fn renewed(&self, matrix: &Csr<T>) -> Result<Self> {
        if !Arc::ptr_eq(&self.1, &matrix.pattern) {
            return Self::new(matrix);
        }
        Ok(Self(
            Csr { pattern: self.0.pattern.clone(), values: matrix.values.clone() },
            self.1.clone(),
        ))
    }

    /// The same with each value converted, on `context`.
    pub fn converted<U: Scalar>(&self, context: &Context) -> Result<ListedRows<U>> {
        Ok(ListedRows(self.0.converted(context)?, self.1.clone()))
    }

    /// The bytes that a product reads of it.
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }

    /// Brings it to `context` ahead of its first product there.
    pub fn prefetch(&self, context: &Context) -> Result<()> {
        self.0.prefetch(context)
    }
}
