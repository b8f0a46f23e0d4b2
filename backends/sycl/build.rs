//! Compiles the shim as a shared library, which the crate embeds and loads on first use. A program
//! with this crate therefore starts on a machine that has no SYCL runtime.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where to look for the runtime: ours, then those of oneAPI's `setvars.sh`, pip and conda.
const ROOTS: [&str; 4] = ["RELAMA_SYCL_ROOT", "CMPLR_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"];

fn main() {
    println!("cargo::rerun-if-changed=src/shim.cpp");
    let library = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("shim.so");
    let outcome = match env::var_os("CARGO_FEATURE_SHIM") {
        Some(_) => compile(&library),
        None => std::fs::write(&library, []).map_err(|error| error.to_string()),
    };
    for line in outcome.err().unwrap_or_default().lines() {
        println!("cargo::error={line}");
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn compile(library: &Path) -> Result<(), String> {
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return Err("the feature `sycl` needs Linux".into());
    }
    let mut roots = ROOTS.into_iter().filter_map(variable);
    let root = roots.find(|root| root.join("include/sycl/sycl.hpp").exists()).ok_or(
        "the feature `sycl` needs Intel's SYCL runtime: set RELAMA_SYCL_ROOT to the folder that \
         holds include/sycl and lib/libsycl.so, as `scripts/dev` does",
    )?;
    let (compiler, lib) = (variable("CXX").unwrap_or("c++".into()), root.join("lib"));
    let mut command = Command::new(&compiler);
    command.args(["-std=c++17", "-O1", "-fPIC", "-shared", "-s", "-fvisibility=hidden"]);
    command.args(["-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING", "src/shim.cpp", "-o"]).arg(library);
    command.arg("-isystem").arg(root.join("include")).arg("-L").arg(&lib).arg("-lsycl");
    // The older kind of search path, which also serves the libraries that the runtime loads.
    command.args(["-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker"]).arg(&lib);
    let output = command.output().map_err(|error| {
        format!("cannot run the C++ compiler `{}` (set CXX): {error}", compiler.display())
    })?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}
