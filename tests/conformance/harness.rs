//! The contexts that the suite runs on.
//!
//! `RELAMA_REQUIRE` lists what must be present, such as `nvrtc,cuda,corpus`. Anything else that is
//! missing is reported as skipped. `RELAMA_TEST_DEVICES`, such as `cuda,opencl:1`, replaces the
//! usual devices, which are one of each kind.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use relama::backend::DiskCache;
use relama::prelude::*;
use relama::{FallbackPolicy, HostOptions, Isa, Nvrtc, Result};
use tempfile::TempDir;

/// Lengths around the sizes of registers, groups, device tiles and host chunks.
pub const SIZES: [usize; 12] = [0, 1, 2, 7, 8, 9, 17, 33, 255, 2049, 4100, 70_001];

/// For tests of what never leaves a rank.
pub const ALONE: &Communicator = &Communicator::single();

/// All ranks. Under a launcher the tests run one at a time, in the same order on each.
pub fn world() -> &'static Communicator {
    static WORLD: LazyLock<Communicator> = LazyLock::new(|| Communicator::world().unwrap());
    &WORLD
}

thread_local! {
    /// The way to cut lattices, and the number of ways that those of the running test have.
    static CUT: Cell<(usize, usize)> = const { Cell::new((0, 1)) };
}

/// A lattice on all ranks. A test that makes one is run with each direction cut in turn and, on
/// four ranks, with the first and the last cut together.
pub fn new_lattice<const D: usize>(extents: [usize; D]) -> Result<Lattice<D>> {
    let ((cut, ways), ranks) = (CUT.get(), world().size());
    let own_ways = if ranks == 1 { 1 } else { D + usize::from(ranks == 4 && D > 1) };
    CUT.set((cut, ways.max(own_ways)));
    let along = |axis| match cut % own_ways {
        cut if cut == axis => ranks,
        cut if cut == D && (axis == 0 || axis == D - 1) => 2,
        _ => 1,
    };
    Lattice::with_rank_grid(extents, std::array::from_fn(along), world())
}

/// The value, or `None` after saying once that `what` is skipped.
pub fn available<T>(what: &str, found: Result<T, impl Display>) -> Option<T> {
    static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let report = |why| {
        let required = std::env::var("RELAMA_REQUIRE").unwrap_or_default();
        assert!(required.split(',').all(|name| name != what), "{what} is required, but {why}");
        if world().rank() == 0 && REPORTED.lock().unwrap().insert(what.into()) {
            // Unlike `eprintln!`, this gets past the test runner's capture.
            let _ = writeln!(std::io::stderr(), "\nSKIPPED everything that needs {what}: {why}");
        }
    };
    found.map_err(report).ok()
}

pub fn host(threads: usize, isa: Isa) -> Context {
    HostOptions { threads, isa }.open().unwrap()
}

/// The names of the devices to test.
static DEVICES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let names = std::env::var("RELAMA_TEST_DEVICES").unwrap_or("cuda,opencl,sycl".into());
    // Intel's driver for the CPU is tested through SYCL, so OpenCL takes another if there is one.
    let is_other = |name: &String| {
        Context::named(name).is_ok_and(|context| !context.name().ends_with("Intel(R) OpenCL)"))
    };
    let other = || (0..4).map(|device| format!("opencl:{device}")).find(is_other);
    let resolve = |name: &str| (name == "opencl").then(other).flatten().unwrap_or(name.into());
    names.split(',').filter(|name| !name.is_empty()).map(resolve).collect()
});

/// A new context on each device.
pub fn devices() -> Vec<Context> {
    let open = |name: &String| available(name.split(':').next()?, Context::named(name));
    let devices: Vec<_> = DEVICES.iter().filter_map(open).collect();
    devices.iter().for_each(|device| device.set_fallback_policy(FallbackPolicy::Deny));
    devices
}

/// Runs a test on a new context of each kind, and compiles each kernel that it used for CUDA.
pub fn on_every_context(test: impl Fn(&Context) -> Result<()>) {
    let hosts: Vec<_> = Isa::available()
        .into_iter()
        .map(|isa| host(if world().size() == 1 { 3 } else { 1 }, isa))
        .collect();
    for context in hosts.iter().chain(&devices()) {
        CUT.set((0, 1));
        while let (cut, ways) = CUT.get()
            && cut < ways
        {
            println!("on {context}, cut {cut}");
            test(context).unwrap_or_else(|error| panic!("on {context}, cut {cut}: {error}"));
            CUT.set((cut + 1, CUT.get().1));
        }
    }
    compile_for_cuda(&hosts[0]);
}

fn compile_for_cuda(context: &Context) {
    static NVRTC: LazyLock<Option<Nvrtc>> = LazyLock::new(|| available("nvrtc", Nvrtc::load()));
    static COMPILED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let Some(nvrtc) = NVRTC.filter(|_| world().rank() == 0) else { return };
    // The runs on several ranks have mostly the same kernels.
    let cache = DiskCache::in_folder(concat!(env!("CARGO_TARGET_TMPDIR"), "/nvrtc"));
    let settings = include_str!("../../backends/cuda/src/compile.rs");
    for program in context.programs() {
        let source = Nvrtc::source(&program);
        if COMPILED.lock().unwrap().insert(source.clone()) {
            let binary = cache
                .get_or_compile(&[&format!("{nvrtc:?}"), settings, &source], || {
                    nvrtc.compile(&program, 90)
                })
                .unwrap_or_else(|error| panic!("{error}\n{source}"));
            assert!(binary.starts_with(b"\x7fELF"), "{} gave no machine code", program.name());
        }
    }
}

/// Fails unless `result` is an error whose message has each of these words.
#[track_caller]
pub fn assert_refused<T>(result: Result<T>, words: &[&str]) {
    let Err(error) = result else { panic!("no error, where one should mention {words:?}") };
    assert!(
        words.iter().all(|word| error.to_string().contains(word)),
        "`{error}` should mention {words:?}"
    );
}

/// A temporary folder that all ranks see, and on rank 0 what removes it.
pub fn shared_folder() -> Result<(PathBuf, Option<TempDir>)> {
    let folder = (world().rank() == 0).then(|| tempfile::tempdir().unwrap());
    let name =
        folder.as_ref().map(|folder| folder.path().to_str().unwrap().into()).unwrap_or_default();
    Ok((String::from_utf8(world().broadcast(0, name)?).unwrap().into(), folder))
}

type Example<A> = fn(A, &Context, &mut dyn Write) -> Result<(), Box<dyn std::error::Error>>;

/// What an example writes when it is given these options, and then any file.
pub fn output<A: clap::Parser>(
    run: Example<A>,
    context: &Context,
    options: &str,
    file: Option<PathBuf>,
) -> String {
    let words = ["example"].into_iter().chain(options.split(' ')).map(PathBuf::from).chain(file);
    let mut out = Vec::new();
    run(A::try_parse_from(words).unwrap(), context, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}
