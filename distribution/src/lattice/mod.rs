//! Simple cubic lattices.

mod neighbours;
mod sublattice;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use once_cell::sync::OnceCell;
use relama_interface::array::{Rows, Space};
use relama_interface::kernel::NeighbourMap;
use relama_interface::ranks::Transport;
use relama_interface::{Complex, Element, Error, LatticeArray, Layout, Result, Tensor};

use crate::grid::Grid;
use crate::{Communicator, Geometry, Owner, Plan};
pub use sublattice::{LatticeSites, Parity, Sublattice};

/// What a field is past the end of a direction with the extent L.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Border {
    /// f(x + L) = f(x).
    #[default]
    Periodic,
    /// f(x + L) = −f(x).
    Antiperiodic,
    /// f(x + L) = exp(iθ)·f(x), with this angle θ. The field must be complex.
    Twisted(f64),
    /// The field is zero outside.
    Absorbing,
}

impl Border {
    /// The factor after going round this many times, forward.
    pub fn factor(self, windings: isize) -> Complex<f64> {
        match self {
            _ if windings == 0 => Complex::ONE,
            Self::Antiperiodic if windings % 2 != 0 => -Complex::ONE,
            Self::Periodic | Self::Antiperiodic => Complex::ONE,
            Self::Twisted(angle) => Complex::cis(angle * windings as f64),
            Self::Absorbing => Complex::ZERO,
        }
    }
}

/// A lattice in `D` dimensions, of any extents, of which each rank owns a box.
///
/// Sites are numbered with the first coordinate running fastest, both globally and in a rank's box.
/// Clones share their tables. Two lattices with the same extents and ranks are equal, whatever
/// their borders, so fields with different borders mix in one expression.
#[derive(Clone)]
pub struct Lattice<const D: usize> {
    inner: Arc<Inner<D>>,
    borders: [Border; D],
}

struct Inner<const D: usize> {
    extents: [usize; D],
    grid: Grid,
    /// The first site of this rank's box.
    origin: [usize; D],
    local_extents: [usize; D],
    communicator: Communicator,
    maps: neighbours::KeptMaps<D>,
    parities: OnceCell<LatticeArray<u32>>,
}

impl<const D: usize> Lattice<D> {
    /// The periodic lattice with these extents, none of which is 0, on the grid of ranks that
    /// balances it best. The extents need not be multiples of the grid's.
    pub fn new(extents: [usize; D], communicator: &Communicator) -> Result<Self> {
        Self::from_parts(
            extents,
            &Grid::best_parts(&extents.map(|extent| extent as u64), communicator.size()),
            communicator,
        )
    }

    /// The same, with `ranks[μ]` ranks along the direction μ.
    pub fn with_rank_grid(
        extents: [usize; D],
        ranks: [usize; D],
        communicator: &Communicator,
    ) -> Result<Self> {
        Self::from_parts(extents, &ranks, communicator)
    }

    fn from_parts(
        extents: [usize; D],
        ranks: &[usize],
        communicator: &Communicator,
    ) -> Result<Self> {
        if D == 0 || extents.contains(&0) {
            return Err(Error::invalid(format_args!(
                "a lattice needs positive extents, not {extents:?}"
            )));
        }
        let grid = Grid::new(&extents.map(|extent| extent as u64), ranks, communicator.size())?;
        let largest: u64 = grid.sides(0).map(|(_, len)| len).product();
        Error::check_limit(
            "the number of lattice sites on one rank",
            largest.into(),
            NeighbourMap::MAX_SITES as u128,
        )?;
        let sides = Vec::from_iter(grid.sides(communicator.rank()));
        let (origin, local_extents) = (
            std::array::from_fn(|axis| sides[axis].0 as usize),
            std::array::from_fn(|axis| sides[axis].1 as usize),
        );
        let inner = Inner {
            extents,
            grid,
            origin,
            local_extents,
            communicator: communicator.clone(),
            maps: Default::default(),
            parities: OnceCell::new(),
        };
        Ok(Self { inner: Arc::new(inner), borders: [Border::Periodic; D] })
    }

    /// The same sites with another border in one direction. It applies when a field that was made
    /// on the result is read past that direction's end.
    pub fn with_border(&self, direction: usize, border: Border) -> Result<Self> {
        self.step(direction, 0)?;
        if !border.factor(1).is_finite() {
            return Err(Error::invalid(format_args!("a border cannot be {border:?}")));
        }
        let mut lattice = self.clone();
        lattice.borders[direction] = border;
        Ok(lattice)
    }

    /// The same sites with periodic borders.
    pub fn periodic(&self) -> Self {
        Self { inner: self.inner.clone(), borders: [Border::Periodic; D] }
    }

    /// Fails if a field of `T` cannot have these borders.
    pub fn check_borders<T: Element>(&self) -> Result<()> {
        if T::COMPONENTS == 1 && self.borders.iter().any(|border| border.factor(1).im != 0.0) {
            return Err(Error::invalid(format_args!(
                "a twisted border needs a complex field, not one of {}",
                T::NAME
            )));
        }
        Ok(())
    }

    /// The global extents.
    pub fn extents(&self) -> [usize; D] {
        self.inner.extents
    }

    /// The border of each direction.
    pub fn borders(&self) -> [Border; D] {
        self.borders
    }

