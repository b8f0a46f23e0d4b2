//! Data that is spread over ranks: what vectors and fields have in common.

mod blas;
mod boxes;
mod entries;
mod field;
mod half;
mod vector;

use std::fmt;

use crate::array::{Packing, View, ViewMut};
use crate::expression::{Expr, Leaf};
use crate::kernel::{Argument, Bindings, In, InOut, Out};
use crate::{Communicator, Context, Error, Geometry, LatticeArray, Plan, Result, Tensor};
pub use field::{Field, FieldSites, FieldSitesMut, Stencilled};
pub use half::HalfField;
pub use vector::Vector;

/// A tensor `S` at each site of a geometry `G`: a [`Vector`] or a [`Field`].
///
/// It belongs to a context, and whatever writes it runs there. Operands that belong to another are
/// copied over when they have changed. Making one, and computing with it, are
/// [collective](Communicator).
pub struct Distributed<S: Tensor, G> {
    array: LatticeArray<S::Element>,
    geometry: G,
    context: Context,
}

/// How the array of a [`Distributed<S, G>`] is packed.
pub type PackingOf<S, G> = <G as Geometry>::Packing<<S as Tensor>::Element>;

type Flat<'a, S, G> = Expr<
    Leaf<In<<S as Tensor>::Element, PackingOf<S, G>>>,
    View<'a, <S as Tensor>::Element, PackingOf<S, G>>,
>;

/// Ranks may have made their geometries from different files, which shows in the length.
fn agree<T>(geometry: &impl Geometry, outcome: Result<T>) -> Result<T> {
    geometry.communicator().agree_on(&[("the number of sites", geometry.global_len())], outcome)
}

impl<S: Tensor, G: Geometry> Distributed<S, G> {
    /// Zero at every site.
    pub fn zeros(geometry: &G, context: &Context) -> Result<Self> {
        let array = agree(geometry, LatticeArray::with_layout(geometry.layout::<S>(), context))?;
        Ok(Self { array, geometry: geometry.clone(), context: context.clone() })
    }

    /// The same tensor at every site.
    pub fn filled(geometry: &G, value: S, context: &Context) -> Result<Self> {
        let mut data = Self::zeros(geometry, context)?;
        data.assign(value)?;
        Ok(data)
    }

    /// The data whose tensor at each of this rank's sites is computed on the host's threads.
    pub fn from_sites(
        geometry: &G,
        context: &Context,
        tensor: impl Fn(usize) -> S + Sync,
    ) -> Result<Self> {
        let mut data = Self::zeros(geometry, context.host_context())?;
        data.array.host_sites_mut()?.for_each(|site, value| *value = tensor(site));
        data.move_to(context).map(|()| data)
    }

    /// Takes over this rank's array, which has the layout that the geometry gives `S`.
    pub fn from_array(
        geometry: &G,
        array: LatticeArray<S::Element>,
        context: &Context,
    ) -> Result<Self> {
        let (expected, found) = (geometry.layout::<S>(), array.layout());
        agree(
            geometry,
            if found == expected { Ok(()) } else { Err(Error::shape(expected, found)) },
        )?;
        Ok(Self { array, geometry: geometry.clone(), context: context.clone() })
    }

    /// Zeros with the geometry and the context of this one.
    pub fn zeros_like(&self) -> Result<Self> {
        Self::zeros(&self.geometry, &self.context)
    }

    /// A copy, on the same context.
    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = self.zeros_like()?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// The distribution of a vector, or the lattice of a field.
    pub fn geometry(&self) -> &G {
        &self.geometry
    }

    /// The ranks that share it.
    pub fn communicator(&self) -> &Communicator {
        self.geometry.communicator()
    }

