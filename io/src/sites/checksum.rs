//! The checksums of lattice files. Each is a sum over sites, so parts combine in any order.

use std::fmt;

use crate::number::Endian;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// The CRC-32 of site r, rotated by r mod 29 and by r mod 31, and joined by XOR.
    Scidac,
    /// The same with the i-th 32-bit word in place of the CRC of a site.
    Milc,
    /// The wrapping sum of all 32-bit words.
    Nersc,
}

/// A checksum of a field's bytes, which prints in hex as the format writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checksum {
    pub(crate) algorithm: Algorithm,
    pub(crate) sums: [u32; 2],
}

/// After this many words, both rotations repeat.
const PERIOD: usize = 29 * 31;

impl Checksum {
    pub(crate) fn new(algorithm: Algorithm) -> Self {
        Self { algorithm, sums: [0; 2] }
    }

    /// Adds the bytes of consecutive sites, from the global site `first` on.
    pub(super) fn add(&mut self, first: u64, site_bytes: usize, bytes: &[u8], endian: Endian) {
        let words = bytes.as_chunks::<4>().0;
        match self.algorithm {
            Algorithm::Scidac => {
                let empty = crc32fast::Hasher::new();
                for (index, site) in (first..).zip(bytes.chunks_exact(site_bytes)) {
                    let mut crc = empty.clone();
                    crc.update(site);
                    self.rotate_in(index, crc.finalize());
                }
            }
            Algorithm::Milc => {
                // Words a period apart rotate alike, so they are joined first, which vectorises.
                let mut joined = [0; PERIOD];
                for period in words.chunks(PERIOD) {
                    joined.iter_mut().zip(period).for_each(|(a, b)| *a ^= u32::from_ne_bytes(*b));
                }
                for (index, word) in
                    (first * (site_bytes as u64 / 4)..).zip(joined).take(words.len())
                {
                    self.rotate_in(index, endian.turn(word));
                }
            }
            Algorithm::Nersc => {
                let sum = words.iter().map(|word| endian.get(word)).fold(0, u32::wrapping_add);
                self.join([sum, 0]);
            }
        }
    }

    fn rotate_in(&mut self, index: u64, word: u32) {
        self.sums[0] ^= word.rotate_left((index % 29) as u32);
        self.sums[1] ^= word.rotate_left((index % 31) as u32);
    }

    /// Adds the sums of other sites.
    pub(super) fn join(&mut self, [a, b]: [u32; 2]) {
        self.sums = match self.algorithm {
            Algorithm::Nersc => [self.sums[0].wrapping_add(a), 0],
            Algorithm::Scidac | Algorithm::Milc => [self.sums[0] ^ a, self.sums[1] ^ b],
        };
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.algorithm, self.sums) {
            (Algorithm::Nersc, [sum, _]) => write!(f, "{sum:08x}"),
            (_, [a, b]) => write!(f, "{a:08x} {b:08x}"),
        }
    }
}
