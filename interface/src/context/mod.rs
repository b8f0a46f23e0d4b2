//! Contexts: where data lives and kernels run.

mod loops;
mod node;
mod programs;
mod statistics;
mod token;

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::backend::{Backend, Compiler, HostBackend, Memory, Program};
use crate::graph::Graph;
use crate::groups::{Interface, Overrides};
use crate::{Error, PrimitiveType, Result};
pub use node::NodeShare;
pub(crate) use programs::{Cache, Prepared};
pub(crate) use statistics::{Counters, bytes_moved};
pub use statistics::{Fallback, Statistics, Traffic};
pub use token::Token;

/// A place to keep data and run kernels: the host, or one device.
///
/// Clones are cheap and refer to the same context, which any thread may use. Work on a device is
/// queued in order, and the host waits only when it reads a result.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    // Compiled programs hold memory of the backend, so they are dropped before it.
    kernels: Cache<Graph>,
    routines: Cache<Program>,
    results: Mutex<Option<(usize, Box<dyn Memory>)>>,
    role: Role,
    name: String,
    overrides: Overrides,
    counters: Counters,
    deny_fallback: AtomicBool,
}

enum Role {
    Host(Box<dyn HostBackend>),
    Device { backend: Box<dyn Backend>, host: Context },
}

/// What a context does about a routine or kernel that it cannot run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FallbackPolicy {
    /// Run it on the host, count it, and log its first time.
    Allow,
    /// Fail with [`Error::FallbackDenied`].
    Deny,
}

impl FallbackPolicy {
    fn from_environment() -> Result<Self> {
        match std::env::var_os("RELAMA_FALLBACK").unwrap_or_default().to_string_lossy().as_ref() {
            "" | "allow" => Ok(Self::Allow),
            "deny" => Ok(Self::Deny),
            other => Err(Error::invalid(format_args!(
                "RELAMA_FALLBACK is `{other}`; use `allow` or `deny`"
            ))),
        }
    }
}

impl Context {
    /// The context of a host backend.
    pub fn from_host_backend(backend: impl HostBackend) -> Self {
        Self::new(backend.name(), Role::Host(Box::new(backend)), FallbackPolicy::Allow)
    }

    /// The context of any other backend. What it cannot run falls back to `host`, unless the
    /// environment has `RELAMA_FALLBACK=deny`.
    pub fn from_backend(backend: impl Backend, host: &Context) -> Result<Self> {
        let (name, host) = (backend.name(), host.host_context().clone());
        let role = Role::Device { backend: Box::new(backend), host };
        Ok(Self::new(name, role, FallbackPolicy::from_environment()?))
    }

    fn new(name: String, role: Role, policy: FallbackPolicy) -> Self {
        Self(Arc::new(Inner {
            kernels: Cache::default(),
            routines: Cache::default(),
            results: Mutex::new(None),
            role,
            name,
            overrides: Overrides::default(),
            counters: Counters::default(),
            deny_fallback: AtomicBool::new(policy == FallbackPolicy::Deny),
        }))
    }

