//! Which sites go to which rank, and where those that come back are put.

use std::fmt;
use std::sync::Arc;

use super::{Exchange, Packer, Transport};
use crate::array::row_sites;
use crate::kernel::NeighbourMap;
use crate::{Complex, Context, Element, Error, LatticeArray, Layout, Result};

/// One site that another rank reads, or that this one reads across a border.
#[derive(Clone, Copy, Debug)]
pub struct Served {
    /// The site of this rank's array.
    pub site: u32,
    /// What it is multiplied by on the way. With 0 it is not read at all.
    pub factor: Complex<f64>,
}

/// Consecutive slots that go to one rank, or come from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Segment {
    pub rank: usize,
    pub start: usize,
    pub len: usize,
}

/// The plan of a halo exchange, for arrays of any type.
///
/// An array keeps what it last packed, and packs again only after a change. The messages always
/// go, so ranks need not agree on what is stale.
pub struct Halo {
    pub(super) transport: Arc<dyn Transport>,
    /// The sites of the arrays that it is for.
    sources: usize,
    pub(super) sends: Vec<Segment>,
    pub(super) receives: Vec<Segment>,
    /// For each outgoing slot, its site.
    pub(super) sites: LatticeArray<u32>,
    /// The same as a map, if it is for AoSoA arrays.
    pub(super) map: Option<Arc<NeighbourMap>>,
    /// For each outgoing slot, its position in `factors`; empty if all are 1.
    pub(super) codes: LatticeArray<u32>,
    /// 1, 0, and then the others.
    pub(super) factors: Vec<Complex<f64>>,
    pub(super) is_kept: bool,
}

impl Halo {
    /// The plan for arrays of `layout`'s kind and sites. `served[r]` goes to rank r, and
    /// `received[r]` sites come from it. Unless `is_kept`, which all ranks agree on, an array frees
    /// its halo after each use.
    pub fn new(
        transport: Arc<dyn Transport>,
        layout: Layout,
        served: &[Vec<Served>],
        received: &[usize],
        is_kept: bool,
        context: &Context,
    ) -> Result<Self> {
        // In an AoSoA array a message is whole groups, of any primitive.
        let (is_plain, sources) = (matches!(layout, Layout::Plain { .. }), layout.sites());
        let group = if is_plain { 1 } else { row_sites::<i16>() };
        let (sends, receives) = (
            segments(served.iter().map(Vec::len), group),
            segments(received.iter().copied(), group),
        );
        let slots = end(&sends);
        let (mut sites, mut codes, mut factors) =
            (vec![0; slots], vec![0; slots], vec![Complex::ONE, Complex::ZERO]);
        for segment in &sends {
            for (slot, &Served { site, factor }) in (segment.start..).zip(&served[segment.rank]) {
                if site as usize >= sources {
                    return Err(Error::invalid(format_args!(
                        "a halo needs site {site} of {layout}"
                    )));
                }
                let code =
                    factors.iter().position(|&known| known == factor).unwrap_or(factors.len());
                factors.extend((code == factors.len()).then_some(factor));
                (sites[slot], codes[slot]) = (site, code as u32);
            }
        }
        if codes.iter().all(|&code| code == 0) {
            codes.clear();
        }
        let map = (!is_plain).then(|| {
            NeighbourMap::new(slots, sources, 1, context, |slot, found| {
                found[0] = sites[slot] as usize
            })
        });
        let map = map.transpose()?.map(Arc::new);
        let (sites, codes) =
            (LatticeArray::from_vec(sites, context)?, LatticeArray::from_vec(codes, context)?);
        Ok(Self { transport, sources, sends, receives, sites, map, codes, factors, is_kept })
    }

    /// The number of slots that sites arrive in. A few may be padding.
    pub fn slots(&self) -> usize {
        end(&self.receives)
    }

    /// The slot of the first site from `rank`, if any come from it. The others follow.
    pub fn first_slot(&self, rank: usize) -> Option<usize> {
        self.receives
            .binary_search_by_key(&rank, |segment| segment.rank)
            .ok()
            .map(|index| self.receives[index].start)
    }

    /// Exchanges the halo of a plain array on `context`. `meanwhile` runs while the messages are
    /// under way, and `then` is given its result and the halo's slots. On several ranks an error
    /// ends the job.
    pub fn exchange<T: Element, A, B>(
        self: &Arc<Self>,
        array: &LatticeArray<T>,
        context: &Context,
        meanwhile: impl FnOnce() -> Result<A>,
        then: impl FnOnce(A, &LatticeArray<T>) -> Result<B>,
    ) -> Result<B> {
        let run = || {
            if self.map.is_some() || array.layout() != (Layout::Plain { len: self.sources }) {
                return Err(Error::shape(
                    format_args!("the {} sites of the halo's plan", self.sources),
                    array.layout(),
                ));
            }
            let mut exchange = Exchange::start(self, array.raw(), Packer::plain::<T>(), context)?;
            let first = meanwhile()?;
            exchange.finish()?;
            then(first, LatticeArray::from_raw(exchange.slots()))
        };
        run().inspect_err(|error| self.transport.give_up(error))
    }

    /// Fails unless it is for AoSoA arrays of this many sites.
    pub(crate) fn check_aosoa(&self, sources: usize) -> Result<()> {
        if self.map.is_some() && self.sources == sources {
            return Ok(());
        }
        Err(Error::invalid(format_args!("the halo is not one for AoSoA arrays of {sources} sites")))
    }

    /// Whether this rank only serves itself, so that what it packs is its halo.
    pub(super) fn is_local(&self) -> bool {
        self.sends == self.receives
            && self.sends.iter().all(|segment| segment.rank == self.transport.rank())
    }
}

fn segments(lens: impl Iterator<Item = usize>, group: usize) -> Vec<Segment> {
    let mut segments = Vec::new();
    for (rank, len) in lens.enumerate().filter(|&(_, len)| len > 0) {
        segments.push(Segment { rank, start: end(&segments).next_multiple_of(group), len });
    }
    segments
}

fn end(segments: &[Segment]) -> usize {
    segments.last().map_or(0, |last| last.start + last.len)
}

impl fmt::Debug for Halo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Halo")
            .field("sends", &self.sends)
            .field("receives", &self.receives)
            .finish()
    }
}
