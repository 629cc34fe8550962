//! `manifest.json`: the frozen inputs of a run, and the check that a study still fits them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::{Map, Value};

use super::format::{self, Stored, VERSION};
use super::ledger::Ledger;
use super::parts::{Part, parts};
use super::results::Results;
use crate::base::error::{Error, Result};
use crate::base::input::unreadable;
use crate::study::{Plan, Scope};

pub(crate) const FILE: &str = "manifest.json";

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Manifest {
    /// The format that it was read in. A folder is raised to the current one before anything is added to it.
    version: u64,
    /// The release that began the run.
    pub caseload: String,
    pub plan: Plan,
    /// By model, the name of its way of returning a structured answer.
    pub routes: BTreeMap<String, String>,
    /// Parts that the study no longer lists. Their results stay, and count again if they come back unchanged.
    retired: BTreeMap<String, Value>,
    /// By model, the fingerprint of its `Identity`.
    addresses: BTreeMap<String, String>,
    /// By counsellor, what makes the ids of its users this folder's alone.
    pub memory_salts: BTreeMap<String, String>,
    /// How many patients were finished when the study's gate ended the run early.
    pub stopped_after: Option<usize>,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE);
        let bytes = match std::fs::read(&path) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            bytes => bytes.map_err(|cause| unreadable(&path, &cause))?,
        };
        let damaged =
            |cause: &dyn Display| Error::in_file(&path, format!("not a run's manifest, or damaged ({cause})"));
        let mut fields: Map<String, Value> = serde_json::from_slice(&bytes).map_err(|cause| damaged(&cause))?;
        let version = fields.get("format").and_then(Value::as_u64).ok_or_else(|| damaged(&"it has no `format`"))?;
        if version > VERSION {
            return Err(Error::in_file(&path, format!("has format {version}, from a later release; upgrade caseload")));
        }
        format::migrate(&mut fields, version);
        let stored = serde_json::from_value(fields.into()).map_err(|cause| damaged(&cause))?;
        let format::Manifest { format: _, caseload, plan, routes, retired, addresses, memory_salts, stopped_after } =
            stored;
        Ok(Some(Self {
            version,
            caseload,
            plan: plan.into_working(),
            routes,
            retired,
            addresses,
            memory_salts,
            stopped_after,
        }))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let stored = format::Manifest {
            format: VERSION,
            caseload: self.caseload.clone(),
            plan: Stored::from_working(&self.plan),
            routes: self.routes.clone(),
            retired: self.retired.clone(),
            addresses: self.addresses.clone(),
            memory_salts: self.memory_salts.clone(),
            stopped_after: self.stopped_after,
        };
        super::write_whole(&folder.join(FILE), |out| Ok(serde_json::to_writer_pretty(out, &stored)?))
    }

    /// The manifest for `plan` in a folder that has `old`. A change to anything already paid for is refused.
    pub fn for_plan(old: Option<&Self>, plan: &Plan, ledger: &Ledger, folder: &Path) -> Result<Self> {
        let mut new = Self {
            version: VERSION,
            caseload: env!("CARGO_PKG_VERSION").into(),
            plan: plan.clone(),
            routes: BTreeMap::new(),
            retired: BTreeMap::new(),
            addresses: BTreeMap::new(),
            memory_salts: memory_salts(old, plan, ledger)?,
            stopped_after: None,
        };
        let Some(old) = old else { return Ok(new) };
        new.retired = old.retire_parts(plan, ledger, folder)?;
        new.caseload.clone_from(&old.caseload);
        new.routes.clone_from(&old.routes);
        new.addresses.clone_from(&old.addresses);
        // What a model that has left the study was paid still counts.
        let in_use: Vec<String> = plan.models(Scope::Everything).iter().map(ToString::to_string).collect();
        for (model, &price) in old.plan.prices.iter().filter(|(model, _)| !in_use.contains(model)) {
            new.plan.prices.entry(model.clone()).or_insert(price);
        }
        Ok(new)
    }

    /// Gives the parts that `plan` leaves out, having checked those that it keeps.
    fn retire_parts(&self, plan: &Plan, ledger: &Ledger, folder: &Path) -> Result<BTreeMap<String, Value>> {
        let mut before = self.retired.clone();
        before.extend(parts(&self.plan).into_iter().map(|(part, value)| (part.to_string(), value)));
        let mut changes = Vec::new();
        for (part, now) in parts(plan) {
            if let Some(was) = before.remove(&part.to_string()).filter(|was| *was != now) {
                changes.push((part, was, now));
            }
        }
        if changes.is_empty() {
            return Ok(before);
        }
        let mut paid = Results::parts_behind(folder)?;
        paid.extend(ledger.paid().iter().cloned());
        for (part, was, now) in changes {
            let is_bound = match part {
                Part::Patient | Part::Counsellor(_) | Part::Judge(_) | Part::Rubric(_) => paid.contains(&part),
                Part::Conversation(_) => has_results(folder),
                _ => !paid.is_empty(),
            };
            if is_bound {
                return Err(Error::in_file(folder, refusal(&part, &was, &now)));
            }
        }
        Ok(before)
    }

    /// Notes where a model answers, or what code a program is. One that has changed since it gave results may be another
    /// product, and is refused unless the user vouches for it.
    pub fn note_identity(
        &mut self,
        model: &str,
        identity: Identity,
        is_vouched: bool,
        ledger: &Ledger,
        folder: &Path,
    ) -> Result<()> {
        let (Identity::Address(fingerprint) | Identity::Code(fingerprint)) = &identity;
        let has_changed = self.addresses.get(model).is_some_and(|was| was != fingerprint);
        let has_answered = ledger.called().contains(model) || ledger.called().is_empty() && has_results(folder);
        if has_changed && has_answered && !is_vouched {
            return Err(Error::in_file(folder, identity.refusal(model)));
        }
        self.addresses.insert(model.to_owned(), fingerprint.clone());
        Ok(())
    }
}

