//! The values of a product of two matrices, at places that are known.

use super::{Csr, RowAccumulator};
use crate::groups::utils::device::{Source, THREADS};
use crate::groups::{Combiner, Format};
use crate::{Context, Error, Layout, Primitive, ReadAccess, Result, Scalar};

const SOURCE: Source = Source {
    name: "matrix_product",
    arrays: &[
        ("const u32", "a_offsets"),
        ("const u32", "a_indexes"),
        ("const u32", "b_offsets"),
        ("const u32", "b_indexes"),
        ("const u32", "c_offsets"),
        ("const u32", "c_indexes"),
        ("const u32", "map"),
        ("const NUMBER", "a"),
        ("const NUMBER", "b"),
        ("NUMBER", "c"),
    ],
    counts: &["rows", "entries", "is_mapped"],
    body: &[include_str!("matrix_product.c")],
};

pub(in crate::groups::sparse) fn add_product<T: Scalar>(
    context: &Context,
    a: &Csr<T>,
    b: &Csr<T>,
    map: Option<&ReadAccess<'_, u32>>,
    c: &mut Csr<T>,
) -> Result<()> {
    let columns = map.map_or(Layout::Plain { len: b.columns() }, ReadAccess::layout);
    if (a.rows(), a.columns(), columns) != (c.rows(), b.rows(), Layout::Plain { len: c.columns() })
    {
        let shapes = [a, b, &*c].map(|m| format!("{} × {}", m.rows(), m.columns())).join(", ");
        return Err(Error::shape("A, B and C that fit C = A·B", shapes));
    }
    let form =
        SOURCE.prepare(context, (T::Real::TYPE, Combiner::Add), [("PARTS", T::COMPONENTS as u64)]);
    if a.values.is_empty() || b.values.is_empty() || c.values.is_empty() {
        return Ok(());
    }
    let (b, pattern) = (b.sorted()?, c.pattern.clone());
    let mut values = c.write_values(context)?;
    if context.is_host() {
        let places = (pattern.offsets.as_slice()?, pattern.indexes.as_slice()?);
        let map = map.map(ReadAccess::as_slice).transpose()?;
        return on_host(context, [a, &b], places, map, values.as_mut_slice()?);
    }
    let mut arrays = Vec::new();
    for pattern in [&a.pattern, &b.pattern, &pattern] {
        arrays
            .extend([pattern.offsets.raw().fetch(context)?, pattern.indexes.raw().fetch(context)?]);
    }
    arrays.push(map.map_or(arrays[0], ReadAccess::address));
    arrays.extend([
        a.values.raw().fetch(context)?,
        b.values.raw().fetch(context)?,
        values.address()?,
    ]);
    let entries = pattern.indexes.len();
    // SAFETY: the shapes agree, and each matrix has checked its own offsets and indexes.
    unsafe {
        form.launch(
            entries.div_ceil(THREADS),
            &arrays,
            &[pattern.rows, entries, map.is_some().into()],
        )
    }
}

fn on_host<T: Scalar>(
    host: &Context,
    [a, b]: [&Csr<T>; 2],
    (offsets, indexes): (&[u32], &[u32]),
    map: Option<&[u32]>,
    mut values: &mut [T],
) -> Result<()> {
    let (rows, a, b) = (a.rows(), a.view()?, b.view()?);
    let run = (rows / 256).clamp(16, 4096);
    let mut shares = Vec::from_iter((0..rows).step_by(run).map(|first| {
        let rows = first..rows.min(first + run);
        (
            values
                .split_off_mut(..(offsets[rows.end] - offsets[first]) as usize)
                .unwrap_or_default(),
            rows,
        )
    }));
    host.for_each_chunk(&mut shares, 1, |_, share| {
        let ((values, rows), mut sum) = (&mut share[0], RowAccumulator::default());
        let mut values = values.iter_mut();
        for row in rows.clone() {
            sum.add_rows(b, a.row(row).map(|(middle, factor)| (middle as usize, factor)));
            let columns = &indexes[offsets[row] as usize..offsets[row + 1] as usize];
            for (&column, value) in columns.iter().zip(&mut values) {
                *value += sum.get(map.map_or(column, |map| map[column as usize]));
            }
            sum.drain(|_, _| ());
        }
    });
    Ok(())
}
