//! The operator on all sites, and the square of any Wilson operator.

use super::clover::SiteTerm;
use super::hopping::{Hopping, Pass};
use super::room::Room;
use super::{LinkStorage, Sites, Spinors, WilsonOptions, links};
use crate::{
    Border, Complex, Context, DeviceScalar, Distributed, Error, Field, GaugeField, Geometry,
    Lattice, Operator, Real, Result, Tensor,
};

/// What [`Wilson`] and [`Schur`](super::Schur) have in common.
pub trait Dirac<S: Tensor, G: Geometry> {
    /// y = A·x or A†·x, and in the same pass norm = ‖y‖².
    fn multiply(
        &self,
        adjoint: bool,
        x: &Distributed<S, G>,
        y: &mut Distributed<S, G>,
        norm: Option<DeviceScalar<'_, S::Primitive>>,
    ) -> Result<()>;

    /// y = A†A·x or AA†·x, and form = xᴴy, if it has a faster way than two products.
    fn square(
        &self,
        _adjoint_first: bool,
        _x: &Distributed<S, G>,
        _y: &mut Distributed<S, G>,
        _form: Option<DeviceScalar<'_, S::Primitive>>,
    ) -> Option<Result<()>> {
        None
    }
}

/// The operator M that [`WilsonOptions`] defines, on fields of [`Spinors`]. It copies the links, so
/// later changes to them do not reach it.
///
/// The borders are the operator's. A field's own must be the same, or periodic.
pub struct Wilson<R: Real, const N: usize> {
    hopping: Hopping<R, N, Lattice<4>>,
    term: SiteTerm<R, N, Lattice<4>>,
    common: Common,
}

/// The parts of an operator that do not depend on its sites.
pub(super) struct Common {
    /// With the operator's borders.
    pub lattice: Lattice<4>,
    pub context: Context,
    pub room: Room,
}

impl Common {
    pub fn new<R: Real, const N: usize>(
        gauge: &GaugeField<R, N>,
        options: &WilsonOptions,
    ) -> Result<Self> {
        Ok(Self {
            lattice: options.check(gauge.lattice())?,
            context: gauge.context().clone(),
            room: Room::default(),
        })
    }

    /// Fails unless x lies on `sites`, with borders that do not contradict the operator's.
    pub fn check<R: Real, S: Tensor, G: Sites<R>>(
        &self,
        x: &Distributed<S, G>,
        sites: &G,
    ) -> Result<()> {
        x.check_geometry(sites)?;
        let (found, own) = (x.geometry().lattice().borders(), self.lattice.borders());
        if found.iter().zip(own).any(|(&found, own)| found != own && found != Border::Periodic) {
            return Err(Error::invalid(format_args!(
                "the field has the borders {found:?}, but the operator's options have {own:?}"
            )));
        }
        Ok(())
    }

    /// y = term·x + pass, where the pass hops from `source`.
    pub fn add_term<R: Real, const N: usize, S: Spinors<R, N>, G: Sites<R>>(
        &self,
        (term, x): (&SiteTerm<R, N, G>, &Distributed<S, G>),
        (hopping, source): (&Hopping<R, N, G>, &Distributed<S, G>),
        pass: Pass<'_, R, S, G>,
        y: &mut Distributed<S, G>,
    ) -> Result<()> {
        if term.blocks.is_none() {
            let added = Some((x, term.constant(pass.adjoint)));
            return hopping.apply(Pass { added, ..pass }, source, y);
        }
        self.room.with(x.geometry(), &self.context, |product| {
            term.apply(pass.adjoint, x, product)?;
            hopping.apply(Pass { added: Some((product, Complex::ONE)), ..pass }, source, y)
        })
    }
}

