//! Views to and from `ndarray` and `faer`.

#[cfg(not(all(feature = "faer", feature = "ndarray")))]
#[test]
#[ignore = "needs the features faer and ndarray"]
fn views_share_memory() {}

#[cfg(all(feature = "faer", feature = "ndarray"))]
mod views {
    use faer::{Col, Mat};
    use ndarray::{Array1, Array2, ShapeBuilder, array, s};
    use relama::groups::Op;
    use relama::interop::{AsFaer, AsNdarray, IntoRelama};
    use relama::prelude::*;
    use relama::{Layout, Result};

    use crate::harness::{ALONE, assert_refused, on_every_context};

    fn entry(i: usize, j: usize) -> f64 {
        (10 * i + j) as f64
    }

    #[test]
    fn views_show_the_host_copy_and_their_writes_reach_the_context() {
        on_every_context(|context| {
            let mut x = Vector::from_slice(&[1.0, 2.0, 3.0], ALONE, context)?;
            x.scal(2.0)?;
            assert_eq!((x.as_ndarray()?[2], x.as_faer()?[2]), (6.0, 6.0));
            assert_eq!([x.as_ndarray()?.as_ptr(), x.as_faer()?.as_ptr()], [x.local()?.as_ptr(); 2]);
            x.as_ndarray_mut()?[0] = 1.0;
            x.as_faer_mut()?[1] = 0.0;

            let mut a = DenseMatrix::from_fn(2, 3, context, entry)?;
            assert_eq!(
                [a.as_ndarray()?.as_ptr(), a.as_faer()?.as_ptr()],
                [a.as_slice()?.as_ptr(); 2]
            );
            a.as_ndarray_mut()?[[0, 2]] = -1.0;
            a.as_faer_mut()?[(1, 0)] = 7.0;
            let mut y = Vector::from_slice(&[0.0; 2], ALONE, context)?;
            a.apply(&x, &mut y)?;
            assert_eq!(y.local()?, [-6.0, 79.0]);

            let mut empty = DenseMatrix::<f64>::zeros(0, 3, context)?;
            assert_eq!([empty.as_ndarray_mut()?.dim(), empty.as_faer()?.shape()], [(0, 3); 2]);
            let rows =
                LatticeArray::<f64>::with_layout(Layout::Aosoa { sites: 2, elements: 3 }, context)?;
            assert_refused(rows.as_ndarray(), &["plain", "AoSoA"]);
            assert_refused(rows.as_faer(), &["plain", "AoSoA"]);
            Ok(())
        });
    }

    #[test]
    fn owned_arrays_keep_their_memory() {
        fn moved<A: IntoRelama>(
            first: *const f64,
            owned: A,
            context: &Context,
        ) -> Result<(*const f64, A::Output)> {
            Ok((first, owned.into_relama(context)?))
        }
        on_every_context(|context| {
            let (tail, column) =
                (array![0.0, 1.0, 2.0].slice_move(s![1..]), Col::from_fn(2, |i| entry(0, i + 1)));
            for (first, array) in
                [moved(tail.as_ptr(), tail, context)?, moved(column.as_ptr(), column, context)?]
            {
                assert_eq!((array.as_slice()?.as_ptr(), array.to_vec()?), (first, vec![1.0, 2.0]));
            }
            let by_rows = Array2::from_shape_fn((3, 2), |(i, j)| entry(i, j));
            let by_columns = Array2::from_shape_fn((3, 2).f(), |(i, j)| entry(i, j));
            let (padded, expected) = (Mat::from_fn(3, 2, entry), 3.0 * &by_rows);
            for (first, mut a) in [
                moved(by_rows.as_ptr(), by_rows, context)?,
                moved(by_columns.as_ptr(), by_columns, context)?,
                moved(padded.as_ptr(), padded, context)?,
            ] {
                a.assign_product(2.0, &a.try_clone()?, &DenseMatrix::identity(2, context)?, 1.0)?;
                assert_eq!((a.as_slice()?.as_ptr(), a.as_ndarray()?), (first, expected.view()));
                assert_eq!(a.as_faer()?, Mat::from_fn(3, 2, |i, j| expected[[i, j]]));
            }
            assert_eq!(Mat::<f64>::zeros(0, 4).into_relama(context)?.columns(), 4);
            Ok(())
        });
    }

    #[test]
    fn borrowed_views_are_operands() {
        on_every_context(|context| {
            let (gemv, geam) = (context.interface().blas2.gemv(), context.interface().blas2.geam());
            let (matrix, ones) = (array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], Array1::ones(3));
            let (mut sums, mut copy) = (Col::<f64>::zeros(2), Array2::<f64>::zeros((2, 3).f()));
            let ((a, size), x) =
                (matrix.view().into_relama(context)?, ones.view().into_relama(context)?);
            assert_eq!(
                [a.as_slice()?.as_ptr(), x.as_slice()?.as_ptr()],
                [matrix.as_ptr(), ones.as_ptr()]
            );
            let (first, mut y) = (sums.as_ptr(), sums.as_mut().into_relama(context)?);
            let access = gemv.read(&a)?;
            let a = size.of(&access, Op::None);
            gemv.call(1.0, a, &gemv.read(&x)?, 0.0, &mut gemv.write_only(&mut y)?)?;
            assert_eq!(y.as_slice()?.as_ptr(), first);
            y.finish()?;
            let (mut c, size) = copy.view_mut().into_relama(context)?;
            geam.call((1.0, a), (0.0, a), &mut geam.write_only(&mut c)?, size)?;
            c.finish()?;
            assert_eq!(([sums[0], sums[1]], &copy), ([6.0, 15.0], &matrix));

            let mut whole = Mat::from_fn(8, 2, entry);
            let (first, (turned, size)) =
                (whole.as_ptr(), whole.as_mut().transpose_mut().into_relama(context)?);
            assert_eq!(
                (turned.as_slice()?.as_ptr(), turned.as_slice()?[size.index(1, 7)?]),
                (first, 71.0)
            );
            Ok(())
        });
    }

    #[test]
    fn a_view_with_gaps_is_refused() -> Result<()> {
        let (context, words) = (&Context::host()?, &["not contiguous"]);
        let (mut a, b) = (Array2::<f64>::zeros((4, 4)), Mat::<f64>::zeros(8, 4));
        assert_refused(
            a.slice(s![.., ..3]).into_relama(context),
            &["not contiguous", "4 × 3", "4 and 1"],
        );
        assert_refused(
            a.slice(s![0, ..;-1]).into_relama(context),
            &["not contiguous", "stride -1"],
        );
        assert_refused(a.row(0).broadcast((2, 4)).unwrap().into_relama(context), words);
        assert_refused(a.column_mut(0).into_relama(context), words);
        assert_refused(a.slice_move(s![..;2, ..]).into_relama(context), words);
        assert_refused(b.subrows(0, 7).into_relama(context), words);
        assert_refused(b.row(0).transpose().into_relama(context), words);
        Ok(())
    }
}
