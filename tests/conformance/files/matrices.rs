//! Matrices and vectors in every format.

use relama::{Format, MatrixReader, ScalarType};

use super::*;
use crate::harness::{ALONE, assert_refused, shared_folder};
use crate::reference::C64;

fn own<T: Scalar>(a: &SparseMatrix<T>) -> Result<Vec<(u64, u64, T)>> {
    Ok(a.triplets()?.collect())
}

fn round_trips<T: Scalar>() -> Result<()> {
    let ((folder, _guard), host) = (shared_folder()?, host());
    let value = |i: u64| T::narrow(C64::new((i as f64).sin() / 3.0, 1e-20 * i as f64));
    // Some ranks own nothing of the small ones, and the last takes several pieces.
    for n in [0, 2, 37, 30_011] {
        let places =
            (0..n).filter(|i| i % 5 != 1).flat_map(|i| [(i, i), (i, i / 2), (i, (7 * i + 1) % n)]);
        let triplets = Vec::from_iter(places.map(|(i, j)| (i, j, value(i + j))));
        let [a, alone] = [world(), ALONE]
            .map(|ranks| SparseMatrix::from_triplets([n, n], &triplets, ranks, &host).unwrap());
        let cyclic = Distribution::cyclic(n, 3, world())?;
        let (dealt, x) =
            (a.redistributed(&cyclic, &cyclic)?, Vector::from_fn(&cyclic, &host, value)?);
        let formats = [
            (Format::MatrixMarket, "a", "x"),
            (Format::Petsc, "a", "x"),
            (Format::Lmf, "a", "x"),
            (Format::Samg, "a.frm", "x.frv"),
            (Format::SamgText, "a.amg", "x.vec"),
            (Format::Npy, "", "x"),
        ];
        for (format, matrix, vector) in formats {
            let open = |name| {
                let reader = world()
                    .agree(MatrixReader::open_as(folder.join(name), ScalarType::of::<T>()))?;
                assert_eq!(reader.format(), format);
                Ok(reader)
            };
            x.write_as(folder.join(vector), format)?;
            assert_eq!(
                Vector::<T>::from_reader(open(vector)?, world(), &host)?.to_vec()?,
                Vec::from_iter((0..n).map(value))
            );
            if format != Format::Npy {
                dealt.write_as(folder.join(matrix), format)?;
                assert_eq!(
                    own(&SparseMatrix::<T>::from_reader(open(matrix)?, world(), &host)?)?,
                    own(&a)?
                );
                let mine = tempfile::tempdir().unwrap();
                alone.write_as(mine.path().join(matrix), format)?;
                let data = matrix.replace("frm", "amg");
                assert!(
                    get(&mine.path().join(&data)) == get(&folder.join(&data)),
                    "{format} depends on the ranks"
                );
            }
            world().barrier()?;
        }
    }
    Ok(())
}

#[test]
fn every_format_reads_back_exactly() -> Result<()> {
    round_trips::<f64>()?;
    round_trips::<Complex<f32>>()
}

#[test]
fn a_large_file_in_random_order_is_sorted_into_its_rows() -> Result<()> {
    let ((folder, _guard), host, mut rng) = (shared_folder()?, host(), fastrand::Rng::with_seed(1));
    // There are several bands of rows on each of four ranks, and the last is not full.
    let (path, shape) = (folder.join("a.mtx"), [10_007, 300]);
    let entries =
        Vec::from_iter((0..800_000).map(|_| (rng.u64(..shape[0]), rng.u64(..shape[1]), rng.f64())));
    if world().rank() == 0 {
        relama::io::matrix_market::write_matrix(
            &path,
            shape[0],
            shape[1],
            entries.iter().copied(),
        )?;
    }
    world().barrier()?;
    let a = SparseMatrix::<f64>::read(&path, world(), &host)?;
    let mut sums = vec![0.0; (shape[0] * shape[1]) as usize];
    entries
        .iter()
        .for_each(|&(row, column, value)| sums[(row * shape[1] + column) as usize] += value);
    assert!(
        a.triplets()?.all(|(row, column, value)| value == sums[(row * shape[1] + column) as usize])
    );
    assert_eq!(a.entries(), sums.iter().filter(|&&sum| sum != 0.0).count() as u64);
    Ok(())
}

