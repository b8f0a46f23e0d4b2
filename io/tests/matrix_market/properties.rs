//! Seeded round trips, truncations and corruptions.

use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use relama_io::matrix_market::{write_matrix, write_vector};

use super::*;

fn for_all<S: Strategy>(cases: u32, strategy: S, check: impl Fn(S::Value)) {
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        check(value);
        Ok(())
    });
    outcome.unwrap();
}

fn round_trip<T: Scalar>(values: impl Strategy<Value = T>) {
    // `Debug` tells all values apart, the zeros too, and prints every NaN alike.
    let print = |value: T| format!("{:?}", value.parts());
    let row = (0..u64::MAX, 0..64).prop_map(|(row, shift)| row >> shift);
    let list = vec((row, 0..9u64, values), 0..40);
    for_all(24, (list, select(&["a.mtx", "a.mtx.gz"])), |(list, name)| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        write_matrix(&path, u64::MAX, 9, list.iter().copied()).unwrap();
        assert_eq!(fs::read(&path).unwrap()[0] == 0x1f, name.ends_with(".gz"));
        let reader = Reader::open(&path).unwrap();
        let header = (reader.rows(), reader.columns(), reader.is_complex());
        assert_eq!(header, (u64::MAX, 9, T::IS_COMPLEX));
        let [found, expected] = [&reader.read_entries().unwrap(), &list]
            .map(|list| Vec::from_iter(list.iter().map(|&(i, j, value)| (i, j, print(value)))));
        assert_eq!(found, expected);

        let values = Vec::from_iter(list.iter().map(|entry| entry.2));
        write_vector(&path, &values).unwrap();
        let found = Reader::open(&path).unwrap().read_vector().unwrap();
        assert!(found.into_iter().map(print).eq(values.into_iter().map(print)));
    });
}

#[test]
fn every_value_reads_back_exactly() {
    use proptest::num::{f32::ANY as SINGLE, f64::ANY as DOUBLE};
    round_trip(SINGLE);
    round_trip(DOUBLE);
    round_trip((SINGLE, SINGLE).prop_map(|(re, im)| Complex::new(re, im)));
    round_trip((DOUBLE, DOUBLE).prop_map(|(re, im)| Complex::new(re, im)));
}

fn files() -> impl Strategy<Value = String> {
    let symmetry = select(&["general", "symmetric", "skew-symmetric", "hermitian"]);
    (symmetry, vec((5..20, 1..5, -1e3..1e3), 1..5)).prop_map(|(symmetry, list)| {
        let lines: String = list.iter().map(|(i, j, v)| format!("{i} {j} {v:e}\n")).collect();
        matrix(&format!("coordinate real {symmetry}\n% a\n20 20 {}\n{lines}", list.len()))
    })
}

#[test]
fn a_truncated_file_is_refused() {
    for_all(12, files(), |text| {
        entries::<f64>(&text).unwrap();
        // A cut inside the very last number leaves a valid file with no final line end.
        let last_number = text.rfind(' ').unwrap() + 1;
        let packed = gzip(&text);
        let plain = (0..=last_number).map(|length| &text.as_bytes()[..length]);
        for cut in plain.chain((0..packed.len()).map(|length| &packed[..length])) {
            let result = entries::<f64>(cut);
            assert!(matches!(result, Err(Error::Parse { .. })), "{}", cut.escape_ascii());
        }
    });
}

#[test]
fn a_corrupted_file_is_refused_or_stays_within_its_sizes() {
    let byte = prop_oneof![any::<u8>(), select(&b"0129 \n\r%-+.,eD"[..])];
    for_all(1000, (files(), vec((any::<Index>(), byte), 1..3)), |(text, changes)| {
        let mut bytes = text.into_bytes();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        let reader = Reader::open(file(bytes).path());
        match reader.and_then(|r| Ok((r.rows(), r.columns(), r.read_entries::<f32>()?))) {
            Ok((rows, columns, list)) => assert!(list.iter().all(|e| e.0 < rows && e.1 < columns)),
            Err(error) => assert!(matches!(error, Error::Parse { .. }), "{error}"),
        }
    });
}
