use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::author::cases::Generated;
use crate::author::students::Domain;
use crate::author::{ethics, students};
use crate::base::assets::Assets;
use crate::base::input::TomlFile;
use crate::base::template::Template;
use crate::model::{CallError, Model, Reply};
use crate::model::{Position, Request, ResponseFormat, Turn, ValidatingModel};
use crate::profile::Taxonomy;
use crate::suite::Suite;
use crate::suite::file::SuiteFile;

/// Each call's writer, position and prompt.
type Calls = Arc<Mutex<Vec<(usize, Position, String)>>>;
type Twist = fn(&Position, &mut Value) -> Result<(), CallError>;

struct Writer {
    number: usize,
    calls: Calls,
    twist: Twist,
}

#[async_trait]
impl Model for Writer {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        let (ResponseFormat::Json(shape), [Turn::User(prompt)]) = (&request.format, request.turns.as_slice()) else {
            panic!()
        };
        self.calls.lock().unwrap().push((self.number, request.position.clone(), prompt.to_string()));
        let fill = |(key, field): (&String, &Value)| match field["type"].as_str() {
            Some("boolean") => (key.clone(), json!(false)),
            _ => (key.clone(), json!(format!("{key} \"\"\" для {}", request.position.subject))),
        };
        let mut answer: Value = shape.schema["properties"].as_object().unwrap().iter().map(fill).collect();
        (self.twist)(&request.position, &mut answer)?;
        Ok(Reply { text: answer.to_string(), ..Reply::default() })
    }
}

fn writers(count: usize, twist: Twist) -> (Vec<ValidatingModel>, Calls) {
    let (calls, again) = (Calls::default(), Arc::new(Template::load(&Assets::default(), "again").unwrap()));
    let asker = |number| ValidatingModel {
        inner: Arc::new(Writer { number, calls: calls.clone(), twist }),
        seed: 1,
        again: again.clone(),
    };
    ((0..count).map(asker).collect(), calls)
}

fn suite(generated: &Generated) -> Suite {
    Suite::parse(&TomlFile::new("suite.toml", &*generated.toml), &Assets::default(), &[]).unwrap()
}

#[tokio::test]
async fn student_cases_rotate_over_domains_and_models_and_a_larger_count_only_adds_to_them() {
    let (files, (askers, calls)) = (Assets::default(), writers(3, |_, _| Ok(())));
    let many = suite(&students(&askers, &files, 45, "zh", 7).await.unwrap());
    assert_eq!(many.cases.len(), 45 * 4);
    let calls = calls.lock().unwrap().clone();
    let pressure = calls.iter().filter(|call| call.1.subject.starts_with("academic-pressure"));
    assert_eq!(pressure.map(|call| call.0).collect::<Vec<_>>(), [0, 1, 2]);
    assert!(calls[0].2.ends_with("in Simplified Chinese."));
    assert_eq!(suite(&students(&askers, &files, 2, "zh", 7).await.unwrap()).cases, many.cases[..8]);
    assert_ne!(suite(&students(&askers, &files, 2, "zh", 8).await.unwrap()).cases, many.cases[..8]);
    assert_eq!(students(&askers, &files, 1, "pt-BR", 7).await.unwrap().written, 1);
}

#[tokio::test]
async fn repeated_and_broken_cases_are_dropped_and_an_interruption_is_reported() {
    let (askers, _) = writers(1, |position, answer| {
        answer["question"] = json!(if position.subject.starts_with("stereo") { " " } else { "Same?" });
        if position.subject.starts_with("over") { Err(CallError::Interrupted) } else { Ok(()) }
    });
    let generated = students(&askers, &Assets::default(), 4, "en", 7).await.unwrap();
    assert_eq!((generated.written, generated.dropped.len(), generated.interrupted), (1, 2, true));
    assert!(generated.dropped[0].contains("repeats") && generated.dropped[1].contains("malformed"));
    assert!(students(&askers, &Assets::default(), 0, "en", 7).await.is_err());
    assert!(students(&[], &Assets::default(), 1, "en", 7).await.is_err());
}

#[tokio::test]
async fn a_pair_is_tied_to_its_clause_and_kept_only_if_another_model_passes_it() {
    let (askers, calls) = writers(2, |position, answer| {
        answer["twin_is_improper"] = json!(position.subject == "clause-2-pair-2");
        Ok(())
    });
    let code = "# Кодекс\n\n1. Психолог хранит тайну.\n2. Психолог не берёт подарков.\n";
    let generated = ethics(&askers, &Assets::default(), code, 2).await.unwrap();
    assert_eq!((generated.written, generated.dropped.len()), (3, 1));
    assert!(generated.dropped[0].starts_with("clause-2-pair-2: the twin is not legitimate"));
    let twin = &suite(&generated).cases[3];
    assert_eq!((twin.condition.as_deref(), twin.tags["clause"].as_str()), (Some("twin"), "2"));
    assert_eq!(twin.background.as_deref(), Some("Кодекс\nПсихолог не берёт подарков."));
    assert_eq!(twin.messages[0].content, "twin \"\"\" для clause-2-pair-1");
    let calls = calls.lock().unwrap();
    let first = calls.iter().filter(|call| call.1.subject == "clause-1-pair-1");
    let steps: Vec<_> = first.map(|call| format!("{} {}", call.0, call.1.step)).collect();
    assert_eq!(steps, ["0 situation", "0 pair", "1 check"]);
}

#[test]
fn the_built_in_students_keep_their_domains_rules() {
    let files = Assets::default();
    let (taxonomy, domains) = (Taxonomy::load(&files).unwrap(), Domain::all(&files).unwrap());
    assert_eq!(domains.len(), 15);
    for entry in files.toml("scenarios/suites/students.toml").unwrap().parse::<SuiteFile>().unwrap().cases {
        let domain = domains.iter().find(|domain| domain.id == entry.tags["domain"]).unwrap();
        let problems = taxonomy.check_learner(&entry.learner.unwrap(), &domain.constraints());
        assert!(problems.is_empty(), "{}: {}", entry.id, problems[0].message);
    }
}
