//! Binary numbers as files keep them.

use bytemuck::{bytes_of, pod_read_unaligned};
use relama_interface::array::row_sites;
use relama_interface::{Primitive, PrimitiveType};

/// The order of the bytes of a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Endian {
    Big,
    Little,
}

/// The type and the byte order of a file's numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number(pub PrimitiveType, pub Endian);

/// The position of a finite `f64` that has no finite `f32`.
pub struct Overflow(pub usize);

impl Endian {
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    /// The number that `bytes` starts with.
    #[inline(always)]
    pub fn get<Q: Primitive>(self, bytes: &[u8]) -> Q {
        self.turn(pod_read_unaligned(&bytes[..size_of::<Q>()]))
    }

    /// From this order to the machine's, or back.
    #[inline(always)]
    pub fn turn<Q: Primitive>(self, number: Q) -> Q {
        match (self != Self::NATIVE, size_of::<Q>()) {
            (false, _) => number,
            (_, 2) => bytemuck::cast(bytemuck::cast::<Q, u16>(number).swap_bytes()),
            (_, 4) => bytemuck::cast(bytemuck::cast::<Q, u32>(number).swap_bytes()),
            _ => bytemuck::cast(bytemuck::cast::<Q, u64>(number).swap_bytes()),
        }
    }
}

impl Number {
    pub fn bytes(self) -> usize {
        self.0.bytes()
    }

    /// Fills `numbers` from `bytes`, converting as `as` does.
    pub fn decode<P: Primitive>(self, bytes: &[u8], numbers: &mut [P]) -> Result<(), Overflow> {
        self.decode_sites(bytes, numbers, None)
    }

    /// The same where `numbers` is an AoSoA array, if its sites are given a `width`.
    pub fn decode_sites<P: Primitive>(
        self,
        bytes: &[u8],
        numbers: &mut [P],
        width: Option<usize>,
    ) -> Result<(), Overflow> {
        let decode = match self.0 {
            PrimitiveType::F32 => decode::<f32, P>,
            PrimitiveType::F64 => decode::<f64, P>,
            PrimitiveType::I16 => decode::<i16, P>,
            PrimitiveType::I32 => decode::<i32, P>,
            PrimitiveType::I64 => decode::<i64, P>,
            PrimitiveType::U32 => decode::<u32, P>,
            PrimitiveType::U64 => decode::<u64, P>,
        };
        decode(self.1, bytes, numbers, width)
    }

    /// Fills `bytes` from `numbers`, in the same way.
    pub fn encode<P: Primitive>(self, numbers: &[P], bytes: &mut [u8]) -> Result<(), Overflow> {
        let encode = match self.0 {
            PrimitiveType::F32 => encode::<P, f32>,
            PrimitiveType::F64 => encode::<P, f64>,
            PrimitiveType::I16 => encode::<P, i16>,
            PrimitiveType::I32 => encode::<P, i32>,
            PrimitiveType::I64 => encode::<P, i64>,
            PrimitiveType::U32 => encode::<P, u32>,
            PrimitiveType::U64 => encode::<P, u64>,
        };
        encode(self.1, numbers, bytes)
    }

    /// The bytes of a few sizes, which fit this type.
    pub fn header(self, sizes: &[u64]) -> Vec<u8> {
        let mut bytes = vec![0; sizes.len() * self.bytes()];
        let _ = self.encode(sizes, &mut bytes);
        bytes
    }
}

fn decode<Q: Primitive, P: Primitive>(
    endian: Endian,
    bytes: &[u8],
    numbers: &mut [P],
    width: Option<usize>,
) -> Result<(), Overflow> {
    let stored = bytes.chunks_exact(size_of::<Q>()).map(|bytes| endian.get::<Q>(bytes));
    match (width, endian) {
        (None, _) => {
            numbers.iter_mut().zip(stored.clone()).for_each(|(to, from)| *to = from.cast())
        }
        (Some(width), Endian::Big) => {
            transpose(bytes, numbers, width, |at| Endian::Big.get::<Q>(at))
        }
        (Some(width), Endian::Little) => {
            transpose(bytes, numbers, width, |at| Endian::Little.get::<Q>(at))
        }
    }
    check_range::<Q, P>(stored)
}

/// Fills the rows in their order, eight lanes at a time. Lanes past the last site repeat it.
fn transpose<Q: Primitive, P: Primitive>(
    bytes: &[u8],
    array: &mut [P],
    width: usize,
    get: impl Fn(&[u8]) -> Q,
) {
    let (lanes, site_bytes) = (row_sites::<P>(), width * size_of::<Q>());
    for (rows, sites) in array.chunks_exact_mut(lanes * width).zip(bytes.chunks(lanes * site_bytes))
    {
        for first in (0..lanes).step_by(8) {
            let start = |lane: usize| ((first + lane) * site_bytes).min(sites.len() - site_bytes);
            let sites: [&[u8]; 8] = std::array::from_fn(|lane| &sites[start(lane)..][..site_bytes]);
            for (number, row) in rows.chunks_exact_mut(lanes).enumerate() {
                let at = number * size_of::<Q>();
                let tile: [P; 8] =
                    std::array::from_fn(|lane| get(&sites[lane][at..at + size_of::<Q>()]).cast());
                row[first..first + 8].copy_from_slice(&tile);
            }
        }
    }
}

fn encode<P: Primitive, Q: Primitive>(
    endian: Endian,
    numbers: &[P],
    bytes: &mut [u8],
) -> Result<(), Overflow> {
    for (bytes, number) in bytes.chunks_exact_mut(size_of::<Q>()).zip(numbers) {
        bytes.copy_from_slice(bytes_of(&endian.turn(number.cast::<Q>())));
    }
    check_range::<P, Q>(numbers.iter().copied())
}

#[inline(always)]
fn check_range<From: Primitive, To: Primitive>(
    mut numbers: impl Iterator<Item = From>,
) -> Result<(), Overflow> {
    if (From::TYPE, To::TYPE) != (PrimitiveType::F64, PrimitiveType::F32) {
        return Ok(());
    }
    let overflows = |x: From| x.cast::<f32>().is_infinite() && x.cast::<f64>().is_finite();
    numbers.position(overflows).map_or(Ok(()), |position| Err(Overflow(position)))
}
