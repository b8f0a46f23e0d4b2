//! The even-odd form of the operator.

use super::clover::SiteTerm;
use super::hopping::{Hopping, Pass};
use super::wilson::{Common, Dirac, Squared};
use super::{LinkStorage, Spinors, WilsonOptions, links};
use crate::{
    Complex, DeviceScalar, Field, GaugeField, HalfField, Lattice, LatticeSites, Operator, Parity,
    Real, Result, Sublattice, Tensor,
};

/// The Schur complement S = M_ee − M_eo M_oo⁻¹ M_oe of a [`Wilson`](super::Wilson) operator M, on
/// the even sites. To solve M·x = b, solve S·x_e = [`source`](Self::source) and take the
/// [`solution`](Self::solution); the two systems have the same residual.
pub struct Schur<R: Real, const N: usize> {
    /// The even sites, and the odd ones.
    pub(super) sites: [Sublattice<4>; 2],
    /// Into each of them.
    pub(super) hopping: [Hopping<R, N, Sublattice<4>>; 2],
    pub(super) even_term: SiteTerm<R, N, Sublattice<4>>,
    /// The factors of M_oo⁻¹.
    pub(super) odd_inverse: Vec<SiteTerm<R, N, Sublattice<4>>>,
    pub(super) common: Common,
    /// Whether its square keeps the fields in between in 16 bits. All ranks agree on it.
    packs: bool,
}

impl<R: Real, const N: usize> Schur<R, N> {
    /// The operator with these links, on their context. The lattice's extents must be even.
    pub fn new(gauge: &GaugeField<R, N>, options: &WilsonOptions) -> Result<Self> {
        options.check(gauge.lattice())?.sublattice(Parity::Even)?;
        Self::with_term(gauge, options, &SiteTerm::new(gauge, options)?)
    }

    pub(super) fn with_term(
        gauge: &GaugeField<R, N>,
        options: &WilsonOptions,
        term: &SiteTerm<R, N, Lattice<4>>,
    ) -> Result<Self> {
        let odd_inverse = term.half(Parity::Odd)?.inverse()?;
        Self::with_halves(gauge, options, term.half(Parity::Even)?, odd_inverse)
    }

    /// The operator with these links, and with this one's site terms rounded to `f32`.
    pub(super) fn single(
        &self,
        gauge: &GaugeField<f32, N>,
        options: &WilsonOptions,
    ) -> Result<Schur<f32, N>> {
        let odd_inverse = self.odd_inverse.iter().map(SiteTerm::single).collect::<Result<_>>()?;
        Schur::with_halves(gauge, options, self.even_term.single()?, odd_inverse)
    }

    fn with_halves(
        gauge: &GaugeField<R, N>,
        options: &WilsonOptions,
        even_term: SiteTerm<R, N, Sublattice<4>>,
        odd_inverse: Vec<SiteTerm<R, N, Sublattice<4>>>,
    ) -> Result<Self> {
        let (common, storage) =
            (Common::new(gauge, options)?, links::choose(gauge, options.storage)?);
        let even = gauge.lattice().periodic().sublattice(Parity::Even)?;
        let hopping =
            |to: &Sublattice<4>| Hopping::new(gauge, [to, &to.opposite()], options, storage);
        let packs = storage == LinkStorage::SixteenBit
            && even_term.blocks.is_none()
            && gauge.is_on_devices()?;
        Ok(Self {
            packs,
            sites: [
                common.lattice.sublattice(Parity::Even)?,
                common.lattice.sublattice(Parity::Odd)?,
            ],
            hopping: [hopping(&even)?, hopping(&even.opposite())?],
            even_term,
            odd_inverse,
            common,
        })
    }

    /// The even sites, with the operator's borders.
    pub fn sites(&self) -> &Sublattice<4> {
        &self.sites[0]
    }

    /// How the links are kept; never `Automatic`.
    pub fn storage(&self) -> LinkStorage {
        self.hopping[0].links.storage
    }

    /// y = D·x, the hopping term alone, from either parity to the other.
    pub fn hopping<S: Spinors<R, N>>(
        &self,
        x: &HalfField<S, 4>,
        y: &mut HalfField<S, 4>,
    ) -> Result<()> {
        self.hopping_between(x, y)?.apply(Pass::plain(false, 1.0), x, y)
    }

