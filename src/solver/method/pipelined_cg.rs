//! Pipelined conjugate gradients (Ghysels and Vanroose, 2014).

use super::{Method, System, Watch, check_divisor};
use crate::PackingOf;
use crate::array::Packing;
use crate::kernel::{In, Sum};
use crate::{
    Distributed, Geometry, Kernel, Lanes, Primitive, Result, Scalar, Site, SiteVector, Status,
    Tensor, Value,
};

/// CG with one reduction an iteration, which travels while the operators are applied.
///
/// It pays where a reduction costs more than the further passes over memory, and needs room for 10
/// vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct PipelinedCg;

impl Method for PipelinedCg {
    const LOWERS_ERROR: bool = true;

    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        // u = M·r, w = A·u, m = M·w and n = A·m. Their directions are p, s, q and z.
        let next = || r.zeros_like();
        let (mut u, mut w, mut m, mut n) = (next()?, next()?, next()?, next()?);
        let (mut p, mut s, mut q, mut z) = (next()?, next()?, next()?, next()?);
        system.precondition(r, &mut u)?;
        system.a.apply(&u, &mut w)?;
        let (mut old_gamma, mut old_alpha, mut is_first) = (f64::INFINITY, f64::INFINITY, true);
        loop {
            let apply =
                || system.precondition(&w, &mut m).and_then(|()| system.a.apply(&m, &mut n));
            let [squared, gamma, delta] = inner_products_during([r, &u, &w], apply)?;
            if !is_first && let Some(ending) = watch.step(squared.sqrt()) {
                return Ok(ending);
            }
            let beta = gamma / std::mem::replace(&mut old_gamma, gamma);
            let curvature = delta - beta * gamma / old_alpha;
            let alpha = gamma / curvature;
            if let Some(ending) =
                check_divisor(curvature.abs(), 0.0).or(check_divisor(alpha.abs(), 0.0))
            {
                return Ok(ending);
            } else if !is_first && alpha * old_alpha < 0.0 {
                // Rounding in the longer recurrences can change the sign too, so start afresh.
                return Ok(Status::Breakdown);
            }
            (old_alpha, is_first) = (alpha, false);

            let (alpha, beta) = (T::from_f64(alpha), T::from_f64(beta));
            for (direction, new) in [(&mut z, &n), (&mut q, &m), (&mut s, &w), (&mut p, &u)] {
                direction.scale_add(beta, T::one(), new)?;
            }
            e.axpy(alpha, &p)?;
            for (vector, direction) in [(&mut *r, &s), (&mut u, &q), (&mut w, &z)] {
                vector.axpy(-alpha, direction)?;
            }
        }
    }
}

/// rᴴr, rᴴu and wᴴu.
fn inner_products_during<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    [r, u, w]: [&Distributed<S, G>; 3],
    mut meanwhile: impl FnMut() -> Result<()>,
) -> Result<[f64; 3]> {
    let (ranks, mut sums) = (r.communicator(), SiteVector([T::Real::default(); 3]));
    if ranks.is_reproducible() {
        let arguments = (r.elements(), u.elements(), w.elements(), &mut sums);
        Kernel::<(T, PackingOf<S, G>)>::launch(&InnerProducts, arguments)?;
        return meanwhile().map(|()| sums.0.map(Primitive::cast));
    }
    // On bare arrays, a launch sums this rank's share alone.
    let arguments = (r.array(), u.array(), w.array(), &mut sums);
    ranks.or_end_job(r.context().launch::<(T, PackingOf<S, G>), _>(&InnerProducts, arguments))?;
    ranks.sum_during(sums.0.map(Primitive::cast), meanwhile)
}

#[derive(Clone, PartialEq, Eq)]
struct InnerProducts;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for InnerProducts {
    type Parameters = (In<T, P>, In<T, P>, In<T, P>, Sum<SiteVector<T::Real, 3>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (r, u, w, sums): &Self::Parameters) {
        let (r, u, w) = (s.get(r), s.get(u), s.get(w));
        let mut terms = Value::<SiteVector<T::Real, 3>, L>::zero();
        *terms.entries_mut() = [r.norm_sqr(), r.real_dot(u), w.real_dot(u)];
        s.reduce(sums, terms);
    }
}
