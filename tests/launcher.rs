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
        _ => adopt(),
    }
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
        ("adopt", 0, ""),
    ];
    for (scenario, status, words) in scenarios {
        // A job that hangs is stopped, with a status of its own.
        let mut command = Command::new("timeout");
        command.args(["120", "mpirun", "-n", "3"]).arg(std::env::current_exe().unwrap());
        let output =
            command.env("RELAMA_SCENARIO", scenario).env_remove("RELAMA_THREADS").output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && error.contains(words),
            "{scenario}: {}\n{error}",
            output.status
        );
    }
    println!("{} passed, 0 failed", scenarios.len());
    Ok(ExitCode::SUCCESS)
}
