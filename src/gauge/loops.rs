//! Closed paths: Wilson and Polyakov loops, and the clover field strength.

use std::f64::consts::PI;
use std::iter::repeat_n;

use super::Step::{self, Backward, Forward};
use super::transport::Start;
use super::{GaugeField, LinkField, TracelessAntiHermitian, Transporter};
use crate::expression::Expression;
use crate::{Complex, Error, Real, Result, Scalar, T, X, Y, Z};

/// What the clover field strength F gives. The energy density is the sum of the first two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Densities {
    /// The mean of −Σ_i tr F_it² over the sites.
    pub temporal_energy: f64,
    /// The mean of −Σ_{i<j} tr F_ij².
    pub spatial_energy: f64,
    /// The topological charge, −Σ_x tr(F_xy F_zt − F_xz F_yt + F_yz F_xt)/4π².
    pub charge: f64,
}

impl<R: Real, const N: usize> Transporter<R, N> {
    /// The mean over the sites of tr/N of the product along a path.
    pub fn mean_trace(&self, path: &[Step]) -> Result<Complex<f64>> {
        let product = self.product(path)?;
        let sum = product.trace().with::<f64>().sum()?;
        Ok(sum / (N as f64 * product.lattice().volume() as f64))
    }

    /// The mean of Re tr/N round a rectangle of `sides[0]` links along μ and `sides[1]` along ν.
    pub fn wilson_loop(&self, [mu, nu]: [usize; 2], sides: [usize; 2]) -> Result<f64> {
        check_plane(mu, nu)?;
        Error::check_limit("a side of a Wilson loop", sides[0].max(sides[1]) as u128, 1 << 16)?;
        let edges = [Forward(mu), Forward(nu), Backward(mu), Backward(nu)];
        let path = (0..4).flat_map(|edge| repeat_n(edges[edge], sides[edge % 2]));
        Ok(self.mean_trace(&Vec::from_iter(path))?.re)
    }

    /// The mean of tr/N along the lines that wind once round a direction.
    pub fn polyakov_loop(&self, direction: usize) -> Result<Complex<f64>> {
        let extents = self.link(Forward(direction))?.lattice().extents();
        self.mean_trace(&vec![Forward(direction); extents[direction]])
    }

    /// F_μν: the traceless part of (Q − Q†)/8, where Q is the sum of the four plaquettes in the
    /// plane that start at a site and turn from μ to ν. It is anti-Hermitian.
    pub fn field_strength(&self, mu: usize, nu: usize) -> Result<LinkField<R, N>> {
        check_plane(mu, nu)?;
        let mut strength = self.link(Forward(mu))?.zeros_like()?;
        self.field_strength_in([mu, nu], &mut strength, &mut self.room()?).map(|()| strength)
    }

    /// The energy density and the topological charge.
    pub fn densities(&self) -> Result<Densities> {
        let ([mut spatial, mut temporal], mut room) = (self.room()?, self.room()?);
        let (volume, mut sums) = (spatial.lattice().volume() as f64, Densities::default());
        for [i, j, k] in [[X, Y, Z], [Z, X, Y], [Y, Z, X]] {
            self.field_strength_in([i, j], &mut spatial, &mut room)?;
            self.field_strength_in([k, T], &mut temporal, &mut room)?;
            // F† = −F, so −tr FG is an inner product.
            sums.temporal_energy += temporal.dot(&temporal)?.widen().re / volume;
            sums.spatial_energy += spatial.dot(&spatial)?.widen().re / volume;
            sums.charge += spatial.dot(&temporal)?.widen().re / (4.0 * PI * PI);
        }
        Ok(sums)
    }

    fn field_strength_in(
        &self,
        plane: [usize; 2],
        strength: &mut LinkField<R, N>,
        room: &mut [LinkField<R, N>; 2],
    ) -> Result<()> {
        self.mean_leaf(plane, strength, room)?;
        strength.update(|leaf| leaf.map(TracelessAntiHermitian))
    }

    /// Q/4.
    pub(crate) fn mean_leaf(
        &self,
        [mu, nu]: [usize; 2],
        mean: &mut LinkField<R, N>,
        room: &mut [LinkField<R, N>; 2],
    ) -> Result<()> {
        let round = [Forward(mu), Forward(nu), Backward(mu), Backward(nu)];
        let leaf = |first: usize| (0.25, [0, 1, 2, 3].map(|step| round[(first + step) % 4]));
        self.add_paths(Start::Zero, (0..4).map(leaf), mean, room)
    }
}

impl<R: Real, const N: usize> GaugeField<R, N> {
    /// The energy density and the topological charge, from the clover field strength.
    pub fn densities(&self) -> Result<Densities> {
        self.transporter()?.densities()
    }

    /// See [`Transporter::wilson_loop`], which saves copying the links for each loop.
    pub fn wilson_loop(&self, plane: [usize; 2], sides: [usize; 2]) -> Result<f64> {
        self.transporter()?.wilson_loop(plane, sides)
    }

    /// See [`Transporter::polyakov_loop`].
    pub fn polyakov_loop(&self, direction: usize) -> Result<Complex<f64>> {
        self.transporter()?.polyakov_loop(direction)
    }
}

fn check_plane(mu: usize, nu: usize) -> Result<()> {
    if mu == nu || mu.max(nu) > T {
        return Err(Error::invalid(format_args!(
            "a plane needs two different directions from 0 to 3, not {mu} and {nu}"
        )));
    }
    Ok(())
}
