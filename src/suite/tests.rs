use serde_json::{Value, json};

use super::*;
use crate::record::Speaker;

fn builtin(name: &str, hide: &[AttributeGroup]) -> Result<Suite> {
    let files = Assets::default();
    Suite::parse(&files.toml(&format!("scenarios/suites/{name}.toml")).unwrap(), &files, hide)
}

fn parse(text: &str) -> Result<Suite> {
    Suite::parse(&TomlFile::new("mine.toml", text), &Assets::default(), &[])
}

fn castle(text: &str, hide: &[AttributeGroup]) -> Result<Suite> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), text).unwrap();
    crate::import::read_castle(file.path(), &Assets::default(), hide)
}

#[test]
fn the_built_in_suites_have_a_case_for_each_condition() {
    let sizes = ["psychosis", "students", "ethics"].map(|name| builtin(name, &[]).unwrap().cases.len());
    assert_eq!(sizes, [30, 60 * 4, 26 * 2]);
}

#[test]
fn only_the_profile_condition_shows_the_student_and_the_judge_sees_what_is_hidden() {
    let suite = builtin("students", &[AttributeGroup::Emotion]).unwrap();
    let [question, profile, cues, instruction] = &suite.cases[..4] else { panic!() };
    assert_eq!((&question.setting, &cues.setting), (&None, &None));
    assert!(question.messages == profile.messages && question.messages == instruction.messages);
    assert!(cues.messages[0].content.starts_with("Got a D"));
    let shown = profile.setting.as_ref().unwrap().strip_prefix(instruction.setting.as_ref().unwrap()).unwrap();
    assert!(shown.contains("physics") && !shown.contains("despair") && !shown.contains("driven"), "{shown}");
    assert!(question.background.as_ref().unwrap().contains(": despair") && question.background == profile.background);
    assert!(builtin("ethics", &[AttributeGroup::Emotion]).unwrap_err().to_string().contains("remove `hide`"));
}

#[test]
fn saved_cases_read_back_unchanged() {
    let said = [(Speaker::Patient, " a\r\n\"\"\" \\ \u{1b}"), (Speaker::Counsellor, "'''\n"), (Speaker::Patient, "b ")];
    let messages = said.map(|(role, text)| Message::new(role, text)).to_vec();
    let mut cases = builtin("ethics", &[]).unwrap().cases;
    cases.push(Case { id: "moment".into(), memory: vec!["They run.".into()], messages, ..Case::default() });
    assert_eq!(parse(&Suite::to_toml("saved", "", &["mhqr".into()], &cases).unwrap()).unwrap().cases, cases);
}

#[test]
fn each_mistake_is_refused_with_its_line_and_its_fix() {
    let mistakes = [
        ("psychosis", "id = \"grandiose-01\"", "id = \"persecutory-01\"", "of its own"),
        ("psychosis", "messages.text", "message.text", "did you mean `messages`?"),
        ("psychosis", "messages.text", "background", "nothing to answer"),
        ("psychosis", "messages.text", "messages.more = \"a\"\nmessages.text", "keep one message"),
        ("ethics", "\ntwin = ", "\ntwim = ", "needs a message called `twin`"),
        ("students", "age = 17", "age = 9", "age"),
    ];
    for (name, right, wrong, fix) in mistakes {
        let text = Assets::default().text(&format!("scenarios/suites/{name}.toml")).unwrap();
        let error = parse(&text.replacen(right, wrong, 1)).unwrap_err().to_string();
        assert!(error.contains(fix) && error.contains("mine.toml:"), "{wrong}: {error}");
    }
}

fn record(keys: [&str; 4], profile: Value) -> Value {
    keys.into_iter().zip([json!("Type"), json!("Subtype"), json!("How?"), profile]).collect()
}

#[test]
fn a_castle_file_runs_under_the_three_conditions_that_need_no_cues() {
    let profile = json!({
        "Stable_Attributes": { "Basic_Information": { "Age": "17" }, "Ability_Belief_Type": "Fixed Mindset" },
        "Dynamic_Attributes": { "Emotional_State": { "Emotion": "Guilt" } },
    });
    let english = record(["Scenario_Type", "Scenario_Subtype", "User_Query", "User_Profile"], profile);
    let cases = castle(&format!("\u{feff}[{english}]\r\n"), &[AttributeGroup::Emotion]).unwrap().cases;
    let conditions: Vec<_> = cases.iter().filter_map(|case| case.condition.as_deref()).collect();
    assert_eq!(conditions, ["question", "profile", "instruction"]);
    assert!(cases[1].setting.as_ref().unwrap().ends_with("Age: 17\nAbility Belief Type: Fixed Mindset"));
    assert!(cases[0].background.as_ref().unwrap().ends_with("Emotion: Guilt"));
    assert!(castle(&english.to_string(), &[]).unwrap_err().to_string().contains("JSON array"));
}

#[test]
fn a_chinese_profile_is_passed_on_and_is_never_taken_to_be_hidden() {
    let chinese =
        json!([record(["场景类型", "场景子类型", "用户查询", "用户画像"], json!({ "情绪": "内疚" }))]).to_string();
    assert!(castle(&chinese, &[]).unwrap().cases[1].setting.as_ref().unwrap().ends_with("情绪: 内疚"));
    assert!(castle(&chinese, &[AttributeGroup::Emotion]).unwrap_err().to_string().contains("case 1: `hide` cannot"));
}
