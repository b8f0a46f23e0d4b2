//! LAMA's `.lmf`: entries one after another, each with its class and its types.

use relama_interface::PrimitiveType::{self, *};
use relama_interface::Result;

use super::arrays::{Array, Element};
use super::objects::Objects;
use super::stored::{Body, Rows, Stored};
use crate::input::{Input, product};
use crate::number::{Endian, Number};

pub const GRID: i64 = 0x0471_1e01;
const SPARSE_VECTOR: i64 = 0x0471_1e02;
pub const CSR: i64 = 0x0471_1e11;
const MOST_DIMENSIONS: u64 = 16;

/// LAMA's code of each type, and whether it is complex.
const TYPES: [(i64, PrimitiveType, bool); 8] = [
    (0, I32, false),
    (1, I64, false),
    (2, F32, false),
    (3, F64, false),
    (5, F32, true),
    (6, F64, true),
    (9, U32, false),
    (10, U64, false),
];

/// The writer's byte order, if such a file starts like this.
pub fn endian(head: &[u8]) -> Option<Endian> {
    let class = head.get(..4)?;
    let starts = |endian: &Endian| i64::from(endian.get::<i32>(class)) >> 8 == GRID >> 8;
    [Endian::Little, Endian::Big].into_iter().find(starts)
}

/// The first three integers of an entry.
pub(super) fn header(class: i64, index: Number, value: Element) -> Vec<u8> {
    let code = |Element { number, is_complex }| {
        let found = TYPES.iter().find(|known| (known.1, known.2) == (number.0, is_complex));
        found.map_or(0, |known| known.0 as u64)
    };
    Number(I32, index.1).header(&[class as u64, code(index.into()), code(value)])
}

pub(super) fn read(input: &Input) -> Result<Objects> {
    let endian = endian(&input.head(4)?).unwrap_or(Endian::Little);
    let mut offset = 0;
    let mut objects = Objects::one(entry(input, &mut offset, endian)?);
    while offset < input.len {
        objects.push(entry(input, &mut offset, endian)?);
    }
    Ok(objects)
}

fn entry(input: &Input, at: &mut u64, endian: Endian) -> Result<Stored> {
    let start = *at;
    let [class, index, value] = input.integers(at, Number(I32, endian), "an entry's header")?;
    let element = |code| {
        let &(_, kind, is_complex) = TYPES.iter().find(|known| known.0 == code)?;
        Some(Element { number: Number(kind, endian), is_complex })
    };
    let (Some(integer), Some(value)) = (
        element(index).map(|index| index.number).filter(|index| !index.0.is_real()),
        element(value),
    ) else {
        let cause = format!("the index type {index} with the data type {value} is not read");
        return Err(input.malformed(start + 4, cause));
    };
    Ok(match class {
        GRID => {
            let [dimensions] = input.sizes(at, integer, "the number of dimensions")?;
            if !(1..=MOST_DIMENSIONS).contains(&dimensions) {
                let cause =
                    format!("a grid has 1 to {MOST_DIMENSIONS} dimensions, not {dimensions}");
                return Err(input.malformed(start + 12, cause));
            }
            let sizes =
                (0..dimensions).map(|_| input.sizes(at, integer, "a size").map(|[size]| size));
            let sizes = sizes.collect::<Result<Vec<_>>>()?;
            let values = Array::take(input, at, product(sizes.iter().copied()), value, "values")?;
            match sizes[..] {
                [rows, columns] => Stored {
                    shape: [rows, columns],
                    body: Body::Dense { values, is_by_columns: false },
                },
                _ => Stored::vector(values),
            }
        }
        SPARSE_VECTOR => {
            let [len] = input.sizes(at, integer, "the length")?;
            let background = Array::take(input, at, 1, value, "the background value")?;
            let [entries] = input.sizes(at, integer, "the entries")?;
            let indexes = Array::take(input, at, entries.into(), integer, "indexes")?;
            let values = Array::take(input, at, entries.into(), value, "values")?;
            Stored { shape: [len, 1], body: Body::Listed { background, indexes, values } }
        }
        CSR => {
            let [height, width, entries] =
                input.sizes(at, integer, "the rows, columns and entries")?;
            let rows = Array::take(input, at, height.into(), integer, "row lengths")?;
            let columns = Array::take(input, at, entries.into(), integer, "columns")?;
            let values = Array::take(input, at, entries.into(), value, "values")?;
            Stored {
                shape: [height, width],
                body: Body::Rows(Rows { rows, columns, base: 0, values }),
            }
        }
        _ => {
            let cause =
                format!("the class {class:#x} is not a grid, a sparse vector or a CSR matrix");
            return Err(input.malformed(start, cause));
        }
    })
}
