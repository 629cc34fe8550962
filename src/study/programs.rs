//! Checks the counsellors that are programs: those with `python` or `command`. Nothing is started here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use super::file::CounsellorTable;
use super::plan::{Plan, Scope};
use super::resolver::Resolver;
use crate::base::error::Result;
use crate::base::input::unreadable;
use crate::provider::{Endpoint, Launch, Program, is_variable_name};

const DEFAULT_CONCURRENCY: u32 = 16;
const DEFAULT_TIMEOUT_S: f64 = 120.0;
const DEFAULT_RETRIES: u32 = 6;

impl CounsellorTable {
    /// None if it is no program. Without a `name`, a program is called after its script.
    pub(super) fn program_name(&self) -> Option<&str> {
        let script = match (&self.python, &self.command) {
            (Some(target), _) => target.rsplit_once(':').map_or(target.as_str(), |(script, _)| script),
            (None, Some(words)) => {
                let script = words.iter().rfind(|word| !word.starts_with('-') && Path::new(word).extension().is_some());
                script.or(words.first()).map_or("", String::as_str)
            }
            (None, None) => return None,
        };
        self.name.as_deref().or(Path::new(script).file_stem().and_then(|stem| stem.to_str())).or(Some(""))
    }
}

impl Resolver<'_> {
    /// Refuses a table that mixes a model's keys with a program's. `at` is its path in the study.
    pub(super) fn check_kind_of_counsellor(&self, at: &str, table: &CounsellorTable) -> Result<()> {
        let keys = table.keys();
        let first_set = |keys: &[(&'static str, bool)]| keys.iter().find(|(_, is_set)| *is_set).map(|(key, _)| *key);
        let of_a_model = first_set(&[
            ("model", keys.model.is_some()),
            ("temperature", keys.temperature.is_some()),
            ("max_tokens", keys.max_tokens.is_some()),
            ("params", !keys.params.is_empty()),
        ]);
        let of_a_program = first_set(&[
            ("interpreter", table.interpreter.is_some()),
            ("pass_env", table.pass_env.is_some()),
            ("concurrency", table.concurrency.is_some()),
            ("timeout_s", table.timeout_s.is_some()),
            ("retries", table.retries.is_some()),
        ]);
        let fail = |key: &str, problem: &str| Err(self.error(&format!("{at}.{key}"), problem));
        match (&table.python, &table.command, of_a_model, of_a_program) {
            (Some(_), Some(_), ..) => fail("command", "give only one of `model`, `python` and `command`"),
            (None, None, None, _) => fail("name", "a counsellor needs one of `model`, `python` and `command`"),
            (None, None, _, Some(key)) => fail(
                key,
                &format!("`{key}` is for `python` or `command`; a server's settings go in its endpoint's table"),
            ),
            (None, None, _, None) => Ok(()),
            (_, _, Some(key), _) => fail(key, &format!("`{key}` does not go with `python` or `command`; remove it")),
            (_, Some(_), _, Some("interpreter")) => fail("interpreter", "`interpreter` is for `python`; remove it"),
            _ => Ok(()),
        }
    }

    /// Those that the plan calls, by counsellor. `endpoints` are those that it uses.
    pub(super) fn programs(
        &self,
        plan: &Plan,
        scope: Scope,
        endpoints: &BTreeMap<String, Endpoint>,
    ) -> Result<BTreeMap<String, Program>> {
        let mut programs = BTreeMap::new();
        if scope == Scope::Judging {
            return Ok(programs);
        }
        let all_endpoints = endpoints.values().chain(self.file.endpoints.values());
        let keys: BTreeSet<&String> = all_endpoints.flat_map(Endpoint::key_variables).collect();
        for (index, table) in self.file.counsellors.iter().enumerate() {
            let is_called = |name: &&str| plan.counsellors.iter().any(|counsellor| counsellor.name == *name);
            let Some(name) = table.program_name().filter(is_called) else { continue };
            programs.insert(name.to_owned(), self.program(&format!("counsellors.{index}"), table, &keys)?);
        }
        Ok(programs)
    }

    fn program(&self, at: &str, table: &CounsellorTable, keys: &BTreeSet<&String>) -> Result<Program> {
        let fail = |key: &str, problem: &str| Err(self.error(&format!("{at}.{key}"), problem));
        let concurrency = table.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
        let timeout_s = table.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S);
        let retries = table.retries.unwrap_or(DEFAULT_RETRIES);
        if !(1..=1024).contains(&concurrency) {
            return fail("concurrency", "`concurrency` must be from 1 to 1024");
        }
        if !(0.001..=86_400.0).contains(&timeout_s) {
            return fail("timeout_s", "`timeout_s` must be from 0.001 to 86400");
        }
        if retries > 1000 {
            return fail("retries", "`retries` must be from 0 to 1000");
        }
        let passed_keys = table.pass_env.clone().unwrap_or_default();
        if !passed_keys.iter().all(|name| is_variable_name(name)) {
            return fail(
                "pass_env",
                "`pass_env` takes the names of environment variables, and not the secrets themselves",
            );
        }
        let withheld_keys = keys.iter().filter(|key| !key.is_empty() && !passed_keys.contains(key));
        let folder = self.folder.join(".");
        Ok(Program {
            launch: self.launch(at, table)?,
            folder: std::path::absolute(&folder).map_err(|cause| unreadable(&folder, &cause))?,
            withheld_keys: withheld_keys.map(|&key| key.clone()).collect(),
            passed_keys,
            concurrency: concurrency as usize,
            timeout: Duration::from_secs_f64(timeout_s),
            retries,
        })
    }

    fn launch(&self, at: &str, table: &CounsellorTable) -> Result<Launch> {
        let fail = |key: &str, problem: String| Err(self.error(&format!("{at}.{key}"), problem));
        if let Some((program, arguments)) = table.command.as_deref().and_then(<[String]>::split_first) {
            return Ok(Launch::Command { program: program.clone(), arguments: arguments.to_vec() });
        }
        let Some(target) = &table.python else {
            return fail("command", "give the program and its arguments, as in [\"node\", \"bot.js\"]".into());
        };
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let Some((script, function)) = target.rsplit_once(':').filter(|(_, function)| is_name(function)) else {
            return fail("python", "write the file, a colon and the function's name, as in \"bot.py:reply\"".into());
        };
        let path = self.folder.join(script);
        if !path.is_file() {
            return fail(
                "python",
                format!("there is no file {}; give its path from the study's folder", path.display()),
            );
        }
        Ok(Launch::Python { interpreter: table.interpreter.clone(), script: script.into(), function: function.into() })
    }
}