    /// The term into the sites of y, if x has the others.
    pub(super) fn hopping_between<S: Tensor>(
        &self,
        x: &HalfField<S, 4>,
        y: &HalfField<S, 4>,
    ) -> Result<&Hopping<R, N, Sublattice<4>>> {
        let to = usize::from(y.geometry().parity() == Some(Parity::Odd));
        self.common.check::<R, S, _>(x, &self.sites[1 - to]).map(|()| &self.hopping[to])
    }

    /// S†S, for [`Cg`](crate::Cg).
    pub fn normal(&self) -> Squared<'_, Self> {
        Squared::new(self, false)
    }

    /// b_e − M_eo M_oo⁻¹ b_o.
    pub fn source<S: Spinors<R, N>>(&self, b: &Field<S, 4>) -> Result<HalfField<S, 4>> {
        self.common.check::<R, S, _>(b, &self.common.lattice)?;
        let (even, mut odd) = (b.half(Parity::Even)?, b.half(Parity::Odd)?);
        let mut source = even.zeros_like()?;
        self.invert_odd(false, &mut odd)?;
        let pass = Pass { added: Some((&even, Complex::ONE)), ..Pass::plain(false, 0.5) };
        self.hopping[0].apply(pass, &odd, &mut source).map(|()| source)
    }

    /// Sets the even sites of x to `even`, and the odd ones to M_oo⁻¹(b_o − M_oe x_e).
    pub fn solution<S: Spinors<R, N>>(
        &self,
        b: &Field<S, 4>,
        even: &HalfField<S, 4>,
        x: &mut Field<S, 4>,
    ) -> Result<()> {
        self.common.check::<R, S, _>(b, &self.common.lattice)?;
        self.common.check::<R, S, _>(even, self.sites())?;
        let b = b.half(Parity::Odd)?;
        let mut odd = b.zeros_like()?;
        let pass = Pass { added: Some((&b, Complex::ONE)), ..Pass::plain(false, 0.5) };
        self.hopping[1].apply(pass, even, &mut odd)?;
        self.invert_odd(false, &mut odd)?;
        x.set_half(even).and_then(|()| x.set_half(&odd))
    }

    fn invert_odd<S: Spinors<R, N>>(&self, adjoint: bool, x: &mut HalfField<S, 4>) -> Result<()> {
        self.common.room.with(&self.sites[1], &self.common.context, |product| {
            for factor in &self.odd_inverse {
                factor.apply(adjoint, x, product)?;
                std::mem::swap(x.array_mut(), product.array_mut());
            }
            Ok(())
        })
    }
}

impl<R: Real, const N: usize, S: Spinors<R, N>> Dirac<S, Sublattice<4>> for Schur<R, N> {
    fn multiply(
        &self,
        adjoint: bool,
        x: &HalfField<S, 4>,
        y: &mut HalfField<S, 4>,
        norm: Option<DeviceScalar<'_, R>>,
    ) -> Result<()> {
        self.common.check::<R, S, _>(x, self.sites())?;
        self.common.room.with(&self.sites[1], &self.common.context, |odd| {
            if let [inverse @ SiteTerm { blocks: None, .. }] = &self.odd_inverse[..] {
                self.hopping[1].apply(
                    Pass::plain(adjoint, -0.5 * inverse.constant(adjoint)),
                    x,
                    odd,
                )?;
            } else {
                self.hopping[1].apply(Pass::plain(adjoint, -0.5), x, odd)?;
                self.invert_odd(adjoint, odd)?;
            }
            let pass = Pass { norm, ..Pass::plain(adjoint, 0.5) };
            self.common.add_term((&self.even_term, x), (&self.hopping[0], odd), pass, y)
        })
    }

    fn square(
        &self,
        adjoint_first: bool,
        x: &HalfField<S, 4>,
        y: &mut HalfField<S, 4>,
        form: Option<DeviceScalar<'_, R>>,
    ) -> Option<Result<()>> {
        if const { size_of::<R>() == 4 && N == 3 && S::ELEMENTS == 12 } {
            // Packing would hide a NaN or an overflow, unless the form shows it.
            return (self.packs && form.is_some())
                .then(|| self.square_packed(adjoint_first, x, y, form));
        }
        None
    }
}

impl<R: Real, const N: usize, S: Spinors<R, N>> Operator<S, Sublattice<4>> for Schur<R, N> {
    fn apply(&self, x: &HalfField<S, 4>, y: &mut HalfField<S, 4>) -> Result<()> {
        self.multiply(false, x, y, None)
    }

    fn apply_adjoint(&self, x: &HalfField<S, 4>, y: &mut HalfField<S, 4>) -> Result<()> {
        self.multiply(true, x, y, None)
    }
}
