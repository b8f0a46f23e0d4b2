//! The product of slices of diagonals.

use std::ops::Range;
use std::ptr::with_exposed_provenance;

use super::{Diagonal, Diagonals, SLICE_ROWS, Slice};
use crate::array::Packing;
use crate::groups::sparse::addresses;
use crate::groups::sparse::product::{Finish, Product, Source, TILE_ROWS};
use crate::kernel::{Place, Slot};
use crate::lanes::OnLanes;
use crate::{Lanes, LatticeArray, Mask, Primitive, Result, Scalar, Value};

/// A device's thread takes two rows.
pub(super) const TILE_SLICES: usize = 2 * TILE_ROWS / SLICE_ROWS;

/// The diagonals that a device loads at once.
pub(super) const ROUND: usize = 8;

const ARRAYS: &[(&str, &str)] = &[("u64", "slices"), ("uint4", "diagonals")];
const SOURCE: Source = Source {
    constants: &[("SLICE_ROWS", SLICE_ROWS), ("ROUND", ROUND)],
    resident: Some(4),
    stays: true,
    ..Source::new("diagonals_product", ARRAYS, include_str!("product.c"))
};

impl Diagonals {
    /// # Safety
    /// The values and the product fit it.
    pub unsafe fn multiply<T: Scalar>(
        &self,
        values: &LatticeArray<T>,
        product: &Product<'_, T>,
    ) -> Result<()> {
        let [slices, diagonals, _, own] = addresses(self.arrays(), values, product.context)?;
        let (arrays, isa) = ([slices, diagonals, own], product.context.host_backend().isa());
        let cost = (values.len() + 2 * self.rows + self.entries / 4) * size_of::<T>();
        let on_host = |product: Product<'_, T>, tiles: Range<usize>| {
            isa.dispatch(Slices {
                product,
                arrays,
                range: tiles.start * TILE_SLICES..tiles.end * TILE_SLICES,
            })
        };
        // SAFETY: packing keeps every diagonal inside the values and the matrix, and the caller
        // answers for the rest.
        unsafe {
            product.launch(
                &SOURCE,
                &arrays,
                (self.rows.div_ceil(TILE_SLICES * SLICE_ROWS), cost),
                &on_host,
            )
        }
    }
}

/// Some slices of a product on the host, with the host addresses of the matrix.
struct Slices<'a, T> {
    product: Product<'a, T>,
    arrays: [usize; 3],
    range: Range<usize>,
}

impl<T: Scalar> OnLanes for Slices<'_, T> {
    type Output = f64;
    const WIDE: bool = size_of::<T::Real>() == 8;

    fn run<L: Lanes>(self) -> f64 {
        L::enter(
            #[inline(always)]
            move || {
                let (mut form, mut edge_form) = (Value::<T::Real, L>::zero(), 0.0);
                for index in self.range.clone() {
                    // SAFETY: only `multiply` makes this, for slices of a matrix that fits the product.
                    unsafe {
                        let slice = *with_exposed_provenance::<Slice>(self.arrays[0]).add(index);
                        let first = with_exposed_provenance::<Diagonal>(self.arrays[1])
                            .add(slice.first_diagonal as usize);
                        let diagonals = std::slice::from_raw_parts(first, slice.width.into());
                        if slice.is_inner == 1 {
                            form += self.inner::<L>(index * SLICE_ROWS, diagonals);
                        } else if slice.rows > 0 {
                            edge_form += edge(
                                self.product,
                                self.arrays[2],
                                index * SLICE_ROWS,
                                slice.rows,
                                diagonals,
                            );
                        }
                    }
                }
                // SAFETY: on the host, a value of a primitive is its lanes.
                let lanes = unsafe {
                    std::slice::from_raw_parts((&raw const form).cast::<T::Real>(), L::LANES)
                };
                lanes.iter().fold(edge_form, |sum, lane| sum + lane.cast::<f64>())
            },
        )
    }
}

/// The lanes of a plain array that start at any element.
#[inline(always)]
fn lanes_at<T: Scalar>(array: usize, element: usize) -> Place {
    Place::whole::<T>(Slot::at(array + element * size_of::<T>()), 0, T::Packing::INTERLEAVED)
}

