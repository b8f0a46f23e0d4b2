//! Vectors and matrices in every kind of distribution.

use relama::Result;
use relama::prelude::*;

use crate::harness::{assert_refused, on_every_context, shared_folder, world};
use crate::reference::*;

const LEN: u64 = 60;

fn distributions() -> Result<Vec<Distribution>> {
    let (rank, size) = (world().rank(), world().size());
    let block = Distribution::block(LEN, world())?;
    let scattered = block
        .with_owners(&Vec::from_iter(block.local_indexes().map(|i| (i * i / 7) as usize % size)))?;
    Ok(vec![
        block,
        Distribution::weighted(LEN, if size == 1 { 1.0 } else { rank as f64 }, world())?,
        Distribution::single_owner(LEN, size - 1, world())?,
        Distribution::cyclic(LEN, 7, world())?,
        Distribution::grid(&[5, 4, 3], Some(&[size, 1, 1]), world())?,
        scattered,
    ])
}

#[test]
fn each_kind_puts_each_index_where_it_says() -> Result<()> {
    let (size, all) = (world().size() as u64, Vec::from_iter(0..LEN));
    // The weights are 0, 1, 2, …, so rank r's block ends at 60·r(r + 1) / (size(size − 1)).
    let weighted = |i: u64| {
        (0..size).find(|r| size == 1 || i * size * (size - 1) < LEN * r * (r + 1)).unwrap()
    };
    let along_x = |i: u64| {
        [[0; 5], [0, 0, 0, 1, 1], [0, 0, 1, 1, 2], [0, 0, 1, 2, 3]]
            .get(size as usize - 1)
            .map_or(i % 5, |parts| parts[i as usize % 5])
    };
    let rules: [&dyn Fn(u64) -> u64; 6] =
        [&|i| i * size / LEN, &weighted, &|_| size - 1, &|i| i / 7 % size, &along_x, &|i| {
            i * i / 7 % size
        }];
    for (distribution, rule) in distributions()?.iter().zip(rules) {
        let own = Vec::from_iter((0..LEN).filter(|&i| rule(i) == world().rank() as u64));
        assert_eq!(Vec::from_iter(distribution.local_indexes()), own, "{distribution}");
        for (index, owner) in (0..).zip(distribution.owners(&all)?) {
            let site = (0..index).filter(|&i| rule(i) == rule(index)).count();
            assert_eq!((owner.rank as u64, owner.site), (rule(index), site), "{distribution}");
            assert_eq!(distribution.local_index(index), own.contains(&index).then_some(site));
        }
    }
    assert_refused(
        Distribution::from_local_indexes(vec![0, 0], world()),
        &["no rank owns index", "two owners"],
    );
    assert_refused(Distribution::grid(&[4, 4], Some(&[5, 7]), world()), &["ranks", "[5, 7]"]);
    assert_refused(Distribution::weighted(4, -1.0, world()), &["weights"]);
    Ok(())
}

#[test]
fn vectors_move_between_distributions_and_files() {
    on_every_context(|context| {
        let (values, (folder, _removed_on_drop)) =
            (random::<C32>(LEN as usize, 1), shared_folder()?);
        let mut x = Vector::from_slice(&values, world(), context)?;
        for distribution in distributions()?
            .iter()
            .chain([&Distribution::replicated(LEN, world())?])
            .chain(&distributions()?)
        {
            x = x.redistributed(distribution)?;
            assert!(
                distribution.local_indexes().map(|i| &values[i as usize]).eq(x.local()?),
                "{distribution}"
            );
            assert_sum(x.sum()?, widen(&values));
        }
        x.write(folder.join("x.mtx"))?;
        assert_eq!(Vector::<C32>::read(folder.join("x.mtx"), world(), context)?.to_vec()?, values);
        if world().size() > 1 {
            assert_refused(
                x.dot(&Vector::from_slice(&values, world(), context)?),
                &["by owner", "in blocks"],
            );
        }
        Ok(())
    });
}

#[test]
fn any_rank_reads_and_assembles_any_element() {
    on_every_context(|context| {
        let (rank, size) = (world().rank() as i64, world().size() as i64);
        for distribution in distributions()? {
            let mut x = Vector::from_fn(&distribution, context, |i| i as i64)?;
            assert_eq!(x.gather(&[59, rank as u64, 59])?, [59, rank, 59]);
            x.scatter(&[7, 50, 7], &[100, rank, 1000], |sum, term| *sum += term)?;
            x.scatter(&[33], &[-rank], |old, new| *old = new)?;
            assert_eq!(
                x.gather(&[7, 50, 33, 8])?,
                [7 + 1100 * size, 50 + size * (size - 1) / 2, 1 - size, 8]
            );

            // A halo of the next indexes, through the plan that sparse products use.
            let wanted = Vec::from_iter(distribution.local_indexes().map(|i| (i + 11) % LEN));
            let (halo, slots) = distribution.plan(&wanted)?.halo(context)?;
            let found = halo.exchange(x.array(), context, || Ok(()), |(), halo| halo.to_vec())?;
            assert_eq!(Vec::from_iter(slots.iter().map(|&slot| found[slot])), x.gather(&wanted)?);
        }
        Ok(())
    });
}

