//! `info`, `convert` and `generate`, run as users run them.

mod care;
#[path = "../common/mod.rs"]
mod common;

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use relama::prelude::*;
use relama::{GaugeField, ScidacWriter, UserXml, WriteOptions};
use serde_json::{Value, json};

use common::{folder_with, run, run_by};

/// [[4, 0], [−3, 0]] with a stored zero, after its duplicates are summed.
const MATRIX: &str = "2 2 5\n1 1 1\n1 1 3\n2 1 -3\n2 2 1\n2 2 -1\n";

#[track_caller]
fn succeed(folder: &Path, line: &str) -> Value {
    let (status, json, error) = run(folder, line, &[]);
    assert_eq!(status, 0, "{line}: {error}");
    json
}

#[track_caller]
fn assert_refused(folder: &Path, line: &str, words: &str) {
    let (status, json, error) = run(folder, line, &[]);
    assert!(status == 2 && json["status"] == "error" && error.contains(words), "{line}: {error}");
}

#[track_caller]
fn assert_has(json: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&json[name], value, "{name} of {json}");
    }
}

/// U_μ(x) = diag(e^{iθ}, e^{−iθ}, 1), where θ = 2πx/4 for μ = y and 0 otherwise. One plane of six
/// has Re tr = 1 + 2·cos(π/2), and a quarter of the links have a mean trace of 1.
fn write_gauge(path: &Path) -> relama::Result<()> {
    let (lattice, host) = (Lattice::new([4, 2, 3, 2], &Communicator::single())?, Context::host()?);
    let links = Field::from_fn(&lattice, &host, |[x, ..]| {
        let phase = |mu| Complex::<f64>::I.powi(if mu == Y { x as i32 } else { 0 });
        let entry = |mu, i, j| [phase(mu), phase(mu).conj(), Complex::ONE][i] * f64::from(i == j);
        SiteVector::from_fn(|mu| Matrix::from_fn(|i, j| entry(mu, i, j)))
    })?;
    let options = WriteOptions {
        about: UserXml::text("a < b"),
        logical_name: "lfn://u".into(),
        ..Default::default()
    };
    GaugeField::<f64, 3>::from_links(links).write_as(path, &options)
}

#[test]
fn a_matrix_and_a_vector_survive_every_format() {
    let vector = "%%MatrixMarket matrix array complex general\n2 1\n3e300 0\n0 -4e300\n";
    let folder = folder_with(&[
        ("a", MATRIX),
        ("x", vector),
        ("t.mtx", "2 2 3\n1 1 2\n1 2 1\n2 2 4\n"),
        ("b.mtx", "2 1 2\n1 1 4\n2 1 8\n"),
    ]);
    let folder = folder.path();
    let mut from = "a";
    for to in ["a.petsc", "a.lmf --precision 32", "a.frm", "b.amg --format samg-text", "a.mtx.gz"] {
        succeed(folder, &format!("convert {from} {to}"));
        from = to.split(' ').next().unwrap();
        let expected =
            json!({ "kind": "matrix", "rows": 2, "cols": 2, "nonzeros": 2, "frobenius_norm": 5.0 });
        assert_has(&succeed(folder, &format!("info {from}")), expected);
    }
    from = "x";
    for to in ["x.npy", "x.lmf", "x.frv", "x.petsc"] {
        succeed(folder, &format!("convert {from} {to}"));
        from = to;
    }
    assert_refused(folder, "info x.petsc", "--scalar");
    let json = succeed(folder, "info x.petsc --scalar c64");
    assert_has(
        &json,
        json!({ "kind": "vector", "format": "petsc", "rows": 2, "cols": 1, "nonzeros": 2 }),
    );
    assert!((json["frobenius_norm"].as_f64().unwrap() / 5e300 - 1.0).abs() < 1e-15);
    assert_refused(folder, "convert x.npy y.npy --precision 32", "too large for f32");
    assert_refused(folder, "convert a a.npy", "a matrix is not written as npy");
    assert_refused(folder, "convert a a.lmf.gz", "only Matrix Market is gzipped");

    succeed(folder, "convert t.mtx t.petsc --precision 32");
    succeed(folder, "convert b.mtx b.frv");
    succeed(
        folder,
        "solve t.petsc --scalar f32 --rhs b.frv --solver gmres --context host --output y.npy",
    );
    let y = fs::read(folder.join("y.npy")).unwrap();
    assert!(
        y[128..]
            .as_chunks()
            .0
            .iter()
            .zip([1.0, 2.0])
            .filter(|(y, x)| (f64::from_le_bytes(**y) - x).abs() < 1e-12)
            .count()
            == 2
    );
    assert_refused(folder, "solve t.mtx --rhs b.frv --output b.vec", "would replace the input");
    assert_refused(folder, "solve t.mtx --output y.ildg", "a vector is not written as ildg");
}

