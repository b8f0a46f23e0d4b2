//! Wilson's hopping term D, the Dslash.

use std::sync::Arc;

use super::dslash::{Dslash, Fields};
use super::links::HopLinks;
use super::{Colour, LinkStorage, Sites, Spinors, WilsonOptions};
use crate::kernel::{Argument, Around, In, NeighbourMap, Neighbourhood, Out};
use crate::{
    Complex, DeviceScalar, Distributed, GaugeField, Kernel, LatticeStencil, Primitive, Real,
    Result, Scalar, SiteVector, Tensor,
};

/// D into the sites `G`, from all sites or from those of the other parity.
pub(super) struct Hopping<R: Real, const N: usize, G> {
    pub links: HopLinks<R, N, G>,
    map: Arc<NeighbourMap>,
}

/// What one pass computes: y = hop·Dx + added.1·added.0, and norm = ‖y‖². The factors are those of
/// the first two spins, and the others have their conjugates.
pub(super) struct Pass<'a, R: Real, S: Tensor, G> {
    /// Whether it is D†, which is D with −γ_μ for γ_μ.
    pub adjoint: bool,
    pub hop: Complex<f64>,
    pub added: Option<(&'a Distributed<S, G>, Complex<f64>)>,
    pub norm: Option<DeviceScalar<'a, R>>,
}

impl<R: Real, S: Tensor, G> Pass<'_, R, S, G> {
    pub fn plain(adjoint: bool, hop: impl Into<Complex<f64>>) -> Self {
        Self { adjoint, hop: hop.into(), added: None, norm: None }
    }
}

impl<R: Real, const N: usize, G: Sites<R>> Hopping<R, N, G> {
    /// The sites are periodic, and `storage` has been [chosen](super::links::choose).
    pub fn new(
        gauge: &GaugeField<R, N>,
        [to, from]: [&G; 2],
        options: &WilsonOptions,
        storage: LinkStorage,
    ) -> Result<Self> {
        let map =
            to.map_into(from, LatticeStencil::nearest_neighbours().offsets(), gauge.context())?;
        Ok(Self { links: HopLinks::new(gauge, to, options, storage)?, map })
    }

    /// The caller has checked the sites of x.
    pub fn apply<S: Spinors<R, N>>(
        &self,
        pass: Pass<'_, R, S, G>,
        x: &Distributed<S, G>,
        y: &mut Distributed<S, G>,
    ) -> Result<()> {
        let Pass { adjoint, hop, added, norm } = pass;
        let factor = added.map_or(Complex::ZERO, |(_, factor)| factor);
        let fields = (y, self.around(x), added.map(|(field, _)| field));
        self.launch::<(Out<S>, Around<S>, Option<In<S>>)>(adjoint, [hop, factor], fields, norm)
    }

    pub fn around<'a, S: Tensor>(&self, x: &'a Distributed<S, G>) -> Neighbourhood<'a, S> {
        Neighbourhood { view: x.array().view(), map: self.map.clone() }
    }

    /// A [`Pass`], with its two factors, on fields of any form.
    pub fn launch<F: Fields<R, N>>(
        &self,
        adjoint: bool,
        [hop, added]: [Complex<f64>; 2],
        fields: impl Argument<F>,
        norm: Option<DeviceScalar<'_, R>>,
    ) -> Result<()> {
        let (sign, hop) = (if adjoint { -1.0 } else { 1.0 }, hop / self.links.scale);
        let factors = SiteVector([hop, sign * hop.conj(), added].map(Complex::<R>::narrow));
        let arguments = (fields, self.links.arguments(), sign.cast::<R>(), factors, norm);
        Kernel::<(F, Colour<R, N>)>::launch(&Dslash, arguments)
    }
}
