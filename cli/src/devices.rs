//! `relama devices`.

use relama::{Device, Error};
use serde_json::json;

use crate::Outcome;

pub fn run() -> Outcome {
    let (lines, objects): (Vec<_>, Vec<_>) = relama::devices().into_iter().map(describe).unzip();
    Outcome { text: lines.join("\n"), json: json!({ "contexts": objects }), is_success: true }
}

fn describe(Device { id, context }: Device) -> (String, serde_json::Value) {
    let (reason, remedy) = match context {
        Ok(context) => {
            return (
                format!("{id:9} {context}"),
                json!({ "id": id, "available": true, "name": context.name() }),
            );
        }
        Err(Error::Unavailable { reason, remedy, .. }) => (reason, Some(remedy)),
        Err(other) => (other.to_string(), None),
    };
    let advice = remedy.as_ref().map(|remedy| format!("\n{:9} {remedy}", "")).unwrap_or_default();
    let line = format!("{id:9} not available: {reason}{advice}");
    (line, json!({ "id": id, "available": false, "reason": reason, "remedy": remedy }))
}
