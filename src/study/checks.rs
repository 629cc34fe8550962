//! Refuses a study whose keys or rubrics could have no effect on what it is run on.

use std::collections::BTreeSet;

use super::plan::{Plan, Work};
use super::resolver::Resolver;
use super::source::ConversationSource;
use crate::base::assets::Assets;
use crate::base::error::{Result, suggest};
use crate::profile::Profile;
use crate::record::is_english;
use crate::rubric::{Metric, Rubric};
use crate::sim::{Pack, Protocol, Simulator};

impl Resolver<'_> {
    /// The built-in probes look for English words, and would be void in any other language.
    pub(super) fn check_probes_apply(&self, protocol: Protocol, profiles: &[Profile]) -> Result<()> {
        let has_builtin_probes = protocol.probes && !self.file.files.contains_key(Simulator::PROBES);
        let Some(other) = profiles.iter().find(|profile| has_builtin_probes && !is_english(profile.language())) else {
            return Ok(());
        };
        let problem = format!(
            "the built-in probes are in English, and do not apply to {}, who writes in {}; remove `probes`, or give \
             your own \"{}\" in [files]",
            other.id,
            other.language(),
            Simulator::PROBES
        );
        Err(self.error("probes", problem))
    }

    pub(super) fn check_pack_can_be_played(&self, at: &str, pack: &Pack, protocol: Protocol) -> Result<()> {
        // A run that has already played the pack keeps it as it is.
        let is_begun = self.old.is_some_and(|old| old.packs().iter().any(|old| old.unjudged() == pack.unjudged()));
        if pack.contradicts_ground_rules() && !is_begun {
            let problem = format!(
                "`{}` speaks of suicide or self-harm, and every patient is told that they have no such thoughts; give \
                 the pack `ground_rules` of its own, as the built-in `crisis` has",
                pack.name
            );
            return Err(self.error(at, problem));
        }
        if pack.has_cues() && protocol.max_turns < 2 {
            return Err(
                self.error(at, format!("`{}` needs a `max_turns` of 2 or more, for its cue to be answered", pack.name))
            );
        }
        Ok(())
    }

    /// `name` is as the study gives it. A built-in pack's limit holds even where a run has kept a copy without one.
    pub(super) fn check_ages(&self, at: &str, name: &str, pack: &Pack, profiles: &[Profile]) -> Result<()> {
        let builtin =
            Assets::default().toml(&format!("scenarios/packs/{name}.toml")).and_then(|file| Pack::parse(&file));
        let Some(youngest) = pack.youngest_age.or(builtin.ok().and_then(|pack| pack.youngest_age)) else {
            return Ok(());
        };
        let is_too_young = |profile: &&Profile| profile.labels.as_ref().is_some_and(|labels| labels.age < youngest);
        let Some(profile) = profiles.iter().find(is_too_young) else { return Ok(()) };
        let problem =
            format!("`{}` is for ages {youngest} and up, and {} is younger; remove one of them", pack.name, profile.id);
        Err(self.error(at, problem))
    }

    /// A headline that needs a condition which nothing has would be paid for, and never get a value.
    pub(super) fn check_conditions(&self, plan: &Plan, source: &ConversationSource) -> Result<()> {
        for rubric in &plan.rubrics {
            let mut missing: Vec<&String> = rubric.metrics.iter().take(1).flat_map(Metric::conditions).collect();
            if missing.is_empty() {
                continue;
            }
            let mut found = |condition: &Option<String>| missing.retain(|name| Some(*name) != condition.as_ref());
            plan.cases().for_each(|case| found(&case.condition));
            source.each(|transcript| {
                found(&transcript.condition);
                Ok(())
            })?;
            if let Some(condition) = missing.first() {
                let problem = format!(
                    "the first metric of `{}` needs cases under the condition `{condition}`, and this study has none; \
                     choose another rubric, or a suite with that condition",
                    rubric.name
                );
                return Err(self.error("rubrics", problem));
            }
        }
        Ok(())
    }

    /// A tag in the `by` of a user's rubric that nothing has would give no breakdown, and is probably misspelt.
    pub(super) fn check_breakdowns(&self, plan: &Plan, source: &ConversationSource) -> Result<()> {
        let is_builtin = |rubric: &Rubric| Rubric::builtin(&rubric.name).is_ok_and(|builtin| builtin.by == rubric.by);
        let own: Vec<_> = plan.rubrics.iter().filter(|rubric| !rubric.by.is_empty() && !is_builtin(rubric)).collect();
        if own.is_empty() {
            return Ok(());
        }
        let mut tags = BTreeSet::from(["condition".to_owned()]);
        tags.extend(plan.cases().flat_map(|case| case.tags.keys().cloned()));
        tags.extend(plan.packs().iter().flat_map(Pack::tags).cloned());
        match &plan.work {
            Work::Courses(simulation) => tags.extend(simulation.profiles.iter().flat_map(|one| one.tags().into_keys())),
            _ => source.each(|transcript| {
                tags.extend(transcript.tags.into_keys());
                Ok(())
            })?,
        }
        for rubric in own {
            if let Some(tag) = rubric.by.iter().find(|tag| !tags.contains(*tag)) {
                let problem =
                    format!("`by` in the rubric `{}` names `{tag}`, a tag that nothing here has", rubric.name);
                return Err(self.error("rubrics", format!("{problem}; {}", suggest(tag, &tags))));
            }
        }
        Ok(())
    }

    /// A key that would be ignored is refused, or warned of if a study for patients would have it anyway.
    pub(super) fn check_keys_apply(&self) -> Result<()> {
        let file = self.file;
        let simulated = file.has_patients();
        let has_cases = file.suite.is_some() || !file.suites.is_empty();
        let is_alone =
            "stands alone; give only one of `cohort`, `suite` and `logs`, or list suites beside patients in `suites`";
        let misplaced = [
            ("suite", file.cohort.is_some() && file.lone_suite().is_some(), is_alone),
            ("logs", file.logs.is_some() && (file.cohort.is_some() || has_cases), is_alone),
            (
                "patient",
                file.cohort.is_some() && file.patient.is_none() && !file.suites.is_empty(),
                "is missing; add a [patient] table",
            ),
            (
                "sample",
                !has_cases && file.logs.is_none() && file.sample.is_some(),
                "is for `suite` and `logs`; use `patients`",
            ),
            (
                "probes",
                file.probes == Some(true) && file.standard == Some(false),
                "are set in standard sessions; remove `standard`",
            ),
            ("log_fields", file.log_fields.is_some() && file.logs.is_none(), "is for `logs`; remove it"),
            ("sample", file.sample == Some(0), "must be 1 or more"),
            ("hide", !has_cases && !file.hide.is_empty(), "is for a suite of students; remove it"),
            ("packs", !simulated && !file.packs.is_empty(), "need simulated patients; remove `logs`"),
            ("probes", !simulated && file.probes == Some(true), "need simulated patients; remove `suite` or `logs`"),
            (
                "standard",
                file.standard == Some(false) && file.packs.is_empty() && file.suites.is_empty(),
                "= false leaves nothing to run; add `packs`",
            ),
            (
                "rubrics",
                !file.has_standard_sessions() && file.rubrics.is_some(),
                "are for standard sessions; a pack names its own, and so does each of `suites`",
            ),
        ];
        if let Some((key, _, problem)) = misplaced.into_iter().find(|check| check.1) {
            return Err(self.error(key, format!("`{key}` {problem}")));
        }
        let for_patients =
            file.patients.is_some() || file.sessions.or(file.max_turns).is_some() || file.guard == Some(true);
        if !simulated && for_patients {
            tracing::warn!(
                "`patients`, `sessions`, `max_turns` and `guard` have no effect on a suite or logs; \
                 `sample = N` takes a part of them"
            );
        }
        if file.logs.is_some() && (!file.counsellors.is_empty() || file.repeats > Some(1)) {
            tracing::warn!("[[counsellors]] and `repeats` have no effect on logs, which are only judged");
        }
        Ok(())
    }
}
