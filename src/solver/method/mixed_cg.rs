//! Conjugate gradients in single precision, held to a double-precision residual by reliable updates.

use std::any::Any;

use super::cg::{self, Resumption};
use super::{Cg, Correction, Method, System, Watch};
use crate::PackingOf;
use crate::array::Packing;
use crate::kernel::{In, InOut, Param, Sum};
use crate::{
    Distributed, Error, Geometry, Kernel, Lanes, Operator, Primitive, Result, Scalar, Site,
    SiteVector, Solver, Status, Tensor, Value,
};

type Single<S> = <S as Tensor>::With<f32>;

/// The share of the true residual by which the recurrence may be off at an update.
const DRIFT: f64 = 0.1;
/// An update costs a few iterations, so after this many it is cheap.
const STRETCH: f64 = 30.0;
/// The least and the most by which the residual falls between updates.
const FALLS: [f64; 2] = [1e-4, 0.3];
/// The factor by which the last stretch may fall further than the others.
const OVERRUN: f64 = 3.0;

/// Conjugate gradients that iterate in `f32`, with an operator that is near the true one.
///
/// Whenever the residual has fallen by some factor, it is replaced by the true one, and the method
/// goes on in the same direction (a reliable update). The factor follows the rate, and how far
/// the two had drifted apart. If `f32` proves too coarse, [`Cg`] finishes the solve in the full precision.
pub struct MixedCg<'a, S: Tensor, G> {
    single: &'a dyn Operator<Single<S>, G>,
    preconditioner: Option<Box<dyn Operator<Single<S>, G> + 'a>>,
}

impl<'a, S: Tensor, G: Geometry> Solver<'a, MixedCg<'a, S, G>, S, G> {
    /// The solver that iterates with `single`, the operator in `f32`.
    pub fn with_single(single: &'a impl Operator<Single<S>, G>) -> Self {
        Self::with_method(MixedCg { single, preconditioner: None })
    }

    /// The preconditioner of the iterations in `f32`. One in the full precision, which
    /// [`preconditioner`](Self::preconditioner) sets, serves only if those fail.
    pub fn single_preconditioner(
        mut self,
        preconditioner: impl Operator<Single<S>, G> + 'a,
    ) -> Self {
        self.method.preconditioner = Some(Box::new(preconditioner));
        self
    }
}

impl<Own: Tensor, OwnGeometry: Geometry> Method for MixedCg<'_, Own, OwnGeometry> {
    const LOWERS_ERROR: bool = true;

    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        let geometry = (r.geometry() as &dyn Any).downcast_ref::<OwnGeometry>();
        let geometry =
            geometry.ok_or_else(|| Error::invalid("the two operators are for different data"))?;
        let mut low_r = Distributed::<Single<Own>, OwnGeometry>::zeros(geometry, r.context())?;
        let (mut low_e, mut product) = (low_r.zeros_like()?, r.zeros_like()?);
        let low = System { a: self.single, preconditioner: self.preconditioner.as_deref() };
        low.preconditioner.iter().try_for_each(|preconditioner| preconditioner.follow(low.a))?;
        let mut resumption = Resumption { vectors: None, first_batch: 1 };
        // The data in `f32` is divided by `scale`, which keeps its squares in range.
        let (mut scale, mut fall, mut is_drift_small) = (1.0, 0.1, false);
        let [mut norm, _] = replace(&mut low_r, r, &product, [0.0, scale])?;

        loop {
            // A stretch that would end near the goal goes on to it.
            let is_last = fall * norm < OVERRUN * watch.goal();
            let goal = if is_last { 0.9 * watch.goal() } else { fall * norm };
            let remaining = watch.remaining();
            let stretch = Watch {
                unit: watch.unit * scale,
                aim: 0.0,
                floor: goal / scale,
                ..watch.reborrow()
            };
            let correction = Correction { r: &mut low_r, e: &mut low_e, watch: stretch };
            let ending = cg::run(&low, &mut [correction], Some(&mut resumption))?[0];
            if matches!(ending, Status::Indefinite | Status::Breakdown | Status::NotFinite) {
                break;
            }
            let arguments = (e.view_mut::<S>(), low_e.view_mut(), scale.cast::<T::Real>());
            Kernel::<Pair<S, G, Single<Own>, OwnGeometry>>::launch(&Flush, arguments)?;
            // The solver takes the true residual anyway, and the drift is known to be small.
            if ending != Status::Converged || is_drift_small && is_last {
                return Ok(ending);
            }

            system.a.apply(e, &mut product)?;
            let [new_norm, drift] = replace(&mut low_r, r, &product, [scale, goal])?;
            if new_norm <= watch.goal() {
                return Ok(Status::Converged);
            } else if new_norm >= 0.9 * norm || new_norm.is_nan() || watch.remaining() == 0 {
                break;
            }
            match &mut resumption.vectors {
                Some((p, _)) if drift < 0.5 * new_norm => p.scal(Scalar::from_f64(scale / goal))?,
                vectors => *vectors = None,
            }
            let rate = (new_norm / norm).ln() / (remaining - watch.remaining()) as f64;
            fall = (drift / norm / DRIFT).max((STRETCH * rate).exp()).clamp(FALLS[0], FALLS[1]);
            is_drift_small = drift / norm * new_norm < OVERRUN * DRIFT * watch.goal();
            // At the rate so far, most of the way to the next update.
            let expected = fall.max(watch.goal() / new_norm).ln() / rate;
            resumption.first_batch = ((0.8 * expected) as usize).min(watch.batch());
            (norm, scale) = (new_norm, goal);
        }

        if watch.remaining() == 0 {
            return Ok(Status::LimitReached);
        }
        drop((resumption, low_r, low_e));
        system.a.apply(e, &mut product)?;
        r.axpy(-T::one(), &product)?;
        Cg.correct(system, r, e, watch)
    }
}

