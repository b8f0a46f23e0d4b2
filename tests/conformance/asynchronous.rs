//! Prefetches and tokens, in any order.

use relama::Result;
use relama::prelude::*;

use crate::harness::{ALONE, devices, on_every_context};
use crate::shelf::{shelf, transfers};

/// What an array should be: its values, its valid copies, and each context's transfers. Context 0
/// is the host.
struct Model {
    values: Vec<i64>,
    valid: [bool; 3],
    transfers: [(u64, u64); 3],
}

impl Model {
    /// `source` is the device that a download comes from.
    fn fetch(&mut self, target: usize, source: usize) {
        let count = u64::from(!self.values.is_empty());
        if !self.valid[target] && !self.valid[0] {
            (self.valid[0], self.transfers[source].1) = (true, self.transfers[source].1 + count);
        }
        if !self.valid[target] {
            (self.valid[target], self.transfers[target].0) =
                (true, self.transfers[target].0 + count);
        }
    }

    fn write(&mut self, target: usize) {
        self.valid = std::array::from_fn(|context| context == target);
    }
}

fn random_walk(contexts: &[Context; 3], seed: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut array = LatticeArray::<i64>::zeros(5, &contexts[0])?;
    let mut model = Model {
        values: vec![0; 5],
        valid: [true, false, false],
        transfers: contexts.each_ref().map(transfers),
    };
    let index_of =
        |context: &Context| contexts.iter().position(|other| other == context).unwrap_or(0);
    // Where a context's routines run: the shelf's fall back to the host.
    let worker = |context: &Context| index_of(context.interface().utils.fill::<i64>().context());
    let mut tokens = Vec::new();

    for step in 0..150 {
        let (target, source, value) =
            (rng.usize(..3), index_of(&array.valid_context()), rng.i64(..));
        let (context, interface) = (&contexts[target], contexts[target].interface());
        match rng.u32(..8) {
            0 => array.read(context).map(|_| model.fetch(target, source))?,
            1 | 2 => {
                tokens.push(array.prefetch(context)?);
                model.fetch(target, source);
            }
            3 => {
                array.write(context)?;
                model.fetch(target, source);
                model.write(target);
            }
            4 => {
                let scal = interface.blas1.scal();
                scal.call(value | 1, &mut scal.write(&mut array)?)?;
                model.fetch(worker(context), source);
                model.write(worker(context));
                model.values.iter_mut().for_each(|old| *old = old.wrapping_mul(value | 1));
            }
            5 => {
                let fill = interface.utils.fill();
                fill.call(value, &mut fill.write_only(&mut array)?)?;
                model.write(worker(context));
                model.values.fill(value);
            }
            6 => {
                // The largest is worth pinning.
                let len = [0, 1, 9, 1000, 70_000][rng.usize(..5)];
                array.resize(len)?;
                if len != model.values.len() {
                    model.fetch(worker(&contexts[source]), source);
                    model.write(worker(&contexts[source]));
                    model.values.resize(len, 0);
                }
            }
            _ => {
                assert!(array.as_slice()? == model.values, "seed {seed}, step {step}");
                array
                    .as_mut_slice()?
                    .iter_mut()
                    .zip(&mut model.values)
                    .step_by(3)
                    .for_each(|(a, b)| (*a, *b) = (value, value));
                model.fetch(0, source);
                model.write(0);
            }
        }
        if rng.bool() && !tokens.is_empty() {
            let token = tokens.swap_remove(rng.usize(..tokens.len()));
            assert!(rng.bool() || token.wait().and(token.is_done())?);
        }
        assert_eq!(
            contexts.each_ref().map(|context| array.is_valid(context)),
            model.valid,
            "seed {seed}, step {step}"
        );
        assert_eq!(contexts.each_ref().map(transfers), model.transfers, "seed {seed}, step {step}");
    }
    assert!(array.into_vec()? == model.values, "seed {seed}");
    Ok(())
}

#[test]
fn random_accesses_over_three_contexts_match_a_vec() -> Result<()> {
    let devices = Vec::from_iter(devices().into_iter().chain([shelf(), shelf()]));
    for pair in devices.windows(2) {
        let contexts = [Context::host()?, pair[0].clone(), pair[1].clone()];
        (0..12).try_for_each(|seed| random_walk(&contexts, seed))?;
    }
    Ok(())
}

#[test]
fn work_under_way_survives_dropped_and_forgotten_owners() {
    on_every_context(|context| {
        let distribution = Distribution::block(1 << 20, ALONE)?;
        for round in 0..8 {
            let mut x = Vector::<f32>::zeros(&distribution, context)?;
            x.fill(7.0)?;
            let tokens = (context.token()?, x.array().prefetch(context.host_context())?);
            match round % 4 {
                0 => drop((x, tokens)),
                1 => drop((tokens, x)),
                2 => std::mem::forget(tokens),
                _ => std::mem::forget((x, tokens)),
            }
            let fresh = Vector::<f32>::zeros(&distribution, context)?;
            assert!(fresh.local()?.iter().all(|&value| value == 0.0) && fresh.norm_max()? == 0.0);
        }
        Ok(())
    });
}

#[test]
fn kernels_and_prefetches_keep_their_order() {
    on_every_context(|context| {
        let (host, distribution) = (context.host_context(), Distribution::block(1 << 21, ALONE)?);
        let (mut x, mut y) =
            (Vector::<f64>::zeros(&distribution, context)?, Vector::zeros(&distribution, context)?);
        for round in 1..6 {
            x.local_mut()?.fill(f64::from(round));
            x.array().prefetch(context)?;
            y.update(|y| y + &x)?;
            let (kernels, download) = (context.token()?, y.array().prefetch(host)?);
            download.wait()?;
            assert!(kernels.is_done()?);
            assert!(y.local()?.iter().all(|&sum| sum == f64::from(round * (round + 1) / 2)));
        }
        Ok(())
    });
}

#[test]
fn a_batch_keeps_the_order_and_the_arguments_of_its_kernels() {
    on_every_context(|context| {
        let (blas, mut expected) = (context.interface().blas1, [1.0_f64; 2]);
        let mut arrays =
            [0, 1].map(|_| LatticeArray::from_slice(&[1.0_f64; 3000], context).unwrap());
        let (scal, axpy) = (blas.scal(), blas.axpy());
        // The same kernels recur with other numbers and arrays, and the host looks in between.
        context.batch(|| {
            for step in 0..400 {
                let ([x, y], factor) = (&mut arrays, f64::from(step % 7 + 1) / 8.0);
                scal.call(factor, &mut scal.write(y)?)?;
                axpy.call(0.5, &axpy.read(x)?, &mut axpy.write(y)?)?;
                expected[1] = factor * expected[1] + 0.5 * expected[0];
                if step % 150 == 149 {
                    assert_eq!(y.to_vec()?, [expected[1]; 3000]);
                }
                if step % 5 != 0 {
                    arrays.swap(0, 1);
                    expected.swap(0, 1);
                }
            }
            Ok(())
        })?;
        assert_eq!([arrays[0].to_vec()?, arrays[1].to_vec()?], expected.map(|value| [value; 3000]));
        Ok(())
    });
}
