//! Every file that other programs wrote, against its manifest.

use std::collections::HashMap;
use std::path::PathBuf;

use relama::{
    Bare, Format, GaugeField, Integrity, LatticeReader, Loaded, MatrixReader, PrimitiveType,
    WriteOptions,
};

use super::*;
use crate::harness::{assert_refused, available, shared_folder};
use crate::reference::C64;

type Row = HashMap<String, String>;

fn manifest(folder: &str) -> Vec<(PathBuf, Row)> {
    let root = std::env::var_os("RELAMA_TEST_DATA").ok_or("RELAMA_TEST_DATA is not set");
    let Some(root) = available("corpus", root) else { return Vec::new() };
    let folder = PathBuf::from(root).join(folder);
    let text = String::from_utf8(get(&folder.join("manifest.tsv"))).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(String::from));
    let names = lines.next().unwrap();
    let rows = lines.map(|fields| Row::from_iter(names.clone().zip(fields)));
    let files = Vec::from_iter(rows.map(|row| (folder.join(&row["file"]), row)));
    assert!(files.len() > 10);
    files
}

#[track_caller]
fn assert_near(row: &Row, name: &str, found: f64, scale: f64) {
    let expected: f64 = row[name].parse().unwrap();
    let is_near = found == expected || (found - expected).abs() <= 1e-12 * scale;
    assert!(
        is_near || !scale.is_finite() && !expected.is_finite(),
        "{}: {name} is {found}, not {expected}",
        row["file"]
    );
}

fn check_gauge<const N: usize>(file: &LatticeReader, row: &Row) -> Result<()> {
    let lattice = file.lattice(0)?;
    let Loaded { data: u, integrity } = file.gauge::<f64, N>(0, &lattice, &host())?;
    assert_eq!(integrity == Integrity::Verified, row["checksum_stored"] != "-");
    let [spatial, temporal] = u.plaquettes()?;
    for (name, found) in
        [("plaq_s", spatial), ("plaq_t", temporal), ("link_trace", u.link_trace()?)]
    {
        assert_near(row, name, found, 1.0);
    }

    // Written again in its own format and precision, it has the checksum that it had.
    if !matches!(file.format(), Format::Milc | Format::OpenQcd) {
        let ((folder, _guard), format) = (shared_folder()?, Some(file.format()));
        let precision = Some(file.fields()[0].site.number);
        u.write_as(folder.join("u"), &WriteOptions { format, precision, ..Default::default() })?;
        let again = LatticeReader::open(folder.join("u"), world())?;
        assert_eq!(again.fields()[0].checksum.unwrap().to_string(), row["checksum_computed"]);
    }
    Ok(())
}

fn sum_of_squares<const N: usize>(file: &LatticeReader, index: usize) -> Result<Loaded<f64>> {
    let Loaded { data, integrity } =
        file.field::<SiteVector<f64, N>, 4>(index, &file.lattice(index)?, &host())?;
    Ok(Loaded {
        data: data.to_vec()?.iter().flat_map(|site| site.0).map(|x| x * x).sum(),
        integrity,
    })
}

#[test]
fn lattice_files_give_their_values() -> Result<()> {
    for (path, row) in manifest("lattice") {
        let extents =
            Vec::from_iter(row["dims_xyzt"].split('x').map(|n| n.parse::<usize>().unwrap()));
        let file = if row["format"].starts_with("bare") {
            assert_refused(LatticeReader::open(&path, world()), &["extents and precision"]);
            let bare = |number| Bare { extents: extents.clone(), number };
            assert_refused(
                LatticeReader::open_bare(&path, &bare(PrimitiveType::F32), world()),
                &["no gauge field"],
            );
            LatticeReader::open_bare(&path, &bare(PrimitiveType::F64), world())?
        } else {
            LatticeReader::open(&path, world())?
        };
        assert_eq!(file.fields()[0].extents(), extents);
        let records = Vec::from_iter(
            file.records().iter().map(|record| format!("{}:{}", record.kind, record.len)),
        );
        assert_eq!(records.join(" "), row["records"].trim_matches('-'));
        let checksums = file
            .fields()
            .iter()
            .map(|field| field.checksum.map_or("-".into(), |sums| sums.to_string()));
        assert_eq!(Vec::from_iter(checksums).join(";"), row["checksum_stored"]);
        match &*row["nc"] {
            "2" => check_gauge::<2>(&file, &row)?,
            "3" => check_gauge::<3>(&file, &row)?,
            "4" => check_gauge::<4>(&file, &row)?,
            _ => {
                for (index, expected) in row["sum_of_squares"].split(';').enumerate() {
                    let Loaded { data, integrity } = match file.fields()[index].site.numbers() {
                        2 => sum_of_squares::<2>(&file, index)?,
                        6 => sum_of_squares::<6>(&file, index)?,
                        18 => sum_of_squares::<18>(&file, index)?,
                        72 => sum_of_squares::<72>(&file, index)?,
                        _ => {
                            let Loaded { data, integrity } = file.global::<f64>(index, &host())?;
                            Loaded { data: data.iter().map(|x| x * x).sum(), integrity }
                        }
                    };
                    assert_eq!(integrity, Integrity::Verified);
                    assert!(
                        (data / expected.parse::<f64>().unwrap() - 1.0).abs() < 1e-12,
                        "{path:?}"
                    );
                }
            }
        }
    }
    Ok(())
}

