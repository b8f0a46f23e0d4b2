//! The block Jacobi preconditioner.

use num_traits::Float;

use super::jacobi::refuse_row;
use super::small_inverse;
use crate::matrix::{Following, HostRows};
use crate::{
    Complex, Distribution, Error, Geometry, Operator, Primitive, Result, Scalar, SparseMatrix,
    Vector,
};

/// The most rows of a block.
const LARGEST: usize = 256;

/// Multiplies by the inverses of the dense blocks on the diagonal, on any context.
#[derive(Debug)]
pub struct BlockJacobi<T: Scalar> {
    inverse: Following<SparseMatrix<T>>,
    size: usize,
}

impl<T: Scalar> BlockJacobi<T> {
    /// For blocks of `size` consecutive rows, at most 256. A block that ranks share is cut in pieces.
    /// A singular block is an error that names its first row.
    pub fn new(a: &SparseMatrix<T>, size: usize) -> Result<Self> {
        if !(1..=LARGEST).contains(&size) {
            return Err(Error::invalid(format_args!(
                "a block has 1 to {LARGEST} rows, not {size}"
            )));
        }
        Ok(Self { inverse: Following::new(Some(a), inverse(a, size)?), size })
    }
}

fn inverse<T: Scalar>(a: &SparseMatrix<T>, size: usize) -> Result<SparseMatrix<T>> {
    let (rows, view) = (a.square_distribution()?, HostRows::agreed(a)?.local);
    let block_of = |row: usize| rows.global_index(row) / size as u64;
    let starts =
        (0..rows.local_len()).filter(|&row| row == 0 || block_of(row) != block_of(row - 1));
    let starts = Vec::from_iter(starts.chain([rows.local_len()]));
    let bytes = (rows.local_len() * size) as u128 * (4 + 2 * size_of::<T>() as u128);
    a.communicator().check_memory(bytes)?;

    // Each inverse by rows, or nothing for a singular block.
    let mut blocks = vec![Vec::new(); starts.len() - 1];
    a.context().for_each_chunk(&mut blocks, 64, |chunk, blocks| {
        for (block, ends) in blocks.iter_mut().zip(starts[64 * chunk..].windows(2)) {
            let (own, n) = (ends[0]..ends[1], ends[1] - ends[0]);
            let entry = |at: usize| view.find(own.start + at / n, (own.start + at % n) as u32);
            let mut dense = Vec::from_iter(
                (0..n * n).map(|at| entry(at).map_or(Complex::ZERO, |at| view.values[at].widen())),
            );
            // Rows of any sizes weigh the same.
            let scale = |row: &[Complex<f64>]| {
                row.iter().map(|x| x.norm()).fold(f64::MIN_POSITIVE, f64::max).recip()
            };
            let scales = Vec::from_iter(dense.chunks(n).map(scale));
            (0..n * n).for_each(|at| dense[at] *= scales[at / n]);
            if small_inverse::invert(&mut dense, n, T::Real::epsilon().cast()).len() == n {
                block.extend((0..n * n).map(|at| T::narrow(dense[at] * scales[at % n])));
            }
        }
    });
    let singular = blocks.iter().position(Vec::is_empty);
    refuse_row(singular.map(|block| rows.global_index(starts[block])), a.communicator())?;
    SparseMatrix::from_row_fn(rows, rows, a.context(), |row| {
        let block = starts.partition_point(|&start| start <= row) - 1;
        let own = starts[block]..starts[block + 1];
        let values = blocks[block][(row - own.start) * own.len()..].iter().copied();
        own.map(|column| rows.global_index(column)).zip(values)
    })
}

impl<T: Scalar> Operator<T, Distribution> for BlockJacobi<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.inverse.get().apply(x, y)
    }

    fn apply_adjoint(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.inverse.get().apply_adjoint(x, y)
    }

    fn follow(&self, a: &dyn Operator<T, Distribution>) -> Result<()> {
        self.inverse.follow(a.as_source(), |own, a, _| inverse(a, self.size).map(|new| *own = new))
    }
}
