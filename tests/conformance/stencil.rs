//! The `stencil` group, on maps of any shape, and the transposes of a `StencilOperator`.

use std::sync::Arc;

use relama::groups::{Adjacency, Combiner, Face, Format, Weights};
use relama::kernel::NeighbourMap;
use relama::prelude::*;
use relama::{Layout, Result};

use crate::harness::{ALONE, assert_refused, on_every_context};
use crate::reference::*;

type Triple = SiteVector<C32, 3>;
type Neighbour = fn(usize, usize) -> usize;

/// Sites, sources, and the source of each of three points: a ring, a line whose ends repeat, a
/// restriction, and a map in which every site reads source 0.
const MAPS: [(usize, usize, Neighbour); 4] = [
    (37, 37, |site, point| (site * [1, 1, 5][point] + 18 * point) % 37),
    (37, 37, |site, point| (site + point).clamp(1, 37) - 1),
    (17, 41, |site, point| 2 * site + point),
    (2100, 9, |site, point| site * point % 9),
];

fn map(
    sites: usize,
    sources: usize,
    neighbour: Neighbour,
    context: &Context,
) -> Result<Arc<NeighbourMap>> {
    let fill = |site, found: &mut [usize]| {
        found.copy_from_slice(&[0, 1, 2].map(|point| neighbour(site, point)))
    };
    NeighbourMap::new(sites, sources, 3, context, fill).map(Arc::new)
}

fn triples(elements: &[C32], context: &Context) -> Result<LatticeArray<C32>> {
    array(Layout::aosoa::<Triple>(elements.len() / 3), elements, context)
}

/// The row, column and point of each entry of a map's matrix on triples.
fn entries(sites: usize, neighbour: Neighbour) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..3 * sites).flat_map(move |row| {
        [0, 1, 2].map(|point| (row, 3 * neighbour(row / 3, point) + row % 3, point))
    })
}

#[test]
fn transposes_and_adjoints_are_right_for_any_map() {
    on_every_context(|context| {
        let (stencil, weights, alpha) =
            (context.interface().stencil, random::<C32>(3, 1), C32::new(0.5, -1.0));
        for (sites, sources, neighbour) in MAPS {
            let w = Weights::<Triple>::new(
                map(sites, sources, neighbour, context)?,
                &weights,
                context,
            )?;
            let (xs, ys) = (random::<C32>(3 * sites, 2), random::<C32>(3 * sources, 3));
            let x = triples(&xs, context)?;
            for (routine, conjugates, beta) in [
                (stencil.transpose(), false, C32::ZERO),
                (stencil.adjoint(), true, C32::new(2.0, 1.0)),
            ] {
                let mut y = triples(
                    &if conjugates { ys.clone() } else { vec![poison(); ys.len()] },
                    context,
                )?;
                routine.call(alpha, &w, &x.read(context)?, beta, &mut y.write(context)?)?;
                let mut terms = Vec::from_iter(ys.iter().map(|y| vec![beta.widen() * y.widen()]));
                for (row, column, point) in entries(sites, neighbour) {
                    let weight = if conjugates { weights[point].conj() } else { weights[point] };
                    terms[column].push(alpha.widen() * weight.widen() * xs[row].widen());
                }
                y.to_vec()?.into_iter().zip(terms).for_each(|(y, terms)| assert_sum(y, terms));

                let mut short = triples(&ys[3..], context)?;
                let refused =
                    routine.call(alpha, &w, &x.read(context)?, beta, &mut short.write(context)?);
                assert_refused(refused, &[&sources.to_string(), &(sources - 1).to_string()]);
                assert_eq!(short.to_vec()?, ys[3..]);
            }

            let matrix = w.to_csr(context)?;
            assert_eq!((matrix.rows(), matrix.columns()), (3 * sites, 3 * sources));
            assert!(matrix.offsets().to_vec()?.into_iter().eq((0..=9 * sites as u32).step_by(3)));
            let found = matrix.indexes().to_vec()?.into_iter().zip(matrix.values().to_vec()?);
            assert!(found.eq(
                entries(sites, neighbour).map(|(_, column, point)| (column as u32, weights[point]))
            ));
        }
        Ok(())
    });
}

#[test]
fn shifts_and_laplacians_follow_the_map() {
    on_every_context(|context| {
        let stencil = context.interface().stencil;
        for (sites, sources, neighbour) in MAPS {
            let adjacency = Adjacency::<Triple>::new(map(sites, sources, neighbour, context)?);
            let xs = random::<C32>(3 * sources, 4);
            let (x, mut y) =
                (triples(&xs, context)?, triples(&vec![poison(); 3 * sites], context)?);
            let x = x.read(context)?;
            stencil.shift::<Triple>().call(&adjacency, 2, &x, &mut y.write_only(context)?)?;
            let refused =
                stencil.shift::<Triple>().call(&adjacency, 3, &x, &mut y.write_only(context)?);
            assert_refused(refused, &["no point 3"]);
            let last = entries(sites, neighbour).filter(|&(_, _, point)| point == 2);
            assert_eq!(y.to_vec()?, Vec::from_iter(last.map(|(_, column, _)| xs[column])));

            let outcome =
                stencil.laplacian::<Triple>().call(&adjacency, &x, &mut y.write_only(context)?);
            if sites == sources {
                let mut expected = Vec::from_iter(xs.iter().map(|x| -3.0 * x.widen()));
                entries(sites, neighbour)
                    .for_each(|(row, column, _)| expected[row] += xs[column].widen());
                assert_close(&outcome.and_then(|()| y.to_vec())?, expected, 16.0);
            } else {
                assert_refused(outcome, &[&sites.to_string(), &sources.to_string()]);
            }
        }
        Ok(())
    });
}