#[test]
fn generate_writes_the_model_matrices() {
    let folder = folder_with(&[]);
    let folder = folder.path();
    // The squares on the diagonal, and 1 for each end of each link between neighbours.
    for (line, rows, nonzeros, diagonal) in [
        ("5 a.mtx", 5, 13, 2.0),
        ("3,4 a.petsc --points 9", 12, 70, 8.0),
        ("3,4,5 a.lmf --periodic --precision 32", 60, 420, 6.0),
        ("3,3,3 a.frm --points 27", 27, 343, 26.0),
    ] {
        let output = succeed(folder, &format!("generate poisson {line}"))["output"].clone();
        let norm = (f64::from(rows) * diagonal * diagonal + f64::from(nonzeros - rows)).sqrt();
        let expected =
            json!({ "rows": rows, "cols": rows, "nonzeros": nonzeros, "frobenius_norm": norm });
        assert_has(&succeed(folder, &format!("info {}", output.as_str().unwrap())), expected);
    }
    let random = |seed| {
        succeed(folder, &format!("generate random 9,20 r.mtx --per-row 3 --complex --seed {seed}"));
        fs::read(folder.join("r.mtx")).unwrap()
    };
    assert!(random(1) == random(1) && random(1) != random(2));
    assert_has(
        &succeed(folder, "info r.mtx"),
        json!({ "rows": 9, "cols": 20, "nonzeros": 27, "complex": true }),
    );
    assert_refused(folder, "generate poisson 3,3 a.mtx --points 7", "not 7");
    assert_refused(folder, "generate random 9,20 r.frm", "not square");
}

#[test]
fn a_gauge_field_survives_every_format() -> relama::Result<()> {
    let folder = folder_with(&[]);
    let (folder, mut from) = (folder.path(), "u.ildg");
    write_gauge(&folder.join(from))?;
    let first = succeed(folder, "info u.ildg");
    assert_has(&first["records"][6], json!({ "type": "ildg-binary-data", "bytes": 48 * 576 }));
    assert_has(&first["fields"][0], json!({ "about": "a < b", "logical_name": "lfn://u" }));
    for to in [
        "u.scidac --precision 32",
        "u.nersc",
        "v --format nersc-2row",
        "u.npy",
        "v.lime --precision 64",
    ] {
        succeed(folder, &format!("convert {from} {to}"));
        from = to.split(' ').next().unwrap();
        let json = succeed(folder, &format!("info {from}"));
        let checksum = if from == "u.npy" { "absent" } else { "verified" };
        assert_has(
            &json,
            json!({ "kind": "gauge", "extents": [4, 2, 3, 2], "checksum": checksum }),
        );
        for (name, expected) in [("plaquette", 16.0 / 18.0), ("link_trace", 10.0 / 12.0)] {
            assert!((json[name].as_f64().unwrap() - expected).abs() < 1e-15, "{json}");
        }
    }

    let mut bytes = fs::read(folder.join("u.ildg")).unwrap();
    let start = first["records"][6]["offset"].as_u64().unwrap() as usize;
    fs::write(folder.join("bare"), &bytes[start..][..48 * 576]).unwrap();
    assert_refused(folder, "info bare", "--extents");
    assert_has(
        &succeed(folder, "info bare --extents 4,2,3,2"),
        json!({ "plaquette": first["plaquette"], "checksum": "absent" }),
    );
    fs::write(folder.join("cut"), &bytes[..9000]).unwrap();
    assert_refused(folder, "info cut", &format!("cut, byte {start}: the file is truncated"));
    bytes[9000] ^= 1;
    fs::write(folder.join("flipped"), &bytes).unwrap();
    assert_refused(folder, "convert flipped never.ildg", "checksum mismatch");
    assert!(!folder.join("never.ildg").exists());
    assert_has(&succeed(folder, "info flipped --no-verify"), json!({ "checksum": "skipped" }));
    Ok(())
}

#[test]
fn every_field_of_a_file_is_converted() -> relama::Result<()> {
    let (folder, host) = (folder_with(&[]), Context::host()?);
    let (folder, lattice) = (folder.path(), Lattice::new([3, 2], &Communicator::single())?);
    ScidacWriter::create(folder.join("all"), &lattice, &UserXml::default())?
        .field(
            &Field::from_fn(&lattice, &host, |[x, y]| Complex::new(x as f64, y as f64))?,
            &WriteOptions::default(),
        )?
        .global(&[3_i32, 4], &UserXml::text("two"), &host)?
        .finish()?;
    succeed(folder, "convert all single --precision 32");
    let json = succeed(folder, "info single");
    assert_has(&json, json!({ "kind": "field", "extents": [3, 2], "checksum": "verified" }));
    assert_has(&json["fields"][0], json!({ "site": "Complex<f32>", "sum_of_squares": 13.0 }));
    assert_has(
        &json["fields"][1],
        json!({ "site": "2 × i32", "sum_of_squares": 25.0, "global": true, "about": "two" }),
    );
    assert_refused(folder, "convert all all.npy", "several fields");
    Ok(())
}

