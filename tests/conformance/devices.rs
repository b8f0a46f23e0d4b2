//! What only devices have: a kernel cache on disk, limits, and memory of the user's own.

use std::path::Path;
use std::time::SystemTime;

use opencl3::command_queue::enqueue_read_buffer;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, ClMem, create_buffer};
use relama::backend::DiskCache;
use relama::prelude::*;
use relama::{CudaOptions, DeviceLimits, FallbackPolicy, OpenCl, OpenClOptions, Result};

use crate::harness::{ALONE, assert_refused, devices, on_every_context, shared_folder, world};

/// Another context on the same device. CUDA has no limits to set.
fn reopen(context: &Context, cache: DiskCache, limits: DeviceLimits) -> Result<Context> {
    let mut words = context.name().split([':', ' ']);
    let (kind, device) = (words.next().unwrap(), words.next().unwrap().parse().unwrap());
    let host = context.host_context();
    match kind {
        "cuda" => CudaOptions { device, cache }.open(host),
        #[cfg(feature = "sycl")]
        "sycl" => {
            relama::SyclOptions { cache, limits, ..relama::SyclOptions::from_environment(device)? }
                .open(host)
        }
        _ => OpenClOptions { device, cache, limits }.open(host),
    }
}

/// Each OpenCL and SYCL device, with lower limits.
fn limited(limits: DeviceLimits) -> impl Iterator<Item = Result<Context>> {
    let devices = devices().into_iter().filter(|device| !device.name().starts_with("cuda"));
    devices.map(move |device| reopen(&device, DiskCache::from_environment(), limits))
}

/// On SYCL's source route the runtime keeps the binaries, and does not tell what they need.
fn gives_binaries(_device: &Context) -> bool {
    #[cfg(feature = "sycl")]
    if _device.backend_as().map(relama::Sycl::route) == Some(relama::SyclRoute::Source) {
        return crate::harness::available("binaries", Err::<(), _>("the source route")).is_some();
    }
    true
}

/// Runs one kernel on a new context, and gives the size and the time of each file in the cache.
fn run(device: &Context, folder: &Path) -> Result<Vec<(u64, SystemTime)>> {
    let context = reopen(device, DiskCache::in_folder(folder), DeviceLimits::NONE)?;
    assert_eq!((3.0 * &Vector::from_slice(&[1.0, 2.0], ALONE, &context)?).sum()?, 9.0);
    let files = std::fs::read_dir(folder).into_iter().flatten();
    let files = files.filter_map(|file| file.ok()?.metadata().ok());
    Ok(files.map(|file| (file.len(), file.modified().unwrap())).collect())
}

/// Those that [`run`] compiles. CUDA has one more, for small downloads.
fn kernels(device: &Context) -> usize {
    1 + usize::from(device.name().starts_with("cuda"))
}

#[test]
fn a_second_run_compiles_nothing_and_a_damaged_cache_does_no_harm() -> Result<()> {
    for device in devices().into_iter().filter(gives_binaries) {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        std::thread::scope(|scope| {
            (0..4).for_each(|_| drop(scope.spawn(|| run(&device, folder).unwrap())));
        });
        let first = run(&device, folder)?;
        assert_eq!(
            (first.len(), run(&device, folder)?),
            (kernels(&device), first.clone()),
            "{device}"
        );

        let entry = std::fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
        std::fs::File::options().write(true).open(&entry).unwrap().set_len(100).unwrap();
        assert!(run(&device, folder)?.iter().all(|file| file.0 > 100), "{device}");
        assert_eq!(run(&device, &entry.join("cannot be made"))?, []);
    }
    Ok(())
}

#[test]
fn ranks_share_one_cache() -> Result<()> {
    for device in devices().into_iter().filter(gives_binaries) {
        let (folder, _owner) = shared_folder()?;
        run(&device, &folder)?;
        world().barrier()?;
        let first = run(&device, &folder)?;
        assert_eq!(
            (first.len(), run(&device, &folder)?),
            (kernels(&device), first.clone()),
            "{device}"
        );
        world().barrier()?;
    }
    Ok(())
}

