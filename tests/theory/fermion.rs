//! Wilson operators, against dense γ matrices, their symmetries and the free field.

use std::f64::consts::{PI, TAU};

use relama::fermion::{
    LinkStorage, Pack, Schur, Spinor, Unpack, Wilson, WilsonOptions, WilsonSolver, gamma, gamma5,
};
use relama::gauge::Link;
use relama::gauge::Step::{Backward, Forward};
use relama::prelude::*;
use relama::{Error, HalfField, Result, Status, expression::constant};

use crate::gauge::{Plain, planes, random_transformation};
use crate::harness::{assert_refused, new_lattice, on_every_context};
use crate::reference::*;

type Fermion = Field<Spinor<f64, 3>, 4>;

const BORDERS: [Border; 4] =
    [Border::Twisted(0.7), Border::Periodic, Border::Absorbing, Border::Antiperiodic];

/// Every term at once.
fn general(twisted_mass: f64) -> WilsonOptions {
    let options = WilsonOptions::mass(0.3)
        .anisotropy(1.2)
        .anisotropic_clover(0.9, 1.1)
        .twisted_mass(twisted_mass);
    (0..4).fold(options, |options, mu| options.border(mu, BORDERS[mu]))
}

fn antiperiodic(mass: f64) -> WilsonOptions {
    WilsonOptions::mass(mass).border(T, Border::Antiperiodic)
}

fn gammas() -> [Matrix<C64, 4, 4>; 4] {
    let (o, l, i) = (C64::ZERO, C64::ONE, C64::I);
    [
        [[o, o, o, i], [o, o, i, o], [o, -i, o, o], [-i, o, o, o]],
        [[o, o, o, -l], [o, o, l, o], [o, l, o, o], [-l, o, o, o]],
        [[o, o, i, o], [o, o, o, -i], [-i, o, o, o], [o, i, o, o]],
        [[o, o, l, o], [o, o, o, l], [l, o, o, o], [o, l, o, o]],
    ]
    .map(Matrix)
}

/// The operator of `general(0.2)`, as its documentation writes it.
fn plain_product<const N: usize>(plain: &Plain<N>, psi: &[Spinor<f64, N>]) -> Vec<Spinor<f64, N>> {
    let (gamma, one) = (gammas(), Matrix::<C64, 4, 4>::identity());
    let times =
        |link: Link<f64, N>, psi: Spinor<f64, N>| SiteVector(psi.0.map(|colour| link * colour));
    let site = |x| {
        let here = psi[plain.index(x)];
        let mut sum =
            (one * 4.9 + gamma[0] * gamma[1] * gamma[2] * gamma[3] * C64::new(0.0, 0.2)) * here;
        for (mu, weight) in [0.6, 0.6, 0.6, 0.5].into_iter().enumerate() {
            for (step, projector) in
                [(Forward(mu), one - gamma[mu]), (Backward(mu), one + gamma[mu])]
            {
                let (link, end, factor) = plain.walk(x, &[step], BORDERS);
                sum = sum - projector * times(link, psi[end]) * (weight * factor);
            }
        }
        for (mu, nu) in planes() {
            let (m, n) = (Forward(mu), Forward(nu));
            let leaves = [[m, n, -m, -n], [n, -m, -n, m], [-m, -n, m, n], [-n, m, n, -m]];
            let q = leaves.iter().fold(Link::zeros(), |q, leaf| q + plain.product(x, leaf));
            sum = sum
                - gamma[mu]
                    * gamma[nu]
                    * times(q - q.adjoint(), here)
                    * (if nu == T { 1.1 } else { 0.9 } / 16.0);
        }
        sum
    };
    plain.sites().map(site).collect()
}

fn noise<S: Tensor>(lattice: &Lattice<4>, seed: u64, context: &Context) -> Result<Field<S, 4>> {
    field(lattice, &random(lattice.volume() as usize, seed), context)
}