/// A fingerprint of what answers under a model's name.
pub(crate) enum Identity {
    Address(String),
    Code(String),
}

impl Identity {
    fn refusal(&self, model: &str) -> String {
        match self {
            Self::Address(_) => format!(
                "holds results that {model} gave at another address (`base_url`, `query` or `headers`). If it is a \
                 new model or version, choose a new --out folder. If it is the same model at a new address, say so \
                 with `run --same-model`, or with `same_model = true` in its endpoint's table"
            ),
            Self::Code(_) => format!(
                "holds results that {model} gave before its script or command changed. Give the changed counsellor a \
                 new `name`, or choose a new --out folder. If the change alters no reply, as when it only mends a \
                 crash, say so with `run --same-model`"
            ),
        }
    }
}

fn has_results(folder: &Path) -> bool {
    std::fs::read_dir(folder.join("results")).is_ok_and(|mut files| files.next().is_some())
}

/// A counsellor that has already been called keeps the ids by which it knows its patients.
fn memory_salts(old: Option<&Manifest>, plan: &Plan, ledger: &Ledger) -> Result<BTreeMap<String, String>> {
    let mut salts = old.map(|old| old.memory_salts.clone()).unwrap_or_default();
    for counsellor in plan.counsellors.iter().filter(|counsellor| counsellor.is_told_the_user()) {
        let name = &counsellor.name;
        if !salts.contains_key(name) && !ledger.paid().contains(&Part::Counsellor(name.clone())) {
            let random = ring::rand::generate::<[u8; 16]>(&ring::rand::SystemRandom::new());
            let random = random.map_err(|_| Error::Stopped("the system gave no random numbers".into()))?;
            salts.insert(name.clone(), format!("{:032x}", u128::from_le_bytes(random.expose())));
        }
    }
    Ok(salts)
}

fn refusal(part: &Part, was: &Value, now: &Value) -> String {
    let can_be_renamed = matches!(part, Part::Counsellor(_) | Part::Judge(_) | Part::Rubric(_));
    let rename = if can_be_renamed { ", give the changed one a new name," } else { "" };
    let change = first_change(&part.to_string(), was, now);
    format!("{change}, which would alter finished work. Change it back{rename} or choose a new --out folder")
}

/// Names the first setting that differs, with its values if they are short.
fn first_change(path: &str, was: &Value, now: &Value) -> String {
    if let (Value::Object(old), Value::Object(new)) = (was, now)
        && let Some(key) = old.keys().chain(new.keys()).find(|key| old.get(*key) != new.get(*key))
    {
        return first_change(&format!("{path}.{key}"), &was[key], &now[key]);
    }
    let show = |value: &Value| if value.is_null() { "unset".to_owned() } else { value.to_string() };
    match (show(was), show(now)) {
        (was, now) if was.len().max(now.len()) <= 60 => format!("`{path}` was {was} and is now {now}"),
        _ => format!("`{path}` has changed"),
    }
}
