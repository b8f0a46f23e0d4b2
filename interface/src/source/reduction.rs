//! The device form of a reduction, in the same launch as the kernel that feeds it.
//!
//! Each block reduces its threads' totals and takes a ticket. The block with the last ticket
//! reduces the blocks' totals. The order depends only on the number of blocks, so a repeat gives
//! the same bits.

use std::collections::BTreeSet;

use super::expression;
use crate::PrimitiveType::{self, F32, F64};
use crate::number::{Arithmetic, Reduction};

/// Word 0 is the ticket. Then comes one word for each output and block.
pub(super) const WORKSPACE: &str = "GLOBAL u64* workspace";

/// One reduced primitive. The kernel's body adds to a thread's total with [`Output::add`].
pub(crate) struct Output {
    pub op: Reduction,
    pub primitive: PrimitiveType,
    /// The C variable of a thread's total.
    pub total: String,
    /// The C text that ` = total;` completes to store the result.
    pub target: String,
}

impl Output {
    /// The statement that adds the C variable `term` to the thread's total.
    pub fn add(&self, term: &str) -> String {
        format!("{} = {};", self.total, self.combine(&self.total, term))
    }

    fn combine(&self, a: &str, b: &str) -> String {
        match self.op {
            Reduction::Sum => expression::arithmetic(self.primitive, Arithmetic::Add, a, b),
            Reduction::Min => format!("{a} < {b} || {a} != {a} ? {a} : {b}"),
            Reduction::Max => format!("{a} > {b} || {a} != {a} ? {a} : {b}"),
        }
    }

    fn identity(&self) -> String {
        let bits = match (self.primitive, self.op) {
            (F32, op) => op.identity::<f32>().to_bits().into(),
            (F64, op) => op.identity::<f64>().to_bits(),
            (_, Reduction::Sum) => 0,
            (integer, Reduction::Min) => expression::limits(integer).1,
            (integer, Reduction::Max) => expression::limits(integer).0,
        };
        expression::constant(self.primitive, bits)
    }

    /// The helper that reduces over a block, with the result in thread 0.
    fn helper(&self) -> String {
        format!("block_{:?}_{}", self.op, self.primitive.name())
    }

    fn over_block(&self) -> String {
        let Self { total, primitive, .. } = self;
        format!("{total} = {}({total}, (LOCAL {}*)totals);", self.helper(), primitive.name())
    }
}

pub(super) fn helpers(outputs: &[Output]) -> String {
    let helper = |output: &Output| {
        let (name, kind, combine) =
            (output.helper(), output.primitive.name(), output.combine("a", "b"));
        format!(
            "FUNCTION {kind} {name}({kind} a, LOCAL {kind}* totals) {{
  totals[THREAD] = a;
  BARRIER;
  if (THREAD < 16) {{
    for (u32 i = 1; i < THREADS / 16; i++) {{ const {kind} b = totals[16 * i + THREAD]; a = {combine}; }}
    totals[THREAD] = a;
  }}
  BARRIER;
  if (THREAD == 0) {{
    for (u32 i = 1; i < 16; i++) {{ const {kind} b = totals[i]; a = {combine}; }}
  }}
  BARRIER;
  return a;
}}
"
        )
    };
    outputs.iter().map(helper).collect::<BTreeSet<_>>().into_iter().collect()
}

pub(super) fn prologue(outputs: &[Output]) -> String {
    if outputs.is_empty() {
        return String::new();
    }
    let totals = lines(outputs, 2, |_, output| {
        format!("{} {} = {};", output.primitive.name(), output.total, output.identity())
    });
    format!("  SHARED(u64, totals, THREADS);\n  SHARED(u32, is_last, 1);\n{totals}")
}

pub(super) fn epilogue(outputs: &[Output]) -> String {
    if outputs.is_empty() {
        return String::new();
    }
    let partial = |index: usize, output: &Output, block: &str| {
        format!(
            "*(volatile GLOBAL {}*)(workspace + 1 + {index} * BLOCKS + {block})",
            output.primitive.name()
        )
    };
    let over_block = lines(outputs, 2, |_, output| output.over_block());
    let publish = lines(outputs, 4, |i, output| {
        format!("{} = {};", partial(i, output, "BLOCK"), output.total)
    });
    let restart =
        lines(outputs, 2, |_, output| format!("{} = {};", output.total, output.identity()));
    let collect = lines(outputs, 4, |i, output| {
        format!(
            "{{ const {} b = {}; {} }}",
            output.primitive.name(),
            partial(i, output, "block"),
            output.add("b")
        )
    });
    let finish = lines(outputs, 4, |_, output| format!("{} = {};", output.target, output.total));
    format!(
        "{over_block}  if (THREAD == 0) {{
{publish}    FENCE;
    is_last[0] = INCREMENT((GLOBAL u32*)workspace) == BLOCKS - 1;
    FENCE;
  }}
  BARRIER;
  if (!is_last[0]) return;
{restart}  for (u32 block = THREAD; block < BLOCKS; block += THREADS) {{
{collect}  }}
{over_block}  if (THREAD == 0) {{
{finish}    *(GLOBAL u32*)workspace = 0;
  }}
"
    )
}

fn lines(outputs: &[Output], indent: usize, line: impl Fn(usize, &Output) -> String) -> String {
    outputs
        .iter()
        .enumerate()
        .map(|(i, output)| format!("{:indent$}{}\n", "", line(i, output)))
        .collect()
}
