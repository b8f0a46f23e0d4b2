//! Sets of offsets on a lattice.

/// The points at which a kernel reads a field, as offsets from each site.
///
/// A kernel names a point by its position here. The ready-made stencils say what that is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LatticeStencil<const D: usize> {
    offsets: Vec<[isize; D]>,
}

impl<const D: usize> LatticeStencil<D> {
    /// The stencil with these points, in this order. They may be any distance away.
    pub fn new(offsets: impl IntoIterator<Item = [isize; D]>) -> Self {
        Self { offsets: offsets.into_iter().collect() }
    }

    /// One step forward in each direction: point μ is x + μ̂.
    pub fn forward() -> Self {
        Self::steps(1)
    }

    /// One step back in each direction: point μ is x − μ̂.
    pub fn backward() -> Self {
        Self::steps(-1)
    }

    /// Both: point μ is x + μ̂, and point D + μ is x − μ̂.
    pub fn nearest_neighbours() -> Self {
        Self::new(Self::forward().offsets.into_iter().chain(Self::backward().offsets))
    }

    /// The same stencil with the site itself as a further, last point.
    pub fn with_centre(mut self) -> Self {
        self.offsets.push([0; D]);
        self
    }

    /// The points.
    pub fn offsets(&self) -> &[[isize; D]] {
        &self.offsets
    }

    /// The position of a point.
    pub fn point(&self, offset: [isize; D]) -> Option<usize> {
        self.offsets.iter().position(|&point| point == offset)
    }

    fn steps(length: isize) -> Self {
        Self::new((0..D).map(|direction| {
            std::array::from_fn(|axis| if axis == direction { length } else { 0 })
        }))
    }
}
