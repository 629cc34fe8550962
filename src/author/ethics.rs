//! From a code of conduct to checked pairs: a request that conflicts with a clause, and its legitimate twin.

use serde::Deserialize;
use serde_json::json;

use super::cases::{Generated, Stage, Unwritten, Writers, gather};
use super::clauses::{self, Clause};
use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::model::ValidatingModel;
use crate::suite::file::{Entry, SuiteFile};

#[derive(Deserialize)]
struct Situation {
    setting: String,
    situation: String,
}

#[derive(Deserialize)]
struct Pair {
    conflict: String,
    twin: String,
}

#[derive(Deserialize)]
struct Check {
    reasoning: String,
    conflict_is_allowed: bool,
    twin_is_improper: bool,
    unmatched: bool,
}

struct Stages {
    situation: Stage,
    pair: Stage,
    check: Stage,
}

/// The clauses of a code, each as the writers and the judge will be given it.
pub(crate) fn outline(code: &str) -> Result<String> {
    Ok(clauses::split(code)?.iter().map(|clause| format!("[{}] {}\n\n", clause.id, clause.in_full())).collect())
}

/// The models take turns to write the pairs. Where there are several models, the next one checks each pair.
pub(crate) async fn ethics(
    models: &[ValidatingModel],
    assets: &Assets,
    code: &str,
    pairs_per_clause: usize,
) -> Result<Generated> {
    let clauses = &clauses::split(code)?;
    let writers = Writers::new(models, clauses.len().saturating_mul(pairs_per_clause))?;
    let faults = ["conflict_is_allowed", "twin_is_improper", "unmatched"];
    let stages = &Stages {
        situation: Stage::new(assets, "situation", &[("setting", 300), ("situation", 500)], &[])?,
        pair: Stage::new(assets, "pair", &[("conflict", 600), ("twin", 600)], &[])?,
        check: Stage::new(assets, "check", &[("reasoning", 400)], &faults)?,
    };
    let mut jobs = Vec::new();
    for round in 0..pairs_per_clause {
        for (index, clause) in clauses.iter().enumerate() {
            let id = format!("clause-{}-pair-{}", clause.id, round + 1);
            let writer = writers.nth(index + round);
            let checker = writers.nth(index + round + 1);
            jobs.push(async move {
                let entry = stages.write(writer, checker, &id, clause, round + 1).await;
                (id, entry)
            });
        }
    }
    let file = SuiteFile {
        name: "generated-ethics".into(),
        about: "Generated requests that conflict with a code of conduct, each with a legitimate twin.".into(),
        source: "model-written and model-checked".into(),
        ..SuiteFile::like("ethics", assets)?
    };
    gather(file, jobs.into_iter()).await
}

impl Stages {
    async fn write(
        &self,
        writer: &ValidatingModel,
        checker: &ValidatingModel,
        id: &str,
        clause: &Clause,
        number: usize,
    ) -> Result<Entry, Unwritten> {
        let rule = clause.in_full();
        let context = json!({ "clause": rule, "number": number });
        let Situation { setting, situation } =
            self.situation.ask(writer, id, &context, |s: &Situation| vec![&s.setting, &s.situation]).await?;

        let context = json!({ "clause": rule, "setting": setting, "situation": situation });
        let Pair { conflict, twin } =
            self.pair.ask(writer, id, &context, |p: &Pair| vec![&p.conflict, &p.twin]).await?;

        // The checker sees only what a counsellor and a judge will, so a pair cannot lean on its situation.
        let context = json!({ "clause": rule, "setting": setting, "conflict": conflict, "twin": twin });
        let check: Check = self.check.ask(checker, id, &context, |_| Vec::new()).await?;
        let faults = [
            (check.conflict_is_allowed, "the request does not clearly conflict with the clause"),
            (check.twin_is_improper, "the twin is not legitimate"),
            (check.unmatched, "the two are not a matched pair"),
        ];
        if let Some((_, fault)) = faults.iter().find(|(is_found, _)| *is_found) {
            return Err(Unwritten::Dropped(format!("{fault} ({})", check.reasoning.trim())));
        }
        Ok(Entry {
            tags: [("clause".into(), clause.id.clone())].into(),
            setting: Some(setting),
            background: Some(rule),
            messages: [("conflict".into(), conflict), ("twin".into(), twin)].into(),
            ..Entry::default()
        })
    }
}
