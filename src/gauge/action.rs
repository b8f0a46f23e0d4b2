//! The plaquette-and-rectangle action, its staples and its force.

use super::Step::{Backward, Forward};
use super::transport::Start;
use super::{Directions, GaugeField, Link, LinkField, Links, TracelessAntiHermitian, Transporter};
use crate::expression::operations::UnaryOperation;
use crate::kernel::{In, InOut, Param};
use crate::{Error, Field, Kernel, Lanes, Primitive, Real, Result, Site, SiteVector};

/// S = β Σ_x [c₀ Σ_{μ<ν} (1 − Re tr P_μν/N) + c₁ Σ_{μ≠ν} (1 − Re tr R_μν/N)], over the plaquettes P
/// and the 2 × 1 rectangles R.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Action {
    /// c₀.
    pub plaquette: f64,
    /// c₁.
    pub rectangle: f64,
}

impl Action {
    /// Plaquettes alone.
    pub const WILSON: Self = Self::improved(0.0);
    /// The tree-level Symanzik action, c₁ = −1/12.
    pub const SYMANZIK: Self = Self::improved(-1.0 / 12.0);
    /// Iwasaki's, c₁ = −0.331.
    pub const IWASAKI: Self = Self::improved(-0.331);

    /// The action with this c₁, and c₀ = 1 − 8c₁.
    pub const fn improved(rectangle: f64) -> Self {
        Self { plaquette: 1.0 - 8.0 * rectangle, rectangle }
    }

    pub(super) fn times(self, factor: f64) -> Result<Self> {
        let (plaquette, rectangle) = (factor * self.plaquette, factor * self.rectangle);
        if !(plaquette.is_finite() && rectangle.is_finite()) {
            return Err(Error::invalid(format_args!(
                "the coefficients must be finite, not {factor} times {self:?}"
            )));
        }
        Ok(Self { plaquette, rectangle })
    }
}

impl<R: Real, const N: usize> GaugeField<R, N> {
    /// The value of an action.
    pub fn action(&self, action: Action, beta: f64) -> Result<f64> {
        let Action { plaquette, rectangle } = action.times(beta)?;
        let mut density = 6.0 * plaquette * (1.0 - self.plaquette()?);
        if rectangle != 0.0 {
            let links = self.transporter()?;
            for (mu, nu) in (0..16).map(|k| (k / 4, k % 4)).filter(|(mu, nu)| mu != nu) {
                density += rectangle * (1.0 - links.wilson_loop([mu, nu], [2, 1])?);
            }
        }
        Ok(density * self.lattice().volume() as f64)
    }

    /// For each link, the sum C of the other paths between its ends that close a loop of the
    /// action, with their coefficients. Paths and links outside `directions` are left out.
    pub fn staples(&self, action: Action, directions: Directions) -> Result<Field<Links<R, N>, 4>> {
        let mut staples = Staples::new(self)?;
        staples.compute(action.times(1.0)?, directions).map(|()| staples.sum)
    }

    /// The force F = (β/2N)·[C U†], where the bracket is the traceless anti-Hermitian part. Under
    /// U ← exp(εX)·U the action changes by dS/dε = 2 Σ tr XF.
    pub fn force(&self, action: Action, beta: f64) -> Result<Field<Links<R, N>, 4>> {
        let (mut staples, mut force) = (Staples::new(self)?, self.links.zeros_like()?);
        staples.compute(action.times(beta / (2 * N) as f64)?, Directions::All)?;
        staples.drift(self, [0.0, 1.0], &mut force).map(|()| force)
    }
}

/// The staples of a gauge field, with the room to compute them again.
#[derive(Debug)]
pub(super) struct Staples<R: Real, const N: usize> {
    pub links: Transporter<R, N>,
    pub directions: [LinkField<R, N>; 4],
    pub sum: Field<Links<R, N>, 4>,
    room: [LinkField<R, N>; 2],
}

impl<R: Real, const N: usize> Staples<R, N> {
    pub fn new(gauge: &GaugeField<R, N>) -> Result<Self> {
        let links = gauge.transporter()?;
        Ok(Self {
            directions: gauge.link_fields()?,
            sum: gauge.links.zeros_like()?,
            room: links.room()?,
            links,
        })
    }

    pub fn compute(&mut self, action: Action, directions: Directions) -> Result<()> {
        for (mu, sum) in self.directions.iter_mut().enumerate() {
            let (m, Action { plaquette, rectangle }) = (Forward(mu), action);
            let across = (0..4).filter(|&nu| nu != mu && directions.has(mu) && directions.has(nu));
            let across = Vec::from_iter(across);
            self.links.staples(mu, &across, plaquette, sum)?;
            let paths = across.iter().flat_map(|&nu| [Forward(nu), Backward(nu)]).flat_map(|n| {
                [[n, n, m, -n, -n], [n, m, m, -n, -m], [-m, n, m, m, -n]]
                    .map(|path| (rectangle, path))
            });
            if rectangle != 0.0 {
                self.links.add_paths(Start::Result, paths, sum, &mut self.room)?;
            }
        }
        self.sum.stack(self.directions.each_ref())
    }

    /// z = kept·z + added·[C U†].
    pub fn drift(
        &self,
        gauge: &GaugeField<R, N>,
        weights: [f64; 2],
        z: &mut Field<Links<R, N>, 4>,
    ) -> Result<()> {
        let weights = SiteVector(weights.map(Primitive::cast::<R>));
        Kernel::<Link<R, N>>::launch(
            &Drift,
            (z.view_mut(), self.sum.view(), gauge.links.view(), weights),
        )
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Drift;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for Drift {
    type Parameters = (InOut<Link<R, N>>, In<Link<R, N>>, In<Link<R, N>>, Param<SiteVector<R, 2>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (z, staples, link, weights): &Self::Parameters) {
        let (new, weights) = (s.get(staples) * s.get(link).adjoint(), s.get(weights));
        s.set(z, weights[0].mul_add(s.get(z), weights[1] * TracelessAntiHermitian::apply(new)));
    }
}
