//! Small random files of every format, made by hand from the formats' layouts.

use fastrand::Rng;
use relama_io::Format;

pub struct Sample {
    pub bytes: Vec<u8>,
    /// What [`read`](super::parser::read) gives.
    pub numbers: Vec<f64>,
    /// The lengths at which a cut leaves a whole file of that format.
    pub whole_at: Vec<usize>,
}

/// Bytes in one order.
struct Bytes {
    all: Vec<u8>,
    is_big: bool,
}

impl Bytes {
    fn new(start: impl AsRef<[u8]>, is_big: bool) -> Self {
        Self { all: start.as_ref().into(), is_big }
    }

    fn ints(&mut self, width: usize, ints: impl IntoIterator<Item = u64>) -> &mut Self {
        for int in ints {
            let (big, little) = (int.to_be_bytes(), int.to_le_bytes());
            self.all.extend(if self.is_big { &big[8 - width..] } else { &little[..width] });
        }
        self
    }

    fn reals(&mut self, width: usize, reals: &[f64]) -> &mut Self {
        self.ints(
            width,
            reals
                .iter()
                .map(|&x| if width == 4 { (x as f32).to_bits().into() } else { x.to_bits() }),
        )
    }

    fn sample(&self, numbers: Vec<f64>, whole_at: Vec<usize>) -> Sample {
        Sample { bytes: self.all.clone(), numbers, whole_at }
    }
}

/// Numbers that `f32` holds exactly.
fn reals(rng: &mut Rng, len: u64) -> Vec<f64> {
    (0..len).map(|_| f64::from(rng.f32() - 0.5)).collect()
}

fn flat(places: impl IntoIterator<Item = (u64, u64)>, values: &[f64]) -> Vec<f64> {
    places.into_iter().zip(values).flat_map(|((i, j), &x)| [i as f64, j as f64, x, 0.0]).collect()
}

pub fn sample(format: Format, seed: u64) -> Sample {
    let rng = &mut Rng::with_seed(seed);
    if format.is_lattice() { lattice(format, seed, rng) } else { matrix(format, seed, rng) }
}

