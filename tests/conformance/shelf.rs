//! A backend with memory and nothing else, whose prefetches happen as late as they may.

use std::sync::{Arc, Mutex};

use relama::backend::{Backend, Event, Memory};
use relama::prelude::*;
use relama::{FallbackPolicy, Result};

struct Shelf;

struct ShelfMemory(Arc<Mutex<Vec<u8>>>);

/// A copy that is made only when somebody waits for it, so that a missing wait shows.
struct LateCopy(Mutex<Option<Box<dyn FnOnce() + Send>>>);

// SAFETY: it has no compiler and no shareable memory.
unsafe impl Backend for Shelf {
    fn name(&self) -> String {
        "shelf".into()
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(ShelfMemory(Arc::new(Mutex::new(vec![0; bytes])))))
    }
}

impl Memory for ShelfMemory {
    fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.lock().unwrap()[..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn download(&self, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&self.0.lock().unwrap()[..bytes.len()]);
        Ok(())
    }

    unsafe fn start_upload(&mut self, host: *const [u8]) -> Result<Option<Box<dyn Event>>> {
        Ok(self.late(host, |memory, host| memory.upload(host)))
    }

    unsafe fn start_download(&mut self, host: *mut [u8]) -> Result<Option<Box<dyn Event>>> {
        Ok(self.late(host, |memory, host| memory.download(host)))
    }
}

impl ShelfMemory {
    fn late(
        &self,
        host: *const [u8],
        copy: fn(&mut Self, &mut [u8]) -> Result<()>,
    ) -> Option<Box<dyn Event>> {
        let (mut memory, address, len) =
            (Self(self.0.clone()), host.expose_provenance(), host.len());
        // SAFETY: the array keeps the host copy until the event has been waited for.
        let host = move || unsafe {
            std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(address), len)
        };
        Some(Box::new(LateCopy(Mutex::new(Some(Box::new(move || {
            copy(&mut memory, host()).unwrap()
        }))))))
    }
}

impl Event for LateCopy {
    fn is_done(&self) -> Result<bool> {
        Ok(self.0.lock().unwrap().is_none())
    }

    fn wait(&self) -> Result<()> {
        self.0.lock().unwrap().take().into_iter().for_each(|copy| copy());
        Ok(())
    }
}

impl Drop for LateCopy {
    fn drop(&mut self) {
        assert!(
            self.is_done().unwrap() || std::thread::panicking(),
            "a prefetch was never waited for"
        );
    }
}

pub fn shelf() -> Context {
    let shelf = Context::from_backend(Shelf, &Context::host().unwrap()).unwrap();
    shelf.set_fallback_policy(FallbackPolicy::Allow);
    shelf
}

/// The uploads and downloads so far.
pub fn transfers(context: &Context) -> (u64, u64) {
    let statistics = context.statistics();
    (statistics.uploads.count, statistics.downloads.count)
}