#[test]
fn a_petsc_file_is_never_read_as_the_wrong_type() -> Result<()> {
    let ((folder, _guard), host) = (shared_folder()?, host());
    let path = folder.join("x.petsc");
    Vector::from_slice(&[C64::new(1.0, 2.0); 3], world(), &host)?.write(&path)?;
    assert_eq!(Vector::<C64>::read(&path, world(), &host)?.to_vec()?, [C64::new(1.0, 2.0); 3]);
    assert_refused(
        Vector::<f64>::read(&path, world(), &host),
        &["x.petsc, byte 32", "scalar type"],
    );
    Vector::from_slice(&[1.0, 2.0], world(), &host)?.write(&path)?;
    assert_eq!(
        Vector::<C64>::read(&path, world(), &host)?.to_vec()?,
        [C64::from(1.0), C64::from(2.0)]
    );
    assert_refused(Vector::<Complex<f32>>::read(&path, world(), &host), &["f64 or Complex<f32>"]);
    Ok(())
}

#[test]
fn ranks_that_share_out_a_text_file_get_what_one_reader_gets() -> Result<()> {
    let ((folder, _guard), host) = (shared_folder()?, host());
    let path = folder.join("a.mtx");
    let lines = |count, line: &dyn Fn(u64) -> String| {
        String::from_iter(
            (0..count).map(|i| line(i) + ["\n", "\r\n\n% é\n"][usize::from(i % 7 == 0)]),
        )
    };
    let value = |i| format!("{:e}", (i as f64).sin());
    // The sums of the duplicates depend on their order.
    let triangle = lines(900, &|i| format!("{} {} {}", 6 + i * i % 11, 1 + i % 5, value(i)));
    let files = [
        format!("coordinate real symmetric\n16 16 900\n{triangle}"),
        format!("coordinate real general\n16 5 900\n{}", triangle.trim_end()),
        format!(
            "coordinate real general\n1 9 900\n{}",
            lines(900, &|i| format!("1 {} {}", 1 + i * i % 9, value(i)))
        ),
        format!("array real general\n7 3\n{}", lines(21, &value)),
        format!("array real general\n21 1\n{}", lines(21, &value)),
        format!("array real symmetric\n6 6\n{}", lines(21, &value)),
        format!("array real skew-symmetric\n7 7\n{}", lines(21, &value)),
        "array real general\n1 1\n5".into(),
    ];
    for text in files {
        put(&path, format!("\u{feff}%%MatrixMarket matrix {text}"))?;
        let before = world().statistics().messages;
        let [shared, alone] =
            [world(), ALONE].map(|ranks| SparseMatrix::<f64>::read(&path, ranks, &host).unwrap());
        let mut expected = own(&alone)?;
        expected.retain(|entry| shared.row_distribution().local_index(entry.0).is_some());
        assert_eq!(own(&shared)?, expected);
        // Entries travel only if no rank has read the whole file.
        let sent = world().sum(world().statistics().messages.bytes - before.bytes)?;
        assert!(world().size() == 1 || text.len() < 9000 || sent > 900 * 8);
        if alone.rows() == 1 || alone.columns() == 1 {
            let [shared, alone] =
                [world(), ALONE].map(|ranks| Vector::<f64>::read(&path, ranks, &host)?.to_vec());
            assert_eq!(shared?, alone?);
        }
    }

    let faults = [
        ("general\n16 16 901", "1 1 1,5", "line 1161: the value \"1,5\" has a decimal comma"),
        ("general\n16 16 902", "1 1 1", "line 1161: the file is truncated"),
        ("general\n16 16 900", "1 1 1", "line 1161: there are more entries"),
        ("skew-symmetric\n16 16 901", "16 16 1", "line 1161: a skew-symmetric matrix"),
        ("symmetric\n16 16 901", "1 6 1", "both (6, 1) and (1, 6)"),
    ];
    for (header, last, message) in faults {
        put(&path, format!("%%MatrixMarket matrix coordinate real {header}\n{triangle}{last}\n"))?;
        assert_refused(SparseMatrix::<f64>::read(&path, world(), &host), &[message]);
    }
    Ok(())
}
