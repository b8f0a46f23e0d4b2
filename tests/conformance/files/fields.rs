//! Fields of any tensor, in SciDAC, ETMC and NumPy files.

use relama::{Integrity, LatticeReader, PrimitiveType, ScidacWriter, UserXml, WriteOptions};

use super::*;
use crate::harness::{assert_refused, shared_folder};
use crate::reference::C64;

type Spinor<R> = SiteVector<SiteVector<Complex<R>, 3>, 4>;

#[test]
fn a_scidac_file_holds_several_fields_and_the_users_text() -> Result<()> {
    let ((folder, _guard), host, lattice) =
        (shared_folder()?, host(), Lattice::new([3, 1, 5, 7], world())?);
    let spinor = |x| {
        Spinor::from_fn(|s| {
            SiteVector::from_fn(|c| C64::new(noise(x, 6 * s + 2 * c), noise(x, 6 * s + 2 * c + 1)))
        })
    };
    let psi = Field::from_fn(&lattice, &host, spinor)?;
    let counts =
        Field::from_fn(&lattice, &host, |[x, _, z, t]| i64::MIN + (x + 3 * z + 15 * t) as i64)?;
    let (path, text) = (folder.join("all"), "</info><a b=\"&amp;\">é\r\n");
    let single = WriteOptions {
        precision: Some(PrimitiveType::F32),
        about: UserXml::document("<a/>"),
        ..Default::default()
    };
    ScidacWriter::create(&path, &lattice, &UserXml::text(text))?
        .field(&psi, &single)?
        .global(&[1.5, -2.0, 1e-300], &UserXml::default(), &host)?
        .field(&counts, &WriteOptions::default())?
        .field(&psi, &WriteOptions::default())?
        .finish()?;

    let file = LatticeReader::open(&path, world())?;
    let about = file.user_xml().unwrap();
    assert!(about.to_text() == text && about.as_str().matches('<').count() == 3);
    assert_eq!(file.fields()[0].user_xml, Some(UserXml::document("<a/>")));
    let record = lime::Reader::open(&path)?.payload(&file.records()[2])?;
    assert!(record.ends_with(
        b" UTC</date><recordtype>0</recordtype><datatype>QDP_F3_DiracFermion</datatype><precision>F</precision>\
          <colors>3</colors><spins>4</spins><typesize>96</typesize><datacount>1</datacount></scidacRecord>\0"
    ));
    let (expected, narrow) =
        (psi.to_vec()?, file.field::<Spinor<f64>, 4>(0, &lattice, &host)?.data.to_vec()?);
    assert!(
        numbers(&narrow).iter().zip(numbers(&expected)).all(|(a, &b)| *a == f64::from(b as f32))
    );
    assert_eq!(file.field::<Spinor<f64>, 4>(3, &lattice, &host)?.data.to_vec()?, expected);
    assert_eq!(file.global::<f64>(1, &host)?.data, [1.5, -2.0, 1e-300]);
    assert_eq!(Field::<i64, 4>::read(&path, world(), &host)?.to_vec()?, counts.to_vec()?);

    assert_refused(Field::<Spinor<f64>, 4>::read(&path, world(), &host), &["2, of which"]);
    assert_refused(
        Field::<i64, 3>::read(&path, world(), &host),
        &["3 dimensions", "3 × 1 × 5 × 7"],
    );
    assert_refused(file.field::<i64, 4>(4, &lattice, &host), &["4 fields"]);
    assert_refused(
        file.field::<i64, 4>(2, &Lattice::new([7, 5, 1, 3], world())?, &host),
        &["7 × 5 × 1 × 3"],
    );
    assert_refused(psi.write(folder.join("psi.ildg")), &["gauge field", "SciDAC"]);

    // ETMC's spinors have no private record, and the checksum may be another file's.
    let data = Vec::from_iter(numbers(&expected).iter().flat_map(|x| x.to_be_bytes()));
    let format = b"<etmcFormat><precision>64</precision><flavours>2</flavours><lx>3</lx><ly>1</ly><lz>5</lz><lt>7</lt></etmcFormat>";
    let spinor = ("scidac-binary-data", &data[..]);
    put_lime(
        &path,
        &[
            ("gauge-scidac-checksum-copy", b"<suma>1</suma><sumb>2</sumb>"),
            ("etmc-propagator-format", format),
            spinor,
            spinor,
        ],
    )?;
    let loaded =
        LatticeReader::open(&path, world())?.field::<Spinor<f64>, 4>(1, &lattice, &host)?;
    assert_eq!((loaded.data.to_vec()?, loaded.integrity), (expected, Integrity::Absent));
    Ok(())
}

#[test]
fn a_numpy_field_has_the_last_direction_first() -> Result<()> {
    let ((folder, _guard), host) = (shared_folder()?, host());
    let path = folder.join("f.npy");
    // It takes several batches, and its rows do not end with the chunks.
    let entry = |[x, y]: [usize; 2]| {
        Matrix::<f64, 2, 3>::from_fn(|i, j| (6 * (x + 701 * y) + 3 * i + j) as f64)
    };
    let field = Field::from_fn(
        &Lattice::with_rank_grid([701, 803], [world().size(), 1], world())?,
        &host,
        entry,
    )?;
    field.write(&path)?;
    let bytes = get(&path);
    assert!(bytes.starts_with(b"\x93NUMPY\x01\x00\x76\x00{'descr': '<f8', 'fortran_order': False, 'shape': (803,701,2,3,), }"));
    assert!(
        bytes[128..]
            .as_chunks()
            .0
            .iter()
            .map(|&x| f64::from_le_bytes(x))
            .eq((0..701 * 803 * 6).map(f64::from))
    );
    let read = Field::<Matrix<f64, 2, 3>, 2>::read(&path, world(), &host)?;
    assert!(read.sites()?.iter().all(|(site, tensor)| tensor == entry(site)));
    assert_refused(
        Field::<Matrix<f64, 3, 2>, 2>::read(&path, world(), &host),
        &["3 × 2 × f64", "2 × 3 × f64"],
    );
    Ok(())
}
