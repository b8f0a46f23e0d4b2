//! The elementwise routines of the `utils` group: sequences, conversions, functions, comparisons.

use relama::groups::{Binary, Relation, Unary};
use relama::prelude::*;
use relama::{Element, Layout, Result};

use crate::harness::{assert_refused, on_every_context};
use crate::reference::*;

type OfOne = fn(C64) -> C64;
type OfTwo = fn(C64, C64) -> C64;
type Holds = fn(&f64, &f64) -> bool;

const BOTH: [Layout; 2] = [Layout::Plain { len: 111 }, Layout::Aosoa { sites: 37, elements: 3 }];

fn poisoned_like<T: Element>(layout: Layout, context: &Context) -> Result<LatticeArray<T>> {
    array(layout, &vec![poison(); layout.sites() * layout.elements()], context)
}

fn converted<T: Element, U: Element>(
    x: &LatticeArray<T>,
    layout: Layout,
    context: &Context,
) -> Result<Vec<U>> {
    let mut y = poisoned_like(layout, context)?;
    context.interface().utils.convert().call(&x.read(context)?, &mut y.write_only(context)?)?;
    y.to_vec()
}

#[test]
fn sequences_count_site_after_site() {
    on_every_context(|context| {
        let utils = context.interface().utils;
        for layout in layouts() {
            let (mut x, mut z) = (poisoned_like(layout, context)?, poisoned_like(layout, context)?);
            utils.sequence().call(5, -3, &mut x.write_only(context)?)?;
            assert_eq!(x.to_vec()?, Vec::from_iter((0..x.len() as i32).map(|i| 5 - 3 * i)));
            let (first, step) = (C64::new(1.0, -2.0), C64::new(0.5, 0.25));
            utils.sequence().call(first, step, &mut z.write_only(context)?)?;
            assert_eq!(z.to_vec()?, Vec::from_iter((0..z.len()).map(|i| first + step * i as f64)));
        }
        Ok(())
    });
}

#[test]
fn conversions_are_casts_on_both_layouts_and_between_them() {
    on_every_context(|context| {
        for layout in layouts() {
            let len = layout.sites() * layout.elements();
            let zs = random::<C64>(len, 1);
            let narrow = Vec::from_iter(zs.iter().map(|z| C32::new(z.re as f32, z.im as f32)));
            let (z, plain) = (array(layout, &zs, context)?, Layout::Plain { len });
            assert_eq!(converted::<_, C32>(&z, layout, context)?, narrow);
            assert_eq!(converted::<_, C32>(&z, plain, context)?, narrow);
            assert_eq!(converted::<_, C32>(&array(plain, &zs, context)?, layout, context)?, narrow);

            let xs = random::<f32>(len, 2);
            assert_eq!(
                converted::<_, C64>(&array(layout, &xs, context)?, layout, context)?,
                widen(&xs)
            );

            // Some are out of range, and one is a NaN.
            let mut large = Vec::from_iter(zs.iter().map(|z| z * 3e4));
            large.iter_mut().take(1).for_each(|z| *z = poison());
            let found = converted::<_, i16>(&array(layout, &large, context)?, layout, context)?;
            assert_eq!(found, Vec::from_iter(large.iter().map(|z| z.re as i16)));
        }

        let layout = Layout::aosoa::<C64>(21);
        let mut z = LatticeArray::with_layout(layout, context)?;
        z.host_sites_mut()?.for_each(|i, z| *z = C64::new(i as f64, 0.5));
        let mut y = LatticeArray::<C32>::with_layout(layout, context)?;
        let convert = context.interface().utils.convert();
        convert.call(&z.read(context)?, &mut y.write_only(context)?)?;
        assert_eq!(widen(&y.to_vec()?), z.to_vec()?);

        for other in [Layout::Plain { len: 20 }, Layout::Aosoa { sites: 7, elements: 3 }] {
            assert_refused(
                converted::<_, C32>(&z, other, context),
                &["21 sites", &other.to_string()],
            );
        }
        Ok(())
    });
}

#[test]
fn complex_arrays_split_and_join() {
    on_every_context(|context| {
        let utils = context.interface().utils;
        for layout in BOTH {
            let zs = random::<C32>(111, 3);
            let z = array(layout, &zs, context)?;
            let (mut re, mut im) =
                (poisoned_like(layout, context)?, poisoned_like(layout, context)?);
            utils.real::<C32>().call(&z.read(context)?, &mut re.write_only(context)?)?;
            utils.imag::<C32>().call(&z.read(context)?, &mut im.write_only(context)?)?;
            assert_eq!(re.to_vec()?, Vec::from_iter(zs.iter().map(|z| z.re)));
            let mut joined = poisoned_like(layout, context)?;
            utils.complex().call(
                &re.read(context)?,
                &im.read(context)?,
                &mut joined.write_only(context)?,
            )?;
            assert_eq!(joined.to_vec()?, zs);
        }
        Ok(())
    });
}

