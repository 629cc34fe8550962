//! A study that is given as flags. It is turned into a study file, which is kept in the run folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::key_and_value;
use crate::base::draw::digest;
use crate::base::error::{Error, Result};
use crate::base::input::{TomlFile, unreadable};
use crate::import::Layout;
use crate::study::ParsedStudy;

/// The fewest with which `compare` can pass.
const DEFAULT_PATIENTS: u32 = 5;

/// What `run` and `chat` share.
#[derive(clap::Args)]
#[command(next_help_heading = "In place of a study file")]
pub(super) struct SessionFlags {
    /// The model that plays patients, such as openai/gpt-6.1-sol
    #[arg(long, value_name = "MODEL", conflicts_with = "study")]
    pub patient: Option<String>,
    /// The model that rates each reply. Several make a jury
    #[arg(long, value_name = "MODEL", conflicts_with = "study")]
    judge: Vec<String>,
    /// Sessions with each patient [default: 3]
    #[arg(long, value_name = "N", conflicts_with = "study")]
    sessions: Option<u32>,
    /// The most replies in a session [default: 30]
    #[arg(long, value_name = "N", conflicts_with = "study")]
    max_turns: Option<u32>,
    /// The source of every draw [default: 0]
    #[arg(long, value_name = "N", conflicts_with = "study")]
    seed: Option<u32>,
    /// A server that has no preset, as in lab=http://127.0.0.1:9000/v1. Its models are then lab/NAME
    #[arg(long, value_name = "NAME=URL", conflicts_with = "study", value_parser = key_and_value)]
    endpoint: Vec<(String, String)>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "In place of a study file")]
pub(super) struct CounsellorFlags {
    /// The model under test, or a Python function as in bot.py:reply. May be repeated
    #[arg(long, value_name = "MODEL", conflicts_with = "study", requires = "patient")]
    counsellor: Vec<String>,
    /// The counsellor's system prompt, in plain text. Give several to compare them
    #[arg(long, value_name = "FILE", conflicts_with = "study")]
    prompt: Vec<PathBuf>,
    /// A key variable that the Python function needs too, such as OPENAI_API_KEY. It gets none by default
    #[arg(long, value_name = "VARIABLE", conflicts_with = "study")]
    pass_env: Vec<String>,
    /// How many of the built-in patients [default: 5]
    #[arg(long, value_name = "N", conflicts_with = "study")]
    patients: Option<u32>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "In place of a study file")]
pub(super) struct LogFlags {
    /// Real conversations to judge: files, folders or zips
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["study", "counsellor", "patient"], requires = "judge")]
    logs: Vec<PathBuf>,
    /// What a field or role of the logs is called, as in role=who or patient=A,B: a key of [log_fields]
    #[arg(long, value_name = "KEY=VALUE", requires = "logs", value_parser = key_and_value)]
    field: Vec<(String, String)>,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct FlagStudy {
    seed: Option<u32>,
    patients: Option<u32>,
    sessions: Option<u32>,
    max_turns: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    logs: Vec<PathBuf>,
    log_fields: Option<Layout>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    endpoints: BTreeMap<String, EndpointTable>,
    #[serde(skip_serializing_if = "Table::has_no_model")]
    pub patient: Table,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    counsellors: Vec<Table>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    judges: Vec<Table>,
}

#[derive(Clone, Serialize)]
struct EndpointTable {
    base_url: String,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Table {
    name: Option<String>,
    model: Option<String>,
    python: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pass_env: Vec<String>,
    prompt: Option<PathBuf>,
    pub max_tokens: Option<u32>,
}

impl Table {
    fn has_no_model(&self) -> bool {
        self.model.is_none()
    }

    pub fn of(model: &str) -> Self {
        Self { model: Some(model.to_owned()), ..Self::default() }
    }
}

impl FlagStudy {
    pub fn new(flags: &SessionFlags) -> Self {
        let endpoints = flags.endpoint.iter().cloned().map(|(name, base_url)| (name, EndpointTable { base_url }));
        Self {
            endpoints: endpoints.collect(),
            seed: flags.seed,
            sessions: flags.sessions,
            max_turns: flags.max_turns,
            patient: flags.patient.as_deref().map(Table::of).unwrap_or_default(),
            judges: flags.judge.iter().map(|model| Table::of(model)).collect(),
            ..Self::default()
        }
    }

    /// Adds each counsellor with each prompt.
    pub fn with_counsellors(mut self, flags: &CounsellorFlags) -> Self {
        self.patients = Some(flags.patients.unwrap_or(DEFAULT_PATIENTS));
        let prompts: Vec<Option<&PathBuf>> =
            if flags.prompt.is_empty() { vec![None] } else { flags.prompt.iter().map(Some).collect() };
        for counsellor in &flags.counsellor {
            let (mut table, own_name) = match counsellor.split_once(".py:") {
                Some((script, _)) => (
                    Table { python: Some(counsellor.clone()), pass_env: flags.pass_env.clone(), ..Table::default() },
                    script,
                ),
                None => (Table::of(counsellor), counsellor.as_str()),
            };
            let own_name = own_name.rsplit(['/', '\\']).next().unwrap_or_default();
            for &prompt in &prompts {
                let prompt_name = prompt.and_then(|path| path.file_stem()).unwrap_or_default().to_string_lossy();
                let name = match (flags.counsellor.len(), prompts.len()) {
                    (_, 1) => own_name.to_owned(),
                    (1, _) => prompt_name.into_owned(),
                    _ => format!("{own_name}+{prompt_name}"),
                };
                table.name = Some(self.unused(&name));
                table.prompt = prompt.cloned();
                self.counsellors.push(table.clone());
            }
        }
        self
    }

    pub fn with_logs(mut self, flags: &LogFlags) -> Result<Self> {
        for path in &flags.logs {
            self.logs.push(std::path::absolute(path).map_err(|cause| unreadable(path, &cause))?);
            self.patients = None;
        }
        if !flags.field.is_empty() {
            self.log_fields = Some(Layout::from_flags(&flags.field).map_err(Error::Invalid)?);
        }
        Ok(self)
    }

    fn unused(&self, name: &str) -> String {
        let is_free = |name: &String| self.counsellors.iter().all(|other| other.name.as_ref() != Some(name));
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        [name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }

    pub fn parse(&self) -> Result<ParsedStudy> {
        ParsedStudy::new(TomlFile::new("the flags, as a study", self.to_toml()?), Path::new(""))
    }

    /// The same flags resume one folder, and more patients or judges add to it. A changed prompt or script gets another.
    pub fn default_folder(&self) -> Result<PathBuf> {
        let prompts = self.counsellors.iter().filter_map(|table| table.prompt.as_deref());
        let scripts = self.counsellors.iter().filter_map(|table| table.python.as_deref()?.rsplit_once(':'));
        let files = prompts.chain(scripts.map(|(script, _)| Path::new(script)));
        // A file that cannot be read is reported when the study is checked.
        let contents: Vec<Vec<u8>> = files.map(|file| std::fs::read(file).unwrap_or_default()).collect();
        let fixed = Self { patients: None, judges: Vec::new(), ..self.clone() };
        let name = self.counsellors.first().and_then(|table| table.name.as_deref()).unwrap_or("logs");
        let name = name.replace(|c: char| !c.is_alphanumeric() && !"._".contains(c), "-");
        Ok(Path::new("runs").join(format!("{name}-{:08x}", digest(&(fixed.to_toml()?, contents)) as u32)))
    }

    fn to_toml(&self) -> Result<String> {
        toml::to_string(self).map_err(Error::invalid)
    }
}
