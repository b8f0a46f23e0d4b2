//! The `relama` command.

mod devices;
mod progress;
mod solve;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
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

    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if !error.use_stderr() => error.exit(),
        Err(error) => {
            let message = error.to_string();
            return refuse(
                message.trim_start_matches("error: ").trim_end(),
                std::env::args_os().any(|word| word == "--json"),
            );
        }
    };
    let outcome = match &cli.command {
        Command::Devices => Ok(devices::run()),
        Command::Solve(arguments) => solve::run(arguments),
    };
    match outcome {
        Err(error) => refuse(&error.to_string(), cli.json),
        Ok(Outcome { text, json, is_success }) => {
            match print(if cli.json { json.to_string() } else { text }) {
                Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                    refuse(&format!("standard output: {error}"), false)
                }
                _ => ExitCode::from(u8::from(!is_success)),
            }
        }
    }
}

fn print(text: String) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{text}")
}

fn refuse(message: &str, as_json: bool) -> ExitCode {
    // The exit status tells of the failure even if neither stream can be written.
    let _ = writeln!(std::io::stderr(), "error: {message}");
    if as_json {
        let _ = print(json!({ "status": "error", "error": message }).to_string());
    }
    ExitCode::from(BAD_INPUT)
}
