//! Chooses the form of each slice of rows: diagonals, sliced ELL or compressed rows.

use std::ops::Range;
use std::sync::Arc;

use super::Storage;
use super::shape::Shape;
use crate::groups::sparse::classic::Classic;
use crate::groups::sparse::diagonals::{self, SLICE_ROWS};
use crate::groups::sparse::ragged;
use crate::groups::{Csr, Format};
use crate::{Context, Error, LatticeArray, Result, Scalar};

/// With fewer rows, a thread for each would leave most of a GPU idle.
const DEVICE_ROWS: usize = 1 << 15;
/// From this mean length, the host is as fast on compressed rows, unless the values are narrow.
const HOST_ROW_LEN: usize = 12;

/// The parts of a matrix with sorted rows.
pub(super) fn parts<T: Scalar>(
    matrix: &Csr<T>,
    storage: Storage,
    may_share: bool,
    context: &Context,
) -> Result<Vec<(Shape, Arc<LatticeArray<T>>)>> {
    let whole = || Ok(vec![(Shape::Rows(matrix.pattern.clone()), matrix.values.clone())]);
    if storage == Storage::Csr || matrix.values.is_empty() {
        return whole();
    }
    let (view, rows) = (matrix.view()?, matrix.rows());
    if !matches!(storage, Storage::Automatic | Storage::Stencil) {
        let (classic, values) =
            Classic::pack(view, matrix.columns(), storage, context.host_context())?;
        return Ok(vec![(Shape::Classic(Box::new(classic)), Arc::new(values))]);
    }

    let mut parts = Vec::new();
    let mut rest = match diagonals::pack(matrix, storage == Storage::Stencil, may_share)? {
        Some((shape, values, rest)) => {
            parts.push((Shape::Diagonals(Box::new(shape)), Arc::new(values)));
            rest
        }
        None => {
            (0..rows).step_by(SLICE_ROWS).map(|first| first..rows.min(first + SLICE_ROWS)).collect()
        }
    };
    if let Some(rows) = rest.first().filter(|_| storage == Storage::Stencil) {
        return Err(Error::invalid(format_args!(
            "this rank's rows {rows:?} have their entries on too many diagonals for a stencil"
        )));
    }

    let entries = |ranges: &[Range<usize>]| -> usize {
        ranges.iter().map(|rows| (view.offsets[rows.end] - view.offsets[rows.start]) as usize).sum()
    };
    let (even, uneven): (Vec<_>, Vec<_>) =
        rest.iter().cloned().partition(|rows| ragged::suits(&view.offsets[rows.start..=rows.end]));
    let even_rows = even.len() * SLICE_ROWS;
    let pays = match context.is_host() {
        true => size_of::<T>() <= 4 || entries(&even) < HOST_ROW_LEN * even_rows,
        false => even_rows >= DEVICE_ROWS,
    };
    if pays
        // Compressed rows are slow in many short runs.
        && entries(&even) > 8 * entries(&uneven)
        && let Some((shape, values)) = ragged::pack(view, &even, context)?
    {
        parts.push((Shape::Ragged(Box::new(shape)), Arc::new(values)));
        rest = uneven;
    }
    if parts.is_empty() {
        return whole();
    } else if !rest.is_empty() {
        let (pattern, values) =
            (matrix.pattern.part(&rest)?, matrix.pattern.take(&rest, &matrix.values)?);
        parts.push((Shape::Rows(Arc::new(pattern)), Arc::new(values)));
    }
    Ok(parts)
}
