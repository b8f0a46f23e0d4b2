//! Stores to sites that are known to be distinct: strided sections, and faces.

use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

use super::device::{Source, THREADS};
use super::{Combiner, plain_len};
use crate::groups::elementwise::Order;
use crate::{
    Context, Element, Error, LatticeArray, Layout, Primitive, ReadAccess, Result, WriteAccess,
};

const SOURCE: Source = Source {
    name: "store",
    arrays: &[("const u32", "sites"), ("const NUMBER", "x"), ("NUMBER", "y")],
    counts: &["len", "from_first", "from_step", "to_first", "to_step", "is_listed"],
    body: &[include_str!("store.c")],
};

/// The elements `first + k · step` of a plain array, for each k below `len`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// The index of the first element.
    pub first: usize,
    /// The distance to the next. It may be negative, and in a source also 0.
    pub step: isize,
    /// The number of elements.
    pub len: usize,
}

impl Section {
    /// The first `len` elements.
    pub fn leading(len: usize) -> Self {
        Self { first: 0, step: 1, len }
    }

    #[inline(always)]
    fn index(self, k: usize) -> usize {
        self.first.wrapping_add(k.wrapping_mul(self.step as usize))
    }

    fn check(self, name: &str, len: usize) -> Result<()> {
        let Some(steps) = self.len.checked_sub(1) else { return Ok(()) };
        let last = (self.first as i128).saturating_add(steps as i128 * self.step as i128);
        match [self.first as i128, last].into_iter().find(|end| !(0..len as i128).contains(end)) {
            Some(index) => Err(Error::invalid(format_args!(
                "the section of {name} reaches index {index}, outside an array of {len} elements"
            ))),
            None => Ok(()),
        }
    }
}

/// The sites that a store writes.
#[derive(Clone, Copy)]
pub(in crate::groups) enum Targets<'a> {
    Section(Section),
    List(&'a LatticeArray<u32>),
}

pub(super) fn section<T: Element>(
    context: &Context,
    combiner: Combiner,
    (x, from): (&ReadAccess<'_, T>, Section),
    (y, to): (&mut WriteAccess<'_, T>, Section),
) -> Result<()> {
    from.check("x", plain_len("x", x.layout())?)?;
    to.check("y", plain_len("y", y.layout())?)?;
    if from.len != to.len {
        return Err(Error::shape(format_args!("a section of {} elements in y", from.len), to.len));
    }
    if to.step == 0 && to.len > 1 {
        return Err(Error::invalid("the section of y has step 0, and so repeats an element"));
    }
    // SAFETY: both sections have been checked.
    unsafe { store(context, combiner, (x, from), (y, Targets::Section(to))) }
}

/// Combines sites of x, which is plain and holds sites like y's one after another, into y.
///
/// # Safety
/// There are as many sources as targets, all are in their arrays, and the targets are distinct.
pub(in crate::groups) unsafe fn store<T: Element>(
    context: &Context,
    combiner: Combiner,
    (x, from): (&ReadAccess<'_, T>, Section),
    (y, targets): (&mut WriteAccess<'_, T>, Targets<'_>),
) -> Result<()> {
    combiner.check::<T>()?;
    let (layout, Order { elements, row, .. }) = (y.layout(), Order::of::<T>(y.layout()));
    let components = elements * T::COMPONENTS;
    let constants = [("COMPONENTS", components as u64), ("ROW", row as u64)];
    let form = SOURCE.prepare(context, (T::Primitive::TYPE, combiner), constants);
    let (to, list) = match targets {
        Targets::Section(section) => (section, None),
        Targets::List(list) => (Section::leading(from.len), Some(list.read(context)?)),
    };
    let y = y.array_mut().write(context)?.address()?;
    if !context.is_host() {
        let arrays = [list.as_ref().map_or(x.address(), ReadAccess::address), x.address(), y];
        let (steps, is_listed) = ([from.step as usize, to.step as usize], list.is_some().into());
        let counts = [from.len, from.first, steps[0], to.first, steps[1], is_listed];
        // SAFETY: the caller's promise.
        return unsafe { form.launch(from.len.div_ceil(THREADS), &arrays, &counts) };
    }

    let list = list.as_ref().map(ReadAccess::as_slice).transpose()?;
    let store = HostStore { x: x.as_slice()?, y, layout, from, to, list };
    let site_bytes = 2 * elements * size_of::<T>();
    let (chunk_len, cost) = ((256_usize << 10).div_ceil(site_bytes), 2 * from.len * site_bytes);
    context.for_each_costing(from.len.div_ceil(chunk_len), cost, &|chunk| {
        let own = chunk * chunk_len..from.len.min((chunk + 1) * chunk_len);
        // SAFETY: the caller's promise, and each k is in one chunk.
        unsafe {
            match combiner {
                Combiner::Replace => store.run(own, |_, new| new),
                Combiner::Add => store.run(own, |old, new| Combiner::Add.combine_part(old, new)),
                _ => store.run(own, |old, new| combiner.combine_part(old, new)),
            }
        }
    });
    Ok(())
}

#[derive(Clone, Copy)]
struct HostStore<'a, T> {
    x: &'a [T],
    /// The address of y.
    y: usize,
    layout: Layout,
    from: Section,
    to: Section,
    list: Option<&'a [u32]>,
}

impl<T: Element> HostStore<'_, T> {
    /// # Safety
    /// As for [`store`], and no other thread has these sources.
    #[inline(always)]
    unsafe fn run(
        self,
        ks: Range<usize>,
        combine: impl Fn(T::Primitive, T::Primitive) -> T::Primitive,
    ) {
        let Self { x, y, layout, from, to, list } = self;
        let (x, y) = (bytemuck::cast_slice(x), with_exposed_provenance_mut::<T::Primitive>(y));
        // SAFETY: each position below is of a target, which is in y and has no other source.
        let put =
            move |position, value| unsafe { *y.add(position) = combine(*y.add(position), value) };
        let site = move |k: usize| list.map_or(to.index(k), |list| list[k] as usize);
        let components = layout.elements() * T::COMPONENTS;
        match layout {
            Layout::Aosoa { .. } if components > 1 => {
                for k in ks {
                    let values = &x[from.index(k) * components..][..components];
                    let positions = layout.positions::<T::Primitive>(site(k), components);
                    positions.zip(values).for_each(|(position, &value)| put(position, value));
                }
            }
            // From here on a site is one element, and they lie one after another.
            _ if list.is_some() || [from.step, to.step] != [1, 1] => {
                for k in ks {
                    let (first, values) = (
                        site(k) * T::COMPONENTS,
                        &x[from.index(k) * T::COMPONENTS..][..T::COMPONENTS],
                    );
                    (first..).zip(values).for_each(|(position, &value)| put(position, value));
                }
            }
            _ => {
                let values = &x[from.index(ks.start) * components..][..ks.len() * components];
                let first = to.index(ks.start) * components;
                (first..).zip(values).for_each(|(position, &value)| put(position, value));
            }
        }
    }
}
