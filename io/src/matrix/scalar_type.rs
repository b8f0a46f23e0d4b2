//! The scalar types, as values.

use std::fmt;

use relama_interface::{Error, Primitive, PrimitiveType, Result, Scalar};

/// The type of the values in a file that does not record it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    /// `f32`
    F32,
    /// `f64`
    F64,
    /// `Complex<f32>`
    C32,
    /// `Complex<f64>`
    C64,
}

/// Each type with its name, and NumPy's.
const NAMES: [(ScalarType, &str, &str); 4] = [
    (ScalarType::F32, "f32", "float32"),
    (ScalarType::F64, "f64", "float64"),
    (ScalarType::C32, "c32", "complex64"),
    (ScalarType::C64, "c64", "complex128"),
];

impl ScalarType {
    /// That of `T`.
    pub fn of<T: Scalar>() -> Self {
        Self::new(T::Real::TYPE, T::IS_COMPLEX)
    }

    pub(super) fn new(real: PrimitiveType, is_complex: bool) -> Self {
        match (is_complex, real) {
            (false, PrimitiveType::F32) => Self::F32,
            (false, _) => Self::F64,
            (true, PrimitiveType::F32) => Self::C32,
            (true, _) => Self::C64,
        }
    }

    /// The type of the real and imaginary parts.
    pub fn real(self) -> PrimitiveType {
        if matches!(self, Self::F32 | Self::C32) { PrimitiveType::F32 } else { PrimitiveType::F64 }
    }

    /// Whether there is an imaginary part.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    pub(super) fn bytes(self) -> u64 {
        (self.real().bytes() as u64) << u64::from(self.is_complex())
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(NAMES[*self as usize].1)
    }
}

impl std::str::FromStr for ScalarType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = NAMES.iter().find(|known| [known.1, known.2].contains(&name));
        found.map(|known| known.0).ok_or_else(|| {
            Error::invalid("the scalar types are f32 and f64, and their complex forms c32 and c64")
        })
    }
}
