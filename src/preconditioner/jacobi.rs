//! The Jacobi preconditioner.

use std::any::Any;
use std::sync::Arc;

use crate::array::Packing;
use crate::distributed::PackingOf;
use crate::kernel::{In, Out, Param};
use crate::matrix::Following;
use crate::{
    Communicator, Diagonal, Distributed, Error, Geometry, Kernel, Lanes, Operator, Result, Scalar,
    Site, SparseMatrix, Tensor,
};

/// Divides by the diagonal of an operator.
#[derive(Debug)]
pub struct Jacobi<S: Tensor, G: Geometry> {
    inverse: Following<Arc<Distributed<S, G>>>,
}

impl<T: Scalar, S: Tensor<Element = T>, G: Geometry> Jacobi<S, G> {
    /// The preconditioner of a matrix or a stencil. A zero on the diagonal is an error that names
    /// its row.
    pub fn new(operator: &impl Diagonal<S, G>) -> Result<Self> {
        let source =
            operator.as_source().and_then(|source| source.downcast_ref::<SparseMatrix<T>>());
        Ok(Self {
            inverse: Following::new(source, Arc::new(checked_inverse(operator.diagonal()?)?)),
        })
    }

    /// The preconditioner of an operator with this diagonal.
    pub fn from_diagonal(diagonal: Distributed<S, G>) -> Result<Self> {
        Ok(Self { inverse: Following::new::<T>(None, Arc::new(checked_inverse(diagonal)?)) })
    }
}

/// Replaces each element by its reciprocal.
pub(super) fn invert<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    x: &mut Distributed<S, G>,
) -> Result<()> {
    x.write_with(|context, array| {
        let invert = context.interface().utils.invert::<T>();
        invert.call(&mut invert.write(array)?)
    })
}

/// The reciprocals, or the first row that has none.
pub(super) fn checked_inverse<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    mut diagonal: Distributed<S, G>,
) -> Result<Distributed<S, G>> {
    let is_finite = |data: &Distributed<S, G>| data.norm_max().map(num_traits::Float::is_finite);
    let was_finite = is_finite(&diagonal)?;
    invert(&mut diagonal)?;
    if !(was_finite && is_finite(&diagonal)?) {
        let (elements, ranks) = (S::ELEMENTS, diagonal.communicator());
        let own = ranks.agree(diagonal.array().to_vec())?;
        let row = own.iter().position(|x| x.is_zero() || !x.widen().is_finite()).map(|position| {
            diagonal.geometry().global_index(position / elements) * elements as u64
                + (position % elements) as u64
        });
        refuse_row(row, ranks)?;
    }
    Ok(diagonal)
}

/// Fails on every rank with the first global row that any gives.
pub(super) fn refuse_row(row: Option<u64>, ranks: &Communicator) -> Result<()> {
    match ranks.min(row.unwrap_or(u64::MAX))? {
        u64::MAX => Ok(()),
        row => Err(Error::ZeroDiagonal { row }),
    }
}

/// y = α·factors·x, element by element, or with the factors conjugated.
pub(super) fn multiply<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    alpha: f64,
    (factors, conjugates): (&Distributed<S, G>, bool),
    x: &Distributed<S, G>,
    y: &mut Distributed<S, G>,
) -> Result<()> {
    let arguments = (y.elements_mut(), factors.elements(), x.elements(), T::from_f64(alpha));
    Kernel::<(T, PackingOf<S, G>)>::launch(
        &Multiply { conjugates: conjugates && T::IS_COMPLEX },
        arguments,
    )
}

impl<T: Scalar, S: Tensor<Element = T>, G: Geometry> Operator<S, G> for Jacobi<S, G> {
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        multiply(1.0, (&self.inverse.get(), false), x, y)
    }

    fn apply_adjoint(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        multiply(1.0, (&self.inverse.get(), true), x, y)
    }

    fn as_factors(&self) -> Option<Arc<Distributed<S, G>>> {
        Some(self.inverse.get().clone())
    }

    fn follow(&self, a: &dyn Operator<S, G>) -> Result<()> {
        self.inverse.follow::<T>(a.as_source(), |inverse, a, _| {
            // What follows a matrix holds a vector.
            let new: &dyn Any = &Arc::new(checked_inverse(a.diagonal()?)?);
            new.downcast_ref().into_iter().for_each(|new| inverse.clone_from(new));
            Ok(())
        })
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Multiply {
    conjugates: bool,
}

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Multiply {
    type Parameters = (Out<T, P>, In<T, P>, In<T, P>, Param<T>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (y, factors, x, alpha): &Self::Parameters) {
        let factor = if self.conjugates { s.get(factors).conj() } else { s.get(factors) };
        s.set(y, s.get(alpha) * factor * s.get(x));
    }
}
