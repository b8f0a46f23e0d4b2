//! Vectors: expressions, random numbers, exact sums, and elements by their global indexes.

use relama::prelude::*;

use super::sheet::{Sheet, makes, moves};
use super::{C, close, has, number, prime_len, sampled};
use crate::Result;

#[derive(Clone, PartialEq, Eq)]
struct Cube;

impl<T: Scalar> Kernel<T> for Cube {
    type Parameters = (Out<T, T::Packing>, In<T, T::Packing>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (y, x): &Self::Parameters) {
        s.set(y, s.get(x) * s.get(x) * s.get(x));
    }
}

pub fn run<T: Scalar<Real = f64>>(sheet: &mut Sheet, bytes: usize) -> Result {
    let (context, len, world) =
        (&sheet.context.clone(), prime_len::<T>(bytes), Communicator::single());
    let (blocks, n) = (Distribution::block(len as u64, &world)?, len * size_of::<T>());
    let x = Vector::from_fn(&blocks, context, |i| number::<T>(1, i as usize))?;
    let (xs, mut y, half) = (x.local()?, x.try_clone()?, T::from_f64(0.5));
    let x_at = |i: usize| xs[i].widen();
    let is_x = |y: Vector<T>| has(y.array(), x_at);

    sheet.time("vector try_clone", makes(n, n), || x.try_clone(), is_x)?;
    let scale_add = |y: &mut Vector<T>| y.scale_add(half, half, &x);
    sheet.time_on("vector scale_add", moves(2 * n, n), &mut y, scale_add, |y, ()| {
        has(y.array(), x_at)
    })?;
    let fused = |y: &Vector<T>, ()| has(y.array(), |i| x_at(i) * x_at(i) - x_at(i));
    sheet.time_on("vector expression", moves(n, n), &mut y, |y| y.assign(&x * &x - &x), fused)?;

    let cubed = |y: &Vector<T>, ()| has(y.array(), |i| x_at(i).powi(3));
    let by_hand = |y: &mut Vector<T>| Kernel::<T>::launch(&Cube, (y.elements_mut(), x.elements()));
    sheet.time_on("a kernel by hand", moves(n, n), &mut y, by_hand, cubed)?;

    let squares = C::from(xs.iter().map(|x| x.widen().norm_sqr()).sum::<f64>());
    let exact = Distribution::block(len as u64, &world.reproducible())?;
    let [a, b] = [(); 2].map(|()| Vector::from_fn(&exact, context, |i| xs[i as usize]));
    let (a, b) = (a?, b?);
    sheet.time(
        "vector dot, reproducible",
        moves(2 * n, 0),
        || a.dot(&b),
        |dot| Ok(close(dot, squares)),
    )?;
    drop((a, b));

    type Draw<T> = fn(&mut Random, &mut Vector<T>) -> relama::Result<()>;
    let draws: [(_, Draw<T>, _); _] = [
        ("random uniform", Random::uniform, T::COMPONENTS as f64 / 3.0),
        ("random gaussian", Random::gaussian, 1.0),
        ("random z2", Random::z2, 1.0),
    ];
    for (name, draw, mean_square) in draws {
        let is_spread = |y: &Vector<T>, ()| {
            Ok((y.norm()?.powi(2) / len as f64 - mean_square).abs() < 6.0 / (len as f64).sqrt())
        };
        sheet.time_on(
            name,
            moves(0, n).bound_by("Philox"),
            &mut y,
            |y| draw(&mut Random::new(1), y),
            is_spread,
        )?;
    }
    if !sheet.has_host_work() {
        return Ok(());
    }

    sheet.time(
        "vector from_slice",
        makes(n, n),
        || Vector::from_slice(xs, &world, context),
        is_x,
    )?;
    let is_copy = |all: Vec<T>| Ok(sampled(len, |i| all[i] == xs[i]));
    sheet.time("vector to_vec", makes(n, n), || x.to_vec(), is_copy)?;
    let cyclic = Distribution::cyclic(len as u64, 1000, &world)?;
    sheet.time("vector redistributed", makes(n, n), || x.redistributed(&cyclic), is_x)?;
    let indexes = Vec::from_iter(0..len as u64);
    sheet.time("vector gather", makes(n + 8 * len, n), || x.gather(&indexes), is_copy)?;
    let scatter = |y: &mut Vector<T>| y.scatter(&indexes, xs, |old, new| *old = new);
    sheet.time_on("vector scatter", moves(n + 8 * len, n), &mut y, scatter, |y, ()| {
        has(y.array(), x_at)
    })
}
