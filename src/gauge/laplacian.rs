//! The covariant Laplacian, and Gaussian smearing.

use super::transport::Start;
use super::{Coloured, Directions, Step, Transporter};
use crate::{Error, Field, Lattice, Operator, Real, Result};

/// (Aψ)(x) = diagonal·ψ(x) + Σ_μ weight_μ·[U_μ(x) ψ(x + μ̂) + U_μ(x − μ̂)† ψ(x − μ̂) − 2ψ(x)], in one
/// pass. It is Hermitian, and ψ has the borders of its own lattice.
#[derive(Clone, Debug)]
pub struct Laplacian<'a, R: Real, const N: usize> {
    links: &'a Transporter<R, N>,
    centre: f64,
    steps: Vec<(f64, Step)>,
}

impl<R: Real, const N: usize> Transporter<R, N> {
    /// The covariant Laplacian in some directions.
    pub fn laplacian(&self, directions: Directions) -> Result<Laplacian<'_, R, N>> {
        self.weighted_laplacian(0.0, directions.weights(1.0))
    }

    /// The [`Laplacian`] with a weight for each direction, plus a multiple of the identity.
    pub fn weighted_laplacian(
        &self,
        diagonal: f64,
        weights: [f64; 4],
    ) -> Result<Laplacian<'_, R, N>> {
        let centre = diagonal - 2.0 * weights.iter().sum::<f64>();
        if !centre.is_finite() {
            return Err(Error::invalid(format_args!(
                "a Laplacian needs finite coefficients, not {diagonal} and {weights:?}"
            )));
        }
        // A direction without weight needs no halo, but a stencil needs a point.
        let used = (0..4).filter(|&mu| mu == 0 || weights[mu] != 0.0);
        let steps = used
            .flat_map(|mu| [(weights[mu], Step::Forward(mu)), (weights[mu], Step::Backward(mu))]);
        Ok(Laplacian { links: self, centre, steps: steps.collect() })
    }

    /// Gaussian smearing: ψ ← (1 + α∇²)ⁿ ψ, with the spatial Laplacian. The width is σ for
    /// α = σ²/4n.
    pub fn smear_gaussian<S: Coloured<N, Primitive = R>>(
        &self,
        alpha: f64,
        steps: usize,
        psi: &mut Field<S, 4>,
    ) -> Result<()> {
        let step = self.weighted_laplacian(1.0, Directions::Spatial.weights(alpha))?;
        let mut next = psi.zeros_like()?;
        for _ in 0..steps {
            step.apply(psi, &mut next)?;
            std::mem::swap(psi, &mut next);
        }
        Ok(())
    }
}

impl<R: Real, S: Coloured<N, Primitive = R>, const N: usize> Operator<S, Lattice<4>>
    for Laplacian<'_, R, N>
{
    fn apply(&self, x: &Field<S, 4>, y: &mut Field<S, 4>) -> Result<()> {
        self.links.add_shifts(Start::Source(self.centre), &self.steps, x, y)
    }

    fn apply_adjoint(&self, x: &Field<S, 4>, y: &mut Field<S, 4>) -> Result<()> {
        self.apply(x, y)
    }
}
