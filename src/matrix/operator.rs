//! Products with vectors. The halo of x travels while the local block is multiplied.

use std::sync::Arc;

use super::SparseMatrix;
use crate::groups::{Arrangement, Format, ListedRows, Packed, Sparse};
use crate::operator::{check_counts, fused_quadratic};
use crate::ranks::Halo;
use crate::{
    Context, DeviceScalar, Distribution, Error, Geometry, LatticeArray, Operator, Result, Scalar,
    Vector,
};

/// The most vectors whose halos travel at once.
const TRAVELLING: usize = 12;

/// A sparse matrix as its products need it, without the compressed rows that all else reads.
///
/// It keeps the values that the matrix had, and clones share them. Products run on the context of
/// their result.
#[derive(Clone, Debug)]
pub struct SparseOperator<T: Scalar> {
    local: Packed<T>,
    /// `None` on a process alone.
    halo: Option<Arc<Halo>>,
    /// `None` if no row reads the halo.
    remote: Option<ListedRows<T>>,
    rows: Distribution,
    columns: Distribution,
}

/// What of an operator serves again for new values.
pub(super) struct Layout<T: Scalar>(Arrangement, Option<ListedRows<T>>);

impl<T: Scalar> SparseOperator<T> {
    pub(super) fn new(matrix: &SparseMatrix<T>, earlier: Option<&Layout<T>>) -> Result<Self> {
        let SparseMatrix { local, storage, context, .. } = matrix;
        let block =
            matrix.halo_block().map(|(block, _)| block).filter(|block| !block.values().is_empty());
        let list = |block| match earlier {
            Some(Layout(_, Some(listed))) => listed.renewed(block),
            _ => ListedRows::new(block),
        };
        Ok(Self {
            local: match earlier {
                Some(Layout(arrangement, _)) => arrangement.fill(local, *storage, context)?,
                None => Packed::new(local, *storage, context)?,
            },
            halo: matrix.remote.as_ref().map(|remote| remote.halo.clone()),
            remote: block.map(list).transpose()?,
            rows: matrix.rows.clone(),
            columns: matrix.columns.clone(),
        })
    }

    pub(super) fn layout(&self) -> Layout<T> {
        Layout(self.local.arrangement().clone(), self.remote.clone())
    }

    /// The operator of a matrix that has the places of this one and new values. It needs no new
    /// inspection. Like [`converted`](Self::converted), it is not collective.
    pub fn renewed(&self, matrix: &SparseMatrix<T>) -> Result<Self> {
        Self::new(matrix, Some(&self.layout()))
    }

    /// The same with each value converted, on `context`.
    pub fn converted<U: Scalar>(&self, context: &Context) -> Result<SparseOperator<U>> {
        Ok(SparseOperator {
            local: self.local.converted(context)?,
            halo: self.halo.clone(),
            remote: self.remote.as_ref().map(|rows| rows.converted(context)).transpose()?,
            rows: self.rows.clone(),
            columns: self.columns.clone(),
        })
    }

    /// Brings it to `context` ahead of its first product there.
    pub fn prefetch(&self, context: &Context) -> Result<()> {
        self.local
            .prefetch(context)
            .and(self.remote.iter().try_for_each(|rows| rows.prefetch(context)))
    }

    /// The bytes of this rank's storage that a product reads.
    pub fn bytes(&self) -> usize {
        self.local.bytes() + self.remote.as_ref().map_or(0, ListedRows::bytes)
    }

    /// y = α·A·x + β·y. If β is 0, y is not read.
    pub fn multiply_add(&self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()> {
        let local = |sparse: Sparse<'_>, y: &mut LatticeArray<T>| {
            let apply = sparse.apply::<T, Packed<T>>();
            let mut y = if beta.is_zero() { apply.write_only(y)? } else { apply.write(y)? };
            apply.call(alpha, &self.local, &apply.read(x.array())?, beta, &mut y)
        };
        self.overlapped(x, &[], y, local, add_rows(alpha))
    }

