//! ChatGPT's export, in which edits make each conversation a tree.

use serde_json::Value;

use super::records::{field, words};
use super::speaker;
use crate::record::Message;

/// The branch that the user last saw.
pub(super) fn messages(conversation: &Value, mapping: &Value) -> Result<Vec<Message>, String> {
    let nodes = mapping.as_object().ok_or("`mapping` is not an object; export the file again")?;
    let mut next = field(conversation, "current_node").and_then(Value::as_str);
    if next.is_none() && nodes.values().any(|node| visible(node).is_some()) {
        return Err("this conversation has no `current_node`, so its branch is unknown; remove it".into());
    }
    let (mut messages, mut steps) = (Vec::new(), 0);
    while let Some(id) = next {
        let node = nodes.get(id).ok_or_else(|| format!("node `{id:.60}` is missing from `mapping`; export again"))?;
        steps += 1;
        if steps > nodes.len() {
            return Err("the `parent` links of this conversation run in a circle; remove it".into());
        }
        messages.extend(visible(node));
        next = field(node, "parent").and_then(Value::as_str);
    }
    messages.reverse();
    Ok(messages)
}

fn visible(node: &Value) -> Option<Message> {
    let message = node.get("message")?;
    let hidden = message.pointer("/metadata/is_visually_hidden_from_conversation") == Some(&Value::Bool(true));
    let to_a_tool = message.get("recipient").and_then(Value::as_str).is_some_and(|recipient| recipient != "all");
    let role = speaker(message.pointer("/author/role")?.as_str()?).ok()??;
    let words = words(message.pointer("/content/parts")?);
    (!hidden && !to_a_tool && !words.is_empty()).then(|| Message::new(role, words))
}