#[test]
fn matrices_are_right_in_any_two_distributions() {
    on_every_context(|context| {
        let (rank, size, xs) = (world().rank(), world().size(), random::<C64>(LEN as usize, 2));
        let mut rng = fastrand::Rng::with_seed(3);
        let triplets = Vec::from_iter(
            random::<C64>(400, 1).into_iter().map(|value| (rng.u64(..LEN), rng.u64(..LEN), value)),
        );
        let product = |transposed: bool| {
            let mut y = widen(&xs);
            for &(i, j, value) in &triplets {
                let (i, j) = if transposed { (j, i) } else { (i, j) };
                y[i as usize] += C64::I * value * xs[j as usize];
            }
            y
        };
        let (all, own) = (distributions()?, triplets.iter().copied().skip(rank).step_by(size));
        let mut a =
            SparseMatrix::assemble(&all[5], &all[3], own, |sum, term| *sum += term, context)?;
        let whole = all_triplets(&a)?;
        for (rows, columns) in all.iter().zip(all.iter().cycle().skip(2)) {
            a = a.redistributed(rows, columns)?;
            assert_eq!(all_triplets(&a)?, whole);
            let vector = |distribution| Vector::from_fn(distribution, context, |i| xs[i as usize]);
            let (mut y, mut z) = (vector(rows)?, vector(columns)?);
            a.multiply_add(C64::I, &vector(columns)?, C64::ONE, &mut y)?;
            a.transposed_multiply_add(C64::I, &vector(rows)?, C64::ONE, &mut z)?;
            assert_close(&y.to_vec()?, product(false), 64.0);
            assert_close(&z.to_vec()?, product(true), 64.0);
        }
        let (i, j, value) = whole[17];
        assert_eq!(
            (a.get(i, j)?, a.adjoint()?.get(j, i)?, a.is_hermitian(0.1)?),
            (value, value.conj(), false)
        );
        a.update_values(|row, column, value| *value = C64::new(row as f64, column as f64))?;
        assert!(
            all_triplets(&a)?.iter().all(|&(i, j, value)| value == C64::new(i as f64, j as f64))
        );
        Ok(())
    });
}

#[test]
fn ranks_without_rows_take_part_in_a_solve() {
    on_every_context(|context| {
        let last = Distribution::single_owner(3, world().size() - 1, world())?;
        let rows = last.local_len();
        let (offsets, entries) = (&[0, 2, 5, 7][..=rows], if rows > 0 { 7 } else { 0 });
        let (indexes, values) = (
            &[0, 1, 0, 1, 2, 1, 2][..entries],
            &[2.0, -1.0, -1.0, 2.0, -1.0, -1.0, 2.0][..entries],
        );
        for a in [
            SparseMatrix::poisson([3], world(), context)?,
            SparseMatrix::from_local_csr(&last, &last, offsets, indexes, values, context)?,
        ] {
            let b = Vector::filled(a.row_distribution(), 1.0, context)?;
            let mut x = b.zeros_like()?;
            Cg::new().preconditioner(Jacobi::new(&a)?).solve(&a, &b, &mut x)?;
            assert_close(&x.to_vec()?, [1.5, 2.0, 1.5].map(C64::from), 4.0);
        }
        Ok(())
    });
}

#[test]
fn an_iteration_sends_its_faces_and_reduces_twice() {
    on_every_context(|context| {
        let a = SparseMatrix::<f64>::poisson([10, 10, 12], world(), context)?;
        let b = Vector::from_fn(a.row_distribution(), context, |i| (i as f64).sin())?;
        let traffic = |limit| -> Result<_> {
            let (mut x, before) = (b.zeros_like()?, world().statistics());
            assert!(Cg::new().max_iterations(limit).solve(&a, &b, &mut x).is_err());
            let after = world().statistics();
            Ok([
                after.messages.count - before.messages.count,
                after.messages.bytes - before.messages.bytes,
                after.reductions.count - before.reductions.count,
            ])
        };
        let (short, long, rank, size) = (traffic(2)?, traffic(3)?, world().rank(), world().size());
        let faces = u64::from(rank > 0) + u64::from(rank + 1 < size);
        assert_eq!(
            [0, 1, 2].map(|i| long[i] - short[i]),
            [faces, 800 * faces, if size > 1 { 2 } else { 0 }]
        );
        Ok(())
    });
}

#[test]
fn what_one_rank_does_alone_leaves_no_stale_halo() {
    on_every_context(|context| {
        let is_last = world().rank() == world().size() - 1;
        let poisson = || SparseMatrix::<f64>::poisson([8], world(), context);
        let mut a = poisson()?;
        let mut x = Vector::filled(a.row_distribution(), 1.0, context)?;
        let mut y = x.zeros_like()?;
        let mut expected = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
        let check = |x: &Vector<f64>, y: &mut Vector<f64>| {
            a.apply(x, y).and_then(|()| y.to_vec()).map(|y| assert_eq!(y, expected))
        };
        check(&x, &mut y)?;

        if is_last {
            *x.array_mut() = LatticeArray::from_slice(x.local()?, context)?;
        }
        check(&x, &mut y)?;

        let mut kept = Vec::new();
        for _ in 0..17 {
            let other = poisson()?;
            other.apply(&x, &mut y)?;
            kept.extend(is_last.then_some(other));
        }
        check(&x, &mut y)?;

        y.move_to(if is_last { context.host_context() } else { context })?;
        check(&x, &mut y)?;

        a.transposed_multiply_add(1.0, &x, 0.0, &mut y)?;
        if is_last {
            a.update_values(|row, column, value| *value += f64::from((row, column) == (7, 6)))?;
        }
        a.transposed_multiply_add(1.0, &x, 0.0, &mut y)?;
        expected[6] = 1.0;
        assert_eq!(y.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn ranks_that_disagree_on_a_size_are_refused() -> relama::Result<()> {
    let (len, host) = (4 + world().rank(), Context::host()?);
    let vector = Vector::from_slice(&vec![1.0; len], world(), &host);
    let matrix = SparseMatrix::<f64>::from_triplets([4, len as u64], &[], world(), &host);
    for outcome in [vector.map(drop), matrix.map(drop)] {
        match world().size() {
            1 => outcome?,
            _ => assert_refused(outcome, &["ranks disagree", "4"]),
        }
    }
    Ok(())
}
