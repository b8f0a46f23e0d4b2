//! Nothing is lost, changed or guessed without a word.

use relama::io::lime;

use super::*;

type Records = Vec<(String, Vec<u8>)>;

fn records(path: &Path) -> Records {
    let file = lime::Reader::open(path).unwrap();
    file.records()
        .iter()
        .map(|record| (record.kind.clone(), file.payload(record).unwrap()))
        .collect()
}

fn put(path: &Path, records: &[(String, Vec<u8>)]) {
    let records = Vec::from_iter(records.iter().map(|(kind, bytes)| (&**kind, &**bytes)));
    let writer = lime::Writer::create(path, &Communicator::single()).unwrap();
    writer.message(&records).unwrap().finish().unwrap();
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

fn replace(bytes: &mut Vec<u8>, old: &str, new: &[u8]) {
    let at = find(bytes, old.as_bytes()).unwrap();
    bytes.splice(at..at + old.len(), new.iter().copied());
}

/// A folder with `u.ildg`, and that file's records.
fn gauge() -> (tempfile::TempDir, Records) {
    let folder = folder_with(&[]);
    write_gauge(&folder.path().join("u.ildg")).unwrap();
    let all = records(&folder.path().join("u.ildg"));
    (folder, all)
}

#[track_caller]
fn assert_gauge(folder: &Path, name: &str) {
    let json = succeed(folder, &format!("info {name}"));
    assert!((json["plaquette"].as_f64().unwrap() - 16.0 / 18.0).abs() < 1e-15, "{json}");
}

#[test]
fn convert_does_not_replace_its_input() {
    let folder = folder_with(&[("a.mtx", MATRIX)]);
    succeed(folder.path(), "convert a.mtx a.frm");
    for line in ["convert a.mtx ./a.mtx", "convert a.frm a.amg"] {
        assert_refused(folder.path(), line, "would replace the input");
    }
    assert!(fs::read_to_string(folder.path().join("a.mtx")).unwrap().ends_with(MATRIX));
}

#[cfg(all(unix, feature = "mpi"))]
#[test]
fn several_ranks_refuse_a_pipe_without_waiting_for_its_writer() {
    let folder = folder_with(&[]);
    assert!(Command::new("mkfifo").arg(folder.path().join("pipe")).status().unwrap().success());
    for line in ["info pipe", "solve --poisson 2 --rhs pipe"] {
        let (status, _, error) = common::run_on_ranks(2, folder.path(), line);
        assert!(
            status == 2 && error.contains("pipe: a pipe or a device is read on one rank"),
            "{error}"
        );
    }
}

#[test]
fn links_are_found_whatever_the_other_records_say() {
    let (folder, ildg) = gauge();
    let (folder, path) = (folder.path(), folder.path().join("v"));
    succeed(folder, "convert u.ildg u.scidac");
    for changes in [
        &[("<colors>3", "<colors>1")][..],
        &[("<colors>3", "<colors>4"), ("ColorMatrix", "Lattice")],
        &[("<typesize>144", "<typesize>576"), ("<datacount>4", "<datacount>1")],
    ] {
        let mut all = records(&folder.join("u.scidac"));
        changes.iter().for_each(|(old, new)| replace(&mut all[2].1, old, new.as_bytes()));
        put(&path, &all);
        assert_gauge(folder, "v");
    }

    let mut all = [&ildg[..], &ildg[7..]].concat();
    replace(&mut all[2].1, "<precision>D", b"<precision>");
    put(&path, &all);
    assert_gauge(folder, "v");
    all[8].1 = b"<suma>1</suma><sumb>2</sumb>".into();
    put(&path, &all);
    assert_refused(folder, "info v", "differs from an earlier one");

    let private = "<recordtype>1</recordtype><precision>F</precision><typesize>4</typesize><datacount>2</datacount>";
    let global = [(ildg[2].0.clone(), private.into()), ("scidac-binary-data".into(), vec![0; 8])];
    put(&path, &[&ildg[..2], &global, &ildg[2..]].concat());
    assert_gauge(folder, "v");
    let lost = json!("field 0, a global record of 2 × f32");
    for (name, keeps) in [("w.ildg", true), ("w.nersc", false), ("w.npy", false)] {
        let json = succeed(folder, &format!("convert v {name}"));
        assert_eq!(json["left_out"].as_array().unwrap().contains(&lost), !keeps, "{json}");
        assert_eq!(succeed(folder, &format!("info {name}"))["fields"][1].is_object(), keeps);
        assert_gauge(folder, name);
    }
}

#[test]
fn samg_data_may_start_like_any_other_file() {
    let folder = folder_with(&[]);
    fs::write(folder.path().join("x.frv"), "b\n1\n8\n").unwrap();
    for start in [&b"%%  "[..], b"\n %a", b"\x1f\x8b\x08\0", b"\x45\x67\x89\xab", b"\x93NUMPY"] {
        let mut bytes = 1.5_f64.to_le_bytes();
        bytes[..start.len()].copy_from_slice(start);
        fs::write(folder.path().join("x.vec"), bytes).unwrap();
        let norm = succeed(folder.path(), "info x.vec")["frobenius_norm"].as_f64().unwrap();
        assert!((norm - f64::from_le_bytes(bytes)).abs() < 1e-15);
    }
}

#[test]
fn bare_data_needs_its_precision_and_announced_data_must_be_there() {
    let folder = folder_with(&[("a.mtx", MATRIX)]);
    let (folder, data) = (folder.path(), 0.5_f32.to_be_bytes().repeat(72));
    fs::write(folder.join("bare"), &data).unwrap();
    put(&folder.join("lime"), &[("scidac-binary-data".into(), data.clone())]);
    assert_refused(folder, "info lime", "its 288 bytes");
    for name in ["bare", "lime"] {
        assert_refused(folder, &format!("info {name} --extents 1,1,1,1"), "give --scalar");
        let json = succeed(folder, &format!("info {name} --extents 1,1,1,1 --scalar f32"));
        assert_has(&json, json!({ "kind": "gauge", "link_trace": 0.5 }));
    }
    succeed(folder, "convert a.mtx a.petsc");
    for name in ["a.mtx", "a.petsc"] {
        assert_refused(folder, &format!("info {name} --extents 1 --scalar f32"), "has no extents");
    }

    let format =
        "<precision>32</precision><flavours>2</flavours><lx>1</lx><ly>1</ly><lz>1</lz><lt>3</lt>";
    put(
        &folder.join("cut"),
        &[("etmc-propagator-format".into(), format.into()), ("scidac-binary-data".into(), data)],
    );
    assert_refused(folder, "info cut", "truncated");
}

#[test]
fn what_describes_a_lime_field_is_kept_or_named() {
    let (folder, mut all) = gauge();
    let folder = folder.path();
    all[3].1 = b"<a>M\xfcnster</a>\0".into();
    replace(&mut all[4].1, "su3gauge", b"u3gauge");
    all.push(("xlf-info".into(), b"beta = 6".into()));
    put(&folder.join("one"), &all);
    put(&folder.join("two"), &[&all[..], &all[2..]].concat());
    for (name, last) in [("one", 0), ("two", 6)] {
        let json = succeed(folder, &format!("convert {name} v.lime"));
        assert_has(&json, json!({ "left_out": ["the record xlf-info"] }));
        assert!(records(&folder.join("v.lime"))[last + 3..] == all[3..8]);
    }
    let lost = ["the group u3gauge", "the logical file name", "the record xlf-info"];
    assert_has(&succeed(folder, "convert one v.scidac"), json!({ "left_out": lost }));
    assert_refused(folder, "convert one v.nersc", "this group is not written as nersc");
}

#[test]
fn the_keys_of_a_nersc_header_are_kept_or_named() {
    let (folder, _) = gauge();
    let folder = folder.path();
    assert_has(
        &succeed(folder, "convert u.ildg u.nersc"),
        json!({ "left_out": ["the logical file name"] }),
    );
    let mut bytes = fs::read(folder.join("u.nersc")).unwrap();
    replace(&mut bytes, "BOUNDARY_4 = PERIODIC", b"BOUNDARY_4 = ANTIPERIODIC");
    replace(
        &mut bytes,
        "SEQUENCE_NUMBER = 0",
        b"SEQUENCE_NUMBER = 71\nBETA = 5.5\nSITE = M\xfcnster",
    );
    fs::write(folder.join("u.nersc"), &bytes).unwrap();
    assert_has(&succeed(folder, "convert u.nersc v.nersc"), json!({ "left_out": [] }));
    assert!(fs::read(folder.join("v.nersc")).unwrap() == bytes);
    let json = succeed(folder, "convert u.nersc v.ildg");
    assert!(json["left_out"].as_array().unwrap().contains(&"the key BETA".into()), "{json}");

    replace(&mut bytes, "PLAQUETTE = ", b"PLAQUETTE =\nOTHER = ");
    fs::write(folder.join("u.nersc"), &bytes).unwrap();
    assert_gauge(folder, "u.nersc");
}

#[test]
fn the_first_object_is_converted_and_the_others_are_named() {
    let folder = folder_with(&[
        ("a", "2 1 2\n1 1 3\n2 1 4\n"),
        ("x", "%%MatrixMarket matrix array real general\n2 1\n7\n8\n"),
    ]);
    let folder = folder.path();
    for format in ["petsc", "lmf"] {
        let [a, x] = ["a", "x"].map(|name| {
            succeed(folder, &format!("convert {name} part --format {format}"));
            fs::read(folder.join("part")).unwrap()
        });
        fs::write(folder.join("all"), [&a[..], &x, &a, &x].concat()).unwrap();
        let others = ["1 further matrix", "2 further vectors"];
        assert_has(&succeed(folder, "info all"), json!({ "following": others }));
        assert_has(&succeed(folder, "convert all y.npy"), json!({ "left_out": others }));
        assert_has(&succeed(folder, "info y.npy"), json!({ "frobenius_norm": 5.0 }));
    }
}

#[test]
fn unrecorded_types_and_limits_are_told() {
    let folder = folder_with(&[("a", MATRIX), ("huge", "9000000000000 3 0\n")]);
    let folder = folder.path();
    let json = succeed(folder, "generate random 3 c.petsc --complex --precision 32");
    assert_has(&json, json!({ "read_with": "--scalar c32" }));
    assert_has(&succeed(folder, "info c.petsc"), json!({ "assumed_scalar": "f64" }));
    for line in ["convert a a.frm --precision 32", "generate poisson 3 a.frm --precision 32"] {
        assert_refused(folder, line, "leave out --precision");
    }
    succeed(folder, "convert a a.frm");
    assert_refused(folder, "info a.frm --scalar c64", "values of c64");
    assert_refused(folder, "info huge", "huge: the number of rows");
}
