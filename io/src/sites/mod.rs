//! The data of a lattice file, which every format keeps as equal sites one after another.
//!
//! A rank goes through its box in batches, and its threads through a batch in chunks, each of
//! which is read, summed, converted and transposed while it is in a core's cache.

mod checksum;
mod odd_sites;
mod read;
mod rows;
mod write;

use std::ops::Range;

use parking_lot::Mutex;
use relama_distribution::Communicator;
use relama_interface::array::row_sites;
use relama_interface::{Error, Primitive, Result};

use crate::input::product;
use crate::number::Number;
pub use checksum::{Algorithm, Checksum};
pub use rows::{Group, MOST_COLOURS};

const CHUNK_BYTES: usize = 96 << 10;
/// The chunks of a batch, which bounds what a rank holds beside its field.
const BATCH_CHUNKS: usize = 256;

/// A rank's box of a field, as plain numbers `B` in memory. The first coordinate runs fastest.
#[derive(Debug)]
pub struct Sites<B> {
    /// The global coordinates in the box, which may be empty.
    pub sides: Vec<Range<usize>>,
    /// The numbers of its sites.
    pub numbers: B,
    /// Whether they lie as AoSoA. If not, they lie one site after another.
    pub is_aosoa: bool,
}

/// How the sites lie in a file.
#[derive(Clone, Debug)]
pub struct Payload {
    pub offset: u64,
    /// None for a single site.
    pub extents: Vec<usize>,
    /// The numbers of a site in memory.
    pub numbers: usize,
    pub number: Number,
    /// Set if the sites are links with rows left out.
    pub reduced: Option<Group>,
    /// Whether the links lie as openQCD has them, around the odd sites.
    pub is_by_odd_sites: bool,
}

impl Payload {
    pub fn new(offset: u64, extents: &[usize], numbers: usize, number: Number) -> Self {
        let extents = extents.into();
        Self { offset, extents, numbers, number, reduced: None, is_by_odd_sites: false }
    }

    /// The numbers of a site in the file.
    fn stored_numbers(&self) -> usize {
        let (short, whole) = self.reduced.map_or((1, 1), Group::numbers);
        self.numbers / whole * short
    }

    fn site_bytes(&self) -> usize {
        self.stored_numbers() * self.number.bytes()
    }

    /// The size in the file.
    pub fn bytes(&self) -> u128 {
        let site = [self.stored_numbers(), self.number.bytes()];
        product(self.extents.iter().chain(&site).map(|&size| size as u64))
    }

    /// Calls `user` for each run of a box's sites that is contiguous in the file, with its first
    /// global site and its place among the bytes of `sites`.
    fn for_each_run<E>(
        &self,
        sides: &[Range<usize>],
        sites: Range<usize>,
        mut user: impl FnMut(u64, Range<usize>) -> Result<(), E>,
    ) -> Result<(), E> {
        let axes = || sides.iter().zip(&self.extents);
        let whole = axes().take_while(|(side, extent)| side.len() == **extent).count();
        let run: usize = sides.iter().take(whole + 1).map(Range::len).product();
        let (mut site, place) = (sites.start, |site| (site - sites.start) * self.site_bytes());
        while site < sites.end {
            let (mut rest, mut stride, mut global) = (site, 1, 0);
            for (side, &extent) in axes() {
                global += (side.start + rest % side.len()) as u64 * stride;
                (rest, stride) = (rest / side.len(), stride * extent as u64);
            }
            let end = (site + 1).next_multiple_of(run).min(sites.end);
            user(global, place(site)..place(end))?;
            site = end;
        }
        Ok(())
    }

    fn offset_of(&self, site: u64) -> u64 {
        self.offset + site * self.site_bytes() as u64
    }

    fn sum(
        &self,
        algorithm: Algorithm,
        sides: &[Range<usize>],
        sites: Range<usize>,
        bytes: &[u8],
    ) -> [u32; 2] {
        let mut checksum = Checksum::new(algorithm);
        let Ok(()) = self.for_each_run(sides, sites, |first, place| {
            checksum.add(first, self.site_bytes(), &bytes[place], self.number.1);
            Ok::<_, std::convert::Infallible>(())
        });
        checksum.sums
    }
}

/// The checksum of all ranks' sites.
fn total(own: Option<Checksum>, ranks: &Communicator) -> Result<Option<Checksum>> {
    let Some(Checksum { algorithm, sums }) = own else { return Ok(None) };
    let mut total = Checksum::new(algorithm);
    ranks.all_gather(sums)?.into_iter().for_each(|sums| total.join(sums));
    Ok(Some(total))
}

/// A set of buffers for each thread. The system's allocator would return them to the kernel after
/// every chunk, which takes longer than the chunk does.
#[derive(Default)]
struct Buffers<B>(Mutex<Vec<B>>);

impl<B: Default> Buffers<B> {
    fn with<T>(&self, user: impl FnOnce(&mut B) -> T) -> T {
        let mut buffers = self.0.lock().pop().unwrap_or_default();
        let value = user(&mut buffers);
        self.0.lock().push(buffers);
        value
    }
}

/// How a box is worked through.
#[derive(Clone, Copy)]
struct Cut {
    sites: usize,
    chunk_sites: usize,
}

impl Cut {
    /// Fails unless the box is inside the payload, and the array has its size.
    fn new<P: Primitive, B: AsRef<[P]>>(payload: &Payload, local: &Sites<B>) -> Result<Self> {
        let Sites { sides, numbers, is_aosoa } = local;
        let lanes = if *is_aosoa { row_sites::<P>() } else { 1 };
        let is_inside = sides.len() == payload.extents.len()
            && sides.iter().zip(&payload.extents).all(|(side, &extent)| side.end <= extent);
        if !is_inside {
            let expected = format!("a box inside {:?}", payload.extents);
            return Err(Error::shape(expected, format_args!("{sides:?}")));
        }
        let sites: usize = sides.iter().map(Range::len).product();
        let (len, room) =
            (sites.next_multiple_of(lanes).saturating_mul(payload.numbers), numbers.as_ref().len());
        if payload.numbers == 0 || room < len {
            let expected = format!("{sites} sites of {} numbers each, at least 1", payload.numbers);
            return Err(Error::shape(expected, format_args!("{room} numbers")));
        }
        let chunk_sites = (CHUNK_BYTES / payload.site_bytes() / lanes).max(1) * lanes;
        Ok(Self { sites, chunk_sites })
    }

    fn batches(self) -> impl Iterator<Item = Range<usize>> {
        pieces(0..self.sites, self.chunk_sites * BATCH_CHUNKS)
    }
}

pub fn pieces(all: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(len).map(move |first| first..all.end.min(first + len))
}
