//! The transpose of a stencil.
//!
//! Where each point permutes the sites, as on a periodic lattice, it is a stencil over the inverse
//! map. Otherwise any number of sites may read one source, so it is a sparse matrix.

use std::sync::Arc;

use super::{Product, Weights};
use crate::groups::utils::convert;
use crate::groups::{Csr, Format};
use crate::kernel::NeighbourMap;
use crate::{
    Context, Error, LatticeArray, Layout, ReadAccess, Result, Scalar, Tensor, WriteAccess,
};

impl<T: Scalar, S: Tensor<Element = T>> Weights<S> {
    pub(super) fn transposed(
        &self,
        conjugates: bool,
        context: &Context,
    ) -> Result<&dyn Product<T>> {
        let conjugates = conjugates && T::IS_COMPLEX;
        let weight = |&weight: &T| if conjugates { weight.conjugate() } else { weight };
        let product = self.transposes[usize::from(conjugates)].get_or_try_init(
            || -> Result<Box<dyn Product<T>>> {
                if let Some(map) = inverse(self.map(), context)? {
                    let weights: Vec<_> = self.weights().as_slice()?.iter().map(weight).collect();
                    return Ok(Box::new(Self::new(Arc::new(map), &weights, context)?));
                }
                let host = context.host_context();
                let matrix = transpose(&self.to_csr(host)?, weight, host)?;
                Ok(Box::new(OnSites { matrix, elements: S::ELEMENTS }))
            },
        )?;
        Ok(product.as_ref())
    }
}

/// The map that undoes each point, if each is a permutation.
fn inverse(map: &NeighbourMap, context: &Context) -> Result<Option<NeighbourMap>> {
    let (sites, points, source) = (map.sites(), map.points(), map.host_sources()?);
    if map.sources() != sites {
        return Ok(None);
    }
    // For each source and point, one more than the site that reads it.
    let mut readers = LatticeArray::<u32>::zeros(sites * points, context.host_context())?;
    let readers = readers.as_mut_slice()?;
    for site in 0..sites {
        for point in 0..points {
            if std::mem::replace(
                &mut readers[source(site, point) * points + point],
                site as u32 + 1,
            ) != 0
            {
                return Ok(None);
            }
        }
    }
    let inverse = NeighbourMap::new(sites, sites, points, context, |site, found| {
        for (found, &reader) in found.iter_mut().zip(&readers[site * points..]) {
            *found = reader as usize - 1;
        }
    });
    inverse.map(Some)
}

/// The transpose of a matrix, with a function of each value.
fn transpose<T: Scalar>(a: &Csr<T>, value: impl Fn(&T) -> T, host: &Context) -> Result<Csr<T>> {
    let (old_offsets, columns) = (a.offsets().as_slice()?, a.indexes().as_slice()?);
    let mut offsets = LatticeArray::<u32>::zeros(a.columns() + 1, host)?;
    let mut indexes = LatticeArray::zeros(columns.len(), host)?;
    let mut values = LatticeArray::zeros(columns.len(), host)?;
    let (ends, rows, new_values) =
        (offsets.as_mut_slice()?, indexes.as_mut_slice()?, values.as_mut_slice()?);
    columns.iter().for_each(|&column| ends[column as usize] += 1);
    // Each offset becomes its row's end, and moves back to its start as the row is filled.
    for row in 1..ends.len() {
        ends[row] += ends[row - 1];
    }
    let old_values = a.values().as_slice()?;
    for (row, range) in old_offsets.windows(2).enumerate().rev() {
        for entry in (range[0] as usize..range[1] as usize).rev() {
            let end = &mut ends[columns[entry] as usize];
            *end -= 1;
            (rows[*end as usize], new_values[*end as usize]) =
                (row as u32, value(&old_values[entry]));
        }
    }
    Csr::new(a.rows(), offsets, indexes, values)
}

/// A matrix that acts on AoSoA arrays, through plain copies of them.
struct OnSites<T: Scalar> {
    matrix: Csr<T>,
    elements: usize,
}

impl<T: Scalar> Product<T> for OnSites<T> {
    fn apply(
        &self,
        context: &Context,
        alpha: T,
        x: &ReadAccess<'_, T>,
        beta: T,
        y: &mut WriteAccess<'_, T>,
    ) -> Result<()> {
        let (matrix, elements) = (&self.matrix, self.elements);
        for (len, found) in [(matrix.columns(), x.layout()), (matrix.rows(), y.layout())] {
            if (found.sites(), found.elements()) != (len / elements, elements) {
                return Err(Error::shape(Layout::Aosoa { sites: len / elements, elements }, found));
            }
        }
        let mut plain_x = LatticeArray::<T>::zeros(matrix.columns(), context)?;
        let mut plain_y = LatticeArray::<T>::zeros(matrix.rows(), context)?;
        convert(context, x, &mut plain_x.write_only(context)?)?;
        if !beta.is_zero() {
            convert(context, &y.array_mut().read(context)?, &mut plain_y.write_only(context)?)?;
        }
        let apply = context.interface().sparse.apply::<T, Csr<T>>();
        apply.call(alpha, matrix, &apply.read(&plain_x)?, beta, &mut apply.write(&mut plain_y)?)?;
        convert(context, &plain_y.read(context)?, y)
    }
}
