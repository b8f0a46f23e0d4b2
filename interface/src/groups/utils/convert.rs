//! Routines that make elements, or change their type or layout.

use std::any::TypeId;

use crate::array::{Packing, Rows, read_sites, row_sites, write_sites};
use crate::groups::elementwise::{Order, converted};
use crate::kernel::{In, Out, Param, Stored, Table};
use crate::{
    Complex, Context, Element, Error, Kernel, Lanes, Layout, ReadAccess, Real, Result, Site, Value,
    WriteAccess,
};

pub(super) fn sequence<T: Element>(
    context: &Context,
    first: T,
    step: T,
    x: &mut WriteAccess<'_, T>,
) -> Result<()> {
    context.elementwise::<T, _, _>(
        Sequence(Order::of::<T>(x.layout())),
        x.layout(),
        (first, step, x),
    )
}

pub(in crate::groups) fn convert<T: Element, U: Element>(
    context: &Context,
    x: &ReadAccess<'_, T>,
    y: &mut WriteAccess<'_, U>,
) -> Result<()> {
    let (from, to) = (Order::of::<T>(x.layout()), Order::of::<U>(y.layout()));
    if x.layout() == y.layout() && (from == to || from.elements == 1) {
        return match x.layout() {
            Layout::Plain { .. } => {
                context.launch::<(T, T::Packing, U, U::Packing), _>(&Convert, (x, y))
            }
            Layout::Aosoa { .. } => context.launch::<(T, Rows, U, Rows), _>(&Convert, (x, y)),
        };
    }
    let flat = |layout: Layout| Layout::Plain { len: layout.sites() * layout.elements() };
    if ![x.layout(), flat(x.layout())].contains(&y.layout()) && x.layout() != flat(y.layout()) {
        return Err(Error::shape(x.layout(), y.layout()));
    }
    // A plain array holds the other one's sites one after another.
    let elements = from.elements.max(to.elements);
    if context.is_host() && TypeId::of::<T>() == TypeId::of::<U>() {
        return regroup_on_host(context, x, y, elements * T::COMPONENTS);
    }
    let (from, to) = (
        Order::with_elements::<T>(x.layout(), elements),
        Order::with_elements::<U>(y.layout(), elements),
    );
    match y.layout() {
        Layout::Plain { .. } => {
            context.launch::<(T, U, U::Packing), _>(&Regroup { from, to }, (Stored(x.array()), y))
        }
        Layout::Aosoa { .. } => {
            context.launch::<(T, U, Rows), _>(&Regroup { from, to }, (Stored(x.array()), y))
        }
    }
}

/// Copies between a plain array and an AoSoA one, a site at a time, where lanes would gather.
fn regroup_on_host<T: Element, U: Element>(
    host: &Context,
    x: &ReadAccess<'_, T>,
    y: &mut WriteAccess<'_, U>,
    components: usize,
) -> Result<()> {
    let (from, to) = (x.layout(), y.layout());
    let source: &[U::Primitive] = bytemuck::cast_slice(x.array().host_primitives()?);
    let group = row_sites::<U::Primitive>() * components;
    host.for_each_part(y.as_mut_primitives()?, group, |first, part| match to {
        Layout::Plain { .. } => read_sites(source, (from, components), first / components, part),
        Layout::Aosoa { .. } => {
            let sites = &source[first..source.len().min(first + part.len())];
            write_sites(part, (to, components), 0, sites);
        }
    });
    Ok(())
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Fill;

impl<T: Element, P: Packing> Kernel<(T, P)> for Fill {
    type Parameters = (Param<T>, Out<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (value, x): &Self::Parameters) {
        s.set(x, s.get(value));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Sequence(Order);

impl<T: Element, P: Packing> Kernel<(T, P)> for Sequence {
    type Parameters = (Param<T>, Param<T>, Out<T, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (first, step, x): &Self::Parameters) {
        let index = converted::<u64, T, L>(self.0.index(s.index()));
        s.set(x, index.mul_add(s.get(step), s.get(first)));
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Convert;

impl<T: Element, P: Packing, U: Element, Q: Packing> Kernel<(T, P, U, Q)> for Convert {
    type Parameters = (In<T, P>, Out<U, Q>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y): &Self::Parameters) {
        s.set(y, converted(s.get(x)));
    }
}

/// Converts between arrays whose groups differ.
#[derive(Clone, PartialEq, Eq)]
struct Regroup {
    from: Order,
    to: Order,
}

impl<T: Element, U: Element, Q: Packing> Kernel<(T, U, Q)> for Regroup {
    type Parameters = (Table<T::Primitive>, Out<U, Q>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y): &Self::Parameters) {
        s.set(y, converted(self.from.read::<T, L>(s, x, self.to.locate(s.index()))));
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Part {
    pub is_imaginary: bool,
}

impl<T: Element, P: Packing> Kernel<(T, P)> for Part {
    type Parameters = (In<T, P>, Out<T::Primitive>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (x, y): &Self::Parameters) {
        s.set(y, if self.is_imaginary { s.get(x).im() } else { s.get(x).re() });
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct FromParts;

impl<R: Real, P: Packing> Kernel<(Complex<R>, P)> for FromParts {
    type Parameters = (In<R>, In<R>, Out<Complex<R>, P>);

    #[inline(always)]
    fn site<L: Lanes>(&self, s: &Site<L>, (re, im, z): &Self::Parameters) {
        s.set(z, Value::from_re_im(s.get(re), s.get(im)));
    }
}
