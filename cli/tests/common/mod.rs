//! Running the tool.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

const BANNER: &str = "%%MatrixMarket matrix coordinate real general\n";

/// The exit status, the JSON object and standard error of a command that runs in `folder`.
pub fn run(folder: &Path, line: &str, environment: &[(&str, &str)]) -> (i32, Value, String) {
    run_by(Command::new(env!("CARGO_BIN_EXE_relama")), folder, line, environment)
}

pub fn run_by(
    mut command: Command,
    folder: &Path,
    line: &str,
    environment: &[(&str, &str)],
) -> (i32, Value, String) {
    command
        .args(line.split(' '))
        .arg("--json")
        .current_dir(folder)
        .envs(environment.iter().copied());
    let output = command.output().unwrap();
    let json = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|error| panic!("{line}: {error}: {output:?}"));
    (output.status.code().unwrap(), json, String::from_utf8(output.stderr).unwrap())
}

pub fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let banner = if text.starts_with("%%") { "" } else { BANNER };
        fs::write(folder.path().join(name), format!("{banner}{text}")).unwrap();
    }
    folder
}

#[cfg(feature = "mpi")]
pub fn run_on_ranks(ranks: usize, folder: &Path, line: &str) -> (i32, Value, String) {
    let mut command = Command::new("timeout");
    command.args(["120", "mpirun", "-n", &ranks.to_string(), env!("CARGO_BIN_EXE_relama")]);
    run_by(command, folder, line, &[])
}
