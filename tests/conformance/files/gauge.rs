//! Gauge fields, against files that plain loops make.

use relama::gauge::{Link, Links};
use relama::{
    Bare, Error, Format, GaugeField, Integrity, LatticeReader, Loaded, PrimitiveType, UserXml,
    WriteOptions,
};

use super::*;
use crate::harness::{ALONE, assert_refused, new_lattice, on_every_context, shared_folder};
use crate::reference::C64;

const EXTENTS: [usize; 4] = [2, 4, 6, 8];

fn sites([lx, ly, lz, lt]: [usize; 4]) -> impl Iterator<Item = [usize; 4]> {
    (0..lx * ly * lz * lt).map(move |r| [r % lx, r / lx % ly, r / lx / ly % lz, r / lx / ly / lz])
}

/// A product of SU(2) rotations, which differs from link to link.
fn link<const N: usize>(site: [usize; 4], mu: usize) -> Link<f64, N> {
    let mut u = Matrix::from_fn(|i, j| C64::from(f64::from(i == j)));
    for (step, (i, j)) in (0..N).flat_map(|j| (0..j).map(move |i| (i, j))).enumerate() {
        let [angle, first, second] = [0, 1, 2].map(|k| 3.0 * noise(site, 100 * mu + 3 * step + k));
        let (a, b) = (C64::from_polar(angle.cos(), first), C64::from_polar(angle.sin(), second));
        for k in 0..N {
            (u[(i, k)], u[(j, k)]) =
                (a * u[(i, k)] + b * u[(j, k)], a.conj() * u[(j, k)] - b.conj() * u[(i, k)]);
        }
    }
    u
}

fn links<const N: usize>(site: [usize; 4]) -> Links<f64, N> {
    SiteVector::from_fn(|mu| link(site, mu))
}

fn gauge(lattice: &Lattice<4>, context: &Context) -> Result<GaugeField<f64, 3>> {
    Field::from_fn(lattice, context, links).map(GaugeField::from_links)
}

/// The first `rows` of every link, in ILDG's order.
fn payload<const N: usize>(
    rows: usize,
    link: impl Fn([usize; 4], usize) -> Link<f64, N>,
) -> Vec<u8> {
    let all = Vec::from_iter(sites(EXTENTS).flat_map(|site| [0, 1, 2, 3].map(|mu| link(site, mu))));
    let kept = numbers(&all).chunks(2 * N * N).flat_map(|link| &link[..2 * N * rows]);
    kept.flat_map(|x| x.to_be_bytes()).collect()
}

#[track_caller]
fn assert_links<const N: usize>(
    u: &GaugeField<f64, N>,
    expected: impl Fn([usize; 4]) -> Links<f64, N>,
    tolerance: f64,
) {
    let (found, expected) =
        (u.links().to_vec().unwrap(), Vec::from_iter(sites(EXTENTS).map(expected)));
    assert_eq!(found.len(), expected.len());
    assert!(
        numbers(&found).iter().zip(numbers(&expected)).all(|(a, b)| (a - b).abs() <= tolerance)
    );
}

/// The CRC-32 of each site, bit by bit, rotated and joined.
fn scidac_checksum(payload: &[u8], site_bytes: usize) -> String {
    let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    let crcs = payload
        .chunks(site_bytes)
        .map(|site| !site.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step)));
    let [a, b] = [29, 31]
        .map(|n| crcs.clone().zip(0..).fold(0, |sum, (crc, r)| sum ^ crc.rotate_left(r % n)));
    format!("{a:08x} {b:08x}")
}

