//! Long runs, many threads and very long vectors.

use std::process::Command;

use relama::groups::{Combiner, Direction, Relation, Section};
use relama::prelude::*;
use relama::{Element, Result};

use crate::harness::{ALONE, available, devices, on_every_context};

fn is_gpu(context: &Context) -> bool {
    context.name().starts_with("cuda") || context.name().contains("NVIDIA")
}

/// The bytes that this process has in memory, with those of the drivers.
fn resident() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(1024 * line.trim().strip_suffix(" kB")?.parse::<u64>().ok()?)
}

#[test]
fn ten_thousand_solves_take_no_more_memory_than_the_first() -> Result<()> {
    if available("/proc", resident().ok_or("this system has none")).is_none() {
        return Ok(());
    }
    // The other tests would show in this process's memory.
    if std::env::var_os("RELAMA_TEST_ALONE").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output =
            again.arg("ten_thousand_solves").env("RELAMA_TEST_ALONE", "1").output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.contains(" 1 passed"), "{text}");
        return Ok(());
    }
    for context in [Context::host()?].iter().chain(&devices()) {
        let mut a = SparseMatrix::<f64>::poisson([14, 14], ALONE, context)?;
        let b = Vector::filled(a.row_distribution(), 1.0, context)?;
        let kept = Cg::new().tolerance(0.1).preconditioner(Amg::new(&a)?);
        let mut solve = |round: usize| {
            a.scale(if round.is_multiple_of(2) { 2.0 } else { 0.5 })?;
            match round % 10 {
                0 => kept.solve(&a, &b, &mut b.zeros_like()?),
                _ => Cg::new().tolerance(0.9).preconditioner(Jacobi::new(&a)?).solve(
                    &a,
                    &b,
                    &mut b.zeros_like()?,
                ),
            }
            .map(drop)
        };
        // A launch on a driver for the CPU takes a hundred times as long.
        let count = if context.is_host() || is_gpu(context) { 10_000 } else { 500 };
        // The heap takes some thousand solves to settle.
        (0..if context.is_host() { count } else { count / 10 }).try_for_each(&mut solve)?;
        let (before, programs) = (resident().unwrap(), context.programs().len());
        (0..count).try_for_each(&mut solve)?;
        let growth = resident().unwrap().saturating_sub(before);
        println!("{growth} bytes on {context}");
        // The least block of the heap in each solve would make 320,000 bytes.
        assert!(
            growth < 256 << 10 && context.programs().len() == programs,
            "{growth} on {context}"
        );
    }
    Ok(())
}

#[test]
fn threads_that_share_a_context_and_its_data_get_the_bits_of_one() {
    on_every_context(|context| {
        let a = SparseMatrix::<f64>::poisson([40, 30], ALONE, context)?;
        let amg = Amg::new(&a)?;
        let lattice = Lattice::new([40, 30], ALONE)?.with_border(X, Border::Antiperiodic)?;
        let shared = Field::from_fn(&lattice, context, |[x, y]| (x * y) as f64)?;
        let stencil = StencilOperator::screened_laplacian(&lattice, 9.0, context)?;
        let work = |thread: u64| -> Result<_> {
            let b = Vector::from_fn(a.row_distribution(), context, |i| (i % (thread + 2)) as f64)?;
            let (mut x, mut f) = (b.zeros_like()?, shared.zeros_like()?);
            Cg::new().tolerance(1e-3).preconditioner(amg.by_ref()).solve(&a, &b, &mut x)?;
            stencil.multiply_add(thread as f64, &shared, 0.0, &mut f)?;
            Cg::new().tolerance(1e-3).solve(&stencil, &shared, &mut f)?;
            Ok((x.to_vec()?, f.to_vec()?))
        };
        // The threads come first, so that they also race to inspect, trace and compile.
        let together = std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..16).map(|thread| scope.spawn(move || work(thread))));
            Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
        });
        for (thread, found) in (0..).zip(together) {
            assert!(found? == work(thread)?, "thread {thread}");
        }
        Ok(())
    });
}

/// `len` elements of an array from `first` on, without a copy of the rest on the host.
fn part<T: Element>(x: &LatticeArray<T>, first: usize, len: usize) -> Result<Vec<T>> {
    let (context, from) = (&x.valid_context(), Section { first, step: 1, len });
    let (section, mut part) =
        (context.interface().utils.section(), LatticeArray::zeros(len, context)?);
    section.call(
        Combiner::Replace,
        &x.read(context)?,
        from,
        &mut part.write(context)?,
        Section::leading(len),
    )?;
    part.to_vec()
}

