//! Linear operators: all that a solver knows of a matrix, a stencil or a preconditioner.

mod combined;
mod lowered;

use std::any::Any;
use std::sync::Arc;

use crate::array::Packing;
use crate::distributed::PackingOf;
use crate::kernel::{In, Sum};
use crate::{
    DeviceScalar, Distributed, Element, Error, Geometry, Kernel, Lanes, Result, Site, Tensor,
};
pub use combined::{Normal, Shifted, SumOf, WithAdjoint};
pub use lowered::Lowered;

/// A linear map on the [`Vector`](crate::Vector)s or [`Field`](crate::Field)s of tensors `S` on a
/// geometry `G`. Any closure `|x, y| -> Result<()>` is one.
pub trait Operator<S: Tensor, G: Geometry> {
    /// y = A·x. The old values of y do not matter.
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()>;

    /// y = Aᴴ·x, which QMR and least squares need. The default is an error.
    fn apply_adjoint(&self, _x: &Distributed<S, G>, _y: &mut Distributed<S, G>) -> Result<()> {
        Err(Error::invalid(format_args!(
            "this method needs the adjoint of {}, which has none",
            std::any::type_name::<Self>()
        )))
    }

    /// yₖ = A·xₖ for each k. An operator that does several in one pass reads its own data once.
    fn apply_many(&self, xs: &[Distributed<S, G>], ys: &mut [Distributed<S, G>]) -> Result<()> {
        check_counts(xs.len(), ys.len())?;
        xs.iter().zip(ys).try_for_each(|(x, y)| self.apply(x, y))
    }

    /// y = A·x and form = Re xᴴy. An operator that can do both in one pass saves a solver from
    /// reading x and y again.
    fn apply_quadratic(
        &self,
        x: &Distributed<S, G>,
        y: &mut Distributed<S, G>,
        form: DeviceScalar<'_, S::Primitive>,
    ) -> Result<()> {
        self.apply(x, y).and_then(|()| real_dot(y, x, form))
    }

    /// The factors, if all that the operator does is to multiply each element by one. A solver
    /// then does so inside its own kernels.
    fn as_factors(&self) -> Option<Arc<Distributed<S, G>>> {
        None
    }

    /// The operator itself, if preconditioners are made from it and [`follow`](Self::follow) it.
    fn as_source(&self) -> Option<&dyn Any> {
        None
    }

    /// A solver calls this on its preconditioner before each solve with `a`. One that was made
    /// from `a` brings itself up to date if the values have changed since.
    fn follow(&self, _a: &dyn Operator<S, G>) -> Result<()> {
        Ok(())
    }

    /// Lends the operator to a solver, which would otherwise own it.
    fn by_ref(&self) -> &dyn Operator<S, G>
    where
        Self: Sized,
    {
        self
    }
}

impl<S: Tensor, G: Geometry> Operator<S, G> for &(dyn Operator<S, G> + '_) {
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        (**self).apply(x, y)
    }

    fn apply_adjoint(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        (**self).apply_adjoint(x, y)
    }

    fn apply_many(&self, xs: &[Distributed<S, G>], ys: &mut [Distributed<S, G>]) -> Result<()> {
        (**self).apply_many(xs, ys)
    }

    fn apply_quadratic(
        &self,
        x: &Distributed<S, G>,
        y: &mut Distributed<S, G>,
        form: DeviceScalar<'_, S::Primitive>,
    ) -> Result<()> {
        (**self).apply_quadratic(x, y, form)
    }

    fn as_factors(&self) -> Option<Arc<Distributed<S, G>>> {
        (**self).as_factors()
    }

    fn as_source(&self) -> Option<&dyn Any> {
        (**self).as_source()
    }

    fn follow(&self, a: &dyn Operator<S, G>) -> Result<()> {
        (**self).follow(a)
    }
}

/// Fails unless there is an output for each input.
pub(crate) fn check_counts(inputs: usize, outputs: usize) -> Result<()> {
    match inputs == outputs {
        true => Ok(()),
        false => Err(Error::shape(format_args!("an output for each of {inputs} inputs"), outputs)),
    }
}

/// An operator that knows its diagonal.
pub trait Diagonal<S: Tensor, G: Geometry>: Operator<S, G> {
    /// The diagonal entry of each element of each site.
    fn diagonal(&self) -> Result<Distributed<S, G>>;
}

impl<S: Tensor, G: Geometry, F> Operator<S, G> for F
where
    F: Fn(&Distributed<S, G>, &mut Distributed<S, G>) -> Result<()>,
{
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self(x, y)
    }
}

/// form = Re yᴴx, over all ranks.
pub fn real_dot<S: Tensor, G: Geometry>(
    y: &Distributed<S, G>,
    x: &Distributed<S, G>,
    form: DeviceScalar<'_, S::Primitive>,
) -> Result<()> {
    Kernel::<(S::Element, PackingOf<S, G>)>::launch(&RealDot, (y.elements(), x.elements(), form))
}

/// [`Operator::apply_quadratic`] from `fused`, which gives y and this rank's share of the form.
pub(crate) fn fused_quadratic<S: Tensor, G: Geometry>(
    operator: &impl Operator<S, G>,
    x: &Distributed<S, G>,
    y: &mut Distributed<S, G>,
    form: DeviceScalar<'_, S::Primitive>,
    fused: impl FnOnce(&mut Distributed<S, G>) -> Result<()>,
) -> Result<()> {
    if x.communicator().is_reproducible() {
        return operator.apply(x, y).and_then(|()| real_dot(y, x, form));
    }
    x.over_ranks(|| fused(y), |ranks, ()| form.set(ranks.sum(form.get()?)?))
}

#[derive(Clone, PartialEq, Eq)]
struct RealDot;

impl<T: Element, P: Packing> Kernel<(T, P)> for RealDot {
    type Parameters = (In<T, P>, In<T, P>, Sum<T::Primitive>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y, sum): &Self::Parameters) {
        s.reduce(sum, s.get(x).real_dot(s.get(y)));
    }
}
