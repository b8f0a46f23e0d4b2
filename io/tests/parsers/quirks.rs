//! What people and programs do to files, and what the messages say.

use super::*;

/// A sample with some of its text replaced. In a LIME record the length must stay.
fn changed(format: Format, seed: u64, changes: &[(&str, &str)]) -> Result<Vec<f64>> {
    let mut bytes = sample(format, seed).bytes;
    for (old, new) in changes {
        let at = memchr::memmem::find(&bytes, old.as_bytes()).unwrap_or_else(|| panic!("no {old}"));
        bytes.splice(at..at + old.len(), new.bytes());
    }
    read(format, &bytes, folder().path())
}

#[test]
fn samg_text_reads_however_it_was_saved() {
    let (folder, clean) = (folder(), "f 4\n3 2 22 1 0|1\n3\n4\n1\n2\n2\n1.5\n-2e3\n.25\n");
    let read = |text: &str| read(Format::Samg, text.as_bytes(), folder.path());
    let expected = [0.0, 0.0, 1.5, 0.0, 0.0, 1.0, -2000.0, 0.0, 1.0, 1.0, 0.25, 0.0];
    for text in [
        clean.into(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', " \t\n\n\t").replace('|', "\n% é\n|% à la\n"),
        format!("\u{feff}{}", clean.replace('|', "|\u{feff}")),
        clean.to_uppercase().replace("1.5", "0.15D+01"),
        format!("{clean}% la fin\n\n"),
    ] {
        assert_eq!(read(&text).unwrap(), expected, "{text:?}");
    }
    assert_eq!(
        read("f\n2\n16|1 2\n3 4\n% a b c\n").unwrap(),
        [0.0, 0.0, 1.0, 2.0, 1.0, 0.0, 3.0, 4.0]
    );
    for (old, new, message) in [
        ("1.5", "1,5", "line 7: the value \"1,5\" has a decimal comma"),
        ("|1", "|0", "line 1: expected the start of a row from 1 to 1"),
        ("\n3\n4", "\n5\n4", "line 2: expected the start of a row from 1 to 4"),
        ("\n2\n1.5", "\n3\n1.5", "line 6: expected a column from 1 to 2"),
        ("1.5", "1 5", "line 7: some values have an imaginary part"),
        ("|1\n", "|1\r", "line 1: lines end in a carriage return alone"),
        ("f 4", "f 5", "the version 4"),
    ] {
        assert_refused(read(&clean.replace(old, new)), &[message]);
    }
}

#[test]
fn a_nersc_header_reads_however_it_was_saved() {
    let changes = [
        ("BEGIN", "\u{feff}BEGIN"),
        ("DATATYPE = 4D_SU3_GAUGE", "\r\n\tdatatype\t=4d_su3_gauge"),
        ("0.5\n", "5.0D-01 \r\nNOTE = é = e\n"),
    ];
    assert_eq!(changed(Format::Nersc, 0, &changes).unwrap(), sample(Format::Nersc, 0).numbers);
}

#[test]
fn a_refusal_names_the_place_and_the_cause() {
    use Format::*;
    for (format, seed, old, new, message) in [
        (Nersc, 0, "0.5", "0,5", "decimal comma"),
        (Nersc, 0, "_1 = 1", "_1 = 0", "positive extents"),
        (Nersc, 0, "_1 = 1", "_1 = 18446744073709551615", "truncated"),
        (Nersc, 0, "DIMENSION_2", "DIMENSION_5", "no DIMENSION_2"),
        (Nersc, 0, "IEEE", "VAX", "FLOATING_POINT is \"VAX"),
        (Nersc, 0, "END_HEADER\n", "END_HEADER\n\n", "1 more bytes follow"),
        (
            Scidac,
            0,
            "<volfmt>0",
            "<volfmt>2",
            "byte 144: `scidac-private-file-xml`: this is one part",
        ),
        (Scidac, 0, "<dims>1", "<dims>9", "on a 9 × 1 × 1 ×"),
        (Scidac, 0, "<recordtype>0", "<recordtype>2", "a part of the lattice"),
        (Scidac, 0, "<datacount>4", "<datacount>0", "not 0"),
        (Scidac, 0, "<suma>", "<sumx>", "<suma> is not"),
        (Scidac, 3, "su2gauge", "so2gauge", "<field> is \"so2gauge\""),
        (Scidac, 3, "su2gauge", "su3gauge", "1 rows do not fix"),
        (Scidac, 3, "ildg-format", "ildg-formal", "no record describes its "),
        (Npy, 0, "'descr': '", "'descr':'O", "is not read"),
        (Npy, 3, "False", "True ", "ascontiguousarray"),
    ] {
        assert_refused(changed(format, seed, &[(old, new)]), &[", byte ", message]);
    }
}
