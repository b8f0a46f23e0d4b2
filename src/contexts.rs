//! Opening contexts, and listing them.

use std::iter::once_with;

use relama_interface::NodeShare;

use crate::{Context, CudaOptions, Error, HostOptions, OpenClOptions, Result};

const KINDS: [&str; 4] = ["host", "cuda", "opencl", "sycl"];

/// The constructors of [`Context`]. Each call starts a new context; clone one to share it.
pub trait Contexts: Sized {
    /// The host, with this rank's share of the cores and the widest instruction set.
    /// [`HostOptions`] chooses otherwise.
    fn host() -> Result<Self>;

    /// The NVIDIA GPU with this number.
    fn cuda(device: usize) -> Result<Self>;

    /// The OpenCL device with this number. GPUs come first.
    fn opencl(device: usize) -> Result<Self>;

    /// The SYCL device with this number. It needs the feature `sycl`.
    fn sycl(device: usize) -> Result<Self>;

    /// The context called `host`, `cuda`, `opencl` or `sycl`. A device's number may follow, as in
    /// `cuda:1`. Without one, the ranks of a node take its GPUs in turn, as in `best`.
    fn named(name: &str) -> Result<Self>;

    /// The context that `RELAMA_CONTEXT` names; without it the first that works of a CUDA GPU, an
    /// OpenCL GPU and the host.
    fn best() -> Result<Self>;
}

impl Contexts for Context {
    fn host() -> Result<Self> {
        HostOptions::from_environment()?.open()
    }

    fn cuda(device: usize) -> Result<Self> {
        CudaOptions::new(device).open(&Self::host()?)
    }

    fn opencl(device: usize) -> Result<Self> {
        OpenClOptions::new(device).open(&Self::host()?)
    }

    #[cfg(feature = "sycl")]
    fn sycl(device: usize) -> Result<Self> {
        crate::SyclOptions::from_environment(device)?.open(&Self::host()?)
    }

    #[cfg(not(feature = "sycl"))]
    fn sycl(_device: usize) -> Result<Self> {
        Err(Error::Unavailable {
            context: "sycl".into(),
            reason: "this build leaves SYCL out".into(),
            remedy: "install intel-sycl-rt, and build with the feature `sycl`".into(),
        })
    }

    fn named(name: &str) -> Result<Self> {
        let lower = name.trim().to_lowercase();
        let (kind, device) = match lower.split_once(':') {
            Some((kind, device)) => (kind, device.parse()),
            None => (lower.as_str(), Ok(own_gpu(&lower).unwrap_or(0))),
        };
        match (kind, device) {
            ("host", Ok(0)) => Self::host(),
            ("cuda", Ok(device)) => Self::cuda(device),
            ("opencl", Ok(device)) => Self::opencl(device),
            ("sycl", Ok(device)) => Self::sycl(device),
            _ => Err(Error::invalid(format_args!(
                "there is no context `{name}`; use one of {}, with a device's number as in cuda:1",
                KINDS.join(", ")
            ))),
        }
    }

    fn best() -> Result<Self> {
        if let Some(name) = std::env::var_os("RELAMA_CONTEXT").filter(|name| !name.is_empty()) {
            return Self::named(&name.to_string_lossy());
        }
        let host = Self::host()?;
        let cuda = || own_gpu("cuda").map(|device| CudaOptions::new(device).open(&host));
        let opencl = || own_gpu("opencl").map(|device| OpenClOptions::new(device).open(&host));
        for gpu in once_with(cuda).chain(once_with(opencl)).flatten() {
            match gpu {
                Err(error @ Error::Unavailable { .. }) => {
                    tracing::warn!("passing over a GPU, since {error}")
                }
                opened => return opened,
            }
        }
        Ok(host)
    }
}

/// The GPU of a kind that falls to this rank, when those of a node are dealt to its ranks in turn.
fn own_gpu(kind: &str) -> Option<usize> {
    let count = match kind {
        "cuda" => relama_cuda::device_count().ok()?,
        "opencl" => relama_opencl::gpu_count(),
        #[cfg(feature = "sycl")]
        "sycl" => relama_sycl::gpu_count(),
        _ => return None,
    };
    NodeShare::from_environment().rank.checked_rem(count)
}

/// One line of [`devices`].
#[derive(Debug)]
pub struct Device {
    /// What to pass to [`Contexts::named`].
    pub id: String,
    /// The context, or why it cannot be had and what to install.
    pub context: Result<Context>,
}

/// Every context of this machine, and one entry for each kind that it lacks.
pub fn devices() -> Vec<Device> {
    let ids = KINDS.into_iter().flat_map(|kind| {
        let count = match kind {
            "cuda" => relama_cuda::device_count().ok(),
            "opencl" => relama_opencl::device_count().ok(),
            #[cfg(feature = "sycl")]
            "sycl" => relama_sycl::device_count().ok(),
            _ => None,
        };
        count.map_or(vec![kind.to_string()], |count| {
            (0..count).map(|device| format!("{kind}:{device}")).collect()
        })
    });
    ids.map(|id| Device { context: Context::named(&id), id }).collect()
}
