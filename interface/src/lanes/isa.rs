//! The host's instruction sets, found at run time.

use std::fmt;

use super::Lanes;
use super::portable::Portable;
use super::simd::Simd;
#[cfg(target_arch = "x86_64")]
use super::{avx2::Avx2, avx512::Avx512};
use crate::Tensor;
#[cfg(target_arch = "x86_64")]
use crate::array::ROW_BYTES;

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

/// Code that is generic over the lanes.
pub(crate) trait OnLanes {
    type Output;
    /// Whether it touches arrays of 8-byte primitives. If so it runs on as many lanes as a
    /// register has `f64`s, and otherwise on twice as many.
    const WIDE: bool;
    /// Whether it is compiled for the portable instruction set alone.
    const IS_PORTABLE: bool = false;

    fn run<L: Lanes>(self) -> Self::Output;
}

impl Isa {
    /// Every instruction set that this processor has, the widest first.
    pub fn available() -> Vec<Self> {
        let mut levels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            if is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512bw")
            {
                levels.push(Self(Level::Avx512));
            }
            levels.push(Self(Level::Avx2));
        }
        levels.push(Self(Level::Portable));
        levels
    }

    /// The widest instruction set that this processor has.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// `avx512`, `avx2` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            Level::Portable => "portable",
        }
    }

    #[inline(always)]
    pub(crate) fn dispatch<C: OnLanes>(self, code: C) -> C::Output {
        if const { C::IS_PORTABLE && C::WIDE } {
            code.run::<Simd<Portable<2>>>()
        } else if const { C::IS_PORTABLE } {
            code.run::<Simd<Portable<4>>>()
        } else if const { C::WIDE } {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => code.run::<Simd<Avx512<8>>>(),
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => code.run::<Simd<Avx2<4>>>(),
                Level::Portable => code.run::<Simd<Portable<2>>>(),
            }
        } else {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => code.run::<Simd<Avx512<16>>>(),
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => code.run::<Simd<Avx2<8>>>(),
                Level::Portable => code.run::<Simd<Portable<4>>>(),
            }
        }
    }

    /// Runs plain code, which must be inlined, so that the compiler vectorises it for this set.
    #[inline(always)]
    pub(crate) fn enter<T>(self, code: impl FnOnce() -> T) -> T {
        struct Enter<F>(F);

        impl<T, F: FnOnce() -> T> OnLanes for Enter<F> {
            type Output = T;
            const WIDE: bool = true;

            #[inline(always)]
            fn run<L: Lanes>(self) -> T {
                L::enter(self.0)
            }
        }
        self.dispatch(Enter(code))
    }

    /// Starts to bring a cache line near. The address need not be valid.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub(crate) fn prefetch<X>(address: *const X) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
        }
    }

    /// The same for each row of a step of `S`, if it `is_wanted`.
    ///
    /// The compiler would move plain prefetches to the end of a step, where they come too many at
    /// once and are dropped, and would spill its registers at a branch that it could see.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub(crate) fn prefetch_rows<S: Tensor, const TO_WRITE: bool>(address: usize, is_wanted: bool) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above, and it changes only the flags. Those without `prefetchw` pass over it.
        unsafe {
            std::arch::asm!(
                "test {wanted}, {wanted}",
                "jz 2f",
                ".set .Lrow, 0",
                ".rept {rows}",
                ".if {to_write}",
                "prefetchw [{address} + .Lrow]",
                ".else",
                "prefetcht0 [{address} + .Lrow]",
                ".endif",
                ".set .Lrow, .Lrow + {row_bytes}",
                ".endr",
                "2:",
                wanted = in(reg_byte) u8::from(is_wanted),
                address = in(reg) address,
                to_write = const TO_WRITE as u8,
                rows = const S::COMPONENTS,
                row_bytes = const ROW_BYTES,
                options(nomem, nostack),
            );
        }
    }

    /// Orders this thread's streaming stores before its later ones.
    #[inline]
    pub(crate) fn finish_streaming() {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
