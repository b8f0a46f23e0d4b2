//! Host memory: aligned, zeroed, and refused when the machine cannot back it.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;
use relama_interface::array::ROW_BYTES;
use relama_interface::backend::{Memory, check_available};
use relama_interface::{Error, Result};

use crate::team::Team;

const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// How much of an array is touched before the free memory is looked at again.
const SLAB: usize = 128 << 20;

struct HostMemory {
    start: NonNull<u8>,
    bytes: usize,
    owner: Owner,
}

enum Owner {
    Heap(Layout),
    Mapping { _unmapped_on_drop: MmapMut },
}

// SAFETY: it owns plain bytes, and the array that holds it orders all access to them.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

pub(crate) fn allocate(bytes: usize, team: &Team) -> Result<Box<dyn Memory>> {
    check_available(bytes as u128)?;
    let memory = if bytes < HUGE_PAGE { on_heap(bytes) } else { mapped(bytes, team) };
    let refusal = || Error::OutOfMemory { context: "host".into(), bytes: bytes as u128 };
    Ok(Box::new(memory.ok_or_else(refusal)?))
}

fn on_heap(bytes: usize) -> Option<HostMemory> {
    let layout = Layout::from_size_align(bytes.max(1), ROW_BYTES).ok()?;
    // SAFETY: the size is not 0.
    let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
    Some(HostMemory { start, bytes, owner: Owner::Heap(layout) })
}

fn mapped(bytes: usize, team: &Team) -> Option<HostMemory> {
    // Arrays that all start on a huge page would meet in the same cache sets.
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let stagger = COUNT.fetch_add(1, Ordering::Relaxed) % 16 * (PAGE + 256);
    let mut mapping = MmapMut::map_anon(bytes.checked_add(stagger + HUGE_PAGE)?).ok()?;
    let skipped = mapping.as_ptr().align_offset(HUGE_PAGE);
    // Only whole huge pages are advised, so that the array occupies no more than its size.
    #[cfg(target_os = "linux")]
    let _ = mapping.advise_range(
        memmap2::Advice::HugePage,
        skipped,
        (stagger + bytes) / HUGE_PAGE * HUGE_PAGE,
    );
    let start = NonNull::new(mapping.as_mut_ptr().wrapping_add(skipped + stagger))?;

    // The thread that will work on a page touches it first, which puts it in that thread's memory.
    // It also makes the page count against the next request.
    let address = start.as_ptr().expose_provenance();
    for first in (0..bytes).step_by(SLAB) {
        // Other ranks and threads may have been granted the same free memory.
        if first > 0 && check_available((bytes - first) as u128).is_err() {
            return None;
        }
        // SAFETY: the slab is inside the new mapping.
        unsafe { touch(address + first, SLAB.min(bytes - first), team) };
    }
    Some(HostMemory { start, bytes, owner: Owner::Mapping { _unmapped_on_drop: mapping } })
}

/// # Safety
/// Nothing else uses these bytes, which are zeros.
unsafe fn touch(address: usize, bytes: usize, team: &Team) {
    team.for_each(bytes.div_ceil(HUGE_PAGE), &|chunk| {
        for offset in (chunk * HUGE_PAGE..bytes.min((chunk + 1) * HUGE_PAGE)).step_by(PAGE) {
            // SAFETY: the offset is inside those bytes, and in this chunk alone.
            unsafe {
                std::ptr::with_exposed_provenance_mut::<u8>(address + offset).write_volatile(0)
            };
        }
    });
}

impl Memory for HostMemory {
    fn address(&self) -> usize {
        self.start.as_ptr().expose_provenance()
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<()> {
        // SAFETY: these are the allocation's bytes, and the borrow is exclusive.
        let own = unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.bytes) };
        own[..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn download(&self, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: these are the allocation's bytes.
        let own = unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.bytes) };
        bytes.copy_from_slice(&own[..bytes.len()]);
        Ok(())
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Owner::Heap(layout) = self.owner {
            // SAFETY: `on_heap` allocated it with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout) }
        }
    }
}
