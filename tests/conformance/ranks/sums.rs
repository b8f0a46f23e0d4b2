//! Reproducible sums.

use relama::prelude::*;

use crate::harness::{ALONE, new_lattice, on_every_context, world};
use crate::reference::*;

#[test]
fn reproducible_sums_are_exact() {
    on_every_context(|context| {
        let ranks = world().reproducible();
        let x = Vector::from_slice(&[1e16, 1.0, -1e16, 1.0].repeat(1000), &ranks, context)?;
        let ones = Vector::filled(x.geometry(), 1.0, context)?;
        assert_eq!(
            (x.sum()?, x.dot(&ones)?, ones.norm_l1()?, x.max()?),
            (2000.0, 2000.0, 4000.0, 1e16)
        );

        let scalars = DeviceScalars::zeros(1, context)?;
        let y = Vector::from_slice(
            &[C32::new(1e9, 1.0), C32::new(1.0, 3e-9), C32::new(-1e9, -1.0)].repeat(1 << 15),
            &ranks,
            context,
        )?;
        y.sum_into(scalars.at(0))?;
        assert_eq!(scalars.at(0).get()?, C32::new(1.0, 3e-9) * 32768.0);
        assert!((&x / 0.0_f64).sum()?.is_nan());
        Ok(())
    });
}

#[test]
fn a_reproducible_solve_on_a_lattice_has_the_bits_of_one_rank() {
    on_every_context(|context| {
        let (extents, values) = ([7, 6, 5], random::<SiteVector<C32, 3>>(210, 1));
        let solve = |lattice: Lattice<3>| {
            let (b, operator) = (
                field(&lattice, &values, context)?,
                StencilOperator::screened_laplacian(&lattice, 0.1, context)?,
            );
            let mut x = b.zeros_like()?;
            let report = Cg::new().solve(&operator, &b, &mut x)?;
            relama::Result::Ok((
                report,
                x.to_vec()?,
                x.norm()?,
                (b.shift(X, 1) * 0.3).inner(x.shift(Z, -1)).sum()?,
            ))
        };
        let shared = Lattice::with_rank_grid(
            extents,
            new_lattice(extents)?.rank_grid(),
            &world().reproducible(),
        )?;
        assert_eq!(solve(shared)?, solve(Lattice::new(extents, &ALONE.reproducible())?)?);
        Ok(())
    });
}
