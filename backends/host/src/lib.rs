//! The host context of relama: ordinary memory, and a team of threads.

mod cores;
mod memory;
mod team;

use relama_interface::backend::{Backend, HostBackend, Memory};
use relama_interface::{Context, Error, Isa, NodeShare, Result};

use team::Team;

/// The most threads of one context.
const MAX_THREADS: usize = 4096;

/// How a host context runs its kernels.
#[derive(Clone, Copy, Debug)]
pub struct HostOptions {
    /// The threads that share a kernel, the calling one included.
    pub threads: usize,
    /// The instruction set.
    pub isa: Isa,
}

impl HostOptions {
    /// This rank's share of the cores that it may use, and the widest instruction set, unless
    /// `RELAMA_THREADS` or `RELAMA_ISA` says otherwise.
    pub fn from_environment() -> Result<Self> {
        let threads = match setting("RELAMA_THREADS") {
            None => cores::share(NodeShare::from_environment().ranks),
            Some(text) => text.parse().map_err(|_| {
                Error::invalid(format_args!("RELAMA_THREADS is `{text}`, not a number of threads"))
            })?,
        };
        let available = Isa::available();
        let isa = match setting("RELAMA_ISA") {
            None => Isa::best(),
            Some(text) => *available.iter().find(|isa| isa.name() == text).ok_or_else(|| {
                let names: Vec<_> = available.iter().map(|isa| isa.name()).collect();
                Error::invalid(format_args!(
                    "RELAMA_ISA is `{text}`, but this processor has {}",
                    names.join(", ")
                ))
            })?,
        };
        Ok(Self { threads, isa })
    }

    /// Starts the context.
    pub fn open(self) -> Result<Context> {
        if !(1..=MAX_THREADS).contains(&self.threads) {
            return Err(Error::invalid(format_args!(
                "a host context has 1 to {MAX_THREADS} threads, not {}",
                self.threads
            )));
        }
        Ok(Context::from_host_backend(Host { options: self, team: Team::new(self.threads)? }))
    }
}

fn setting(name: &str) -> Option<String> {
    std::env::var_os(name)
        .map(|text| text.to_string_lossy().into_owned())
        .filter(|text| !text.is_empty())
}

struct Host {
    options: HostOptions,
    team: Team,
}

// SAFETY: it has no compiler and no shareable memory.
unsafe impl Backend for Host {
    fn name(&self) -> String {
        let HostOptions { threads, isa } = self.options;
        format!("host ({isa}, {threads} thread{})", if threads == 1 { "" } else { "s" })
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        memory::allocate(bytes, &self.team)
    }
}

// SAFETY: `memory` exposes aligned pointers, and the team hands out each index once and waits.
unsafe impl HostBackend for Host {
    fn isa(&self) -> Isa {
        self.options.isa
    }

    fn threads(&self) -> usize {
        self.options.threads
    }

    fn for_each(&self, count: usize, task: &(dyn Fn(usize) + Sync)) {
        self.team.for_each(count, task);
    }

    fn share(&self, count: usize, cost: usize, task: &(dyn Fn(usize) + Sync)) -> bool {
        self.team.share(count, cost, task)
    }
}
