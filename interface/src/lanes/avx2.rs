//! AVX2 registers.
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
pub struct Avx2<const LANES: usize>;

#[inline]
#[target_feature(enable = "avx2,fma")]
fn enter<T>(code: impl FnOnce() -> T) -> T {
    code()
}

impl Registers for Avx2<4> {
    type F32 = Plain<f32, 4>;
    type F64 = __m256d;
    type Integers<I: Integer> = Plain<I, 4>;

    #[inline(always)]
    fn enter<T>(code: impl FnOnce() -> T) -> T {
        // SAFETY: see the top of the file.
        unsafe { enter(code) }
    }
}

impl Registers for Avx2<8> {
    type F32 = __m256;
    type F64 = Plain<f64, 8>;
    type Integers<I: Integer> = Plain<I, 8>;

    #[inline(always)]
    fn enter<T>(code: impl FnOnce() -> T) -> T {
        // SAFETY: see the top of the file.
        unsafe { enter(code) }
    }
}

impl Register<f64> for __m256d {
    #[inline(always)]
    fn splat(value: f64) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm256_set1_pd(value) }
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe {
            match op {
                Arithmetic::Add => _mm256_add_pd(a, b),
                Arithmetic::Subtract => _mm256_sub_pd(a, b),
                Arithmetic::Multiply => _mm256_mul_pd(a, b),
                Arithmetic::Divide => _mm256_div_pd(a, b),
            }
        }
    }

    #[inline(always)]
    fn multiply_add(a: Self, b: Self, c: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm256_fmadd_pd(a, b, c) }
    }

    #[inline(always)]
    fn compare(op: Comparison, a: Self, b: Self) -> Bits {
        // SAFETY: see the top of the file.
        unsafe {
            _mm256_movemask_pd(match op {
                Comparison::Less => _mm256_cmp_pd::<_CMP_LT_OQ>(a, b),
                Comparison::LessOrEqual => _mm256_cmp_pd::<_CMP_LE_OQ>(a, b),
                Comparison::Equal => _mm256_cmp_pd::<_CMP_EQ_OQ>(a, b),
                Comparison::NotEqual => _mm256_cmp_pd::<_CMP_NEQ_UQ>(a, b),
            }) as Bits
        }
    }

    #[inline(always)]
    fn select(mask: Bits, a: Self, b: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe {
            let signs = _mm256_sllv_epi64(
                _mm256_set1_epi64x(mask.into()),
                _mm256_setr_epi64x(63, 62, 61, 60),
            );
            _mm256_blendv_pd(b, a, must_cast(signs))
        }
    }

    #[inline(always)]
    fn permute(a: Self, b: Self, lanes: &Permutation) -> Self {
        // SAFETY: see the top of the file.
        unsafe {
            // Lane k is the 32-bit halves 2k and 2k + 1.
            let low = _mm256_slli_epi64::<1>(_mm256_cvtepu8_epi64(must_cast(*lanes)));
            let high = _mm256_slli_epi64::<32>(_mm256_add_epi64(low, _mm256_set1_epi64x(1)));
            must_cast(permute_words(must_cast(a), must_cast(b), _mm256_or_si256(low, high)))
        }
    }

    #[inline(always)]
    fn settle(self) {
        // SAFETY: see the top of the file.
        unsafe { settle(must_cast(self)) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut Self) {
        // SAFETY: see the top of the file; the caller answers for the pointer.
        unsafe { _mm256_stream_pd(to.cast(), self) }
    }
}

impl Register<f32> for __m256 {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm256_set1_ps(value) }
    }

    #[inline(always)]
    fn arithmetic(op: Arithmetic, a: Self, b: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe {
            match op {
                Arithmetic::Add => _mm256_add_ps(a, b),
                Arithmetic::Subtract => _mm256_sub_ps(a, b),
                Arithmetic::Multiply => _mm256_mul_ps(a, b),
                Arithmetic::Divide => _mm256_div_ps(a, b),
            }
        }
    }

    #[inline(always)]
    fn multiply_add(a: Self, b: Self, c: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe { _mm256_fmadd_ps(a, b, c) }
    }

    #[inline(always)]
    fn compare(op: Comparison, a: Self, b: Self) -> Bits {
        // SAFETY: see the top of the file.
        unsafe {
            _mm256_movemask_ps(match op {
                Comparison::Less => _mm256_cmp_ps::<_CMP_LT_OQ>(a, b),
                Comparison::LessOrEqual => _mm256_cmp_ps::<_CMP_LE_OQ>(a, b),
                Comparison::Equal => _mm256_cmp_ps::<_CMP_EQ_OQ>(a, b),
                Comparison::NotEqual => _mm256_cmp_ps::<_CMP_NEQ_UQ>(a, b),
            }) as Bits
        }
    }

    #[inline(always)]
    fn select(mask: Bits, a: Self, b: Self) -> Self {
        // SAFETY: see the top of the file.
        unsafe {
            let counts = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);
            _mm256_blendv_ps(
                b,
                a,
                must_cast(_mm256_sllv_epi32(_mm256_set1_epi32(mask as i32), counts)),
            )
        }
    }

    #[inline(always)]
    fn permute(a: Self, b: Self, lanes: &Permutation) -> Self {
        // SAFETY: see the top of the file.
        unsafe { permute_words(a, b, _mm256_cvtepu8_epi32(must_cast(*lanes))) }
    }

    #[inline(always)]
    fn settle(self) {
        // SAFETY: see the top of the file.
        unsafe { settle(must_cast(self)) }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut Self) {
        // SAFETY: see the top of the file; the caller answers for the pointer.
        unsafe { _mm256_stream_ps(to.cast(), self) }
    }
}

/// Picks eight 32-bit words out of the sixteen in `a` and `b`.
#[inline]
#[target_feature(enable = "avx2")]
fn permute_words(a: __m256, b: __m256, words: __m256i) -> __m256 {
    let from_b = must_cast(_mm256_slli_epi32::<28>(words));
    _mm256_blendv_ps(_mm256_permutevar8x32_ps(a, words), _mm256_permutevar8x32_ps(b, words), from_b)
}

#[inline]
#[target_feature(enable = "avx2")]
fn settle(register: __m256) {
    // SAFETY: it is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", in(ymm_reg) register, options(nomem, nostack, preserves_flags))
    }
}
