//! Site tensors, against index loops.

use relama::Result;
use relama::prelude::*;

use crate::harness::{new_lattice, on_every_context};
use crate::reference::*;

const SITES: usize = 37;

/// A random field, and each site's elements.
fn random_field<S: Tensor<Element: Scalar>>(
    seed: u64,
    context: &Context,
) -> Result<(Field<S, 1>, Vec<Vec<C64>>)> {
    let values = random::<S>(SITES, seed);
    let elements = values.iter().map(|site| widen(&[*site])).collect();
    Ok((field(&new_lattice([SITES])?, &values, context)?, elements))
}

/// Checks an expression against `expected(site, element)`.
#[track_caller]
fn check<E>(expression: E, context: &Context, expected: impl Fn(usize, usize) -> C64) -> Result<()>
where
    E: relama::expression::Operand<Site: Tensor<Element: Scalar>>,
{
    let mut out = poisoned::<E::Site, 1>(&new_lattice([SITES])?, context)?;
    out.assign(expression)?;
    let elements = E::Site::ELEMENTS;
    assert_close(
        &out.to_vec()?,
        (0..SITES * elements).map(|i| expected(i / elements, i % elements)),
        64.0,
    );
    Ok(())
}

fn sum(count: usize, term: impl Fn(usize) -> C64) -> C64 {
    (0..count).map(term).sum()
}

#[test]
fn matrices_and_vectors_multiply() {
    on_every_context(|context| {
        let (a, av) = random_field::<Matrix<C64, 2, 5>>(1, context)?;
        let (b, bv) = random_field::<Matrix<C64, 5, 3>>(2, context)?;
        let (u, uv) = random_field::<SiteVector<C64, 5>>(3, context)?;
        let (r, rv) = random_field::<Matrix<f64, 2, 2>>(4, context)?;
        let (z, zv) = random_field::<C64>(5, context)?;
        check(&a * &b, context, |s, e| sum(5, |k| av[s][e / 3 * 5 + k] * bv[s][3 * k + e % 3]))?;
        check(&a * &u, context, |s, e| sum(5, |k| av[s][5 * e + k] * uv[s][k]))?;
        check(b.adjoint() * &u, context, |s, e| sum(5, |k| bv[s][3 * k + e].conj() * uv[s][k]))?;
        check(&r * &a, context, |s, e| sum(2, |k| rv[s][e / 5 * 2 + k] * av[s][5 * k + e % 5]))?;
        check(&z * &r - &r * &z * 3.0, context, |s, e| -2.0 * zv[s][0] * rv[s][e])?;
        check(&z * &u + &u * z.re() - u.scale(&z) + &u / &z, context, |s, e| {
            uv[s][e] * (zv[s][0].re + zv[s][0].inv())
        })?;
        check(-a.transpose(), context, |s, e| -av[s][e % 2 * 5 + e / 2])?;
        check(u.outer(&a * &u).norm_sqr(), context, |s, _| {
            sum(5, |i| uv[s][i].norm_sqr().into())
                * sum(2, |j| sum(5, |k| av[s][5 * j + k] * uv[s][k]).norm_sqr().into())
        })?;
        check(u.inner(u.conj()), context, |s, _| sum(5, |k| (uv[s][k] * uv[s][k]).conj()))
    });
}

#[test]
fn tensors_nest() {
    on_every_context(|context| {
        type Colour = Matrix<C32, 3, 3>;
        let (link, u) = random_field::<Colour>(1, context)?;
        let (spin, g) = random_field::<Matrix<C32, 2, 2>>(2, context)?;
        let (both, m) = random_field::<Matrix<Colour, 2, 2>>(3, context)?;
        let (psi, p) = random_field::<SiteVector<SiteVector<C32, 3>, 2>>(4, context)?;
        let entry = |s: usize, row: usize, column: usize| {
            m[s][(row / 3 * 2 + column / 3) * 9 + row % 3 * 3 + column % 3]
        };
        check(link.each() * &psi, context, |s, e| {
            sum(3, |c| u[s][e % 3 * 3 + c] * p[s][e / 3 * 3 + c])
        })?;
        check(&spin * &psi, context, |s, e| sum(2, |k| g[s][e / 3 * 2 + k] * p[s][3 * k + e % 3]))?;
        check(&both * &psi, context, |s, e| sum(6, |k| entry(s, e, k) * p[s][k]))?;
        check(both.adjoint() * &psi, context, |s, e| sum(6, |k| entry(s, k, e).conj() * p[s][k]))?;
        check((&both + Matrix::identity()).trace(), context, |s, _| {
            sum(6, |k| entry(s, k, k) + 1.0)
        })
    });
}

/// The determinant by expansion along the first row.
fn cofactors(matrix: &[C64], n: usize) -> C64 {
    let minor = |j| Vec::from_iter((n..n * n).filter(|e| e % n != j).map(|e| matrix[e]));
    if n == 0 {
        C64::ONE
    } else {
        sum(n, |j| matrix[j] * cofactors(&minor(j), n - 1) * if j % 2 == 0 { 1.0 } else { -1.0 })
    }
}

#[test]
fn determinants_match_the_cofactor_expansion() {
    on_every_context(|context| {
        let (a, av) = random_field::<Matrix<C64, 3, 3>>(1, context)?;
        let (b, bv) = random_field::<Matrix<f64, 4, 4>>(2, context)?;
        check(a.determinant(), context, |s, _| cofactors(&av[s], 3))?;
        check(b.determinant(), context, |s, _| cofactors(&bv[s], 4))
    });
}

#[test]
fn plain_tensors_have_the_same_algebra() {
    let (a, v) = (Matrix([[1, 2], [3, 4]]), SiteVector([5, 6]));
    assert_eq!(a * a - a * 5 + Matrix::identity(), Matrix([[3, 0], [0, 3]]));
    assert_eq!((a * v, -v + v * 2, a.transpose()[(0, 1)]), (SiteVector([17, 39]), v, 3));
    assert_eq!((a.trace(), a.determinant(), a.norm_sqr(), v.dot(v)), (5, -2, 30, 61));
    let w = SiteVector([C64::I, C64::ONE]);
    assert_eq!(w.outer(w), Matrix([[C64::ONE, C64::I], [-C64::I, C64::ONE]]));
    assert_eq!(w.outer(w).adjoint(), w.outer(w));
}
