//! What the fuzz targets share with the parsers' tests. The two modules are links, which a package follows.

#![allow(dead_code)]

mod parser;
mod samples;

use std::path::PathBuf;
use std::sync::LazyLock;

use relama_io::Format;

static FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::temp_dir().join(format!("relama-fuzz-{}", std::process::id())));

/// Puts samples into the corpus, which is the first argument that is not an option.
pub fn seed(format: Format) {
    std::fs::create_dir_all(&*FOLDER).unwrap();
    let corpus = std::env::args().skip(1).find(|word| !word.starts_with('-')).map(PathBuf::from);
    for (corpus, seed) in corpus.iter().filter(|corpus| corpus.is_dir()).cycle().zip(0..24) {
        let bytes = samples::sample(format, seed).bytes;
        std::fs::write(corpus.join(format!("sample-{seed}")), bytes).unwrap();
    }
}

/// A finding is a panic, a hang or a large allocation.
pub fn check(format: Format, bytes: &[u8]) {
    let _ = parser::read(format, bytes, &FOLDER);
}
