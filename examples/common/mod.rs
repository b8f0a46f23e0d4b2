//! The `main` of the examples that take arguments and print rows.

use std::error::Error;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use relama::prelude::*;

pub type Outcome = Result<(), Box<dyn Error>>;

/// Runs an example on every rank, and prints what the first one writes.
pub fn main<A: clap::Parser>(run: fn(A, &Context, &mut dyn Write) -> Outcome) -> ExitCode {
    let arguments = A::parse();
    let start = || match Communicator::world()?.rank() {
        0 => run(arguments, &Context::best()?, &mut io::stdout()),
        _ => run(arguments, &Context::best()?, &mut io::sink()),
    };
    match start() {
        Err(error) if error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::BrokenPipe) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
