//! `relama devices`.

use relama::groups::GroupReport;
use relama::{Context, Device, Error};
use serde_json::json;

use crate::Outcome;

pub fn run() -> Outcome {
    let (lines, objects): (Vec<_>, Vec<_>) = relama::devices().into_iter().map(describe).unzip();
    Outcome { text: lines.join("\n"), json: json!({ "contexts": objects }), is_success: true }
}

fn describe(Device { id, context }: Device) -> (String, serde_json::Value) {
    let (reason, remedy) = match context {
        Ok(context) => return describe_context(&id, &context),
        Err(Error::Unavailable { reason, remedy, .. }) => (reason, Some(remedy)),
        Err(other) => (other.to_string(), None),
    };
    let advice = remedy.as_ref().map(|remedy| format!("\n{:9} {remedy}", "")).unwrap_or_default();
    let line = format!("{id:9} not available: {reason}{advice}");
    (line, json!({ "id": id, "available": false, "reason": reason, "remedy": remedy }))
}

fn describe_context(id: &str, context: &Context) -> (String, serde_json::Value) {
    let interface = context.interface();
    let reports = [("f32", interface.report::<f32>()), ("f64", interface.report::<f64>())];
    let mut line = format!("{id:9} {context}");
    for (precision, groups) in &reports {
        line += &format!(
            "\n{:9} {precision} native: {}",
            "",
            groups.iter().map(summary).collect::<Vec<_>>().join(", ")
        );
    }
    let object = |report: &GroupReport| {
        (report.group, json!({ "native": report.native, "fallback": report.fallback }))
    };
    let groups = reports.iter().map(|(precision, groups)| {
        (*precision, serde_json::Value::from_iter(groups.iter().map(object)))
    });
    (
        line,
        json!({ "id": id, "available": true, "name": context.name(), "groups": serde_json::Value::from_iter(groups) }),
    )
}

fn summary(GroupReport { group, native, fallback }: &GroupReport) -> String {
    match (native.len(), fallback.len()) {
        (_, 0) => group.to_string(),
        (0, _) => format!("no {group}"),
        _ => format!("{group} (but not {})", fallback.join(" or ")),
    }
}
