//! Brings an older manifest up to the current version, one step at a time.

use serde_json::{Map, Value, json};

pub(crate) const VERSION: u64 = 2;

/// `version` is the manifest's own, from 1 to `VERSION`.
pub(crate) fn migrate(manifest: &mut Map<String, Value>, version: u64) {
    if version < 2 {
        to_version_2(manifest);
    }
}

/// Version 1 audited no session, kept no addresses, and drew the ids of a product's memory from the seed alone.
fn to_version_2(manifest: &mut Map<String, Value>) {
    let added = [
        ("audit", json!(null)),
        ("inherited_faults", json!([])),
        ("suites", json!([])),
        ("note", json!(null)),
        ("addresses", json!({})),
        ("memory_salts", json!({})),
    ];
    for (key, value) in added {
        manifest.entry(key).or_insert(value);
    }
}
