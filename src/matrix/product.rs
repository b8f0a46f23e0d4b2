//! Products with vectors. The halo of x travels while the local block is multiplied.

use std::sync::Arc;

use super::SparseMatrix;
use crate::groups::{Format, ListedRows, Sliced};
use crate::operator::fused_quadratic;
use crate::{
    Context, DeviceScalar, Distribution, Error, LatticeArray, Operator, Result, Scalar, Vector,
};

/// What products use in place of the two blocks.
pub(super) struct Storage<T: Scalar> {
    sliced: Option<Sliced<T>>,
    remote_rows: Option<ListedRows<T>>,
}

impl<T: Scalar> SparseMatrix<T> {
    /// Hands it to a context. It is inspected and copied there now, and not in its first product.
    pub fn move_to(&mut self, context: &Context) -> Result<()> {
        let prefetch = |storage: &Storage<T>| {
            self.format(storage)
                .prefetch(context)
                .and(storage.remote_rows.iter().try_for_each(|rows| rows.prefetch(context)))
        };
        self.communicator().agree(self.storage().and_then(prefetch))?;
        self.context = context.clone();
        Ok(())
    }

    /// The bytes of this rank's storage that a product reads.
    pub fn product_bytes(&self) -> Result<usize> {
        let storage = self.storage()?;
        Ok(self.format(storage).bytes() + storage.remote_rows.as_ref().map_or(0, ListedRows::bytes))
    }

    /// y = α·A·x + β·y. If β is 0, y is not read.
    pub fn multiply_add(&self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()> {
        self.check_operands(x, y)?;
        let local = |storage: &Storage<T>, y: &mut Vector<T>| match &storage.sliced {
            Some(sliced) => multiply_add(alpha, sliced, x, beta, y),
            None => multiply_add(alpha, &self.local, x, beta, y),
        };
        self.overlapped(x, y, local, |rows, halo, y| {
            let add = y.context().interface().sparse.add_rows::<T>();
            add.call(rows, alpha, &add.read(halo)?, &mut add.write(y.array_mut())?)
        })
    }

    /// y = α·Aᵀ·x + β·y. The first call makes the transpose, which is kept until the values change.
    pub fn transposed_multiply_add(
        &self,
        alpha: T,
        x: &Vector<T>,
        beta: T,
        y: &mut Vector<T>,
    ) -> Result<()> {
        let mut kept = self.derived.transpose.lock();
        // Any rank may have changed its values.
        let is_fresh = self.communicator().min(u32::from(kept.is_some()))? == 1;
        let transpose = match kept.take().filter(|_| is_fresh) {
            Some(transpose) => transpose,
            None => Arc::new(self.transpose()?),
        };
        *kept = Some(transpose.clone());
        drop(kept);
        transpose.multiply_add(alpha, x, beta, y)
    }

    fn overlapped(
        &self,
        x: &Vector<T>,
        y: &mut Vector<T>,
        local: impl FnOnce(&Storage<T>, &mut Vector<T>) -> Result<()>,
        remote: impl FnOnce(&ListedRows<T>, &LatticeArray<T>, &mut Vector<T>) -> Result<()>,
    ) -> Result<()> {
        let Some(halo) = self.remote.as_ref().map(|remote| &remote.halo) else {
            return local(self.storage()?, y);
        };
        let context = y.context().interface().sparse.add_rows::<T>().context().clone();
        let meanwhile =
            || self.storage().and_then(|storage| local(storage, y).map(|()| (storage, y)));
        halo.exchange(x.array(), &context, meanwhile, |(storage, y), halo| {
            storage.remote_rows.as_ref().map_or(Ok(()), |rows| remote(rows, halo, y))
        })
    }

    fn storage(&self) -> Result<&Storage<T>> {
        self.derived.storage.get_or_try_init(|| {
            let block = self
                .remote
                .as_ref()
                .map(|remote| &remote.block)
                .filter(|block| !block.values().is_empty());
            Ok(Storage {
                sliced: Sliced::compress(&self.local)?,
                remote_rows: block.map(ListedRows::new).transpose()?,
            })
        })
    }

    fn format<'a>(&'a self, storage: &'a Storage<T>) -> &'a dyn Format<T> {
        storage.sliced.as_ref().map_or(&self.local, |sliced| sliced)
    }

    fn check_operands(&self, x: &Vector<T>, y: &Vector<T>) -> Result<()> {
        for (vector, expected) in [(x, &self.columns), (y, &self.rows)] {
            if vector.geometry() != expected {
                return Err(Error::shape(format_args!("{expected} for {self}"), vector.geometry()));
            }
        }
        Ok(())
    }
}

fn multiply_add<T: Scalar, A: Format<T>>(
    alpha: T,
    a: &A,
    x: &Vector<T>,
    beta: T,
    y: &mut Vector<T>,
) -> Result<()> {
    let apply = y.context().interface().sparse.apply::<T, A>();
    let mut y = if beta.is_zero() {
        apply.write_only(y.array_mut())?
    } else {
        apply.write(y.array_mut())?
    };
    apply.call(alpha, a, &apply.read(x.array())?, beta, &mut y)
}

fn quadratic<T: Scalar, A: Format<T>>(
    a: &A,
    x: &Vector<T>,
    y: &mut Vector<T>,
    form: DeviceScalar<'_, T::Real>,
) -> Result<()> {
    let quadratic = y.context().interface().sparse.quadratic::<T, A>();
    quadratic.call(a, &quadratic.read(x.array())?, &mut quadratic.write_only(y.array_mut())?, form)
}

impl<T: Scalar> Operator<T, Distribution> for SparseMatrix<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.multiply_add(T::one(), x, T::zero(), y)
    }

    fn apply_quadratic(
        &self,
        x: &Vector<T>,
        y: &mut Vector<T>,
        form: DeviceScalar<'_, T::Real>,
    ) -> Result<()> {
        self.check_operands(x, y).and_then(|()| x.check_geometry(y.geometry()))?;
        let local = |storage: &Storage<T>, y: &mut Vector<T>| match &storage.sliced {
            Some(sliced) => quadratic(sliced, x, y, form),
            None => quadratic(&self.local, x, y, form),
        };
        fused_quadratic(self, x, y, form, |y| {
            self.overlapped(x, y, local, |rows, halo, y| {
                let add = y.context().interface().sparse.add_rows_quadratic::<T>();
                add.call(
                    rows,
                    &add.read(halo)?,
                    &add.read(x.array())?,
                    &mut add.write(y.array_mut())?,
                    form,
                )
            })
        })
    }
}
