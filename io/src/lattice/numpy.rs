//! Fields as NumPy arrays: the lattice's axes, the last direction first, and then the tensor's.

use std::path::Path;

use relama_distribution::Communicator;
use relama_interface::{Context, Primitive, Result};

use super::reader::site_numbers;
use super::{SiteType, StoredField};
use crate::input::{Input, product};
use crate::npy;
use crate::number::{Endian, Number};
use crate::shared_output::Output;
use crate::sites::{Payload, Sites};

pub(super) fn read(input: &Input, dimensions: Option<usize>) -> Result<StoredField> {
    let npy::Header { number, is_complex, shape, is_fortran, offset } = npy::Header::read(input)?;
    let dimensions = dimensions.unwrap_or(shape.len().min(4));
    let field = || {
        if is_fortran {
            return Err("the array is in Fortran order; save numpy.ascontiguousarray of it".into());
        }
        let sizes = Vec::from_iter(shape.iter().map(|&size| size as usize));
        let (extents, tensor) = sizes.split_at_checked(dimensions).ok_or_else(|| {
            format!(
                "an array of {shape:?} has too few axes for a lattice of {dimensions} dimensions"
            )
        })?;
        site_numbers(product(
            shape[dimensions..].iter().copied().chain([1 + u64::from(is_complex)]),
        ))?;
        let extents = Vec::from_iter(extents.iter().rev().copied());
        StoredField::new(offset, &extents, SiteType::new(number.0, tensor, is_complex), number.1)
    };
    field().map_err(|cause| input.malformed(10, cause))
}

/// Writes all ranks' boxes of a field on a lattice of these `extents`. It is collective.
pub fn write_npy<P: Primitive>(
    path: &Path,
    extents: &[usize],
    site: &SiteType,
    local: &Sites<&[P]>,
    ranks: &Communicator,
    host: &Context,
) -> Result<()> {
    let mut output = Output::create(path, ranks)?;
    let shape = extents.iter().rev().chain(site.shape()).map(|&size| size as u64);
    output.append(&npy::header(site.number, site.is_complex(), shape))?;
    let payload = Payload::new(0, extents, site.numbers(), Number(site.number, Endian::Little));
    payload.write(&mut output, local, None, host)?;
    Output::finish([output])
}