#[test]
fn several_contexts_may_pin_one_host_copy() -> Result<()> {
    let (host, contexts) = (Context::host()?, [devices(), devices()].concat());
    // The second array is likely to lie where the first did.
    for start in [1, 100] {
        let mut x = LatticeArray::from_vec(vec![start; 300_001], &host)?;
        for (value, context) in (start..).zip(contexts.iter().chain(&contexts)) {
            x.prefetch(context)?;
            x.write(context)?;
            x.prefetch(&host)?;
            assert!(x.as_slice()?.iter().all(|&found: &i32| found == value), "{context}");
            x.as_mut_slice()?.fill(value + 1);
        }
    }
    Ok(())
}

/// The square of 1 + ε rounds to 1 + 2ε, and a fused form keeps the ε² as well.
fn check_rounding<R: Real>(context: &Context) -> Result<()> {
    let (one, epsilon) = (R::one(), R::epsilon());
    let vector = |value: R| Vector::from_slice(&[value], ALONE, context);
    let (x, rounded) = (vector(one + epsilon)?, vector(one + epsilon + epsilon)?);
    let mut y = vector(one)?;
    y.assign(&x * &x - &rounded)?;
    assert_eq!(y.local()?, [R::zero()]);
    y.assign(&vector(R::min_positive_value())? * &vector(epsilon)? - &vector(R::zero())?)?;
    assert!(y.local()?[0] > R::zero(), "the least denormal is lost");
    Ok(())
}

#[test]
fn products_are_rounded_before_a_sum_and_denormals_are_kept() {
    on_every_context(|context| check_rounding::<f32>(context).and(check_rounding::<f64>(context)));
}

/// Intel's compiler for the CPU takes a negated value to be the same in all threads, and keeps one
/// copy of it across a barrier.
#[test]
fn negated_terms_survive_the_barriers_of_a_reduction() {
    on_every_context(|context| {
        let x = Vector::from_fn(&Distribution::block(200, ALONE)?, context, |i| i as f32 + 1.0)?;
        assert_eq!([(-&x).sum()?, (-&x).min()?, (-&x).max()?], [-20_100.0, -200.0, -1.0]);
        Ok(())
    });
}

/// The solution of T(3)·x = 1, which is (1.5, 2, 1.5), and its norm.
fn solve<R: Real>(context: &Context) -> Result<()> {
    let a = SparseMatrix::<R>::poisson([3], ALONE, context)?;
    let b = Vector::filled(a.row_distribution(), R::one(), context)?;
    let mut x = b.zeros_like()?;
    Cg::new().tolerance(1e-6).preconditioner(Jacobi::new(&a)?).solve(&a, &b, &mut x)?;
    let norm = x.norm()?;
    let found = [x.local()?, &[norm]].concat();
    crate::reference::assert_close(&found, [1.5, 2.0, 1.5, 8.5_f64.sqrt()].map(Into::into), 8.0);
    Ok(())
}

#[test]
fn without_f64_a_device_runs_f32_and_falls_back_for_the_rest() -> Result<()> {
    for device in limited(DeviceLimits { has_f64: false, ..DeviceLimits::NONE }) {
        // Such a context refuses to compile a program that so much as names `double`.
        let device = device?;
        device.set_fallback_policy(FallbackPolicy::Deny);
        solve::<f32>(&device)?;
        assert_refused(solve::<f64>(&device), &[device.name(), "denied"]);

        device.set_fallback_policy(FallbackPolicy::Allow);
        solve::<f64>(&device)?;
        let mut x = LatticeArray::from_slice(&[4.0_f64], &device)?;
        let invert = device.interface().utils.invert::<f64>();
        invert.call(&mut invert.write(&mut x)?)?;
        let calls = device.statistics().fallbacks["utils.invert<f64>"].calls;
        assert!(x.as_slice()? == [0.25] && calls >= 1);
    }
    Ok(())
}

