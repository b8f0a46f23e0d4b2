//! Even and odd sites, against coordinate arithmetic.

use relama::prelude::*;
use relama::{HalfField, LatticeSites};

use crate::harness::{assert_refused, new_lattice, on_every_context, world};
use crate::reference::*;

type Pair = SiteVector<f64, 2>;

#[derive(Clone, PartialEq, Eq)]
struct Difference;

impl Kernel for Difference {
    type Parameters = (Out<Pair>, Around<Pair>);

    fn site<L: Lanes>(&self, s: &Site<L>, (out, f): &Self::Parameters) {
        s.set(out, s.neighbour(f, 0) - s.neighbour(f, 1));
    }
}

#[test]
fn halves_are_taken_read_and_put_back() {
    on_every_context(|context| {
        // On several ranks some boxes have odd sides and odd volumes.
        let lattice = new_lattice([6, 14])?.with_border(Y, Border::Antiperiodic)?;
        let values = random::<Pair>(84, 1);
        let (whole, mut joined) =
            (field(&lattice, &values, context)?, poisoned(&lattice, context)?);
        let stencil = LatticeStencil::new([[1, 0], [2, -3]]);
        for parity in [Parity::Even, Parity::Odd] {
            let sites = lattice.sublattice(parity)?;
            let own = || (0..84).map(|k| [k % 6, k / 6]).filter(|&x| Parity::of(x) == parity);
            let at = |x, offset| {
                let (there, factor) = lattice.neighbour(x, offset);
                values[there[0] + 6 * there[1]] * factor.re
            };
            let half = whole.half(parity)?;
            assert_eq!(half.to_vec()?, Vec::from_iter(own().map(|x| at(x, [0, 0]))));
            let made = HalfField::from_sites(&sites, context, |site| {
                at(sites.site_coordinates(site), [0, 0])
            })?;
            assert_eq!(made.to_vec()?, half.to_vec()?);
            joined.set_half(&half)?;

            let expected = Vec::from_iter(own().map(|x| at(x, [1, 0]) - at(x, [2, -3])));
            let (other, mut out) = (whole.half(!parity)?, half.zeros_like()?);
            Difference.launch((&mut out, other.around_from(&sites, &stencil)?))?;
            assert_eq!(out.to_vec()?, expected);
            out.fill(0.0)?;
            Difference.launch((&mut out, whole.around_from(&sites, &stencil)?))?;
            assert_eq!(out.to_vec()?, expected);
            assert_refused(half.around_from(&sites, &stencil), &["[1, 0]", "does not lead"]);
            assert_refused(out.assign(&other), &["even sites", "odd sites"]);
        }
        assert_eq!(joined.to_vec()?, values);

        assert_refused(new_lattice([4, 3])?.sublattice(Parity::Even), &["even extents"]);
        if world().size() > 1 {
            assert_refused(new_lattice([2])?.sublattice(Parity::Odd), &["single site"]);
        }
        Ok(())
    });
}
