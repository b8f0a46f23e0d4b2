//! SU(N) gauge fields in four dimensions.

mod action;
mod laplacian;
mod loops;
mod matrices;
mod plaquette;
mod smearing;
mod staples;
mod transport;

use crate::expression::Expression;
use crate::kernel::{Around, In, InOut};
use crate::{
    Complex, Context, Field, Kernel, Lanes, Lattice, LatticeStencil, Matrix, Random, Real, Result,
    Site, SiteVector,
};
pub use action::Action;
pub use laplacian::Laplacian;
pub use loops::Densities;
pub(crate) use matrices::plus_real;
pub use matrices::{Matrices, TracelessAntiHermitian, exponential, projection};
pub use smearing::{Directions, GradientFlow};
pub use transport::{Coloured, Step, Transporter};

/// A colour matrix.
pub type Link<R, const N: usize> = Matrix<Complex<R>, N, N>;
/// A colour matrix for each direction.
pub type Links<R, const N: usize> = SiteVector<Link<R, N>, 4>;
/// A colour matrix at each site.
pub type LinkField<R, const N: usize> = Field<Link<R, N>, 4>;

/// The links U_μ(x), which lead from x to x + μ̂. They are always periodic.
#[derive(Debug)]
pub struct GaugeField<R: Real, const N: usize> {
    links: Field<Links<R, N>, 4>,
}

impl<R: Real, const N: usize> GaugeField<R, N> {
    /// The identity on every link.
    pub fn unit(lattice: &Lattice<4>, context: &Context) -> Result<Self> {
        Field::filled(lattice, SiteVector([Link::identity(); 4]), context).map(Self::from_links)
    }

    /// Links that are independent, and uniform in the group.
    pub fn random(lattice: &Lattice<4>, random: &mut Random, context: &Context) -> Result<Self> {
        let mut links = Field::zeros(lattice, context)?;
        random.gaussian(&mut links)?;
        projection(&links).map(Self::from_links)
    }

    /// The gauge field with one field of links for each direction.
    pub fn from_directions(links: &[LinkField<R, N>; 4]) -> Result<Self> {
        let mut joined = Field::zeros(links[0].lattice(), links[0].context())?;
        joined.stack(links.each_ref()).map(|()| Self::from_links(joined))
    }

    /// Takes over these links as they are; they need not be in SU(N).
    pub fn from_links(links: Field<Links<R, N>, 4>) -> Self {
        Self { links: links.into_periodic() }
    }

    /// The four links of each site.
    pub fn links(&self) -> &Field<Links<R, N>, 4> {
        &self.links
    }

    /// The links, to change.
    pub fn links_mut(&mut self) -> &mut Field<Links<R, N>, 4> {
        &mut self.links
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice<4> {
        self.links.lattice()
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        self.links.context()
    }

    /// Whether every rank has it on a device. It is collective.
    pub(crate) fn is_on_devices(&self) -> Result<bool> {
        Ok(self.links.communicator().max(u32::from(self.context().is_host()))? == 0)
    }

    /// A copy, on the same context.
    pub fn try_clone(&self) -> Result<Self> {
        self.links.try_clone().map(Self::from_links)
    }

    /// A copy in another precision.
    pub fn with<Q: Real>(&self) -> Result<GaugeField<Q, N>> {
        let mut links = Field::zeros(self.lattice(), self.context())?;
        links.assign(self.links.with::<Q>()).map(|()| GaugeField::from_links(links))
    }

    /// A copy of the links of each direction.
    pub fn directions(&self) -> Result<[LinkField<R, N>; 4]> {
        let mut directions = self.link_fields()?;
        self.links.unstack(directions.each_mut()).map(|()| directions)
    }

    /// Replaces each link by its [`projection`] onto SU(N).
    pub fn project(&mut self) -> Result<()> {
        projection(&self.links).map(|links| self.links = links)
    }

    /// U ← exp(step·X)·U, with an X for each link, such as a momentum or a force.
    pub fn evolve(&mut self, step: f64, generators: &Field<Links<R, N>, 4>) -> Result<()> {
        self.evolve_in(step, generators, &mut self.links.zeros_like()?)
    }

    /// The gauge transformation U_μ(x) ← g(x) U_μ(x) g(x + μ̂)†, with g taken as periodic.
    pub fn transform(&mut self, g: &LinkField<R, N>) -> Result<()> {
        let lattice = self.lattice().periodic();
        let ahead = g.around_from(&lattice, &LatticeStencil::forward())?;
        Kernel::<Link<R, N>>::launch(&Transform, (&mut self.links, g, ahead))
    }

    fn evolve_in(
        &mut self,
        step: f64,
        generators: &Field<Links<R, N>, 4>,
        room: &mut Field<Links<R, N>, 4>,
    ) -> Result<()> {
        exponential(step, generators, room)?;
        matrices::multiply(Some(room), &mut self.links)
    }

    fn link_fields(&self) -> Result<[LinkField<R, N>; 4]> {
        let zeros = || Field::zeros(&self.lattice().periodic(), self.context());
        Ok([zeros()?, zeros()?, zeros()?, zeros()?])
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Transform;

impl<R: Real, const N: usize> Kernel<Link<R, N>> for Transform {
    type Parameters = (InOut<Links<R, N>>, In<Link<R, N>>, Around<Link<R, N>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (links, here, ahead): &Self::Parameters) {
        let mut u = s.get(links);
        for mu in 0..4 {
            u[mu] = s.get(here) * u[mu] * s.neighbour(ahead, mu).adjoint();
        }
        s.set(links, u);
    }
}
