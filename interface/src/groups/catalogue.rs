//! Every slot by name, so that a context can say what is native without compiling any routine.

use super::Interface;
use crate::{Element, Primitive};

/// The routines of each group, with spaces between them.
const GROUPS: [(&str, &str); 6] = [
    (
        "blas1",
        "amax asum axpby axpy copy dot \
         iamax nrm2 scal swap",
    ),
    ("blas2", "geam gemv"),
    ("blas3", "gemm inverse lu lu_solve trsm"),
    (
        "utils",
        "all all_scalar binary binary_in_place binary_scalar check_indexes \
         complex convert exclusive_scan fill gather imag \
         inclusive_scan invert invert_permutation max max_difference min \
         real scatter section sequence sort sum \
         unary unary_in_place",
    ),
    (
        "stencil",
        "adjoint apply laplacian pack quadratic shift \
         transpose unpack",
    ),
    (
        "sparse",
        "add_product add_rows add_rows_jacobi add_rows_quadratic \
         apply apply_many jacobi quadratic residual",
    ),
];

/// The slots whose default routine runs on the host alone.
const HOST_ONLY: [&str; 2] = ["blas3.lu", "blas3.inverse"];

/// Which routines of one group a context runs itself, for one element type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupReport {
    /// The group, such as `blas1`.
    pub group: &'static str,
    /// The routines that are native.
    pub native: Vec<&'static str>,
    /// Those that fall back to the host.
    pub fallback: Vec<&'static str>,
}

impl Interface<'_> {
    /// What is native in each group for `T`, whether or not every routine takes a `T`.
    pub fn report<T: Element>(self) -> Vec<GroupReport> {
        let context = self.blas1.0;
        let report = |(group, routines): (&'static str, &'static str)| {
            let is_native = |routine: &&str| {
                let slot = format!("{group}.{routine}");
                context.overrides().has(&slot, T::NAME)
                    || context.computes_with(T::Primitive::TYPE)
                        && (context.is_host() || !is_host_only(&slot))
            };
            let (native, fallback) = routines.split(' ').partition(is_native);
            GroupReport { group, native, fallback }
        };
        GROUPS.into_iter().map(report).collect()
    }
}

#[inline]
pub(super) fn is_host_only(slot: &str) -> bool {
    HOST_ONLY.contains(&slot)
}

pub(super) fn lists(slot: &str) -> bool {
    let has = |(group, routine)| {
        GROUPS.iter().any(|&(name, routines)| {
            name == group && routines.split(' ').any(|name| name == routine)
        })
    };
    slot.split_once('.').is_some_and(has)
}