#[test]
fn an_allocation_past_a_limit_is_refused_at_once() -> Result<()> {
    const MIB: usize = 1 << 20;
    let limits =
        DeviceLimits { allocation_bytes: 2 << 20, memory_bytes: 3 << 20, ..DeviceLimits::NONE };
    for device in limited(limits) {
        let device = device?;
        let allocate = |bytes: usize| LatticeArray::<u32>::zeros(bytes / 4, &device);
        assert_refused(allocate(3 * MIB), &["out of memory", "3145728 bytes"]);
        let first = allocate(2 * MIB)?;
        assert_refused(allocate(2 * MIB), &["out of memory", device.name(), "2097152 bytes"]);
        drop(first);
        assert_eq!([allocate(MIB)?, allocate(2 * MIB)?].map(|x| x.len()), [MIB / 4, MIB / 2]);
    }
    Ok(())
}

#[test]
fn a_device_that_is_too_small_says_so() -> Result<()> {
    for device in limited(DeviceLimits { threads: 64, ..DeviceLimits::NONE }) {
        assert_refused(device, &["not available", "64 threads", "need 256"]);
    }
    for device in limited(DeviceLimits { local_bytes: 1000, ..DeviceLimits::NONE }) {
        let x = Vector::from_slice(&[1.0, 2.0], ALONE, &device?)?;
        if gives_binaries(x.context()) {
            assert_refused(x.dot(&x), &["local memory", "limit is 1000"]);
        }
    }
    Ok(())
}

#[test]
fn a_users_buffer_and_commands_share_the_opencl_queue() -> Result<()> {
    for device in devices() {
        let Some(opencl) = device.backend_as::<OpenCl>() else { continue };
        let other = reopen(&device, DiskCache::from_environment(), DeviceLimits::NONE)?;
        let mut values = [2.0_f32, 4.0, 8.0];
        let host = values.as_mut_ptr().cast();
        // SAFETY: the buffer has 3 values and outlives the arrays, and the read blocks.
        unsafe {
            let buffer = create_buffer(opencl.raw_context(), CL_MEM_COPY_HOST_PTR, 12, host);
            let buffer = Buffer::<f32>::new(buffer.unwrap());
            let address = buffer.get().expose_provenance();
            let wrap =
                |len, context| LatticeArray::<f32>::from_device_memory(address, len, context);
            assert_refused(wrap(4, &device), &["16 bytes", "12"]);
            assert_refused(wrap(3, &other), &["not of the context"]);
            let invert = device.interface().utils.invert::<f32>();
            invert.call(&mut invert.write(&mut wrap(3, &device)?)?)?;
            let (queue, no_events) = (opencl.raw_queue(), std::ptr::null());
            let read = enqueue_read_buffer(queue, buffer.get(), 1, 0, 12, host, 0, no_events);
            drop(opencl3::event::Event::new(read.unwrap()));
        }
        assert_eq!(values, [0.5, 0.25, 0.125]);
    }
    Ok(())
}

#[test]
fn sycl_takes_only_its_own_usm() {
    for device in devices().iter().filter(|device| device.name().starts_with("sycl")) {
        let values = [1.0_f32; 4];
        // SAFETY: the values outlive any array that is made of them.
        let array =
            unsafe { LatticeArray::<f32>::from_device_memory(values.as_ptr().addr(), 4, device) };
        assert_refused(array, &["not USM"]);
    }
}

#[test]
fn a_compiler_that_does_not_fit_the_driver_or_the_gpu_is_refused() {
    if let Some(nvrtc) = crate::harness::available("nvrtc", relama::Nvrtc::load()) {
        assert!(nvrtc.check_target(99_000, 90).is_ok());
        assert_refused(nvrtc.check_target(11_000, 90), &["newer than the driver", "cu12"]);
        assert_refused(nvrtc.check_target(99_000, 20), &["sm_20"]);
    }
}
