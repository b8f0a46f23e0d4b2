//! Numbers as text that reads back exactly.

use relama_interface::{Primitive, PrimitiveType, Real, Scalar};

/// The text that is gathered for one write.
pub const BUFFER_BYTES: usize = 1 << 16;

pub fn append_count(text: &mut Vec<u8>, count: u64) {
    text.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
}

/// Appends the real part and, for a complex type, a blank and the imaginary part.
pub fn append_value<T: Scalar>(text: &mut Vec<u8>, value: T) {
    let (re, im) = value.parts();
    append_real(text, re);
    if T::IS_COMPLEX {
        text.push(b' ');
        append_real(text, im);
    }
}

/// Appends the shortest text that reads back as `value`.
fn append_real<R: Real>(text: &mut Vec<u8>, value: R) {
    let mut buffer = zmij::Buffer::new();
    let digits = match R::TYPE {
        PrimitiveType::F32 => buffer.format(Primitive::cast::<f32>(value)),
        _ => buffer.format(Primitive::cast::<f64>(value)),
    };
    text.extend_from_slice(digits.as_bytes());
}