#[test]
fn the_gamma_matrices_are_those_of_the_manual() {
    assert_eq!([X, Y, Z, T].map(|mu| gamma::<f64>(mu).unwrap()), gammas());
    assert_eq!(gammas().into_iter().reduce(|a, b| a * b), Some(gamma5()));
    assert_refused(gamma::<f64>(4), &["0 to 3"]);
}

fn check_definition<const N: usize>(context: &Context) -> Result<()> {
    let lattice = new_lattice([3, 1, 5, 4])?;
    let gauge = GaugeField::<f64, N>::random(&lattice, &mut Random::new(1), context)?;
    let (x, mut y) = (noise::<Spinor<f64, N>>(&lattice, 1, context)?, poisoned(&lattice, context)?);
    Wilson::new(&gauge, &general(0.2))?.apply(&x, &mut y)?;
    assert_close(&y.to_vec()?, widen(&plain_product(&Plain::of(&gauge)?, &x.to_vec()?)), 256.0);
    Ok(())
}

#[test]
fn the_operator_matches_its_definition() {
    on_every_context(|context| {
        check_definition::<3>(context).and_then(|()| check_definition::<2>(context))
    });
}

#[test]
fn the_operator_has_its_symmetries_and_its_even_odd_form() {
    on_every_context(|context| {
        // On 3 and 4 ranks some boxes have odd sides.
        let lattice = new_lattice([2, 6, 2, 4])?;
        let mut gauge = GaugeField::<f64, 3>::random(&lattice, &mut Random::new(1), context)?;
        let (m, schur) = (Wilson::new(&gauge, &general(0.2))?, Schur::new(&gauge, &general(0.2))?);
        let (x, z): (Fermion, Fermion) =
            (noise(&lattice, 1, context)?, noise(&lattice, 2, context)?);
        let (mut b, mut y, mut w) = (x.zeros_like()?, x.zeros_like()?, x.zeros_like()?);
        m.apply(&x, &mut b)?;
        m.apply_adjoint(&z, &mut y)?;
        assert_close(&[y.dot(&x)?], [z.dot(&b)?], 4096.0);

        // γ₅ M(μ) γ₅ = M(−μ)†.
        let mut flipped = z.zeros_like()?;
        flipped.assign(constant(gamma5::<f64>()) * &z)?;
        Wilson::new(&gauge, &general(-0.2))?.apply(&flipped, &mut w)?;
        flipped.assign(constant(gamma5::<f64>()) * &w)?;
        assert_close(&flipped.to_vec()?, widen(&y.to_vec()?), 256.0);

        // The even part of x solves the Schur system, and gives back the odd part.
        let (even, other) = (x.half(Parity::Even)?, z.half(Parity::Even)?);
        let (mut product, mut adjoint) = (even.zeros_like()?, even.zeros_like()?);
        for options in [0.2, 0.0].map(general).into_iter().flat_map(|with| [with, with.clover(0.0)])
        {
            let schur = Schur::new(&gauge, &options)?;
            Wilson::new(&gauge, &options)?.apply(&x, &mut w)?;
            schur.apply(&even, &mut product)?;
            assert_close(&product.to_vec()?, widen(&schur.source(&w)?.to_vec()?), 256.0);
            schur.solution(&w, &even, &mut y)?;
            assert_close(&y.to_vec()?, widen(&x.to_vec()?), 256.0);
            schur.apply_adjoint(&other, &mut adjoint)?;
            assert_close(&[adjoint.dot(&even)?], [other.dot(&product)?], 4096.0);
        }

        // Each storage in f32, against that last adjoint.
        let (single, mut low) = (
            gauge.with::<f32>()?,
            HalfField::<Spinor<f32, 3>, 4>::zeros(even.geometry(), context)?,
        );
        low.assign(other.with::<f32>())?;
        for (storage, roundings) in [
            (LinkStorage::Whole, 64.0),
            (LinkStorage::TwoRows, 64.0),
            (LinkStorage::SixteenBit, 4096.0),
        ] {
            let mut found = low.zeros_like()?;
            Schur::new(&single, &general(0.0).clover(0.0).storage(storage))?
                .apply_adjoint(&low, &mut found)?;
            assert_close(&found.to_vec()?, widen(&adjoint.to_vec()?), roundings);
        }

        // M[gUg†]·gx = g·M[U]x.
        let g = random_transformation::<3>(&lattice, context)?;
        gauge.transform(&g)?;
        y.assign(g.each() * &x)?;
        Wilson::new(&gauge, &general(0.2))?.apply(&y, &mut w)?;
        y.assign(g.each() * &b)?;
        assert_close(&w.to_vec()?, widen(&y.to_vec()?), 256.0);

        let odd = x.half(Parity::Odd)?;
        assert_refused(schur.apply(&odd, &mut product), &["even sites", "odd sites"]);
        assert_refused(schur.hopping(&even, &mut product), &["even sites", "odd sites"]);
        let other_borders =
            Fermion::zeros(&lattice.with_border(Y, Border::Antiperiodic)?, context)?;
        assert_refused(m.apply(&other_borders, &mut y), &["borders"]);
        assert_refused(Schur::new(&gauge, &WilsonOptions::mass(-4.0)), &["singular"]);
        assert_refused(Wilson::new(&gauge, &WilsonOptions::kappa(0.0)), &["finite"]);
        assert_refused(
            Wilson::new(&gauge, &general(0.0).border(4, Border::Absorbing)),
            &["direction 4"],
        );
        Ok(())
    });
}

