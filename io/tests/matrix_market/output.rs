//! What a write leaves on the disk.

use std::fs;

use relama_io::check_writable;
use relama_io::matrix_market::{write_matrix, write_vector};

use super::*;

#[test]
fn the_text_is_plain_matrix_market() {
    let file = file("");
    write_matrix(file.path(), 2, 3, [(1, 2, C64::new(0.1, -2.0))].into_iter()).unwrap();
    let text = fs::read_to_string(file.path()).unwrap();
    assert_eq!(text, matrix("coordinate complex general\n2 3 1\n2 3 0.1 -2.0\n"));
    write_vector(file.path(), &[0.1f32, 1e-30]).unwrap();
    let text = fs::read_to_string(file.path()).unwrap();
    assert_eq!(text, matrix("array real general\n2 1\n0.1\n1e-30\n"));
}

#[test]
fn a_failed_write_or_a_check_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    fs::write(&path, "old").unwrap();
    let outside = write_matrix(&path, 99_999, 1, (0..100_000u32).map(|i| (i.into(), 0, 1.0)));
    assert!(matches!(outside, Err(Error::ShapeMismatch { .. })));
    check_writable(&path).unwrap();
    check_writable(folder.path().join("new.mtx")).unwrap();
    for name in ["", "missing/a.mtx", "a.mtx/b", "new/"] {
        let path = folder.path().join(name);
        assert!(matches!(check_writable(&path), Err(Error::Io { .. })), "{name}");
        assert!(matches!(write_vector(&path, &[1.0]), Err(Error::Io { .. })), "{name}");
    }
    assert!(check_writable("").is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn modes_and_links_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [plain, target, link] = ["plain", "target", "link"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    symlink("target", &link).unwrap();
    write_vector(&link, &[1.0]).unwrap();
    assert_eq!(mode(&target), mode(&plain));

    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    write_vector(&link, &[2.0]).unwrap();
    assert!(link.is_symlink());
    assert_eq!(mode(&target), 0o640);
    assert_eq!(Reader::open(&target).unwrap().read_vector::<f64>().unwrap(), [2.0]);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_written_and_read_directly() {
    use std::os::fd::AsRawFd;

    let values = Vec::from_iter((0..100_000).map(f64::from));
    let (from, to) = std::io::pipe().unwrap();
    let reader = std::thread::spawn(move || {
        Reader::open(format!("/dev/fd/{}", from.as_raw_fd()))?.read_vector::<f64>()
    });
    let path = format!("/dev/fd/{}", to.as_raw_fd());
    check_writable(&path).unwrap();
    write_vector(&path, &values).unwrap();
    drop(to);
    assert!(reader.join().unwrap().unwrap() == values);
}