    /// The number of ranks along each direction.
    pub fn rank_grid(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.inner.grid.axes[axis].parts as usize)
    }

    /// The global coordinates of this rank's sites. It may have none.
    pub fn local_box(&self) -> [Range<usize>; D] {
        std::array::from_fn(|axis| {
            self.inner.origin[axis]..self.inner.origin[axis] + self.inner.local_extents[axis]
        })
    }

    /// The number of sites on all ranks.
    pub fn volume(&self) -> u64 {
        self.inner.grid.sites()
    }

    /// The number of sites on this rank.
    pub fn local_sites(&self) -> usize {
        self.inner.local_extents.iter().product()
    }

    /// The global number of the site with these coordinates.
    pub fn index(&self, coordinates: [usize; D]) -> Result<u64> {
        let axes = coordinates.into_iter().zip(self.extents());
        if axes.clone().any(|(coordinate, extent)| coordinate >= extent) {
            return Err(Error::invalid(format_args!("site {coordinates:?} is outside {self}")));
        }
        Ok(axes.rfold(0, |index, (coordinate, extent)| index * extent as u64 + coordinate as u64))
    }

    /// Where the site with these global coordinates is.
    pub fn owner(&self, coordinates: [usize; D]) -> Result<Owner> {
        self.index(coordinates)
            .map(|_| self.inner.grid.owner(coordinates.map(|coordinate| coordinate as u64)))
    }

    /// The global coordinates of one of this rank's sites, which is below
    /// [`local_sites`](Self::local_sites).
    #[inline]
    pub fn coordinates(&self, site: usize) -> [usize; D] {
        let mut rest = site as u32;
        std::array::from_fn(|axis| {
            let extent = self.inner.local_extents[axis] as u32;
            let coordinate = rest % extent;
            rest /= extent;
            self.inner.origin[axis] + coordinate as usize
        })
    }

    /// The offset of `length` steps in one direction.
    pub fn step(&self, direction: usize, length: isize) -> Result<[isize; D]> {
        if direction >= D {
            return Err(Error::invalid(format_args!(
                "{self} has no direction {direction}; they count from 0"
            )));
        }
        Ok(std::array::from_fn(|axis| if axis == direction { length } else { 0 }))
    }

    /// The plan that reaches a box of sites, with the first coordinate running fastest. It is
    /// collective, and each rank names its own box, which may be empty.
    pub fn plan(&self, sides: &[Range<usize>; D]) -> Result<Plan> {
        let fits = sides
            .iter()
            .zip(self.extents())
            .all(|(side, extent)| side.start <= side.end && side.end <= extent);
        self.communicator().agree(if fits {
            Ok(())
        } else {
            Err(Error::invalid(format_args!("the box {sides:?} is not inside {self}")))
        })?;
        // A line of the box along the first axis is a run on each rank that it meets.
        let (grid, first_side) = (&self.inner.grid, &sides[0]);
        let run = move |line: usize, x: usize| {
            let next = |rest: &mut usize, side: &Range<usize>| {
                Some(side.start + std::mem::replace(rest, *rest / side.len()) % side.len())
            };
            let coordinates = [x].into_iter().chain(sides[1..].iter().scan(line, next));
            let owner = grid.owner(coordinates.map(|coordinate| coordinate as u64));
            let end =
                grid.sides(owner.rank).next().map_or(0, |(start, len)| (start + len) as usize);
            (owner, end.min(first_side.end) - x)
        };
        let runs = (0..sides[1..].iter().map(Range::len).product()).flat_map(|line| {
            let mut x = first_side.start;
            std::iter::from_fn(move || {
                (x < first_side.end).then(|| run(line, x)).inspect(|run| x += run.1)
            })
        });
        Plan::from_runs(self.communicator(), self.local_sites(), runs)
    }
}

impl<const D: usize> Geometry for Lattice<D> {
    type Packing<T: Element> = Rows;

    #[inline]
    fn communicator(&self) -> &Communicator {
        &self.inner.communicator
    }

    fn global_len(&self) -> u64 {
        self.volume()
    }

    fn layout<S: Tensor>(&self) -> Layout {
        Layout::aosoa::<S>(self.local_sites())
    }

    fn global_index(&self, site: usize) -> u64 {
        self.inner.grid.global_index(self.communicator().rank(), site)
    }
}

impl<const D: usize> Space for Lattice<D> {
    fn conforms(&self, other: &dyn Space) -> bool {
        crate::is_same(self, other)
    }

    fn transport(&self) -> Option<&dyn Transport> {
        self.communicator().for_reductions()
    }
}

impl<const D: usize> PartialEq for Lattice<D> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.inner, &other.inner);
        Arc::ptr_eq(a, b) || a.grid == b.grid && a.communicator == b.communicator
    }
}

impl<const D: usize> fmt::Display for Lattice<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let product = |numbers: [usize; D]| numbers.map(|number| number.to_string()).join(" × ");
        write!(f, "a {} lattice{}", product(self.extents()), self.communicator())?;
        if self.communicator().size() > 1 {
            write!(f, " ({})", product(self.rank_grid()))
        } else {
            Ok(())
        }
    }
}

impl<const D: usize> fmt::Debug for Lattice<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} with the borders {:?}", self.borders)
    }
}
