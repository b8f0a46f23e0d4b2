//! Results that MILC and Chroma have published, from `lattice/physics.tsv` in the folder that
//! `RELAMA_TEST_DATA` names. That file defines each of them.

use std::f64::consts::PI;
use std::path::PathBuf;

use relama::Result;
use relama::fermion::{Colour, Spinor, Wilson, WilsonOptions, WilsonSolver};
use relama::gauge::{Action, GradientFlow};
use relama::prelude::*;

use crate::harness::{available, on_every_context, world};
use crate::reference::C64;

/// The factor of the spatial hops in Chroma's anisotropic runs.
const F: f64 = 0.95 / 2.464;

pub fn folder() -> Option<PathBuf> {
    let folder = std::env::var_os("RELAMA_TEST_DATA").ok_or("RELAMA_TEST_DATA is not set");
    available("corpus", folder).map(|folder| PathBuf::from(folder).join("lattice"))
}

#[track_caller]
pub fn assert_published(name: &str, found: &[f64]) {
    let table = std::fs::read_to_string(folder().unwrap().join("physics.tsv")).unwrap();
    let row = table.lines().map(|line| Vec::from_iter(line.split('\t'))).find(|row| row[0] == name);
    let published =
        Vec::from_iter(row.unwrap()[4].split(' ').map(|word| word.parse::<f64>().unwrap()));
    assert_eq!(found.len(), published.len());
    let errors = Vec::from_iter(found.iter().zip(&published).map(|(a, b)| (a / b - 1.0).abs()));
    assert!(errors.iter().all(|&error| error <= 1e-5), "{name}: {found:?}, not {published:?}");
    println!("{name} agrees to {:.1e}", errors.into_iter().fold(0.0, f64::max));
}

#[test]
fn the_wilson_flow_is_that_of_milc() {
    let Some(folder) = folder() else { return };
    on_every_context(|context| {
        let gauge = GaugeField::<f64, 3>::read(folder.join("milc_l4448.milc"), world(), context)?;
        let mut flow = GradientFlow::new(gauge, Action::WILSON)?;
        let mut rows = vec![flow.densities()?];
        for _ in 1..10 {
            flow.step(0.1)?;
            rows.push(flow.densities()?);
        }
        assert_published(
            "flow_wilson_Et",
            &Vec::from_iter(rows.iter().map(|row| row.temporal_energy)),
        );
        assert_published(
            "flow_wilson_Es",
            &Vec::from_iter(rows.iter().map(|row| row.spatial_energy)),
        );
        assert_published("flow_wilson_Q", &Vec::from_iter(rows.iter().map(|row| row.charge)));
        Ok(())
    });
}

/// A unit vector at the origin for each element of `S`.
fn point_sources<S: Tensor<Element = C64>>(
    lattice: &Lattice<4>,
    context: &Context,
) -> Result<Vec<Field<S, 4>>> {
    let source = |element: usize| {
        let (mut source, mut unit) = (Field::zeros(lattice, context)?, [S::zeros()]);
        bytemuck::cast_slice_mut::<S, C64>(&mut unit)[element] = C64::ONE;
        source.set([0; 4], unit[0]).map(|()| source)
    };
    (0..S::ELEMENTS).map(source).collect()
}

fn correlator<S: Tensor<Primitive = f64>>(solutions: &[Field<S, 4>]) -> Result<Vec<f64>> {
    let mut density = Field::<f64, 4>::zeros(solutions[0].lattice(), solutions[0].context())?;
    solutions.iter().try_for_each(|x| density.update(|sum| sum + x.norm_sqr()))?;
    density.slice_sums(T)
}

fn pion(
    gauge: &GaugeField<f64, 3>,
    options: &WilsonOptions,
    sources: &[Field<Spinor<f64, 3>, 4>],
) -> Result<Vec<f64>> {
    let mut solutions = sources.iter().map(Field::zeros_like).collect::<Result<Vec<_>>>()?;
    let solver = WilsonSolver::new(gauge, options)?;
    sources.iter().zip(&mut solutions).try_for_each(|(b, x)| solver.solve(b, x).map(drop))?;
    correlator(&solutions)
}

#[test]
fn the_propagators_are_those_of_chroma() {
    let Some(folder) = folder() else { return };
    on_every_context(|context| {
        let gauge =
            GaugeField::<f64, 3>::read(folder.join("chroma_weak_4448.ildg"), world(), context)?;
        let (lattice, links) = (gauge.lattice(), gauge.transporter()?);
        let points = || point_sources::<Spinor<f64, 3>>(lattice, context);
        let mut sources = points()?;
        sources.iter_mut().try_for_each(|source| links.smear_gaussian(0.2, 5, source))?;
        assert_published("gaussian_source_norm", &[correlator(&sources)?.into_iter().sum()]);

        let options =
            |kappa| WilsonOptions::kappa(kappa).anisotropy(F).border(T, Border::Antiperiodic);
        assert_published("prec_wilson", &pion(&gauge, &options(0.135), &sources)?);
        let clover = options(0.115).anisotropic_clover(0.91 / 2.464, 1.07);
        assert_published("prec_clover", &pion(&gauge, &clover, &sources)?);

        let (m, mut solutions) = (Wilson::new(&gauge, &options(0.135))?, points()?);
        let mut rhs = sources[0].zeros_like()?;
        for (b, x) in sources.iter().zip(&mut solutions) {
            m.apply_adjoint(b, &mut rhs)?;
            Cg::new().solve(&m.normal(), &rhs, x)?;
        }
        assert_published("unprec_wilson", &correlator(&solutions)?);

        let twisted = WilsonOptions::kappa(0.1)
            .border(X, Border::Twisted(0.2 * PI))
            .border(Y, Border::Twisted(0.4 * PI));
        assert_published(
            "prec_wilson-twisted",
            &pion(&GaugeField::unit(lattice, context)?, &twisted, &points()?)?,
        );

        let klein_gordon =
            links.weighted_laplacian(0.2, [F, F, F, 1.0].map(|weight| -0.5 * weight))?;
        let mut columns = point_sources::<Colour<f64, 3>>(lattice, context)?;
        for x in &mut columns {
            links.smear_gaussian(0.2, 5, x)?;
            Cg::new().solve(&klein_gordon, &x.try_clone()?, x)?;
        }
        assert_published("klein_gordon", &correlator(&columns)?);
        Ok(())
    });
}