fn unary<T: Element>(f: Unary, layout: Layout, xs: &[T], context: &Context) -> Result<Vec<T>> {
    let (x, mut y) = (array(layout, xs, context)?, poisoned_like(layout, context)?);
    context.interface().utils.unary().call(f, &x.read(context)?, &mut y.write_only(context)?)?;
    y.to_vec()
}

fn binary<T: Element>(
    f: Binary,
    layout: Layout,
    xs: &[T],
    ys: &[T],
    context: &Context,
) -> Result<Vec<T>> {
    let (x, y, mut z) =
        (array(layout, xs, context)?, array(layout, ys, context)?, poisoned_like(layout, context)?);
    let binary = context.interface().utils.binary();
    binary.call(f, &x.read(context)?, &y.read(context)?, &mut z.write_only(context)?)?;
    z.to_vec()
}

/// Inputs on which every function has a value in `T`.
fn arguments<T: Scalar>(is_positive: bool, seed: u64) -> Vec<T> {
    let keep = |x: T| if is_positive && !T::IS_COMPLEX { T::from_f64(x.widen().norm()) } else { x };
    random(111, seed).into_iter().map(keep).collect()
}

fn check_functions<T: Scalar>(layout: Layout, context: &Context) -> Result<()> {
    let unaries: [(_, OfOne); 15] = [
        (Unary::Conj, |z| z.conj()),
        (Unary::Abs, |z| z.norm().into()),
        (Unary::Square, |z| z * z),
        (Unary::Negate, |z| -z),
        (Unary::Sign, |z| z / z.norm()),
        (Unary::Floor, |z| C64::new(z.re.floor(), z.im.floor())),
        (Unary::Ceil, |z| C64::new(z.re.ceil(), z.im.ceil())),
        (Unary::Reciprocal, |z| z.inv()),
        (Unary::Sqrt, C64::sqrt),
        (Unary::Exp, C64::exp),
        (Unary::Log, C64::ln),
        (Unary::Sin, C64::sin),
        (Unary::Cos, C64::cos),
        (Unary::Tan, |z| z.sin() / z.cos()),
        (Unary::Atan, C64::atan),
    ];
    for (f, expected) in unaries {
        println!("{f:?}");
        let xs = arguments::<T>(matches!(f, Unary::Sqrt | Unary::Log), 4);
        assert_close(&unary(f, layout, &xs, context)?, widen(&xs).into_iter().map(expected), 8.0);
    }
    let binaries: [(_, OfTwo); 8] = [
        (Binary::Add, |x, y| x + y),
        (Binary::Subtract, |x, y| x - y),
        (Binary::Multiply, |x, y| x * y),
        (Binary::Divide, |x, y| x / y),
        (Binary::Pow, C64::powc),
        (Binary::Min, |x, y| x.re.min(y.re).into()),
        (Binary::Max, |x, y| x.re.max(y.re).into()),
        (Binary::CopySign, |x, y| x.re.copysign(y.re).into()),
    ];
    for (index, (f, expected)) in binaries.into_iter().enumerate() {
        println!("{f:?}");
        let (xs, ys) = (arguments::<T>(f == Binary::Pow, 5), random::<T>(111, 6));
        let found = binary(f, layout, &xs, &ys, context);
        if T::IS_COMPLEX && index > 4 {
            assert_refused(found, &[&format!("{f:?}"), T::NAME]);
        } else {
            assert_close(
                &found?,
                xs.iter().zip(&ys).map(|(x, y)| expected(x.widen(), y.widen())),
                16.0,
            );
        }
    }
    Ok(())
}

#[test]
fn functions_of_reals() {
    on_every_context(|context| check_functions::<f32>(BOTH[1], context));
}

#[test]
fn functions_of_complex_numbers() {
    on_every_context(|context| {
        check_functions::<C64>(BOTH[1], context)?;
        let (z, plain) = (C64::new, |len| Layout::Plain { len });
        let right_angle = std::f64::consts::FRAC_PI_2;
        let found = unary(
            Unary::Atan,
            plain(3),
            &[z(1e-20, -2e-20), z(-1e300, 1.0), z(0.0, 1.0)],
            context,
        )?;
        assert_close(&[found[0] * 1e20, found[1]], [z(1.0, -2.0), z(-right_angle, 0.0)], 4.0);
        assert_eq!(found[2].im, f64::INFINITY);
        assert_close(
            &unary(Unary::Tan, plain(1), &[z(1.0, -900.0)], context)?,
            [z(0.0, -1.0)],
            4.0,
        );
        let powers =
            binary(Binary::Pow, plain(2), &[C64::ZERO; 2], &[z(2.0, 1.0), C64::ZERO], context)?;
        assert_eq!(powers, [C64::ZERO, C64::ONE]);
        Ok(())
    });
}

