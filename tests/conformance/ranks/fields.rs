//! Halos, borders and boxes.

use relama::prelude::*;
use relama::{Diagonal, Result};

use crate::harness::{assert_refused, new_lattice, on_every_context, world};
use crate::lattice::displaced;
use crate::reference::*;

/// The sum over a stencil's points, each weighted by a power of 2, and the total of that.
#[derive(Clone, PartialEq, Eq)]
struct Fingerprint {
    points: usize,
}

impl Kernel for Fingerprint {
    type Parameters = (Out<i64>, Around<i64>, Sum<i64>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (out, field, total): &Self::Parameters) {
        let sum = (0..self.points)
            .fold(Value::zero(), |sum, point| sum + (s.neighbour(field, point) << point as u32));
        s.set(out, sum);
        s.reduce(total, sum);
    }
}

#[test]
fn a_halo_is_never_stale() {
    on_every_context(|context| {
        let (extents, stencil) = ([9, 5, 26], LatticeStencil::staples());
        let (lattice, mut values) = (new_lattice(extents)?, Vec::from_iter(0..9 * 5 * 26));
        let (mut field, mut out) =
            (field(&lattice, &values, context)?, Field::zeros(&lattice, context)?);
        let mut check = |field: &Field<i64, 3>, values: &[i64]| -> Result<()> {
            let mut total = 0;
            Fingerprint { points: stencil.offsets().len() }.launch((
                &mut out,
                field.around(&stencil),
                &mut total,
            ))?;
            let sum = |site| {
                (0..)
                    .zip(stencil.offsets())
                    .map(|(point, &offset)| values[displaced(extents, site, offset)] << point)
                    .sum()
            };
            let expected: Vec<i64> = (0..values.len()).map(sum).collect();
            assert!(out.to_vec()? == expected && total == expected.iter().sum());
            Ok(())
        };
        assert_eq!(stencil.offsets().len(), 18);
        check(&field, &values)?;
        check(&field, &values)?;

        field.update(|field| field * 3)?;
        values.iter_mut().for_each(|value| *value *= 3);
        check(&field, &values)?;

        // One corner, which one rank owns; and then a write that only its owner knows of.
        field.set([0, 0, 0], -5)?;
        values[0] = -5;
        check(&field, &values)?;
        if lattice.owner([8, 4, 25])?.rank == world().rank() {
            field.sites_mut()?.set([8, 4, 25], -7)?;
        }
        values[9 * 5 * 26 - 1] = -7;
        check(&field, &values)
    });
}

#[test]
fn only_faces_move_and_they_leave_a_device_only_when_they_have_changed() {
    on_every_context(|context| {
        let lattice = new_lattice([16, 16, 16])?;
        let (mut f, mut g) =
            (Field::filled(&lattice, 1.0, context)?, Field::zeros(&lattice, context)?);
        let laplacian = StencilOperator::laplacian(&lattice, context)?;
        laplacian.apply(&f, &mut g)?;
        let sides = lattice.local_box().map(|side| side.len());
        let cut_axes = (0..3).filter(|&axis| lattice.rank_grid()[axis] > 1);
        let face_bytes: u64 =
            cut_axes.map(|axis| 16 * (lattice.local_sites() / sides[axis]) as u64).sum();
        for (changes, packed) in [(false, 0), (true, face_bytes)] {
            if changes {
                f.fill(2.0)?;
            }
            let before = (world().statistics().messages.bytes, context.statistics());
            laplacian.apply(&f, &mut g)?;
            let after = context.statistics();
            assert_eq!(world().statistics().messages.bytes - before.0, face_bytes);
            assert!(
                after.downloads.bytes - before.1.downloads.bytes <= packed
                    && after.uploads.bytes - before.1.uploads.bytes <= face_bytes
            );
        }
        Ok(())
    });
}

#[test]
fn borders_multiply_what_is_read_across_them() {
    on_every_context(|context| {
        let (extents, angle) = ([3, 4, 5], 0.7);
        let lattice = new_lattice(extents)?.with_border(X, Border::Antiperiodic)?;
        let lattice =
            lattice.with_border(Y, Border::Absorbing)?.with_border(Z, Border::Twisted(angle))?;
        let offsets = [
            [1, 0, 0],
            [-7, 0, 0],
            [0, 1, 0],
            [0, -2, 0],
            [0, 0, -1],
            [0, 0, 11],
            [2, 1, -3],
            [3, 0, 5],
        ];
        let (values, weights) = (random::<C64>(60, 1), random::<C64>(offsets.len(), 2));
        let factor = |site: usize, offset: [isize; 3]| {
            let here = [site % 3, site / 3 % 4, site / 12];
            let [x, y, z] = std::array::from_fn(|axis| {
                (here[axis] as isize + offset[axis]).div_euclid(extents[axis] as isize)
            });
            C64::cis(angle * z as f64) * if y != 0 { 0.0 } else { (-1_f64).powi(x as i32) }
        };
        let read =
            |site: usize, offset| factor(site, offset) * values[displaced(extents, site, offset)];
        let (f, mut g) = (field(&lattice, &values, context)?, poisoned(&lattice, context)?);

        // A periodic field in the same statement keeps its own borders.
        let periodic = field(&new_lattice(extents)?, &values, context)?;
        for offset @ [x, y, z] in offsets {
            g.assign((&f + &periodic + &f).shift(X, x).shift(Y, y).shift(Z, z))?;
            assert_close(
                &g.to_vec()?,
                (0..60).map(|site| {
                    2.0 * read(site, offset) + values[displaced(extents, site, offset)]
                }),
                16.0,
            );
        }

        let operator =
            StencilOperator::new(&lattice, &LatticeStencil::new(offsets), &weights, context)?;
        let mut dense = vec![[C64::ZERO; 60]; 60];
        for (site, (&offset, weight)) in
            (0..60).flat_map(|site| offsets.iter().zip(&weights).map(move |point| (site, point)))
        {
            dense[site][displaced(extents, site, offset)] += weight * factor(site, offset);
        }
        let entries: [&dyn Fn(usize, usize) -> C64; 3] =
            [&|i, j| dense[i][j], &|i, j| dense[j][i], &|i, j| dense[j][i].conj()];
        for (operator, entry) in
            [&operator, &operator.transpose()?, &operator.adjoint()?].into_iter().zip(entries)
        {
            operator.apply(&f, &mut g)?;
            assert_close(
                &g.to_vec()?,
                (0..60).map(|i| (0..60).map(|j| entry(i, j) * values[j]).sum()),
                64.0,
            );
        }
        assert_close(&operator.diagonal()?.to_vec()?, (0..60).map(|i| dense[i][i]), 8.0);
        let triplets = all_triplets(&operator.to_matrix()?)?;
        assert_eq!(
            triplets.len(),
            dense.iter().flatten().filter(|&&entry| entry != C64::ZERO).count()
        );
        assert!(
            triplets
                .iter()
                .all(|&(i, j, value)| (value - dense[i as usize][j as usize]).norm() < 1e-14)
        );
        assert_refused(
            Field::<f64, 3>::zeros(&lattice, context)?.shift(Z, 1).sum(),
            &["twisted", "complex"],
        );
        Ok(())
    });
}

