//! Names that end up in a Kafka topic's.

use syn::LitStr;

use crate::mistakes::Mistakes;

const LONGEST: usize = 249;

/// Reports a name that Kafka would refuse.
pub fn check(kind: &str, name: &LitStr, mistakes: &Mistakes) {
    check_text(kind, name, &name.value(), mistakes);
}

/// A topic's name may also contain the application's id.
pub fn check_topic(name: &LitStr, mistakes: &Mistakes) {
    check_text("topic name", name, &name.value().replace("{application.id}", "a"), mistakes);
}

/// An input may list topics, or be a pattern between slashes, which is checked when the topology is built.
pub fn check_input(names: &LitStr, mistakes: &Mistakes) {
    let text = names.value();
    if text.strip_prefix('/').is_some_and(|rest| rest.ends_with('/')) {
        return;
    }
    for name in text.split(',') {
        check_topic(&LitStr::new(name.trim(), names.span()), mistakes);
    }
}

fn check_text(kind: &str, name: &LitStr, text: &str, mistakes: &Mistakes) {
    let legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if matches!(text, "" | "." | "..") || text.len() > LONGEST || !text.chars().all(legal) {
        let message = format!("this is not a valid {kind}; use 1 to {LONGEST} letters, digits, `.`, `_` and `-`");
        mistakes.report(name, message);
    }
}
