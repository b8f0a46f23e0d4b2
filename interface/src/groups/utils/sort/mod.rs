//! A stable sort: a radix sort by the bytes of each key's rank, from the lowest.

mod device;
mod host;

use super::{check_indexable, plain_len};
use crate::{Context, Error, Primitive, PrimitiveType, Result, WriteAccess};
pub(super) use device::DeviceSort;

/// The order of a sort. In both, NaNs come last, and −0 equals +0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The least key first.
    Ascending,
    /// The greatest key first.
    Descending,
}

/// The values of one digit of a rank.
const DIGITS: usize = 256;

pub(super) fn sort<P: Primitive>(
    context: &Context,
    direction: Direction,
    keys: &mut WriteAccess<'_, P>,
    permutation: &mut WriteAccess<'_, u32>,
) -> Result<()> {
    let len = plain_len("the keys", keys.layout())?;
    if plain_len("the permutation", permutation.layout())? != len {
        return Err(Error::shape(
            format_args!("a permutation of length {len}"),
            permutation.layout(),
        ));
    }
    check_indexable("the number of keys to sort", len)?;
    let (flip, form) = (flip::<P>(direction), DeviceSort::<P>::prepare(context));
    if context.is_host() {
        return host::sort(context, flip, keys.array_mut().as_mut_slice()?, permutation);
    }
    form.run(flip, 8 * size_of::<P>() as u32, None, keys.array_mut(), permutation.array_mut())
}

/// The bits of a key to invert: all for a descending sort, and the sign bit of a signed integer.
fn flip<P: Primitive>(direction: Direction) -> u64 {
    let is_signed = matches!(P::TYPE, PrimitiveType::I16 | PrimitiveType::I32 | PrimitiveType::I64);
    let all =
        if direction == Direction::Descending { sign_bit::<P>() - 1 + sign_bit::<P>() } else { 0 };
    if is_signed { all ^ sign_bit::<P>() } else { all }
}

const fn sign_bit<P: Primitive>() -> u64 {
    1 << (8 * size_of::<P>() - 1)
}

/// The bits of +∞, or 0 for an integer type.
const fn infinite_bits<P: Primitive>() -> u64 {
    match P::TYPE {
        PrimitiveType::F32 => f32::INFINITY.to_bits() as u64,
        PrimitiveType::F64 => f64::INFINITY.to_bits(),
        _ => 0,
    }
}