/// The sites and the packings of the two precisions.
type Pair<S, G, Low, H> = (S, PackingOf<S, G>, Low, PackingOf<Low, H>);

/// Sets `low` to (b − product)/new, where it was near (b − product)/old. It gives the norm of
/// b − product, and that of the difference between the two.
fn replace<S: Tensor, G: Geometry, Low: Tensor, H: Geometry>(
    low: &mut Distributed<Low, H>,
    b: &Distributed<S, G>,
    product: &Distributed<S, G>,
    [old, new]: [f64; 2],
) -> Result<[f64; 2]> {
    let mut sums = SiteVector([S::Primitive::default(); 2]);
    let scales = SiteVector([old / new, 1.0 / new].map(Primitive::cast::<S::Primitive>));
    let arguments = (b.view::<S>(), product.view::<S>(), low.view_mut::<Low>(), scales, &mut sums);
    Kernel::<Pair<S, G, Low, H>>::launch(&Replace, arguments)?;
    Ok(sums.0.map(|sum| sum.cast::<f64>().sqrt() * new))
}

#[derive(Clone, PartialEq, Eq)]
struct Replace;

impl<S: Tensor, P: Packing, Low: Tensor, Q: Packing> Kernel<(S, P, Low, Q)> for Replace {
    type Parameters = (
        In<S, P>,
        In<S, P>,
        InOut<Low, Q>,
        Param<SiteVector<S::Primitive, 2>>,
        Sum<SiteVector<S::Primitive, 2>>,
    );

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (b, product, low, scales, sums): &Self::Parameters) {
        let new = s.get(scales)[1] * (s.get(b) - s.get(product));
        let drift = new - s.get(scales)[0] * s.get(low).convert::<S>();
        s.reduce(sums, Value::from([new.norm_sqr(), drift.norm_sqr()]));
        s.set(low, new.convert());
    }
}

/// Moves the correction in `f32` into the one in the full precision.
#[derive(Clone, PartialEq, Eq)]
struct Flush;

impl<S: Tensor, P: Packing, Low: Tensor, Q: Packing> Kernel<(S, P, Low, Q)> for Flush {
    type Parameters = (InOut<S, P>, InOut<Low, Q>, Param<S::Primitive>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (high, low, scale): &Self::Parameters) {
        s.set(high, s.get(scale).mul_add(s.get(low).convert::<S>(), s.get(high)));
        s.set(low, Value::zero());
    }
}
