//! The tool on machines that lack a driver, or have only the CPU.

use std::process::Command;

use serde_json::Value;

fn run(line: &str, environment: &[(&str, &str)]) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_relama"));
    command.args(line.split(' ')).arg("--json").env_remove("RELAMA_CONTEXT");
    let output = command.envs(environment.iter().copied()).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{line}: {output:?}"))
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_platform_or_no_library_opencl_says_what_to_install_and_the_rest_works() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("libOpenCL.so.1"), "not a library").unwrap();
    let folder = folder.path().to_str().unwrap();
    for (setting, package) in
        [("OCL_ICD_VENDORS", "pocl-opencl-icd"), ("LD_LIBRARY_PATH", "ocl-icd-libopencl1")]
    {
        let lacking = [(setting, folder), ("OCL_ICD_FILENAMES", "")];
        let listing = run("devices", &lacking);
        let mut entries = listing["contexts"].as_array().unwrap().iter();
        let opencl = entries.find(|entry| entry["id"] == "opencl").unwrap();
        assert!(opencl["remedy"].as_str().unwrap().contains(package), "{opencl}");
        assert_eq!(run("solve --poisson 2 --context opencl", &lacking)["status"], "error");
        assert_eq!(run("solve --poisson 2", &lacking)["status"], "converged");
    }
}

#[test]
fn the_default_context_is_never_a_cpu_device() {
    let report = run("solve --poisson 2", &[]);
    let context = report["context"].as_str().unwrap();
    let cpu_devices = ["sycl", "Portable Computing Language)", "Intel(R) OpenCL)"];
    assert!(cpu_devices.iter().all(|name| !context.contains(name)), "{context}");
}
