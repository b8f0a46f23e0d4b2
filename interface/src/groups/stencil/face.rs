//! Lists of sites, and their way to and from a contiguous buffer.

use crate::array::read_sites;
use crate::groups::elementwise::Order;
use crate::groups::utils::{Targets, plain_len, store};
use crate::groups::{Combiner, Section};
use crate::kernel::{Out, Stored, Table};
use crate::{
    Context, Element, Error, Kernel, Lanes, LatticeArray, Layout, ReadAccess, Result, Site,
    WriteAccess,
};

/// Some sites of an array, in any order. They are checked once, here, so packing and unpacking
/// never wait for a device.
#[derive(Debug)]
pub struct Face {
    sites: LatticeArray<u32>,
    array_sites: usize,
    /// A site that is listed more than once.
    repeated: Option<u32>,
}

impl Face {
    /// These sites of an array that has `array_sites`.
    pub fn new(sites: &[usize], array_sites: usize, context: &Context) -> Result<Self> {
        Error::check_limit(
            "the number of sites under a face",
            array_sites as u128,
            u32::MAX.into(),
        )?;
        if let Some(position) = sites.iter().position(|&site| site >= array_sites) {
            return Err(Error::invalid(format_args!(
                "site {}, at position {position} of a face, is outside an array of {array_sites} sites",
                sites[position]
            )));
        }
        let mut narrow: Vec<_> = sites.iter().map(|&site| site as u32).collect();
        let sites = LatticeArray::from_slice(&narrow, context)?;
        narrow.sort_unstable();
        let repeated = narrow.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]);
        Ok(Self { sites, array_sites, repeated })
    }

    /// The sites, in the order of the buffer.
    pub fn sites(&self) -> &LatticeArray<u32> {
        &self.sites
    }

    fn check(&self, array: Layout, buffer: Layout) -> Result<()> {
        if array.sites() != self.array_sites {
            return Err(Error::shape(
                format_args!("the face's array of {} sites", self.array_sites),
                array,
            ));
        }
        let (sites, elements) = (self.sites.len(), array.elements());
        if Some(plain_len("the buffer", buffer)?) != sites.checked_mul(elements) {
            return Err(Error::shape(
                format_args!("a buffer for {sites} sites of {elements} elements"),
                buffer,
            ));
        }
        Ok(())
    }
}

pub(super) fn pack<T: Element>(
    context: &Context,
    face: &Face,
    x: &ReadAccess<'_, T>,
    buffer: &mut WriteAccess<'_, T>,
) -> Result<()> {
    face.check(x.layout(), buffer.layout())?;
    let from = Order::of::<T>(x.layout());
    // Lanes would gather, which is slower than a site at a time unless a site is one number.
    if let shape @ (_, components @ 2..) = (x.layout(), from.elements * T::COMPONENTS)
        && context.is_host()
    {
        let (sites, source) = (face.sites.as_slice()?, x.array().host_primitives()?);
        context.for_each_part(buffer.as_mut_primitives()?, components, |first, part| {
            for (own, &site) in part.chunks_exact_mut(components).zip(&sites[first / components..])
            {
                read_sites(source, shape, site as usize, own);
            }
        });
        return Ok(());
    }
    let kernel = PackFace { from, to: Order::with_elements::<T>(buffer.layout(), from.elements) };
    context.launch::<T, _>(&kernel, (&face.sites, Stored(x.array()), buffer))
}

pub(super) fn unpack<T: Element>(
    context: &Context,
    combiner: Combiner,
    face: &Face,
    buffer: &ReadAccess<'_, T>,
    y: &mut WriteAccess<'_, T>,
) -> Result<()> {
    face.check(y.layout(), buffer.layout())?;
    if let Some(site) = face.repeated {
        return Err(Error::invalid(format_args!(
            "a face that repeats site {site} cannot be unpacked"
        )));
    }
    let all = Section::leading(face.sites.len());
    // SAFETY: the sites are distinct and in y, and the buffer has one for each.
    unsafe { store(context, combiner, (buffer, all), (y, Targets::List(&face.sites))) }
}

#[derive(Clone, PartialEq, Eq)]
struct PackFace {
    from: Order,
    to: Order,
}

impl<T: Element> Kernel<T> for PackFace {
    type Parameters = (Table<u32>, Table<T::Primitive>, Out<T, T::Packing>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (sites, x, buffer): &Self::Parameters) {
        let (listed, element) = self.to.locate(s.index());
        s.set(buffer, self.from.read(s, x, (s.look_up(sites, listed).cast(), element)));
    }
}
