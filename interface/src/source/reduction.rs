//! The device form of a reduction, in the same launch as the kernel that feeds it.
//!
//! Each block takes a ticket when it starts, and ends by publishing its totals. The block with the
//! last ticket waits for those and reduces them. It waits only for blocks that are already running.
//! A word carries half a total and a mark, so their order does not matter. The order of the terms depends
//! only on the number of blocks, so a repeat gives the same bits.

use super::expression;
use crate::PrimitiveType::{self, F32, F64};
use crate::number::{Arithmetic, Reduction};

/// Word 0 is the ticket. Then come [`WORDS`] for each output and block. All are 0 between launches.
pub(super) const WORKSPACE: &str = "GLOBAL u64* workspace";
pub(crate) const WORDS: usize = 2;
const MARK: &str = "((u64)1 << 32)";
/// The outputs that share their barriers and their waits.
const GROUP: usize = 4;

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

    /// The same for any C expression.
    fn add_value(&self, value: &str) -> String {
        format!("{{ const {} b = {value}; {} }}", self.primitive.name(), self.add("b"))
    }

    /// The declaration of `u`, which holds a total as a value and as two halves.
    fn union(&self) -> String {
        format!("union {{ {} value; u32 halves[2]; }} u;", self.primitive.name())
    }
}

pub(super) fn prologue(outputs: &[Output]) -> String {
    if outputs.is_empty() {
        return String::new();
    }
    let totals = lines(outputs, 2, |_, output| {
        format!("{} {} = {};", output.primitive.name(), output.total, output.identity())
    });
    format!(
        "  SHARED(u64, totals, {} * THREADS);
  SHARED(u32, is_last, 1);
  const u32 ticket = THREAD == 0 ? INCREMENT((GLOBAL u32*)workspace) : 0;
{totals}",
        outputs.len().min(GROUP)
    )
}

pub(super) fn epilogue(outputs: &[Output]) -> String {
    if outputs.is_empty() {
        return String::new();
    }
    let over_block = Vec::from_iter(outputs.chunks(GROUP).map(over_block)).join("  BARRIER;\n");
    let publish = lines(outputs, 4, |i, output| {
        let (low, high) = (word(i, "BLOCK", 0), word(i, "BLOCK", 1));
        format!(
            "{{ {} u.halves[0] = u.halves[1] = 0; u.value = {}; \
             {low} = {MARK} | u.halves[0]; {high} = {MARK} | u.halves[1]; }}",
            output.union(),
            output.total
        )
    });
    let restart =
        lines(outputs, 2, |_, output| format!("{} = {};", output.total, output.identity()));
    let collect: String = (0..).step_by(GROUP).zip(outputs.chunks(GROUP)).map(collect).collect();
    let finish = lines(outputs, 4, |_, output| format!("{} = {};", output.target, output.total));
    format!(
        "  if (THREAD == 0) is_last[0] = ticket == BLOCKS - 1;
{over_block}  if (THREAD == 0) {{
{publish}    FENCE;
  }}
  if (!is_last[0]) return;
  BARRIER;
{restart}{collect}{over_block}  if (THREAD == 0) {{
{finish}    *(GLOBAL u32*)workspace = 0;
  }}
"
    )
}

/// Reduces the totals of a block's threads into those of thread 0.
fn over_block(group: &[Output]) -> String {
    let slot = |i: usize, output: &Output, index: &str| {
        format!("((LOCAL {}*)(totals + {i} * THREADS))[{index}]", output.primitive.name())
    };
    let store = lines(group, 2, |i, own| format!("{} = {};", slot(i, own, "THREAD"), own.total));
    let add = |index| lines(group, 4, |i, own| own.add_value(&slot(i, own, index)));
    format!(
        "{store}  BARRIER;
  if (THREAD < 16) {{
   for (u32 i = 1; i < THREADS / 16; i++) {{
{}   }}
{store}  }}
  BARRIER;
  if (THREAD == 0) for (u32 i = 1; i < 16; i++) {{
{}  }}
",
        add("16 * i + THREAD"),
        add("i")
    )
}

/// One half of a block's total.
fn word(output: usize, block: &str, half: usize) -> String {
    format!("((volatile GLOBAL u64*)workspace)[1 + {} * BLOCKS + {block}]", WORDS * output + half)
}

/// Waits for each block's totals from the output `first` on, adds them, and clears their words.
fn collect((first, group): (usize, &[Output])) -> String {
    let words = |i: usize| [0, 1].map(|half| word(first + i, "block", half));
    let load = lines(group, 6, |i, _| {
        let [low, high] = words(i);
        format!("low[{i}] = {low}; high[{i}] = {high}; marks &= low[{i}] & high[{i}];")
    });
    let add = lines(group, 4, |i, output| {
        let [low, high] = words(i);
        format!(
            "{{ {} u.halves[0] = (u32)low[{i}]; u.halves[1] = (u32)high[{i}]; {} \
             {low} = 0; {high} = 0; }}",
            output.union(),
            output.add_value("u.value")
        )
    });
    format!(
        "  for (u32 block = THREAD; block < BLOCKS; block += THREADS) {{
    u64 low[{GROUP}], high[{GROUP}], marks;
    do {{
      FENCE;
      marks = {MARK};
{load}    }} while (marks == 0);
{add}  }}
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
