//! The generalised minimal residual method (Saad and Schultz, 1986).

use num_traits::Float;

use super::hessenberg::LeastSquares;
use super::{Method, System, Watch};
use crate::PackingOf;
use crate::array::Packing;
use crate::kernel::{In, InOut, Sum, Uniform};
use crate::{
    Complex, DeviceScalars, Distributed, Error, Geometry, Kernel, Lanes, Primitive, Result, Scalar,
    Site, Status, Tensor,
};

/// Restarted GMRES, preconditioned on the right, with modified Gram-Schmidt. The solve needs room
/// for up to `restart` + 4 vectors, and `restart` more if it is flexible.
#[derive(Clone, Copy, Debug)]
pub struct Gmres {
    /// The iterations between restarts. The default is 30.
    pub restart: usize,
    /// Whether the preconditioner may differ from call to call, as an inner solve does.
    pub is_flexible: bool,
}

impl Gmres {
    /// Flexible GMRES, with the default restart.
    pub fn flexible() -> Self {
        Self { is_flexible: true, ..Self::default() }
    }
}

impl Default for Gmres {
    fn default() -> Self {
        Self { restart: 30, is_flexible: false }
    }
}

impl Method for Gmres {
    fn correct<T: Scalar, S: Tensor<Element = T, Primitive = T::Real>, G: Geometry>(
        &self,
        system: &System<'_, S, G>,
        r: &mut Distributed<S, G>,
        e: &mut Distributed<S, G>,
        watch: &mut Watch<'_>,
    ) -> Result<Status> {
        if self.restart == 0 {
            return Err(Error::invalid("GMRES needs a restart length of 1 or more"));
        }
        let (mut basis, mut directions) = (vec![r.zeros_like()?], vec![r.zeros_like()?]);
        let longest = self.restart.min(watch.remaining());
        let overlaps = r.communicator().agree(DeviceScalars::zeros(longest + 1, r.context()))?;
        let epsilon = T::Real::epsilon().cast::<f64>();
        // The longest A·M·v so far, and ‖r‖ at the last restart.
        let (mut size, mut last_norm) = (0.0, f64::INFINITY);
        loop {
            let norm: f64 = r.norm()?.cast();
            if norm <= watch.goal() {
                return Ok(Status::Converged);
            } else if norm >= std::mem::replace(&mut last_norm, norm) {
                return Ok(Status::Stagnated);
            }
            basis[0].copy_from(r)?;
            basis[0].scal(T::from_f64(norm.recip()))?;

            let (mut problem, mut ending) = (LeastSquares::new(norm), None);
            for j in 0..self.restart {
                let slot = if self.is_flexible { j } else { 0 };
                for (vectors, last) in [(&mut basis, j + 1), (&mut directions, slot)] {
                    if vectors.len() == last {
                        vectors.push(r.zeros_like()?);
                    }
                }
                let (known, rest) = basis.split_at_mut(j + 1);
                let w = &mut rest[0];
                if self.is_flexible {
                    system.precondition(&known[j], &mut directions[j])?;
                    system.a.apply(&directions[j], w)?;
                } else {
                    system.a.apply(system.preconditioned(&known[j], &mut directions[0])?, w)?;
                }
                let column = orthogonalise(w, known, &overlaps)?;
                let below: f64 = w.norm()?.cast();
                size = column.iter().fold(below, |length, h| length.hypot(h.norm())).max(size);
                let noise = 8.0 * epsilon * size;

                // A column of noise ends the cycle, and the method too if it is the first.
                if let Some(failure) = problem.push(column, below, noise) {
                    ending = (j == 0 || failure == Status::NotFinite).then_some(failure);
                    break;
                }
                ending = watch.step(problem.residual());
                if ending.is_some() || below <= noise {
                    break;
                }
                w.scal(T::from_f64(below.recip()))?;
            }

            // The step is M·V·y. The basis vector after the last one used has room for it.
            let y = problem.solve();
            let (known, rest) = basis.split_at_mut(y.len());
            let mut step = &mut rest[0];
            step.fill(T::zero())?;
            for (y, v) in
                y.into_iter().zip(if self.is_flexible { &directions[..] } else { &*known })
            {
                step.axpy(T::narrow(y), v)?;
            }
            if !self.is_flexible {
                system.precondition(step, &mut directions[0])?;
                step = &mut directions[0];
            }
            e.axpy(T::one(), step)?;
            if let Some(ending) = ending {
                return Ok(ending);
            }
            system.a.apply(step, &mut known[0])?;
            r.axpy(-T::one(), &known[0])?;
        }
    }
}

/// Takes h·v from w, and gives the inner product of what is left with the next basis vector.
#[derive(Clone, PartialEq, Eq)]
struct Orthogonalise;

impl<T: Scalar, P: Packing> Kernel<(T, P)> for Orthogonalise {
    type Parameters = (InOut<T, P>, Uniform<T>, In<T, P>, In<T, P>, Sum<T>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (w, h, v, next, overlap): &Self::Parameters) {
        let rest = (-s.get(h)).mul_add(s.get(v), s.get(w));
        s.reduce(overlap, s.get(next).dot(rest));
        s.set(w, rest);
    }
}

/// Makes w orthogonal to the basis, and gives the coefficients. The host waits once.
fn orthogonalise<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    w: &mut Distributed<S, G>,
    basis: &[Distributed<S, G>],
    h: &DeviceScalars<T>,
) -> Result<Vec<Complex<f64>>> {
    // The first scalar stays zero.
    for (i, next) in basis.iter().enumerate() {
        let v = basis[i.saturating_sub(1)].elements();
        let arguments = (w.elements_mut(), h.at(i), v, next.elements(), h.at(i + 1));
        Kernel::<(T, PackingOf<S, G>)>::launch(&Orthogonalise, arguments)?;
    }
    let column: Vec<_> =
        (1..=basis.len()).map(|i| h.at(i).get().map(T::widen)).collect::<Result<_>>()?;
    w.axpy(-T::narrow(column[basis.len() - 1]), &basis[basis.len() - 1])?;
    Ok(column)
}
