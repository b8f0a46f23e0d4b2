//! Links of which a file keeps only the first rows.

use relama_interface::{Complex, Primitive};

type C64 = Complex<f64>;

/// The most colours of a link whose rows are rebuilt.
pub const MOST_COLOURS: usize = 32;
/// How far a rebuilt entry may be from the one that is left out. Links that have been through
/// `f32` are unitary to about 1e-6.
const TOLERANCE: f64 = 4e-6;

/// The group, with its N, that fixes the rows which are left out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Group {
    /// The last row is the conjugate of its cofactors.
    Unitary(usize),
    /// The matrix is [[A, B], [−B*, A*]].
    Symplectic(usize),
}

impl Group {
    /// The real numbers of a link in the file, and in memory.
    pub fn numbers(self) -> (usize, usize) {
        match self {
            Self::Unitary(n) => (2 * n * (n - 1), 2 * n * n),
            Self::Symplectic(n) => (n * n, 2 * n * n),
        }
    }

    /// Makes whole `links` from their first rows.
    pub fn complete<P: Primitive>(self, stored: &[P], links: &mut Vec<P>) {
        let (short, mut link) = (self.numbers().0, Vec::new());
        links.clear();
        for rows in stored.chunks_exact(short) {
            self.rebuild(rows, &mut link);
            links.extend_from_slice(rows);
            links.extend(link[short / 2..].iter().flat_map(|z| [z.re.cast::<P>(), z.im.cast()]));
        }
    }

    /// Keeps only the first rows of whole links, unless they would not give the others back.
    pub fn reduce<P: Primitive>(self, links: &mut Vec<P>) -> Option<()> {
        let (short, whole) = self.numbers();
        let (count, mut rebuilt) = (links.len() / whole, Vec::new());
        for index in 0..count {
            let link = &links[index * whole..][..whole];
            self.rebuild(&link[..short], &mut rebuilt);
            let is_near = |(a, b): (C64, &C64)| (a - b).norm_sqr() <= TOLERANCE * TOLERANCE;
            complex(link).zip(&rebuilt).all(is_near).then_some(())?;
            links.copy_within(index * whole..index * whole + short, index * short);
        }
        links.truncate(count * short);
        Some(())
    }

    fn rebuild<P: Primitive>(self, rows: &[P], u: &mut Vec<C64>) {
        u.clear();
        u.extend(complex(rows));
        match self {
            Self::Unitary(3) => {
                let cross = |j: usize, k: usize| (u[j] * u[3 + k] - u[k] * u[3 + j]).conj();
                u.extend([cross(1, 2), cross(2, 0), cross(0, 1)]);
            }
            Self::Unitary(n) => (0..n).for_each(|column| {
                let minor = (0..n * (n - 1)).filter(|at| at % n != column).map(|at| u[at]);
                let value = determinant(minor.collect(), n - 1).conj();
                u.push(if (n - 1 + column) % 2 == 0 { value } else { -value });
            }),
            Self::Symplectic(n) => (0..n * n / 2).for_each(|at| {
                u.push(if at % n < n / 2 { -u[at + n / 2].conj() } else { u[at - n / 2].conj() });
            }),
        }
    }
}

fn complex<P: Primitive>(numbers: &[P]) -> impl Iterator<Item = C64> {
    numbers.as_chunks().0.iter().map(|[re, im]| C64::new(re.cast(), im.cast()))
}

/// By elimination with partial pivoting.
fn determinant(mut a: smallvec::SmallVec<[C64; 16]>, n: usize) -> C64 {
    let mut product = C64::ONE;
    for k in 0..n {
        let size = |row: &usize| a[row * n + k].norm_sqr();
        let pivot = (k..n).max_by(|i, j| size(i).total_cmp(&size(j))).unwrap_or(k);
        (k..n).for_each(|column| a.swap(k * n + column, pivot * n + column));
        product *= if pivot == k { a[k * n + k] } else { -a[k * n + k] };
        for row in (k + 1..n).filter(|_| product != C64::ZERO) {
            let factor = a[row * n + k] / a[k * n + k];
            (k..n).for_each(|column| {
                a[row * n + column] = a[row * n + column] - factor * a[k * n + column]
            });
        }
    }
    product
}