    /// The tensors of all sites in their global order, on every rank. That is for small data.
    pub fn to_vec(&self) -> Result<Vec<S>> {
        let ranks = self.communicator();
        if ranks.size() == 1 {
            return Ok(bytemuck::cast_vec(self.array.to_vec()?));
        }
        let site_bytes = 2 * size_of::<S>() + size_of::<u64>();
        ranks.check_memory(u128::from(self.geometry.global_len()) * site_bytes as u128)?;
        let sites = ranks.agree(self.array.host_sites::<S>())?;
        let indexes = Vec::from_iter(
            (0..self.array.layout().sites()).map(|site| self.geometry.global_index(site)),
        );
        let indexes = ranks.all_to_all(&vec![&indexes[..]; ranks.size()])?;
        let tensors = ranks.all_to_all(&vec![&Vec::from_iter(sites.iter())[..]; ranks.size()])?;
        let mut all = vec![S::zeros(); self.geometry.global_len() as usize];
        indexes
            .into_iter()
            .flatten()
            .zip(tensors.into_iter().flatten())
            .for_each(|(index, tensor)| all[index as usize] = tensor);
        Ok(all)
    }

    /// The tensors at the sites of a plan for its geometry.
    fn gather_by(&self, plan: &Plan) -> Result<Vec<S>> {
        let sites = self.communicator().agree(self.array.host_sites::<S>())?;
        // A plan names no site that the array lacks.
        plan.gather_on(&self.context, |first, run| drop(sites.read(first, run)))
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Hands it to another context, and copies the data there.
    pub fn move_to(&mut self, context: &Context) -> Result<()> {
        self.communicator().agree(self.array.read(context))?;
        self.context = context.clone();
        Ok(())
    }

    /// This rank's array.
    pub fn array(&self) -> &LatticeArray<S::Element> {
        &self.array
    }

    /// This rank's array, to change. Its layout must stay as it is.
    pub fn array_mut(&mut self) -> &mut LatticeArray<S::Element> {
        &mut self.array
    }

    /// Every element of every site, as the input of an elementwise kernel. One such kernel serves
    /// all vectors and fields of that element.
    #[inline]
    pub fn elements(&self) -> View<'_, S::Element, PackingOf<S, G>> {
        self.view()
    }

    /// Every element of every site, as the output of an elementwise kernel.
    #[inline]
    pub fn elements_mut(&mut self) -> ViewMut<'_, S::Element, PackingOf<S, G>> {
        self.view_mut()
    }

    /// Every element of every site, as an operand.
    pub(crate) fn flat(&self) -> Flat<'_, S, G> {
        Expr::new(self.elements())
    }

    /// Fails unless this lies on `geometry`.
    #[inline]
    pub(crate) fn check_geometry(&self, geometry: &G) -> Result<()> {
        if self.geometry == *geometry {
            Ok(())
        } else {
            Err(Error::shape(geometry, &self.geometry))
        }
    }

    /// Every part `V` of every site, such as each of a site's four links, as a kernel's input.
    #[inline]
    pub fn view<V: Tensor<Element = S::Element>>(&self) -> View<'_, V, PackingOf<S, G>> {
        self.array.view().at_home(&self.context, &self.geometry)
    }

    /// The same, as a kernel's output.
    #[inline]
    pub fn view_mut<V: Tensor<Element = S::Element>>(&mut self) -> ViewMut<'_, V, PackingOf<S, G>> {
        self.array.view_mut().at_home(&self.context, &self.geometry)
    }
}

impl<S: Tensor, G: Geometry<Packing<S::Element> = P>, P: Packing> Argument<In<S, P>>
    for &Distributed<S, G>
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Argument::<In<S, P>>::declare(self.view::<S>(), bindings)
    }
}

impl<S: Tensor, G: Geometry<Packing<S::Element> = P>, P: Packing> Argument<Out<S, P>>
    for &mut Distributed<S, G>
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Argument::<Out<S, P>>::declare(self.view_mut::<S>(), bindings)
    }
}

impl<S: Tensor, G: Geometry<Packing<S::Element> = P>, P: Packing> Argument<InOut<S, P>>
    for &mut Distributed<S, G>
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Argument::<InOut<S, P>>::declare(self.view_mut::<S>(), bindings)
    }
}

impl<G: Geometry> Distributed<u64, G> {
    /// The global number of each site. Unlike [`Site::index`](crate::Site::index), it is the same
    /// on any number of ranks, so it is what counter-based random numbers are keyed by.
    pub fn global_indexes(geometry: &G, context: &Context) -> Result<Self> {
        Self::from_sites(geometry, context, |site| geometry.global_index(site))
    }
}

impl<S: Tensor, G: Geometry> fmt::Debug for Distributed<S, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}, on {}", std::any::type_name::<S>(), self.geometry, self.context)
    }
}
