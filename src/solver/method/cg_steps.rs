//! The fused vector updates of conjugate gradients.

use num_traits::Float;

use crate::array::Packing;
use crate::kernel::{In, InOut, Out, Param, Parameters, Sum, Uniform};
use crate::{Kernel, Lanes, Mask, Real, Scalar, Site, Value};

/// The part of a preconditioner that is applied inside the steps: factors, or nothing.
pub(super) trait Factors<T: Scalar>: Parameters {
    fn times<L: Lanes>(&self, s: &Site<L>, r: Value<T, L>) -> Value<T, L>;
}

impl<T: Scalar> Factors<T> for () {
    #[inline(always)]
    fn times<L: Lanes>(&self, _: &Site<L>, r: Value<T, L>) -> Value<T, L> {
        r
    }
}

impl<T: Scalar, P: Packing> Factors<T> for In<T, P> {
    #[inline(always)]
    fn times<L: Lanes>(&self, s: &Site<L>, r: Value<T, L>) -> Value<T, L> {
        s.get(self) * r
    }
}

/// rᴴr, rᴴz and pᴴq of this iteration, the rᴴr at which the method has converged, and rᴴz and pᴴq
/// of the first iteration.
type Step<R> = (Uniform<R>, Uniform<R>, Uniform<R>, Param<R>, Uniform<R>, Uniform<R>);

/// α, and whether the step is taken: not after convergence or a breakdown, nor if α has lost the
/// sign of the first.
#[inline(always)]
fn step_length<R: Real, L: Lanes>(
    s: &Site<L>,
    (rr, rz, pq, threshold, first_rz, first_pq): &Step<R>,
) -> (Value<R, L>, Mask<L>) {
    let alpha = s.get(rz) / s.get(pq);
    let turned = |value: Value<R, L>, by| s.get(by).greater(Value::zero()).select(value, -value);
    let size = turned(turned(alpha, first_rz), first_pq);
    let is_normal = size.greater_or_equal(Value::constant(R::min_positive_value()))
        & size.less_or_equal(Value::constant(Float::max_value()));
    (alpha, is_normal & s.get(rr).greater(s.get(threshold)))
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Start;

impl<T: Scalar, P: Packing, F: Factors<T>> Kernel<(T, P, F)> for Start {
    type Parameters = (Out<T, P>, In<T, P>, F, Sum<T::Real>, Sum<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (p, r, factors, rr, rz): &Self::Parameters) {
        let r = s.get(r);
        let z = factors.times(s, r);
        s.set(p, z);
        s.reduce(rr, r.norm_sqr());
        s.reduce(rz, r.real_dot(z));
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct NewResidual;

impl<T: Scalar, P: Packing, F: Factors<T>> Kernel<(T, P, F)> for NewResidual {
    type Parameters = (InOut<T, P>, In<T, P>, F, Step<T::Real>, Sum<T::Real>, Sum<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (r, q, factors, step, rr, rz): &Self::Parameters) {
        let ((alpha, is_taken), old) = (step_length(s, step), s.get(r));
        let new = is_taken.select((-alpha).mul_add(s.get(q), old), old);
        s.reduce(rr, new.norm_sqr());
        s.reduce(rz, new.real_dot(factors.times(s, new)));
        s.set(r, new);
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct NewDirection;

impl<T: Scalar, P: Packing, F: Factors<T>> Kernel<(T, P, F)> for NewDirection {
    type Parameters = (InOut<T, P>, InOut<T, P>, In<T, P>, F, Step<T::Real>, Uniform<T::Real>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (e, p, z, factors, step, new_rz): &Self::Parameters) {
        let ((alpha, is_taken), beta) = (step_length(s, step), s.get(new_rz) / s.get(&step.1));
        let (old_e, old_p, z) = (s.get(e), s.get(p), factors.times(s, s.get(z)));
        s.set(e, is_taken.select(alpha.mul_add(old_p, old_e), old_e));
        s.set(p, is_taken.select(beta.mul_add(old_p, z), old_p));
    }
}
