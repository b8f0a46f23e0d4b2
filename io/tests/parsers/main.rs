//! Seeded round trips, truncations and corruptions, for every parser.

mod parser;
mod quirks;
mod samples;
mod written;

use std::path::Path;

use fastrand::Rng;
use relama_interface::Result;
use relama_io::Format;

use parser::{PARSERS, read};
use samples::{Sample, sample};

/// In memory where that can be had, since these tests write many files.
fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

fn for_each_sample(seeds: u64, check: impl Fn(Format, u64, Sample, &Path)) {
    let folder = folder();
    for (format, seed) in
        PARSERS.into_iter().flat_map(|format| (0..seeds).map(move |seed| (format, seed)))
    {
        check(format, seed, sample(format, seed), folder.path());
    }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &[&str]) {
    let Err(error) = outcome else { panic!("no error, where one should mention {words:?}") };
    assert!(
        words.iter().all(|word| error.to_string().contains(word)),
        "`{error}` should mention {words:?}"
    );
}

#[test]
fn every_sample_gives_its_numbers() {
    for_each_sample(60, |format, seed, Sample { bytes, numbers, .. }, folder| {
        let found =
            read(format, &bytes, folder).unwrap_or_else(|error| panic!("{format} {seed}: {error}"));
        assert_eq!(found, numbers, "{format} {seed}");
    });
}

#[test]
fn a_truncated_file_is_refused() {
    for_each_sample(6, |format, seed, Sample { bytes, whole_at, .. }, folder| {
        for len in
            (0..bytes.len()).step_by(1 + bytes.len() / 2000).filter(|len| !whole_at.contains(len))
        {
            assert!(read(format, &bytes[..len], folder).is_err(), "{format} {seed}, cut to {len}");
        }
    });
}

#[test]
fn a_corrupted_file_is_refused_or_stays_within_its_sizes() {
    for_each_sample(12, |format, seed, Sample { bytes, .. }, folder| {
        let mut rng = Rng::with_seed(seed);
        for _ in 0..150 {
            let mut bytes = bytes.clone();
            let at = rng.usize(..bytes.len().min(1000));
            let run = [&[rng.u8(..)][..], &[0; 4], &[0xff; 8], &[0x7f; 4], b"9999999999999999999"]
                [rng.usize(..5)]
            .to_vec();
            let replaced = if rng.bool() { run.len() } else { 1 };
            bytes.splice(at..bytes.len().min(at + replaced), run);
            let _ = read(format, &bytes, folder);
        }
    });
}

#[test]
fn any_flipped_bit_of_the_data_fails_its_checksum() {
    for_each_sample(4, |format, _, Sample { bytes, whole_at, .. }, folder| {
        if [Format::Scidac, Format::Nersc, Format::Milc].contains(&format) {
            let end = whole_at.first().copied().unwrap_or(bytes.len());
            for bit in 8 * (end - 64)..8 * end {
                let mut bytes = bytes.clone();
                bytes[bit / 8] ^= 1 << (bit % 8);
                assert_refused(read(format, &bytes, folder), &["checksum mismatch"]);
            }
        }
    });
}