#[test]
fn an_absorbing_border_gives_zero_whatever_the_field_holds() {
    on_every_context(|context| {
        let lattice = new_lattice([2, 3])?.with_border(Y, Border::Absorbing)?;
        let (f, mut g) = (
            Field::filled(&lattice, f32::INFINITY, context)?,
            poisoned::<f32, 2>(&lattice, context)?,
        );
        g.assign(f.shift(Y, 2))?;
        assert_eq!(g.to_vec()?, [f32::INFINITY, f32::INFINITY, 0.0, 0.0, 0.0, 0.0]);
        Ok(())
    });
}

#[test]
fn path_stencils_list_the_sites_that_they_pass() -> Result<()> {
    assert_eq!(
        LatticeStencil::rectangle([Y, X], [2, 1])?.offsets(),
        [[0, 0], [0, 1], [0, 2], [1, 2], [1, 1], [1, 0], [0, 0]]
    );
    assert_refused(LatticeStencil::<2>::path([(X, 1), (Z, 1)]), &["direction 2"]);
    Ok(())
}

#[test]
fn each_rank_reaches_any_box() {
    on_every_context(|context| {
        let (lattice, rank, size) = (new_lattice([5, 6])?, world().rank(), world().size() as i32);
        let mut f = Field::from_fn(&lattice, context, |[x, y]| (10 * y + x) as i32)?;
        let first = rank as i32 % 4;
        assert_eq!(
            f.get_box(&[rank % 4..rank % 4 + 2, 4..6])?,
            [40 + first, 41 + first, 50 + first, 51 + first]
        );
        assert_eq!(
            f.get_box(&[0..5 * usize::from(rank == 0), 0..6])?.len(),
            if rank == 0 { 30 } else { 0 }
        );

        f.put_box(&[0..2, 0..1], &[rank as i32; 2])?;
        f.accumulate_box(&[1..3, 0..2], &[100, 200, 300, 400])?;
        assert_refused(
            f.put_box(&[0..2, 0..1], &vec![9; 2 + usize::from(rank == 0)]),
            &["2 tensors"],
        );
        assert_refused(f.get_box(&[0..if rank == 0 { 6 } else { 1 }, 0..1]), &["not inside"]);
        let expected =
            [size - 1, size - 1 + 100 * size, 2 + 200 * size, 10, 11 + 300 * size, 12 + 400 * size];
        assert_eq!(f.get_box(&[0..3, 0..2])?, expected);
        Ok(())
    });
}

#[test]
fn slices_are_summed_along_any_direction() {
    on_every_context(|context| {
        let (lattice, values) = (new_lattice([3, 2, 7])?, random::<SiteVector<C32, 2>>(42, 1));
        let f = field(&lattice, &values, context)?;
        for (direction, stride, extent) in [(X, 1, 3), (Z, 6, 7)] {
            let sum = |i: usize| {
                (0..42)
                    .filter(|site| site / stride % extent == i / 2)
                    .map(|site| values[site][i % 2].widen())
                    .sum()
            };
            assert_close(&f.slice_sums(direction)?, (0..2 * extent).map(sum), 1.0);
        }
        assert_eq!(Field::filled(&lattice, 1_u32, context)?.slice_sums(Y)?, [21, 21]);
        assert_refused(f.slice_sums(T), &["direction 3"]);
        Ok(())
    });
}

#[test]
fn a_shifted_expression_continues_each_field_past_the_border() {
    on_every_context(|context| {
        for (border, outside) in [(Border::Antiperiodic, -1.0), (Border::Absorbing, 0.0)] {
            let lattice = new_lattice([4])?.with_border(X, border)?;
            let f = field(&lattice, &[1.0, 2.0, 3.0, 4.0], context)?;
            let mut g = poisoned(&lattice, context)?;
            g.assign((&f * &f + 5.0).shift(X, 1))?;
            assert_eq!(g.to_vec()?, [9.0, 14.0, 21.0, outside * outside + 5.0]);
            g.assign(f.shift(X, 1).shift(X, -1))?;
            assert_eq!(g.to_vec()?, f.to_vec()?);
        }
        Ok(())
    });
}