#[test]
fn a_gauge_file_does_not_depend_on_the_ranks_or_the_context() {
    let expected = payload::<3>(3, link);
    let checksum = scidac_checksum(&expected, 576);
    on_every_context(|context| {
        let ((folder, _guard), lattice) = (shared_folder()?, new_lattice(EXTENTS)?);
        let path = folder.join("u.ildg");
        let mut u = gauge(&lattice, context)?;
        // Only the context's copy is valid now.
        u.links_mut().array_mut().write(context)?.address()?;
        u.write(&path)?;

        let file = LatticeReader::open(&path, world())?;
        let marks = |record: &lime::Record| {
            format!(
                "{}{}{}",
                &"("[..record.begins_message.into()],
                record.kind,
                &")"[..record.ends_message.into()]
            )
        };
        assert_eq!(
            Vec::from_iter(file.records().iter().map(marks)).join(" "),
            "(scidac-private-file-xml scidac-file-xml) (scidac-private-record-xml scidac-record-xml \
             ildg-format ildg-data-lfn ildg-binary-data scidac-checksum)"
        );
        assert!(get(&path)[file.records()[6].offset as usize..].starts_with(&expected));
        assert_eq!(file.fields()[0].checksum.unwrap().to_string(), checksum);

        let Loaded { data, integrity } = file.gauge::<f64, 3>(0, &lattice, context)?;
        assert!(integrity == Integrity::Verified && data.links().array().is_valid(context));
        assert_links(&data, links, 0.0);
        assert_links(&GaugeField::<f64, 3>::read(&path, ALONE, context)?, links, 0.0);
        world().barrier()
    });
}

#[test]
fn a_flipped_bit_is_an_error_and_a_missing_checksum_is_marked() -> Result<()> {
    let ((folder, _guard), host) = (shared_folder()?, host());
    let path = folder.join("u.ildg");
    // Two ranks write it where there are that many, and all read it.
    let writers = world().split(u32::from(world().rank() < 2), 0)?;
    if world().rank() < 2 {
        gauge(&Lattice::new(EXTENTS, &writers)?, &host)?.write(&path)?;
    }
    world().barrier()?;
    let (whole, file) = (get(&path), LatticeReader::open(&path, world())?);
    let (data, lattice) = (&file.records()[6], file.lattice(0)?);
    assert_links(&GaugeField::<f64, 3>::read(&path, world(), &host)?, links, 0.0);

    for at in [0, data.len / 2, data.len - 1] {
        let mut flipped = whole.clone();
        flipped[(data.offset + at) as usize] ^= 1;
        put(&path, flipped)?;
        let outcome = GaugeField::<f64, 3>::read(&path, world(), &host);
        assert!(matches!(outcome, Err(Error::Checksum { offset, .. }) if offset == data.offset));
        let rescued = LatticeReader::open(&path, world())?
            .unverified()
            .gauge::<f64, 3>(0, &lattice, &host)?;
        assert_eq!(rescued.integrity, Integrity::Skipped);
    }

    put(&path, &whole[..(data.offset + data.len) as usize])?;
    let loaded = LatticeReader::open(&path, world())?.gauge::<f64, 3>(0, &lattice, &host)?;
    assert_eq!(loaded.integrity, Integrity::Absent);
    assert_links(&loaded.data, links, 0.0);
    world().barrier()
}

