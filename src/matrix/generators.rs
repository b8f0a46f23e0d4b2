//! Model matrices.

use super::SparseMatrix;
use super::assembly::Draft;
use crate::{Communicator, Context, Error, Result, Scalar};

impl<T: Scalar> SparseMatrix<T> {
    /// The Poisson matrix of a grid with Dirichlet borders: 2D on the diagonal, and −1 for each
    /// neighbour inside the grid. The first coordinate runs fastest.
    pub fn poisson<const D: usize>(
        extents: [usize; D],
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        if D == 0 || extents.contains(&0) {
            return Err(Error::invalid(format_args!(
                "a grid needs positive extents, not {extents:?}"
            )));
        }
        let rows =
            extents.iter().fold(1, |rows: u128, &extent| rows.saturating_mul(extent as u128));
        let links = extents.iter().map(|&extent| rows - rows / extent as u128);
        let entries =
            links.fold(rows, |entries, links| entries.saturating_add(links.saturating_mul(2)));
        let mut draft = Draft::new([rows, rows], entries, context)?;

        let strides: [usize; D] = std::array::from_fn(|axis| extents[..axis].iter().product());
        let (offsets, indexes, values) = draft.arrays()?;
        let (mut here, mut entry) = ([0; D], 0);
        for (row, end) in offsets[1..].iter_mut().enumerate() {
            let mut push = |column: usize, value: f64| {
                (indexes[entry], values[entry]) = (column as u32, T::from_f64(value));
                entry += 1;
            };
            (0..D)
                .rev()
                .filter(|&axis| here[axis] > 0)
                .for_each(|axis| push(row - strides[axis], -1.0));
            push(row, 2.0 * D as f64);
            (0..D)
                .filter(|&axis| here[axis] + 1 < extents[axis])
                .for_each(|axis| push(row + strides[axis], -1.0));
            *end = entry as u32;
            for (coordinate, extent) in here.iter_mut().zip(extents) {
                *coordinate += 1;
                if *coordinate < extent {
                    break;
                }
                *coordinate = 0;
            }
        }
        draft.finish(communicator, context)
    }
}
