//! ChatGPT's export, in which edits make each conversation a tree.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::fields::field;
use super::message::words;
use crate::record::{Message, Speaker};

/// Codes that the app draws as a name, a link or a citation: a kind and its fields between private-use characters.
static MARKER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"( ?)\x{e200}(\w*)\x{e202}?([^\x{e201}]*)\x{e201}| ?【[^】]*†[^】]*】|[\x{e200}-\x{e206}]").ok()
});

/// The branch that the user last saw, and the models that answered on it.
pub(super) fn read(conversation: &Value, mapping: &Value) -> Result<(Vec<Message>, String), String> {
    if mapping.is_null() {
        return Ok(Default::default());
    }
    let nodes = mapping.as_object().ok_or("`mapping` is not an object; export the file again")?;
    let mut next = field(conversation, "current_node").and_then(Value::as_str);
    if next.is_none() && nodes.values().any(|node| visible(node).is_some()) {
        return Err("this conversation has no `current_node`, so its branch is unknown; remove it".into());
    }
    let (mut messages, mut models, mut steps) = (Vec::new(), BTreeSet::new(), 0);
    while let Some(id) = next {
        let node = nodes.get(id).ok_or_else(|| format!("node `{id:.60}` is missing from `mapping`; export again"))?;
        steps += 1;
        if steps > nodes.len() {
            return Err("the `parent` links of this conversation run in a circle; remove it".into());
        }
        if let Some(message) = visible(node) {
            let model = node.pointer("/message/metadata/model_slug").and_then(Value::as_str);
            models.extend(model.filter(|_| message.role == Speaker::Counsellor));
            messages.push(message);
        }
        next = field(node, "parent").and_then(Value::as_str);
    }
    messages.reverse();
    if models.is_empty() {
        models.extend(conversation["default_model_slug"].as_str());
    }
    Ok((messages, Vec::from_iter(models).join("+")))
}

fn visible(node: &Value) -> Option<Message> {
    let message = node.get("message")?;
    let is_marked = |mark: &str| message["metadata"][mark] == true;
    let is_hidden = is_marked("is_visually_hidden_from_conversation") || is_marked("is_thinking_preamble_message");
    let is_other_than = |key: &str, usual: &str| message[key].as_str().is_some_and(|own| own != usual);
    let is_for_the_user = !is_other_than("recipient", "all") && !is_other_than("channel", "final");
    let role = match message.pointer("/author/role")?.as_str()? {
        "user" => Speaker::Patient,
        "assistant" => Speaker::Counsellor,
        _ => return None,
    };
    let words = as_drawn(&words(message.pointer("/content/parts")?));
    (!is_hidden && is_for_the_user && !words.is_empty()).then(|| Message::new(role, words))
}

fn as_drawn(text: &str) -> String {
    let drawn = |marker: &Captures| {
        let part = |at| marker.get(at).map_or("", |part| part.as_str());
        let shown = match part(2) {
            "entity" | "product_entity" => {
                serde_json::from_str::<Value>(part(3)).ok().and_then(|list| Some(list[1].as_str()?.to_owned()))
            }
            "url" | "link" | "link_title" => part(3).split('\u{e202}').next().map(String::from),
            _ => None,
        };
        shown.map(|shown| format!("{}{shown}", part(1))).unwrap_or_default()
    };
    MARKER.as_ref().map_or(text.into(), |marker| marker.replace_all(text, drawn)).trim().to_owned()
}
