//! The commands of the tool, each as a process, and with them the file formats.

use std::process::Command;

use super::sheet::{Pass, Sheet, moves};
use crate::Result;

pub fn run(sheet: &mut Sheet, bytes: usize) -> Result {
    let tool = std::env::current_exe()?.with_file_name("../relama");
    if !sheet.context.is_host() || !matches!(sheet.pass, Pass::Tiny | Pass::Large) {
        return Ok(());
    } else if !tool.exists() {
        println!("  SKIPPED the tool, which `cargo build --release` makes");
        return Ok(());
    }
    let (folder, side) =
        (tempfile::tempdir()?, ((bytes.min(64 << 20) / 88) as f64).cbrt() as usize + 1);
    let (entries, size) = (format!("{}", side * side * (7 * side - 6)), 88 * side.pow(3));
    let commands = [
        ("devices", "devices".into(), "host"),
        ("generate", format!("generate poisson {side},{side},{side} a.petsc"), ""),
        ("info, PETSc", "info a.petsc --json".into(), &entries),
        ("convert to Matrix Market", "convert a.petsc a.mtx".into(), ""),
        ("info, Matrix Market", "info a.mtx --json".into(), &entries),
        ("convert to lmf", "convert a.mtx a.lmf".into(), ""),
        ("info, lmf", "info a.lmf --json".into(), &entries),
        ("solve", "solve a.lmf --context host --json".into(), "\"converged\""),
    ];
    for (name, words, expected) in commands {
        let run = || {
            let output = Command::new(&tool).args(words.split(' ')).current_dir(&folder).output();
            output.map_err(|source| relama::Error::Io { path: tool.clone(), source })
        };
        sheet.time(
            &format!("relama {name}"),
            moves(size, 0).bound_by("a process"),
            run,
            |output| {
                Ok(output.status.success()
                    && String::from_utf8_lossy(&output.stdout).contains(expected))
            },
        )?;
    }
    Ok(())
}