impl<R: Real, const N: usize> Wilson<R, N> {
    /// The operator with these links, on their context.
    pub fn new(gauge: &GaugeField<R, N>, options: &WilsonOptions) -> Result<Self> {
        let (common, storage) =
            (Common::new(gauge, options)?, links::choose(gauge, options.storage)?);
        let hopping = Hopping::new(gauge, [&gauge.lattice().periodic(); 2], options, storage)?;
        Ok(Self { hopping, term: SiteTerm::new(gauge, options)?, common })
    }

    /// The lattice, with the operator's borders.
    pub fn lattice(&self) -> &Lattice<4> {
        &self.common.lattice
    }

    /// How the links are kept; never `Automatic`.
    pub fn storage(&self) -> LinkStorage {
        self.hopping.links.storage
    }

    /// y = D·x, the hopping term alone.
    pub fn hopping<S: Spinors<R, N>>(&self, x: &Field<S, 4>, y: &mut Field<S, 4>) -> Result<()> {
        self.common.check::<R, S, _>(x, self.lattice())?;
        self.hopping.apply(Pass::plain(false, 1.0), x, y)
    }

    /// M†M, for [`Cg`](crate::Cg).
    pub fn normal(&self) -> Squared<'_, Self> {
        Squared::new(self, false)
    }

    pub(super) fn term(&self) -> &SiteTerm<R, N, Lattice<4>> {
        &self.term
    }
}

impl<R: Real, const N: usize, S: Spinors<R, N>> Dirac<S, Lattice<4>> for Wilson<R, N> {
    fn multiply(
        &self,
        adjoint: bool,
        x: &Field<S, 4>,
        y: &mut Field<S, 4>,
        norm: Option<DeviceScalar<'_, R>>,
    ) -> Result<()> {
        self.common.check::<R, S, _>(x, self.lattice())?;
        let pass = Pass { norm, ..Pass::plain(adjoint, -0.5) };
        self.common.add_term((&self.term, x), (&self.hopping, x), pass, y)
    }
}

impl<R: Real, const N: usize, S: Spinors<R, N>> Operator<S, Lattice<4>> for Wilson<R, N> {
    fn apply(&self, x: &Field<S, 4>, y: &mut Field<S, 4>) -> Result<()> {
        self.multiply(false, x, y, None)
    }

    fn apply_adjoint(&self, x: &Field<S, 4>, y: &mut Field<S, 4>) -> Result<()> {
        self.multiply(true, x, y, None)
    }
}

/// A†A for a Wilson operator A. The quadratic form ‖Ax‖² comes out of A's own last pass.
pub struct Squared<'a, A> {
    operator: &'a A,
    /// Whether it is AA† instead.
    adjoint_first: bool,
    room: Room,
}

impl<'a, A> Squared<'a, A> {
    pub(super) fn new(operator: &'a A, adjoint_first: bool) -> Self {
        Self { operator, adjoint_first, room: Room::default() }
    }

    fn multiply<S: Tensor, G: Geometry>(
        &self,
        x: &Distributed<S, G>,
        y: &mut Distributed<S, G>,
        form: Option<DeviceScalar<'_, S::Primitive>>,
    ) -> Result<()>
    where
        A: Dirac<S, G>,
    {
        if let Some(outcome) = self.operator.square(self.adjoint_first, x, y, form) {
            return outcome;
        }
        self.room.with(x.geometry(), x.context(), |between| {
            self.operator.multiply(self.adjoint_first, x, between, form)?;
            self.operator.multiply(!self.adjoint_first, between, y, None)
        })
    }
}

impl<A: Dirac<S, G>, S: Tensor, G: Geometry> Operator<S, G> for Squared<'_, A> {
    fn apply(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.multiply(x, y, None)
    }

    fn apply_adjoint(&self, x: &Distributed<S, G>, y: &mut Distributed<S, G>) -> Result<()> {
        self.multiply(x, y, None)
    }

    fn apply_quadratic(
        &self,
        x: &Distributed<S, G>,
        y: &mut Distributed<S, G>,
        form: DeviceScalar<'_, S::Primitive>,
    ) -> Result<()> {
        self.multiply(x, y, Some(form))
    }
}
