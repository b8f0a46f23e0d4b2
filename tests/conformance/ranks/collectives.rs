//! The communicator.

use relama::prelude::*;
use relama::ranks::Partial;
use relama::{Error, Result};

use crate::harness::{assert_refused, shared_folder, world};

/// The ranks of a communicator, and what each contributes: nothing from rank 0.
fn check_collectives(ranks: &Communicator) -> Result<()> {
    let (rank, size) = (ranks.rank(), ranks.size());
    let (list, last) = (|rank: usize| vec![rank as i32; rank], size - 1);
    assert_eq!(ranks.all_gather(rank as u64)?, Vec::from_iter(0..size as u64));
    assert_eq!(
        ranks.sum(SiteVector([1, rank as i64]))?,
        SiteVector([size as i64, (size * last / 2) as i64])
    );
    assert_eq!(ranks.scan(rank as f64 + 1.0)?, (rank * (rank + 1) / 2) as f64);
    assert_eq!(
        (ranks.min(-(rank as i32))?, ranks.max(rank as f32)?),
        (-(last as i32), last as f32)
    );
    assert_eq!(
        ranks.min_location(f64::from(rank % 2 == 0), 10 + rank as u64)?,
        if size > 1 { (0.0, 11) } else { (1.0, 10) }
    );
    let (greatest, location) =
        ranks.max_location(if rank == last { f64::NAN } else { 1.0 }, rank as u64)?;
    assert!(greatest.is_nan() && location == last as u64);

    assert_eq!(ranks.broadcast(last, list(rank))?, list(last));
    assert_eq!(
        ranks.gather(last, &list(rank))?,
        Vec::from_iter((0..size).map(|from| list(if rank == last { from } else { 0 })))
    );
    assert_eq!(
        ranks.scatter(last, &Vec::from_iter((0..size).filter(|_| rank == last).map(list)))?,
        list(rank)
    );
    let crossed = ranks.all_to_all(&Vec::from_iter((0..size).map(|to| vec![rank as u32; to])))?;
    assert_eq!(crossed, Vec::from_iter((0..size as u32).map(|from| vec![from; rank])));
    assert_eq!(ranks.shift(-1 - 2 * size as isize, &list(rank))?, list((rank + 1) % size));
    assert_refused(ranks.broadcast(size, list(1)), &["no rank"]);
    ranks.barrier()
}

#[test]
fn collectives_work_on_the_world_and_on_its_parts() -> Result<()> {
    let (rank, size) = (world().rank(), world().size());
    assert_eq!(
        (world().node_rank(), world().node_size()),
        (rank, size),
        "the tests run on one node"
    );
    check_collectives(world())?;

    // Rank 0 by itself, and the others backwards.
    let part = world().split(if rank == 0 { 7 } else { u32::MAX }, (size - rank) as u32)?;
    assert_eq!(
        (part.rank(), part.size()),
        if rank == 0 { (0, 1) } else { (size - 1 - rank, size - 1) }
    );
    check_collectives(&part)?;
    let a = SparseMatrix::<f64>::poisson([3], &part, &Context::host()?)?;
    let b = Vector::filled(a.row_distribution(), 2.0, a.context())?;
    let mut x = b.zeros_like()?;
    Cg::new().solve(&a, &b, &mut x)?;
    assert!(x.to_vec()?.iter().zip([3.0, 4.0, 3.0]).all(|(x, y)| (x - y).abs() < 1e-14));
    Ok(())
}

#[test]
fn unlike_values_share_one_reduction() -> Result<()> {
    let (rank, size, before) =
        (world().rank(), world().size(), world().statistics().reductions.count);
    let mut values = [
        Partial::sum(0.5_f32),
        Partial::max(rank as u64),
        Partial::min(-(rank as i16)),
        Partial::norm(1e200),
    ];
    world().all_reduce(&mut values)?;
    assert_eq!(
        (values[0].value(), values[1].value(), values[2].value()),
        (0.5 * size as f32, size as u64 - 1, 1 - size as i16)
    );
    assert!((values[3].value::<f64>() / 1e200 - (size as f64).sqrt()).abs() < 1e-14);
    assert_eq!(world().statistics().reductions.count - before, u64::from(size > 1));
    Ok(())
}

#[test]
fn an_error_on_one_rank_reaches_all() -> Result<()> {
    let (host, is_last) = (Context::host()?, world().rank() == world().size() - 1);
    let (folder, _removed_on_drop) = shared_folder()?;
    SparseMatrix::<f64>::poisson([9], world(), &host)?.write(folder.join("a.mtx"))?;
    let outcome = SparseMatrix::<f64>::read(
        folder.join(if is_last { "missing.mtx" } else { "a.mtx" }),
        world(),
        &host,
    );
    assert_eq!(matches!(outcome, Err(Error::OnRank { .. })), !is_last);
    assert_refused(outcome, &["missing.mtx"]);

    let lopsided = Distribution::single_owner(1 << 42, world().size() - 1, world())?;
    assert_refused(Vector::<f64>::zeros(&lopsided, &host), &["out of memory"]);
    assert_refused(world().check_memory(u128::from(is_last) << 60), &["1152921504606846976 bytes"]);
    world().check_memory(40 << 20)?;
    // Rank 0 cannot write, while the others still have pieces to send.
    let long = Vector::<f64>::zeros(&Distribution::block(1 << 20, world())?, &host)?;
    assert_refused(long.write(folder.join("nowhere/x.mtx")), &["nowhere"]);
    assert_refused(long.gather(&[if is_last { 1 << 20 } else { 0 }]), &["no index 1048576"]);
    world().barrier()
}
