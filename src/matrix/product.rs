//! A matrix's storage, and its products through that.

use std::any::Any;

use super::{SparseMatrix, SparseOperator};
use crate::groups::Storage;
use crate::{Context, DeviceScalar, Distribution, Operator, Result, Scalar, Vector};

impl<T: Scalar> SparseMatrix<T> {
    /// Hands it to a context. It is inspected and copied there now, and not in its first product.
    pub fn move_to(&mut self, context: &Context) -> Result<()> {
        self.arrange(self.storage, context)
    }

    /// The storage that its products use.
    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// Converts it to another storage. A matrix that is refused keeps the one that it has. On
    /// several ranks, the entries in other ranks' columns stay in compressed rows.
    pub fn set_storage(&mut self, storage: Storage) -> Result<()> {
        self.arrange(storage, &self.context.clone())
    }

    fn arrange(&mut self, storage: Storage, context: &Context) -> Result<()> {
        let is_same = (storage, context.is_host()) == (self.storage, self.context.is_host());
        let old = (self.storage, self.context.clone());
        (self.storage, self.context) = (storage, context.clone());
        let operator =
            if is_same { self.operator().cloned() } else { SparseOperator::new(self, None) };
        let fetched = operator.and_then(|operator| operator.prefetch(context).map(|()| operator));
        match self.communicator().agree(fetched) {
            Ok(operator) => {
                (self.derived.operator, self.derived.mirrors) =
                    (operator.into(), Default::default())
            }
            Err(error) => {
                (self.storage, self.context) = old;
                return Err(error);
            }
        }
        Ok(())
    }

    /// The matrix in its storage, which is made now if the values have changed. It is not
    /// collective.
    pub fn operator(&self) -> Result<&SparseOperator<T>> {
        self.derived
            .operator
            .get_or_try_init(|| SparseOperator::new(self, self.derived.layout.as_ref()))
    }

    /// The same inside a collective call.
    fn ready(&self) -> Result<&SparseOperator<T>> {
        self.communicator().or_end_job(self.operator())
    }

    /// y = α·A·x + β·y. If β is 0, y is not read.
    pub fn multiply_add(&self, alpha: T, x: &Vector<T>, beta: T, y: &mut Vector<T>) -> Result<()> {
        self.ready()?.multiply_add(alpha, x, beta, y)
    }

    /// y = α·Aᵀ·x + β·y. The first call makes the transpose, which is kept until the values change.
    pub fn transposed_multiply_add(
        &self,
        alpha: T,
        x: &Vector<T>,
        beta: T,
        y: &mut Vector<T>,
    ) -> Result<()> {
        self.mirror(false)?.multiply_add(alpha, x, beta, y)
    }

    /// y = α·Aᴴ·x + β·y, in the same way.
    pub fn adjoint_multiply_add(
        &self,
        alpha: T,
        x: &Vector<T>,
        beta: T,
        y: &mut Vector<T>,
    ) -> Result<()> {
        self.mirror(T::IS_COMPLEX)?.multiply_add(alpha, x, beta, y)
    }

    fn mirror(&self, conjugates: bool) -> Result<SparseOperator<T>> {
        let kept = &mut self.derived.mirrors.lock()[usize::from(conjugates)];
        // Any rank may have changed its values.
        let is_fresh = self.communicator().min(u32::from(kept.is_some()))? == 1;
        if let Some(kept) = kept.as_ref().filter(|_| is_fresh) {
            return Ok(kept.clone());
        }
        // It chooses its own storage: that which suits A may not fit the transpose at all.
        let operator = self.mirrored(conjugates)?.operator().cloned();
        Ok(kept.insert(self.communicator().agree(operator)?).clone())
    }
}

impl<T: Scalar> Operator<T, Distribution> for SparseMatrix<T> {
    fn apply(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.ready()?.apply(x, y)
    }

    fn apply_adjoint(&self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.adjoint_multiply_add(T::one(), x, T::zero(), y)
    }

    fn apply_many(&self, xs: &[Vector<T>], ys: &mut [Vector<T>]) -> Result<()> {
        self.ready()?.apply_many(xs, ys)
    }

    fn apply_quadratic(
        &self,
        x: &Vector<T>,
        y: &mut Vector<T>,
        form: DeviceScalar<'_, T::Real>,
    ) -> Result<()> {
        self.ready()?.apply_quadratic(x, y, form)
    }

    fn as_source(&self) -> Option<&dyn Any> {
        Some(self)
    }
}
