//! Random fields, against a plain Philox that gives the published test vectors.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use relama::HalfField;
use relama::prelude::*;

use crate::harness::{new_lattice, on_every_context, world};
use crate::reference::*;

fn philox(mut c: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let (a, b) = (0xd251_1f53 * u64::from(c[0]), 0xcd9e_8d57 * u64::from(c[2]));
        c = [
            (b >> 32) as u32 ^ c[1] ^ key[0],
            b as u32,
            (a >> 32) as u32 ^ c[3] ^ key[1],
            a as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    c
}

/// The two fractions of each element of a draw from the seed 1, with this many bits.
fn fractions(sites: u32, elements: u32, draw: u32, bits: u32) -> impl Iterator<Item = [f64; 2]> {
    (0..sites * elements).map(move |k| {
        let [a, b, c, d] = philox([k / elements, 0, k % elements, draw], [1, 0]).map(u64::from);
        [a << 32 | b, c << 32 | d].map(|word| (word >> (64 - bits)) as f64 / (1_u64 << bits) as f64)
    })
}

#[test]
fn the_same_numbers_come_on_every_context_and_grid() {
    assert_eq!(philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    assert_eq!(philox([!0; 4], [!0; 2]), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
    on_every_context(|context| {
        let (lattice, mut random) = (new_lattice([4, 4, 4, 8])?, Random::new(1));
        let mut f = poisoned::<SiteVector<C64, 3>, 4>(&lattice, context)?;
        let sign = |u: f64| if u < 0.5 { 1.0 } else { -1.0 };
        random.uniform(&mut f)?;
        assert_close(&f.to_vec()?, fractions(512, 3, 0, 53).map(|[u, v]| C64::new(u, v)), 0.0);
        random.z2(&mut f)?;
        assert_close(&f.to_vec()?, fractions(512, 3, 1, 53).map(|[u, _]| sign(u).into()), 0.0);
        random.z2_z2(&mut f)?;
        let corner = |[u, v]: [f64; 2]| C64::new(sign(u), sign(v)) * FRAC_1_SQRT_2;
        assert_close(&f.to_vec()?, fractions(512, 3, 2, 53).map(corner), 0.0);
        random.gaussian(&mut f)?;
        let normal = |[u, v]: [f64; 2]| C64::from_polar((-(1.0 - u).ln()).sqrt(), TAU * (v - 0.5));
        assert_close(&f.to_vec()?, fractions(512, 3, 3, 53).map(normal), 4.0);
        assert!((f.norm()?.powi(2) / 1536.0 - 1.0).abs() < 0.1);

        let mut odd = HalfField::<C64, 4>::zeros(&lattice.sublattice(Parity::Odd)?, context)?;
        Random::resume(1, 7).uniform(&mut odd)?;
        assert_close(&odd.to_vec()?, fractions(256, 1, 7, 53).map(|[u, v]| C64::new(u, v)), 0.0);

        let mut x = Vector::<f32>::zeros(&Distribution::cyclic(10_001, 3, world())?, context)?;
        Random::new(1).gaussian(&mut x)?;
        let real = |pair| C64::from(normal(pair).re * 2_f64.sqrt());
        assert_close(&x.to_vec()?, fractions(10_001, 1, 0, 24).map(real), 16.0);
        assert!((x.norm()?.powi(2) / 10_001.0 - 1.0).abs() < 0.05);
        Ok(())
    });
}
