//! Model matrices.

use super::SparseMatrix;
use super::assembly::add;
use crate::groups::Csr;
use crate::{Communicator, Context, Distribution, Error, Result, Scalar};

impl<T: Scalar> SparseMatrix<T> {
    /// The Poisson matrix of a grid with Dirichlet borders: 2D on the diagonal, and −1 for each
    /// neighbour inside the grid. The first coordinate runs fastest, and rows are in blocks.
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
        let len = extents.iter().fold(1, |rows: u128, &extent| rows.saturating_mul(extent as u128));
        let links = extents.iter().map(|&extent| len - len / extent as u128);
        let entries =
            links.fold(len, |entries, links| entries.saturating_add(links.saturating_mul(2)));
        let [own_rows, own_entries] =
            [len, entries].map(|all| all.div_ceil(communicator.size() as u128));
        Csr::<T>::check_size(own_rows, own_rows, own_entries)?;
        let bytes = 4 * own_rows + (4 + size_of::<T>() as u128) * own_entries;
        communicator
            .agree(relama_host::check_available(bytes * communicator.node_size() as u128))?;

        let rows = Distribution::block(len as u64, communicator)?;
        let (extents, diagonal) =
            (extents.map(|extent| extent as u64), T::from_f64(2.0 * D as f64));
        let strides: [u64; D] = std::array::from_fn(|axis| extents[..axis].iter().product());
        let row = move |(local, row): (usize, u64)| {
            let here: [u64; D] = std::array::from_fn(|axis| row / strides[axis] % extents[axis]);
            let below = (0..D)
                .rev()
                .filter(move |&axis| here[axis] > 0)
                .map(move |axis| (local, row - strides[axis], -T::one()));
            let above = (0..D)
                .filter(move |&axis| here[axis] + 1 < extents[axis])
                .map(move |axis| (local, row + strides[axis], -T::one()));
            below.chain([(local, row, diagonal)]).chain(above)
        };
        Self::from_rows(
            &rows,
            &rows,
            || rows.local_indexes().enumerate().flat_map(row),
            add,
            context,
        )
    }
}
