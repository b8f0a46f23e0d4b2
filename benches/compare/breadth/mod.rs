//! Every routine at several sizes, real and complex, ranked by its distance from its limit.
//!
//! `--only=WORD,…` keeps to some families, passes or types, as in `--only=arrays,large,real`.

mod arrays;
mod dense;
mod fields;
mod indexes;
mod sheet;
mod sparse;
mod tool;
mod vectors;

use relama::gauge::Link;
use relama::prelude::*;
use relama::{HostOptions, Isa};

use crate::Result;
use sheet::{PASSES, Pass, Sheet};

/// Times its routines on about so many bytes an array.
type Family = fn(&mut Sheet, usize) -> Result;
type Call<'a, S> = &'a dyn Fn(&mut S) -> relama::Result<()>;
type C = Complex<f64>;

/// Each family for real numbers, and for complex ones.
const FAMILIES: [(&str, &[Family]); 7] = [
    ("arrays", &[arrays::run::<f64>, arrays::run::<C>]),
    ("indexes", &[indexes::run::<f64>, indexes::run::<C>]),
    ("vectors", &[vectors::run::<f64>, vectors::run::<C>]),
    ("fields", &[fields::run::<f64>, fields::run::<Link<f64, 3>>]),
    ("dense", &[dense::run::<f64>, dense::run::<C>]),
    ("sparse", &[sparse::run::<f64>, sparse::run::<C>]),
    ("tool", &[tool::run]),
];
const TYPES: [&str; 2] = ["real", "complex"];

pub fn run(context: &Context, _: &Communicator) -> Result {
    let only = std::env::args().find_map(|word| Some(word.strip_prefix("--only=")?.to_owned()));
    let only = Vec::from_iter(only.iter().flat_map(|words| words.split(',')));
    let lists = [&FAMILIES.map(|(name, _)| name)[..], &PASSES.map(|(name, _)| name), &TYPES];
    if let Some(word) = only.iter().find(|word| !lists.concat().contains(word)) {
        return Err(format!("`{word}` is none of {lists:?}").into());
    }
    let is_wanted = |name: &str| {
        let mut own = lists.iter().filter(|list| list.contains(&name)).copied().flatten();
        only.contains(&name) || !own.any(|other| only.contains(other))
    };

    let large = if context.is_host() { 64 << 20 } else { 320 << 20 };
    let narrower = Isa::available().into_iter().skip(1).find(|isa| isa.name() == "avx2");
    let mut sheet = Sheet::new(context);
    for (_, pass) in PASSES.into_iter().filter(|(name, _)| is_wanted(name)) {
        let (bytes, context) = match (pass, narrower) {
            (Pass::Tiny, _) => (256, context.clone()),
            (Pass::Cached, _) => (128 << 10, context.clone()),
            (Pass::Large, _) => (large, context.clone()),
            (Pass::Tenfold, _) if context.is_host() => (10 * large, context.clone()),
            (Pass::Avx2, Some(isa)) if context.is_host() => {
                (large, HostOptions { isa, ..HostOptions::from_environment()? }.open()?)
            }
            _ => continue,
        };
        (sheet.pass, sheet.context) = (pass, context);
        for (_, family) in FAMILIES.into_iter().filter(|(name, _)| is_wanted(name)) {
            for (run, kind) in family.iter().zip(TYPES).filter(|(_, kind)| is_wanted(kind)) {
                sheet.kind = kind;
                if pass != Pass::Tenfold || kind == "real" {
                    run(&mut sheet, bytes)?;
                }
            }
        }
    }
    sheet.print(context)
}

/// The first prime number of `T`s that has so many bytes.
fn prime_len<T>(bytes: usize) -> usize {
    let is_prime = |n: &usize| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    ((bytes / size_of::<T>()).max(2)..).find(is_prime).unwrap_or_default()
}

/// A number with parts in [−1, 1).
fn number<T: Scalar>(seed: u64, index: usize) -> T {
    let part = |part| crate::timing::random(seed, 2 * index as u64 + part);
    T::narrow(Complex::new(part(0), if T::IS_COMPLEX { part(1) } else { 0.0 }))
}

fn array<T: relama::Element>(
    len: usize,
    context: &Context,
    element: impl Fn(usize) -> T + Sync,
) -> Result<LatticeArray<T>> {
    let mut array = LatticeArray::zeros(len, context.host_context())?;
    array.host_sites_mut()?.for_each(|index, value| *value = element(index));
    array.read(context)?;
    Ok(array)
}

/// Whether two numbers agree but for the rounding of a long sum.
fn close<T: Scalar>(found: T, expected: C) -> bool {
    (found.widen() - expected).norm() <= 1e-9 * (1.0 + expected.norm())
}

/// Whether something holds at the last index below `len`, and at a hundred spread over the others.
fn sampled(len: usize, holds: impl Fn(usize) -> bool) -> bool {
    (0..len).rev().step_by((len / 100) | 1).all(holds)
}

/// Whether a plain array has the expected elements.
fn has<T: Scalar>(array: &LatticeArray<T>, expected: impl Fn(usize) -> C) -> relama::Result<bool> {
    let found = array.as_slice()?;
    Ok(sampled(found.len(), |i| close(found[i], expected(i))))
}