#[test]
fn only_links_in_su3_are_compressed() {
    on_every_context(|context| {
        let lattice = new_lattice([4, 2, 2, 4])?;
        let spinor = random::<Spinor<f32, 3>>(1, 1)[0];
        let sites = lattice.sublattice(Parity::Even)?;
        let (x, mut y) = (
            HalfField::filled(&sites, spinor, context)?,
            HalfField::zeros(&sites.opposite(), context)?,
        );
        let mut gauge = GaugeField::<f32, 3>::unit(&lattice, context)?;
        let mut check = |gauge: &GaugeField<f32, 3>, storage, factor: f32| {
            let operator = Schur::new(gauge, &WilsonOptions::mass(0.0).storage(storage))?;
            operator.hopping(&x, &mut y)?;
            assert_close(&y.to_vec()?, widen(&[spinor * factor; 32]), 16.0);
            Ok::<_, Error>(operator.storage())
        };
        assert_eq!(check(&gauge, LinkStorage::Automatic, 8.0)?, LinkStorage::TwoRows);
        for storage in [LinkStorage::Whole, LinkStorage::TwoRows, LinkStorage::SixteenBit] {
            assert_eq!(check(&gauge, storage, 8.0)?, storage);
        }
        gauge.links_mut().scal(0.9.into())?;
        assert_eq!(check(&gauge, LinkStorage::Automatic, 7.2)?, LinkStorage::Whole);
        assert_refused(check(&gauge, LinkStorage::TwoRows, 7.2), &["not in SU(3)"]);
        assert_refused(check(&gauge, LinkStorage::SixteenBit, 7.2), &["not in SU(3)"]);
        Ok(())
    });
}

