//! What the writers write reads back with every bit.

use relama_interface::{Complex, PrimitiveType};
use relama_io::lattice::{self, NerscHeader, SiteType, Sites, UserXml, write_nersc, write_npy};
use relama_io::{lime, matrix};

use super::parser::{ALONE, HOST};
use super::*;

/// Of any size, with infinities and both zeros among them.
fn numbers(rng: &mut Rng, len: usize) -> Vec<f64> {
    let mut number = || match f64::from_bits(rng.u64(..)) {
        x if x.is_nan() || rng.u8(..) < 20 => [0.0, -0.0, f64::INFINITY, 5e-324][rng.usize(..4)],
        x => x,
    };
    (0..len).map(|_| number()).collect()
}

#[test]
fn matrices_and_vectors_read_back() -> Result<()> {
    use Format::*;
    let folder = folder();
    for (seed, format) in
        (0..60).zip([MatrixMarket, Petsc, Samg, SamgText, Lmf, Npy].into_iter().cycle())
    {
        let rng = &mut Rng::with_seed(seed);
        let n = rng.u64(1..9);
        let values: Vec<Complex<f64>> = bytemuck::cast_vec(numbers(rng, 2 * n as usize));
        let open =
            |name| matrix::Reader::open_as(folder.path().join(name), matrix::ScalarType::C64);
        matrix::write_vector(&folder.path().join("x.frv"), format, &values, ALONE)?;
        // `Debug` tells the two zeros apart.
        assert_eq!(
            format!("{:?}", open("x.frv")?.read_vector::<Complex<f64>>(ALONE)?),
            format!("{values:?}")
        );
        if format != Npy {
            let entries =
                Vec::from_iter((0..).zip(values).map(|(row, value)| (row, rng.u64(..n), value)));
            matrix::write_matrix(
                &folder.path().join("a.frm"),
                format,
                [n, n],
                0..n,
                || entries.iter().copied(),
                ALONE,
            )?;
            assert_eq!(
                format!(
                    "{:?}",
                    Vec::from_iter(open("a.frm")?.read_entries::<Complex<f64>>(ALONE)?.iter())
                ),
                format!("{entries:?}")
            );
        }
    }
    Ok(())
}

#[test]
fn fields_and_their_texts_read_back() -> Result<()> {
    let folder = folder();
    let path = &folder.path().join("u");
    for (seed, format) in
        (0..40).zip([Format::Scidac, Format::Ildg, Format::Nersc, Format::Npy].into_iter().cycle())
    {
        let rng = &mut Rng::with_seed(seed);
        let (extents, colours) = ([(); 4].map(|()| rng.usize(1..4)), rng.usize(2..5));
        let site = SiteType::links(PrimitiveType::F64, colours);
        let all = numbers(rng, extents.iter().product::<usize>() * site.numbers());
        let local =
            Sites { sides: extents.map(|n| 0..n).into(), numbers: &all[..], is_aosoa: false };
        let text = String::from_iter(
            (0..20).map(|_| ["<", "&", "amp;", "]]>", "\"", "é", "\r", "\n", "="][rng.usize(..9)]),
        );
        match format {
            Format::Npy => write_npy(path, &extents, &site, &local, ALONE, &HOST)?,
            Format::Nersc => {
                let (number, label) = (site.number, text);
                let header = NerscHeader {
                    extents,
                    colours,
                    number,
                    is_reduced: false,
                    plaquette: 0.5,
                    link_trace: 0.0,
                    label,
                    keys: Default::default(),
                };
                write_nersc(path, &header, &local, ALONE, &HOST)?;
            }
            _ => {
                let (about, name) =
                    (UserXml::text(&text), (format == Format::Ildg).then_some(&*text));
                lattice::Writer::create(path, &extents, &about, ALONE)?
                    .field(&site, &local, &about, name, &HOST)?
                    .finish()?;
                let file = lattice::Reader::open(path)?;
                assert_eq!(file.fields()[0].logical_name.as_deref(), name);
                assert_eq!(file.fields()[0].user_xml.as_ref().map(UserXml::to_text), Some(text));
            }
        }
        let parser = if format == Format::Ildg { Format::Scidac } else { format };
        let found = read(parser, &std::fs::read(path).unwrap(), folder.path())?;
        assert!(
            found.into_iter().map(f64::to_bits).eq(all.into_iter().map(f64::to_bits)),
            "{format} {seed}"
        );
    }
    Ok(())
}

#[test]
fn lime_records_read_back_and_replace_the_old_file_only_when_finished() -> Result<()> {
    let (folder, mut rng) = (folder(), Rng::with_seed(1));
    let path = folder.path().join("records");
    let payloads = Vec::from_iter((0..17).map(|len| Vec::from_iter((0..len).map(|_| rng.u8(..)))));
    let records = Vec::from_iter(payloads.iter().map(|payload| ("some-type", &payload[..])));
    lime::Writer::create(&path, ALONE)?.message(&records)?.finish()?;
    drop(lime::Writer::create(&path, ALONE)?.message(&records[..1])?);
    assert_refused(lime::Writer::create(&path, ALONE)?.message(&[("é", b"")]), &["ASCII"]);

    let reader = lime::Reader::open(&path)?;
    assert_eq!(
        reader.records().iter().map(|record| reader.payload(record)).collect::<Result<Vec<_>>>()?,
        payloads
    );
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    Ok(())
}
