//! The Jacobi preconditioner.

use std::sync::Arc;

use crate::array::Packing;
use crate::distributed::PackingOf;
use crate::kernel::{In, Out};
use crate::{
    Diagonal, Distributed, Element, Error, Geometry, Kernel, Lanes, Operator, Result, Scalar, Site,
    Tensor,
};

/// Divides by the diagonal that an operator had when this was made.
#[derive(Debug)]
pub struct Jacobi<S: Tensor, G: Geometry> {
    inverse: Arc<Distributed<S, G>>,
}

impl<T: Scalar, S: Tensor<Element = T>, G: Geometry> Jacobi<S, G> {
    /// The preconditioner of a matrix or a stencil.
    pub fn new(operator: &impl Diagonal<S, G>) -> Result<Self> {
        Self::from_diagonal(operator.diagonal()?)
    }

    /// The preconditioner of an operator with this diagonal.
    pub fn from_diagonal(mut diagonal: Distributed<S, G>) -> Result<Self> {
        let is_finite =
            |data: &Distributed<S, G>| data.norm_max().map(num_traits::Float::is_finite);
        let was_finite = is_finite(&diagonal)?;
        diagonal.write_with(|context, array| {
            let invert = context.interface().utils.invert::<T>();
            invert.call(&mut invert.write(array)?)
        })?;
        if !(was_finite && is_finite(&diagonal)?) {
            let (elements, ranks) = (S::ELEMENTS, diagonal.communicator());
            let position = ranks
                .agree(diagonal.array().to_vec())?
                .iter()
                .position(|x| x.is_zero() || !x.widen().is_finite());
            let row = position.map(|position| {
                diagonal.geometry().global_index(position / elements) * elements as u64
                    + (position % elements) as u64
            });
            let row = ranks.min(row.unwrap_or(u64::MAX))?;
            if row < u64::MAX {
                return Err(Error::ZeroDiagonal { row });
            }
        }
        Ok(Self { inverse: Arc::new(diagonal) })
    }
}

impl<S: Tensor, G: Geometry> Operator<S, G> for Jacobi<S, G> {
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        Kernel::<(S::Element, PackingOf<S, G>)>::launch(
            &Multiply,
            (y.elements_mut(), self.inverse.elements(), x.elements()),
        )
    }

    fn as_factors(&self) -> Option<Arc<Distributed<S, G>>> {
        Some(self.inverse.clone())
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Multiply;

impl<T: Element, P: Packing> Kernel<(T, P)> for Multiply {
    type Parameters = (Out<T, P>, In<T, P>, In<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (y, factors, x): &Self::Parameters) {
        s.set(y, s.get(factors) * s.get(x));
    }
}
