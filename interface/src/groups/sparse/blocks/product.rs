//! The product of small dense blocks.

use std::ptr::with_exposed_provenance as pointer;

use super::{Blocks, Group};
use crate::groups::sparse::addresses;
use crate::groups::sparse::product::{AHEAD, Product, Source, TILE_ROWS};
use crate::{Isa, LatticeArray, Result, Scalar};

/// The threads of a device that share a group.
const TEAM: usize = 8;
pub(super) const TILE_GROUPS: usize = TILE_ROWS / TEAM;

impl Blocks {
    /// # Safety
    /// The values and the product fit it.
    pub unsafe fn multiply<T: Scalar>(
        &self,
        values: &LatticeArray<T>,
        product: &Product<'_, T>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self.size {
                2 => self.multiply_sized::<T, 2>(values, product),
                3 => self.multiply_sized::<T, 3>(values, product),
                4 => self.multiply_sized::<T, 4>(values, product),
                _ => self.multiply_sized::<T, 5>(values, product),
            }
        }
    }

    unsafe fn multiply_sized<T: Scalar, const SIZE: usize>(
        &self,
        values: &LatticeArray<T>,
        product: &Product<'_, T>,
    ) -> Result<()> {
        let source = Source {
            constants: const { &[("TEAM", TEAM), ("SIZE", SIZE)] },
            ..Source::new(
                "blocks_product",
                &[("uint4", "groups"), ("u32", "columns")],
                include_str!("product.c"),
            )
        };
        let [groups, columns, _, own] = addresses(self.arrays(), values, product.context)?;
        let tiles = self.groups.raw().data_bytes / size_of::<[Group; TILE_GROUPS]>();
        // SAFETY: each group lies inside the matrix, and the caller answers for the rest. The host
        // form is only called with host addresses.
        unsafe {
            let size = (tiles, values.raw().data_bytes);
            product.launch(&source, &[groups, columns, own], size, &|product, tiles| {
                let groups = |tile| &*pointer::<[Group; TILE_GROUPS]>(groups).add(tile);
                let tile = |tile| {
                    multiply_tile::<T, SIZE>(product, groups(tile), pointer(columns), pointer(own))
                };
                tiles.map(tile).sum()
            })
        }
    }
}

/// Gives the tile's share of the form.
unsafe fn multiply_tile<T: Scalar, const SIZE: usize>(
    product: Product<'_, T>,
    groups: &[Group; TILE_GROUPS],
    columns: *const u32,
    values: *const T,
) -> f64 {
    let (mut form, mut sums) = (0.0, [[T::zero(); SIZE]; TILE_GROUPS]);
    let follows = |a: &Group, b: &Group| b.first_row as usize == a.first_row as usize + SIZE;
    for run in groups.chunk_by(follows).filter(|run| run[0].blocks > 0) {
        // SAFETY: the caller's promise.
        unsafe {
            for (group, sums) in run.iter().zip(&mut sums) {
                let (values, blocks) =
                    (values.add(group.first_value as usize), group.blocks as usize);
                let mut own = [T::zero(); SIZE];
                for block in 0..blocks {
                    for line in (0..size_of::<[[T; SIZE]; SIZE]>()).step_by(64) {
                        Isa::prefetch(
                            values
                                .wrapping_add(AHEAD + block * SIZE * SIZE)
                                .wrapping_byte_add(line),
                        );
                    }
                    let column = *columns.add(group.first_block as usize + block) as usize;
                    let x: [T; SIZE] = std::array::from_fn(|j| product.x(column + j));
                    for (i, sum) in own.iter_mut().enumerate() {
                        let row = &*values.cast::<[T; SIZE]>().add(i * blocks + block);
                        *sum += (1..SIZE).fold(row[0] * x[0], |sum, j| sum + row[j] * x[j]);
                    }
                }
                *sums = own;
            }
            form += product
                .finish_rows(run[0].first_row as usize, sums[..run.len()].as_flattened_mut());
        }
    }
    form
}
