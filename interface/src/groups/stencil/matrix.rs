//! A stencil as a sparse matrix.

use super::Weights;
use crate::groups::{Csr, Format};
use crate::{Context, LatticeArray, Result, Scalar, Tensor};

/// The rows that a thread fills at a time.
const CHUNK_ROWS: usize = 4096;

impl<T: Scalar, S: Tensor<Element = T>> Weights<S> {
    /// The operator as a matrix on plain arrays, whose elements count site after site. Each row has
    /// one entry for each point, in their order.
    ///
    /// Like every [`Csr`] it is built and checked on the host. It is then brought to `context`.
    pub fn to_csr(&self, context: &Context) -> Result<Csr<T>> {
        let (map, host, weights) = (self.map(), context.host_context(), self.weights().as_slice()?);
        let [rows, columns] = [map.sites(), map.sources()].map(|sites| sites * S::ELEMENTS);
        let (points, source) = (map.points(), map.host_sources()?);
        Csr::<T>::check_size(rows as u128, columns as u128, rows as u128 * points as u128)?;

        let mut offsets = LatticeArray::zeros(rows + 1, host)?;
        host.interface().utils.sequence().call(0, points as u32, &mut offsets.write_only(host)?)?;
        let mut indexes = LatticeArray::zeros(rows * points, host)?;
        host.for_each_chunk(indexes.as_mut_slice()?, CHUNK_ROWS * points, |chunk, indexes| {
            for (row, indexes) in (chunk * CHUNK_ROWS..).zip(indexes.chunks_exact_mut(points)) {
                for (point, index) in indexes.iter_mut().enumerate() {
                    *index =
                        (source(row / S::ELEMENTS, point) * S::ELEMENTS + row % S::ELEMENTS) as u32;
                }
            }
        });
        let mut values = LatticeArray::zeros(rows * points, host)?;
        host.for_each_chunk(values.as_mut_slice()?, CHUNK_ROWS * points, |_, values| {
            values.chunks_exact_mut(points).for_each(|row| row.copy_from_slice(weights));
        });
        let matrix = Csr::new(columns, offsets, indexes, values)?;
        matrix.prefetch(context).map(|()| matrix)
    }
}
