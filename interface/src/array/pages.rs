//! Large lists on huge pages, which the system provides seven times as fast as small ones.

use bytemuck::Zeroable;

use crate::{Error, Result};

/// `len` zeros, whose pages the system provides only once they are written.
pub fn zeroed_vec<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len as u128 * size_of::<T>() as u128;
    crate::backend::check_available(bytes)?;
    let list = bytemuck::try_zeroed_vec(len);
    list.inspect(prefer_huge_pages)
        .map_err(|()| Error::OutOfMemory { context: "host".into(), bytes })
}

/// Asks for huge pages for the room of a large list, where the system has them.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn prefer_huge_pages<T>(list: &Vec<T>) {
    #[cfg(target_os = "linux")]
    if let bytes @ 0x40_0000.. = list.capacity() * size_of::<T>() {
        // From the start of its first page, since a mapping that is cut in two cannot grow in place.
        let (start, skipped) = (list.as_ptr().cast_mut(), list.as_ptr().addr() % 4096);
        // SAFETY: this advice changes no contents, and a refusal does no harm.
        unsafe {
            libc::madvise(
                start.wrapping_byte_sub(skipped).cast(),
                skipped + bytes,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}