/// The seed also picks the format's variant.
fn matrix(format: Format, seed: u64, rng: &mut Rng) -> Sample {
    let (n, width, is_big) = (rng.u64(2..5), [4, 8][rng.usize(..2)], rng.bool());
    let lens = Vec::from_iter((0..n).map(|row| rng.u64(u64::from(row == 0)..3)));
    let rows = Vec::from_iter((0..n).flat_map(|row| vec![row; lens[row as usize] as usize]));
    let (columns, count) = (Vec::from_iter(rows.iter().map(|_| rng.u64(..n))), rows.len() as u64);
    let (values, dense) = (reals(rng, count), reals(rng, 2 * n));
    let places = || rows.iter().copied().zip(columns.iter().copied());
    let (sparse, vector) = (flat(places(), &values), flat((0..n).map(|row| (row, 0)), &dense));
    let by_rows = flat((0..2 * n).map(|at| (at / 2, at % 2)), &dense);
    let column = &dense[..n as usize];
    let starts = Vec::from_iter((0..=n).map(|row| 1 + lens[..row as usize].iter().sum::<u64>()));
    let ones = Vec::from_iter(columns.iter().map(|column| column + 1));
    // The last line needs no end, so its last number may lose digits.
    let text = |text: String, numbers| {
        let last = text.trim_end().rfind([' ', '\n']).unwrap();
        Bytes::new(&text, false).sample(numbers, (last + 2..text.len()).collect())
    };
    let lines = |reals: &[f64]| String::from_iter(reals.iter().map(|x| format!("{x}\n")));
    let header = |mode| format!("{mode} 4\n{count} {n} 22 1 0|");
    let (petsc, lmf) = (&mut Bytes::new("", true), &mut Bytes::new("", is_big));
    let types = |class| [class, width as u64 / 8, 3];
    match (format, seed % 6) {
        (Format::MatrixMarket, 0..3) => {
            let entries = String::from_iter(
                places().zip(&values).map(|((i, j), x)| format!("{} {} {x}\n", i + 1, j + 1)),
            );
            text(
                format!(
                    "%%MatrixMarket matrix coordinate real general\n{n} {n} {count}\n{entries}"
                ),
                sparse,
            )
        }
        (Format::MatrixMarket, _) => text(
            format!("%%MatrixMarket matrix array real general\n{n} 1\n{}", lines(column)),
            vector,
        ),

        (Format::Petsc, 0) => {
            petsc.ints(width, [1211214, n]).reals(8, column).sample(vector, vec![])
        }
        (Format::Petsc, 1) => {
            petsc.ints(width, [1211216, n, 2, u64::MAX]).reals(8, &dense).sample(by_rows, vec![])
        }
        (Format::Petsc, _) => {
            let end = petsc
                .ints(width, [1211216, n, n, count])
                .ints(width, lens)
                .ints(width, columns)
                .reals(8, &values)
                .all
                .len();
            petsc.ints(width, [1211214, n]).reals(8, column).sample(sparse, vec![end])
        }

        (Format::Lmf, 0) => lmf
            .ints(4, types(0x4711e01))
            .ints(width, [1, n])
            .reals(8, column)
            .sample(vector, vec![]),
        (Format::Lmf, 1) => lmf
            .ints(4, types(0x4711e01))
            .ints(width, [2, n, 2])
            .reals(8, &dense)
            .sample(by_rows, vec![]),
        (Format::Lmf, 2) => {
            let elements = Vec::from_iter((0..n).map(|row| dense[usize::from(row == 1)]));
            lmf.ints(4, types(0x4711e02))
                .ints(width, [n])
                .reals(8, &dense[..1])
                .ints(width, [1, 1])
                .reals(8, &dense[1..2]);
            lmf.sample(flat((0..n).map(|row| (row, 0)), &elements), vec![])
        }
        (Format::Lmf, _) => {
            lmf.ints(4, types(0x4711e11))
                .ints(width, [n, n, count])
                .ints(width, lens)
                .ints(width, columns);
            lmf.reals(8, &values).sample(sparse, vec![])
        }

        (Format::Samg, 0) => {
            let indexes =
                String::from_iter(starts.iter().chain(&ones).map(|index| format!(" {index}\n")));
            text(header('f') + &indexes + &lines(&values), sparse)
        }
        (Format::Samg, 1) => text(format!("f\n{n}\n8|{}", lines(column)), vector),
        (Format::Samg, 2) => Bytes::new(format!("b\n{n}\n{width}|"), false)
            .reals(width, column)
            .sample(vector, vec![]),
        (Format::Samg, 3) => Bytes::new(header('b'), false)
            .ints(width, starts)
            .ints(width, ones)
            .reals(8, &values)
            .sample(sparse, vec![]),
        (Format::Samg, 4) => {
            let (data, [a, b, c]) =
                (&mut Bytes::new(header('u'), false), [4 * n + 4, 4 * count, width as u64 * count]);
            data.ints(4, [a]).ints(4, starts).ints(4, [a, b]).ints(4, ones).ints(4, [b, c]);
            data.reals(width, &values).ints(4, [c]).sample(sparse, vec![])
        }
        (Format::Samg, _) => {
            let (data, size) = (&mut Bytes::new(header('x'), true), width as u64);
            data.ints(4, [n, 4])
                .ints(4, starts)
                .ints(4, [4, n, count, 4])
                .ints(4, columns)
                .ints(4, [4, count, count, size]);
            data.reals(width, &values).ints(4, [size, count]).sample(sparse, vec![])
        }

        (_, variant) => {
            let (order, shape, data, numbers) = match variant {
                0 => ("False", format!("({n},)"), column, vector),
                1 => (
                    "True",
                    format!("({n}L, 2L)"),
                    &dense[..],
                    flat((0..2 * n).map(|at| (at % n, at / n)), &dense),
                ),
                2 => ("False", format!("({n}, 2)"), &dense[..], by_rows),
                _ => ("False", format!("({n}, 1, 1, 1, 2)"), &dense[..], dense.clone()),
            };
            let name = format!("{}f{width}", if is_big { '>' } else { '<' });
            let text =
                format!("{{'descr': '{name}', 'fortran_order': {order}, 'shape': {shape}, }}  \n");
            let mut start = Bytes::new([&b"\x93NUMPY"[..], &[width as u8 / 4, 0]].concat(), false);
            start.ints(width / 2, [text.len() as u64]).all.extend(text.bytes());
            Bytes::new(start.all, is_big).reals(width, data).sample(numbers, vec![])
        }
    }
}

