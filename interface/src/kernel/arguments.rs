//! What can be passed for each kind of parameter.

use super::bindings::Data;
use super::domain::Domain;
use super::parameters::{Around, Combine, In, Param, Sites, Table, Total, Uniform};
use super::{Bindings, Neighbourhood, Signature};
use crate::array::{Packing, View, ViewMut};
use crate::ranks::Packer;
use crate::{
    DeviceScalar, Element, Error, LatticeArray, Layout, ReadAccess, Result, Tensor, WriteAccess,
};

/// Something that a launch accepts for the parameter `P`.
///
/// To make a type of your own an argument, declare the arguments that it is made of.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for the kernel parameter `{P}`",
    note = "inputs go by `&`, outputs and results by `&mut`, and scalars by value"
)]
pub trait Argument<P> {
    /// Adds this argument to a launch.
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a;
}

#[inline]
fn declare_sites<'a, S: Tensor, P>(
    view: View<'a, S, P>,
    signature: Signature,
    bindings: &mut Bindings<'a>,
) -> Result<()> {
    bindings.cover(
        Domain::of_array(view.array.layout, S::Element::COMPONENTS, signature)?,
        view.home,
    )?;
    bindings.push(signature, Data::Sites(view.array));
    Ok(())
}

impl<S: Tensor, P: Packing> Argument<In<S, P>> for View<'_, S, P> {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        declare_sites(self, In::<S, P>::SIGNATURE, bindings)
    }
}

impl<S: Tensor, P: Packing, const READ: bool> Argument<Sites<S, P, READ, true>>
    for ViewMut<'_, S, P>
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        declare_sites(self.0, Sites::<S, P, READ, true>::SIGNATURE, bindings)
    }
}

impl<S: Tensor, P: Packing> Argument<In<S, P>> for &LatticeArray<S::Element> {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        self.view::<S, P>().declare(bindings)
    }
}

impl<S: Tensor, P: Packing, const READ: bool> Argument<Sites<S, P, READ, true>>
    for &mut LatticeArray<S::Element>
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Argument::<Sites<S, P, READ, true>>::declare(self.view_mut::<S, P>(), bindings)
    }
}

impl<S: Tensor, P: Packing> Argument<In<S, P>> for &ReadAccess<'_, S::Element> {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Argument::<In<S, P>>::declare(self.array(), bindings)
    }
}

impl<S: Tensor, P: Packing, const READ: bool> Argument<Sites<S, P, READ, true>>
    for &mut WriteAccess<'_, S::Element>
{
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Argument::<Sites<S, P, READ, true>>::declare(self.array_mut(), bindings)
    }
}

impl<S: Tensor> Argument<Around<S>> for Neighbourhood<'_, S> {
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        let (Self { view, map }, signature) = (self, Around::<S>::SIGNATURE);
        let (sources, found) = (
            map.sources(),
            Domain::of_array(view.array.layout, S::Element::COMPONENTS, signature)?,
        );
        if found != Domain::of_sites(sources) {
            return Err(Error::shape(
                format_args!("the stencil's {sources} sites"),
                view.array.layout,
            ));
        }
        if view.array.is_unpadded {
            return Err(Error::invalid(
                "neighbours are read in whole groups, which the user's own memory does not end in",
            ));
        }
        bindings.cover(Domain::of_sites(map.sites()), view.home)?;
        if map.halo().is_some() && view.array.layout != Layout::aosoa::<S>(sources) {
            return Err(Error::shape("an AoSoA array, which alone has a halo", view.array.layout));
        }
        bindings.has_halo |= map.halo().is_some();
        bindings.push(signature, Data::Around(view.array, map, Packer::aosoa::<S>()));
        Ok(())
    }
}

impl<T: Element, P> Argument<Table<T>> for View<'_, T, P> {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        let Layout::Plain { len } = self.array.layout else {
            return Err(Error::shape("a plain array as a table", self.array.layout));
        };
        bindings.push(Table::<T>::SIGNATURE, Data::Table(self.array, len.saturating_sub(1)));
        Ok(())
    }
}

impl<T: Element> Argument<Table<T>> for &LatticeArray<T> {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        Argument::<Table<T>>::declare(self.view::<T, T::Packing>(), bindings)
    }
}

/// The primitives of an array of any layout, in memory order, as a table.
pub(crate) struct Stored<'a, T>(pub &'a LatticeArray<T>);

impl<T: Element> Argument<Table<T::Primitive>> for Stored<'_, T> {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        let last = (self.0.raw().data_bytes / size_of::<T::Primitive>()).saturating_sub(1);
        bindings.push(Table::<T::Primitive>::SIGNATURE, Data::Table(self.0.raw(), last));
        Ok(())
    }
}

impl<S: Tensor> Argument<Param<S>> for S {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        bindings.push(Param::<S>::SIGNATURE, Data::Value(bindings.values.len()));
        bindings.values.extend_from_slice(bytemuck::bytes_of(&self));
        Ok(())
    }
}

impl<T: Element> Argument<Uniform<T>> for DeviceScalar<'_, T> {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        let (array, first) = self.locate()?;
        bindings.push(Uniform::<T>::SIGNATURE, Data::Scalar(array, first));
        Ok(())
    }
}

impl<T: Element, O: Combine<T>> Argument<Total<T, O>> for DeviceScalar<'_, T> {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        let (array, first) = self.locate()?;
        bindings.push(Total::<T, O>::SIGNATURE, Data::Scalar(array, first));
        Ok(())
    }
}

impl<S: Tensor, O: Combine<S>> Argument<Total<S, O>> for &mut S {
    #[inline]
    fn declare<'a>(self, bindings: &mut Bindings<'a>) -> Result<()>
    where
        Self: 'a,
    {
        bindings.push(Total::<S, O>::SIGNATURE, Data::Result(bytemuck::bytes_of_mut(self)));
        Ok(())
    }
}
