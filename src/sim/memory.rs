//! The log that carries a course from session to session. A model proposes changes, and this code applies them.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use crate::base::text::squeezed;
use crate::model::{Hint, OutputSchema, object};
use crate::record::MemoryEntry;

pub(super) const CAPACITY: usize = 30;
const MOST_ADDED: usize = 12;

#[derive(Debug, Clone, Default, Deserialize)]
pub(super) struct Changes {
    add: Vec<Addition>,
    close: Vec<Closing>,
    drop: Vec<u32>,
}

#[derive(Debug, Clone, Deserialize)]
struct Addition {
    text: String,
    open: bool,
}

#[derive(Debug, Clone, Deserialize)]
struct Closing {
    id: u32,
    text: String,
}

/// The form of the changes to `log`, after a session of `messages` messages.
pub(super) fn schema(log: &[MemoryEntry], messages: usize, stem: &str) -> Arc<OutputSchema> {
    let text = json!({ "type": "string", "minLength": 1, "maxLength": 200 });
    let list = |most: usize, items| json!({ "type": "array", "maxItems": most, "items": items });
    let open = log.iter().filter(|entry| entry.open).count();
    let addition = object(json!({ "text": text, "open": { "type": "boolean" } }));
    let closing = object(json!({ "id": { "type": "integer" }, "text": text }));
    let mut schema = object(json!({
        "add": list(MOST_ADDED.min(messages + 1), addition),
        "close": list(open, closing),
        "drop": list(log.len(), json!({ "type": "integer" })),
    }));
    // A first conversation always holds something to note.
    schema["properties"]["add"]["minItems"] = usize::from(log.is_empty()).into();
    let hint = Hint::StartsWith { pointer: "/properties/add/items/properties/text", words: stem.to_owned() };
    OutputSchema::new("update_memory", "", schema).with_hints([hint]).into()
}

/// The log after `session`. A closing adds its outcome to the entry; nothing else alters old text.
/// A change that names no entry has nothing to act on, and is passed over.
pub(super) fn apply(log: &[MemoryEntry], changes: Changes, session: u32) -> Vec<MemoryEntry> {
    let mut id = log.iter().map(|entry| entry.id).max().unwrap_or(0);
    let mut log = log.to_vec();
    for closing in changes.close {
        if let Some(entry) = log.iter_mut().find(|entry| entry.id == closing.id && entry.open) {
            entry.open = false;
            entry.text = squeezed(&format!("{} {}", entry.text, closing.text));
        }
    }
    log.retain(|entry| !changes.drop.contains(&entry.id));
    for Addition { text, open } in changes.add {
        let text = squeezed(&text);
        if !text.is_empty() && log.iter().all(|entry| entry.text != text) {
            id += 1;
            log.push(MemoryEntry { id, session, text, open });
        }
        if log.len() > CAPACITY {
            // The oldest closed entry makes room, or the oldest of all if every one is open.
            let oldest_closed = log.iter().position(|entry| !entry.open);
            log.remove(oldest_closed.unwrap_or(0));
        }
    }
    log
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn changes() -> impl Strategy<Value = Changes> {
        let add = vec(("[a-z]{6}", any::<bool>()).prop_map(|(text, open)| Addition { text, open }), 0..40);
        let close = vec((0..60u32, "[A-Z]{4}").prop_map(|(id, text)| Closing { id, text }), 0..5);
        (add, close, vec(0..60u32, 0..5)).prop_map(|(add, close, drop)| Changes { add, close, drop })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_cap_holds_old_text_stays_and_open_entries_go_last(rounds in vec(changes(), 1..6)) {
            let mut log = Vec::new();
            for (session, changes) in (1..).zip(rounds) {
                let next = apply(&log, changes.clone(), session);
                prop_assert!(next.len() <= CAPACITY);
                prop_assert!(next.windows(2).all(|pair| pair[0].id < pair[1].id));
                for old in &log {
                    let closed = changes.close.iter().any(|closing| closing.id == old.id);
                    match next.iter().find(|entry| entry.id == old.id) {
                        Some(kept) if closed => prop_assert!(!kept.open && kept.text.starts_with(&old.text)),
                        Some(kept) => prop_assert_eq!(kept, old),
                        None if changes.drop.contains(&old.id) => {}
                        None if old.open && !closed => prop_assert!(next.iter().all(|entry| entry.open)),
                        None => prop_assert_eq!(next.len(), CAPACITY),
                    }
                }
                log = next;
            }
        }
    }
}
