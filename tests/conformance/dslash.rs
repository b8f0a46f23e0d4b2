//! The language's most demanding client: Wilson's hopping term, against dense γ matrices.

use relama::Result;
use relama::prelude::*;

use crate::harness::{new_lattice, on_every_context};
use crate::hopping::{Hopping, Links, Spinor};
use crate::lattice::displaced;
use crate::reference::*;

fn check<R: Real>(extents: [usize; 4], context: &Context) -> Result<()> {
    let (o, l, i) = (C64::ZERO, C64::ONE, C64::I);
    let gamma = [
        [[o, o, o, i], [o, o, i, o], [o, -i, o, o], [-i, o, o, o]],
        [[o, o, o, -l], [o, o, l, o], [o, l, o, o], [-l, o, o, o]],
        [[o, o, i, o], [o, o, o, -i], [-i, o, o, o], [o, i, o, o]],
        [[o, o, l, o], [o, o, o, l], [l, o, o, o], [o, l, o, o]],
    ];
    let (lattice, stencil) = (new_lattice(extents)?, LatticeStencil::nearest_neighbours());
    let (links, psi) = (
        random::<Links<R>>(lattice.volume() as usize, 1),
        random::<Spinor<R>>(lattice.volume() as usize, 2),
    );
    let mut out = poisoned::<Spinor<R>, 4>(&lattice, context)?;
    Hopping.launch((
        &mut out,
        &field(&lattice, &links, context)?,
        field(&lattice, &psi, context)?.around(&stencil),
    ))?;

    let expected = (0..12 * psi.len()).map(|index| {
        let (site, spin, colour, mut sum) = (index / 12, index / 3 % 4, index % 3, o);
        for (point, &offset) in stencil.offsets().iter().enumerate() {
            let (source, sign) =
                (psi[displaced(extents, site, offset)], if point < 4 { -1.0 } else { 1.0 });
            for (other, c) in (0..4).flat_map(|other| (0..3).map(move |c| (other, c))) {
                let projector = f64::from(spin == other) + sign * gamma[point % 4][spin][other];
                sum +=
                    projector * links[site][point][(colour, c)].widen() * source[other][c].widen();
            }
        }
        sum
    });
    assert_close(&out.to_vec()?, expected, 128.0);
    Ok(())
}

#[test]
fn the_hopping_term_matches_its_definition() {
    on_every_context(|context| {
        [[4, 4, 4, 8], [3, 5, 2, 7]].into_iter().try_for_each(|extents| {
            check::<f64>(extents, context).and(check::<f32>(extents, context))
        })
    });
}
