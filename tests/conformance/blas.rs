//! The `blas1` and `utils` groups.

use relama::prelude::*;
use relama::{Isa, Layout, Primitive, Result};

use crate::harness::{assert_refused, host, on_every_context, world};
use crate::reference::*;

/// The example from LAMA's documentation.
fn invert<T: Scalar>(values: &mut LatticeArray<T>) -> Result<()> {
    let invert = values.valid_context().interface().utils.invert::<T>();
    let mut access = invert.write(values)?;
    invert.call(&mut access)
}

fn check_updates<T: Scalar>(context: &Context) -> Result<()> {
    let (blas1, utils) = (context.interface().blas1, context.interface().utils);
    for layout in layouts() {
        let len = layout.sites() * layout.elements();
        let (xs, ys, scalars) = (random::<T>(len, 1), random::<T>(len, 2), random::<T>(2, 3));
        let (alpha, beta) = (scalars[0], scalars[1]);
        let pairs = || widen(&xs).into_iter().zip(widen(&ys));
        let fresh = |values: &[T]| array(layout, values, context);
        let (x, y, nans) = (fresh(&xs)?, fresh(&ys)?, vec![poison::<T>(); len]);

        let mut z = fresh(&nans)?;
        blas1.copy().call(&x.read(context)?, &mut z.write_only(context)?)?;
        assert_eq!(z.to_vec()?, xs);
        assert!(z.valid_context().is_host() == context.is_host());
        invert(&mut z)?;
        assert_close(&z.to_vec()?, widen(&xs).iter().map(|x| x.inv()), 4.0);

        let mut z = fresh(&nans)?;
        utils.fill().call(alpha, &mut z.write_only(context)?)?;
        assert_eq!(z.to_vec()?, vec![alpha; len]);

        let mut z = fresh(&nans)?;
        blas1.axpby::<T>().call(
            alpha,
            &x.read(context)?,
            beta,
            &y.read(context)?,
            &mut z.write_only(context)?,
        )?;
        assert_close(&z.to_vec()?, pairs().map(|(x, y)| alpha.widen() * x + beta.widen() * y), 8.0);

        let mut z = fresh(&ys)?;
        blas1.axpy().call(alpha, &x.read(context)?, &mut z.write(context)?)?;
        assert_close(&z.to_vec()?, pairs().map(|(x, y)| alpha.widen() * x + y), 8.0);

        let (mut u, mut v) = (fresh(&xs)?, fresh(&ys)?);
        blas1.swap().call(&mut u.write(context)?, &mut v.write(context)?)?;
        blas1.scal().call(alpha, &mut v.write(context)?)?;
        assert_eq!(u.to_vec()?, ys);
        assert_close(&v.to_vec()?, pairs().map(|(x, _)| alpha.widen() * x), 4.0);
    }
    Ok(())
}

fn check_reductions<T: Scalar>(context: &Context) -> Result<()> {
    let (blas1, utils) = (context.interface().blas1, context.interface().utils);
    for layout in layouts() {
        let len = layout.sites() * layout.elements();
        let (mut xs, ys) = (random::<T>(len, 4), random::<T>(len, 5));
        // The greatest magnitude stands twice, so that the first must be chosen.
        let greatest = (len > 0).then_some(len * 2 / 3);
        for index in greatest.into_iter().flat_map(|first| [first, len - 1]) {
            xs[index] = T::from_f64(-4.0);
        }
        let (x, y) = (array(layout, &xs, context)?, array(layout, &ys, context)?);
        let (x, y, xs, ys) = (x.read(context)?, y.read(context)?, widen(&xs), widen(&ys));

        assert_sum(utils.sum().call(&x)?, xs.iter().copied());
        assert_sum(blas1.dot().call(&x, &y)?, xs.iter().zip(&ys).map(|(x, y)| x.conj() * y));
        assert_sum(blas1.asum().call(&x)?, xs.iter().map(|x| x.norm().into()));
        let norm = blas1.nrm2::<T>().call(&x)?;
        assert_sum(norm * norm, xs.iter().map(|x| x.norm_sqr().into()));
        assert_eq!(blas1.amax::<T>().call(&x)?.cast::<f64>(), if len > 0 { 4.0 } else { 0.0 });
        assert_eq!(blas1.iamax().call(&x)?, greatest, "{layout}");
    }
    Ok(())
}

#[test]
fn updates_match_plain_loops() {
    on_every_context(|context| {
        check_updates::<f32>(context)?;
        check_updates::<f64>(context)?;
        check_updates::<C32>(context)?;
        check_updates::<C64>(context)
    });
}

#[test]
fn reductions_match_plain_loops() {
    on_every_context(|context| {
        check_reductions::<f32>(context)?;
        check_reductions::<f64>(context)?;
        check_reductions::<C32>(context)?;
        check_reductions::<C64>(context)
    });
}

#[test]
fn padding_never_reaches_a_result() {
    on_every_context(|context| {
        let utils = context.interface().utils;
        for layout in layouts() {
            // The padding is zero, and infinite once inverted.
            let (mut x, len) = (
                LatticeArray::<f64>::with_layout(layout, context)?,
                layout.sites() * layout.elements(),
            );
            match layout {
                Layout::Plain { .. } => x.as_mut_slice()?.fill(-4.0),
                Layout::Aosoa { .. } => {
                    x.host_sites_mut()?.for_each(|_, site| *site = SiteVector([-4.0; 3]))
                }
            }
            utils.invert().call(&mut x.write(context)?)?;
            let x = x.read(context)?;
            assert_eq!(utils.sum().call(&x)?, -0.25 * len as f64);
            let (least, greatest) =
                if len == 0 { (f64::INFINITY, f64::NEG_INFINITY) } else { (-0.25, -0.25) };
            assert_eq!((utils.min().call(&x)?, utils.max().call(&x)?), (least, greatest));
        }
        Ok(())
    });
}