#[test]
fn every_gauge_format_reads_back_in_both_precisions() -> Result<()> {
    let ((folder, _guard), host) = (shared_folder()?, host());
    let (path, u) = (folder.join("with: a colon"), gauge(&Lattice::new(EXTENTS, world())?, &host)?);
    for format in [Format::Ildg, Format::Scidac, Format::Nersc, Format::NerscTwoRows, Format::Npy] {
        for (precision, tolerance) in [(PrimitiveType::F64, 2e-15), (PrimitiveType::F32, 2e-7)] {
            let about = UserXml::text("β < 6\nEND_HEADER\n");
            u.write_as(
                &path,
                &WriteOptions {
                    format: Some(format),
                    precision: Some(precision),
                    about,
                    ..Default::default()
                },
            )?;
            let file = LatticeReader::open(&path, world())?;
            assert_eq!((file.format(), file.fields()[0].site.number), (format, precision));
            assert_links(&GaugeField::<f64, 3>::read(&path, world(), &host)?, links, tolerance);
        }
    }

    // Nothing that is refused touches the old file, or leaves another.
    let old = get(&path);
    let scaled = |factor| {
        Field::from_fn(u.lattice(), &host, |x| {
            if x == [1, 3, 5, 7] {
                SiteVector([Link::from_fn(|i, j| C64::from(factor * f64::from(i == j))); 4])
            } else {
                links::<3>(x)
            }
        })
    };
    let options = |format| WriteOptions {
        format: Some(format),
        precision: Some(PrimitiveType::F32),
        ..Default::default()
    };
    assert_refused(
        GaugeField::from_links(scaled(0.9)?).write_as(&path, &options(Format::NerscTwoRows)),
        &["not special unitary"],
    );
    assert_refused(scaled(1e60)?.write_as(&path, &options(Format::Ildg)), &["too large for f32"]);
    assert_refused(u.write_as(&path, &options(Format::Milc)), &["not written as milc"]);
    assert_refused(u.write(folder.join("missing/u.ildg")), &["missing/u.ildg"]);
    world().barrier()?;
    assert!(get(&path) == old && std::fs::read_dir(&folder).unwrap().count() == 1);
    world().barrier()
}

fn check_reduced<const N: usize>(
    group: &str,
    rows: usize,
    link: impl Fn([usize; 4], usize) -> Link<f64, N>,
) -> Result<()> {
    let (folder, _guard) = shared_folder()?;
    let format = format!(
        "\n<?xml?><ildgFormat><version>1.2</version><field> {group}{N}gauge </field><rows>{rows}</rows>\
         <precision>64</precision><lx> 2 </lx><ly>4</ly><lz>6</lz><lt>8</lt></ildgFormat>"
    );
    let data = payload(rows, &link);
    let sums = scidac_checksum(&data, 64 * N * rows).replace(' ', "</suma><sumb>0x");
    let checksum = format!("<suma>0x{sums}</sumb>");
    let records = [
        ("ildg-format", format.as_bytes()),
        ("ildg-binary-data", &data),
        ("ildg-data-lfn", b"late"),
        ("scidac-checksum", checksum.as_bytes()),
    ];
    put_lime(&folder.join("u"), &records)?;
    let file = LatticeReader::open(folder.join("u"), world())?;
    let Loaded { data, integrity } = file.gauge::<f64, N>(0, &file.lattice(0)?, &host())?;
    assert_eq!(
        (integrity, file.fields()[0].logical_name.as_deref()),
        (Integrity::Verified, Some("late"))
    );
    assert_links(&data, |site| SiteVector::from_fn(|mu| link(site, mu)), 1e-14);
    Ok(())
}

#[test]
fn reduced_rows_are_rebuilt() -> Result<()> {
    check_reduced::<2>("su", 1, link)?;
    check_reduced::<3>("su", 2, link)?;
    check_reduced::<4>("su", 3, link)?;
    // SU(2) ⊗ SO(2) lies in Sp(4).
    check_reduced::<4>("sp", 2, |site, mu| {
        let (u, (sin, cos)) = (link::<2>(site, mu), noise(site, mu).sin_cos());
        Matrix::from_fn(|i, j| u[(i / 2, j / 2)] * [[cos, sin], [-sin, cos]][i % 2][j % 2])
    })
}

