//! AVX-512 registers.
//!
//! Every `unsafe` block here only needs the instructions to exist. They do: these registers are
//! reached through [`Isa`](super::Isa) alone, which has checked for them.

use std::arch::x86_64::*;

use bytemuck::must_cast;

use super::register::{Permutation, Plain};
use super::{Bits, Register, Registers};
use crate::Integer;
use crate::number::{Arithmetic, Comparison};

/// The set with this many lanes.
#[derive(Clone, Copy)]
pub struct Avx512<const LANES: usize>;

#[inline]
#[target_feature(enable = "avx512f,avx512dq,avx512vl,avx512bw,avx2,fma")]
fn enter<T>(code: impl FnOnce() -> T) -> T {
    code()
}

impl Registers for Avx512<8> {
    type F32 = __m256;
    type F64 = __m512d;
    type Integers<I: Integer> = Plain<I, 8>;

    #[inline(always)]
    fn enter<T>(code: impl FnOnce() -> T) -> T {
        // SAFETY: see the top of the file.
        unsafe { enter(code) }
    }
}

impl Registers for Avx512<16> {
    type F32 = __m512;
    type F64 = Plain<f64, 16>;
    type Integers<I: Integer> = Plain<I, 16>;

    #[inline(always)]
    fn enter<T>(code: impl FnOnce() -> T) -> T {
        // SAFETY: see the top of the file.
        unsafe { enter(code) }
    }
}

impl Register<f64> for __m512d {
    #[inline(always)]
    fn splat(value: f64) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm512_set1_pd(value) }
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe {
            match op {
                Arithmetic::Add => _mm512_add_pd(a, b),
                Arithmetic::Subtract => _mm512_sub_pd(a, b),
                Arithmetic::Multiply => _mm512_mul_pd(a, b),
                Arithmetic::Divide => _mm512_div_pd(a, b),
            }
        }
    }

    #[inline(always)]
    fn multiply_add(a: Self, b: Self, c: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm512_fmadd_pd(a, b, c) }
    }

    #[inline(always)]
    fn compare(op: Comparison, a: Self, b: Self) -> Bits {
        // SAFETY: see the top of the file.
        unsafe {
            Bits::from(match op {
                Comparison::Less => _mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, b),
                Comparison::LessOrEqual => _mm512_cmp_pd_mask::<_CMP_LE_OQ>(a, b),
                Comparison::Equal => _mm512_cmp_pd_mask::<_CMP_EQ_OQ>(a, b),
                Comparison::NotEqual => _mm512_cmp_pd_mask::<_CMP_NEQ_UQ>(a, b),
            })
        }
    }

    #[inline(always)]
    fn select(mask: Bits, a: Self, b: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm512_mask_blend_pd(mask as u8, b, a) }
    }

    #[inline(always)]
    fn permute(a: Self, b: Self, lanes: &Permutation) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm512_permutex2var_pd(a, _mm512_cvtepu8_epi64(must_cast(*lanes)), b) }
    }

    #[inline(always)]
    fn settle(self) {
        // SAFETY: see the top of the file.
        unsafe { settle(must_cast(self)) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut Self) {
        // SAFETY: see the top of the file; the caller answers for the pointer.
        unsafe { _mm512_stream_pd(to.cast(), self) }
    }
}

impl Register<f32> for __m512 {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm512_set1_ps(value) }
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe {
            match op {
                Arithmetic::Add => _mm512_add_ps(a, b),
                Arithmetic::Subtract => _mm512_sub_ps(a, b),
                Arithmetic::Multiply => _mm512_mul_ps(a, b),
                Arithmetic::Divide => _mm512_div_ps(a, b),
            }
        }
    }

    #[inline(always)]
    fn multiply_add(a: Self, b: Self, c: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm512_fmadd_ps(a, b, c) }
    }

    #[inline(always)]
    fn compare(op: Comparison, a: Self, b: Self) -> Bits {
        // SAFETY: see the top of the file.
        unsafe {
            Bits::from(match op {
                Comparison::Less => _mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b),
                Comparison::LessOrEqual => _mm512_cmp_ps_mask::<_CMP_LE_OQ>(a, b),
                Comparison::Equal => _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(a, b),
                Comparison::NotEqual => _mm512_cmp_ps_mask::<_CMP_NEQ_UQ>(a, b),
            })
        }
    }

    #[inline(always)]
    fn select(mask: Bits, a: Self, b: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm512_mask_blend_ps(mask as u16, b, a) }
    }

    #[inline(always)]
    fn permute(a: Self, b: Self, lanes: &Permutation) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm512_permutex2var_ps(a, _mm512_cvtepu8_epi32(must_cast(*lanes)), b) }
    }

    #[inline(always)]
    fn settle(self) {
        // SAFETY: see the top of the file.
        unsafe { settle(must_cast(self)) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut Self) {
        // SAFETY: see the top of the file; the caller answers for the pointer.
        unsafe { _mm512_stream_ps(to.cast(), self) }
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn settle(register: __m512) {
    // SAFETY: it is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", in(zmm_reg) register, options(nomem, nostack, preserves_flags))
    }
}
