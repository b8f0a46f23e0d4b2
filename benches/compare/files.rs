//! Reading a 1 GB gauge file beside a plain read, and two Matrix Market files beside scipy.
//! The files are in the page cache, and each figure is the least of alternating runs.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use relama::gauge::{Link, Links};
use relama::io::matrix_market;
use relama::prelude::*;
use relama::{GaugeField, Integrity, LatticeReader};

use crate::Result;
use crate::report::{Line, time};
use crate::timing::{check, random};

const RUNS: usize = 5;
/// Prints the seconds to the list of entries, those to compressed rows, and the sum.
const SCIPY: &str = "
import sys, time, scipy.io
start = time.perf_counter()
listed = scipy.io.mmread(sys.argv[1])
middle = time.perf_counter()
rows = listed.tocsr()
print(middle - start, time.perf_counter() - start, rows.sum())";

pub fn run(context: &Context, world: &Communicator) -> Result {
    let folder = tempfile::tempdir()?;
    gauge(&folder.path().join("u.ildg"), context.host_context(), world)?;
    let path = &folder.path().join("a.mtx");
    matrix("random", path, write_random(path)?, context.host_context(), world)?;
    matrix("symmetric", path, write_poisson(path)?, context.host_context(), world)
}

/// Lowers `least` to the time of a call, which does not include dropping its result.
fn timed<T, E: Into<Box<dyn std::error::Error>>>(
    least: &mut f64,
    call: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<T> {
    let start = Instant::now();
    let value = call().map_err(Into::into)?;
    *least = least.min(start.elapsed().as_secs_f64());
    Ok(value)
}

fn gauge(path: &Path, host: &Context, world: &Communicator) -> Result {
    let lattice = Lattice::new([32, 32, 32, 56], world)?;
    let links = |site| {
        let first = 72 * lattice.index(site).unwrap_or_default();
        let number = |mu, i, j, part| random(1, first + (18 * mu + 6 * i + 2 * j + part) as u64);
        Links::from_fn(|mu| {
            Link::from_fn(|i, j| Complex::new(number(mu, i, j, 0), number(mu, i, j, 1)))
        })
    };
    let [mut write, mut read, mut zeros, mut fresh, mut reused] = [f64::INFINITY; 5];
    let u = GaugeField::<f64, 3>::from_links(Field::from_fn(&lattice, host, links)?);
    timed(&mut write, || u.write(path))?;
    drop(u);
    let mut buffer = vec![0; 1 << 18];
    for _ in 0..RUNS {
        let loaded = timed(&mut read, || {
            LatticeReader::open(path, world)?.gauge::<f64, 3>(0, &lattice, host)
        })?;
        let last = [31, 31, 31, 55];
        if loaded.integrity != Integrity::Verified || loaded.data.links().get(last)? != links(last)
        {
            return Err("the links are wrong".into());
        }
        drop(loaded);
        timed(&mut zeros, || Field::<Links<f64, 3>, 4>::zeros(&lattice, host))?;
        timed(&mut fresh, || std::fs::read(path))?;
        timed(&mut reused, || {
            let mut file = File::open(path)?;
            while file.read(&mut buffer)? > 0 {}
            Ok::<_, std::io::Error>(())
        })?;
    }
    let bytes = path.metadata()?.len() as usize;
    let name = |what| format!("ILDG, {} MB, {what}", bytes / 1_000_000);
    Line::new(name("read and verified"), read)
        .bytes(2 * bytes)
        .peer("a plain read that keeps nothing", reused)
        .peer("one into new memory", fresh)
        .note(format_args!("its memory alone: {}", time(zeros)))
        .print(host)?;
    Line::new(name("written and synced"), write).bytes(2 * bytes).print(host)
}

/// Writes entries in random order, and gives their sum.
fn write_random(path: &Path) -> Result<f64> {
    let (n, count) = (2_000_000, 14_200_000_usize);
    let index = |seed, at| ((random(seed, at) + 1.0) / 2.0 * n as f64) as u64;
    let entries =
        (0..count).map(|at| at as u64).map(|at| (index(1, at), index(2, at), random(3, at)));
    matrix_market::write_matrix(path, n, n, entries.clone())?;
    Ok(entries.map(|entry| entry.2).sum())
}

/// The same for the lower triangle of Poisson 128³.
fn write_poisson(path: &Path) -> Result<f64> {
    let (mut file, side) = (BufWriter::new(File::create(path)?), 128_u64);
    let (n, below) = (side.pow(3), 3 * side * side * (side - 1));
    writeln!(file, "%%MatrixMarket matrix coordinate real symmetric\n{n} {n} {}", n + below)?;
    for row in 1..=n {
        for step in [side * side, side, 1].into_iter().filter(|step| (row - 1) / step % side > 0) {
            writeln!(file, "{row} {} -1", row - step)?;
        }
        writeln!(file, "{row} {row} 6")?;
    }
    file.into_inner()?.sync_all()?;
    Ok((6 * n - 2 * below) as f64)
}

fn matrix(name: &str, path: &Path, sum: f64, host: &Context, world: &Communicator) -> Result {
    let (mut own, mut scipy) = ([f64::INFINITY; 2], [f64::INFINITY; 2]);
    for _ in 0..RUNS {
        let listed =
            timed(&mut own[0], || matrix_market::Reader::open(path)?.read_entries::<f64>())?;
        check("the list's sum", listed.into_iter().map(|entry| entry.2).sum::<f64>() - sum, 0.0)?;
        let a = timed(&mut own[1], || SparseMatrix::<f64>::read(path, world, host))?;
        check("the matrix's sum", a.triplets()?.map(|entry| entry.2).sum::<f64>() - sum, 1e-6)?;
        drop(a);
        let printed = Command::new("python3")
            .args(["-c", SCIPY])
            .arg(path)
            .output()
            .map(|output| output.stdout);
        let printed = String::from_utf8(printed.unwrap_or_default())?;
        if let [listed, rows, theirs] =
            printed.split_whitespace().flat_map(str::parse).collect::<Vec<f64>>()[..]
        {
            check("scipy's sum", theirs - sum, 1e-6)?;
            scipy = [scipy[0].min(listed), scipy[1].min(rows)];
        }
    }
    for (what, own, scipy) in
        [("a list of entries", own[0], scipy[0]), ("compressed rows", own[1], scipy[1])]
    {
        let bytes = path.metadata()?.len() as usize;
        let line =
            Line::new(format_args!("{name} matrix, {} MB, to {what}", bytes / 1_000_000), own);
        match scipy.is_finite() {
            true => line.peer("scipy", scipy),
            false => line
                .note("SKIPPED scipy, which python3 lacks; RELAMA_PEERS=1 scripts/dev brings it"),
        }
        .bytes(bytes)
        .print(host)?;
    }
    Ok(())
}