#[test]
fn the_formats_that_are_only_read_have_their_axes_right() {
    let host = host();
    let plaquette =
        gauge(&Lattice::new(EXTENTS, ALONE).unwrap(), &host).unwrap().plaquette().unwrap();
    let [lx, ly, lz, lt] = EXTENTS;
    let mut openqcd =
        Vec::from_iter([lt, lx, ly, lz].into_iter().flat_map(|n| (n as u32).to_le_bytes()));
    openqcd.extend((3.0 * plaquette).to_le_bytes());
    for [z, y, x, t] in sites([lz, ly, lx, lt]).filter(|site| site.iter().sum::<usize>() % 2 == 1) {
        for mu in [3, 0, 1, 2] {
            let mut behind = [x, y, z, t];
            behind[mu] = (behind[mu] + EXTENTS[mu] - 1) % EXTENTS[mu];
            openqcd.extend(
                numbers(&[link::<3>([x, y, z, t], mu), link(behind, mu)])
                    .iter()
                    .flat_map(|x| x.to_le_bytes()),
            );
        }
    }
    let all = Vec::from_iter(sites(EXTENTS).map(links::<3>));
    let words = Vec::from_iter(numbers(&all).iter().map(|&x| (x as f32).to_bits()));
    let sums = [29, 31]
        .map(|n| words.iter().zip(0..).fold(0, |sum, (word, i)| sum ^ word.rotate_left(i % n)));
    let header = [&[20103][..], &EXTENTS.map(|n| n as u32), &[0; 17], &sums].concat();
    let milc = Vec::from_iter(header.iter().chain(&words).flat_map(|word| word.to_be_bytes()));
    // Plain IEEE32, which here is little-endian.
    let nersc = format!(
        "BEGIN_HEADER\r\nCHECKSUM={:X}\r\nDATATYPE = 4D_SU3_GAUGE_3x3\r\nNOTE = a = é\r\nDIMENSION_1  = 2\r\nDIMENSION_2 = 4\r\n\
         DIMENSION_3 = 6\r\nDIMENSION_4 = 8\r\n\r\nFLOATING_POINT = IEEE32\r\nPLAQUETTE = {plaquette:.6}\r\nEND_HEADER\r\n",
        words.iter().fold(0_u32, |sum, &word| sum.wrapping_add(word))
    );
    let nersc =
        Vec::from_iter(nersc.bytes().chain(words.iter().flat_map(|word| word.to_le_bytes())));

    let check = || {
        let (folder, _guard) = shared_folder()?;
        let path = folder.join("u");
        let (size, bare) =
            (world().size(), Bare { extents: EXTENTS.into(), number: PrimitiveType::F64 });
        for (bytes, tolerance) in
            [(&openqcd, 0.0), (&milc, 1e-7), (&nersc, 1e-7), (&payload::<3>(3, link), 0.0)]
        {
            put(&path, bytes)?;
            let file = LatticeReader::open_bare(&path, &bare, world())?;
            for axis in 0..4 {
                let grid = std::array::from_fn(|other| if other == axis { size } else { 1 });
                assert_links(
                    &file
                        .gauge::<f64, 3>(
                            0,
                            &Lattice::with_rank_grid(EXTENTS, grid, world())?,
                            &host,
                        )?
                        .data,
                    links,
                    tolerance,
                );
            }
        }
        // The header's plaquette is all that guards an openQCD file.
        put(&path, [&openqcd[..24], &openqcd[24 + 144..], &openqcd[24..24 + 144]].concat())?;
        assert_refused(
            GaugeField::<f64, 3>::read(&path, world(), &host),
            &["byte 16", "plaquette"],
        );
        world().barrier()
    };
    check().unwrap();
}

#[test]
fn sites_past_4_gib_are_read() -> Result<()> {
    let (folder, _guard) = shared_folder()?;
    let path = folder.join("u");
    gauge(&Lattice::new(EXTENTS, world())?, &host())?.write(&path)?;
    if world().rank() == 0 {
        use std::io::{Seek, SeekFrom, Write};
        // A record of 5 GiB comes first, as a hole that takes no room.
        let (records, skipped) = (get(&path), 5_u64 << 30);
        let mut file = std::fs::File::create(&path).unwrap();
        file.write_all(&[&records[..8], &skipped.to_be_bytes(), b"hole"].concat()).unwrap();
        file.seek(SeekFrom::Start(144 + skipped)).and_then(|_| file.write_all(&records)).unwrap();
    }
    world().barrier()?;
    assert_links(&GaugeField::<f64, 3>::read(&path, world(), &host())?, links, 0.0);
    Ok(())
}
