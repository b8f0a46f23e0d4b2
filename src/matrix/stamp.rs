//! Tells whether what was made from a matrix is still up to date.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::SparseMatrix;
use crate::{Result, Scalar};

/// A matrix, and the states of its places and of its values. No number is ever used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(super) matrix: u64,
    pub(super) pattern: u64,
    pub(super) values: u64,
}

impl Stamp {
    pub(super) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        Self { matrix: number, pattern: number, values: number }
    }
}

/// Something that was made from a matrix, or from no matrix, and can follow it.
#[derive(Debug)]
pub(crate) struct Following<P>(Mutex<(Option<Stamp>, P)>);

impl<P> Following<P> {
    pub fn new<T: Scalar>(source: Option<&SparseMatrix<T>>, made: P) -> Self {
        Self(Mutex::new((source.map(|matrix| matrix.stamp), made)))
    }

    pub fn get(&self) -> MappedMutexGuard<'_, P> {
        MutexGuard::map(self.0.lock(), |(_, made)| made)
    }

    /// Whether it was made from this matrix.
    pub fn is_from<T: Scalar>(&self, matrix: &SparseMatrix<T>) -> bool {
        self.0.lock().0.is_some_and(|stamp| stamp.matrix == matrix.stamp.matrix)
    }

    /// Calls `renew` if `source` is the matrix, and it has changed on any rank. That is also told
    /// whether the places are the same.
    pub fn follow<T: Scalar>(
        &self,
        source: Option<&dyn Any>,
        renew: impl FnOnce(&mut P, &SparseMatrix<T>, bool) -> Result<()>,
    ) -> Result<()> {
        let (Some(stamp), made) = &mut *self.0.lock() else { return Ok(()) };
        let matrix = source.and_then(|source| source.downcast_ref::<SparseMatrix<T>>());
        let Some(matrix) = matrix.filter(|matrix| matrix.stamp.matrix == stamp.matrix) else {
            return Ok(());
        };
        if matrix.communicator().max(u32::from(matrix.stamp != *stamp))? == 1 {
            renew(made, matrix, matrix.stamp.pattern == stamp.pattern)?;
            *stamp = matrix.stamp;
        }
        Ok(())
    }
}
