//! Matrix Market files, through the public interface.

mod corpus;
mod output;
mod properties;
mod quirks;
mod refusals;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use relama_interface::{Complex, Error, Result, Scalar};
use relama_io::matrix_market::Reader;
use tempfile::NamedTempFile;

type C64 = Complex<f64>;

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

/// A file's text, given the words of its banner after `matrix`, and what follows.
fn matrix(text: &str) -> String {
    format!("%%MatrixMarket matrix {text}")
}

fn entries<T: Scalar>(bytes: impl AsRef<[u8]>) -> Result<Vec<(u64, u64, T)>> {
    Reader::open(file(bytes).path())?.read_entries()
}

fn vector<T: Scalar>(bytes: impl AsRef<[u8]>) -> Result<Vec<T>> {
    Reader::open(file(bytes).path())?.read_vector()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, at: u64, words: &str) {
    match result.err() {
        Some(Error::Parse { line, cause, .. }) if line == at && cause.contains(words) => {}
        other => panic!("expected {words:?} on line {at}, found {other:?}"),
    }
}
