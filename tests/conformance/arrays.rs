//! Valid copies, guards and fallback.

use std::sync::Mutex;

use relama::groups::together;
use relama::prelude::*;
use relama::{Error, Fallback, FallbackPolicy, Layout, Result};

use crate::harness::{ALONE, assert_refused, devices, on_every_context};
use crate::shelf::{shelf, transfers};

#[test]
fn data_moves_only_when_it_must() -> Result<()> {
    for device in devices().into_iter().chain([shelf()]) {
        let (host, other) = (device.host_context(), shelf());
        let mut x = LatticeArray::from_slice(&[1.0, 2.0, 3.0], host)?;
        let valid =
            |x: &LatticeArray<f64>| [host, &device, &other].map(|context| x.is_valid(context));

        for _ in 0..2 {
            x.read(&device)?;
            assert_eq!((valid(&x), transfers(&device)), ([true, true, false], (1, 0)));
        }
        x.write(&device)?;
        assert_eq!(
            (valid(&x), transfers(&device), x.valid_context()),
            ([false, true, false], (1, 0), device.clone())
        );
        x.read(&other)?;
        assert_eq!((valid(&x), transfers(&device), transfers(&other)), ([true; 3], (1, 1), (1, 0)));
        x.write(&other)?;
        assert_eq!(x.as_slice()?, [1.0, 2.0, 3.0]);

        x.write(&other)?;
        x.write_only(host)?.as_mut_slice()?.fill(7.0);
        assert_eq!((valid(&x), transfers(&other)), ([true, false, false], (1, 1)));
        // A write-only guard that is never used costs no data.
        x.write_only(&device)?;
        assert_eq!((x.as_slice()?, transfers(&device)), (&[7.0; 3][..], (1, 1)));
    }
    Ok(())
}

#[test]
fn threads_that_read_one_array_share_one_transfer() -> Result<()> {
    for device in devices().into_iter().chain([shelf()]) {
        let (other, values) = (shelf(), Vec::from_iter(0..100_000_u32));
        let mut x = LatticeArray::from_slice(&values, &device)?;
        x.write(&device)?;
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| x.read(&other).unwrap().address());
                scope.spawn(|| assert_eq!(x.as_slice().unwrap(), values));
            }
        });
        assert_eq!((transfers(&device), transfers(&other)), ((1, 1), (1, 0)));
    }
    Ok(())
}

#[test]
fn threads_may_share_a_context() {
    on_every_context(|context| {
        let work = |value: f64| -> Result<()> {
            let x = Vector::filled(&Distribution::block(100_000, ALONE)?, value, context)?;
            (0..50).try_for_each(|_| x.dot(&x).map(|dot| assert_eq!(dot, 1e5 * value * value)))
        };
        std::thread::scope(|scope| {
            [1.0, 2.0, 3.0]
                .map(|value| scope.spawn(move || work(value)))
                .map(|thread| thread.join().unwrap())
        })
        .into_iter()
        .collect()
    });
}

#[test]
fn fallback_is_counted_by_routine_and_can_be_denied() -> Result<()> {
    let shelf = shelf();
    let mut x = Vector::from_slice(&[4.0; 8], ALONE, &shelf)?;
    let invert = shelf.interface().utils.invert::<f64>();
    assert!(!invert.is_native() && invert.context().is_host());
    for _ in 0..3 {
        x.array_mut().write(&shelf)?;
        invert.call(&mut invert.write(x.array_mut())?)?;
    }
    x.update(|x| x + 1.0)?;
    assert_eq!(x.local()?, [1.25; 8]);
    let fallbacks = shelf.statistics().fallbacks;
    assert_eq!(fallbacks["utils.invert<f64>"], Fallback { calls: 3, bytes: 3 * 64 });
    assert_eq!(fallbacks.len(), 2, "{fallbacks:?}");

    assert_refused(
        invert.call(&mut x.array_mut().write(&shelf)?),
        &["access is for shelf", "host"],
    );
    shelf.set_fallback_policy(FallbackPolicy::Deny);
    assert_refused(invert.write(x.array_mut()), &["shelf", "utils.invert<f64>", "denied"]);
    assert!(matches!(x.update(|x| x + 1.0), Err(Error::FallbackDenied { .. })));
    assert_eq!(x.local()?, [1.25; 8]);
    Ok(())
}

#[test]
fn a_context_with_memory_alone_solves_a_system() -> Result<()> {
    let a = SparseMatrix::<f64>::poisson([3], ALONE, &shelf())?;
    let b = Vector::filled(a.row_distribution(), 1.0, a.context())?;
    let mut x = b.zeros_like()?;
    Cg::new().preconditioner(Jacobi::new(&a)?).solve(&a, &b, &mut x)?;
    crate::reference::assert_close(x.local()?, [1.5.into(), 2.0.into(), 1.5.into()], 4.0);
    assert!(a.context().statistics().fallbacks.contains_key("sparse.quadratic<f64>"));
    Ok(())
}

