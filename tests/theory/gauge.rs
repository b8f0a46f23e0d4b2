//! Gauge fields, against products of plain matrices and against their symmetries.

use relama::Result;
use relama::fermion::Colour;
use relama::gauge::Step::{self, Backward, Forward};
use relama::gauge::{
    Action, Directions, GradientFlow, Link, LinkField, Links, exponential, projection,
};
use relama::prelude::*;

use crate::harness::{assert_refused, new_lattice, on_every_context};
use crate::reference::*;

/// All the links of a lattice, for plain loops.
pub struct Plain<const N: usize> {
    pub lattice: Lattice<4>,
    pub links: Vec<Links<f64, N>>,
}

impl<const N: usize> Plain<N> {
    pub fn of(gauge: &GaugeField<f64, N>) -> Result<Self> {
        Ok(Self { lattice: gauge.lattice().clone(), links: gauge.links().to_vec()? })
    }

    pub fn sites(&self) -> impl Iterator<Item = [usize; 4]> + use<N> {
        let [x, y, z, t] = self.lattice.extents();
        (0..x * y * z * t).map(move |k| [k % x, k / x % y, k / x / y % z, k / x / y / z])
    }

    pub fn index(&self, x: [usize; 4]) -> usize {
        self.lattice.index(x).unwrap() as usize
    }

    /// The product along a path, where it ends, and the factor that the borders give there.
    pub fn walk(
        &self,
        mut x: [usize; 4],
        path: &[Step],
        borders: [Border; 4],
    ) -> (Link<f64, N>, usize, C64) {
        let (mut product, mut factor, extents) =
            (Link::identity(), C64::ONE, self.lattice.extents());
        for &step in path {
            match step {
                Forward(mu) => {
                    product = product * self.links[self.index(x)][mu];
                    x[mu] = (x[mu] + 1) % extents[mu];
                    factor *= borders[mu].factor(isize::from(x[mu] == 0));
                }
                Backward(mu) => {
                    factor *= borders[mu].factor(-isize::from(x[mu] == 0));
                    x[mu] = (x[mu] + extents[mu] - 1) % extents[mu];
                    product = product * self.links[self.index(x)][mu].adjoint();
                }
            }
        }
        (product, self.index(x), factor)
    }

    pub fn product(&self, x: [usize; 4], path: &[Step]) -> Link<f64, N> {
        self.walk(x, path, Default::default()).0
    }

    fn mean_trace(&self, path: &[Step]) -> C64 {
        self.sites().map(|x| self.product(x, path).trace()).sum::<C64>()
            / (N * self.links.len()) as f64
    }

    /// The plain staples of a link, in the directions below `directions`.
    fn staples(&self, x: [usize; 4], mu: usize, directions: usize) -> Link<f64, N> {
        let across = (0..directions).filter(|&nu| nu != mu && mu < directions);
        let sides = across.flat_map(|nu| [Forward(nu), Backward(nu)]);
        sides.fold(Link::zeros(), |sum, n| sum + self.product(x, &[n, Forward(mu), -n]))
    }
}

pub fn planes() -> impl Iterator<Item = (usize, usize)> {
    (1..4).flat_map(|nu| (0..nu).map(move |mu| (mu, nu)))
}

pub fn random_transformation<const N: usize>(
    lattice: &Lattice<4>,
    context: &Context,
) -> Result<LinkField<f64, N>> {
    let mut g = Field::zeros(lattice, context)?;
    Random::new(9).gaussian(&mut g)?;
    projection(&g)
}

fn taylor<const N: usize>(a: Link<f64, N>) -> Link<f64, N> {
    (1..60).rev().fold(Link::identity(), |sum, k| Link::identity() + a * sum * (1.0 / k as f64))
}

#[track_caller]
fn assert_near(found: impl Into<C64>, expected: impl Into<C64>) {
    assert_close(&[found.into()], [expected.into()], 256.0);
}

fn check_group<const N: usize>(context: &Context) -> Result<()> {
    let lattice = new_lattice([3, 2, 5, 4])?;
    let gauge = GaugeField::<f64, N>::random(&lattice, &mut Random::new(N as u64), context)?;
    let plain = Plain::of(&gauge)?;
    for u in plain.links.iter().flat_map(|links| links.0) {
        assert_close(&[u * u.adjoint()], widen(&[Link::<f64, N>::identity()]), 16.0);
        assert_near(u.determinant(), 1.0);
    }
    // In the Haar measure the mean of |tr U|² is 1.
    let squares = plain.links.iter().flat_map(|links| links.0).map(|u| u.trace().norm_sqr());
    assert!((squares.sum::<f64>() / 480.0 - 1.0).abs() < 0.2);

    let plaquette =
        |(mu, nu)| plain.mean_trace(&[Forward(mu), Forward(nu), Backward(mu), Backward(nu)]).re;
    let [spatial, temporal] = gauge.plaquettes()?;
    assert_near(spatial, planes().take(3).map(plaquette).sum::<f64>() / 3.0);
    assert_near(temporal, planes().skip(3).map(plaquette).sum::<f64>() / 3.0);
    assert_near(
        gauge.link_trace()?,
        (0..4).map(|mu| plain.mean_trace(&[Forward(mu)]).re).sum::<f64>() / 4.0,
    );

    let mut result = gauge.links().zeros_like()?;
    exponential(-1.7, gauge.links(), &mut result)?;
    let expected =
        Vec::from_iter(plain.links.iter().flat_map(|links| links.0).map(|u| taylor(u * -1.7)));
    assert_close(&result.to_vec()?, widen(&expected), 64.0);
    // Devices take long to compile these, and have them for N = 3 in the other tests.
    if context.is_host() { check_neighbours(gauge, &plain) } else { Ok(()) }
}

