//! The binary arrays that matrix and vector files are made of.

use std::ops::Range;

use relama_distribution::SharedFile;
use relama_interface::{Error, Primitive, Result, Scalar};

use super::ScalarType;
use crate::input::Input;
use crate::number::{Endian, Number, Overflow};
use crate::shared_output::Output;
use crate::{memory, progress};

/// The elements that are read or written at a time.
pub const PIECE: usize = 1 << 16;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub number: Number,
    pub is_complex: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Array {
    pub offset: u64,
    pub len: u64,
    pub element: Element,
}

/// A file that is open for its arrays.
#[derive(Clone, Copy)]
pub struct Opened<'a>(pub &'a Input, pub &'a SharedFile<'a>);

impl From<Number> for Element {
    fn from(number: Number) -> Self {
        Self { number, is_complex: false }
    }
}

impl Element {
    pub fn new(scalar: ScalarType, endian: Endian) -> Self {
        Self { number: Number(scalar.real(), endian), is_complex: scalar.is_complex() }
    }

    pub fn bytes(self) -> u64 {
        (self.number.bytes() as u64) << u64::from(self.is_complex)
    }
}

impl Array {
    /// The array at `offset`, which moves past it, if the file has it all; `what` names it.
    pub fn take(
        input: &Input,
        offset: &mut u64,
        len: u128,
        element: impl Into<Element>,
        what: &str,
    ) -> Result<Self> {
        let (start, element) = (*offset, element.into());
        *offset = input.end_of(start, len.saturating_mul(element.bytes().into()), what)?;
        Ok(Self { offset: start, len: len as u64, element })
    }

    pub fn offset_of(self, index: u64) -> u64 {
        self.offset + index * self.element.bytes()
    }

    /// The numbers of some elements.
    pub fn numbers<P: Primitive>(
        self,
        Opened(input, file): Opened,
        range: Range<u64>,
    ) -> Result<Vec<P>> {
        let (number, start) = (self.element.number, self.offset_of(range.start));
        let mut numbers =
            memory::zeros((self.offset_of(range.end) - start) / number.bytes() as u64)?;
        let mut bytes = Vec::new();
        for (piece, offset) in
            numbers.chunks_mut(PIECE).zip((start..).step_by(PIECE * number.bytes()))
        {
            bytes.resize(piece.len() * number.bytes(), 0);
            file.read_at(offset, &mut bytes).map_err(|source| input.failed(source))?;
            number.decode(&bytes, piece).map_err(|Overflow(at)| {
                let offset = offset + (at * number.bytes()) as u64;
                input.malformed(offset, "the value is too large for f32; read it as f64")
            })?;
            progress::advance(bytes.len());
        }
        Ok(numbers)
    }

    /// Some elements, which are real unless `T` is complex.
    pub fn values<T: Scalar>(self, file: Opened, range: Range<u64>) -> Result<Vec<T>> {
        let numbers = self.numbers::<T::Real>(file, range)?;
        Ok(match self.element.is_complex == T::IS_COMPLEX {
            true => bytemuck::allocation::try_cast_vec(numbers)
                .unwrap_or_else(|(_, numbers)| bytemuck::cast_slice(&numbers).to_vec()),
            false => numbers.into_iter().map(|re| T::from_parts(re, Default::default())).collect(),
        })
    }

    /// Some indexes, which count from `base` in the file and from 0 here, and are below `extent`.
    pub fn indexes(
        self,
        file: Opened,
        range: Range<u64>,
        base: i64,
        extent: u64,
    ) -> Result<Vec<u64>> {
        let indexes = self.numbers::<i64>(file, range.clone())?.into_iter().zip(range);
        let check =
            |(index, at): (i64, u64)| match index >= base && ((index - base) as u64) < extent {
                true => Ok((index - base) as u64),
                false => Err(file.0.malformed(
                    self.offset_of(at),
                    format!("the index {index} is not among the {extent} that count from {base}"),
                )),
            };
        indexes.map(check).collect()
    }

    /// Writes elements from the index `first` on. They are as complex as the array's.
    pub fn write<E: relama_interface::Element>(
        self,
        (output, file): (&Output, &SharedFile),
        first: u64,
        mut elements: impl Iterator<Item = E>,
    ) -> Result<()> {
        let (mut piece, mut bytes, mut offset) = (Vec::new(), Vec::new(), self.offset_of(first));
        loop {
            piece.clear();
            piece.extend(elements.by_ref().take(PIECE));
            if piece.is_empty() {
                return Ok(());
            }
            bytes.resize(piece.len() * self.element.bytes() as usize, 0);
            let encoded = self
                .element
                .number
                .encode::<E::Primitive>(bytemuck::cast_slice(&piece), &mut bytes);
            encoded.map_err(|_| Error::invalid("a value is too large for f32"))?;
            file.write_at(offset, &bytes).map_err(|source| output.failed(source))?;
            progress::advance(bytes.len());
            offset += bytes.len() as u64;
        }
    }
}
