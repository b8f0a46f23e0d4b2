//! Estimates of the ends of a spectrum, by the Lanczos process.

use super::method::System;
use crate::matrix::mix;
use crate::{Distributed, Geometry, Result, Scalar, Tensor};

/// What the greatest estimate is raised by, since it approaches its eigenvalue from below.
const MARGIN: f64 = 1.1;

/// An interval for the eigenvalues of M·A, which have one sign. The upper end, by magnitude, is
/// meant to lie above them all. The lower one is only the least that `steps` steps from `r` find.
pub(crate) fn estimate<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    system: &System<'_, S, G>,
    mut r: Distributed<S, G>,
    steps: usize,
) -> Result<[f64; 2]> {
    let (mut p, mut q) = (r.zeros_like()?, r.zeros_like()?);
    let (mut diagonal, mut couplings) = (Vec::new(), Vec::new());
    // The tridiagonal matrix comes from the coefficients of conjugate gradients.
    let (mut old_rz, mut old_alpha, mut first_rz) = (None, f64::INFINITY, None);
    for _ in 0..steps {
        let z = system.preconditioned(&r, &mut q)?;
        // These are real but for a phase that A and the inverse of M may share.
        let rz = z.dot(&r)?.widen();
        let beta = old_rz.replace(rz).map_or(0.0, |old| rz.fdiv(old).re);
        p.scale_add(T::from_f64(beta), T::one(), z)?;
        system.a.apply(&p, &mut q)?;
        let alpha = rz.fdiv(p.dot(&q)?.widen()).re;
        // What is left after an invariant subspace is noise.
        if !alpha.is_normal() || rz.norm() < 1e-10 * *first_rz.get_or_insert(rz.norm()) {
            break;
        }
        r.axpy(T::from_f64(-alpha), &q)?;
        diagonal.push(alpha.recip() + beta / old_alpha);
        couplings.push(beta.abs().sqrt() / old_alpha.abs());
        old_alpha = alpha;
    }
    let [least, greatest] = match diagonal.len() {
        0 => [1.0; 2],
        len => [0, len - 1].map(|index| eigenvalue(&diagonal, &couplings, index)),
    };
    Ok(if greatest > -least { [least, MARGIN * greatest] } else { [greatest, MARGIN * least] })
}

/// Eigenvalue number `index` of a symmetric tridiagonal matrix, by bisection on its Sturm sequence.
/// `couplings[i]` joins rows i − 1 and i.
fn eigenvalue(diagonal: &[f64], couplings: &[f64], index: usize) -> f64 {
    let radius = 3.0 * diagonal.iter().chain(couplings).fold(0.0_f64, |most, x| most.max(x.abs()));
    let (mut low, mut high) = (-radius, radius);
    for _ in 0..64 {
        let (middle, mut pivot) = (low.midpoint(high), 1.0);
        let is_below = |&(entry, coupling): &(&f64, &f64)| {
            pivot = entry - middle - coupling * (coupling / pivot);
            pivot < 0.0
        };
        if diagonal.iter().zip(couplings).filter(is_below).count() > index {
            high = middle;
        } else {
            low = middle;
        }
    }
    high
}

/// Numbers between −1 and 1 that look random, and depend on their place alone.
pub(crate) fn noise<T: Scalar, S: Tensor<Element = T>, G: Geometry>(
    like: &Distributed<S, G>,
) -> Result<Distributed<S, G>> {
    let geometry = like.geometry();
    Distributed::from_sites(geometry, like.context(), |site| {
        let (mut tensor, mut bits) = (S::zeros(), geometry.global_index(site));
        for element in bytemuck::cast_slice_mut(std::slice::from_mut(&mut tensor)) {
            bits = mix(bits);
            *element = T::from_f64(bits as i64 as f64 / i64::MAX as f64);
        }
        tensor
    })
}
