//! Each form of file, and each way of saving one, gives the right values.

use super::*;

const CLEAN: &str =
    "%%MatrixMarket matrix coordinate real general\n%\n2 3 3\n1 1 1.5e+00\n2 3 -0.25\n1 1 0\n";

#[test]
fn ways_of_saving_give_the_same_matrix() {
    let (head, tail) = CLEAN.split_at(60);
    let (banner, body) = CLEAN.split_once("%\n").unwrap();
    for bytes in [
        CLEAN.into(),
        CLEAN.replace('\n', "\r\n").into(),
        format!("\u{feff}{CLEAN}").into(),
        CLEAN.replace(' ', "\t").into(),
        format!("\n {}", CLEAN.replace('\n', " \n\n\t")).into(),
        CLEAN.replace("\n2 3 -", "\n% 1 2 3\n+2 003 -").into(),
        CLEAN.to_uppercase().into(),
        CLEAN.trim_end().into(),
        CLEAN[1..].replace("real", "double").into(),
        CLEAN.replace("1.5e+00", "+0.15D+01").replace("-0.25", "-.25d0").into(),
        [banner.as_bytes(), b"% caf\xe9 caf\xc3\xa9\n", body.as_bytes()].concat(),
        CLEAN.replace("1.5e+00", &format!("0.{}15+101", "0".repeat(100))).into(),
        gzip(CLEAN),
        [gzip(CLEAN), vec![0; 40_000]].concat(),
        [gzip(head), gzip(tail)].concat(),
    ] {
        let found = entries::<f64>(&bytes).unwrap();
        assert_eq!(found, [(0, 0, 1.5), (1, 2, -0.25), (0, 0, 0.0)], "{}", bytes.escape_ascii());
    }
}

#[test]
fn symmetries_are_expanded() {
    for (text, expected) in [
        ("coordinate real symmetric\n2 2 2\n1 1 5\n2 1 3", &[(0, 0, 5), (1, 0, 3), (0, 1, 3)][..]),
        (
            "coordinate integer skew-symmetric\n2 2 2\n1 2 3\n2 2 0",
            &[(0, 1, 3), (1, 0, -3), (1, 1, 0)],
        ),
        (
            "coordinate pattern symmetric\n3 3 2\n2 1\n1 3",
            &[(1, 0, 1), (0, 1, 1), (0, 2, 1), (2, 0, 1)],
        ),
        ("array real general\n2 2\n1\n2\n3\n4", &[(0, 0, 1), (1, 0, 2), (0, 1, 3), (1, 1, 4)]),
        ("array real symmetric\n2 2\n1\n2\n3", &[(0, 0, 1), (1, 0, 2), (0, 1, 2), (1, 1, 3)]),
        ("array real skew-symmetric\n1 1", &[(0, 0, 0)]),
        ("array real general\n0 7", &[]),
    ] {
        let expected = Vec::from_iter(expected.iter().map(|&(i, j, v)| (i, j, f64::from(v))));
        assert_eq!(entries::<f64>(matrix(text)).unwrap(), expected, "{text}");
    }

    let mut dense = [[f64::NAN; 3]; 3];
    for (i, j, value) in entries(matrix("array real skew-symmetric\n3 3\n1\n2\n3")).unwrap() {
        dense[i as usize][j as usize] = value;
    }
    assert_eq!(dense, [[0.0, -1.0, -2.0], [1.0, 0.0, -3.0], [2.0, 3.0, 0.0]]);
}

#[test]
fn only_hermitian_files_are_conjugated() {
    for (symmetry, re, im) in
        [("symmetric", 3.0, 4.0), ("skew-symmetric", -3.0, -4.0), ("hermitian", 3.0, -4.0)]
    {
        let found = entries(matrix(&format!("coordinate complex {symmetry}\n2 2 1\n2 1 3 4")));
        assert_eq!(found.unwrap(), [(1, 0, C64::new(3.0, 4.0)), (0, 1, C64::new(re, im))]);
    }
    let rounded = entries(matrix("coordinate complex hermitian\n1 1 1\n1 1 2 1e-17"));
    assert_eq!(rounded.unwrap(), [(0, 0, C64::new(2.0, 0.0))]);
}

#[test]
fn values_round_once_to_the_type_asked_for() {
    // Just past the midpoint of 1 and the next f32, where the nearest f64 is the midpoint itself.
    let text = matrix("array real general\n3 1\n1.00000005960464477539062501\n-Inf\n1e-60");
    assert_eq!(vector::<f32>(&text).unwrap(), [1.0f32.next_up(), f32::NEG_INFINITY, 0.0]);
    assert_eq!(vector::<C64>(&text).unwrap()[2], C64::new(1e-60, 0.0));
}

#[test]
fn every_shape_of_vector_is_read() {
    for text in [
        "matrix array real general\n3 1\n1\n0\n5",
        "matrix array integer general\n1 3\n1\n0\n5",
        "matrix coordinate real general\n3 1 3\n3 1 2\n1 1 1\n3 1 3",
        "matrix coordinate real general\n1 3 2\n1 3 5\n1 1 1",
        "vector array real general\n3\n1\n0\n5",
        "vector coordinate real general\n3 2\n3 5\n1 1",
    ] {
        assert_eq!(vector::<f64>(format!("%%MatrixMarket {text}")).unwrap(), [1.0, 0.0, 5.0]);
    }
    assert_eq!(vector::<f64>(matrix("array real symmetric\n1 1\n7")).unwrap(), [7.0]);
    assert_eq!(vector::<f64>(matrix("array real general\n0 1")).unwrap(), []);
}

#[test]
fn many_blocks_keep_their_order_and_line_numbers_on_any_thread_count() {
    let n = 300_000;
    let lines: String = (1..=n).map(|i| format!("{i} {} {i}.5\n\n", n + 1 - i)).collect();
    let text = matrix(&format!("coordinate real general\n{n} {n} {n}\n{lines}"));
    let expected = Vec::from_iter((0..n).map(|i| (i, n - 1 - i, i as f64 + 1.5)));
    let two_faults = text.replace(" 200000.5", " x").replace(" 210000.5", " y");
    let surplus = text.replacen(&format!("{n}\n"), "250000\n", 1);
    for threads in [1, 2, 5] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            assert!(entries::<f64>(&text).unwrap() == expected);
            assert_refused(entries::<f64>(&two_faults), 400_001, "\"x\"");
            assert_refused(entries::<f64>(&surplus), 500_003, "more entries");
        });
    }
    assert!(entries::<f64>(gzip(&text)).unwrap() == expected);
}
