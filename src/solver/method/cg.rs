//! The conjugate gradient method.

use std::ops::Range;

use super::cg_steps::{Factors, NewDirection, NewResidual, Start};
use super::{Correction, Method, System, Watch};
use crate::PackingOf;
use crate::kernel::{Argument, In};
use crate::operator::real_dot;
use crate::{
    DeviceScalar, DeviceScalars, Distributed, Geometry, Kernel, Operator, Primitive, Real, Result,
    Scalar, Status, Tensor,
};

/// The most iterations that a device runs before the host looks at the residual.
const BATCH: usize = 64;
/// On vectors of fewer bytes, an iteration costs less than waiting for one does.
const SMALL: usize = 4 << 20;

/// Conjugate gradients.
///
/// An iteration is three kernels and allocates nothing. Besides the operator's own traffic it
/// passes over 8 vectors, or 10 with [`Jacobi`](crate::Jacobi). It needs room for 4 vectors, or 5
/// with any other preconditioner.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cg;

impl Method for Cg {
    const LOWERS_ERROR: bool = true;

    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        Ok(self.correct_many(system, &mut [Correction { r, e, watch: watch.reborrow() }])?[0])
    }

    fn correct_many<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        corrections: &mut [Correction<'_, S, G>],
    ) -> Result<Vec<Status>> {
        run(system, corrections, None)
    }
}

/// What lets a run on one system go on where the last one ended.
pub(super) struct Resumption<S: Tensor, G> {
    /// The direction p, and room for A·p. Without them the run starts from the residual.
    pub vectors: Option<(Distributed<S, G>, Distributed<S, G>)>,
    /// The iterations that a device may run before the host first looks.
    pub first_batch: usize,
}

pub(super) fn run<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
    &System { a, preconditioner }: &System<'_, S, G>,
    corrections: &mut [Correction<'_, S, G>],
    resumption: Option<&mut Resumption<S, G>>,
) -> Result<Vec<Status>> {
    match preconditioner.and_then(Operator::as_factors) {
        Some(factors) => iterate::<_, _, _, In<T, PackingOf<S, G>>>(
            a,
            None,
            factors.elements(),
            corrections,
            resumption,
        ),
        None => iterate::<_, _, _, ()>(a, preconditioner, (), corrections, resumption),
    }
}

/// The scalars of one system.
struct Recurrence<R: Real> {
    /// Its place among the corrections.
    index: usize,
    /// rᴴr, rᴴz and pᴴq of the first iteration, and then a ring of those of the last ones.
    ring: DeviceScalars<R>,
    /// The rᴴr at which the steps of the running batch stop.
    threshold: R,
    /// The sign of the first α, which all share if the operators are definite.
    sign: R,
}

impl<R: Real> Recurrence<R> {
    /// rᴴr, rᴴz and pᴴq of iteration k.
    fn at(&self, k: usize) -> [DeviceScalar<'_, R>; 3] {
        let place = if k == 0 { 0 } else { 1 + k % (BATCH + 1) };
        [0, 1, 2].map(|entry| self.ring.at(3 * place + entry))
    }

    /// Tells the watch of a batch of iterations, and gives the ending if there is one.
    fn review(&mut self, batch: Range<usize>, watch: &mut Watch<'_>) -> Result<Option<Status>> {
        let mut ending = None;
        for k in batch {
            let [_, rz, pq] = self.at(k).map(DeviceScalar::get);
            let (rz, curvature) = (rz?, pq?);
            let alpha = rz / curvature;
            if !(rz.is_finite() && curvature.is_finite()) {
                return Ok(Some(Status::NotFinite));
            } else if !alpha.is_normal() {
                return Ok(Some(Status::Breakdown));
            } else if (alpha * self.sign).is_sign_negative() && k > 0 {
                return Ok(Some(Status::Indefinite));
            }
            self.sign = alpha.signum();
            let squared = self.at(k + 1)[0].get()?;
            ending = ending.or(watch.step(squared.cast::<f64>().sqrt()));
            if squared <= self.threshold {
                return Ok(ending
                    .filter(|&ending| ending == Status::Cancelled)
                    .or(Some(Status::Converged)));
            }
        }
        Ok(ending)
    }
}

