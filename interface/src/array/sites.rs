//! Whole sites of an array, on the host, without a copy.

use std::ops::Range;

use super::{LatticeArray, Layout, ROW_BYTES, row_sites};
use crate::{Context, Element, Error, Primitive, Result, Tensor};

/// The sites of an array's host copy.
pub struct HostSites<'a, S: Tensor> {
    primitives: &'a [S::Primitive],
    layout: Layout,
}

/// The sites of an array's host copy, to change.
pub struct HostSitesMut<'a, S: Tensor> {
    primitives: &'a mut [S::Primitive],
    layout: Layout,
    host: Context,
}

impl<T: Element> LatticeArray<T> {
    /// The sites as tensors `S`, on the host.
    pub fn host_sites<S: Tensor<Element = T>>(&self) -> Result<HostSites<'_, S>> {
        let layout = self.site_layout::<S>()?;
        Ok(HostSites { primitives: bytemuck::cast_slice(self.host_primitives()?), layout })
    }

    /// The sites as tensors `S`, on the host, to change.
    pub fn host_sites_mut<S>(&mut self) -> Result<HostSitesMut<'_, S>>
    where
        S: Tensor<Element = T>,
    {
        let (layout, host) = (self.site_layout::<S>()?, self.raw.host().clone());
        Ok(HostSitesMut {
            primitives: bytemuck::cast_slice_mut(self.host_primitives_mut()?),
            layout,
            host,
        })
    }

    fn site_layout<S: Tensor>(&self) -> Result<Layout> {
        if self.layout().elements() == S::ELEMENTS {
            return Ok(self.layout());
        }
        Err(Error::shape(format_args!("sites of {} elements", S::ELEMENTS), self.layout()))
    }
}

/// An array's layout, and the primitives of one of its sites.
type Shape = (Layout, usize);

/// Whether the sites lie one after another.
#[inline(always)]
fn is_flat((layout, components): Shape) -> bool {
    components == 1 || matches!(layout, Layout::Plain { .. })
}

/// Copies the sites of an array from `first` on to `sites`, where they lie one after another.
#[inline(always)]
pub(crate) fn read_sites<P: Primitive>(array: &[P], shape: Shape, first: usize, sites: &mut [P]) {
    let (components, row) = (shape.1, row_sites::<P>());
    if is_flat(shape) {
        return sites.copy_from_slice(&array[first * components..][..sites.len()]);
    }
    for (site, parts) in (first..).zip(sites.chunks_exact_mut(components)) {
        let rows = array[site / row * row * components..][..row * components].chunks_exact(row);
        parts.iter_mut().zip(rows).for_each(|(part, lanes)| *part = lanes[site % row]);
    }
}

/// The reverse.
#[inline(always)]
pub(crate) fn write_sites<P: Primitive>(array: &mut [P], shape: Shape, first: usize, sites: &[P]) {
    let (components, row) = (shape.1, row_sites::<P>());
    if is_flat(shape) {
        return array[first * components..][..sites.len()].copy_from_slice(sites);
    }
    for (site, parts) in (first..).zip(sites.chunks_exact(components)) {
        let rows = array[site / row * row * components..][..row * components].chunks_exact_mut(row);
        parts.iter().zip(rows).for_each(|(part, lanes)| lanes[site % row] = *part);
    }
}

#[inline(always)]
fn read<S: Tensor>(primitives: &[S::Primitive], layout: Layout, site: usize) -> S {
    let mut tensor = [S::zeros()];
    read_sites(
        primitives,
        (layout, S::COMPONENTS),
        site,
        bytemuck::must_cast_slice_mut(&mut tensor),
    );
    tensor[0]
}

#[inline(always)]
fn write<S: Tensor>(primitives: &mut [S::Primitive], layout: Layout, site: usize, tensor: &S) {
    let parts = bytemuck::must_cast_slice(std::slice::from_ref(tensor));
    write_sites(primitives, (layout, S::COMPONENTS), site, parts);
}

#[inline]
fn check_site(layout: Layout, site: usize) -> Result<()> {
    if site < layout.sites() {
        return Ok(());
    }
    Err(Error::invalid(format_args!("there is no site {site} in {layout}")))
}

impl<S: Tensor> HostSites<'_, S> {
    /// The tensor at one site.
    #[inline]
    pub fn get(&self, site: usize) -> Result<S> {
        check_site(self.layout, site)?;
        Ok(read(self.primitives, self.layout, site))
    }

    /// Copies the tensors of the sites from `first` on.
    #[inline]
    pub fn read(&self, first: usize, tensors: &mut [S]) -> Result<()> {
        tensors.len().checked_sub(1).map_or(Ok(()), |last| {
            check_site(self.layout, first.saturating_add(last))?;
            let parts = bytemuck::must_cast_slice_mut(tensors);
            read_sites(self.primitives, (self.layout, S::COMPONENTS), first, parts);
            Ok(())
        })
    }

    /// The tensors in storage order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = S> {
        (0..self.layout.sites()).map(|site| read(self.primitives, self.layout, site))
    }
}

impl<S: Tensor> HostSitesMut<'_, S> {
    /// The tensor at one site.
    #[inline]
    pub fn get(&self, site: usize) -> Result<S> {
        check_site(self.layout, site)?;
        Ok(read(self.primitives, self.layout, site))
    }

    /// Replaces the tensor at one site.
    #[inline]
    pub fn set(&mut self, site: usize, tensor: S) -> Result<()> {
        check_site(self.layout, site)?;
        write(self.primitives, self.layout, site, &tensor);
        Ok(())
    }

    /// Calls `change` with the index and the tensor of every site, on the host's threads.
    pub fn for_each(&mut self, change: impl Fn(usize, &mut S) + Sync) {
        self.for_each_of(|sites| sites.map(|site| (site, site)), change);
    }

    /// The same for some sites. `choose` gives those among a range, each with what `change` is to
    /// be called with. Any that are outside the range are left out.
    pub fn for_each_of<X, I: Iterator<Item = (usize, X)>>(
        &mut self,
        choose: impl Fn(Range<usize>) -> I + Sync,
        change: impl Fn(X, &mut S) + Sync,
    ) {
        // A multiple of the sites in a group of any primitive.
        let chunk_sites = (16_384 / S::COMPONENTS).next_multiple_of(ROW_BYTES).max(ROW_BYTES);
        let layout = self.layout;
        self.host.for_each_chunk(self.primitives, chunk_sites * S::COMPONENTS, |chunk, part| {
            let first = chunk * chunk_sites;
            let len = chunk_sites.min(layout.sites().saturating_sub(first));
            let chosen =
                choose(first..first + len).map(|(site, with)| (site.wrapping_sub(first), with));
            if is_flat((layout, S::COMPONENTS)) {
                let tensors: &mut [S] = bytemuck::cast_slice_mut(&mut part[..len * S::COMPONENTS]);
                return chosen.for_each(|(site, with)| {
                    if let Some(tensor) = tensors.get_mut(site) {
                        change(with, tensor);
                    }
                });
            }
            chosen.filter(|&(site, _)| site < len).for_each(|(site, with)| {
                let mut tensor = read(part, layout, site);
                change(with, &mut tensor);
                write(part, layout, site, &tensor);
            });
        });
    }
}