/// Statements and reductions, on ones with a 5 near the end.
fn check_reals(len: usize, context: &Context) -> Result<()> {
    let (utils, blas1) = (context.interface().utils, context.interface().blas1);
    let mut x = Vector::filled(&Distribution::block(len as u64, ALONE)?, 1.0_f32, context)?;
    let (five, place) =
        (LatticeArray::from_slice(&[5.0], context)?, Section { first: len - 2, step: 1, len: 1 });
    utils.section().call(
        Combiner::Replace,
        &five.read(context)?,
        Section::leading(1),
        &mut x.array_mut().write(context)?,
        place,
    )?;
    assert_eq!(blas1.iamax().call(&x.array().read(context)?)?, Some(len - 2));
    assert!(!utils.all_scalar().call(&x.array().read(context)?, Relation::Less, 5.0)?);

    let mut y = x.zeros_like()?;
    y.assign(2.0 * &x * &x)?;
    y.axpy(2.0, &x)?;
    assert_eq!(
        (y.min()?, y.max()?, part(y.array(), len - 3, 3)?),
        (4.0, 60.0, vec![4.0, 60.0, 4.0])
    );
    assert_eq!(y.with::<f64>().sum()?, 4.0 * len as f64 + 56.0);
    utils.invert().call(&mut y.array_mut().write(context)?)?;
    for (found, exact) in
        [(x.dot(&y)?, len as f32 / 4.0 - 1.0 / 6.0), (x.norm()?, (len as f32 + 24.0).sqrt())]
    {
        assert!((found / exact - 1.0).abs() < 1e-5, "{found}, not {exact}");
    }
    Ok(())
}

/// The routines that take indexes, on the numbers from `len − 1` down.
fn check_indexes(len: usize, context: &Context) -> Result<()> {
    let (utils, last) = (context.interface().utils, len as u32 - 1);
    let (mut x, mut y) = (LatticeArray::zeros(len, context)?, LatticeArray::zeros(len, context)?);
    utils.sequence().call(last, u32::MAX, &mut x.write_only(context)?)?;
    let total = (len as u128 * u128::from(last) / 2) as u32;
    assert_eq!(utils.sum().call(&x.read(context)?)?, total);
    utils.inclusive_scan().call(&x.read(context)?, &mut y.write_only(context)?)?;
    assert_eq!(part(&y, len - 3, 3)?, [total.wrapping_sub(1), total, total]);
    utils.gather().call(&x.read(context)?, &x.read(context)?, &mut y.write_only(context)?)?;
    assert_eq!((part(&y, 0, 2)?, part(&y, len - 2, 2)?), (vec![0, 1], vec![last - 1, last]));
    utils.sort().call(Direction::Ascending, &mut x.write(context)?, &mut y.write_only(context)?)?;
    assert_eq!((part(&x, len - 2, 2)?, part(&y, len - 2, 2)?), (vec![last - 1, last], vec![1, 0]));
    let mut z = LatticeArray::zeros(len, context)?;
    utils.scatter().call(
        Combiner::Add,
        &y.read(context)?,
        &x.read(context)?,
        &mut z.write(context)?,
    )?;
    assert_eq!((part(&z, 0, 1)?, part(&z, len - 2, 2)?), (vec![last], vec![1, 0]));
    Ok(())
}

#[test]
fn vectors_may_be_longer_than_32_bits_count() -> Result<()> {
    const ROOM: usize = 12 << 30;
    let mut is_run = false;
    // Each is dropped before the next, since a context keeps the memory that it has had.
    for gpu in devices().into_iter().filter(is_gpu) {
        let room: Result<Vec<_>> =
            (0..4).map(|_| LatticeArray::<u32>::zeros(ROOM / 4, &gpu)).collect();
        if room.is_ok() {
            drop(room);
            check_reals((1 << 31) + 9, &gpu).and(check_reals((1 << 32) + 9, &gpu))?;
            check_indexes((1 << 31) + 9, &gpu)?;
            is_run = true;
        }
    }
    available("a large GPU", is_run.then_some(()).ok_or("none has 48 GiB free"));
    // Without one, this still tests the checks.
    check_reals(1000, &Context::host()?).and(check_indexes(1000, &Context::host()?))
}
