//! The maths functions, against the standard library and `num-complex`.

use relama::prelude::*;
use relama::{Primitive, Result};

use crate::harness::{new_lattice, on_every_context};
use crate::reference::*;

#[derive(Clone, PartialEq, Eq)]
struct RealFunctions;

impl<R: Real> Kernel<R> for RealFunctions {
    type Parameters = (Out<SiteVector<R, 24>>, In<R>, In<R>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, x, y): &Self::Parameters) {
        let (x, y) = (s.get(x), s.get(y));
        #[rustfmt::skip]
        s.set(out, Value::from([
            -x, x.abs(), x.sqrt(), x.recip(), x.floor(), x.ceil(), x.signum(), x / y, x.min(y), x.max(y),
            x.copysign(y), x.exp(), x.ln(), x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(),
            x.sinh(), x.cosh(), x.tanh(), x.powf(y), x.atan2(y),
        ]));
    }
}

/// The functions before this one are exact.
const FIRST_INEXACT: usize = 11;

fn real_functions(x: f64, y: f64) -> [f64; 24] {
    let unless_nan = |value: f64| if x.is_nan() || y.is_nan() { f64::NAN } else { value };
    let sign = if x == 0.0 { x } else { x.signum() };
    #[rustfmt::skip]
    return [
        -x, x.abs(), x.sqrt(), x.recip(), x.floor(), x.ceil(), sign, x / y, unless_nan(x.min(y)), unless_nan(x.max(y)),
        x.copysign(y), x.exp(), x.ln(), x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(),
        x.sinh(), x.cosh(), x.tanh(), x.powf(y), x.atan2(y),
    ];
}

fn check_real<R: Real>(context: &Context) -> Result<()> {
    let special = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        1.0 + 1e-9,
        1e-40,
        1e-310,
        -95.0,
        -720.0,
        709.5,
        350.0,
        -700.0,
        1e6,
        1e5,
        1e22,
        1e300,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let zeros_of_sine = (1..300)
        .chain((1..150).map(|k| 29 * k * k))
        .map(|k| f64::from(k) * std::f64::consts::FRAC_PI_2);
    let spread = (0..).zip(random::<f64>(2000, 1)).map(|(i, x)| x * 10_f64.powi(i % 7 - 3));
    let xs: Vec<R> =
        special.into_iter().chain(zeros_of_sine).chain(spread).map(Primitive::cast).collect();
    let (ys, lattice) = (random::<R>(xs.len(), 2), new_lattice([xs.len()])?);
    let mut out = poisoned(&lattice, context)?;
    RealFunctions.launch((
        &mut out,
        &field(&lattice, &xs, context)?,
        &field(&lattice, &ys, context)?,
    ))?;

    for ((&x, &y), results) in xs.iter().zip(&ys).zip(out.to_vec()?) {
        for (i, (found, expected)) in
            results.0.into_iter().zip(real_functions(x.cast(), y.cast())).enumerate()
        {
            let expected: R = expected.cast();
            let roundings: R = if i < FIRST_INEXACT { 0.0 } else { 6.0 }.cast();
            let bound = roundings * R::epsilon() * expected.abs().max(R::min_positive_value());
            let is_same =
                found == expected && found.is_sign_negative() == expected.is_sign_negative();
            let is_near = i >= FIRST_INEXACT
                && expected.is_finite()
                && found != expected
                && (found - expected).abs() <= bound;
            assert!(
                is_same || is_near || found.is_nan() && expected.is_nan(),
                "function {i} of {x:e}, {y}: {found:e}, not {expected:e}"
            );
        }
    }
    Ok(())
}

#[test]
fn real_functions_match_the_standard_library() {
    on_every_context(|context| check_real::<f32>(context).and(check_real::<f64>(context)));
}

#[derive(Clone, PartialEq, Eq)]
struct ComplexFunctions;

impl<R: Real> Kernel<R> for ComplexFunctions {
    type Parameters = (Out<SiteVector<Complex<R>, 10>>, In<Complex<R>>, In<Complex<R>>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, z, w): &Self::Parameters) {
        let (z, w) = (s.get(z), s.get(w));
        let size = Value::from_re_im(z.abs(), Value::zero());
        s.set(
            out,
            [
                size,
                z.sqrt(),
                z.exp(),
                z.sin(),
                z.cos(),
                z.signum(),
                z.times_i(),
                z / w,
                z / w.re(),
                w.ln(),
            ]
            .into(),
        );
    }
}

fn check_complex<R: Real>(context: &Context) -> Result<()> {
    let on_axes = [(0.0, 0.0), (4.0, 0.0), (-4.0, 0.0), (-4.0, -0.0), (0.0, 2.0), (0.0, -2.0)];
    let mut zs = random::<Complex<R>>(200, 1);
    zs.extend(on_axes.map(|(re, im): (f64, f64)| Complex::new(re.cast(), im.cast())));
    let (ws, lattice) = (random::<Complex<R>>(zs.len(), 2), new_lattice([zs.len()])?);
    let mut out = poisoned(&lattice, context)?;
    ComplexFunctions.launch((
        &mut out,
        &field(&lattice, &zs, context)?,
        &field(&lattice, &ws, context)?,
    ))?;
    let expected = widen(&zs).into_iter().zip(widen(&ws)).flat_map(|(z, w)| {
        let sign = if z == C64::ZERO { z } else { z / z.norm() };
        [
            z.norm().into(),
            z.sqrt(),
            z.exp(),
            z.sin(),
            z.cos(),
            sign,
            C64::I * z,
            z / w,
            z / w.re,
            w.ln(),
        ]
    });
    assert_close(&out.to_vec()?, expected, 8.0);
    Ok(())
}

#[test]
fn complex_functions_match_num_complex() {
    on_every_context(|context| check_complex::<f32>(context).and(check_complex::<f64>(context)));
}
