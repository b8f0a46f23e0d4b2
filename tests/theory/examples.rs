//! The examples, from their arguments to their rows.
#![allow(dead_code, clippy::duplicate_mod)]

#[path = "../../examples/gradient_flow.rs"]
mod gradient_flow;
#[path = "../../examples/pion_correlator.rs"]
mod pion_correlator;
#[path = "../../examples/staggered.rs"]
mod staggered;

use relama::prelude::*;

use crate::harness::output;
use crate::physics::{assert_published, folder};

fn best() -> Context {
    Context::best().unwrap()
}

fn rows(text: &str) -> Vec<Vec<f64>> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split(' ').map(|word| word.parse().unwrap()).collect()).collect()
}

/// From `wilson_flow/test/wilson_flow.symanzik.2.sample-out` in MILC's code.
#[test]
fn gradient_flow_gives_the_symanzik_flow_of_milc() {
    let Some(folder) = folder() else { return };
    let options = "--action symanzik --step 0.0625 --steps 8";
    let rows =
        rows(&output(gradient_flow::run, &best(), options, Some(folder.join("milc_l4448.milc"))));
    assert_eq!((rows.len(), rows[0][0], rows[8].len()), (9, 0.0, 4));
    for (found, published) in rows[8].iter().zip([0.5, 0.117393048, 0.0927491431, 0.00433488467]) {
        assert!((found / published - 1.0).abs() < 1e-5, "{found}, not {published}");
    }
}

#[test]
fn pion_correlator_gives_that_of_chroma() {
    let Some(folder) = folder() else { return };
    let options = "--kappa 0.115 --anisotropy 0.385551948 --clover 0.369318182 --temporal-clover 1.07 --smearing-steps 5";
    let text =
        output(pion_correlator::run, &best(), options, Some(folder.join("chroma_weak_4448.ildg")));
    assert_published("prec_clover", &Vec::from_iter(rows(&text).iter().map(|row| row[1])));
}

#[test]
fn staggered_quarks_keep_their_ward_identity() {
    let text = output(staggered::run, &best(), "--mass 0.3", None);
    assert_eq!(
        (text.matches("Ward ratio 1.0000000\n").count(), rows(&text).len()),
        (3, 4),
        "{text}"
    );
}
