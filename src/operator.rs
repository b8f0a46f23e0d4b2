//! Linear operators: all that a solver knows of a matrix, a stencil or a preconditioner.

use crate::array::Packing;
use crate::distributed::PackingOf;
use crate::kernel::{In, Sum};
use crate::{DeviceScalar, Distributed, Element, Geometry, Kernel, Lanes, Result, Site, Tensor};

/// A linear map on the [`Vector`](crate::Vector)s or [`Field`](crate::Field)s of tensors `S` on a
/// geometry `G`. Any closure `|x, y| -> Result<()>` is one.
pub trait Operator<S: Tensor, G: Geometry> {
    /// y = A·x. The old values of y do not matter.
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()>;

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
    fn as_factors(&self) -> Option<&Distributed<S, G>> {
        None
    }
}

/// An operator that knows its diagonal.
pub trait Diagonal<S: Tensor, G: Geometry> {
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
fn real_dot<S: Tensor, G: Geometry>(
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
