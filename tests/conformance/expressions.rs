//! Statements over vectors and fields.

use relama::Result;
use relama::expression::operations::UnaryOperation;
use relama::prelude::*;

use crate::harness::{SIZES, assert_refused, new_lattice, on_every_context, world};
use crate::reference::*;

fn check_vectors<T: Scalar>(context: &Context) -> Result<()> {
    for len in SIZES {
        let (xs, ys, alpha) = (random::<T>(len, 1), random::<T>(len, 2), random::<T>(1, 3)[0]);
        let (x, y) = (
            Vector::from_slice(&xs, world(), context)?,
            Vector::from_slice(&ys, world(), context)?,
        );
        let pairs = || widen(&xs).into_iter().zip(widen(&ys));
        let first = |(x, y): (C64, C64)| 2.0 * x - y * alpha.widen() + 1.0 / (x * y.conj());

        let mut z = Vector::filled(x.geometry(), poison(), context)?;
        z.assign(2.0 * &x - &y * alpha + 1.0 / (&x * y.conj()))?;
        assert_close(&z.to_vec()?, pairs().map(first), 16.0);
        z.update(|z| x.re().greater(y.re()).select(z * z, 0.5 - z))?;
        let second = |(x, y): (C64, C64)| {
            if x.re > y.re { first((x, y)).powi(2) } else { 0.5 - first((x, y)) }
        };
        assert_close(&z.to_vec()?, pairs().map(second), 64.0);

        let SiteVector([dot, sum]) = (x.conj() * &y).pair(&x + &y).sum()?;
        assert_sum(dot, pairs().map(|(x, y)| x.conj() * y));
        assert_sum(sum, pairs().map(|(x, y)| x + y));
    }
    Ok(())
}

#[test]
fn vector_expressions_match_plain_loops() {
    on_every_context(|context| {
        check_vectors::<f32>(context)?;
        check_vectors::<f64>(context)?;
        check_vectors::<C32>(context)?;
        check_vectors::<C64>(context)
    });
}

struct Cube;

impl<R: Real> UnaryOperation<R> for Cube {
    type Output = R;

    #[inline(always)]
    fn apply<L: Lanes>(x: Value<R, L>) -> Value<R, L> {
        x * x * x
    }
}

#[test]
fn each_method_is_the_function_that_it_names() {
    on_every_context(|context| {
        let (a, b) = (1.25_f64, -0.5_f64);
        let (x, y) = (
            Vector::from_slice(&[a], world(), context)?,
            Vector::from_slice(&[b], world(), context)?,
        );
        let found = [
            x.sqrt().exp().ln().sin().cos().recip().sum()?,
            x.tan().tanh().atan().sum()?,
            (x.floor() + 10.0 * x.ceil() + 100.0 * y.signum() + y.abs()).sum()?,
            (x.powf(&y).copysign(&y) + x.minimum(&y) + 10.0 * y.maximum(0.25)).sum()?,
            (y.less(&x) + 10.0 * x.less(&y) + 100.0 * x.equal(a)).sum()?,
            x.complex(y.map(Cube)).im().sum()?,
        ];
        let expected = [
            a.sqrt().sin().cos().recip(),
            a.tan().tanh().atan(),
            -78.5,
            2.0 - a.powf(b),
            101.0,
            -0.125,
        ];
        assert_close(&found, expected.map(C64::from), 16.0);
        Ok(())
    });
}

#[test]
fn an_update_may_reorder_the_site_that_it_replaces() {
    on_every_context(|context| {
        let (lattice, values) = (new_lattice([3, 7])?, random::<Matrix<f32, 3, 3>>(21, 1));
        let mut a = field(&lattice, &values, context)?;
        a.update(|a| a.transpose())?;
        assert_eq!(
            a.to_vec()?,
            Vec::from_iter(values.iter().map(|m| Matrix::from_fn(|i, j| m[(j, i)])))
        );
        Ok(())
    });
}

#[test]
fn a_statement_allocates_and_moves_nothing_after_the_first() {
    on_every_context(|context| {
        let lattice = new_lattice([4, 4])?;
        let a = Field::from_fn(&lattice, context, |_| Matrix::<f64, 2, 2>::identity())?;
        let mut c = a.zeros_like()?;
        let mut step = || c.update(|c| &a * a.shift(X, 1) + c);
        step()?;
        let before = context.statistics();
        (1..10_000).try_for_each(|_| step())?;
        // Between ranks the halo moves.
        let after = context.statistics();
        assert!(after == before || world().size() > 1 && after.allocations == before.allocations);
        assert_eq!(c.get([3, 3])?, Matrix([[1e4, 0.0], [0.0, 1e4]]));
        Ok(())
    });
}

#[test]
fn operands_may_belong_to_other_contexts() {
    on_every_context(|context| {
        let mut x = Vector::from_slice(&[1.0, 2.0], world(), &Context::host()?)?;
        let mut y = Vector::from_slice(&[10.0, 20.0], world(), context)?;
        y.update(|y| y + &x)?;
        x.update(|x| x + &y)?;
        y.axpy(1.0, &x)?;
        assert_eq!(y.to_vec()?, [23.0, 46.0]);
        Ok(())
    });
}

#[test]
fn the_operand_of_one_update_is_refused_in_another() -> relama::Result<()> {
    let vector = |value| Vector::<f64>::from_slice(&[value], world(), &Context::host()?);
    let (mut a, mut b) = (vector(1.0)?, vector(10.0)?);
    a.update(|a| {
        assert_refused(b.update(|b| b + a), &["one update", "another"]);
        a + a
    })?;
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![2.0], vec![10.0]));
    Ok(())
}
