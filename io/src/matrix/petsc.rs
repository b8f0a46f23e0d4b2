//! PETSc's binary files: big-endian objects one after another, with no word of their scalar type.

use std::ops::Range;

use relama_interface::PrimitiveType::{I32, I64};
use relama_interface::{Error, Result};

use super::ScalarType;
use super::arrays::{Array, Element};
use super::objects::Objects;
use super::stored::{Body, Rows, Stored};
use crate::input::{Input, product};
use crate::number::Endian::Big;
use crate::number::Number;

pub const MATRIX: i64 = 1211216;
pub const VECTOR: i64 = 1211214;
/// Those of all the objects that PETSc saves.
const CLASSES: Range<i64> = 1211200..1211300;
/// In place of the number of entries, for a dense matrix.
const DENSE: i64 = -1;

/// The type of the integers, if a PETSc file starts like this.
pub fn integer(head: &[u8]) -> Option<Number> {
    let starts = |number: &Number| {
        let mut class = [0];
        head.len() >= number.bytes()
            && number.decode(head, &mut class).is_ok()
            && CLASSES.contains(&class[0])
    };
    [Number(I32, Big), Number(I64, Big)].into_iter().find(starts)
}

pub(super) fn read(input: &Input, scalar: ScalarType) -> Result<Objects> {
    let integer = integer(&input.head(8)?).unwrap_or(Number(I32, Big));
    let (mut objects, mut offset) = (Objects::default(), 0);
    while offset < input.len {
        let mut found = object(input, offset, integer, Element::new(scalar, Big));
        if objects.has_vector() && found.is_err() {
            // PETSc's own samples end in real vectors, even the complex ones.
            found = object(input, offset, integer, Number(scalar.real(), Big).into()).or(found);
        }
        let Some((stored, end)) = found.map_err(|error| with_hint(error, scalar))? else { break };
        objects.push(stored);
        offset = end;
    }
    objects.unread_bytes = input.len - offset;
    if objects.kept.is_empty() {
        return Err(input.malformed(0, "the first PETSc object is neither a Mat nor a Vec"));
    }
    Ok(objects)
}

/// The matrix or vector at `offset` and its end, if it ends where the file does or another starts.
fn object(
    input: &Input,
    mut offset: u64,
    integer: Number,
    value: Element,
) -> Result<Option<(Stored, u64)>> {
    let at = &mut offset;
    let stored = match input.integers(at, integer, "a class id")? {
        [VECTOR] => {
            let [len] = input.sizes(at, integer, "the length")?;
            Stored::vector(Array::take(input, at, len.into(), value, "values")?)
        }
        [MATRIX] => {
            let shape = input.sizes(at, integer, "the rows and columns")?;
            let body = if input.integers(&mut at.clone(), integer, "the entries")? == [DENSE] {
                *at += integer.bytes() as u64;
                let values = Array::take(input, at, product(shape), value, "values")?;
                Body::Dense { values, is_by_columns: false }
            } else {
                let [entries] = input.sizes(at, integer, "the entries")?;
                let rows = Array::take(input, at, shape[0].into(), integer, "row lengths")?;
                let columns = Array::take(input, at, entries.into(), integer, "columns")?;
                let values = Array::take(input, at, entries.into(), value, "values")?;
                Body::Rows(Rows { rows, columns, base: 0, values })
            };
            Stored { shape, body }
        }
        _ => return Ok(None),
    };
    if offset < input.len
        && !CLASSES.contains(&input.integers::<1>(&mut offset.clone(), integer, "a class id")?[0])
    {
        return Err(
            input.malformed(offset, "the values should end here, but no PETSc object follows")
        );
    }
    Ok(Some((stored, offset)))
}

fn with_hint(mut error: Error, scalar: ScalarType) -> Error {
    if let Error::Malformed { cause, .. } = &mut error {
        *cause += &format!(
            "; PETSc files do not record their scalar type, and this one was taken as {scalar}: \
             if it has another, give that (--scalar, or `open_as`)"
        );
    }
    error
}