#[test]
fn packed_spinors_keep_four_digits_at_any_size() {
    on_every_context(|context| {
        let lattice = new_lattice([4, 2, 2, 4])?;
        let gauge = GaugeField::<f64, 3>::random(&lattice, &mut Random::new(1), context)?;
        let options = antiperiodic(-0.5).twisted_mass(0.3);
        let exact = Schur::new(&gauge, &options)?;
        let rounded = Schur::new(&gauge.with::<f32>()?, &options.storage(LinkStorage::SixteenBit))?;
        let x = noise::<Spinor<f64, 3>>(&lattice, 1, context)?.half(Parity::Even)?;
        let (even, odd) = (x.geometry(), &x.geometry().opposite());
        let (mut low, mut packed) =
            (HalfField::zeros(even, context)?, HalfField::zeros(even, context)?);
        let mut found = low.zeros_like()?;
        for size in [0.0, 2e-27, 6e29, 1.0] {
            low.assign((size * &x).with::<f32>())?;
            packed.assign((&low).map(Pack))?;
            found.assign((&packed).map(Unpack))?;
            let mut errors = widen(&found.to_vec()?).into_iter().zip(widen(&low.to_vec()?));
            assert!(errors.all(|(a, b)| (a - b).l1_norm() <= 2.0 * 2e-5 * 1.5 * size), "{size}");
        }

        let (mut expected, mut hopped) =
            (HalfField::zeros(odd, context)?, HalfField::zeros(odd, context)?);
        exact.hopping(&x, &mut expected)?;
        let mut unpacked = HalfField::zeros(odd, context)?;
        for size in [6e26, 2e-26, 1.0_f64] {
            low.assign((size * &x).with::<f32>())?;
            packed.assign((&low).map(Pack))?;
            rounded.hopping_packed(&packed, &mut hopped)?;
            unpacked.assign((&hopped).map(Unpack))?;
            unpacked.scal((size.recip() as f32).into())?;
            assert_close(&unpacked.to_vec()?, widen(&expected.to_vec()?), 8192.0);
        }

        // On a device the fields in between are packed.
        let (mut square, form) = (x.zeros_like()?, DeviceScalars::zeros(1, context)?);
        exact.normal().apply(&x, &mut square)?;
        rounded.normal().apply_quadratic(&low, &mut found, form.at(0))?;
        assert_close(&[form.at(0).get()?], [x.dot(&square)?], 1024.0);
        square.scal(0.05.into()).and(found.scal(0.05.into()))?;
        assert_close(&found.to_vec()?, widen(&square.to_vec()?), 2048.0);
        Ok(())
    });
}

#[test]
fn a_plane_wave_has_its_eigenvalue_in_any_gauge() {
    on_every_context(|context| {
        let (lattice, u) = (new_lattice([4, 4, 4, 8])?, random::<Spinor<f64, 3>>(1, 1)[0]);
        let wave = Fermion::from_fn(&lattice, context, |x| u * C64::cis(PI * x[T] as f64 / 8.0))?;
        let (mut gauge, g) =
            (GaugeField::unit(&lattice, context)?, random_transformation::<3>(&lattice, context)?);
        let (mut psi, mut y) = (wave.try_clone()?, wave.zeros_like()?);
        for _ in 0..2 {
            Wilson::new(&gauge, &antiperiodic(0.0))?.apply(&psi, &mut y)?;
            assert_close(
                &[(y.norm()? / psi.norm()?).powi(2)],
                [(2.0 - 2.0 * (PI / 8.0).cos()).into()],
                64.0,
            );
            gauge.transform(&g)?;
            psi.assign(g.each() * &wave)?;
        }
        Ok(())
    });
}