fn check_faces<T: Scalar>(layout: Layout, context: &Context) -> Result<()> {
    let (stencil, sites, elements) =
        (context.interface().stencil, layout.sites(), layout.elements());
    let mut list = Vec::from_iter(0..sites);
    fastrand::Rng::with_seed(5).shuffle(&mut list);
    list.truncate(sites * 2 / 3);
    let (face, mut values) = (Face::new(&list, sites, context)?, random::<T>(sites * elements, 6));
    let positions =
        Vec::from_iter(list.iter().flat_map(|site| site * elements..(site + 1) * elements));

    let mut x = array(layout, &values, context)?;
    let mut buffer = LatticeArray::from_slice(&vec![poison::<T>(); positions.len()], context)?;
    stencil.pack().call(&face, &x.read(context)?, &mut buffer.write_only(context)?)?;
    assert_eq!(
        buffer.to_vec()?,
        Vec::from_iter(positions.iter().map(|&position| values[position]))
    );

    for (combiner, seed) in [(Combiner::Replace, 7), (Combiner::Add, 8)] {
        let received = random::<T>(positions.len(), seed);
        let buffer = LatticeArray::from_slice(&received, context)?;
        stencil.unpack().call(combiner, &face, &buffer.read(context)?, &mut x.write(context)?)?;
        for (&position, new) in positions.iter().zip(received) {
            values[position] = if combiner == Combiner::Add { values[position] + new } else { new };
        }
        assert_eq!(x.to_vec()?, values);
    }
    Ok(())
}

#[test]
fn faces_go_to_and_from_buffers() {
    on_every_context(|context| {
        for layout in layouts() {
            check_faces::<C32>(layout, context)?;
        }
        check_faces::<f64>(Layout::Aosoa { sites: 1001, elements: 3 }, context)?;

        let (stencil, values) = (context.interface().stencil, random::<C32>(15, 9));
        assert_refused(Face::new(&[1, 5], 5, context), &["site 5", "position 1"]);
        let (mut x, mut buffer) = (triples(&values, context)?, LatticeArray::zeros(9, context)?);
        let repeating = Face::new(&[4, 0, 4], 5, context)?;
        stencil.pack().call(&repeating, &x.read(context)?, &mut buffer.write_only(context)?)?;
        assert_eq!(buffer.to_vec()?, [&values[12..], &values[..3], &values[12..]].concat());
        for (face, words) in [
            (repeating, "repeats site 4"),
            (Face::new(&[0, 1, 5], 6, context)?, "6 sites"),
            (Face::new(&[0, 1, 2, 3], 5, context)?, "a buffer for 4 sites"),
        ] {
            let (buffer, mut x) = (buffer.read(context)?, x.write(context)?);
            assert_refused(stencil.unpack().call(Combiner::Add, &face, &buffer, &mut x), &[words]);
        }
        assert_eq!(x.to_vec()?, values);
        Ok(())
    });
}

#[test]
fn an_operator_agrees_with_its_matrix_transpose_and_adjoint() {
    on_every_context(|context| {
        // The first two points reach the same site.
        let (lattice, weights) = (Lattice::new([2, 7], ALONE)?, random::<C32>(3, 10));
        let stencil = LatticeStencil::new([[1, 2], [-1, -5], [isize::MIN, -1]]);
        let w = StencilOperator::<Triple, 2>::new(&lattice, &stencil, &weights, context)?;
        let (matrix, xs) = (w.to_matrix()?, random::<Triple>(14, 11));
        assert_eq!((matrix.rows(), matrix.entries()), (42, 84));
        let (x, xs) = (field(&lattice, &xs, context)?, widen(&xs));
        for (operator, transposes, conjugates) in
            [(w.transpose()?, true, false), (w.adjoint()?, true, true), (w, false, false)]
        {
            let (mut y, mut expected) = (poisoned(&lattice, context)?, vec![C64::ZERO; 42]);
            operator.apply(&x, &mut y)?;
            for (row, column, value) in matrix.triplets()? {
                let (row, column) = if transposes { (column, row) } else { (row, column) };
                expected[row as usize] +=
                    if conjugates { value.conj() } else { value }.widen() * xs[column as usize];
            }
            assert_close(&y.to_vec()?, expected, 32.0);
        }
        Ok(())
    });
}
