//! Sets of offsets on a lattice.

use relama_interface::{Error, Result};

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

    /// The nearest neighbours, and then the corners x ± μ̂ ± ν̂ that staples reach.
    pub fn staples() -> Self {
        let near = Self::nearest_neighbours().offsets;
        let corners =
            (0..2 * D).flat_map(|a| (0..2 * D).filter(move |b| a % D < b % D).map(move |b| (a, b)));
        let corners = Vec::from_iter(
            corners.map(|(a, b)| std::array::from_fn(|axis| near[a][axis] + near[b][axis])),
        );
        Self::new(near.into_iter().chain(corners))
    }

    /// The sites of a path: point 0 is x, and point k is where the first k steps lead. A step is a
    /// direction and a length.
    pub fn path(steps: impl IntoIterator<Item = (usize, isize)>) -> Result<Self> {
        let mut offsets = vec![[0_isize; D]];
        for (direction, length) in steps {
            let mut next = offsets[offsets.len() - 1];
            let beyond = || {
                Error::invalid(format_args!(
                    "a path in {D} dimensions cannot go {length} along direction {direction}"
                ))
            };
            next[direction] = next
                .get(direction)
                .and_then(|offset| offset.checked_add(length))
                .ok_or_else(beyond)?;
            offsets.push(next);
        }
        Ok(Self { offsets })
    }

    /// The sites round a rectangle of `sides[0]` × `sides[1]` links in the plane of two directions,
    /// from x and back to it. A plaquette has the sides `[1, 1]`.
    pub fn rectangle([mu, nu]: [usize; 2], sides: [usize; 2]) -> Result<Self> {
        let edges = [(mu, 1, sides[0]), (nu, 1, sides[1]), (mu, -1, sides[0]), (nu, -1, sides[1])];
        Self::path(
            edges
                .into_iter()
                .flat_map(|(direction, sign, links)| std::iter::repeat_n((direction, sign), links)),
        )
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
