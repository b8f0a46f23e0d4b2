//! Smoothing of links: APE and stout smearing, and the gradient flow.

use super::action::Staples;
use super::{Action, Densities, GaugeField, Links, Step, projection};
use crate::{Complex, Error, Field, Real, Result, Scalar, T};

/// The directions that take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directions {
    /// All four.
    All,
    /// x, y and z.
    Spatial,
}

impl Directions {
    pub(super) fn has(self, mu: usize) -> bool {
        self == Self::All || mu != T
    }

    pub(super) fn weights(self, weight: f64) -> [f64; 4] {
        std::array::from_fn(|mu| if self.has(mu) { weight } else { 0.0 })
    }
}

impl<R: Real, const N: usize> GaugeField<R, N> {
    /// Steps of stout smearing: U ← exp(ρ[C U†])·U, with the plain staples C.
    pub fn smear_stout(&mut self, rho: f64, steps: usize, directions: Directions) -> Result<()> {
        let action = Action::WILSON.times(rho)?;
        let (mut staples, mut z) = (Staples::new(self)?, self.links.zeros_like()?);
        for _ in 0..steps {
            staples.compute(action, directions)?;
            staples.drift(self, [0.0, 1.0], &mut z)?;
            self.evolve_in(1.0, &z, &mut staples.sum)?;
            staples.links.reload(self)?;
        }
        Ok(())
    }

    /// Steps of APE smearing: U ← the [`projection`] of (1 − α)U + αC/n, where C is the sum of the
    /// n plain staples: 6, or 4 spatial ones.
    pub fn smear_ape(&mut self, alpha: f64, steps: usize, directions: Directions) -> Result<()> {
        let count = if directions.has(T) { 6.0 } else { 4.0 };
        let (action, mut staples) = (Action::WILSON.times(alpha / count)?, Staples::new(self)?);
        for _ in 0..steps {
            staples.compute(action, directions)?;
            for (mu, new) in staples.directions.iter_mut().enumerate() {
                let old = staples.links.link(Step::Forward(mu))?;
                if directions.has(mu) {
                    new.axpy(Complex::from_f64(1.0 - alpha), old)?;
                    *new = projection(new)?;
                } else {
                    new.copy_from(old)?;
                }
            }
            self.links.stack(staples.directions.each_ref())?;
            staples.links.reload(self)?;
        }
        Ok(())
    }
}

/// The gradient flow dU/dt = [C U†]·U of an action, by Lüscher's third-order Runge–Kutta method.
/// It holds about 5½ times the memory of the links.
#[derive(Debug)]
pub struct GradientFlow<R: Real, const N: usize> {
    gauge: GaugeField<R, N>,
    action: Action,
    time: f64,
    staples: Staples<R, N>,
    generators: Field<Links<R, N>, 4>,
}

impl<R: Real, const N: usize> GradientFlow<R, N> {
    /// The flow that starts from these links, at the time 0.
    pub fn new(gauge: GaugeField<R, N>, action: Action) -> Result<Self> {
        let (staples, generators) = (Staples::new(&gauge)?, gauge.links.zeros_like()?);
        Ok(Self { action: action.times(1.0)?, time: 0.0, gauge, staples, generators })
    }

    /// Advances the flow time by `size`.
    pub fn step(&mut self, size: f64) -> Result<()> {
        if !size.is_finite() {
            return Err(Error::invalid(format_args!(
                "a step of the flow must be finite, not {size}"
            )));
        }
        let Self { gauge, staples, generators, .. } = self;
        for weights in [[0.0, 0.25], [-17.0 / 9.0, 8.0 / 9.0], [-1.0, 0.75]] {
            staples.compute(self.action, Directions::All)?;
            staples.drift(gauge, weights, generators)?;
            gauge.evolve_in(size, generators, &mut staples.sum)?;
            staples.links.reload(gauge)?;
        }
        self.time += size;
        Ok(())
    }

    /// The flow time.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The energy density and the topological charge at this time.
    pub fn densities(&self) -> Result<Densities> {
        self.staples.links.densities()
    }

    /// The links at this time.
    pub fn gauge(&self) -> &GaugeField<R, N> {
        &self.gauge
    }

    /// Ends the flow, and gives its links.
    pub fn into_gauge(self) -> GaugeField<R, N> {
        self.gauge
    }
}
