//! The sort on a device. A pass counts each tile's digits, scans the counts, and moves the keys.

use std::marker::PhantomData;

use super::{DIGITS, infinite_bits};
use crate::groups::utils::device::{DeviceForm, Source, THREADS};
use crate::groups::utils::{Combiner, scan};
use crate::{Context, LatticeArray, Primitive, PrimitiveType, Result};

/// The keys of a thread. An odd number spreads the threads over the shared banks, and more
/// 8-byte keys than this measured slower.
const fn items<P>() -> usize {
    if size_of::<P>() == 8 { 11 } else { 15 }
}

const COUNT: Source = Source {
    name: "sort_count",
    arrays: &[("const NUMBER", "keys"), ("u32", "counts")],
    counts: &["len", "shift", "flip"],
    body: &[include_str!("digit.c"), include_str!("count.c")],
};

const MOVE: Source = Source {
    name: "sort_move",
    arrays: &[
        ("const NUMBER", "keys"),
        ("const u32", "indexes"),
        ("const u32", "offsets"),
        ("NUMBER", "sorted_keys"),
        ("u32", "sorted_indexes"),
    ],
    counts: COUNT.counts,
    body: &[include_str!("../block_scan.c"), include_str!("digit.c"), include_str!("move.c")],
};

/// The programs that sort keys `P` on one context.
pub struct DeviceSort<'c, P> {
    context: &'c Context,
    forms: [DeviceForm<'c>; 2],
    key: PhantomData<P>,
}

impl<'c, P: Primitive> DeviceSort<'c, P> {
    pub fn prepare(context: &'c Context) -> Self {
        const { assert!(DIGITS == THREADS, "each thread looks after one digit") };
        let bits = match size_of::<P>() {
            2 => PrimitiveType::I16,
            4 => PrimitiveType::U32,
            _ => PrimitiveType::U64,
        };
        let constants = [
            ("ITEMS", items::<P>() as u64),
            ("BITS", 8 * size_of::<P>() as u64),
            ("INFINITE_BITS", infinite_bits::<P>()),
        ];
        let forms =
            [COUNT, MOVE].map(|source| source.prepare(context, (bits, Combiner::Add), constants));
        Self { context, forms, key: PhantomData }
    }

    /// Sorts `source` into `keys` by the lowest `bits` bits of the ranks. Without a source it sorts
    /// `keys` themselves, and `bits` is a multiple of 16.
    ///
    /// # Panics
    /// Unless the arrays have one length, which fits a `u32`.
    pub fn run(
        &self,
        flip: u64,
        bits: u32,
        source: Option<&LatticeArray<P>>,
        keys: &mut LatticeArray<P>,
        permutation: &mut LatticeArray<u32>,
    ) -> Result<()> {
        let (context, len, source) = (self.context, keys.len(), source.unwrap_or(keys));
        assert!(source.len() == len && permutation.len() == len && u32::try_from(len).is_ok());
        let tiles = len.div_ceil(items::<P>() * THREADS).max(1);
        let spare =
            (LatticeArray::<P>::zeros(len, context)?, LatticeArray::<u32>::zeros(len, context)?);
        let counts = LatticeArray::<u32>::zeros(DIGITS * tiles, context)?;
        let mut offsets = LatticeArray::<u32>::zeros(DIGITS * tiles + 1, context)?;
        // The first pass makes the indexes, so any array can stand for them.
        let mut from = [source.raw().fetch(context)?; 2];
        let targets = [
            [keys.raw().reserve(context)?, permutation.raw().reserve(context)?],
            [spare.0.raw().reserve(context)?, spare.1.raw().reserve(context)?],
        ];
        let passes = bits.div_ceil(8).max(1) as usize;
        for pass in 0..passes {
            let (to, settings) = (targets[(passes - 1 - pass) % 2], [len, 8 * pass, flip as usize]);
            let [count, distribute] = &self.forms;
            // SAFETY: there is a count for each digit and tile.
            unsafe { count.launch(tiles, &[from[0], counts.raw().reserve(context)?], &settings)? };
            scan::scan(context, &counts.read(context)?, &mut offsets.write_only(context)?, false)?;
            let arrays = [from[0], from[1], offsets.raw().fetch(context)?, to[0], to[1]];
            // SAFETY: the offsets give each key a place of its own, below the length.
            unsafe { distribute.launch(tiles, &arrays, &settings)? };
            from = to;
        }
        [keys.raw(), permutation.raw()].iter().for_each(|array| array.commit(context));
        Ok(())
    }
}
