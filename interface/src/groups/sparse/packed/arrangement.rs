//! What inspection has found, and how new values get into it without the host.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use once_cell::sync::OnceCell;

use super::shape::Shape;
use super::{Packed, Storage};
use crate::groups::sparse::csr::Pattern;
use crate::groups::sparse::select::{NONE, are_at, select};
use crate::groups::{Csr, Format};
use crate::{Context, LatticeArray, Result, Scalar};

/// A [`Packed`] matrix without its values. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Arrangement(pub(super) Arc<Inner>);

#[derive(Debug)]
pub(super) struct Inner {
    pub rows: usize,
    pub columns: usize,
    pub entries: usize,
    pub shapes: Vec<Shape>,
    storage: Storage,
    is_for_host: bool,
    /// The pattern that it was made from.
    origin: Weak<Pattern>,
    /// The number of values in each part.
    lens: Vec<usize>,
    /// The arrangements in a row before this one that new values did not fit.
    misses: AtomicU8,
    /// For each part with values of its own, once new ones have come.
    routes: Vec<OnceCell<Route>>,
}

/// How the values of compressed rows reach one part.
#[derive(Debug)]
struct Route {
    /// An entry for each place, or [`NONE`] for padding.
    sources: LatticeArray<u32>,
    /// If entries share places, so that they must stay equal, the place of each entry.
    places: Option<LatticeArray<u32>>,
}

impl Arrangement {
    pub(super) fn new<T: Scalar>(
        matrix: &Csr<T>,
        storage: Storage,
        context: &Context,
        shapes: Vec<Shape>,
        lens: Vec<usize>,
        misses: u8,
    ) -> Self {
        Self(Arc::new(Inner {
            rows: matrix.rows(),
            columns: matrix.columns(),
            entries: matrix.values.len(),
            routes: shapes.iter().map(|_| OnceCell::new()).collect(),
            shapes,
            storage,
            is_for_host: context.is_host(),
            origin: Arc::downgrade(&matrix.pattern),
            lens,
            misses: misses.into(),
        }))
    }

    /// The same as [`Packed::new`], but where it can it keeps this arrangement, and only moves the
    /// values, on `context`.
    ///
    /// It can if the matrix has the places that this was made from, and the entries that shared a
    /// value still do; once that has failed twice in a row, none share.
    /// The first call works out on the host where each value goes.
    pub fn fill<T: Scalar>(
        &self,
        matrix: &Csr<T>,
        storage: Storage,
        context: &Context,
    ) -> Result<Packed<T>> {
        let inner = &*self.0;
        let fits = inner.origin.as_ptr() == Arc::as_ptr(&matrix.pattern)
            && (inner.storage, inner.is_for_host) == (storage, context.is_host());
        if !fits {
            return Packed::new(matrix, storage, context);
        }
        let mut parts = Vec::new();
        for ((shape, &len), route) in inner.shapes.iter().zip(&inner.lens).zip(&inner.routes) {
            if shape.shares_values(&matrix.pattern) {
                parts.push(matrix.values.clone());
                continue;
            }
            let route = route.get_or_try_init(|| Route::new(shape, len, &matrix.pattern))?;
            let values = select(&matrix.values, &route.sources, context)?;
            if let Some(places) = &route.places
                && !are_at(&matrix.values, &values, places, context)?
            {
                return Packed::after_misses(
                    inner.misses.load(Relaxed) + 1,
                    matrix,
                    storage,
                    context,
                );
            }
            parts.push(Arc::new(values));
        }
        inner.misses.store(0, Relaxed);
        Ok(Packed { arrangement: self.clone(), values: parts })
    }
}

impl Route {
    fn new(shape: &Shape, len: usize, whole: &Pattern) -> Result<Self> {
        let nothing = |len| -> Result<LatticeArray<u32>> {
            let (mut array, fill) =
                (LatticeArray::zeros(len, whole.host())?, whole.host().interface().utils.fill());
            fill.call(NONE, &mut fill.write_only(&mut array)?)?;
            Ok(array)
        };
        let may_share = matches!(shape, Shape::Diagonals(_));
        let (mut sources, mut places) =
            (nothing(len)?, nothing(if may_share { whole.indexes.len() } else { 0 })?);
        let (own_sources, own_places) = (sources.as_mut_slice()?, places.as_mut_slice()?);
        let mut is_shared = false;
        shape.places(whole, |entry, place| {
            is_shared |= std::mem::replace(&mut own_sources[place], entry as u32) != NONE;
            own_places.get_mut(entry).into_iter().for_each(|own| *own = place as u32);
        })?;
        Ok(Self { sources, places: is_shared.then_some(places) })
    }
}
