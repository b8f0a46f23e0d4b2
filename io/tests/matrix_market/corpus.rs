//! Files that other programs wrote, against the values in their manifests.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;
use std::{env, fs, io};

use super::*;

#[test]
fn every_file_gives_its_values_or_its_refusal() {
    let Some(root) = env::var_os("RELAMA_TEST_DATA") else {
        // Unlike `eprintln!`, this is not captured.
        let note = b"skipped: the Matrix Market corpus, as RELAMA_TEST_DATA is not set\n";
        return io::stderr().write_all(note).unwrap();
    };
    for folder in ["matrices", "mm-edge"] {
        // Tests run in the crate's folder, and a relative path is meant from the workspace's.
        let folder = Path::new("..").join(&root).join(folder);
        let manifest = fs::read_to_string(folder.join("manifest.tsv")).unwrap();
        let (names, rows) = manifest.split_once('\n').unwrap();
        let mut checked = 0;
        for row in rows.lines() {
            let row: HashMap<_, _> = names.split('\t').zip(row.split('\t')).collect();
            if row["file"].ends_with(".mtx") || row["file"].ends_with(".mm") {
                check(&folder.join(row["file"]), &row);
                checked += 1;
            }
        }
        assert!(checked > 0, "no files in {folder:?}");
    }
}

fn check(path: &Path, row: &HashMap<&str, &str>) {
    let read =
        Reader::open(path).and_then(|r| Ok((r.rows(), r.columns(), r.read_entries::<C64>()?)));
    if row.get("expect") == Some(&"reject") {
        return assert!(matches!(read, Err(Error::Parse { .. })), "{path:?}: {read:?}");
    }
    let (rows, columns, entries) = read.unwrap();
    let mut merged = BTreeMap::<_, C64>::new();
    for &(i, j, value) in &entries {
        *merged.entry((i, j)).or_default() += value;
    }
    let mut product = vec![C64::default(); rows as usize];
    for (&(i, j), value) in &merged {
        product[i as usize] += value * (1 + j % 7) as f64;
    }
    let norm = |values: Vec<C64>| values.iter().map(C64::norm_sqr).sum::<f64>().sqrt();
    let (sum, sum_scale) = (product.iter().sum::<C64>(), product.iter().map(|y| y.norm()).sum());
    let (frobenius, norm_ax) = (norm(merged.values().copied().collect()), norm(product));
    for (name, found, scale) in [
        ("rows", rows as f64, 0.0),
        ("cols", columns as f64, 0.0),
        ("entries", entries.len() as f64, 0.0),
        ("entries_merged", merged.len() as f64, 0.0),
        ("nonzeros", merged.values().filter(|&&v| v != C64::ZERO).count() as f64, 0.0),
        ("frobenius", frobenius, frobenius),
        ("norm_Ax", norm_ax, norm_ax),
        ("sum_Ax_re", sum.re, sum_scale),
        ("sum_Ax_im", sum.im, sum_scale),
    ] {
        let expected: f64 = row[name].parse().unwrap();
        let same = found == expected || found.is_nan() && expected.is_nan();
        let close = scale.is_finite() && (found - expected).abs() <= 1e-12 * scale;
        assert!(same || close, "{path:?}: {name} is {found}, not {expected}");
    }
}