#[test]
fn a_spy_plot_has_the_nonzeros_and_keeps_the_name_as_text() {
    let folder = folder_with(&[("<b>&\u{1}.mtx", MATRIX)]);
    succeed(folder.path(), "info <b>&\u{1}.mtx --spy a.svg");
    let svg = fs::read_to_string(folder.path().join("a.svg")).unwrap();
    assert!(
        svg.contains("d=\"M0 0h1v1h-1zM0 1h1v1h-1z\"") && svg.contains("2 × 2, 2 nonzeros"),
        "{svg}"
    );
    assert!(svg.contains(">&lt;b&gt;&amp;\u{fffd}.mtx<") && !svg.contains("<b>"), "{svg}");
    assert_refused(folder.path(), "info a.svg --spy a.svg", "would replace the input");
}

#[cfg(unix)]
#[test]
fn a_write_that_runs_out_of_room_or_is_killed_leaves_the_old_file() -> relama::Result<()> {
    let folder = folder_with(&[("old.nersc", "%% old")]);
    write_gauge(&folder.path().join("u.ildg"))?;
    // Past this limit on its size, writing a file fails, or else the signal kills the writer.
    let limited = |signal: &str| {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            &format!("trap {signal} XFSZ; ulimit -f 8; exec \"$@\""),
            "sh",
            env!("CARGO_BIN_EXE_relama"),
        ]);
        command
    };
    let (status, _, error) = run_by(limited("''"), folder.path(), "convert u.ildg old.nersc", &[]);
    assert!(status == 2 && error.contains("old.nersc: File too large"), "{error}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    let killed = limited("-")
        .args(["convert", "u.ildg", "old.nersc"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert_eq!(killed.status.code(), None);
    assert_eq!(fs::read(folder.path().join("old.nersc")).unwrap(), b"%% old");
    Ok(())
}

#[cfg(feature = "mpi")]
#[test]
fn several_ranks_give_the_same_files_and_reports() -> relama::Result<()> {
    let folder = folder_with(&[("a", MATRIX)]);
    let folder = folder.path();
    write_gauge(&folder.join("u.ildg"))?;
    for (line, output) in [("convert u.ildg u.npy", "u.npy"), ("info a --spy a.svg", "a.svg")] {
        let (json, alone) = (succeed(folder, line), fs::read(folder.join(output)).unwrap());
        fs::remove_file(folder.join(output)).unwrap();
        assert_eq!(common::run_on_ranks(4, folder, line).1, json);
        assert!(fs::read(folder.join(output)).unwrap() == alone);
    }
    Ok(())
}

#[test]
fn info_gives_the_values_of_the_corpus() {
    let Some(root) = std::env::var_os("RELAMA_TEST_DATA") else {
        // Unlike `eprintln!`, this is not captured.
        let note = b"SKIPPED info on the corpus, as RELAMA_TEST_DATA is not set\n";
        return std::io::stderr().write_all(note).unwrap();
    };
    for folder in ["lattice", "matrices", "mm-edge"] {
        // Tests run in the crate's folder, and a relative path is meant from the workspace's.
        let folder = Path::new("..").join(&root).join(folder);
        let manifest = fs::read_to_string(folder.join("manifest.tsv")).unwrap();
        let (names, rows) = manifest.split_once('\n').unwrap();
        assert!(rows.lines().count() > 10);
        for row in rows.lines() {
            let row: HashMap<_, _> = names.split('\t').zip(row.split('\t')).collect();
            let (file, format) = (row["file"], row.get("format").copied().unwrap_or_default());
            let options = [
                (">f4", " --scalar f32"),
                (">c8", " --scalar c32"),
                (">c16", " --scalar c64"),
                ("bare", " --extents 4,4,4,4"),
            ];
            let option = options
                .iter()
                .find(|option| format.contains(option.0))
                .map_or("", |option| option.1);
            if row.get("expect") == Some(&"reject") {
                assert_refused(&folder, &format!("info {file}"), &format!("{file}, line "));
                continue;
            }
            let json = succeed(&folder, &format!("info {file}{option}"));
            let columns = [
                ("rows", "rows"),
                ("cols", "cols"),
                ("nonzeros", "nonzeros"),
                ("frobenius_norm", "frobenius"),
                ("plaquette", "plaq"),
                ("link_trace", "link_trace"),
            ];
            for (name, column) in columns {
                let Some(expected) = row.get(column).and_then(|text| text.parse::<f64>().ok())
                else {
                    continue;
                };
                let found =
                    json[name].as_f64().or_else(|| json[name].as_str()?.parse().ok()).unwrap();
                assert!(
                    found == expected || (found / expected - 1.0).abs() < 1e-11,
                    "{file}: {json}"
                );
            }
            if let Some(&stored) = row.get("checksum_stored") {
                assert_has(
                    &json,
                    json!({ "kind": row["kind"], "checksum": if stored == "-" { "absent" } else { "verified" } }),
                );
            }
        }
    }
}
