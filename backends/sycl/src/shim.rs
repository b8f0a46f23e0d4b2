//! The functions of `shim.cpp`, loaded on first use.

use std::error::Error as StdError;
use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

use libloading::Library;
use relama_interface::{Error, Result};

/// Null, or a message that lasts until the thread's next call.
#[repr(transparent)]
#[must_use]
pub(crate) struct Failure(*const c_char);

impl Failure {
    #[inline]
    pub fn into_result(self) -> Result<(), String> {
        if self.0.is_null() {
            return Ok(());
        }
        // SAFETY: only the shim makes a failure, and callers convert it at once.
        Err(unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}

/// A pointer to one of the shim's objects, or to device memory.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub *mut c_void);

// SAFETY: SYCL's objects may be used from any thread, and the shim locks what else needs it.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub const NULL: Self = Self(std::ptr::null_mut());
}

#[repr(C)]
pub(crate) struct Description {
    pub name: [u8; 256],
    pub threads: u64,
    pub local_bytes: u64,
    pub allocation_bytes: u64,
    pub memory_bytes: u64,
    pub compute_units: u32,
    pub has_f64: bool,
    pub queue: Handle,
    pub opencl_context: Handle,
    pub opencl_device: Handle,
}

/// A number of `len` bytes or, if that is 0, a pointer.
#[repr(C)]
pub(crate) struct Argument {
    pub bytes: [u8; 8],
    pub len: usize,
}

type Text = *const c_char;

pub(crate) struct Shim {
    pub count: unsafe extern "C" fn(&mut usize, &mut usize) -> Failure,
    pub open: unsafe extern "C" fn(usize, &mut Handle, &mut Description) -> Failure,
    pub close: unsafe extern "C" fn(Handle) -> Failure,
    pub synchronize: unsafe extern "C" fn(Handle) -> Failure,
    pub allocate: unsafe extern "C" fn(Handle, usize, usize, &mut Handle) -> Failure,
    pub free: unsafe extern "C" fn(Handle, Handle) -> Failure,
    pub is_usm: unsafe extern "C" fn(Handle, Handle, &mut bool) -> Failure,
    pub copy: unsafe extern "C" fn(Handle, *mut u8, *const u8, usize) -> Failure,
    pub start_copy: unsafe extern "C" fn(Handle, *mut u8, *const u8, usize, &mut Handle) -> Failure,
    pub record: unsafe extern "C" fn(Handle, &mut Handle) -> Failure,
    pub is_done: unsafe extern "C" fn(Handle, &mut bool) -> Failure,
    pub wait: unsafe extern "C" fn(Handle) -> Failure,
    pub order_after: unsafe extern "C" fn(Handle, Handle) -> Failure,
    pub drop_event: unsafe extern "C" fn(Handle) -> Failure,
    pub adopt_kernel: unsafe extern "C" fn(Handle, Handle, &mut Handle) -> Failure,
    pub compile_kernel: unsafe extern "C" fn(Handle, Text, Text, Text, &mut Handle) -> Failure,
    pub launch:
        unsafe extern "C" fn(Handle, Handle, usize, usize, *const Argument, usize) -> Failure,
    pub drop_kernel: unsafe extern "C" fn(Handle, Handle) -> Failure,
}

/// What the build script compiled, which is nothing without the feature `shim`.
const IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"));

impl Shim {
    /// The shim, or what to do about the runtime that it lacks.
    pub fn get() -> Result<&'static Self> {
        static SHIM: LazyLock<Result<Shim, String>> = LazyLock::new(|| {
            Shim::load().map_err(|error| error.source().unwrap_or(&*error).to_string())
        });
        if !cfg!(feature = "shim") {
            return Err(unavailable("the shim was not built", "turn on the feature `shim`"));
        }
        SHIM.as_ref().map_err(|cause| {
            let remedy = "install intel-sycl-rt, and put its lib folder on LD_LIBRARY_PATH";
            unavailable(format!("the SYCL runtime does not load ({cause})"), remedy)
        })
    }

    fn load() -> Result<Self, Box<dyn StdError>> {
        // It is never unloaded, since the runtime keeps threads.
        let library = Box::leak(Box::new(open_image()?));
        // SAFETY: each field has the type of its function in `shim.cpp`.
        unsafe {
            Ok(Self {
                count: *library.get("relama_count")?,
                open: *library.get("relama_open")?,
                close: *library.get("relama_close")?,
                synchronize: *library.get("relama_synchronize")?,
                allocate: *library.get("relama_allocate")?,
                free: *library.get("relama_free")?,
                is_usm: *library.get("relama_is_usm")?,
                copy: *library.get("relama_copy")?,
                start_copy: *library.get("relama_start_copy")?,
                record: *library.get("relama_record")?,
                is_done: *library.get("relama_is_done")?,
                wait: *library.get("relama_wait")?,
                order_after: *library.get("relama_order_after")?,
                drop_event: *library.get("relama_drop_event")?,
                adopt_kernel: *library.get("relama_adopt_kernel")?,
                compile_kernel: *library.get("relama_compile_kernel")?,
                launch: *library.get("relama_launch")?,
                drop_kernel: *library.get("relama_drop_kernel")?,
            })
        }
    }
}

/// Loads the image from a file in memory, which needs no folder that allows writing or executing.
#[cfg(target_os = "linux")]
fn open_image() -> Result<Library, Box<dyn StdError>> {
    use std::io::Write;
    use std::os::fd::IntoRawFd;

    use rustix::fs::{MemfdFlags, memfd_create};

    let mut file = std::fs::File::from(memfd_create("relama-sycl", MemfdFlags::CLOEXEC)?);
    file.write_all(IMAGE)?;
    // SAFETY: it is our own shim. The file stays open, since the loader knows a library by its path.
    Ok(unsafe { Library::new(format!("/proc/self/fd/{}", file.into_raw_fd())) }?)
}

#[cfg(not(target_os = "linux"))]
fn open_image() -> Result<Library, Box<dyn StdError>> {
    Err(format!("a shim of {} bytes needs Linux", IMAGE.len()).into())
}

pub(crate) fn unavailable(reason: impl Into<String>, remedy: impl Into<String>) -> Error {
    Error::Unavailable { context: "sycl".into(), reason: reason.into(), remedy: remedy.into() }
}
