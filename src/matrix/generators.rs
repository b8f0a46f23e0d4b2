//! Model matrices.

use super::SparseMatrix;
use super::assembly::blocks;
use crate::groups::Csr;
use crate::{Communicator, Complex, Context, Error, Geometry, Result, Scalar};

/// The most dimensions of a grid.
const DIMENSIONS: usize = 8;

/// A matrix that [`SparseMatrix::generate`] makes. It is the same on any number of ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Model {
    /// The negative Laplacian of a grid: −1 for each neighbour, and `points` − 1 on the diagonal.
    /// The first coordinate runs fastest.
    Poisson {
        /// The size of the grid, in 1 to 8 dimensions.
        extents: Vec<usize>,
        /// 3 in one dimension; 5 or 9 in two; 7, 19 or 27 in three; 9 in four; and so on.
        points: usize,
        /// Whether neighbours wrap round. Otherwise those outside are left out.
        is_periodic: bool,
    },
    /// Random places, whose values have parts between −1 and 1.
    Random {
        /// The rows and the columns.
        shape: [u64; 2],
        /// The entries of each row, one from each of as many equal ranges of columns.
        per_row: u64,
        /// The same seed gives the same matrix.
        seed: u64,
    },
}

impl<T: Scalar> SparseMatrix<T> {
    /// The [Poisson matrix](Model::Poisson) of a grid with 2D + 1 points and Dirichlet borders.
    pub fn poisson<const D: usize>(
        extents: [usize; D],
        communicator: &Communicator,
        context: &Context,
    ) -> Result<Self> {
        let model =
            Model::Poisson { extents: extents.to_vec(), points: 2 * D + 1, is_periodic: false };
        Self::generate(&model, communicator, context)
    }

    /// A model matrix, in blocks of rows.
    pub fn generate(model: &Model, communicator: &Communicator, context: &Context) -> Result<Self> {
        let make_room = |[rows, columns]: [u128; 2], per_row: u128| {
            let [own_rows, own_columns] =
                [rows, columns].map(|all| all.div_ceil(communicator.size() as u128));
            Csr::<T>::check_size(own_rows, own_columns, own_rows.saturating_mul(per_row))?;
            let bytes = own_rows * (4 + (4 + size_of::<T>() as u128) * per_row);
            communicator.check_memory(bytes)?;
            blocks::<T>([rows as u64, columns as u64], communicator)
        };
        match *model {
            Model::Poisson { ref extents, points, is_periodic } => {
                let offsets = stencil(extents, points)?;
                let len = extents
                    .iter()
                    .fold(1, |rows: u128, &extent| rows.saturating_mul(extent as u128));
                let [rows, _] = make_room([len; 2], points as u128)?;
                let grid = Grid::new(extents, offsets, is_periodic);
                let weight =
                    |is_centre| T::from_f64(if is_centre { points as f64 - 1.0 } else { -1.0 });
                Self::from_row_fn(&rows, &rows, context, |row| {
                    grid.neighbours(rows.global_index(row))
                        .map(|(column, is_centre)| (column, weight(is_centre)))
                })
            }
            Model::Random { shape, per_row, seed } => {
                if per_row > shape[1] {
                    return Err(Error::invalid(format_args!(
                        "a row of {} columns cannot have {per_row} entries",
                        shape[1]
                    )));
                }
                let [rows, columns] = make_room(shape.map(u128::from), per_row.into())?;
                let start = move |k: u64| {
                    (u128::from(k) * u128::from(shape[1]) / u128::from(per_row)) as u64
                };
                Self::from_row_fn(&rows, &columns, context, |row| {
                    let key = mix(mix(seed).wrapping_add(rows.global_index(row)));
                    (0..per_row).map(move |k| {
                        let [place, re, im] =
                            [0, 1, 2].map(|draw| mix(key.wrapping_add(3 * k + draw)));
                        let value =
                            Complex::new(re as i64 as f64, im as i64 as f64) / i64::MAX as f64;
                        (start(k) + place % (start(k + 1) - start(k)), T::narrow(value))
                    })
                })
            }
        }
    }
}

