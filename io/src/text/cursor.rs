//! The words and numbers on a line.

use relama_interface::{Primitive, PrimitiveType, Real};
use smallvec::SmallVec;

/// A value, or what is wrong with the line that should hold it.
pub type Parsed<T> = Result<T, String>;

pub const LONE_RETURNS: &str = "lines end in a carriage return alone; save them with LF or CRLF";

/// A place in a text of whole lines. Only [`next_record`](Self::next_record) leaves a line.
///
/// The methods that move it are all inlined, even on rare paths, so that it stays in registers.
#[derive(Clone)]
pub struct Cursor<'a> {
    rest: &'a [u8],
    /// The line ends passed so far.
    pub lines: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text, lines: 0 }
    }

    /// Moves over white space and comments to the next word, and tells whether there is one.
    #[inline(always)]
    pub fn next_record(&mut self) -> bool {
        loop {
            match self.rest {
                [] => return false,
                [b'\n', rest @ ..] => (self.rest, self.lines) = (rest, self.lines + 1),
                [b'%', ..] => self.skip_line(),
                [byte, rest @ ..] if byte.is_ascii_whitespace() => self.rest = rest,
                _ => return true,
            }
        }
    }

    /// Moves to the end of the line.
    #[inline(always)]
    pub fn skip_line(&mut self) {
        self.rest = &self.rest[memchr::memchr(b'\n', self.rest).unwrap_or(self.rest.len())..];
    }

    /// The next word, which is empty at the end of the line.
    #[inline(always)]
    pub fn word(&mut self) -> &'a [u8] {
        self.skip_blanks();
        let length = self.rest.iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
        let word;
        (word, self.rest) = self.rest.split_at(length);
        word
    }

    /// Whether a word follows before any line end.
    pub fn has_word(&self) -> bool {
        let next = self.rest.iter().find(|byte| !matches!(byte, b' ' | b'\t'));
        next.is_some_and(|byte| !byte.is_ascii_whitespace())
    }

    /// The next word as a whole number; `what` names it in a message.
    #[inline(always)]
    pub fn count(&mut self, what: &str) -> Parsed<u64> {
        self.skip_blanks();
        let (mut value, mut length) = self.rest.first_chunk().map_or((0, 0), leading_digits);
        while let Some(digit @ b'0'..=b'9') = self.rest.get(length) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            length += 1;
        }
        // 19 digits cannot have wrapped.
        if (1..=19).contains(&length) && self.take_word(length) {
            return Ok(value);
        }
        unusual_count(self.word(), what)
    }

    /// The next word as the nearest `R`; `what` names it in a message.
    #[inline(always)]
    pub fn real<R: Real>(&mut self, what: &str) -> Parsed<R> {
        self.skip_blanks();
        // Many matrices have small whole values, which every type holds exactly.
        let sign = usize::from(self.rest.starts_with(b"-"));
        if let Some((whole, length @ 1..=7)) = self.rest[sign..].first_chunk().map(leading_digits)
            && self.take_word(sign + length)
        {
            return Ok((whole as i32).cast::<R>() * (1 - 2 * sign as i32).cast());
        }
        match leading_real::<R>(self.rest) {
            Some((value, length)) if value.is_finite() && self.take_word(length) => Ok(value),
            _ => unusual_real(self.word(), what),
        }
    }

    /// Fails if the line goes on; `last` names what should have ended it.
    #[inline(always)]
    pub fn end(&mut self, last: &str) -> Parsed<()> {
        let is_return = self.rest.starts_with(b"\r");
        self.skip_blanks();
        match self.rest {
            [] | [b'\n', ..] => Ok(()),
            _ if is_return => Err(LONE_RETURNS.into()),
            _ => Err(surplus(self.word(), last)),
        }
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        while let [b' ' | b'\t' | b'\r' | b'\x0c', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    /// Moves over `length` bytes if a word ends there.
    #[inline(always)]
    fn take_word(&mut self, length: usize) -> bool {
        let rest = &self.rest[length..];
        let ends = rest.first().is_none_or(u8::is_ascii_whitespace);
        if ends {
            self.rest = rest;
        }
        ends
    }
}

/// A text without UTF-8's byte-order mark.
pub fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// A checksum, with or without `0x` and leading zeros.
pub fn hex(word: &str) -> Option<u32> {
    u32::from_str_radix(word.strip_prefix("0x").or(word.strip_prefix("0X")).unwrap_or(word), 16)
        .ok()
}

/// A file's word for a message: short, and with nothing that a terminal would act on.
pub fn quote(word: &[u8]) -> String {
    const LONGEST: usize = 32;
    match word.len() {
        0 => "the end of the line".into(),
        1..=LONGEST => format!("\"{}\"", word.escape_ascii()),
        _ => format!("\"{}...\"", word[..LONGEST].escape_ascii()),
    }
}

/// The value and the count of the digits that `text` starts with. There is no branch, which indices
/// of mixed lengths would mispredict.
#[inline(always)]
fn leading_digits(text: &[u8; 8]) -> (u64, usize) {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let bytes = u64::from_le_bytes(*text) ^ (EACH_BYTE * u64::from(b'0'));
    // Adding 118 sets the top bit from 10 up. A carry spoils only bytes past the first such one.
    let others = (bytes | bytes.wrapping_add(EACH_BYTE * 118)) & (EACH_BYTE * 128);
    let length = others.trailing_zeros() / 8;
    // Pads with leading zeros, then joins neighbours into numbers of 2, 4 and 8 digits.
    let digits = bytes.unbounded_shl(64 - 8 * length);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours * 10_000 + (fours >> 32)) & 0xffff_ffff, length as usize)
}

