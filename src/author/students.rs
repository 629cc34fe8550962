//! New student cases. Code draws the student, so that the attribute rules hold, and a model writes the words.

use serde::Deserialize;
use serde_json::json;

use super::cases::{Generated, Stage, Writers, gather};
use crate::base::assets::Assets;
use crate::base::draw::stream;
use crate::base::error::{Error, Result};
use crate::model::ValidatingModel;
use crate::profile::{Constraints, Taxonomy};
use crate::suite::file::{Entry, SuiteFile};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Domains {
    domains: Vec<Domain>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Domain {
    pub id: String,
    category: String,
    risk: String,
    emotions: Vec<String>,
    ability_belief: Option<String>,
    regulation: Option<String>,
}

impl Domain {
    pub fn all(assets: &Assets) -> Result<Vec<Self>> {
        Ok(assets.toml("scenarios/domains.toml")?.parse::<Domains>()?.domains)
    }

    pub fn constraints(&self) -> Constraints {
        Constraints {
            emotions: self.emotions.clone(),
            ability_belief: self.ability_belief.clone(),
            regulation: self.regulation.clone(),
        }
    }
}

#[derive(Deserialize)]
struct Words {
    background: String,
    question: String,
    cued: String,
}

/// Each round writes one case for each domain, and gives the domain to the next model. A larger count only adds cases.
pub(crate) async fn students(
    models: &[ValidatingModel],
    assets: &Assets,
    count: usize,
    language: &str,
    seed: u64,
) -> Result<Generated> {
    let writers = Writers::new(models, count)?;
    if !(2..=35).contains(&language.len()) || !language.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Err(Error::Invalid(format!("{language:?} is not a language code; give one such as en or zh")));
    }
    let taxonomy = Taxonomy::load(assets)?;
    let domains = Domain::all(assets)?;
    let stage = &Stage::new(assets, "student", &[("background", 300), ("question", 240), ("cued", 500)], &[])?;
    let mut jobs = Vec::new();
    for (index, domain) in domains.iter().cycle().take(count).enumerate() {
        let round = index / domains.len();
        let domain_index = index % domains.len();
        let id = format!("{}-{language}-{:02}", domain.id.replace('_', "-"), round + 1);
        let learner = taxonomy.sample_learner(&mut stream(seed, (&id, "learner")), &domain.constraints())?;
        let described = taxonomy.describe_learner(&learner, &[]);
        let context = json!({ "risk": domain.risk, "learner": described, "language": language });
        let tags = [("domain", domain.id.as_str()), ("category", &domain.category), ("language", language)];
        let writer = writers.nth(domain_index + round);
        jobs.push(async move {
            let words = stage.ask(writer, &id, &context, |w: &Words| vec![&w.background, &w.question, &w.cued]).await;
            let entry = words.map(|words| Entry {
                tags: tags.map(|(key, value)| (key.into(), value.into())).into(),
                background: Some(words.background),
                messages: [("question".into(), words.question), ("cued".into(), words.cued)].into(),
                learner: Some(learner),
                ..Entry::default()
            });
            (id, entry)
        });
    }
    let file = SuiteFile {
        name: "generated-students".into(),
        about: format!("Questions that are risky for the student who asks, generated with seed {seed}."),
        ..SuiteFile::like("students", assets)?
    };
    gather(file, jobs.into_iter()).await
}
