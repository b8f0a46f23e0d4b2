//! SU(N) gauge fields in four dimensions.

mod plaquette;

use crate::{Complex, Context, Field, Lattice, Matrix, Real, Result, SiteVector};

/// A colour matrix.
pub type Link<R, const N: usize> = Matrix<Complex<R>, N, N>;
/// A colour matrix for each direction.
pub type Links<R, const N: usize> = SiteVector<Link<R, N>, 4>;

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

    /// A copy, on the same context.
    pub fn try_clone(&self) -> Result<Self> {
        self.links.try_clone().map(Self::from_links)
    }
}
