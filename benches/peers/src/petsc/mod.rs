//! PETSc, through a C program that is compiled on demand and run under Open MPI.

use std::fs;
use std::process::Command;

use bytemuck::cast_slice;

use crate::timing::{RUNS, warm_median};
use crate::{CgRun, Fallible, System};

const PACKAGES: &str = "libpetsc-real-dev libopenblas0-serial openmpi-bin pkg-config";
const FORMATS: [&str; 3] = ["aij", "sell", "sbaij"];

/// Times `iterations` iterations of `KSPCG` on `ranks` ranks, in the formats AIJ, SELL and SBAIJ.
///
/// Each iteration computes the unpreconditioned residual norm. A solve that ends early, as it does
/// on an exact solution, is an error.
pub fn cg(
    system: &System,
    jacobi: bool,
    iterations: usize,
    ranks: usize,
) -> Result<Vec<CgRun>, String> {
    system.check(iterations)?;
    if !(1..=system.rhs.len()).contains(&ranks) {
        return Err(format!("PETSc needs from 1 rank to one for each row, not {ranks}"));
    }
    run(system, jacobi, iterations, ranks).map_err(|error| error.to_string())
}

fn run(system: &System, jacobi: bool, iterations: usize, ranks: usize) -> Fallible<Vec<CgRun>> {
    let missing = |error| format!("PETSc is missing: install {PACKAGES} ({error})");
    let flags = output(Command::new("pkg-config").args(["--cflags", "--libs", "petsc"]))
        .map_err(missing)?;
    output(Command::new("mpicc").arg("--version")).map_err(missing)?;
    output(Command::new("mpirun").arg("--version")).map_err(missing)?;

    let folder = tempfile::tempdir()?;
    for (name, bytes) in [
        ("cg.c", include_str!("cg.c").as_bytes()),
        ("offsets", cast_slice(system.offsets)),
        ("columns", cast_slice(system.columns)),
        ("values", cast_slice(system.values)),
        ("rhs", cast_slice(system.rhs)),
    ] {
        fs::write(folder.path().join(name), bytes)?;
    }
    let mut compile = Command::new("mpicc");
    compile.args(["-O2", "cg.c", "-o", "cg"]).args(flags.split_whitespace());
    output(compile.current_dir(&folder))?;
    // PETSc's vector operations are BLAS calls, and Debian's default is the slow reference BLAS.
    let libraries = output(Command::new("ldd").arg("./cg").current_dir(&folder))?;
    let caveat = if libraries.contains("libopenblas") { "" } else { " (without OpenBLAS)" };
    let numbers = [system.rhs.len(), jacobi.into(), iterations, RUNS].map(|n| n.to_string());
    output(mpirun(ranks).arg("./cg").args(numbers).args(FORMATS).current_dir(&folder))?;

    let runs = FORMATS.iter().map(|format| {
        let bytes = fs::read(folder.path().join(format))?;
        let mut numbers = bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes));
        let seconds = warm_median(numbers.by_ref().take(RUNS).collect());
        Ok(CgRun {
            peer: format!("PETSc {}{caveat}", format.to_uppercase()),
            seconds_per_iteration: seconds / iterations as f64,
            x: numbers.collect(),
        })
    });
    runs.collect()
}

/// The launcher, set for speed on one node: shared memory, one thread a rank, and huge pages.
fn mpirun(ranks: usize) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe", "-n", &ranks.to_string()]);
    command.args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]);
    command.envs([("OMP_NUM_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1")]);
    command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
    // Debian's OpenBLAS takes processors newer than itself for ones without AVX-512.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vl") {
        command.env("OPENBLAS_CORETYPE", "SkylakeX");
    }
    command
}

/// What a successful command printed.
fn output(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("{program}: {error}"))?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    if !output.status.success() {
        return Err(format!("{program} failed, {}: {stdout}{stderr}", output.status));
    }
    Ok(stdout.into_owned())
}