impl<T: Scalar> Slices<'_, T> {
    /// A whole slice, all of whose loads lie inside x. Gives its share of the form.
    #[inline(always)]
    unsafe fn inner<L: Lanes>(&self, first: usize, diagonals: &[Diagonal]) -> Value<T::Real, L> {
        let (Product { finish, x, y, .. }, values) = (self.product, self.arrays[2]);
        // The narrowest lanes are two. The sums that are not used cost nothing.
        let (mut sums, steps) = ([Value::<T, L>::zero(); SLICE_ROWS / 2], SLICE_ROWS / L::LANES);
        // SAFETY: the caller's promise, and the values have room for a whole slice at any diagonal.
        unsafe {
            for &Diagonal { offset, mask, base, stride } in diagonals {
                let (column, index) = (
                    first.wrapping_add_signed(offset as isize),
                    base.wrapping_add(stride * first as u32) as usize,
                );
                let uniform =
                    Value::<T, L>::constant(with_exposed_provenance::<T>(values).add(index).read());
                for (step, old) in sums[..steps].iter_mut().enumerate() {
                    let lane = step * L::LANES;
                    let value = if stride == 0 {
                        uniform
                    } else {
                        L::load::<T>(lanes_at::<T>(values, index + lane))
                    };
                    let sum = value.mul_add(L::load::<T>(lanes_at::<T>(x, column + lane)), *old);
                    // An absent entry must not meet an infinity in x.
                    *old = if mask == u32::MAX {
                        sum
                    } else {
                        Mask::from_bits(mask >> lane).select(sum, *old)
                    };
                }
            }
            let mut form = Value::zero();
            for (step, mut sum) in sums.into_iter().enumerate().take(steps) {
                let row = first + step * L::LANES;
                match finish {
                    Finish::Scaled { alpha, beta, .. } if beta.is_zero() => {
                        sum = Value::constant(alpha) * sum
                    }
                    Finish::Scaled { alpha, beta, w } => {
                        let w = L::load::<T>(lanes_at::<T>(w, row));
                        sum = Value::constant(beta).mul_add(w, Value::constant(alpha) * sum);
                    }
                    Finish::Form { w, adds, .. } => {
                        form += L::load::<T>(lanes_at::<T>(w, row)).real_dot(sum);
                        if adds {
                            sum += L::load::<T>(lanes_at::<T>(y, row));
                        }
                    }
                    Finish::Relaxed { alpha, w, factors, b } => {
                        if let Some(b) = b {
                            sum -= L::load::<T>(lanes_at::<T>(b, row));
                        }
                        let factor =
                            Value::constant(-alpha) * L::load::<T>(lanes_at::<T>(factors, row));
                        sum = factor.mul_add(sum, L::load::<T>(lanes_at::<T>(w, row)));
                    }
                    Finish::Many(_) => {}
                }
                L::store(lanes_at::<T>(y, row), &sum);
            }
            form
        }
    }
}

/// A slice at an edge of the matrix, row by row. Gives its share of the form.
#[inline(never)]
unsafe fn edge<T: Scalar>(
    product: Product<'_, T>,
    values: usize,
    first: usize,
    rows: u8,
    diagonals: &[Diagonal],
) -> f64 {
    let sums = &mut [T::zero(); SLICE_ROWS][..rows.into()];
    for (row, sum) in (first..).zip(&mut *sums) {
        // SAFETY: the caller's promise, and these are entries of the matrix.
        unsafe {
            for diagonal in
                diagonals.iter().filter(|diagonal| diagonal.mask >> (row - first) & 1 == 1)
            {
                let index = diagonal.base.wrapping_add(diagonal.stride * row as u32) as usize;
                *sum += *with_exposed_provenance::<T>(values).add(index)
                    * product.x(row.wrapping_add_signed(diagonal.offset as isize));
            }
        }
    }
    // SAFETY: the caller's promise.
    unsafe { product.finish_rows(first, sums) }
}
