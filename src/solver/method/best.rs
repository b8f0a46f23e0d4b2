//! The best iterate of a method whose residuals go up and down.

use super::Watch;
use crate::{Distributed, Geometry, Result, Status, Tensor};

/// A copy of e, which is renewed each time that the residual has halved.
pub(super) struct Best<S: Tensor, G> {
    e: Distributed<S, G>,
    kept: f64,
    last: f64,
}

impl<S: Tensor, G: Geometry> Best<S, G> {
    pub fn new(e: &Distributed<S, G>) -> Result<Self> {
        Ok(Self { e: e.zeros_like()?, kept: f64::INFINITY, last: 0.0 })
    }

    /// [`Watch::step`], for the iterate e.
    pub fn step(
        &mut self,
        watch: &mut Watch<'_>,
        estimate: f64,
        e: &Distributed<S, G>,
    ) -> Result<Option<Status>> {
        let ending = watch.step(estimate);
        if ending.is_none() && estimate < 0.5 * self.kept {
            self.e.copy_from(e)?;
            self.kept = estimate;
        }
        self.last = if estimate.is_nan() { f64::INFINITY } else { estimate };
        Ok(ending)
    }

    /// Puts the copy in e if it is better.
    pub fn end(self, ending: Status, e: &mut Distributed<S, G>) -> Result<Status> {
        let is_spoilt = ending == Status::NotFinite;
        if ending != Status::Converged && (is_spoilt || self.kept < self.last) {
            e.copy_from(&self.e)?;
        }
        Ok(ending)
    }
}