/// The output function of SplitMix64 (Steele, Lea and Flood, 2014).
pub(crate) fn mix(counter: u64) -> u64 {
    let bits = counter.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// The offsets that step along at most so many axes as gives this number of points. Each is a bit
/// for every axis on which it steps down, and one for every axis on which it steps up.
fn stencil(extents: &[usize], points: usize) -> Result<Vec<[u32; 2]>> {
    let dimensions = extents.len();
    if !(1..=DIMENSIONS).contains(&dimensions) || extents.contains(&0) {
        return Err(Error::invalid(format_args!(
            "a grid needs 1 to {DIMENSIONS} positive extents, not {extents:?}"
        )));
    }
    let offset = |code: u32| {
        [0, 2].map(|digit| {
            (0..dimensions as u32)
                .map(|axis| u32::from(code / 3_u32.pow(axis) % 3 == digit) << axis)
                .sum::<u32>()
        })
    };
    let within = |axes: usize| {
        let all = (0..3_u32.pow(dimensions as u32)).map(offset);
        Vec::from_iter(all.filter(|[down, up]| (down | up).count_ones() as usize <= axes))
    };
    (1..=dimensions).map(within).find(|offsets| offsets.len() == points).ok_or_else(|| {
        let counts = Vec::from_iter((1..=dimensions).map(|axes| within(axes).len()));
        Error::invalid(format_args!(
            "a stencil in {dimensions} dimensions has one of {counts:?} points, not {points}"
        ))
    })
}

struct Grid {
    /// The extent and the stride of each axis.
    axes: Vec<[u64; 2]>,
    /// Each offset, with the distance that it goes inside the grid.
    points: Vec<([u32; 2], u64)>,
    is_periodic: bool,
}

impl Grid {
    fn new(extents: &[usize], offsets: Vec<[u32; 2]>, is_periodic: bool) -> Self {
        let axis = |stride: &mut u64, &extent: &usize| {
            Some([extent as u64, std::mem::replace(stride, *stride * extent as u64)])
        };
        let mut grid =
            Self { axes: extents.iter().scan(1, axis).collect(), points: Vec::new(), is_periodic };
        let distance = |offset| grid.signed_sum(offset, |[_, stride]| stride);
        grid.points = offsets.into_iter().map(|offset| (offset, distance(offset))).collect();
        grid
    }

    /// The sum of a length over the axes that step up, less that over those that step down.
    fn signed_sum(&self, offset: [u32; 2], length: fn([u64; 2]) -> u64) -> u64 {
        let [down, up] = offset.map(|bits| {
            (0..)
                .zip(&self.axes)
                .map(|(axis, &sizes)| u64::from(bits >> axis & 1) * length(sizes))
                .sum::<u64>()
        });
        up.wrapping_sub(down)
    }

    /// The sites that the stencil reaches from one, and whether each is its centre.
    fn neighbours(&self, site: u64) -> impl Iterator<Item = (u64, bool)> {
        let (mut rest, mut borders) = (site, [0; 2]);
        for (axis, &[extent, _]) in self.axes.iter().enumerate() {
            borders[0] |= u32::from(rest % extent == 0) << axis;
            borders[1] |= u32::from(rest % extent == extent - 1) << axis;
            rest /= extent;
        }
        self.points.iter().filter_map(move |&(offset, distance)| {
            let (crossed, there) =
                ([offset[0] & borders[0], offset[1] & borders[1]], site.wrapping_add(distance));
            let wrapped =
                || there.wrapping_sub(self.signed_sum(crossed, |[extent, stride]| extent * stride));
            let there =
                if crossed == [0; 2] { Some(there) } else { self.is_periodic.then(wrapped) };
            Some((there?, offset == [0; 2]))
        })
    }
}
