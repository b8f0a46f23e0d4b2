//! Jobs under `mpirun` in which one rank fails, and one that starts MPI itself. This program is both
//! the test and, with `RELAMA_SCENARIO` set, each rank of the job.

use std::process::{Command, ExitCode};

use relama::mpi::traits::Communicator as _;
use relama::prelude::*;
use relama::{Error, Result};

/// Rank 1 does `fail` while the others go on to a dot product.
fn dot_after(fail: impl FnOnce() -> Result<()>) -> Result<()> {
    let world = Communicator::world()?;
    let x = Vector::from_slice(&[1.0; 9], &world, &Context::host()?)?;
    if world.rank() == 1 {
        fail()?;
    }
    x.dot(&x).map(drop)
}

/// Rank 1 gets an array of the wrong length, so that `step` fails there alone.
fn fail_in(
    step: impl FnOnce(&SparseMatrix<f64>, &Vector<f64>, &mut Vector<f64>) -> Result<()>,
) -> Result<()> {
    let (world, host) = (Communicator::world()?, Context::host()?);
    let a = SparseMatrix::poisson([9], &world, &host)?;
    let mut x = Vector::filled(a.row_distribution(), 1.0, &host)?;
    let mut y = x.zeros_like()?;
    if world.rank() == 1 {
        *x.array_mut() = LatticeArray::zeros(1, &host)?;
    }
    world.agree(step(&a, &x, &mut y).and_then(|()| y.norm())).map(drop)
}

/// The program has started MPI, and rank 1 goes to its end while the others go on to a halo.
fn fail_in_own_mpi() -> Result<()> {
    let universe = relama::mpi::initialize().expect("nothing else has started MPI");
    let ranks = Communicator::from_mpi(&universe.world())?;
    let a = SparseMatrix::poisson([9], &ranks, &Context::host()?)?;
    let x = Vector::filled(a.row_distribution(), 1.0, a.context())?;
    if ranks.rank() == 1 {
        return Err(Error::invalid("rank 1 returns an error"));
    }
    a.apply(&x, &mut x.zeros_like()?)
}

/// The same, between two uses of relama.
fn fail_between_adoptions() -> Result<()> {
    let universe = relama::mpi::initialize().expect("nothing else has started MPI");
    if Communicator::from_mpi(&universe.world())?.rank() == 1 {
        return Err(Error::invalid("rank 1 returns an error"));
    }
    Communicator::from_mpi(&universe.world()).map(drop)
}

/// The same, with a communicator that outlives MPI.
fn fail_in_own_world() -> Result<()> {
    let _universe = relama::mpi::initialize().expect("nothing else has started MPI");
    dot_after(|| Err(Error::invalid("rank 1 returns an error")))
}

/// Rank 0 leaves long before the others are done with each other, which is no failure.
fn leave_early() -> Result<()> {
    let world = Communicator::world()?;
    // More communicators than MPI can have at once.
    for _ in 0..70_000 {
        world.split(0, 0)?;
    }
    let part = world.split(u32::from(world.rank() > 0), 0)?;
    if world.rank() == 1 {
        std::thread::sleep(std::time::Duration::from_secs(5));
    }
    assert_eq!(part.sum(1)?, if world.rank() > 0 { 2 } else { 1 });
    Ok(())
}

/// With the launcher's own binding, one rank takes all cores.
fn check_default_binding() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut command = Command::new("timeout");
    command.args(["120", "mpirun", "-n", "1"]).arg(std::env::current_exe().unwrap());
    command.env_remove("OMPI_MCA_hwloc_base_binding_policy").env_remove("RELAMA_THREADS");
    let output = command.env("RELAMA_SCENARIO", "threads").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), cores.to_string(), "{output:?}");
}

fn adopt() -> Result<()> {
    let universe = relama::mpi::initialize().expect("nothing else has started MPI");
    let theirs = universe.world();
    let pair = theirs
        .split_by_color(relama::mpi::topology::Color::with_value(theirs.rank() / 2))
        .expect("each rank has a colour");
    let ranks = Communicator::from_mpi(&pair)?;
    let x = Vector::from_local(vec![theirs.rank()], &ranks, &Context::host()?)?;
    assert_eq!(x.to_vec()?, if theirs.rank() < 2 { &[0, 1][..] } else { &[2] });
    assert_eq!(Communicator::world()?.size(), 3);
    // The ranks share the machine's cores.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    assert_eq!(relama::HostOptions::from_environment()?.threads, (cores / 3).max(1));

    drop((pair, universe));
    assert!(ranks.size() == 1 || x.sum().is_err(), "MPI has ended");
    Ok(())
}

fn rank_main(scenario: &str) -> Result<()> {
    match scenario {
        "nothing" => dot_after(|| Ok(())),
        "panic" => dot_after(|| panic!("rank 1 panics")),
        "error" => dot_after(|| Err(Error::invalid("rank 1 returns an error"))),
        "exit" => dot_after(|| std::process::exit(3)),
        "product" => fail_in(|a, x, y| a.apply(x, y)),
        "axpy" => fail_in(|_, x, y| y.axpy(1.0, x)),
        "statement" => fail_in(|_, x, y| y.assign(x * x)),
        "success" => dot_after(|| std::process::exit(0)),
        "own" => fail_in_own_mpi(),
        "own world" => fail_in_own_world(),
        "own again" => fail_between_adoptions(),
        "early" => leave_early(),
        "threads" => {
            relama::HostOptions::from_environment().map(|host| println!("{}", host.threads))
        }
        _ => adopt(),
    }
}

fn check((scenario, status, words): (&str, i32, &str)) {
    // A job that hangs is stopped, with a status of its own.
    let mut command = Command::new("timeout");
    command.args(["120", "mpirun", "-n", "3"]).arg(std::env::current_exe().unwrap());
    // Launchers that run at once would race to make and remove one session folder.
    let folder = tempfile::tempdir().unwrap();
    command.env("TMPDIR", folder.path()).env("RELAMA_SCENARIO", scenario);
    let output = command.env_remove("RELAMA_THREADS").output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(status) && error.contains(words),
        "{scenario}: {}\n{error}",
        output.status
    );
}

fn main() -> Result<ExitCode> {
    if let Ok(scenario) = std::env::var("RELAMA_SCENARIO") {
        return rank_main(&scenario).map(|()| ExitCode::SUCCESS);
    }
    let scenarios = [
        ("nothing", 0, ""),
        ("panic", 101, "rank 1 panics"),
        ("error", 1, "returns an error"),
        ("exit", 3, ""),
        ("product", 1, "error on rank 1"),
        ("axpy", 1, "error on rank 1"),
        ("statement", 1, "error on rank 1"),
        ("success", 1, "rank 1 has left"),
        ("own", 1, "rank 1 has left"),
        ("own world", 1, "rank 1 has left"),
        ("own again", 1, "rank 1 has left"),
        ("early", 0, ""),
        ("adopt", 0, ""),
    ];
    // These spend their time waiting for a clock, so they wait together.
    let (slow, quick): (Vec<_>, Vec<_>) =
        scenarios.into_iter().partition(|(.., words)| words.ends_with("has left"));
    std::thread::scope(|scope| {
        slow.into_iter().for_each(|job| _ = scope.spawn(move || check(job)))
    });
    quick.into_iter().for_each(check);
    check_default_binding();
    println!("{} passed, 0 failed", scenarios.len() + 1);
    Ok(ExitCode::SUCCESS)
}
