//! Chooses the form of each slice of rows: diagonals, small blocks, sliced ELL or compressed rows.

use std::ops::Range;
use std::sync::Arc;

use super::Storage;
use super::shape::Shape;
use crate::groups::sparse::classic::Classic;
use crate::groups::sparse::csr::{Pattern, Schedule};
use crate::groups::sparse::diagonals::{self, SLICE_ROWS};
use crate::groups::sparse::{blocks, ragged};
use crate::groups::{Csr, CsrView, Format};
use crate::{Context, Error, LatticeArray, Result, Scalar};

/// With fewer rows, a thread for each would leave most of a GPU idle.
const DEVICE_ROWS: usize = 1 << 15;

type Part<T> = (Shape, Arc<LatticeArray<T>>);

/// The parts of a matrix with sorted rows.
pub(super) fn parts<T: Scalar>(
    matrix: &Csr<T>,
    storage: Storage,
    may_share: bool,
    context: &Context,
) -> Result<Vec<Part<T>>> {
    let Csr { pattern, values } = matrix;
    let compressed = |pattern: Arc<Pattern>, values| -> Result<Part<T>> {
        let schedule = match context.is_host() {
            true => Schedule::new(&pattern, size_of::<T>())?,
            false => Schedule::default(),
        };
        Ok((Shape::Rows(pattern, schedule), values))
    };
    if storage == Storage::Csr || values.is_empty() {
        return Ok(vec![compressed(pattern.clone(), values.clone())?]);
    }
    let (view, rows, host) = (matrix.view()?, matrix.rows(), context.host_context());
    if !matches!(storage, Storage::Automatic | Storage::Stencil) {
        let (classic, values) = Classic::pack(view, matrix.columns(), storage, host)?;
        return Ok(vec![(Shape::Classic(Box::new(classic)), Arc::new(values))]);
    }

    let (mut parts, mut rest) = (Vec::new(), Vec::new());
    if let Some((shape, values, left)) =
        diagonals::pack(matrix, storage == Storage::Stencil, may_share)?
    {
        parts.push((Shape::Diagonals(Box::new(shape)), Arc::new(values)));
        rest = left;
    } else {
        rest.extend((0..rows).step_by(SLICE_ROWS).map(|first| first..rows.min(first + SLICE_ROWS)));
    }
    if let Some(rows) = rest.first().filter(|_| storage == Storage::Stencil) {
        return Err(Error::invalid(format_args!(
            "this rank's rows {rows:?} have their entries on too many diagonals for a stencil"
        )));
    }
    if parts.is_empty()
        && let Some((shape, left)) = blocks::pack(view, host)?
    {
        parts.push((Shape::Blocks(Box::new(shape)), values.clone()));
        rest = left;
    } else if !context.is_host() {
        parts.extend(sliced(view, &mut rest, host)?);
    }

    if parts.is_empty() {
        parts.push(compressed(pattern.clone(), values.clone())?);
    } else if !rest.is_empty() {
        parts.push(compressed(
            Arc::new(pattern.part(&rest)?),
            Arc::new(pattern.take(&rest, values)?),
        )?);
    }
    Ok(parts)
}

/// Takes the slices whose rows are of even length into sliced ELL, if that pays on a device.
fn sliced<T: Scalar>(
    view: CsrView<'_, T>,
    slices: &mut Vec<Range<usize>>,
    host: &Context,
) -> Result<Option<Part<T>>> {
    let entries = |ranges: &[Range<usize>]| -> usize {
        ranges.iter().map(|rows| (view.offsets[rows.end] - view.offsets[rows.start]) as usize).sum()
    };
    let (even, uneven): (Vec<_>, Vec<_>) = slices
        .iter()
        .cloned()
        .partition(|rows| ragged::suits(&view.offsets[rows.start..=rows.end]));
    // Compressed rows are slow in many short runs.
    if even.len() * SLICE_ROWS < DEVICE_ROWS || entries(&even) <= 8 * entries(&uneven) {
        return Ok(None);
    }
    let Some((shape, values)) = ragged::pack(view, &even, host)? else { return Ok(None) };
    *slices = uneven;
    Ok(Some((Shape::Ragged(Box::new(shape)), Arc::new(values))))
}