fn lattice(format: Format, seed: u64, rng: &mut Rng) -> Sample {
    let (lt, width, is_big) = (rng.u64(1..3), [4, 8][rng.usize(..2)], rng.bool());
    let links = reals(rng, 72 * lt);
    // SU(2) links, of which the first row is enough.
    let rows = &links[..16 * lt as usize];
    let su2 = Vec::from_iter(
        rows.as_chunks().0.iter().flat_map(|&[a, b, c, d]| [a, b, c, d, -c, d, a, -b]),
    );
    match format {
        Format::Milc => {
            let words = links.iter().map(|&x| (x as f32).to_bits()).zip(0..);
            let sums = [29, 31].map(|n| {
                words.clone().fold(0, |sum, (word, i)| sum ^ u64::from(word.rotate_left(i % n)))
            });
            Bytes::new("", is_big)
                .ints(4, [20103, 1, 1, 1, lt])
                .ints(4, [0; 17])
                .ints(4, sums)
                .reals(4, &links)
                .sample(links, vec![])
        }
        Format::OpenQcd => {
            // On 2⁴ sites, x − μ is x + μ.
            let (links, mut data) = (reals(rng, 16 * 72), Bytes::new("", false));
            data.ints(4, [2; 4]).reals(8, &[0.0]);
            let sites = (0..16_usize).map(|at| (at & 10) | (at >> 2 & 1) | (at & 1) << 2);
            for (site, mu) in sites
                .filter(|site| site.count_ones() % 2 == 1)
                .flat_map(|site| [3, 0, 1, 2].map(|mu| (site, mu)))
            {
                for from in [site, site ^ 1 << mu] {
                    data.reals(8, &links[72 * from + 18 * mu..][..18]);
                }
            }
            data.sample(links, vec![])
        }
        Format::Nersc => {
            let (name, stored, all) = if seed.is_multiple_of(2) {
                ("SU3_GAUGE_3x3", &links[..], links.clone())
            } else {
                ("SU2_GAUGE", rows, su2)
            };
            let words = Bytes::new("", true).reals(width, stored).all.clone();
            let sum = words
                .as_chunks()
                .0
                .iter()
                .fold(0_u32, |sum, &word| sum.wrapping_add(u32::from_be_bytes(word)));
            let header = format!(
                "BEGIN_HEADER\nDATATYPE = 4D_{name}\nDIMENSION_1 = 1\nDIMENSION_2 = 1\nDIMENSION_3 = 1\nDIMENSION_4 = {lt}\n\
                 CHECKSUM = {sum:x}\nPLAQUETTE = 0.5\nFLOATING_POINT = IEEE{}{}\nEND_HEADER\n",
                8 * width,
                if is_big { "BIG" } else { "LITTLE" }
            );
            Bytes::new(header, is_big).reals(width, stored).sample(all, vec![])
        }
        _ => {
            let sizes = format!(
                "<precision>{}</precision><lx>1</lx><ly>1</ly><lz>1</lz><lt>{lt}</lt>",
                8 * width
            );
            let private = |kind| {
                let letter = if width == 4 { 'F' } else { 'D' };
                let sizes = format!(
                    "<colors>3</colors><typesize>{}</typesize><datacount>4</datacount>",
                    18 * width
                );
                (
                    "scidac-private-record-xml",
                    format!(
                        "<recordtype>{kind}</recordtype><datatype>QDP_F3_ColorMatrix</datatype><precision>{letter}</precision>{sizes}\0"
                    ),
                )
            };
            let file = (
                "scidac-private-file-xml",
                format!("<spacetime>4</spacetime><dims>1 1 1 {lt} </dims><volfmt>0</volfmt>\0"),
            );
            let (before, kind, stored, all) = match seed % 4 {
                0 => (
                    vec![file, private(0), ("scidac-record-xml", "a < b".into())],
                    "scidac",
                    &links[..],
                    links.clone(),
                ),
                1 => (vec![file, private(1)], "scidac", &links[..72], links[..72].into()),
                2 => (
                    vec![("etmc-propagator-format", sizes)],
                    "scidac",
                    &links[..24 * lt as usize],
                    links[..24 * lt as usize].into(),
                ),
                _ => (
                    vec![
                        ("ildg-format", format!("<field>su2gauge</field><rows>1</rows>{sizes}")),
                        ("ildg-data-lfn", "name".into()),
                    ],
                    "ildg",
                    rows,
                    su2,
                ),
            };
            let payload = Bytes::new("", true).reals(width, stored).all.clone();
            let crcs = payload
                .chunks(payload.len() / if seed % 4 == 1 { 1 } else { lt as usize })
                .map(crc32fast::hash);
            let sum = crcs.zip(0..).fold(0, |sum, (crc, site)| sum ^ crc.rotate_left(site));
            let mut data = Bytes::new("", true);
            let mut record = |kind: &str, payload: &[u8]| {
                data.ints(4, [0x456789ab, 0x10000])
                    .ints(8, [payload.len() as u64])
                    .all
                    .extend(format!("{kind:\0<128}").bytes());
                data.all.extend(payload.iter().chain(&[0; 8][..payload.len().wrapping_neg() % 8]));
                data.all.len()
            };
            before.iter().for_each(|(kind, text)| _ = record(kind, text.as_bytes()));
            let unverified = record(&format!("{kind}-binary-data"), &payload);
            record(
                "scidac-checksum",
                format!("<suma>{sum:x}</suma><sumb>0x{sum:08x}</sumb>").as_bytes(),
            );
            data.sample(all, vec![unverified])
        }
    }
}
