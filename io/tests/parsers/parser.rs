//! Any bytes through one parser. The fuzz targets use this too.

use std::path::Path;
use std::sync::LazyLock;

use relama_distribution::Communicator;
use relama_host::HostOptions;
use relama_interface::{Complex, Context, Error, Isa, Result};
use relama_io::lattice::{self, Sites};
use relama_io::{Format, matrix};

pub const ALONE: &Communicator = &Communicator::single();
pub static HOST: LazyLock<Context> =
    LazyLock::new(|| HostOptions { threads: 1, isa: Isa::best() }.open().unwrap());

/// The format that each parser is reached by.
pub const PARSERS: [Format; 9] = [
    Format::MatrixMarket,
    Format::Petsc,
    Format::Samg,
    Format::Lmf,
    Format::Npy,
    Format::Scidac,
    Format::Nersc,
    Format::Milc,
    Format::OpenQcd,
];

/// Everything that a file of this format holds, as numbers: each field's, or each entry's row,
/// column and two parts. SAMG's two files are joined by a `|`. It panics on what no file may cause.
pub fn read(format: Format, bytes: &[u8], folder: &Path) -> Result<Vec<f64>> {
    let path = folder.join("file");
    if format == Format::Samg {
        let mut parts = bytes.splitn(2, |&byte| byte == b'|');
        let (header, data) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        for (name, bytes) in [("file", header), ("file.amg", data), ("file.vec", data)] {
            std::fs::write(folder.join(name), bytes).unwrap();
        }
    } else {
        std::fs::write(&path, bytes).unwrap();
    }
    let outcome = match Format::of_file(&path) {
        Ok(found) if found != format => return Err(Error::invalid("it is of another format")),
        _ if format.is_lattice() => fields(&path),
        _ if format == Format::Npy => entries(&path).or(fields(&path)),
        _ => entries(&path),
    };
    // A refusal is about the content, and names the file.
    if let Err(error) = &outcome
        && !matches!(error, Error::TooLarge { .. })
    {
        assert!(!matches!(error, Error::Io { .. } | Error::OutOfMemory { .. }), "{error}");
        assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    }
    outcome
}

fn entries(path: &Path) -> Result<Vec<f64>> {
    let reader = matrix::Reader::open(path)?;
    let [rows, columns] = reader.shape();
    // A few bytes can stand for a vector of any length.
    let len = reader.vector_len().ok().filter(|&len| len < 1 << 16);
    let elements = len.map(|_| matrix::Reader::open(path)?.read_vector::<Complex<f64>>(ALONE));
    if let Some(Ok(elements)) = &elements {
        assert_eq!(Some(elements.len() as u64), len);
    }
    let entries: Vec<_> = match elements {
        Some(elements) if reader.is_vector() => {
            (0..).zip(elements?).map(|(row, value)| (row, 0, value)).collect()
        }
        _ => reader.read_entries::<Complex<f64>>(ALONE)?.iter().collect(),
    };
    assert!(entries.iter().all(|entry| entry.0 < rows && entry.1 < columns));
    Ok(entries
        .into_iter()
        .flat_map(|(row, column, z)| [row as f64, column as f64, z.re, z.im])
        .collect())
}

fn fields(path: &Path) -> Result<Vec<f64>> {
    let (mut file, mut all) = (lattice::Reader::open(path)?, Vec::new());
    for (index, field) in file.fields().to_vec().iter().enumerate() {
        let len = field.extents().iter().product::<usize>() * field.site.numbers();
        // Rebuilt rows at most double the numbers.
        assert!(len as u64 <= path.metadata().unwrap().len());
        let mut numbers = vec![0.0; len];
        for verifies in [false, true] {
            file.verifies = verifies;
            let sides = field.extents().iter().map(|&extent| 0..extent).collect();
            file.read(
                index,
                Sites { sides, numbers: &mut numbers, is_aosoa: false },
                ALONE,
                &HOST,
            )?;
        }
        all.extend(numbers);
    }
    Ok(all)
}