#[test]
fn one_gauge_field_in_several_formats_has_the_same_links() -> Result<()> {
    let files = manifest("lattice");
    for name in ["milc_l4444", "milc_l4448"] {
        let same = files.iter().filter(|(_, row)| row["file"].starts_with(name));
        let links = same
            .map(|(path, _)| GaugeField::<f32, 3>::read(path, world(), &host())?.links().to_vec());
        let links = links.collect::<Result<Vec<_>>>()?;
        assert!(
            files.is_empty() || links.len() == 3 && links.iter().all(|other| *other == links[0])
        );
    }
    Ok(())
}

#[test]
fn matrices_and_vectors_give_their_values_or_their_refusal() -> Result<()> {
    let host = host();
    for (path, row) in manifest("matrices").into_iter().chain(manifest("mm-edge")) {
        let format = row.get("format").map_or("", String::as_str);
        let types = [(">f4", "f32"), (">c8", "c32"), (">c16", "c64")];
        let scalar = types
            .iter()
            .find(|(name, _)| format.ends_with(name))
            .map(|(_, own)| own.parse().unwrap());
        // A file of Complex<f32> has the size of one of f64.
        if scalar.is_some() && !format.ends_with(">c8") {
            assert_refused(MatrixReader::open(&path), &["--scalar", "f64"]);
        }
        let open = || world().agree(MatrixReader::open_as(&path, scalar));
        let a = open().and_then(|reader| SparseMatrix::<C64>::from_reader(reader, world(), &host));
        if row.get("expect").is_some_and(|expect| expect == "reject") {
            assert_refused(a, &[&row["file"], "line"]);
            continue;
        }
        let a = a?;
        if row["rows"] == "-" {
            continue;
        }
        let entries = Vec::from_iter(a.triplets()?);
        let total = |term: &dyn Fn(u64, C64) -> C64| {
            world().sum(entries.iter().map(|&(_, j, value)| term(j, value)).sum::<C64>())
        };
        let frobenius = total(&|_, value| value.norm_sqr().into())?.re.sqrt();
        let sum = total(&|j, value| value * (1 + j % 7) as f64)?;
        let scale = total(&|_, value| (7.0 * value.norm()).into())?.re;
        let mut y = HashMap::<u64, C64>::new();
        entries
            .iter()
            .for_each(|&(i, j, value)| *y.entry(i).or_default() += value * (1 + j % 7) as f64);
        for (name, found, scale) in [
            ("rows", a.rows() as f64, 0.0),
            ("cols", a.columns() as f64, 0.0),
            ("entries_merged", a.entries() as f64, 0.0),
            ("nonzeros", total(&|_, value| f64::from(value != C64::ZERO).into())?.re, 0.0),
            ("frobenius", frobenius, frobenius),
            ("norm_Ax", world().sum(y.values().map(C64::norm_sqr).sum::<f64>())?.sqrt(), scale),
            ("sum_Ax_re", sum.re, scale),
            ("sum_Ax_im", sum.im, scale),
        ] {
            assert_near(&row, name, found, scale);
        }

        let after = row
            .get("notes")
            .and_then(|notes| notes.strip_prefix("then Vec of")?.split([' ', ';']).nth(3));
        if after.is_some() || a.columns() == 1 {
            let b = Vector::<C64>::from_reader(open()?, world(), &host)?.to_vec()?;
            let norm = b.iter().map(C64::norm_sqr).sum::<f64>().sqrt();
            assert!(
                (norm - after.map_or(frobenius, |norm| norm.parse().unwrap())).abs()
                    <= 1e-12 * norm,
                "{path:?}"
            );
        }
    }
    Ok(())
}
