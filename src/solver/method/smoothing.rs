//! Quasi-minimal residual smoothing (Zhou and Walker, 1994), which turns biconjugate gradients into
//! QMR, and CGS into TFQMR.

use crate::{Distributed, Geometry, Primitive, Result, Scalar, Tensor};

/// The mean of a method's iterates so far, each weighted by 1 / ‖r‖².
pub(super) struct Smoothing<S: Tensor, G> {
    /// The method's own iterate.
    pub rough: Distributed<S, G>,
    /// The residual of the mean.
    residual: Distributed<S, G>,
    weights: f64,
}

impl<T: Scalar, S: Tensor<Element = T>, G: Geometry> Smoothing<S, G> {
    pub fn new(r: &Distributed<S, G>) -> Result<Self> {
        let weights = r.norm()?.cast::<f64>().powi(-2);
        Ok(Self { rough: r.zeros_like()?, residual: r.try_clone()?, weights })
    }

    /// Takes the iterate, whose residual is r, into the mean e. Gives the residual norm of that.
    pub fn take(&mut self, r: &Distributed<S, G>, e: &mut Distributed<S, G>) -> Result<f64> {
        let squared = r.norm()?.cast::<f64>().powi(2);
        if !squared.is_finite() {
            return Ok(squared);
        }
        let share = (1.0 + self.weights * squared).recip();
        self.weights += squared.recip();
        let (old, new) = (T::from_f64(1.0 - share), T::from_f64(share));
        e.scale_add(old, new, &self.rough)?;
        self.residual.scale_add(old, new, r)?;
        Ok(self.residual.norm()?.cast())
    }
}