    /// y = b − α·A·x.
    pub fn residual(
        &self,
        alpha: T,
        x: &Vector<T>,
        b: &Vector<T>,
        y: &mut Vector<T>,
    ) -> Result<()> {
        let local = |sparse: Sparse<'_>, y: &mut LatticeArray<T>| {
            let residual = sparse.residual::<T, Packed<T>>();
            let inputs = [&residual.read(x.array())?, &residual.read(b.array())?];
            residual.call(alpha, &self.local, inputs, &mut residual.write_only(y)?)
        };
        self.overlapped(x, &[b], y, local, add_rows(-alpha))
    }

    /// A Jacobi sweep in one pass: y = x + ω·D·(b − A·x), where D is the inverse of the diagonal.
    pub fn jacobi(&self, omega: T, [x, b, d]: [&Vector<T>; 3], y: &mut Vector<T>) -> Result<()> {
        let local = |sparse: Sparse<'_>, y: &mut LatticeArray<T>| {
            let sweep = sparse.jacobi::<T, Packed<T>>();
            let inputs =
                [&sweep.read(x.array())?, &sweep.read(b.array())?, &sweep.read(d.array())?];
            sweep.call(omega, &self.local, inputs, &mut sweep.write_only(y)?)
        };
        self.overlapped(x, &[x, b, d], y, local, |sparse, rows, halo, y| {
            let add = sparse.add_rows_jacobi::<T>();
            add.call(omega, rows, [&add.read(halo)?, &add.read(d.array())?], &mut add.write(y)?)
        })
    }

    /// Products with several vectors, of which the first `sent` have their halos under way.
    fn many(
        &self,
        sparse: Sparse<'_>,
        xs: &[Vector<T>],
        ys: &mut [Vector<T>],
        sent: usize,
    ) -> Result<()> {
        let Some((halo, x)) = self.halo.as_ref().zip(xs.get(sent)) else {
            let many = sparse.apply_many::<T, Packed<T>>();
            let inputs: Vec<_> = xs.iter().map(|x| many.read(x.array())).collect::<Result<_>>()?;
            let outputs = ys.iter_mut().map(|y| many.write_only(y.array_mut()));
            return many.call(&self.local, &inputs, &mut outputs.collect::<Result<Vec<_>>>()?);
        };
        let add = add_rows(T::one());
        halo.exchange(
            x.array(),
            sparse.add_rows::<T>().context(),
            move || self.many(sparse, xs, ys, sent + 1).map(|()| ys),
            |ys, halo| {
                self.remote
                    .iter()
                    .try_for_each(|rows| add(sparse, rows, halo, ys[sent].array_mut()))
            },
        )
    }

    /// `others` must be distributed as y is.
    fn check(&self, x: &Vector<T>, others: &[&Vector<T>], y: &Vector<T>) -> Result<()> {
        let beside_y = others.iter().copied().chain([y]).map(|vector| (vector, &self.rows));
        for (vector, expected) in [(x, &self.columns)].into_iter().chain(beside_y) {
            if vector.geometry() != expected {
                let (rows, columns) = (self.rows.global_len(), self.columns.global_len());
                let expected = format!("{expected} for a {rows} × {columns} matrix");
                return Err(Error::shape(expected, vector.geometry()));
            }
        }
        Ok(())
    }

    fn overlapped(
        &self,
        x: &Vector<T>,
        others: &[&Vector<T>],
        y: &mut Vector<T>,
        local: impl FnOnce(Sparse<'_>, &mut LatticeArray<T>) -> Result<()>,
        remote: impl FnOnce(
            Sparse<'_>,
            &ListedRows<T>,
            &LatticeArray<T>,
            &mut LatticeArray<T>,
        ) -> Result<()>,
    ) -> Result<()> {
        self.check(x, others, y)?;
        y.write_with(|context, y| {
            let sparse = context.interface().sparse;
            let Some(halo) = &self.halo else { return local(sparse, y) };
            let context = sparse.add_rows::<T>().context().clone();
            halo.exchange(
                x.array(),
                &context,
                move || local(sparse, y).map(|()| y),
                |y, halo| self.remote.as_ref().map_or(Ok(()), |rows| remote(sparse, rows, halo, y)),
            )
        })
    }
}

/// What adds α times the product of the remote block.
fn add_rows<T: Scalar>(
    alpha: T,
) -> impl Fn(Sparse<'_>, &ListedRows<T>, &LatticeArray<T>, &mut LatticeArray<T>) -> Result<()> {
    move |sparse, rows, halo, y| {
        let add = sparse.add_rows::<T>();
        add.call(rows, alpha, &add.read(halo)?, &mut add.write(y)?)
    }
}

impl<T: Scalar> Operator<T, Distribution> for SparseOperator<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.multiply_add(T::one(), x, T::zero(), y)
    }

    fn apply_many(&self, xs: &[Vector<T>], ys: &mut [Vector<T>]) -> Result<()> {
        check_counts(xs.len(), ys.len())?;
        xs.iter().zip(&*ys).try_for_each(|(x, y)| self.check(x, &[], y))?;
        let Some(context) = ys.first().map(|y| y.context().clone()) else { return Ok(()) };
        let mut groups = xs.chunks(TRAVELLING).zip(ys.chunks_mut(TRAVELLING));
        let outcome =
            groups.try_for_each(|(xs, ys)| self.many(context.interface().sparse, xs, ys, 0));
        self.rows.communicator().or_end_job(outcome)
    }

    fn apply_quadratic(
        &self,
        x: &Vector<T>,
        y: &mut Vector<T>,
        form: DeviceScalar<'_, T::Real>,
    ) -> Result<()> {
        self.check(x, &[x], y)?;
        let local = |sparse: Sparse<'_>, y: &mut LatticeArray<T>| {
            let quadratic = sparse.quadratic::<T, Packed<T>>();
            quadratic.call(
                &self.local,
                &quadratic.read(x.array())?,
                &mut quadratic.write_only(y)?,
                form,
            )
        };
        fused_quadratic(self, x, y, form, |y| {
            self.overlapped(x, &[], y, local, |sparse, rows, halo, y| {
                let add = sparse.add_rows_quadratic::<T>();
                add.call(rows, &add.read(halo)?, &add.read(x.array())?, &mut add.write(y)?, form)
            })
        })
    }
}