/// The number that `text` starts with, and its length. Going through `f64` would round twice.
#[inline(always)]
fn leading_real<R: Real>(text: &[u8]) -> Option<(R, usize)> {
    match R::TYPE {
        PrimitiveType::F32 => fast_float2::parse_partial(text).map(|(x, n)| (f32::cast(x), n)).ok(),
        _ => fast_float2::parse_partial(text).map(|(x, n)| (f64::cast(x), n)).ok(),
    }
}

#[cold]
fn surplus(word: &[u8], last: &str) -> String {
    format!("expected the line to end after {last}, found {}", quote(word))
}

#[cold]
fn unusual_count(word: &[u8], what: &str) -> Parsed<u64> {
    let count = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    count.ok_or_else(|| {
        let hint =
            if word.contains(&b',') { "; separate numbers by spaces, not commas" } else { "" };
        format!("expected {what}, a whole number below 2^64, found {}{hint}", quote(word))
    })
}

/// Fortran's `1.0D+00`, infinities, NaN, and every fault.
#[cold]
fn unusual_real<R: Real>(word: &[u8], what: &str) -> Parsed<R> {
    let mut plain: SmallVec<[u8; 32]> =
        word.iter().map(|&byte| if matches!(byte, b'd' | b'D') { b'e' } else { byte }).collect();
    // Fortran leaves out the letter before an exponent of three digits.
    if let [.., b'0'..=b'9', b'+' | b'-', b'1'..=b'9', b'0'..=b'9', b'0'..=b'9'] = word
        && word.contains(&b'.')
    {
        plain.insert(word.len() - 4, b'e');
    }
    match leading_real::<R>(&plain).filter(|read| read.1 == plain.len()).map(|read| read.0) {
        Some(value) if value.is_infinite() && word.iter().any(u8::is_ascii_digit) => {
            Err(format!("{what} {} is too large for {}", quote(word), R::TYPE.name()))
        }
        Some(value) => Ok(value),
        None if word.windows(2).any(|pair| pair[0] == b',' && pair[1].is_ascii_digit()) => {
            Err(format!(
                "{what} {} has a decimal comma or digit groups; write it as 1234.5",
                quote(word)
            ))
        }
        None => Err(format!("expected {what}, a number, found {}", quote(word))),
    }
}