fn check_neighbours<const N: usize>(mut gauge: GaugeField<f64, N>, plain: &Plain<N>) -> Result<()> {
    let g = random_transformation::<N>(gauge.lattice(), gauge.context())?;
    let (force, mut laplacian) = (gauge.force(Action::WILSON, 0.7)?.to_vec()?, g.zeros_like()?);
    gauge.transporter()?.laplacian(Directions::Spatial)?.apply(&g, &mut laplacian)?;
    gauge.transform(&g)?;
    let (g, laplacian, rotated) = (g.to_vec()?, laplacian.to_vec()?, gauge.links().to_vec()?);
    for (site, x) in plain.sites().enumerate() {
        let mut sum = g[site] * -6.0;
        for mu in 0..4 {
            let [(u, ahead, _), (back, behind, _)] =
                [Forward(mu), Backward(mu)].map(|step| plain.walk(x, &[step], Default::default()));
            sum = sum + (u * g[ahead] + back * g[behind]) * f64::from(mu != T);
            let z = plain.staples(x, mu, 4) * u.adjoint() * (0.7 / (4 * N) as f64);
            let z = z - z.adjoint();
            let expected = [
                g[site] * u * g[ahead].adjoint(),
                z - Link::<f64, N>::identity() * (z.trace() / N as f64),
            ];
            assert_close(&[rotated[site][mu], force[site][mu]], widen(&expected), 64.0);
        }
        assert_close(&[laplacian[site]], widen(&[sum]), 64.0);
    }
    Ok(())
}

#[test]
fn projection_in_f32_takes_any_scale_and_no_singular_matrix() -> Result<()> {
    let (lattice, context) = (new_lattice([2; 4])?, Context::host()?);
    let project = |m: Link<f32, 2>| projection(&Field::filled(&lattice, m, &context)?)?.get([0; 4]);
    for scale in [1e-12, 1e10] {
        assert_close(
            &[project(Link::<f32, 2>::identity() * scale)?],
            widen(&[Link::<f64, 2>::identity()]),
            4.0,
        );
    }
    assert_refused(
        project(Matrix([[1.0, 3.0], [7.0, 21.0]].map(|row| row.map(C32::from)))),
        &["singular"],
    );
    Ok(())
}

#[test]
fn su2_to_su5_are_groups() {
    on_every_context(|context| {
        check_group::<2>(context)?;
        check_group::<3>(context)?;
        check_group::<4>(context)?;
        check_group::<5>(context)
    });
}

#[test]
fn transport_matches_plain_products() {
    on_every_context(|context| {
        let lattice = new_lattice([3, 2, 5, 4])?;
        let gauge = GaugeField::<f64, 3>::random(&lattice, &mut Random::new(1), context)?;
        let (plain, links) = (Plain::of(&gauge)?, gauge.transporter()?);
        let path = [Forward(T), Backward(X), Backward(X), Forward(Y), Backward(T), Forward(Z)];
        for path in [&path[..0], &path[1..2], &path] {
            let expected = Vec::from_iter(plain.sites().map(|x| plain.product(x, path)));
            assert_close(&links.product(path)?.to_vec()?, widen(&expected), 32.0);
        }
        let rectangle =
            [[Forward(Z); 3].as_slice(), &[Forward(T)], &[Backward(Z); 3], &[Backward(T)]].concat();
        assert_near(links.wilson_loop([Z, T], [3, 1])?, plain.mean_trace(&rectangle).re);
        assert_near(links.polyakov_loop(T)?, plain.mean_trace(&[Forward(T); 4]));

        let twisted =
            lattice.with_border(X, Border::Twisted(0.3))?.with_border(T, Border::Antiperiodic)?;
        let values = random::<Colour<f64, 3>>(120, 1);
        let (psi, mut y) = (field(&twisted, &values, context)?, poisoned(&twisted, context)?);
        let moved = |x, path: &[Step]| {
            let (product, end, factor) = plain.walk(x, path, twisted.borders());
            product * values[end] * factor
        };
        let expected = Vec::from_iter(plain.sites().map(|x| moved(x, &path)));
        assert_close(&links.transport(&path, &psi)?.to_vec()?, widen(&expected), 64.0);
        links.laplacian(Directions::All)?.apply(&psi, &mut y)?;
        let steps = || (0..4).flat_map(|mu| [Forward(mu), Backward(mu)]);
        let laplacian = |x| steps().fold(moved(x, &[]) * -8.0, |sum, step| sum + moved(x, &[step]));
        assert_close(&y.to_vec()?, widen(&Vec::from_iter(plain.sites().map(laplacian))), 64.0);

        assert_refused(links.product(&[Forward(4)]), &["directions 0 to 3"]);
        assert_refused(links.wilson_loop([Y, Y], [1, 1]), &["two different directions"]);
        assert_refused(links.wilson_loop([X, Y], [1, usize::MAX]), &["side", "limit"]);
        assert_refused(projection(&gauge.links().zeros_like()?), &["singular", "SU(3)"]);
        assert_refused(gauge.try_clone()?.smear_stout(f64::NAN, 1, Directions::All), &["finite"]);
        Ok(())
    });
}