/// `general` is a preconditioner that the steps do not apply themselves.
fn iterate<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry, F: Factors<T>>(
    a: &dyn Operator<S, G>,
    general: Option<&dyn Operator<S, G>>,
    factors: impl Argument<F> + Copy,
    corrections: &mut [Correction<'_, S, G>],
    mut resumption: Option<&mut Resumption<S, G>>,
) -> Result<Vec<Status>> {
    let (mut open, mut ps, mut qs, mut z) = (Vec::new(), Vec::new(), Vec::new(), None);
    let mut is_queued = false;
    for (index, Correction { r, .. }) in corrections.iter().enumerate() {
        let (ranks, zero) = (r.communicator(), T::Real::default());
        let kept = resumption.as_mut().and_then(|resumption| resumption.vectors.take());
        let goes_on = kept.is_some();
        let (mut p, mut q) =
            kept.map_or_else(|| Ok::<_, crate::Error>((r.zeros_like()?, r.zeros_like()?)), Ok)?;
        let ring = ranks.agree(DeviceScalars::zeros(3 * (BATCH + 2), r.context()))?;
        let recurrence = Recurrence { index, ring, threshold: zero, sign: zero };
        // p = z = M·r
        let [rr, rz, _] = recurrence.at(0);
        let first = if goes_on { &mut q } else { &mut p };
        let arguments = (first.elements_mut(), r.elements(), factors, rr, rz);
        Kernel::<(T, PackingOf<S, G>, F)>::launch(&Start, arguments)?;
        if let Some(preconditioner) = general {
            preconditioner.apply_quadratic(r, first, rz)?;
            z = Some(z.map_or_else(|| r.zeros_like(), Ok)?);
        }
        is_queued = general.is_none() && !r.context().is_host() && ranks.size() == 1;
        open.push(recurrence);
        qs.push(q);
        ps.push(p);
    }

    let is_small = ps.iter().map(|p| p.array().len() * size_of::<S>()).sum::<usize>() < SMALL;
    let first_batch = match &resumption {
        _ if !is_queued => 1,
        Some(kept) => kept.first_batch,
        None if is_small => corrections.iter().map(|own| own.watch.batch()).fold(8, usize::min),
        None => 1,
    };
    let (mut endings, mut batch) =
        (vec![Status::Converged; corrections.len()], 0..first_batch.clamp(1, BATCH));
    while !open.is_empty() {
        for recurrence in &mut open {
            recurrence.threshold = corrections[recurrence.index].watch.goal().powi(2).cast();
        }
        // The steps do nothing once the method has stopped, so the host need not wait for each.
        for k in batch.clone() {
            // q = A·p
            if let [only] = &open[..] {
                a.apply_quadratic(&ps[0], &mut qs[0], only.at(k)[2])?;
            } else {
                a.apply_many(&ps, &mut qs)?;
                let mut all = open.iter().zip(ps.iter().zip(&qs));
                all.try_for_each(|(recurrence, (p, q))| real_dot(q, p, recurrence.at(k)[2]))?;
            }
            for (recurrence, (p, q)) in open.iter().zip(ps.iter_mut().zip(&qs)) {
                let Correction { r, e, .. } = &mut corrections[recurrence.index];
                let ([rr, rz, pq], [new_rr, new_rz, _]) = (recurrence.at(k), recurrence.at(k + 1));
                let [_, first_rz, first_pq] = recurrence.at(0);
                let step = (rr, rz, pq, recurrence.threshold, first_rz, first_pq);
                // r −= α·q, with α = rᴴz / pᴴq
                let arguments = (r.elements_mut(), q.elements(), factors, step, new_rr, new_rz);
                Kernel::<(T, PackingOf<S, G>, F)>::launch(&NewResidual, arguments)?;
                // z = M·r, which a costly preconditioner is spared after the last step.
                let z = match general.zip(z.as_mut()) {
                    Some((preconditioner, z))
                        if resumption.is_some() || new_rr.get()? > recurrence.threshold =>
                    {
                        preconditioner.apply_quadratic(r, z, new_rz).map(|()| &*z)?
                    }
                    _ => &**r,
                };
                // e += α·p; p = z + β·p, with β the new rᴴz over the old
                let arguments =
                    (e.elements_mut(), p.elements_mut(), z.elements(), factors, step, new_rz);
                Kernel::<(T, PackingOf<S, G>, F)>::launch(&NewDirection, arguments)?;
            }
        }

        let mut next = if is_queued { BATCH } else { 1 };
        for place in (0..open.len()).rev() {
            let recurrence = &mut open[place];
            let watch = &mut corrections[recurrence.index].watch;
            if let Some(ending) = recurrence.review(batch.clone(), watch)? {
                endings[recurrence.index] = ending;
                open.swap_remove(place);
                let vectors = (ps.swap_remove(place), qs.swap_remove(place));
                if let Some(resumption) = &mut resumption {
                    resumption.vectors = Some(vectors);
                }
            } else if is_queued {
                let squared = recurrence.at(batch.end)[0].get()?.cast();
                let wanted = next_batch(batch.end, squared, recurrence.threshold.cast(), is_small);
                next = next.min(wanted).min(watch.batch());
            }
        }
        batch = batch.end..batch.end + next;
    }
    Ok(endings)
}

/// How many iterations to queue: few enough that, at the rate so far, little is wasted at the end.
fn next_batch(done: usize, squared: f64, threshold: f64, is_small: bool) -> usize {
    let remaining = if squared < 1.0 {
        done as f64 * (threshold.ln() / squared.ln() - 1.0)
    } else {
        f64::INFINITY
    };
    let len = match is_small {
        true => (remaining as usize).min(8 * done).next_multiple_of(8),
        false => ((remaining / 2.0) as usize).min(2 + done / 2),
    };
    len.clamp(1, BATCH)
}
