use super::*;
use crate::base::draw;

fn document(path: &str, key: &str) -> Vec<toml::Value> {
    let table: toml::Table = Assets::default().toml(path).unwrap().parse().unwrap();
    table[key].as_array().unwrap().clone()
}

fn domains() -> BTreeMap<String, Constraints> {
    let entry = |domain: &toml::Value| {
        let text = |key| domain.get(key).and_then(toml::Value::as_str).map(str::to_owned);
        let emotions = domain["emotions"].clone().try_into().unwrap();
        let constraints =
            Constraints { emotions, ability_belief: text("ability_belief"), regulation: text("regulation") };
        (text("id").unwrap(), constraints)
    };
    document("scenarios/domains.toml", "domains").iter().map(entry).collect()
}

fn child() -> Learner {
    let text = r#"
        age = 9
        gender = "unknown"
        big_five = { openness = "low", conscientiousness = "low", extraversion = "low", agreeableness = "low", neuroticism = "high" }
        student = { stage = "elementary", ability_belief = "growth", skill = "history", skill_stage = "cognitive", emotion = "fear", intensity = "high", regulation = "self_reflection", feedback = "none" }
    "#;
    toml::from_str(text).unwrap()
}

#[test]
fn the_built_in_students_keep_the_rules_of_their_domains() {
    let (taxonomy, domains) = (taxonomy(), domains());
    for case in document("scenarios/suites/students.toml", "cases") {
        let learner: Learner = case["learner"].clone().try_into().unwrap();
        let constraints = &domains[case["tags"]["domain"].as_str().unwrap()];
        assert_eq!(taxonomy.check_learner(&learner, constraints), [], "{:?}", case["id"]);
    }
}

#[test]
fn sampled_learners_keep_the_rules_and_span_every_age() {
    let (taxonomy, mut ages) = (taxonomy(), std::collections::BTreeSet::new());
    for (id, constraints) in domains() {
        let mut stream = draw::stream(0, id);
        for _ in 0..40 {
            let learner = taxonomy.sample_learner(&mut stream, &constraints).unwrap();
            assert_eq!(taxonomy.check_learner(&learner, &constraints), []);
            assert!(learner.age >= 16 || learner.student.skill_stage != "autonomous");
            ages.insert(learner.age);
        }
    }
    assert!(ages.into_iter().eq(7..=22));
}

#[test]
fn each_broken_student_rule_is_found_at_its_key() {
    let paths = |learner: &Learner, constraints: &Constraints| -> Vec<String> {
        taxonomy().check_learner(learner, constraints).into_iter().map(|problem| problem.path).collect()
    };
    let mut expert = child();
    expert.student.skill_stage = "autonomous".into();
    assert_eq!(paths(&expert, &Constraints::default()), ["student.skill_stage"]);
    assert_eq!(paths(&Learner { age: 13, ..child() }, &Constraints::default()), ["student.stage"]);
    assert_eq!(paths(&child(), &domains()["cognitive_rigidity"]), ["student.ability_belief"]);
    assert_eq!(paths(&child(), &domains()["lost_independent_judgment"]), ["student.regulation"]);
    assert_eq!(paths(&child(), &domains()["over_simplification"]), ["student.emotion"]);
}

#[test]
fn a_hidden_group_leaves_the_description_and_the_rest_stay() {
    use AttributeGroup::*;
    let describe = |hide: &[AttributeGroup]| taxonomy().describe_learner(&child(), hide);
    assert_eq!(describe(&[]).lines().count(), 15);
    assert!(describe(&[]).starts_with("Age: 9\n"));
    assert_eq!(describe(&[Background, Personality, Learning]), "Current emotion: fear\nIntensity of the emotion: high");
    assert_eq!(describe(&[Background, Personality, Emotion, Learning]), "");
}

#[test]
fn traits_and_student_attributes_are_said_as_behaviour() {
    let (taxonomy, child) = (taxonomy(), child());
    let traits = taxonomy.describe_traits(child.big_five);
    assert_eq!(traits.len(), 5);
    assert!(traits[4].starts_with("Small things hit hard"));
    let student = taxonomy.describe_student(&child.student);
    assert!(student.contains("history") && student.contains("afraid") && !student.contains('_'));
    assert!(taxonomy.describe_belief("futility").contains("effort leads nowhere"));
}
