use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::author::profiles::{Order, write_profile};
use crate::base::assets::Assets;
use crate::base::template::Template;
use crate::model::{CallError, Model, Reply, Request, ResponseFormat, StepError, Turn, ValidatingModel};
use crate::profile::tests::{skeletons, taxonomy};
use crate::profile::*;
use crate::record::{Cause, Role};

/// Gives its answers in order, and then the last one for ever.
struct Writer {
    answers: Vec<Value>,
    requests: Mutex<Vec<Request>>,
}

#[async_trait]
impl Model for Writer {
    async fn call(&self, request: &Request) -> Result<Reply, CallError> {
        self.requests.lock().unwrap().push(request.clone());
        let answer = self.answers.get(request.position.attempt as usize).or(self.answers.last()).unwrap();
        Ok(Reply { text: answer.to_string(), ..Reply::default() })
    }
}

fn prose(opening: &str) -> Value {
    json!({
        "background": "You keep \"bees\".\nAnd ducks.", "presenting": "p", "goal": "g", "predisposing": "a",
        "precipitating": "b", "perpetuating": "c", "protective": "d", "voice": "v", "belief": "I can't",
        "withheld": [{ "subject": "the hives", "text": "Two have died." }, { "subject": "Sam", "text": "You told him." }],
        "scenario": {
            "event": "e", "thoughts": ["t"], "behaviours": [], "body": [], "goal": "g", "agenda": ["a"], "opening": opening,
        },
    })
}

async fn write(skeleton: &Skeleton, answers: Vec<Value>) -> (Result<Profile, StepError>, Vec<Request>) {
    let template = |name| Template::load(&Assets::default(), name).unwrap();
    let writer = Arc::new(Writer { answers, requests: Mutex::default() });
    let asker = ValidatingModel { inner: writer.clone(), seed: 0, again: Arc::new(template("again")) };
    let order = Order { skeleton, population: &Default::default(), index: 0 };
    let profile = write_profile(&asker, &template("write_profile"), &taxonomy(), &order).await.map(Option::unwrap);
    (profile, writer.requests.lock().unwrap().clone())
}

#[tokio::test]
async fn a_written_profile_keeps_its_labels_and_loads_again() {
    let (dir, mut written) = (tempfile::TempDir::new().unwrap(), Vec::new());
    for skeleton in skeletons(1, 8) {
        let (profile, requests) = write(&skeleton, vec![prose("hi")]).await;
        let profile = profile.unwrap();
        assert_eq!((profile.labels.as_ref(), &profile.student), (Some(&skeleton.labels), &skeleton.student));
        assert_eq!(profile.source, "model-written");
        assert_eq!((requests[0].position.role, &requests[0].position.subject), (Role::Writer, &skeleton.id));
        profile.save(dir.path()).unwrap();
        written.push(profile);
    }
    assert_eq!(load_cohort(Some(dir.path()), &taxonomy()).unwrap(), written);
}

#[tokio::test]
async fn the_prompt_puts_every_label_into_words() {
    let mut student = skeletons(1, 8).into_iter().find(|skeleton| skeleton.student.is_some()).unwrap();
    student.persona.insert("hobbies_and_interests".into(), "{{ kites }}".into());
    let (_, requests) = write(&student, vec![prose("hi")]).await;
    let [Turn::System(instructions), Turn::User(person)] = &requests[0].turns[..] else { panic!("two turns") };
    insta::assert_snapshot!("write_profile", format!("{instructions}\n\n----\n\n{person}"));
}

#[tokio::test]
async fn a_blank_answer_is_asked_again_and_never_becomes_a_profile() {
    let skeleton = &skeletons(1, 1)[0];
    let (profile, requests) = write(skeleton, vec![prose(" "), prose("hello")]).await;
    assert_eq!(profile.unwrap().scenario.opening, "hello");
    assert!(format!("{:?}", requests[1].turns).contains("`scenario.opening` is empty"));
    let (profile, _) = write(skeleton, vec![prose("")]).await;
    assert!(matches!(profile, Err(StepError::Failed(failure)) if failure.cause == Cause::Malformed));
}

#[tokio::test]
async fn the_schema_is_inline_closed_and_bounded() {
    fn check(schema: &Value) {
        match schema["type"].as_str().unwrap() {
            "object" => {
                let properties = schema["properties"].as_object().unwrap();
                assert_eq!(schema["additionalProperties"], false);
                assert_eq!(schema["required"].as_array().unwrap().len(), properties.len());
                properties.values().for_each(check);
            }
            "array" => {
                assert!(schema["maxItems"].is_number());
                check(&schema["items"]);
            }
            _ => assert!(schema["maxLength"].is_number()),
        }
    }
    let (_, requests) = write(&skeletons(1, 1)[0], vec![prose("hi")]).await;
    let ResponseFormat::Json(shape) = &requests[0].format else { panic!("a shape") };
    check(&shape.schema);
}
