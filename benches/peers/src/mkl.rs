//! The sparse product of Intel's MKL, after its own inspection of the matrix.

use std::ffi::{c_int, c_void};
use std::time::Instant;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use crate::timing::{RUNS, warm_median};
use crate::{Fallible, Run, System};

/// `matrix_descr` for a general matrix and for the upper triangle of a symmetric one.
#[derive(Clone, Copy)]
#[repr(C)]
struct Description([c_int; 3]);

const KINDS: [(&str, Description); 2] =
    [("MKL", Description([20, 41, 50])), ("MKL symmetric", Description([21, 41, 50]))];
const NOT_TRANSPOSED: c_int = 10;
const GNU_THREADS: c_int = 3;

type Handle = *mut c_void;
type Create = unsafe extern "C" fn(
    *mut Handle,
    c_int,
    c_int,
    c_int,
    *const u32,
    *const u32,
    *const u32,
    *const f64,
) -> c_int;
type Hint = unsafe extern "C" fn(Handle, c_int, Description, c_int) -> c_int;
type Multiply =
    unsafe extern "C" fn(c_int, f64, Handle, Description, *const f64, f64, *mut f64) -> c_int;

/// Times the product of a symmetric matrix with the right-hand side, on this many threads.
pub fn product(system: &System, threads: usize) -> Result<Vec<Run>, String> {
    system.check(1)?;
    let open = |name| {
        // SAFETY: loading these runs only their initialisers. They stay loaded, as their threads do.
        unsafe { Library::open(Some(name), RTLD_NOW | RTLD_GLOBAL) }
            .map(|library| &*Box::leak(Box::new(library)))
    };
    let library = open("libgomp.so.1").and_then(|_| open("libmkl_rt.so.2"));
    let library = library
        .map_err(|error| format!("MKL is missing: install mkl 2025 and libgomp1 ({error})"))?;
    // SAFETY: the system has been checked.
    unsafe { run(library, system, threads) }.map_err(|error| error.to_string())
}

unsafe fn run(library: &Library, system: &System, threads: usize) -> Fallible<Vec<Run>> {
    let check =
        |status| if status == 0 { Ok(()) } else { Err(format!("MKL failed with status {status}")) };
    let (System { offsets, columns, values, rhs }, rows) = (system, system.rhs.len() as c_int);
    // SAFETY: these are MKL's signatures, and the arrays outlive each handle.
    unsafe {
        for (name, value) in
            [("MKL_Set_Threading_Layer", GNU_THREADS), ("MKL_Set_Num_Threads", threads as c_int)]
        {
            library.get::<unsafe extern "C" fn(c_int)>(name.as_bytes())?(value);
        }
        let on_handle = |name: &[u8]| library.get::<unsafe extern "C" fn(Handle) -> c_int>(name);
        let multiply = library.get::<Multiply>(b"mkl_sparse_d_mv")?;
        let time = |(peer, kind): (&str, Description)| {
            let (mut handle, mut y) = (std::ptr::null_mut(), vec![0.0; rhs.len()]);
            let (starts, ends) = (offsets.as_ptr(), offsets[1..].as_ptr());
            let create = library.get::<Create>(b"mkl_sparse_d_create_csr")?;
            check(create(
                &mut handle,
                0,
                rows,
                rows,
                starts,
                ends,
                columns.as_ptr(),
                values.as_ptr(),
            ))?;
            check(library.get::<Hint>(b"mkl_sparse_set_mv_hint")?(
                handle,
                NOT_TRANSPOSED,
                kind,
                1_000_000,
            ))?;
            check(on_handle(b"mkl_sparse_optimize")?(handle))?;
            let batch = |_| {
                let start = Instant::now();
                (0..4).try_for_each(|_| {
                    check(multiply(
                        NOT_TRANSPOSED,
                        1.0,
                        handle,
                        kind,
                        rhs.as_ptr(),
                        0.0,
                        y.as_mut_ptr(),
                    ))
                })?;
                Ok(start.elapsed().as_secs_f64() / 4.0)
            };
            let seconds = warm_median((0..RUNS).map(batch).collect::<Fallible<_>>()?);
            check(on_handle(b"mkl_sparse_destroy")?(handle))?;
            Ok(Run { peer: peer.into(), seconds, x: y })
        };
        KINDS.into_iter().map(time).collect()
    }
}
