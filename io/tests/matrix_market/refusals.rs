//! A malformed or ambiguous file gives its line and the cause.

use super::*;

#[test]
fn faults_name_their_line_and_cause() {
    for (text, line, cause) in [
        ("coordinate real general\n2 2 1\n1 1 1,5", 3, "decimal comma"),
        ("coordinate real general\n2 2 1\n1,1,1.5", 3, "not commas"),
        ("coordinate real general\n2 2 1\n0 1 1", 3, "counts from 1"),
        ("coordinate real general\n2 2 1\n1 3 1", 3, "the column is 3"),
        ("coordinate real general\n2 2 1\n18446744073709551617 1 1", 3, "below 2^64"),
        ("coordinate real general\n2 2 1\n1 1.5", 3, "expected the column"),
        ("coordinate real general\n2 2 2\n1 1\n2 2 1", 3, "the end of the line"),
        ("coordinate real general\n2 2 1\n1 1 1 2", 3, "to end after the value"),
        ("coordinate real general\n2 2 1\n1 1 1e", 3, "\"1e\""),
        ("coordinate real general\n2 2 1\n1 1 -1D309", 3, "too large for f64"),
        ("coordinate real general\n2 2 1\n1 1 1\n\n2 2 1", 5, "more entries than the 1"),
        ("coordinate real general\n2 2 2\n1 1 1\n", 3, "after 1 of 2 entries"),
        ("coordinate real general\n9 9 9000000000000000000\n1 1 1", 3, "truncated"),
        ("coordinate real general\n2 2\n", 2, "the number of entries"),
        ("coordinate real general\r2 2 1\r1 1 1\r", 1, "carriage return"),
        ("coordinate real\n2 2 0", 1, "symmetry"),
        ("coordinate complex general\n2 2 1\n1 1 1", 3, "imaginary part"),
        ("coordinate pattern general\n2 2 1\n1 1 7", 3, "pattern"),
        ("coordinate pattern skew-symmetric\n2 2 0", 1, "pattern"),
        ("coordinate real symmetric\n2 3 0", 2, "square"),
        ("coordinate real symmetric\n3 3 3\n1 2 5\n3 1 1\n2 1 5", 1, "both (2, 1) and (1, 2)"),
        ("coordinate real skew-symmetric\n2 2 2\n2 1 1\n2 2 3", 4, "zero diagonal"),
        ("coordinate complex hermitian\n2 2 1\n2 2 3 1e-6", 3, "real diagonal"),
        ("array complex hermitian\n2 2\n1 0\n2 1\n% c\n3 1", 6, "(2, 2) is 3.0+1.0i"),
        ("array real symmetric\n2 2\n1\n2\n2\n3", 6, "more entries"),
        ("array real general\n4000000000 4000000000\n1", 3, "truncated"),
        ("array real general\n5000000000 5000000000\n1", 2, "2^64"),
    ] {
        assert_refused(entries::<C64>(matrix(text)), line, cause);
    }
}

#[test]
fn values_must_fit_the_type() {
    assert_refused(entries::<f64>(matrix("array complex general\n1 1\n1 0")), 1, "Complex<f64>");
    assert_refused(entries::<f32>(matrix("array real general\n1 1\n1e39")), 3, "large for f32");
    let sum = matrix("coordinate real general\n1 1 2\n1 1 3e38\n1 1 3e38");
    assert_refused(vector::<f32>(sum), 4, "overflows f32");
}

#[test]
fn vectors_have_one_dimension_and_a_limit() {
    let square = vector::<f64>(matrix("coordinate real general\n2 2 0"));
    assert!(matches!(square, Err(Error::ShapeMismatch { .. })));
    let long = vector::<f64>(matrix("coordinate real general\n4294967297 1 0"));
    assert!(matches!(long, Err(Error::TooLarge { .. })));
    assert_refused(
        vector::<f64>(matrix("array real general\n99999999999999 1\n1")),
        3,
        "truncated",
    );
}

#[test]
fn other_kinds_of_file_are_named() {
    let text = matrix("array real general\n1 1\n1\n");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        for mark in ["", "\u{feff}"] {
            let bytes = Vec::from_iter(format!("{mark}{text}").encode_utf16().flat_map(order));
            assert_refused(entries::<f64>(bytes), 1, "UTF-16");
        }
    }
    assert_refused(entries::<f64>(""), 1, "ends before");
    assert_refused(entries::<f64>(vec![0; 3 << 20]), 1, "does not end");
    assert_refused(entries::<f64>(text.clone() + &"1".repeat(3 << 20)), 4, "does not end");

    let mut damaged = gzip(&text);
    let checksum = damaged.len() - 8;
    damaged[checksum] ^= 1;
    assert!(entries::<f64>(damaged).unwrap_err().to_string().contains("gzip"));

    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path(), &folder.path().join("missing.mtx")] {
        assert!(matches!(Reader::open(path), Err(Error::Io { .. })));
    }
}

#[test]
fn quoted_text_is_short_and_escaped() {
    let text = matrix(&format!("array real general\n1 1\n\x1b[2J{}", "x".repeat(5000)));
    assert_refused(entries::<f64>(text), 3, &format!("\"\\x1b[2J{}...\"", "x".repeat(28)));
}
