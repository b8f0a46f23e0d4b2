//! What one site of a stored field holds.

use std::fmt;

use relama_interface::{Primitive, PrimitiveType, Tensor};

/// The tensor at each site of a field in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SiteType {
    /// The type of the numbers in the file. Set it to write another precision.
    pub number: PrimitiveType,
    shape: Vec<usize>,
    is_complex: bool,
    pub(super) qio: Qio,
    pub(super) group: Option<String>,
}

/// How a SciDAC record describes a site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Qio {
    pub datatype: String,
    pub colours: Option<usize>,
    pub spins: Option<usize>,
    /// The items of that type at a site.
    pub count: usize,
}

impl SiteType {
    /// That of the tensor `S`.
    pub fn of<S: Tensor>() -> Self {
        Self::new(S::Primitive::TYPE, &S::shape(), S::COMPONENTS != S::ELEMENTS)
    }

    /// Four links of `colours` × `colours` complex numbers.
    pub fn links(number: PrimitiveType, colours: usize) -> Self {
        Self::new(number, &[4, colours, colours], true)
    }

    /// A tensor with indexes of these sizes, the slowest first.
    pub fn new(number: PrimitiveType, shape: &[usize], is_complex: bool) -> Self {
        let (name, colours, spins, count) = match (is_complex, shape) {
            (true, &[n]) => ("ColorVector", Some(n), None, 1),
            (true, &[n, m]) if n == m => ("ColorMatrix", Some(n), None, 1),
            (true, &[4, n]) => ("DiracFermion", Some(n), Some(4), 1),
            (true, &[count, n, m]) if n == m => ("ColorMatrix", Some(n), None, count),
            (true, &[4, 4, n, m]) if n == m => ("DiracPropagator", Some(n), Some(4), 1),
            (true, _) => ("Complex", None, None, shape.iter().product()),
            (false, _) => ("Real", None, None, shape.iter().product()),
        };
        let datatype = match number.is_real() {
            true => format!("QDP_F{}_{name}", colours.map_or(String::new(), |n| n.to_string())),
            false => "QDP_Int".into(),
        };
        let qio = Qio { datatype, colours, spins, count };
        Self { number, shape: shape.into(), is_complex, qio, group: None }
    }

    /// A record's `numbers` a site. Its words are only hints, so they count where the sizes agree.
    pub(super) fn described(number: PrimitiveType, numbers: usize, mut qio: Qio) -> Self {
        let (item, n) = (numbers / qio.count, qio.colours.unwrap_or(3));
        let side = (item / 2).isqrt();
        let is_links = qio.count == 4 && 2 * side * side == item && side > 1;
        let shapes: [(&str, &[usize]); 6] = [
            ("Complex", &[]),
            ("ColorVector", &[n]),
            ("ColorMatrix", &[n, n]),
            ("DiracFermion", &[4, n]),
            ("DiracPropagator", &[4, 4, n, n]),
            // All four links as one item.
            ("ColorMatrix", &[if qio.count == 1 && n > 1 { 4 } else { 0 }, n, n]),
        ];
        let named = shapes.into_iter().find(|(name, shape)| {
            let size = crate::input::product(shape.iter().map(|&size| size as u64));
            qio.datatype.ends_with(name) && size.saturating_mul(2) == item as u128
        });
        let (inner, is_complex) = match named.filter(|_| number.is_real()) {
            Some((_, shape)) => (shape.to_vec(), true),
            None if is_links && number.is_real() => {
                qio.colours = Some(side);
                (vec![side, side], true)
            }
            None => (Vec::from_iter((item > 1).then_some(item)), false),
        };
        let shape = (qio.count > 1).then_some(qio.count).into_iter().chain(inner).collect();
        Self { number, shape, is_complex, qio, group: None }
    }

    /// The sizes of the tensor's indexes, the slowest first. Where a file does not tell them, the
    /// site is a list of reals.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether each entry is a real and an imaginary part.
    pub fn is_complex(&self) -> bool {
        self.is_complex
    }

    /// The numbers of a site, of which a complex entry has two.
    pub fn numbers(&self) -> usize {
        self.shape.iter().product::<usize>() << usize::from(self.is_complex)
    }

    /// ILDG's name for the links, such as `u3gauge`, if a file gives another group than SU(N).
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// N, if a site is four complex N × N matrices.
    pub fn colours(&self) -> Option<usize> {
        let &[4, n, m] = &self.shape[..] else { return None };
        (self.is_complex && n == m).then_some(n)
    }
}

impl fmt::Display for SiteType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.shape.iter().try_for_each(|size| write!(f, "{size} × "))?;
        let number = self.number.name();
        if self.is_complex { write!(f, "Complex<{number}>") } else { f.write_str(number) }
    }
}