#[test]
fn extreme_magnitudes_neither_overflow_nor_vanish() {
    on_every_context(|context| {
        for size in [1e200, 1e-200, 1e308, 3e-310] {
            let norm = Vector::from_slice(&[size, -size], world(), context)?.norm()?;
            assert!((norm / size / 2_f64.sqrt() - 1.0).abs() < 1e-13, "{norm} for {size}");
        }
        for size in [1e30_f32, 1e-30] {
            let mut z = Vector::from_slice(&[C32::new(3.0 * size, 4.0 * size)], world(), context)?;
            assert_close(&[z.norm()? / size, z.norm_max()? / size], [C64::from(5.0); 2], 4.0);
            invert(z.array_mut())?;
            assert_close(&[z.to_vec()?[0] * size], [C64::new(0.12, -0.16)], 4.0);
        }
        assert_eq!(Vector::from_slice(&[0.0, 0.0], world(), context)?.norm()?, 0.0);
        assert_eq!(
            Vector::from_slice(&[1.0, f64::INFINITY], world(), context)?.norm()?,
            f64::INFINITY
        );
        Ok(())
    });
}

#[test]
fn a_nan_reaches_every_norm() {
    on_every_context(|context| {
        for position in [0, 5, 40_000, 99_999] {
            let mut x = Vector::from_slice(&random::<f64>(100_000, 1), world(), context)?;
            x.scatter(&[position], &[f64::NAN], |old, new| *old = new)?;
            assert!(
                [x.norm()?, x.norm_l1()?, x.norm_max()?, x.min()?, x.max()?]
                    .iter()
                    .all(|norm| norm.is_nan())
            );
            let first = context.interface().blas1.iamax().call(&x.array().read(context)?)?;
            assert!(x.geometry().local_index(position).is_none_or(|own| first == Some(own)));
        }
        Ok(())
    });
}

#[test]
fn dot_conjugates_its_first_argument() {
    on_every_context(|context| {
        let v = Vector::from_slice(&[C64::ONE, C64::I, C64::ZERO], world(), context)?;
        let mut iv = v.zeros_like()?;
        iv.assign(C64::I * &v)?;
        assert_eq!((v.dot(&v)?, iv.dot(&v)?), (C64::from(2.0), -2.0 * C64::I));
        Ok(())
    });
}

#[test]
fn sums_have_the_same_bits_on_repeats_and_on_any_number_of_threads() {
    let values: Vec<f64> = [1e16, 1.0, -1e16, 1.0]
        .repeat(100_000)
        .iter()
        .zip(random::<f64>(400_000, 1))
        .map(|(a, b)| a * b)
        .collect();
    let sum =
        |context: &Context| Vector::from_slice(&values, world(), context)?.sum().map(f64::to_bits);
    on_every_context(|context| {
        let first = sum(context)?;
        (0..10).try_for_each(|_| sum(context).map(|again| assert_eq!(again, first)))
    });
    for isa in Isa::available() {
        let sums = [1, 2, 3, 8].map(|threads| sum(&host(threads, isa)).unwrap());
        assert_eq!(sums, [sums[0]; 4]);
    }
}

#[test]
fn outputs_larger_than_the_caches_are_right() {
    on_every_context(|context| {
        let distribution = Distribution::block(3_000_001, world())?;
        let x = Vector::from_fn(&distribution, context, |i| C64::new(i as f64, 1.0))?;
        let mut y = Vector::filled(&distribution, poison(), context)?;
        y.assign(x.conj())?;
        assert!(
            y.geometry()
                .local_indexes()
                .zip(y.local()?)
                .all(|(i, &y)| y == C64::new(i as f64, -1.0))
        );
        Ok(())
    });
}

#[test]
fn a_refused_call_changes_nothing() {
    on_every_context(|context| {
        let copy = context.interface().blas1.copy::<C64>();
        let mut y = LatticeArray::from_slice(&[C64::I; 24], context.host_context())?;
        for (layout, word) in
            [(Layout::Plain { len: 25 }, "25"), (Layout::Aosoa { sites: 8, elements: 3 }, "AoSoA")]
        {
            let x = LatticeArray::with_layout(layout, context)?;
            assert_refused(
                copy.call(&copy.read(&x)?, &mut copy.write_only(&mut y)?),
                &["shapes", word],
            );
        }
        assert_eq!(y.to_vec()?, [C64::I; 24]);
        Ok(())
    });
}

#[test]
fn blocks_that_run_at_once_keep_their_totals_apart() {
    on_every_context(|context| {
        let amax = context.interface().blas1.amax::<f64>();
        for place in (0..40_000).step_by(997) {
            let mut values = vec![1.0; 40_000];
            values[place] = 4.0;
            let x = LatticeArray::from_vec(values, context)?;
            for _ in 0..25 {
                assert_eq!(amax.call(&amax.read(&x)?)?, 4.0, "at {place}");
            }
        }
        Ok(())
    });
}