    /// The name, which starts with the kind: `host`, `cuda`, `opencl` or `sycl`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The typed function groups.
    #[inline]
    pub fn interface(&self) -> Interface<'_> {
        Interface::new(self)
    }

    /// Whether this is a host context.
    #[inline]
    pub fn is_host(&self) -> bool {
        matches!(self.0.role, Role::Host(_))
    }

    /// The host context that this one falls back to; for a host, itself.
    #[inline]
    pub fn host_context(&self) -> &Context {
        match &self.0.role {
            Role::Host(_) => self,
            Role::Device { host, .. } => host,
        }
    }

    /// Waits for all the work that has been queued.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    /// Runs `work`, and lets the context hand its kernels to the device in groups. CUDA replays a
    /// group that recurs as a graph, which saves about 1 µs a kernel on the device and 3 µs on the
    /// host. Results and their order are the same, but a kernel may not start until the host waits
    /// for something or `work` ends. The solvers do this by themselves.
    ///
    /// If the device refuses a kernel that was held back, all later work on the context fails.
    pub fn batch<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        struct Unwinding<'a>(&'a dyn Backend);
        impl Drop for Unwinding<'_> {
            fn drop(&mut self) {
                let _ = self.0.end_batch();
            }
        }
        self.backend().begin_batch();
        let unwinding = Unwinding(self.backend());
        let outcome = work();
        std::mem::forget(unwinding);
        let end = self.backend().end_batch();
        outcome.and_then(|result| end.map(|()| result))
    }

    /// A token for all the kernels that have been queued so far. On the host they are done.
    pub fn token(&self) -> Result<Token> {
        Ok(Token::new(self.backend().record()?.map(Arc::from)))
    }

    /// The backend, if it is a `B`. That is the way to a device's own queue or stream.
    pub fn backend_as<B: Backend>(&self) -> Option<&B> {
        (self.backend() as &dyn Any).downcast_ref()
    }

    /// Allows or denies fallback from now on.
    pub fn set_fallback_policy(&self, policy: FallbackPolicy) {
        self.0.deny_fallback.store(policy == FallbackPolicy::Deny, Ordering::Relaxed);
    }

    /// What this context has allocated, moved, compiled and fallen back on so far.
    pub fn statistics(&self) -> Statistics {
        self.0.counters.snapshot()
    }

    /// The device program of each kernel that has been launched here. A host context has them
    /// too, so that generated source can be read and compiled without a device.
    pub fn programs(&self) -> Vec<Program> {
        let mut programs = self.0.kernels.programs();
        programs.extend(self.0.routines.programs());
        programs
    }

    /// Whether one copy of an array serves both contexts.
    #[inline]
    pub(crate) fn shares_memory(&self, other: &Context) -> bool {
        self == other || self.is_host() && other.is_host()
    }

    pub(crate) fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        let memory = self.backend().allocate(bytes)?;
        self.0.counters.count_allocation(bytes);
        Ok(memory)
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        match &self.0.role {
            Role::Host(backend) => backend.as_ref(),
            Role::Device { backend, .. } => backend.as_ref(),
        }
    }

    #[inline]
    pub(crate) fn host_backend(&self) -> &dyn HostBackend {
        match &self.0.role {
            Role::Host(backend) => backend.as_ref(),
            Role::Device { host, .. } => host.host_backend(),
        }
    }

    pub(crate) fn compiler(&self) -> Option<&dyn Compiler> {
        self.backend().compiler()
    }

    /// Whether kernels that use this type run here.
    #[inline]
    pub(crate) fn computes_with(&self, primitive: PrimitiveType) -> bool {
        self.is_host() || self.compiler().is_some_and(|compiler| compiler.supports(primitive))
    }

    /// Runs `work`, which uses the host in place of this context, and charges it to `routine`.
    pub(crate) fn fall_back<R>(
        &self,
        routine: impl fmt::Display,
        calls: u64,
        work: impl FnOnce(&Context) -> Result<R>,
    ) -> Result<R> {
        if self.0.deny_fallback.load(Ordering::Relaxed) {
            return Err(Error::FallbackDenied {
                routine: routine.to_string(),
                context: self.to_string(),
            });
        }
        let before = bytes_moved();
        let result = work(self.host_context());
        let fallback = Fallback { calls, bytes: bytes_moved() - before };
        if self.0.counters.count_fallback(routine.to_string(), fallback) {
            tracing::warn!("{self} has no {routine}, so it runs on the host");
        }
        result
    }

    #[inline]
    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }

    #[inline]
    pub(crate) fn overrides(&self) -> &Overrides {
        &self.0.overrides
    }

    #[inline]
    pub(crate) fn kernels(&self) -> &Cache<Graph> {
        &self.0.kernels
    }

    /// The hand-written device program that `key` stands for. A routine asks for it on the host
    /// too, which lists it among the [`programs`](Self::programs).
    pub(crate) fn program<K: Any + Eq + Copy + Send + Sync>(
        &self,
        key: K,
        make: impl FnOnce() -> Program,
    ) -> &Prepared<Program> {
        let is_key = |other: &dyn Any| other.downcast_ref() == Some(&key);
        self.0.routines.get_or_make(self, TypeId::of::<K>(), is_key, || (Box::new(key), make()))
    }

    /// Lends device memory of at least `bytes` bytes, for results that the host is waiting for.
    pub(crate) fn with_results<R>(
        &self,
        bytes: usize,
        user: impl FnOnce(&dyn Memory) -> Result<R>,
    ) -> Result<R> {
        let spare = self.0.results.lock().take().filter(|&(size, _)| size >= bytes);
        let (size, memory) = match spare {
            Some(spare) => spare,
            None => (bytes, self.allocate(bytes)?),
        };
        let outcome = user(memory.as_ref());
        *self.0.results.lock() = Some((size, memory));
        outcome
    }
}

/// Two contexts are equal if one is a clone of the other.
impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl fmt::Display for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