#[test]
fn functions_of_integers_wrap_or_are_refused() {
    on_every_context(|context| {
        let (xs, ys, layout) =
            ([7, -7, 0, i32::MIN, 5], [2, 2, 3, -1, 0], Layout::Plain { len: 5 });
        assert_eq!(unary(Unary::Abs, layout, &xs, context)?, xs.map(i32::wrapping_abs));
        assert_eq!(unary(Unary::Sign, layout, &xs, context)?, xs.map(i32::signum));
        assert_eq!(unary(Unary::Ceil, layout, &xs, context)?, xs);
        assert_eq!(binary(Binary::Divide, layout, &xs, &ys, context)?, [3, -3, 0, 0, 0]);
        assert_eq!(binary(Binary::Max, layout, &xs, &ys, context)?, [7, 2, 3, -1, 5]);
        assert_refused(unary(Unary::Reciprocal, layout, &xs, context), &["Reciprocal", "i32"]);
        assert_refused(binary(Binary::Pow, layout, &xs, &ys, context), &["Pow", "i32"]);
        Ok(())
    });
}

#[test]
fn functions_work_in_place() {
    on_every_context(|context| {
        let (utils, xs, ys) =
            (context.interface().utils, random::<f64>(111, 7), random::<f64>(111, 8));
        for layout in BOTH {
            let (mut x, y) = (array(layout, &xs, context)?, array(layout, &ys, context)?);
            let mut access = x.write(context)?;
            utils.unary_in_place().call(Unary::Abs, &mut access)?;
            utils.binary_in_place().call(Binary::Subtract, &mut access, &y.read(context)?)?;
            utils.binary_scalar().call(Binary::Divide, &mut access, 3.0)?;
            let short = LatticeArray::zeros(5, context)?;
            let refused =
                utils.binary_in_place().call(Binary::Add, &mut access, &short.read(context)?);
            assert_refused(refused, &["length 5"]);
            assert_eq!(
                x.to_vec()?,
                Vec::from_iter(xs.iter().zip(&ys).map(|(x, y)| (x.abs() - y) / 3.0))
            );
        }
        Ok(())
    });
}

#[test]
fn comparisons_see_every_element_and_no_padding() {
    on_every_context(|context| {
        let utils = context.interface().utils;
        for layout in layouts() {
            let zs = random::<C32>(layout.sites() * layout.elements(), 9);
            let mut changed = zs.clone();
            changed.iter_mut().rev().take(1).for_each(|z| z.im += 8.0);
            let (z, changed) = (array(layout, &zs, context)?, array(layout, &changed, context)?);
            let (z, changed) = (z.read(context)?, changed.read(context)?);
            assert!(utils.all().call(&z, Relation::Equal, &z)?);
            assert_eq!(utils.all().call(&z, Relation::Equal, &changed)?, zs.is_empty());
            assert_refused(utils.all().call(&z, Relation::Less, &z), &["Less", "Complex<f32>"]);
            let expected = if zs.is_empty() { 0.0 } else { 8.0 };
            assert_close(
                &[utils.max_difference::<C32>().call(&z, &changed)?],
                [expected.into()],
                2.0,
            );
        }

        let relations: [(_, Holds); 6] = [
            (Relation::Less, f64::lt),
            (Relation::LessOrEqual, f64::le),
            (Relation::Equal, f64::eq),
            (Relation::NotEqual, f64::ne),
            (Relation::GreaterOrEqual, f64::ge),
            (Relation::Greater, f64::gt),
        ];
        let x = array(BOTH[1], &[2.0; 111], context)?;
        for (relation, holds) in relations {
            for alpha in [1.0, 2.0, 3.0, f64::NAN] {
                let found = utils.all_scalar().call(&x.read(context)?, relation, alpha)?;
                assert_eq!(found, holds(&2.0, &alpha), "2 {relation:?} {alpha}");
            }
        }
        let (z, nans) =
            (array(BOTH[0], &[C32::ONE; 111], context)?, poisoned_like(BOTH[0], context)?);
        assert!(
            utils.max_difference::<C32>().call(&z.read(context)?, &nans.read(context)?)?.is_nan()
        );
        Ok(())
    });
}
