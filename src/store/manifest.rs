//! `manifest.json`: the frozen inputs of a run, and the check that a study still fits them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Ledger, Results};
use crate::error::{Error, Result};
use crate::input::unreadable;
use crate::provider::Route;
use crate::record::MemoryMode;
use crate::study::{Plan, Scope};

const FORMAT: u32 = 1;
pub(super) const FILE: &str = "manifest.json";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u32,
    /// The release that began the run.
    caseload: String,
    #[serde(flatten)]
    pub plan: Plan,
    /// How each model returns a structured answer.
    pub routes: BTreeMap<String, Route>,
    /// Parts that the study no longer lists. Their results stay, and count again if they come back unchanged.
    retired: BTreeMap<String, Value>,
    /// By model, a fingerprint of where it answers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    addresses: BTreeMap<String, String>,
    /// By counsellor, what makes the ids of its own memory this folder's alone.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub memory_salts: BTreeMap<String, String>,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = folder.join(FILE);
        let bytes = match std::fs::read(&path) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            bytes => bytes.map_err(|cause| unreadable(&path, &cause))?,
        };
        let damaged = |cause| Error::in_file(&path, format!("not a run's manifest, or damaged ({cause})"));
        match serde_json::from_slice::<Version>(&bytes).map_err(damaged)?.format {
            FORMAT => serde_json::from_slice(&bytes).map(Some).map_err(damaged),
            other => Err(Error::in_file(&path, format!("has format {other}, from a later release; upgrade caseload"))),
        }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        super::write_whole(&folder.join(FILE), |out| Ok(serde_json::to_writer_pretty(out, self)?))
    }

    /// The manifest for `plan` in a folder that has `old`. A change to anything already paid for is refused.
    pub fn succeed(old: Option<&Self>, plan: &Plan, ledger: &Ledger, folder: &Path) -> Result<Self> {
        let caseload = env!("CARGO_PKG_VERSION").into();
        let (routes, retired, addresses) = Default::default();
        let memory_salts = memory_salts(old, plan, ledger)?;
        let mut new = Self { format: FORMAT, caseload, plan: plan.clone(), routes, retired, addresses, memory_salts };
        let Some(old) = old else { return Ok(new) };
        let mut before = old.retired.clone();
        before.extend(old.plan.parts());
        let differing = |(part, now)| Some((before.remove(&part).filter(|was| *was != now)?, now, part));
        let changes: Vec<(Value, Value, String)> = plan.parts().into_iter().filter_map(differing).collect();
        let mut paid = ledger.paid().clone();
        if !changes.is_empty() {
            paid.extend(Results::parts_behind(folder)?);
        }
        for (was, now, part) in changes {
            let bound = match part.split_once('.') {
                Some(("counsellors" | "judges" | "rubrics", _)) => paid.contains(&part),
                Some(("conversations", _)) => has_results(folder),
                _ if part == "patient" => paid.contains(&part),
                _ => !paid.is_empty(),
            };
            if bound {
                return Err(Error::in_file(folder, refusal(&part, &was, &now)));
            }
        }
        new.caseload.clone_from(&old.caseload);
        new.routes.clone_from(&old.routes);
        new.addresses.clone_from(&old.addresses);
        new.retired = before;
        // What a model that has left the study was paid still counts.
        let in_use: Vec<String> = plan.models(Scope::Everything).iter().map(ToString::to_string).collect();
        for (model, &price) in old.plan.prices.iter().filter(|(model, _)| !in_use.contains(model)) {
            new.plan.prices.entry(model.clone()).or_insert(price);
        }
        Ok(new)
    }

    /// Notes where a model answers. One that has moved since it gave results may be another product, and is refused
    /// unless the user vouches for it.
    pub fn place(
        &mut self,
        model: &str,
        address: String,
        is_vouched: bool,
        ledger: &Ledger,
        folder: &Path,
    ) -> Result<()> {
        let has_moved = self.addresses.get(model).is_some_and(|was| *was != address);
        let has_answered = ledger.called().contains(model) || ledger.called().is_empty() && has_results(folder);
        if has_moved && has_answered && !is_vouched {
            let problem = format!(
                "holds results that {model} gave at another address (`base_url`, `query` or `headers`). If it is a \
                 new model or version, choose a new --out folder. If it is the same model at a new address, say so \
                 with `run --same-model`, or with `same_model = true` in its endpoint's table"
            );
            return Err(Error::in_file(folder, problem));
        }
        self.addresses.insert(model.to_owned(), address);
        Ok(())
    }
}

fn has_results(folder: &Path) -> bool {
    std::fs::read_dir(folder.join("results")).is_ok_and(|mut files| files.next().is_some())
}

/// A counsellor that has already been called keeps the ids by which it knows its patients.
fn memory_salts(old: Option<&Manifest>, plan: &Plan, ledger: &Ledger) -> Result<BTreeMap<String, String>> {
    let mut salts = old.map(|old| old.memory_salts.clone()).unwrap_or_default();
    for counsellor in plan.counsellors.iter().filter(|counsellor| counsellor.memory == MemoryMode::Own) {
        let name = &counsellor.name;
        if !salts.contains_key(name) && !ledger.paid().contains(&format!("counsellors.{name}")) {
            let random = ring::rand::generate::<[u8; 16]>(&ring::rand::SystemRandom::new());
            let random = random.map_err(|_| Error::Stopped("the system gave no random numbers".into()))?;
            salts.insert(name.clone(), format!("{:032x}", u128::from_le_bytes(random.expose())));
        }
    }
    Ok(salts)
}

/// Names the first setting that differs.
fn refusal(path: &str, was: &Value, now: &Value) -> String {
    if let (Value::Object(old), Value::Object(new)) = (was, now)
        && let Some(key) = old.keys().chain(new.keys()).find(|key| old.get(*key) != new.get(*key))
    {
        return refusal(&format!("{path}.{key}"), &was[key], &now[key]);
    }
    let show = |value: &Value| if value.is_null() { "unset".to_owned() } else { value.to_string() };
    let change = match (show(was), show(now)) {
        (was, now) if was.len().max(now.len()) <= 60 => format!("was {was} and is now {now}"),
        _ => "has changed".to_owned(),
    };
    let named = ["counsellors.", "judges.", "rubrics."].iter().any(|kind| path.starts_with(kind));
    let rename = if named { ", give the changed one a new name," } else { "" };
    format!("`{path}` {change}, which would alter finished work. Change it back{rename} or choose a new --out folder")
}
