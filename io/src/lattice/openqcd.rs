//! openQCD's exported gauge files.

use relama_interface::PrimitiveType::F64;
use relama_interface::Result;

use super::{SiteType, Stated, StoredField};
use crate::input::Input;
use crate::number::Endian::Little;

const HEADER_BYTES: u64 = 24;
/// There is no magic number, so extents past this mean another format.
const LARGEST_EXTENT: usize = 4096;

/// The extents, x first, if an openQCD file can start like this. They are all even.
pub fn extents(head: &[u8]) -> Option<[usize; 4]> {
    let head = head.get(..16)?;
    let extents = [4, 8, 12, 0].map(|at| Little.get::<u32>(&head[at..]) as usize);
    extents.iter().all(|n| (2..=LARGEST_EXTENT).contains(n) && n % 2 == 0).then_some(extents)
}

pub(super) fn read(input: &Input) -> Result<StoredField> {
    let header = input.bytes(0, HEADER_BYTES, "the openQCD header")?;
    let extents = extents(&header).unwrap_or_default();
    let field = StoredField::new(HEADER_BYTES, &extents, SiteType::links(F64, 3), Little);
    let mut field = field.map_err(|cause| input.malformed(0, cause))?;
    input.ends_with(HEADER_BYTES, field.payload.bytes(), &field)?;
    field.payload.is_by_odd_sites = true;
    let value = Little.get::<f64>(&header[16..]) / 3.0;
    Ok(StoredField { plaquette: Some(Stated { value, rounding: 0.0, offset: 16 }), ..field })
}
