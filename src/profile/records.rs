//! JSON Lines files of one person a record.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::Problem;
use crate::base::error::{Error, Result};
use crate::base::input;

/// Reads every record as an `R`, which `build` turns into an id and a checked item. `kind` names one in messages.
pub(crate) fn read_all<R: DeserializeOwned, T>(
    path: &Path,
    kind: &str,
    build: impl Fn(R) -> Result<(String, T), Problem>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let mut line_of_id = BTreeMap::new();
    input::json_records(&input::Input::on_disk(path), |place, record| {
        if record.get("member_narrative").is_some() {
            return Err(place.error(
                "this is MindEval 1's format, which has no situation or style; have a model write whole profiles from it \
                 with `caseload profiles write STUDY --personas FILE`",
            ));
        }
        let record = R::deserialize(record).map_err(|cause| place.error(format!("not {kind}: {cause}")))?;
        let (id, item) = build(record).map_err(|wrong| place.error(format!("{}: {}", wrong.path, wrong.message)))?;
        // Ids become file names, and some file systems ignore letter case.
        if let Some(line) = line_of_id.insert(id.to_lowercase(), place.line) {
            return Err(place.error(format!("the id `{id}` is also on line {line}; give each record its own")));
        }
        items.push(item);
        Ok(())
    })?;
    if items.is_empty() {
        return Err(Error::in_file(path, format!("has no records; each line should be {kind}")));
    }
    Ok(items)
}
