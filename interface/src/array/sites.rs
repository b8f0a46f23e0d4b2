//! Whole sites of an array, on the host, without a copy.

use super::{LatticeArray, Layout, ROW_BYTES};
use crate::{Context, Element, Error, Result, Tensor};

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

#[inline]
fn read<S: Tensor>(primitives: &[S::Primitive], layout: Layout, site: usize) -> S {
    let mut tensor = S::zeros();
    let parts = bytemuck::must_cast_slice_mut(std::slice::from_mut(&mut tensor));
    for (part, position) in
        parts.iter_mut().zip(layout.positions::<S::Primitive>(site, S::COMPONENTS))
    {
        *part = primitives[position];
    }
    tensor
}

#[inline]
fn write<S: Tensor>(primitives: &mut [S::Primitive], layout: Layout, site: usize, tensor: &S) {
    let parts = bytemuck::must_cast_slice(std::slice::from_ref(tensor));
    for (part, position) in parts.iter().zip(layout.positions::<S::Primitive>(site, S::COMPONENTS))
    {
        primitives[position] = *part;
    }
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
        // A multiple of the sites in a group of any primitive.
        let chunk_sites = (4096 / S::COMPONENTS).next_multiple_of(ROW_BYTES).max(ROW_BYTES);
        let layout = self.layout;
        self.host.for_each_chunk(
            self.primitives,
            chunk_sites * S::COMPONENTS,
            |chunk, primitives| {
                let first = chunk * chunk_sites;
                for site in 0..chunk_sites.min(layout.sites().saturating_sub(first)) {
                    let mut tensor = read(primitives, layout, site);
                    change(first + site, &mut tensor);
                    write(primitives, layout, site, &tensor);
                }
            },
        );
    }
}
