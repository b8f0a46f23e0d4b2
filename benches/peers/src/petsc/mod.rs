//! PETSc, through a C program that is compiled on demand and run under Open MPI.

use std::fs;
use std::process::Command;

use bytemuck::cast_slice;

use crate::timing::{RUNS, warm_median};
use crate::{Fallible, Run, System};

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
) -> Result<Vec<Run>, String> {
    system.check(iterations)?;
    let runs = run(
        system,
        &[],
        ranks,
        if jacobi { "jacobi" } else { "none" },
        [iterations, RUNS],
        &FORMATS,
    );
    let summary = |(peer, mut numbers): (String, Vec<f64>)| {
        let x = numbers.split_off(RUNS + 2);
        Run { peer, seconds: warm_median(numbers[2..].to_vec()) / iterations as f64, x }
    };
    Ok(runs.map_err(|error| error.to_string())?.into_iter().map(summary).collect())
}

/// One peer's conjugate gradients with multigrid.
#[derive(Clone, Debug)]
pub struct Multigrid {
    /// The preconditioner, the seconds of the faster of two solves, and the solution.
    pub solve: Run,
    /// The seconds of its set-up.
    pub setup_seconds: f64,
    /// The iterations to a residual of 1e-8.
    pub iterations: usize,
}

/// Solves with hypre's BoomerAMG, in the settings that its manual gives for three dimensions, and
/// with GAMG. If there are `modes`, the near null space, a node has three unknowns.
pub fn multigrid(
    system: &System,
    modes: &[&[f64]],
    ranks: usize,
) -> Result<Vec<Multigrid>, String> {
    system.check(1)?;
    if modes.iter().any(|mode| mode.len() != system.rhs.len()) {
        return Err("a vector of the near null space is not as long as the right-hand side".into());
    }
    let solve = |kind: &str| {
        let runs = run(system, modes, ranks, kind, [0, 2], &["aij"]);
        let (_, mut numbers) = runs.map_err(|error| error.to_string())?.remove(0);
        let solve =
            Run { peer: kind.into(), x: numbers.split_off(4), seconds: numbers[2].min(numbers[3]) };
        Ok(Multigrid { solve, setup_seconds: numbers[0], iterations: numbers[1] as usize })
    };
    ["hypre", "gamg"].into_iter().map(solve).collect()
}

/// For each format, its name and the numbers that `run.c` writes.
fn run(
    system: &System,
    modes: &[&[f64]],
    ranks: usize,
    preconditioner: &str,
    [iterations, runs]: [usize; 2],
    formats: &[&str],
) -> Fallible<Vec<(String, Vec<f64>)>> {
    if !(1..=system.rhs.len()).contains(&ranks) {
        Err(format!("PETSc needs from 1 rank to one for each row, not {ranks}"))?;
    }
    let missing = |error| format!("PETSc is missing: install {PACKAGES} ({error})");
    let flags = output(Command::new("pkg-config").args(["--cflags", "--libs", "petsc"]))
        .map_err(missing)?;
    output(Command::new("mpicc").arg("--version")).map_err(missing)?;
    output(Command::new("mpirun").arg("--version")).map_err(missing)?;

    let folder = tempfile::tempdir()?;
    for (name, bytes) in [
        ("run.c", include_str!("run.c").as_bytes()),
        ("offsets", cast_slice(system.offsets)),
        ("columns", cast_slice(system.columns)),
        ("values", cast_slice(system.values)),
        ("rhs", cast_slice(system.rhs)),
        ("modes", cast_slice(&modes.concat())),
    ] {
        fs::write(folder.path().join(name), bytes)?;
    }
    let mut compile = Command::new("mpicc");
    compile.args(["-O2", "run.c", "-o", "run"]).args(flags.split_whitespace());
    output(compile.current_dir(&folder))?;
    // PETSc's vector operations are BLAS calls, and Debian's default is the slow reference BLAS.
    let libraries = output(Command::new("ldd").arg("./run").current_dir(&folder))?;
    let caveat = if libraries.contains("libopenblas") { "" } else { " (without OpenBLAS)" };
    let numbers = [system.rhs.len(), modes.len(), iterations, runs].map(|n| n.to_string());
    output(
        mpirun(ranks)
            .args(["./run", preconditioner])
            .args(numbers)
            .args(formats)
            .current_dir(&folder),
    )?;

    let read = |format: &&str| {
        let bytes = fs::read(folder.path().join(format))?;
        let numbers = bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes));
        Ok((format!("PETSc {}{caveat}", format.to_uppercase()), numbers.collect()))
    };
    formats.iter().map(read).collect()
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
