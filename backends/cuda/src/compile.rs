//! Generated source to machine code, through NVRTC. None of it needs a GPU.

use std::ffi::{CStr, CString};

use cudarc::nvrtc::{result, sys};
use relama_interface::backend::{Dialect, DiskCache, Program};
use relama_interface::{Error, Result};

const CUDA_C: Dialect = Dialect {
    preamble: "",
    long: "long long",
    kernel: "extern \"C\" __global__ void __launch_bounds__(threads RESIDENT)",
    function: "static __device__ __forceinline__",
    global: "",
    local: "",
    shared: "__shared__ type name[count]",
    thread: "threadIdx.x",
    block: "blockIdx.x",
    blocks: "gridDim.x",
    barrier: "__syncthreads()",
    fence: "",
    increment: "atomicAdd(pointer, 1U)",
    load_once: "__ldcs(pointer)",
    store_once: "__stcs(pointer, value)",
    i32_from_f32: "__float2int_rz(real)",
    f32_from_bits: "__uint_as_float(bits)",
    f64_from_bits: "__longlong_as_double((long long)(bits))",
};

/// NVIDIA's run-time compiler.
#[derive(Clone, Copy, Debug)]
pub struct Nvrtc {
    version: (i32, i32),
}

impl Nvrtc {
    /// Loads the library, or says how to get it.
    pub fn load() -> Result<Self> {
        let mut version = (0, 0);
        // SAFETY: the first call loads NVIDIA's library, without which the second would panic. The
        // pointers are to locals.
        if unsafe {
            sys::is_culib_present()
                && sys::nvrtcVersion(&mut version.0, &mut version.1).result().is_ok()
        } {
            return Ok(Self { version });
        }
        Err(Error::Unavailable {
            context: "cuda".into(),
            reason: "NVRTC (libnvrtc) was not found".into(),
            remedy: "install the CUDA toolkit or `pip install nvidia-cuda-nvrtc`, and put its lib folder on LD_LIBRARY_PATH".into(),
        })
    }

    /// Fails unless its machine code runs under a driver, such as 12040, on a compute capability.
    pub fn check_target(&self, driver: i32, architecture: u32) -> Result<()> {
        let (mut count, major, driver) = (0, self.version.0, driver / 1000);
        // SAFETY: the library is loaded, and the list has the length that it asked for.
        let known = unsafe {
            sys::nvrtcGetNumSupportedArchs(&mut count);
            let mut known = vec![0; count as usize];
            sys::nvrtcGetSupportedArchs(known.as_mut_ptr());
            known
        };
        let reason = if major > driver {
            format!("NVRTC {major} is newer than the driver, which is for CUDA {driver}")
        } else if !known.contains(&(architecture as i32)) {
            format!("NVRTC {major} does not compile for sm_{architecture}")
        } else {
            return Ok(());
        };
        let remedy = "put an NVRTC that fits first on LD_LIBRARY_PATH; for CUDA 12 and for GPUs before sm_75 that is `pip install nvidia-cuda-nvrtc-cu12`";
        Err(Error::Unavailable { context: "cuda".into(), reason, remedy: remedy.into() })
    }

    /// The CUDA C of a program.
    pub fn source(program: &Program) -> String {
        program.source(&CUDA_C)
    }

    /// The machine code of a program, for a compute capability such as 90.
    pub fn compile(&self, program: &Program, architecture: u32) -> Result<Vec<u8>> {
        compile(program.name(), &Self::source(program), &options(architecture))
    }

    pub(crate) fn compile_cached(
        &self,
        name: &str,
        source: &str,
        architecture: u32,
        cache: &DiskCache,
    ) -> Result<Vec<u8>> {
        let options = options(architecture);
        let settings = format!("NVRTC {:?} {options:?}", self.version);
        cache.get_or_compile(&[&settings, source], || compile(name, source, &options))
    }
}

/// Only the multiply-adds that a kernel asks for are fused, as on the host.
fn options(architecture: u32) -> [String; 2] {
    [format!("--gpu-architecture=sm_{architecture}"), "--fmad=false".into()]
}

fn compile(name: &str, source: &str, options: &[String]) -> Result<Vec<u8>> {
    tracing::debug!("compiling {name}");
    let failure =
        |cause: String| Error::Kernel { kernel: name.into(), cause: format!("NVRTC: {cause}") };
    let source = CString::new(source).map_err(|error| failure(error.to_string()))?;
    let program =
        result::create_program(&source, None).map_err(|error| failure(error.to_string()))?;
    // SAFETY: the program is alive until the last call, and the buffer has the size that was asked.
    unsafe {
        let binary = result::compile_program(program, options).and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut binary = vec![0_u8; size];
            sys::nvrtcGetCUBIN(program, binary.as_mut_ptr().cast()).result().map(|()| binary)
        });
        let log = result::get_program_log(program)
            .map(|log| CStr::from_ptr(log.as_ptr()).to_string_lossy().into_owned());
        let _ = result::destroy_program(program);
        binary.map_err(|error| failure(format!("{error}\n{}", log.unwrap_or_default())))
    }
}
