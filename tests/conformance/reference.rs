//! Seeded inputs, poisoned outputs, and comparisons in double precision.

use num_traits::Float;
use relama::prelude::*;
use relama::{Element, Layout, Primitive, Result};

pub type C32 = Complex<f32>;
pub type C64 = Complex<f64>;

/// Tensors whose primitives are between 1/2 and 3/2 in size, with either sign.
pub fn random<S: Tensor>(len: usize, seed: u64) -> Vec<S> {
    let (mut rng, mut values) = (fastrand::Rng::with_seed(seed), vec![S::zeros(); len]);
    for part in bytemuck::cast_slice_mut::<S, S::Primitive>(&mut values) {
        *part = ((0.5 + rng.f64()) * if rng.bool() { 1.0 } else { -1.0 }).cast();
    }
    values
}

/// The tensor whose primitives are all NaN.
pub fn poison<S: Tensor>() -> S {
    let mut tensor = [S::zeros()];
    bytemuck::cast_slice_mut::<S, S::Primitive>(&mut tensor).fill(f64::NAN.cast());
    tensor[0]
}

/// A field with these sites, and NaN in its padding.
pub fn field<S: Tensor, const D: usize>(
    lattice: &Lattice<D>,
    sites: &[S],
    context: &Context,
) -> Result<Field<S, D>> {
    let mut field = Field::filled(lattice, poison(), context)?;
    field.sites_mut()?.for_each(|x, site| *site = sites[lattice.index(x).unwrap() as usize]);
    Ok(field)
}

/// A field of NaN.
pub fn poisoned<S: Tensor, const D: usize>(
    lattice: &Lattice<D>,
    context: &Context,
) -> Result<Field<S, D>> {
    Field::filled(lattice, poison(), context)
}

/// A matrix's entries from all ranks, by row and then by column.
pub fn all_triplets<T: Scalar>(a: &SparseMatrix<T>) -> Result<Vec<(u64, u64, T)>> {
    let (places, values): (Vec<_>, Vec<_>) =
        a.triplets()?.map(|(row, column, value)| ([row, column], value)).unzip();
    let ranks = a.communicator();
    let places = ranks.all_to_all(&vec![places; ranks.size()])?.concat();
    let values = ranks.all_to_all(&vec![values; ranks.size()])?.concat();
    let mut triplets = Vec::from_iter(
        places.into_iter().zip(values).map(|([row, column], value)| (row, column, value)),
    );
    triplets.sort_by_key(|&(row, ..)| row);
    Ok(triplets)
}

/// The layouts that routines are tested on: plain, and AoSoA with three elements a site.
pub fn layouts() -> impl Iterator<Item = Layout> {
    crate::harness::SIZES
        .into_iter()
        .flat_map(|len| [Layout::Plain { len }, Layout::Aosoa { sites: len, elements: 3 }])
}

/// An array in one of the [`layouts`] with these elements, and NaN in its padding.
pub fn array<T: Element>(
    layout: Layout,
    values: &[T],
    context: &Context,
) -> Result<LatticeArray<T>> {
    let mut array = LatticeArray::with_layout(layout, context.host_context())?;
    let fill = context.host_context().interface().utils.fill::<T>();
    fill.call(poison(), &mut fill.write_only(&mut array)?)?;
    match layout {
        Layout::Plain { .. } => array.as_mut_slice()?.copy_from_slice(values),
        Layout::Aosoa { .. } => {
            array
                .host_sites_mut()?
                .for_each(|i, site| *site = SiteVector::<T, 3>::from_fn(|k| values[3 * i + k]));
        }
    }
    Ok(array)
}

/// The elements of some tensors, exactly.
pub fn widen<S: Tensor<Element: Scalar>>(tensors: &[S]) -> Vec<C64> {
    bytemuck::cast_slice::<S, S::Element>(tensors).iter().map(|element| element.widen()).collect()
}

pub fn epsilon<T: Scalar>() -> f64 {
    T::Real::epsilon().cast()
}

/// Fails unless each element is within `roundings` rounding errors of its expected value or of 1.
#[track_caller]
pub fn assert_close<S: Tensor<Element: Scalar>>(
    found: &[S],
    expected: impl IntoIterator<Item = C64>,
    roundings: f64,
) {
    let (found, expected) = (widen(found), Vec::from_iter(expected));
    assert_eq!(found.len(), expected.len());
    for (i, (found, expected)) in found.iter().zip(&expected).enumerate() {
        let bound = roundings * epsilon::<S::Element>() * expected.norm().max(1.0);
        assert!(
            (found - expected).norm() <= bound,
            "element {i} of {}: {found}, not {expected}",
            S::Element::NAME
        );
    }
}

/// Fails unless `found` is the sum of the terms, to a few rounding errors of their magnitudes.
#[track_caller]
pub fn assert_sum<T: Scalar>(found: T, terms: impl IntoIterator<Item = C64>) {
    // Kahan's summation, since a plain loop would be less accurate than what it checks.
    let (mut sum, mut lost, mut size) = (C64::ZERO, C64::ZERO, 0.0);
    for term in terms {
        let next = sum + (term - lost);
        (lost, sum, size) = (next - sum - (term - lost), next, size + term.norm());
    }
    assert!(
        (found.widen() - sum).norm() <= 32.0 * epsilon::<T>() * size,
        "the sum of {} is {found}, not {sum}",
        T::NAME
    );
}
