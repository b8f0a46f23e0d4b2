//! Routines that move elements about, on large random inputs. A rate counts each input and output
//! once, whatever passes the routine makes.

use relama::groups::{Combiner, Direction, Face, Unary};
use relama::prelude::*;
use relama::{Element, Layout, Primitive};

use crate::Result;
use crate::timing::{check, random, seconds};

pub fn run(context: &Context, _: &Communicator) -> Result {
    let len: usize = if context.is_host() { 1 << 24 } else { 1 << 26 };
    let bench = Bench { context, len };
    // Whole numbers, so that sums are exact in any order.
    let x = bench.array(|i| (1e3 * random(1, i)).round())?;
    bench.streams(&x)?;
    bench.indexes(&x)?;
    bench.fields(&x)?;
    bench.sort(|i| (2e9 * (1.0 + random(2, i))) as u32)?;
    bench.sort(|i| random(3, i))
}

struct Bench<'a> {
    context: &'a Context,
    len: usize,
}

fn confirm(what: &str, is_right: bool) -> Result {
    check(what, f64::from(u8::from(!is_right)), 0.0)
}

impl Bench<'_> {
    fn array<T: Element>(&self, element: impl Fn(u64) -> T) -> Result<LatticeArray<T>> {
        Ok(LatticeArray::from_vec((0..self.len as u64).map(element).collect(), self.context)?)
    }

    /// Times a call that has this many elements, and this many bytes for each.
    fn report(
        &self,
        name: &str,
        (len, bytes): (usize, usize),
        call: impl FnMut() -> relama::Result<()>,
    ) -> Result {
        let rate = len as f64 / seconds(self.context, call)? / 1e9;
        println!("  {name:32} {:7.1} GB/s  {rate:7.3} G elements/s", rate * bytes as f64);
        Ok(())
    }

    fn streams(&self, x: &LatticeArray<f64>) -> Result {
        let Self { context, len } = *self;
        let (interface, xs, x) = (context.interface(), x.as_slice()?, x.read(context)?);
        let (mut y, mut narrow) =
            (LatticeArray::zeros(len, context)?, LatticeArray::<f32>::zeros(len, context)?);
        self.report("copy f64", (len, 16), || {
            interface.blas1.copy().call(&x, &mut y.write_only(context)?)
        })?;
        confirm("copy", y.as_slice()? == xs)?;

        let utils = interface.utils;
        self.report("negate f64", (len, 16), || {
            utils.unary().call(Unary::Negate, &x, &mut y.write_only(context)?)
        })?;
        confirm("negate", y.as_slice()?.iter().zip(xs).all(|(&y, &x)| y == -x))?;

        self.report("convert f64 to f32", (len, 12), || {
            utils.convert().call(&x, &mut narrow.write_only(context)?)
        })?;
        confirm("convert", narrow.as_slice()?.iter().zip(xs).all(|(&y, &x)| y == x as f32))?;

        self.report("scan f64", (len, 16), || {
            utils.inclusive_scan().call(&x, &mut y.write_only(context)?)
        })?;
        let sums = y.as_slice()?;
        confirm("scan", sums[0] == xs[0] && (1..len).all(|i| sums[i] == sums[i - 1] + xs[i]))
    }

    fn indexes(&self, x: &LatticeArray<f64>) -> Result {
        let Self { context, len } = *self;
        let (utils, xs, x) = (context.interface().utils, x.as_slice()?, x.read(context)?);
        let anywhere = |i| (0.5 * (1.0 + random(4, i)) * len as f64) as u32;
        let lists: [(_, &dyn Fn(u64) -> u32); 3] = [
            ("random", &anywhere),
            ("rising", &|i| (i - i / 5) as u32),
            ("16 distinct", &|i| anywhere(i) % 16),
        ];
        for (name, index) in lists {
            let (indexes, mut y) = (self.array(index)?, LatticeArray::zeros(len, context)?);
            let (list, indexes) = (indexes.as_slice()?, indexes.read(context)?);
            let scatter = |y: &mut LatticeArray<f64>| {
                utils.scatter().call(Combiner::Add, &x, &indexes, &mut y.write(context)?)
            };
            scatter(&mut y)?;
            let mut expected = vec![0.0; len];
            list.iter().zip(xs).for_each(|(&index, x)| expected[index as usize] += x);
            confirm("scatter", y.as_slice()? == expected)?;
            self.report(&format!("scatter-add f64, {name}"), (len, 28), || scatter(&mut y))?;

            let gather = || utils.gather().call(&x, &indexes, &mut y.write_only(context)?);
            self.report(&format!("gather f64, {name}"), (len, 20), gather)?;
            confirm(
                "gather",
                y.as_slice()?.iter().zip(list).all(|(&y, &index)| y == xs[index as usize]),
            )?;
        }
        Ok(())
    }

    /// Sites of 24 reals, as many as a Wilson spinor has.
    fn fields(&self, x: &LatticeArray<f64>) -> Result {
        let (context, sites, elements) = (self.context, self.len / 32, 24);
        let (interface, len, layout) =
            (context.interface(), sites * elements, Layout::Aosoa { sites, elements });
        let (xs, mut field) =
            (&x.as_slice()?[..len], LatticeArray::<f64>::with_layout(layout, context)?);
        let (plain, mut narrow) = (
            LatticeArray::from_slice(xs, context)?,
            LatticeArray::<f32>::with_layout(layout, context)?,
        );
        self.report("convert plain to AoSoA", (len, 16), || {
            interface.utils.convert().call(&plain.read(context)?, &mut field.write_only(context)?)
        })?;
        self.report("convert AoSoA f64 to f32", (len, 12), || {
            interface.utils.convert().call(&field.read(context)?, &mut narrow.write_only(context)?)
        })?;
        confirm("convert", narrow.to_vec()?.iter().zip(xs).all(|(&y, &x)| y == x as f32))?;

        let list: Vec<_> = (0..sites).filter(|site| site / 32 % 2 == 0).collect();
        let (face, len) = (Face::new(&list, sites, context)?, list.len() * elements);
        let mut buffer = LatticeArray::zeros(len, context)?;
        self.report("pack f64", (len, 16), || {
            interface.stencil.pack().call(
                &face,
                &field.read(context)?,
                &mut buffer.write_only(context)?,
            )
        })?;
        let expected = list.iter().flat_map(|site| &xs[site * elements..][..elements]);
        confirm("pack", buffer.as_slice()?.iter().eq(expected))?;
        let mut field = LatticeArray::with_layout(layout, context)?;
        self.report("unpack f64", (len, 16), || {
            interface.stencil.unpack().call(
                Combiner::Replace,
                &face,
                &buffer.read(context)?,
                &mut field.write(context)?,
            )
        })?;
        let expected = |i: usize| if (i / elements / 32).is_multiple_of(2) { xs[i] } else { 0.0 };
        confirm("unpack", field.to_vec()?.into_iter().eq((0..xs.len()).map(expected)))
    }

    /// Each call first copies the unsorted keys, and that is in the time.
    fn sort<P: Primitive>(&self, key: impl Fn(u64) -> P) -> Result {
        let Self { context, len } = *self;
        let (interface, unsorted) = (context.interface(), self.array(key)?);
        let (mut keys, mut permutation) =
            (LatticeArray::zeros(len, context)?, LatticeArray::zeros(len, context)?);
        self.report(
            &format!("sort {} with permutation", P::NAME),
            (len, 2 * size_of::<P>() + 4),
            || {
                let mut keys = keys.write_only(context)?;
                interface.blas1.copy().call(&unsorted.read(context)?, &mut keys)?;
                interface.utils.sort().call(
                    Direction::Ascending,
                    &mut keys,
                    &mut permutation.write_only(context)?,
                )
            },
        )?;
        let (pairs, unsorted) =
            (keys.as_slice()?.iter().zip(permutation.as_slice()?), unsorted.as_slice()?);
        confirm("the order", pairs.clone().is_sorted_by(|a, b| a < b))?;
        confirm(
            "the permutation",
            pairs.into_iter().all(|(&key, &index)| key == unsorted[index as usize]),
        )
    }
}
