//! Fields, and the `stencil` group, on real sites and on SU(3) matrices.

use relama::groups::{Adjacency, Combiner, Face};
use relama::prelude::*;

use super::sheet::{Pass, Sheet, makes, moves};
use super::{Call, number, prime_len, sampled};
use crate::Result;

/// What a number should be, from its site and its component.
type Expected<'a> = &'a dyn Fn(usize, usize) -> f64;

fn tensor<S: Tensor<Primitive = f64>>(part: impl Fn(usize) -> f64) -> S {
    let mut tensor = S::zeros();
    let parts: &mut [f64] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut tensor));
    parts.iter_mut().enumerate().for_each(|(index, own)| *own = part(index));
    tensor
}

/// One number of a site.
fn part<S: Tensor>(site: usize, component: usize) -> f64 {
    number(1, site * S::COMPONENTS + component)
}

/// Whether each number of a tensor is as expected.
fn is<S: Tensor<Primitive = f64>>(found: S, expected: impl Fn(usize) -> f64) -> bool {
    let parts: &[f64] = bytemuck::cast_slice(std::slice::from_ref(&found));
    parts.iter().enumerate().all(|(index, part)| (part - expected(index)).abs() < 1e-9)
}

pub fn run<S: Tensor<Primitive = f64, Element: Scalar>>(sheet: &mut Sheet, bytes: usize) -> Result {
    let context = &sheet.context.clone();
    let side = prime_len::<u8>(((bytes / size_of::<S>()) as f64).cbrt() as usize).max(3);
    let extents = [side, side + 2, 2 * (bytes / size_of::<S>() / (2 * side * (side + 2))).max(1)];
    let lattice = &Lattice::new(extents, &Communicator::single())?;
    let (sites, interface) = (lattice.local_sites(), context.interface());
    let (n, stencil) = (sites * size_of::<S>(), interface.stencil);
    let part = part::<S>;
    let beside = |site, axis: usize, step, c| {
        let mut x = lattice.coordinates(site);
        x[axis] = (x[axis] + extents[axis]).wrapping_add_signed(step) % extents[axis];
        part(x[0] + extents[0] * (x[1] + extents[1] * x[2]), c)
    };
    let laplacian =
        |site, c| (0..6).map(|k| beside(site, k / 2, [1, -1][k % 2], c) - part(site, c)).sum();
    let has = |y: &LatticeArray<S::Element>, expected: Expected<'_>| {
        let found = y.host_sites::<S>()?;
        Ok(sampled(sites, |site| {
            found.get(site).is_ok_and(|found| is(found, |c| expected(site, c)))
        }))
    };
    let x = Field::from_sites(lattice, context, |site| tensor::<S>(|c| part(site, c)))?;
    let (mut y, guard) = (x.zeros_like()?, &x.array().read(context)?);

    let operator = StencilOperator::<S, 3>::laplacian(lattice, context)?;
    let offsets = [[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]];
    let around = &Adjacency::<S>::new(lattice.neighbour_map(&offsets, context)?);
    let list = Vec::from_iter(0..sites);
    let (face, mut plain) =
        (Face::new(&list, sites, context)?, LatticeArray::zeros(sites * S::ELEMENTS, context)?);
    let is_plain = |plain: &LatticeArray<S::Element>, ()| {
        let parts: &[f64] = bytemuck::cast_slice(plain.as_slice()?);
        Ok(sampled(parts.len(), |i| parts[i] == part(0, i)))
    };
    let convert = interface.utils.convert::<S::Element, S::Element>();
    let to_plain = |y: &mut LatticeArray<_>| convert.call(guard, &mut y.write_only(context)?);
    sheet.time_on("utils.convert to plain", moves(n, n), &mut plain, to_plain, is_plain)?;
    interface.utils.fill().call(Scalar::from_f64(0.0), &mut plain.write_only(context)?)?;
    let pack =
        |y: &mut LatticeArray<_>| stencil.pack().call(&face, guard, &mut y.write_only(context)?);
    sheet.time_on("stencil.pack", moves(n + 4 * sites, n), &mut plain, pack, is_plain)?;

    let buffer = &plain.read(context)?;
    let cases: [(_, Call<'_, Field<S, 3>>, Expected<'_>); _] = [
        (
            "utils.convert to AoSoA",
            &|y| convert.call(buffer, &mut y.array_mut().write_only(context)?),
            &part,
        ),
        ("stencil.apply", &|y| operator.apply(&x, y), &laplacian),
        (
            "stencil.unpack",
            &|y| {
                stencil.unpack().call(
                    Combiner::Replace,
                    &face,
                    buffer,
                    &mut y.array_mut().write(context)?,
                )
            },
            &part,
        ),
        (
            "stencil.laplacian",
            &|y| stencil.laplacian().call(around, guard, &mut y.array_mut().write_only(context)?),
            &laplacian,
        ),
        (
            "stencil.shift",
            &|y| stencil.shift().call(around, 2, guard, &mut y.array_mut().write_only(context)?),
            &|site, c| beside(site, 1, 1, c),
        ),
        ("stencil adjoint", &|y| operator.apply_adjoint(&x, y), &laplacian),
        ("field shift", &|y| y.assign(x.shift(X, 1)), &|site, c| beside(site, 0, 1, c)),
    ];
    for (name, call, expected) in cases {
        sheet.time_on(name, moves(n, n), &mut y, call, |y, ()| has(y.array(), expected))?;
    }
    let sum_over = |sites: std::ops::Range<usize>, c| sites.map(|site| part(site, c)).sum::<f64>();
    let is_total = |sum: S| {
        Ok((bytemuck::cast_slice::<S, f64>(&[sum])[0] - sum_over(0..sites, 0)).abs() < 1e-6)
    };
    sheet.time("field sum", moves(n, 0), || (&x).sum(), is_total)?;

    if sheet.pass != Pass::Tenfold {
        halves::<S>(sheet, extents)?;
    }
    if !sheet.has_host_work() {
        return Ok(());
    }

    let (all, tensors) =
        (&extents.map(|extent| 0..extent), bytemuck::cast_slice::<_, S>(plain.as_slice()?));
    let is_copy = |found: Vec<S>| Ok(sampled(sites, |site| is(found[site], |c| part(site, c))));
    let at = |x: [usize; 3]| tensors[x[0] + extents[0] * (x[1] + extents[1] * x[2])];
    sheet.time(
        "field from_fn",
        makes(n, n),
        || Field::from_fn(lattice, context, at),
        |y| has(y.array(), &part),
    )?;
    sheet.time("field to_vec", makes(n, n), || x.to_vec(), is_copy)?;
    sheet.time("field get_box", makes(n, n), || x.get_box(all), is_copy)?;
    sheet.time_on(
        "field put_box",
        moves(n, n),
        &mut y,
        |y| y.put_box(all, tensors),
        |y, ()| has(y.array(), &part),
    )?;
    let doubles = |y: &Field<S, 3>, ()| has(y.array(), &|site, c| 2.0 * part(site, c));
    sheet.time_on(
        "field accumulate_box",
        moves(2 * n, n),
        &mut y,
        |y| y.accumulate_box(all, tensors),
        doubles,
    )?;
    let first_slice = |sums: Vec<S>| Ok(is(sums[0], |c| sum_over(0..extents[0] * extents[1], c)));
    sheet.time(
        "field slice_sums",
        moves(n, 0).bound_by("exact sums"),
        || x.slice_sums(Z),
        first_slice,
    )
}

fn halves<S: Tensor<Primitive = f64>>(sheet: &mut Sheet, [side, _, depth]: [usize; 3]) -> Result {
    let context = &sheet.context.clone();
    // The first `set_half` takes half a microsecond a site, so these have at most 8 million.
    let depth = depth.min((1 << 23) / (side * side)).max(2);
    let even =
        &Lattice::new([side, side + 2, depth].map(|extent| extent & !1), &Communicator::single())?;
    let whole = Field::from_sites(even, context, |site| tensor::<S>(|c| part::<S>(site, c)))?;
    let (half, m) = (whole.half(Parity::Even)?, even.local_sites() * size_of::<S>());
    let starts_right =
        |array: &LatticeArray<_>| Ok(is(array.host_sites::<S>()?.get(0)?, |c| part::<S>(0, c)));
    sheet.time(
        "field half",
        makes(m, m / 2),
        || whole.half(Parity::Even),
        |half| starts_right(half.array()),
    )?;
    sheet.time_on(
        "field set_half",
        moves(m + m / 2, m),
        &mut whole.zeros_like()?,
        |y| y.set_half(&half),
        |y, ()| starts_right(y.array()),
    )
}
