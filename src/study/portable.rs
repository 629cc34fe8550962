//! The study as a run folder keeps it: with copies of its inputs, and without what may be secret.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use toml::{Table, Value};

use super::plan::{ModelPlan, Plan};
use super::resolve::ParsedStudy;
use crate::base::draw::digest;
use crate::base::error::{Error, Result};
use crate::base::input::{self, TomlFile};
use crate::profile::cohort_paths;
use crate::provider::Endpoint;
use crate::rubric::Rubric;

const FILE: &str = "study.toml";
pub(crate) const KEPT_INPUTS: &str = "study-inputs";
const HEADER: &str = "# This folder's study, as caseload keeps it. Run it with: caseload run THIS_FILE\n# Unless you edit it, each run rewrites it: ";
const OF_A_PROGRAM: [&str; 7] = ["python", "command", "interpreter", "pass_env", "concurrency", "timeout_s", "retries"];

/// By their paths in the run folder.
pub(crate) type KeptFiles = BTreeMap<PathBuf, String>;

struct Copier<'a> {
    from: &'a Path,
    files: KeptFiles,
}

impl ParsedStudy {
    /// Nothing, if the folder's `study.toml` is somebody's own work. Logs and a product's code are never copied.
    pub fn files_to_keep(&self, plan: &Plan, folder: &Path) -> Result<KeptFiles> {
        let place = folder.join(FILE);
        let is_this_one = self.path.as_ref().is_some_and(|own| own.canonicalize().ok() == place.canonicalize().ok());
        let is_users_own = place.exists() && !input::read(&place).is_ok_and(|text| is_as_it_was_kept(&text));
        if is_this_one || is_users_own {
            return Ok(KeptFiles::new());
        }
        let mut study: Table = self.toml.parse()?;
        let mut copier = Copier { from: &self.folder, files: KeptFiles::new() };
        for (key, value) in &mut study {
            match key.as_str() {
                "cohort" => copier.cohort(value)?,
                "suite" | "suites" | "rubrics" | "packs" => texts(value)
                    .into_iter()
                    .filter(|name| name.contains(['.', '/', '\\']))
                    .try_for_each(|path| copier.file(path))?,
                "files" => texts(value).into_iter().try_for_each(|path| copier.file(path))?,
                "counsellors" | "judges" => tables(value)
                    .filter_map(|table| table.get_mut("prompt"))
                    .flat_map(texts)
                    .try_for_each(|path| copier.file(path))?,
                "logs" => texts(value).into_iter().for_each(|path| copier.point_at(path)),
                "gate" => {
                    value.get_mut("baseline_run").into_iter().flat_map(texts).for_each(|path| copier.point_at(path))
                }
                "endpoints" => tables(value).for_each(Endpoint::withhold_secrets),
                _ => {}
            }
        }
        for (table, counsellor) in study.get_mut("counsellors").into_iter().flat_map(tables).zip(&plan.counsellors) {
            if self.path.is_none() {
                // Flags leave no other study from which a function could be run again.
                table.get_mut("python").into_iter().flat_map(texts).for_each(|target| copier.point_at(target));
            } else if counsellor.model.endpoint == ModelPlan::CUSTOM {
                table.retain(|key, _| !OF_A_PROGRAM.contains(&key));
                table.extend([
                    ("name".into(), counsellor.name.clone().into()),
                    ("model".into(), counsellor.model.to_string().into()),
                ]);
            }
        }
        let body = toml::to_string(&study).map_err(Error::invalid)?;
        copier.files.insert(FILE.into(), with_header(&body));
        Ok(copier.files)
    }
}

fn file_name(path: &Path) -> PathBuf {
    path.file_name().unwrap_or_default().into()
}

fn with_header(body: &str) -> String {
    format!("{HEADER}{:08x}\n\n{body}", digest(&body) as u32)
}

fn is_as_it_was_kept(text: &str) -> bool {
    text.split_once("\n\n").is_some_and(|(_, body)| with_header(body) == text)
}

/// The value if it is text, or the texts in a list or a table.
fn texts(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(texts).collect(),
        Value::Table(table) => table.iter_mut().flat_map(|(_, value)| texts(value)).collect(),
        _ => Vec::new(),
    }
}

fn tables(value: &mut Value) -> impl Iterator<Item = &mut Table> {
    let inner: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Table(table) => table.iter_mut().map(|(_, value)| value).collect(),
        _ => Vec::new(),
    };
    inner.into_iter().filter_map(Value::as_table_mut)
}

impl Copier<'_> {
    /// Puts one input's files in a folder that is named after their content, and returns that folder.
    fn keep(&mut self, files: KeptFiles) -> String {
        let folder = format!("{KEPT_INPUTS}/{:012x}", digest(&Vec::from_iter(&files)) as u64 >> 16);
        self.files.extend(files.into_iter().map(|(name, text)| (Path::new(&folder).join(name), text)));
        folder
    }

    /// A rubric brings its calibration pairs, if they lie beside or below it.
    fn file(&mut self, path: &mut String) -> Result<()> {
        let source = self.from.join(&*path);
        let name = file_name(&source);
        let mut files = KeptFiles::from([(name.clone(), input::read(&source)?)]);
        let pairs = TomlFile::read(&source).and_then(|file| Rubric::calibration_file(&file)).ok().flatten();
        let is_below =
            |path: &PathBuf| path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if let Some(pairs) = pairs.filter(is_below) {
            files.extend(input::read(&source.with_file_name(&pairs)).map(|text| (pairs, text)));
        }
        *path = format!("{}/{}", self.keep(files), name.display());
        Ok(())
    }

    fn cohort(&mut self, value: &mut Value) -> Result<()> {
        let source = self.from.join(value.as_str().unwrap_or_default());
        let read = |profile: &PathBuf| Ok((file_name(profile), input::read(profile)?));
        let folder = self.keep(cohort_paths(&source)?.iter().map(read).collect::<Result<_>>()?);
        let kept = if source.is_file() { format!("{folder}/{}", file_name(&source).display()) } else { folder };
        *value = kept.into();
        Ok(())
    }

    fn point_at(&self, path: &mut String) {
        if let Ok(absolute) = std::path::absolute(self.from.join(&*path)) {
            *path = absolute.display().to_string();
        }
    }
}
