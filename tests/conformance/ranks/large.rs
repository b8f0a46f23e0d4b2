//! The host's routines on inputs that are large enough for threads to share.

use std::collections::BTreeMap;

use relama::prelude::*;
use relama::{Isa, Result};

use crate::harness::{ALONE, host, world};

type Entries = BTreeMap<(u64, u64), f64>;

fn assert_has(a: &SparseMatrix<f64>, expected: &Entries) -> Result<()> {
    let own = expected.iter().filter(|((i, _), _)| a.row_distribution().local_index(*i).is_some());
    assert!(a.triplets()?.eq(own.map(|(&(i, j), &value)| (i, j, value))));
    Ok(())
}

/// Whole values in any order, in rows of all lengths, with many repeats.
fn triplets(seed: u64, n: u64) -> Vec<(u64, u64, f64)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let entry = |_| {
        let row = (rng.f64().powi(3) * n as f64) as u64 / 2 * 2;
        let column = if rng.bool() { rng.u64(..n) } else { (row + rng.u64(..4)) % n };
        (row, column, f64::from(rng.i8(..)))
    };
    (0..300_000).map(entry).collect()
}

fn joined(
    triplets: impl IntoIterator<Item = (u64, u64, f64)>,
    combine: fn(&mut f64, f64),
) -> Entries {
    let mut entries = Entries::new();
    for (i, j, value) in triplets {
        entries.entry((i, j)).and_modify(|old| combine(old, value)).or_insert(value);
    }
    entries
}

#[test]
fn matrices_are_made_and_changed_as_a_map_is() -> Result<()> {
    let (context, n, add) = (&host(3, Isa::best()), 200_001, |sum: &mut f64, term| *sum += term);
    let (first, second, rows) = (triplets(1, n), triplets(2, n), Distribution::block(n, world())?);
    let (mut a, sums) = (
        SparseMatrix::from_triplets([n; 2], &first, world(), context)?,
        joined(first.clone(), add),
    );
    assert_has(&a, &sums)?;
    let mapped = |change: &dyn Fn(u64, u64, f64) -> (u64, u64, f64)| {
        Vec::from_iter(sums.iter().map(|(&(i, j), &value)| change(i, j, value)))
    };
    assert_has(&a.transpose()?, &joined(mapped(&|i, j, value| (j, i, value)), add))?;

    let in_order = |old: &mut f64, new| *old = new - *old;
    let share = first.chunks(first.len().div_ceil(world().size())).nth(world().rank());
    let assembled = SparseMatrix::assemble(
        &rows,
        &rows,
        share.into_iter().flatten().copied(),
        in_order,
        context,
    )?;
    let ordered = joined(first.clone(), in_order);
    assert_has(&assembled, &ordered)?;

    let b = SparseMatrix::from_triplets([n; 2], &second, world(), context)?;
    let doubled = || mapped(&|i, j, value| (i, j, 2.0 * value)).into_iter();
    assert_has(&a.plus(2.0, 1.0, &b)?, &joined(doubled().chain(second), add))?;
    let negated = ordered.iter().map(|(&(i, j), value)| (i, j, -value));
    assert_has(&a.plus(2.0, -1.0, &assembled)?, &joined(doubled().chain(negated), add))?;
    let large = sums.iter().filter(|(_, value)| value.abs() > 50.0);
    assert_has(&a.without_small(50.0)?, &large.map(|(&place, &value)| (place, value)).collect())?;

    let greatest = |sizes| joined(sizes, add).into_values().fold(0.0, f64::max);
    assert_eq!(a.norm_inf()?, greatest(mapped(&|i, _, value| (i, 0, value.abs()))));
    assert_eq!(a.norm_l1()?, greatest(mapped(&|_, j, value| (0, j, value.abs()))));
    let factors = Vector::from_fn(&rows, context, |i| (1 + i % 7) as f64)?;
    a.scale_rows(&factors).and(a.scale_columns(&factors)).and(a.set_diagonal(&factors))?;
    let scaled = mapped(&|i, j, value| (i, j, value * ((1 + i % 7) * (1 + j % 7)) as f64));
    let diagonal = (0..n).map(|i| (i, i, (1 + i % 7) as f64));
    assert_has(&a, &joined(scaled.into_iter().chain(diagonal), |old, new| *old = new))
}

#[test]
fn boxes_and_slices_have_the_sites_of_their_coordinates() -> Result<()> {
    let (context, extents) = (&host(3, Isa::best()), [37, 23, 41]);
    let value = |[x, y, z]: [usize; 3]| Complex::new((x + 100 * y) as f64, z as f64);
    let mut field = Field::from_fn(&Lattice::new(extents, world())?, context, value)?;
    for axis in 0..3 {
        let mut sums = vec![Complex::ZERO; extents[axis]];
        let all = (0..37 * 23 * 41).map(|site| [site % 37, site / 37 % 23, site / (37 * 23)]);
        all.for_each(|x| sums[x[axis]] += value(x));
        assert_eq!(field.slice_sums(axis)?, sums);
    }
    let inside = (0..34 * 21 * 39).map(|k| value([2 + k % 34, 1 + k / 34 % 21, 2 + k / (34 * 21)]));
    let (sides, inside) = ([2..36, 1..22, 2..41], Vec::from_iter(inside));
    assert_eq!(field.get_box(&sides)?, inside);
    field.accumulate_box(&sides, &inside)?;
    for (x, found) in field.sites()?.iter() {
        let is_inside = sides.iter().zip(x).all(|(side, x)| side.contains(&x));
        assert_eq!(found, value(x) * if is_inside { 1 + world().size() } else { 1 } as f64);
    }
    Ok(())
}

#[test]
fn long_vectors_move_and_add_up_exactly() -> Result<()> {
    let (context, len) = (&host(3, Isa::best()), 250_007);
    let blocks = Distribution::block(len, &world().reproducible())?;
    let term = |i| [1e30, i as f64, -1e30, 0.5][i as usize % 4];
    let x = Vector::from_fn(&blocks, context, term)?;
    let expected: f64 = (1..len).step_by(2).map(term).sum();
    assert_eq!(x.sum()?, expected);
    let moved = x.redistributed(&Distribution::cyclic(len, 1001, blocks.communicator())?)?;
    assert!(moved.local()?.iter().copied().eq(moved.geometry().local_indexes().map(term)));

    let scan = |threads| {
        let host = &host(threads, Isa::best());
        let x = Vector::from_fn(&Distribution::block(len, ALONE)?, host, |i| 0.1 * (i % 9) as f64)?;
        let (scan, mut y) =
            (host.interface().utils.exclusive_scan(), LatticeArray::zeros(len as usize + 1, host)?);
        scan.call(&scan.read(x.array())?, &mut scan.write_only(&mut y)?)?;
        y.to_vec()
    };
    let (sums, mut tenths) = (scan(3)?, 0);
    assert_eq!(sums, scan(1)?);
    for (i, sum) in sums.into_iter().enumerate() {
        assert!((sum - 0.1 * tenths as f64).abs() <= 1e-13 * sum, "{sum} at {i}");
        tenths += i % 9;
    }
    Ok(())
}
