//! MILC's own gauge files, of versions 5 to 7.

use relama_interface::PrimitiveType::{F32, I32, U32};
use relama_interface::Result;

use super::{SiteType, StoredField};
use crate::input::Input;
use crate::number::{Endian, Number};
use crate::sites::{Algorithm, Checksum};

const MAGIC: u32 = 20103;

/// The writer's byte order, if a MILC file starts like this.
pub fn endian(head: &[u8]) -> Option<Endian> {
    let magic = head.get(..4)?;
    [Endian::Big, Endian::Little].into_iter().find(|endian| endian.get::<u32>(magic) == MAGIC)
}

pub(super) fn read(input: &Input) -> Result<StoredField> {
    let endian = endian(&input.head(4)?).unwrap_or(Endian::Big);
    let extents = input.sizes::<4>(&mut 4, Number(I32, endian), "the extents")?;
    let mut offset = 84;
    let [order, a, b] = input.sizes(&mut offset, Number(U32, endian), "the MILC header")?;
    if order != 0 {
        return Err(input.malformed(84, "the sites are listed by node; save them in natural order"));
    }
    let field =
        StoredField::new(offset, &extents.map(|n| n as usize), SiteType::links(F32, 3), endian);
    let field = field.map_err(|cause| input.malformed(4, cause))?;
    input.ends_with(offset, field.payload.bytes(), &field)?;
    let checksum = Checksum { algorithm: Algorithm::Milc, sums: [a as u32, b as u32] };
    Ok(StoredField { checksum: Some(checksum), ..field })
}
