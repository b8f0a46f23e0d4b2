//! The C expression of each operation, with the meaning that it has on the host.

use crate::PrimitiveType::{self, F32, F64, I16, I32, I64, U32, U64};
use crate::number::{Arithmetic, Comparison, Function, Function2, IntegerOp};

/// The unsigned type in which arithmetic on an integer wraps; signed overflow is undefined in C.
fn unsigned(integer: PrimitiveType) -> &'static str {
    if integer.bytes() == 8 { "u64" } else { "u32" }
}

/// The least and the greatest value of an integer type, as bits.
pub(super) fn limits(integer: PrimitiveType) -> (u64, u64) {
    let ones = u64::MAX >> (64 - 8 * integer.bytes());
    if matches!(integer, U32 | U64) { (0, ones) } else { (ones / 2 + 1, ones / 2) }
}

pub(super) fn constant(primitive: PrimitiveType, bits: u64) -> String {
    match primitive {
        F32 => format!("f32_from_bits({bits:#x}U) /* {:?} */", f32::from_bits(bits as u32)),
        F64 => format!("f64_from_bits((u64){bits:#x}UL) /* {:?} */", f64::from_bits(bits)),
        I16 | I32 | I64 | U32 | U64 => format!("({}){bits:#x}UL", primitive.name()),
    }
}

pub(super) fn negate(primitive: PrimitiveType, a: &str) -> String {
    if primitive.is_real() {
        format!("-{a}")
    } else {
        arithmetic(primitive, Arithmetic::Subtract, "0", a)
    }
}

pub(super) fn arithmetic(primitive: PrimitiveType, op: Arithmetic, a: &str, b: &str) -> String {
    let sign = match op {
        Arithmetic::Add => '+',
        Arithmetic::Subtract => '-',
        Arithmetic::Multiply => '*',
        Arithmetic::Divide => '/',
    };
    let (name, unsigned) = (primitive.name(), unsigned(primitive));
    match (primitive, op) {
        (F32 | F64, _) => format!("{a} {sign} {b}"),
        (U32 | U64, Arithmetic::Divide) => format!("{b} == 0 ? 0 : {a} / {b}"),
        (_, Arithmetic::Divide) => {
            let least = constant(primitive, limits(primitive).0);
            format!("{b} == 0 || ({b} == -1 && {a} == {least}) ? 0 : {a} / {b}")
        }
        _ => format!("({name})(({unsigned}){a} {sign} ({unsigned}){b})"),
    }
}

pub(super) fn function(function: Function, a: &str) -> String {
    let name = match function {
        Function::Abs => "fabs",
        Function::Sqrt => "sqrt",
        Function::Floor => "floor",
        Function::Ceil => "ceil",
        Function::Exp => "exp",
        Function::Ln => "log",
        Function::Sin => "sin",
        Function::Cos => "cos",
        Function::Tan => "tan",
        Function::Asin => "asin",
        Function::Acos => "acos",
        Function::Atan => "atan",
        Function::Sinh => "sinh",
        Function::Cosh => "cosh",
        Function::Tanh => "tanh",
    };
    format!("{name}({a})")
}

pub(super) fn function2(function: Function2, a: &str, b: &str) -> String {
    let name = match function {
        Function2::Pow => "pow",
        Function2::Atan2 => "atan2",
        Function2::CopySign => "copysign",
    };
    format!("{name}({a}, {b})")
}

pub(super) fn integer(primitive: PrimitiveType, op: IntegerOp, a: &str, b: &str) -> String {
    let count = format!("((u32){b} & {})", 8 * primitive.bytes() - 1);
    match op {
        IntegerOp::And => format!("{a} & {b}"),
        IntegerOp::Or => format!("{a} | {b}"),
        IntegerOp::Xor => format!("{a} ^ {b}"),
        IntegerOp::ShiftLeft => {
            format!("({})(({}){a} << {count})", primitive.name(), unsigned(primitive))
        }
        IntegerOp::ShiftRight => format!("{a} >> {count}"),
    }
}

pub(super) fn cast(from: PrimitiveType, to: PrimitiveType, a: &str) -> String {
    let plain = format!("({}){a}", to.name());
    if !from.is_real() || to.is_real() {
        return plain;
    }
    if (from, to) == (F32, I32) {
        return format!("i32_from_f32({a})");
    }
    // C leaves a real that is out of range undefined, where Rust saturates.
    let (least, greatest) = limits(to);
    let (least, greatest, real) = (constant(to, least), constant(to, greatest), from.name());
    format!(
        "{a} != {a} ? 0 : {a} <= ({real}){least} ? {least} : {a} >= ({real}){greatest} ? {greatest} : {plain}"
    )
}

pub(super) fn compare(op: Comparison, a: &str, b: &str) -> String {
    let sign = match op {
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Equal => "==",
        Comparison::NotEqual => "!=",
    };
    format!("{a} {sign} {b}")
}
