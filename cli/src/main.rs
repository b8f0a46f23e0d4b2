//! The `relama` command.

mod convert;
mod devices;
mod generate;
mod info;
mod inputs;
mod methods;
mod plot;
mod progress;
mod solve;
mod source;
mod spy;
mod svg;
mod target;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use relama::Communicator;
use serde_json::json;

/// Sparse solvers on the host's SIMD units or a GPU.
#[derive(Parser)]
#[command(name = "relama", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the contexts, and say what a missing one needs
    Devices,
    /// Solve A x = b
    #[command(after_help = "Exit status: 0 when converged, 1 when not, 2 on bad input.")]
    Solve(solve::Arguments),
    /// Say what a matrix, vector or lattice file holds, and verify it
    Info(info::Arguments),
    /// Write a file in another format or precision
    Convert(convert::Arguments),
    /// Write a model matrix
    #[command(subcommand)]
    Generate(generate::Kind),
}

/// What a command has to say, in both forms.
struct Outcome {
    text: String,
    json: serde_json::Value,
    is_success: bool,
}

const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let logger =
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::WARN);
    logger.without_time().with_target(false).init();

    let as_json = std::env::args_os().any(|word| word == "--json");
    let world = match Communicator::world() {
        Ok(world) => world,
        Err(error) => return Voice { is_heard: true, as_json }.refuse(&error.to_string()),
    };
    let voice = Voice { is_heard: world.rank() == 0, as_json };
    let outcome = match Cli::try_parse().map(|cli| cli.command) {
        Ok(Command::Devices) => Ok(devices::run()),
        Ok(Command::Solve(arguments)) => solve::run(&arguments, as_json, &world),
        Ok(Command::Info(arguments)) => info::run(&arguments, as_json, &world),
        Ok(Command::Convert(arguments)) => convert::run(&arguments, as_json, &world),
        Ok(Command::Generate(kind)) => generate::run(&kind, as_json, &world),
        Err(error) if error.use_stderr() => {
            return voice.refuse(error.to_string().trim_start_matches("error: ").trim_end());
        }
        Err(help) if voice.is_heard => help.exit(),
        Err(_) => return ExitCode::SUCCESS,
    };
    match outcome {
        Err(error) => voice.refuse(&error.to_string()),
        Ok(Outcome { text, json, is_success }) => {
            match voice.print(if as_json { json.to_string() } else { text }) {
                Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                    Voice { as_json: false, ..voice }.refuse(&format!("standard output: {error}"))
                }
                _ => ExitCode::from(u8::from(!is_success)),
            }
        }
    }
}

/// All ranks come to the same outcome, and the first speaks for them.
#[derive(Clone, Copy)]
struct Voice {
    is_heard: bool,
    as_json: bool,
}

impl Voice {
    fn print(self, text: String) -> std::io::Result<()> {
        if self.is_heard && !text.is_empty() {
            writeln!(std::io::stdout(), "{text}")
        } else {
            Ok(())
        }
    }

    /// The exit status tells of the failure even if neither stream can be written.
    fn refuse(self, message: &str) -> ExitCode {
        if self.is_heard {
            let _ = writeln!(std::io::stderr(), "error: {message}");
        }
        if self.as_json {
            let _ = self.print(json!({ "status": "error", "error": message }).to_string());
        }
        ExitCode::from(BAD_INPUT)
    }
}