#[test]
fn an_installed_routine_takes_its_slot_and_no_other() -> Result<()> {
    static CALLED_ON: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let shelf = shelf();
    let blas1 = shelf.interface().blas1;
    blas1.nrm2::<f64>().install(|context, x| {
        CALLED_ON.lock().unwrap().push(context.to_string());
        Ok(x.layout().sites() as f64)
    });
    assert_eq!(Vector::from_slice(&[3.0, 4.0], ALONE, &shelf)?.norm()?, 2.0);
    assert_eq!(*CALLED_ON.lock().unwrap(), ["shelf"]);
    assert!(shelf.statistics().fallbacks.is_empty());
    assert_eq!(shelf.interface().report::<f64>()[0].native, ["nrm2"]);
    assert!(shelf.interface().report::<f32>().iter().all(|group| group.native.is_empty()));
    assert!(!blas1.nrm2::<f32>().is_native() && !blas1.asum::<f64>().is_native());
    Ok(())
}

#[test]
fn only_dense_factorisations_fall_back() {
    on_every_context(|context| {
        let fallbacks = Vec::from_iter(
            context.interface().report::<f64>().into_iter().flat_map(|group| group.fallback),
        );
        assert_eq!(fallbacks, if context.is_host() { &[][..] } else { &["inverse", "lu"] });
        assert_eq!(context.interface().blas3.lu::<f64>().is_native(), context.is_host());
        Ok(())
    });
}

#[test]
fn routines_that_are_resolved_together_run_in_one_place() -> Result<()> {
    let shelf = shelf();
    let blas1 = shelf.interface().blas1;
    blas1.nrm2::<f64>().install(|_, _| Ok(-1.0));
    blas1.asum::<f64>().install(|_, _| Ok(-2.0));
    let mut x = LatticeArray::from_slice(&[3.0, 4.0], &shelf)?;

    let (nrm2, asum) = together((blas1.nrm2::<f64>(), blas1.asum::<f64>()));
    let access = nrm2.read(&x)?;
    assert_eq!((nrm2.call(&access)?, asum.call(&access)?), (-1.0, -2.0));

    let (nrm2, scal) = together((nrm2, blas1.scal::<f64>()));
    scal.call(2.0, &mut nrm2.write(&mut x)?)?;
    assert_eq!(nrm2.call(&scal.read(&x)?)?, 10.0);
    assert_eq!(shelf.statistics().fallbacks["blas1.nrm2<f64>"].calls, 1);
    Ok(())
}

#[test]
fn only_host_guards_of_plain_arrays_give_slices() -> Result<()> {
    let shelf = shelf();
    let mut x = LatticeArray::<f32>::zeros(3, &shelf)?;
    assert_refused(x.read(&shelf)?.as_slice(), &["shelf"]);
    assert_refused(x.write(&shelf)?.as_mut_slice(), &["shelf"]);
    assert_eq!(x.read(shelf.host_context())?.as_slice()?, [0.0; 3]);
    assert_refused(
        LatticeArray::<f32>::with_layout(Layout::Aosoa { sites: 2, elements: 2 }, &shelf)?
            .as_slice(),
        &["AoSoA"],
    );
    Ok(())
}

#[test]
fn a_request_for_too_much_memory_is_an_error() {
    on_every_context(|context| {
        assert_refused(
            LatticeArray::<f64>::zeros(1 << 42, context),
            &["out of memory", "35184372088832 bytes"],
        );
        assert_refused(LatticeArray::<f64>::zeros(usize::MAX, context), &["past the limit"]);
        assert_eq!(LatticeArray::<f64>::zeros(2, context)?.to_vec()?, [0.0; 2]);
        Ok(())
    });
}

#[test]
fn memory_that_is_used_again_starts_as_zeros() {
    on_every_context(|context| {
        for len in [100, 100, 1 << 19, 1 << 19] {
            let mut x = Vector::<f64>::zeros(&Distribution::block(len, ALONE)?, context)?;
            assert_eq!(x.norm_max()?, 0.0);
            x.fill(f64::NAN)?;
        }
        Ok(())
    });
}

#[test]
fn a_context_that_does_not_exist_is_an_error() {
    assert_refused(Context::cuda(999), &["cuda", "not available"]);
    assert_refused(Context::named("tpu"), &["tpu", "host, cuda, opencl, sycl"]);
    assert_refused(Context::named("cuda:first"), &["cuda:first"]);
    assert_refused(
        relama::HostOptions { threads: 0, isa: relama::Isa::best() }.open(),
        &["threads"],
    );
}

#[derive(Clone, PartialEq, Eq)]
struct Add;

impl Kernel for Add {
    type Parameters = (In<f32>, InOut<f32>);

    fn site<L: Lanes>(&self, s: &Site<L>, (x, y): &Self::Parameters) {
        s.set(y, s.get(x) + s.get(y));
    }
}

#[test]
fn a_guard_keeps_what_a_kernel_wrote_through_it_elsewhere() -> Result<()> {
    for device in devices() {
        let host = device.host_context();
        let x = LatticeArray::from_slice(&[10.0_f32; 3], host)?;
        let mut y = LatticeArray::from_slice(&[1.0_f32; 3], host)?;
        let mut guard = y.write(host)?;
        device.launch(&Add, (&x, &mut guard))?;
        assert_eq!(guard.as_mut_slice()?, [11.0; 3]);
        let mut guard = y.write_only(&device)?;
        host.launch(&Add, (&x, &mut guard))?;
        guard.address()?;
        assert_eq!(y.to_vec()?, [21.0; 3]);
    }
    Ok(())
}
