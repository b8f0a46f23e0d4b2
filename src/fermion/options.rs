//! What defines a Wilson operator.

use crate::{Border, Complex, Error, Lattice, Result};

/// How an operator keeps its copy of the links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LinkStorage {
    /// `TwoRows` if the links allow it, and otherwise `Whole`.
    #[default]
    Automatic,
    /// Every entry.
    Whole,
    /// 12 reals, from which the third row is computed. The links must be in SU(3), to 32 rounding
    /// errors.
    TwoRows,
    /// The same in 16-bit fixed point, for `f32`. That is good to 2·10⁻⁵, so it suits the inner
    /// operator of a [`MixedCg`](crate::MixedCg). On devices, the square of an even-odd operator
    /// without a clover term then [packs](super::PackedSpinor) the fields in between too.
    SixteenBit,
}

/// The operator
///
/// M = 1 + 3f + m + iμγ₅ − ½ D − ½ Σ_{μ<ν} c_μν γ_μ γ_ν (Q_μν − Q_μν†)/8,
///
/// (Dψ)(x) = Σ_μ f_μ [(1 − γ_μ) U_μ(x) ψ(x + μ̂) + (1 + γ_μ) U_μ(x − μ̂)† ψ(x − μ̂)],
///
/// where f_μ is f in space and 1 in time, and Q_μν is the sum of the four plaquettes round x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WilsonOptions {
    mass: f64,
    twisted_mass: f64,
    anisotropy: f64,
    pub(super) clover: [f64; 2],
    borders: [Border; 4],
    /// A direction that was given a border, and does not exist.
    unknown_direction: Option<usize>,
    pub(super) storage: LinkStorage,
}

impl WilsonOptions {
    /// The plain, periodic operator with the bare mass m.
    pub fn mass(mass: f64) -> Self {
        Self {
            mass,
            twisted_mass: 0.0,
            anisotropy: 1.0,
            clover: [0.0; 2],
            borders: [Border::Periodic; 4],
            unknown_direction: None,
            storage: LinkStorage::Automatic,
        }
    }

    /// The same with m = 1/2κ − 4.
    pub fn kappa(kappa: f64) -> Self {
        Self::mass(0.5 / kappa - 4.0)
    }

    /// The twisted mass μ.
    pub fn twisted_mass(self, twisted_mass: f64) -> Self {
        Self { twisted_mass, ..self }
    }

    /// The factor f of the spatial hops: ν/ξ₀, for a bare anisotropy ξ₀ and speed of light ν.
    pub fn anisotropy(self, anisotropy: f64) -> Self {
        Self { anisotropy, ..self }
    }

    /// The clover coefficient c_sw of all planes.
    pub fn clover(self, coefficient: f64) -> Self {
        self.anisotropic_clover(coefficient, coefficient)
    }

    /// The clover coefficients of the spatial and of the temporal planes.
    pub fn anisotropic_clover(self, spatial: f64, temporal: f64) -> Self {
        Self { clover: [spatial, temporal], ..self }
    }

    /// How spinors continue past the end of a direction.
    pub fn border(mut self, direction: usize, border: Border) -> Self {
        match self.borders.get_mut(direction) {
            Some(own) => *own = border,
            None => self.unknown_direction = Some(direction),
        }
        self
    }

    /// How the links are kept.
    pub fn storage(self, storage: LinkStorage) -> Self {
        Self { storage, ..self }
    }

    /// Checks the options, and gives the lattice their borders.
    pub(super) fn check(&self, lattice: &Lattice<4>) -> Result<Lattice<4>> {
        if !(self.diagonal().is_finite() && self.clover.iter().all(|c| c.is_finite())) {
            let Self { mass, twisted_mass, anisotropy, clover, .. } = self;
            return Err(Error::invalid(format_args!(
                "the mass {mass}, twisted mass {twisted_mass}, anisotropy {anisotropy} and clover coefficients {clover:?} must be finite"
            )));
        }
        lattice.step(self.unknown_direction.unwrap_or_default(), 0)?;
        (0..4).try_fold(lattice.clone(), |lattice, mu| lattice.with_border(mu, self.borders[mu]))
    }

    /// The constant on the diagonal for the first two spins. The others have its conjugate.
    pub(super) fn diagonal(&self) -> Complex<f64> {
        Complex::new(1.0 + 3.0 * self.anisotropy + self.mass, self.twisted_mass)
    }

    /// For each direction, the factor of a hop forward inside the lattice and across its border.
    pub(super) fn hop_factors(&self) -> [[Complex<f64>; 2]; 4] {
        std::array::from_fn(|mu| {
            let weight = if mu == crate::T { 1.0 } else { self.anisotropy };
            [weight.into(), weight * self.borders[mu].factor(1)]
        })
    }
}