#[test]
fn the_free_propagator_is_a_sum_over_momenta() {
    on_every_context(|context| {
        // The second has no even-odd form.
        for extents in [[4, 2, 2, 4], [3, 2, 1, 4]] {
            let (lattice, u) = (new_lattice(extents)?, random::<Spinor<f64, 3>>(1, 1)[0]);
            let gauge = GaugeField::<f64, 3>::unit(&lattice, context)?;
            let (mut b, mut x) =
                (Fermion::zeros(&lattice, context)?, Fermion::zeros(&lattice, context)?);
            b.set([0; 4], u)?;
            WilsonSolver::new(&gauge, &antiperiodic(0.2))?.tolerance(1e-13).solve(&b, &mut x)?;

            let (plain, gamma) = (Plain::of(&gauge)?, gammas());
            let mode = |x: [usize; 4], k: [usize; 4]| {
                let p = [X, Y, Z, T].map(|mu| {
                    (TAU * k[mu] as f64 + if mu == T { PI } else { 0.0 }) / extents[mu] as f64
                });
                let mass = 4.2 - p.iter().map(|p| p.cos()).sum::<f64>();
                let numerator = (0..4)
                    .fold(u * mass, |sum, mu| sum - gamma[mu] * u * C64::new(0.0, p[mu].sin()));
                let denominator = mass * mass + p.iter().map(|p| p.sin().powi(2)).sum::<f64>();
                numerator
                    * (C64::cis((0..4).map(|mu| p[mu] * x[mu] as f64).sum())
                        / denominator
                        / lattice.volume() as f64)
            };
            let expected = plain
                .sites()
                .map(|x| plain.sites().fold(Spinor::zeros(), |sum, k| sum + mode(x, k)));
            assert_close(&x.to_vec()?, widen(&Vec::from_iter(expected)), 4096.0);
        }
        Ok(())
    });
}

#[test]
fn several_sides_each_reach_their_own_tolerance() {
    on_every_context(|context| {
        let lattice = Lattice::new([4, 2, 2, 4], crate::harness::world())?;
        let gauge = GaugeField::<f64, 3>::random(&lattice, &mut Random::new(1), context)?;
        let solver =
            WilsonSolver::new(&gauge, &antiperiodic(-0.5).storage(LinkStorage::SixteenBit))?
                .tolerance(1e-11);
        let (mut b, mut x) = (Vec::new(), Vec::new());
        for (seed, size) in (0..).zip([1.0, 0.0, 1e-100, 1e100, 3.0]) {
            b.push(noise::<Spinor<f64, 3>>(&lattice, seed, context)?);
            b[seed as usize].scal(size.into())?;
            x.push(b[0].zeros_like()?);
        }
        let (reports, mut r) = (solver.solve_many(&b, &mut x)?, b[0].zeros_like()?);
        for ((b, x), report) in b.iter().zip(&x).zip(&reports) {
            solver.operator().apply(x, &mut r)?;
            r.axpy(-C64::ONE, b)?;
            assert!(
                report.residual <= 1e-11 && r.norm()? <= 1.001 * report.residual * b.norm()?,
                "{report}"
            );
        }
        assert_eq!(solver.solve(&b[0], &mut x[0])?.iterations, 0);

        // A wrong inner operator would be mended in f64, at the cost of iterations.
        let schur = Schur::new(&gauge, &antiperiodic(-0.5))?;
        let source = schur.source(&b[0])?;
        let plain = Cg::new().tolerance(1e-11).solve(
            &schur.normal(),
            &source,
            &mut source.zeros_like()?,
        )?;
        assert!(
            reports.iter().all(|report| 10 * report.iterations <= 11 * plain.iterations),
            "{reports:?}, {plain}"
        );
        assert!(solver.is_even_odd() && solver.inner_storage() == LinkStorage::SixteenBit);

        // The solvers of sparse matrices serve too.
        r.fill(C64::ZERO)?;
        BiCgStab::new().tolerance(1e-11).solve(solver.operator(), &b[0], &mut r)?;
        assert_close(&r.to_vec()?, widen(&x[0].to_vec()?), 1e7);

        let status = |outcome| match outcome {
            Err(Error::NotConverged(relama::Report { status, iterations, .. })) => {
                (status, iterations)
            }
            other => panic!("{other:?}"),
        };
        let solver = solver.tolerance(0.0);
        assert_eq!(status(solver.solve(&b[0], &mut x[0])).0, Status::Stagnated);
        assert_eq!(
            status(solver.max_iterations(3).solve(&b[0], &mut x[1])),
            (Status::LimitReached, 3)
        );
        Ok(())
    });
}