#[test]
fn smearing_matches_its_definition_and_is_covariant() {
    on_every_context(|context| {
        let lattice = new_lattice([3, 2, 5, 4])?;
        let gauge = GaugeField::<f64, 3>::random(&lattice, &mut Random::new(1), context)?;
        let plain = Plain::of(&gauge)?;
        for (directions, count) in [(Directions::All, 4), (Directions::Spatial, 3)] {
            let (mut stout, mut ape) = (gauge.try_clone()?, gauge.try_clone()?);
            stout.smear_stout(0.15, 1, directions)?;
            ape.smear_ape(0.3, 1, directions)?;
            let (stout, ape) = (stout.links().to_vec()?, ape.links().to_vec()?);
            for ((site, x), mu) in
                plain.sites().enumerate().flat_map(|x| (0..4).map(move |mu| (x, mu)))
            {
                let (u, c) = (plain.links[site][mu], plain.staples(x, mu, count));
                let z = (c * u.adjoint() - u * c.adjoint()) * 0.075;
                let expected = taylor(z - Link::<f64, 3>::identity() * (z.trace() / 3.0)) * u;
                assert_close(&[stout[site][mu]], widen(&[expected]), 64.0);
                // The projection leaves a phase times a positive matrix.
                let rest = ape[site][mu].adjoint() * (u * 0.7 + c * (0.15 / (count - 1) as f64));
                let positive = rest * C64::cis(-rest.trace().arg());
                assert_close(&[positive], widen(&[positive.adjoint()]), 64.0);
                assert!(rest.trace().re > 0.0 && positive.determinant().re > 0.0);
                assert!(mu < count || (stout[site][mu] == u && ape[site][mu] == u));
            }
        }

        // The transformation's own border must not matter.
        let g = random_transformation(&lattice.with_border(T, Border::Antiperiodic)?, context)?;
        let smooth = |mut gauge: GaugeField<f64, 3>| {
            gauge.smear_ape(0.3, 2, Directions::Spatial)?;
            let mut flow = GradientFlow::new(gauge, Action::SYMANZIK)?;
            flow.step(0.05)?;
            flow.densities().map(|densities| (flow.into_gauge(), densities))
        };
        let mut rotated = gauge.try_clone()?;
        rotated.transform(&g)?;
        assert!((rotated.link_trace()? - gauge.link_trace()?).abs() > 1e-4);
        assert_near(rotated.polyakov_loop(T)?, gauge.polyakov_loop(T)?);
        let ((mut first, before), (second, after)) = (smooth(gauge)?, smooth(rotated)?);
        first.transform(&g)?;
        assert_close(&first.links().to_vec()?, widen(&second.links().to_vec()?), 256.0);
        assert_near(before.charge, after.charge);
        assert_near(before.temporal_energy, after.temporal_energy);
        Ok(())
    });
}

#[test]
fn the_force_is_the_derivative_of_the_action() {
    on_every_context(|context| {
        let (lattice, mut random) = (new_lattice([3, 2, 5, 4])?, Random::new(2));
        assert_eq!(
            GaugeField::<f64, 3>::unit(&lattice, context)?.action(Action::IWASAKI, 2.0)?,
            0.0
        );
        let gauge = GaugeField::<f64, 3>::random(&lattice, &mut random, context)?;
        let direction = GaugeField::<f64, 3>::random(&lattice, &mut random, context)?
            .force(Action::WILSON, 6.0)?;
        for action in [Action::WILSON, Action::IWASAKI] {
            let at = |step: f64| {
                let mut moved = gauge.try_clone()?;
                moved.evolve(step, &direction)?;
                moved.action(action, 2.3)
            };
            let (slope, expected) = (
                (at(1e-5)? - at(-1e-5)?) / 2e-5,
                -2.0 * direction.dot(&gauge.force(action, 2.3)?)?.re,
            );
            assert!((slope / expected - 1.0).abs() < 1e-7, "{slope}, not {expected}");
        }
        Ok(())
    });
}
