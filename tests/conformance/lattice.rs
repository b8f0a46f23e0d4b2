//! Sites, shifts and stencils, against coordinate arithmetic.

use std::f64::consts::TAU;

use relama::Result;
use relama::prelude::*;

use crate::harness::{ALONE, assert_refused, new_lattice, on_every_context, world};
use crate::reference::*;

/// The site at an offset from another, with the first coordinate running fastest.
pub fn displaced<const D: usize>(
    extents: [usize; D],
    mut site: usize,
    offset: [isize; D],
) -> usize {
    let (mut result, mut stride) = (0, 1);
    for (extent, step) in extents.into_iter().zip(offset) {
        result += stride * ((site % extent) as isize + step).rem_euclid(extent as isize) as usize;
        (site, stride) = (site / extent, stride * extent);
    }
    result
}

fn check_shifts<S: Tensor, const D: usize>(extents: [usize; D], context: &Context) -> Result<()> {
    let lattice = new_lattice(extents)?;
    let values = random::<S>(lattice.volume() as usize, 1);
    let source = field(&lattice, &values, context)?;
    let expected = |offset| {
        Vec::from_iter((0..values.len()).map(|site| values[displaced(extents, site, offset)]))
    };
    for direction in 0..D {
        for length in [0, 1, -1, 3, -19] {
            let mut out = poisoned(&lattice, context)?;
            out.assign(source.shift(direction, length))?;
            let offset = std::array::from_fn(|axis| if axis == direction { length } else { 0 });
            assert!(out.to_vec()? == expected(offset), "{extents:?} by {offset:?}");
        }
    }
    let mut out = poisoned(&lattice, context)?;
    out.assign(source.shift(0, 2).shift(D - 1, -1))?;
    let offset =
        std::array::from_fn(|axis| 2 * isize::from(axis == 0) - isize::from(axis == D - 1));
    assert!(out.to_vec()? == expected(offset), "{extents:?} by {offset:?}");
    Ok(())
}

fn check_extents<S: Tensor>(context: &Context) -> Result<()> {
    check_shifts::<S, 1>([1], context)?;
    check_shifts::<S, 1>([37], context)?;
    check_shifts::<S, 2>([32, 3], context)?;
    check_shifts::<S, 2>([257, 131], context)?;
    check_shifts::<S, 3>([3, 1, 7], context)?;
    check_shifts::<S, 4>([6, 6, 6, 6], context)?;
    check_shifts::<S, 5>([2, 3, 5, 2, 3], context)
}

#[test]
fn shifts_are_right_on_any_extents() {
    on_every_context(|context| {
        check_extents::<f64>(context)?;
        check_extents::<f32>(context)?;
        check_extents::<SiteVector<C64, 2>>(context)?;
        check_extents::<SiteVector<C32, 3>>(context)?;
        check_extents::<SiteVector<i16, 3>>(context)
    });
}

#[test]
fn a_shift_of_an_expression_shifts_each_field_in_it() {
    on_every_context(|context| {
        let (lattice, xs, ys) = (new_lattice([5, 4])?, random::<f64>(20, 1), random::<f64>(20, 2));
        let (x, y, mut out) = (
            field(&lattice, &xs, context)?,
            field(&lattice, &ys, context)?,
            poisoned(&lattice, context)?,
        );
        out.assign(x.less(0.0).select(2.0 * &x * y.shift(X, 1), -&y).shift(Y, -1))?;
        let expected = (0..20).map(|site| {
            let [here, there] = [[0, -1], [1, -1]].map(|offset| displaced([5, 4], site, offset));
            C64::from(if xs[here] < 0.0 { 2.0 * xs[here] * ys[there] } else { -ys[here] })
        });
        assert_close(&out.to_vec()?, expected, 0.0);
        Ok(())
    });
}

#[test]
fn a_weighted_stencil_matches_a_loop_over_its_points() {
    on_every_context(|context| {
        type S = SiteVector<C32, 2>;
        let (extents, offsets) = ([7, 5, 3], [[1, 1, 0], [-2, 0, 1], [0, 0, 0], [9, -6, 4]]);
        let (lattice, weights, xs, ys) =
            (new_lattice(extents)?, random::<C32>(6, 1), random::<S>(105, 2), random::<S>(105, 3));
        let operator =
            StencilOperator::new(&lattice, &LatticeStencil::new(offsets), &weights[..4], context)?;
        let (x, wide_x, wide_y, w) =
            (field(&lattice, &xs, context)?, widen(&xs), widen(&ys), widen(&weights));
        let product = |i: usize| -> C64 {
            (0..4).map(|k| w[k] * wide_x[2 * displaced(extents, i / 2, offsets[k]) + i % 2]).sum()
        };

        let mut y = poisoned(&lattice, context)?;
        operator.apply(&x, &mut y)?;
        assert_close(&y.to_vec()?, (0..210).map(product), 32.0);

        let (mut y, form) = (poisoned(&lattice, context)?, DeviceScalars::zeros(1, context)?);
        operator.apply_quadratic(&x, &mut y, form.at(0))?;
        assert_close(&y.to_vec()?, (0..210).map(product), 32.0);
        assert_sum(form.at(0).get()?, (0..210).map(|i| (wide_x[i].conj() * product(i)).re.into()));

        let mut y = field(&lattice, &ys, context)?;
        operator.multiply_add(weights[4], &x, weights[5], &mut y)?;
        assert_close(&y.to_vec()?, (0..210).map(|i| w[4] * product(i) + w[5] * wide_y[i]), 64.0);
        assert_refused(
            StencilOperator::<S, 3>::new(&lattice, &LatticeStencil::forward(), &weights, context),
            &["3 weights", "6"],
        );
        Ok(())
    });
}

