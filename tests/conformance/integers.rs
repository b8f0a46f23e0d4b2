//! Integer lanes, and conversions between storage and compute types.

use relama::prelude::*;
use relama::{Integer, Primitive, Result};

use crate::harness::{new_lattice, on_every_context, world};
use crate::reference::*;

#[derive(Clone, PartialEq, Eq)]
struct Operations;

impl<I: Integer> Kernel<I> for Operations {
    type Parameters = (Out<SiteVector<I, 15>>, In<I>, In<I>, (Sum<I>, Min<I>, Max<I>));

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, a, b, (sum, least, greatest)): &Self::Parameters) {
        let (a, b) = (s.get(a), s.get(b));
        let chosen =
            (a.less_or_equal(b) & !a.equal(Value::zero()) | b.equal(Value::zero())).select(a, b);
        #[rustfmt::skip]
        s.set(out, Value::from([
            a + b, a - b, a * b, a.mul_add(b, a), -a, a / b, a % b, a & b, a | b, a ^ b, !a, a << 5, a >> 3, a.max(b), chosen,
        ]));
        s.reduce(sum, a);
        s.reduce(least, a);
        s.reduce(greatest, a);
    }
}

/// The same on numbers that are wide enough not to wrap; `wrap` brings one into range.
fn operations(a: i128, b: i128, wrap: impl Fn(i128) -> i128) -> [i128; 15] {
    let quotient = a.checked_div(b).filter(|&quotient| wrap(quotient) == quotient).unwrap_or(0);
    let (product, chosen) = (a.wrapping_mul(b), if a <= b && a != 0 || b == 0 { a } else { b });
    #[rustfmt::skip]
    return [
        a + b, a - b, product, product.wrapping_add(a), -a, quotient, a - quotient * b, a & b, a | b, a ^ b, !a, a << 5, a >> 3,
        a.max(b), chosen,
    ].map(wrap);
}

fn check_operations<I: Integer + Into<i128>>(context: &Context) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut values = vec![I::min_value(), I::max_value(), I::zero(), I::one(), (-1_i64).cast()];
    values.extend((0..32).map(|_| (rng.i64(..) >> rng.u32(0..60)).cast::<I>()));
    let (left, right): (Vec<I>, Vec<I>) =
        values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).unzip();
    let lattice = new_lattice([left.len()])?;
    let (a, b, mut out) = (
        field(&lattice, &left, context)?,
        field(&lattice, &right, context)?,
        poisoned(&lattice, context)?,
    );
    let [mut sum, mut least, mut greatest] = [I::one(); 3];
    Operations.launch((&mut out, &a, &b, (&mut sum, &mut least, &mut greatest)))?;

    let wrap = |wide: i128| (wide as i64).cast::<I>().into();
    for ((&a, &b), found) in left.iter().zip(&right).zip(out.to_vec()?) {
        assert_eq!(found.0.map(Into::into), operations(a.into(), b.into(), wrap), "{a} and {b}");
    }
    assert_eq!(sum.into(), wrap(left.iter().map(|&a| a.into()).sum()));
    assert_eq!((least, greatest), (I::min_value(), I::max_value()));
    Ok(())
}

#[test]
fn integer_operations_wrap_and_never_trap() {
    on_every_context(|context| {
        check_operations::<i16>(context)?;
        check_operations::<i32>(context)?;
        check_operations::<i64>(context)?;
        check_operations::<u32>(context)?;
        check_operations::<u64>(context)
    });
}

fn check_cast<P: Primitive, Q: Primitive>(
    values: &[P],
    cast: fn(P) -> Q,
    context: &Context,
) -> Result<()> {
    let values = values.repeat(5);
    let from = Vector::from_slice(&values, world(), context)?;
    let mut to = Vector::filled(from.geometry(), 77_u32.cast::<Q>(), context)?;
    to.assign(from.convert::<Q>())?;
    assert_eq!(to.to_vec()?, Vec::from_iter(values.into_iter().map(cast)));
    Ok(())
}

#[test]
fn conversions_are_those_of_as() {
    on_every_context(|context| {
        let reals = [
            0.1,
            -0.9,
            2.5,
            -7.5,
            4e4,
            2147483648.0,
            -3e9,
            5e9,
            1e19,
            1e300,
            f64::NEG_INFINITY,
            f64::NAN,
        ];
        check_cast(&reals[..11], |x| x as f32, context)?;
        check_cast(&reals, |x| x as i32, context)?;
        check_cast(&reals, |x| x as u64, context)?;
        check_cast(&reals.map(|x| x as f32), |x| x as i16, context)?;
        check_cast(&reals.map(|x| x as f32), |x| x as u32, context)?;
        check_cast(&reals.map(|x| x as f32), |x| x as i64, context)?;
        let integers = [0, -1, 70_000, i64::MIN, i64::MAX, (1 << 60) + (1 << 36) + 1];
        check_cast(&integers, |x| x as f32, context)?;
        check_cast(&integers, |x| x as i16, context)?;
        check_cast(&integers.map(|x| x as u64), |x| x as f64, context)?;
        check_cast(&integers.map(|x| x as i32), |x| x as u64, context)
    });
}

#[test]
fn tensors_are_stored_in_one_type_and_computed_in_another() {
    on_every_context(|context| {
        type Stored<P> = SiteVector<P, 6>;
        let lattice = new_lattice([7, 11])?;
        let exact = random::<SiteVector<C64, 3>>(77, 1);
        let double = field(&lattice, &exact, context)?;
        let mut single: Field<SiteVector<C32, 3>, 2> = poisoned(&lattice, context)?;
        single.assign(double.with::<f32>())?;
        assert_close(&single.to_vec()?, widen(&exact), 1.0);

        // Fixed point in 16 bits, read through a shift and summed in double precision.
        let mut packed: Field<Stored<i16>, 2> = poisoned(&lattice, context)?;
        packed.assign((16384.0 * &single).convert::<Stored<i16>>())?;
        let unpacked = packed.shift(Y, 1).convert::<SiteVector<C64, 3>>() / 16384.0;
        let error = (unpacked - double.shift(Y, 1)).norm_sqr().max()?.sqrt();
        assert!(error > 0.0 && error < 6_f64.sqrt() / 16384.0, "{error}");
        Ok(())
    });
}

/// SplitMix64 of each site's index.
#[derive(Clone, PartialEq, Eq)]
struct SplitMix;

impl Kernel for SplitMix {
    type Parameters = (Out<u64>, In<u64>, Param<u64>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, index, seed): &Self::Parameters) {
        let z = s.get(seed)
            + (s.get(index) + Value::constant(1)) * Value::constant(0x9e37_79b9_7f4a_7c15_u64);
        let z = (z ^ z >> 30) * Value::constant(0xbf58_476d_1ce4_e5b9_u64);
        let z = (z ^ z >> 27) * Value::constant(0x94d0_49bb_1331_11eb_u64);
        s.set(out, z ^ z >> 31);
    }
}

#[test]
fn a_counter_based_generator_gives_its_published_values() {
    on_every_context(|context| {
        let mut out = Vector::<u64>::zeros(&Distribution::block(3, world())?, context)?;
        let index = Vector::global_indexes(out.geometry(), context)?;
        SplitMix.launch((&mut out, &index, 0_u64))?;
        assert_eq!(
            out.to_vec()?,
            [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4, 0x06c4_5d18_8009_454f]
        );
        Ok(())
    });
}
