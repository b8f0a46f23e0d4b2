//! The sort on the host's threads.

use std::ptr::with_exposed_provenance_mut;

use super::{DIGITS, infinite_bits, sign_bit};
use crate::{Context, LatticeArray, Primitive, Result, WriteAccess};

/// Up to this length, comparing keys is quicker than a pass for each byte.
const SHORT: usize = 256;
/// The fewest keys that are worth a thread.
const CHUNK: usize = 16 << 10;

/// A number that rises with a key's place in the order.
#[inline(always)]
fn rank<P: Primitive>(key: P, flip: u64) -> u64 {
    let bits = match size_of::<P>() {
        2 => bytemuck::cast::<P, u16>(key).into(),
        4 => bytemuck::cast::<P, u32>(key).into(),
        _ => bytemuck::cast::<P, u64>(key),
    };
    if const { !P::TYPE.is_real() } {
        return bits ^ flip;
    }
    let (sign, size) = (sign_bit::<P>(), bits & (sign_bit::<P>() - 1));
    let rank = std::hint::select_unpredictable((bits ^ flip) & sign == 0, sign + size, sign - size);
    if size > infinite_bits::<P>() { u64::MAX } else { rank }
}

pub(super) fn sort<P: Primitive>(
    context: &Context,
    flip: u64,
    keys: &mut [P],
    permutation: &mut WriteAccess<'_, u32>,
) -> Result<()> {
    let len = keys.len();
    if len <= SHORT {
        let mut pairs: Vec<_> = keys.iter().copied().zip(0..).collect();
        pairs.sort_by_key(|&(key, _)| rank(key, flip));
        for ((key, index), pair) in keys.iter_mut().zip(permutation.as_mut_slice()?).zip(pairs) {
            (*key, *index) = pair;
        }
        return Ok(());
    }
    let mut spare = (LatticeArray::zeros(len, context)?, LatticeArray::zeros(len, context)?);
    let mut from = (keys, permutation.as_mut_slice()?);
    let mut to = (spare.0.as_mut_slice()?, spare.1.as_mut_slice()?);
    let chunk_len = len.div_ceil(context.host_backend().threads()).max(CHUNK);
    context.for_each_chunk(from.1, chunk_len, |chunk, indexes| {
        indexes.iter_mut().zip(chunk * chunk_len..).for_each(|(index, own)| *index = own as u32);
    });

    let mut is_in_spare = false;
    for shift in (0..8 * size_of::<P>()).step_by(8) {
        let digit = move |key| (rank(key, flip) >> shift) as usize % DIGITS;
        if distribute(context, chunk_len, digit, (from.0, from.1), (to.0, to.1)) {
            std::mem::swap(&mut from, &mut to);
            is_in_spare = !is_in_spare;
        }
    }
    if is_in_spare {
        copy(context, chunk_len, from.0, to.0);
        copy(context, chunk_len, from.1, to.1);
    }
    Ok(())
}

/// Moves keys and indexes into the order of one digit, unless all keys share it. All four slices
/// have one length.
fn distribute<P: Primitive>(
    context: &Context,
    chunk_len: usize,
    digit: impl Fn(P) -> usize + Copy + Sync,
    (keys, indexes): (&[P], &[u32]),
    to: (&mut [P], &mut [u32]),
) -> bool {
    let range = |chunk: usize| chunk * chunk_len..keys.len().min((chunk + 1) * chunk_len);
    let mut places = vec![[0_u32; DIGITS]; keys.len().div_ceil(chunk_len)];
    context.for_each_chunk(&mut places, 1, |chunk, own| {
        let (mut counts, digit) = ([0; DIGITS], digit);
        keys[range(chunk)].iter().for_each(|&key| counts[digit(key)] += 1);
        own[0] = counts;
    });
    if places.iter().map(|counts| counts[digit(keys[0])] as usize).sum::<usize>() == keys.len() {
        return false;
    }
    let mut next = 0;
    for digit in 0..DIGITS {
        for own in &mut places {
            (own[digit], next) = (next, next + own[digit]);
        }
    }
    let addresses = (to.0.as_mut_ptr().expose_provenance(), to.1.as_mut_ptr().expose_provenance());
    context.for_each_chunk(&mut places, 1, |chunk, own| {
        let (mut places, digit, addresses) = (own[0], digit, addresses);
        for (&key, &index) in keys[range(chunk)].iter().zip(&indexes[range(chunk)]) {
            let place = &mut places[digit(key)];
            // SAFETY: the counts give each key a place of its own, below the length.
            unsafe {
                append(with_exposed_provenance_mut::<P>(addresses.0).add(*place as usize), key);
                append(with_exposed_provenance_mut::<u32>(addresses.1).add(*place as usize), index);
            }
            *place += 1;
        }
    });
    true
}

/// Writes to a stream, and asks for its next cache line: no processor follows 512 streams itself.
///
/// # Safety
/// `to` is valid for writes.
#[inline(always)]
unsafe fn append<P>(to: *mut P, value: P) {
    // SAFETY: the caller's promise, and a prefetch may name any address.
    unsafe {
        to.write(value);
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            _mm_prefetch(to.wrapping_byte_add(64).cast(), _MM_HINT_T1);
        }
    }
}

fn copy<P: Primitive>(context: &Context, chunk_len: usize, from: &[P], to: &mut [P]) {
    context.for_each_chunk(to, chunk_len, |chunk, to| {
        to.copy_from_slice(&from[chunk * chunk_len..][..to.len()]);
    });
}