/// The host visits it in columns, and a device backwards every other time.
#[test]
fn a_wide_stencil_on_long_lines_matches_a_loop_over_its_points() {
    let (extents @ [width, height], weights) = ([50_021, 13], random::<f64>(10, 1));
    let offsets: [_; 10] =
        std::array::from_fn(|k| [[0, k as isize - 4], [k as isize - 6, 0]][k % 2]);
    let xs = random::<f64>(width * height, 2);
    let product = |site: usize| -> f64 {
        let is_inside = |k: &usize| (site % width).wrapping_add_signed(offsets[*k][0]) < width;
        (0..10)
            .filter(is_inside)
            .map(|k| weights[k] * xs[displaced(extents, site, offsets[k])])
            .sum()
    };
    let expected = Vec::from_iter((0..xs.len()).map(|site| C64::from(product(site))));
    on_every_context(|context| {
        let lattice = Lattice::new(extents, world())?.with_border(X, Border::Absorbing)?;
        let operator =
            StencilOperator::new(&lattice, &LatticeStencil::new(offsets), &weights, context)?;
        let (x, form) = (field(&lattice, &xs, context)?, DeviceScalars::zeros(1, context)?);
        let mut ys = [(); 3].map(|()| poisoned(&lattice, context).unwrap());
        operator.apply(&x, &mut ys[0])?;
        operator.apply(&x, &mut ys[1])?;
        operator.apply_quadratic(&x, &mut ys[2], form.at(0))?;
        for y in ys {
            assert_close(&y.to_vec()?, expected.iter().copied(), 32.0);
        }
        assert_sum(form.at(0).get()?, xs.iter().zip(&expected).map(|(x, y)| x * y));
        Ok(())
    });
}

#[test]
fn a_plane_wave_is_an_eigenvector_of_the_laplacian() {
    on_every_context(|context| {
        let (extents, modes) = ([6, 5, 2, 9], [1.0, 2.0, 1.0, 4.0]);
        let momenta: [f64; 4] = std::array::from_fn(|mu| TAU * modes[mu] / extents[mu] as f64);
        let lattice = new_lattice(extents)?;
        let wave = Field::from_fn(&lattice, context, |x| {
            C64::cis((0..4).map(|mu| momenta[mu] * x[mu] as f64).sum())
        })?;
        let mut out = poisoned(&lattice, context)?;
        StencilOperator::laplacian(&lattice, context)?.apply(&wave, &mut out)?;
        let eigenvalue: f64 = momenta.iter().map(|p| 2.0 * p.cos() - 2.0).sum();
        assert_close(&out.to_vec()?, wave.to_vec()?.iter().map(|w| eigenvalue * w), 64.0);
        Ok(())
    });
}

#[test]
fn sites_are_found_by_their_coordinates() {
    on_every_context(|context| {
        let lattice = new_lattice([3, 4, 5])?;
        let mut field =
            Field::from_fn(&lattice, context, |[x, y, z]| SiteVector([x, y, z].map(|c| c as i32)))?;
        field.update(|field| field * 2)?;
        field.set([2, 0, 4], SiteVector([-1; 3]))?;
        assert_eq!(
            (field.get([1, 3, 2])?, field.sum()?),
            (SiteVector([2, 6, 4]), SiteVector([115, 179, 231]))
        );
        assert_refused(field.get([3, 0, 0]), &["[3, 0, 0]", "3 × 4 × 5"]);
        assert_refused(field.set([0, 0, 5], SiteVector([0; 3])), &["outside"]);
        Ok(())
    });
    assert_refused(new_lattice([4, 0]), &["positive extents"]);
    assert_refused(new_lattice([usize::MAX; 4]), &["past the limit"]);
}

#[test]
fn fields_lie_in_memory_as_documented() -> Result<()> {
    let (host, row) = (Context::host()?, relama::array::row_sites::<f64>());
    let value = |site: usize, component: usize| (10 * site + component) as f64;
    let tensor = |[site]: [usize; 1]| {
        SiteVector::<C64, 2>::from_fn(|e| C64::new(value(site, 2 * e), value(site, 2 * e + 1)))
    };
    let field = Field::from_fn(&Lattice::new([21], ALONE)?, &host, tensor)?;
    let access = field.array().read(&host)?;
    for (site, component) in (0..21).flat_map(|site| (0..4).map(move |component| (site, component)))
    {
        let index = site / row * 4 * row + component * row + site % row;
        // SAFETY: the guard keeps the host copy alive, and this is the documented place of a component.
        let found =
            unsafe { std::ptr::with_exposed_provenance::<f64>(access.address()).add(index).read() };
        assert_eq!(found, value(site, component));
    }
    assert_eq!(host.statistics().allocations.bytes as usize, 21_usize.next_multiple_of(row) * 32);
    Ok(())
}
