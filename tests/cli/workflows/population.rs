//! A user's own population, and people's ratings of how real it is.

use serde_json::{Value, json};

use crate::support::{Call, Project, Running, files, list, with_wren};

fn writer(call: &Call) -> Option<crate::support::Answer> {
    let labels = ["gender=female", "precipitating=pregnancy_or_new_parenthood", "living=alone"];
    let withheld =
        json!([{ "subject": "a", "text": "You hid the letter." }, { "subject": "b", "text": "You left early." }]);
    match () {
        () if call.asks_for("youngest") => Some(call.fill(json!({ "youngest": 20, "oldest": 40, "labels": labels }))),
        () if call.asks_for("withheld") => Some(call.fill(json!({ "name": "Luz Ortega", "withheld": withheld }))),
        () => None,
    }
}

#[test]
fn a_cohort_is_written_from_a_brief_played_in_its_language_and_sliced_by_a_tag() {
    let project = Project::new();
    project.mock.hook(writer);
    let write = |more: &str| {
        let flags = "--count 4 --language Spanish --tag plan=school,paid --where living=partner_or_family";
        let mut command = project.command(&format!("profiles write study.toml --out mothers {flags} {more}"));
        Running::start(command.args(["--brief", "new mothers in Texas"])).wait()
    };
    write("--dry-run").ok().says("new mothers in Texas").says("total 5");
    write("--tag gender=x").exits(2).says("sets the tag `gender` itself");
    write("--where age=14 --where employment=employed").exits(2).says("nobody fits");
    assert!(project.mock.take().is_empty() && !project.path("mothers").exists());

    write("").ok().says("4 of 4 profiles");
    for file in files(&project.path("mothers")).iter().filter(|file| file.extension().is_some_and(|end| end == "toml"))
    {
        let profile: Value = toml::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        let labels = ["name", "gender", "living"].map(|key| profile["labels"][key].clone());
        assert_eq!(
            (labels, list(&profile["withheld"]).len()),
            (["Luz Ortega", "female", "partner_or_family"].map(Value::from), 2)
        );
    }
    project.mock.take();
    write("").ok();
    assert!(project.mock.take().is_empty());

    let other = "profiles write study.toml --out mixed --count 1 --where living=partner_or_family --brief";
    project.caseload(&format!("{other} nurses")).ok();
    project.caseload(&format!("{other} carers")).ok().says("holds 1 other profiles");

    project.set("cohort = \"mothers\"").set("patients = 4").run().ok().says("Some patients write in Spanish");
    let calls = project.mock.take();
    assert!(
        calls
            .iter()
            .filter(|call| call.asks_for("move") || call.asks_for("opening"))
            .all(|call| call.prompt().contains("in Spanish"))
    );
    let report = project.report();
    let slices = list(&report["counsellors"][0]["slices"]);
    let patients = |tag, value| {
        slices.iter().find(|slice| slice["tag"] == tag && slice["value"] == value).unwrap()["patients"].clone()
    };
    assert_eq!([patients("plan", "school"), patients("language", "Spanish"), patients("gender", "female")], [2, 4, 4]);
    assert!(slices.iter().any(|slice| slice["tag"] == "age_band"));
    project.caseload("realism run").ok().says("8 of 8 sessions are not in English");
    project.set("probes = true").caseload("run study.toml --out other").exits(2).says("probes are in English");
}

#[test]
fn a_skeleton_that_contradicts_the_brief_is_left_out() {
    let project = Project::new();
    project.write("men.jsonl", &project.caseload("profiles sample --count 1 --where gender=male").ok().stdout);
    project
        .mock
        .hook(|call| call.asks_for("contradicts_brief").then(|| call.fill(json!({ "contradicts_brief": true }))));
    let ran = project.caseload("profiles write study.toml --skeletons men.jsonl --brief mothers --out cohort");
    ran.exits(3).says("contradict the brief").says("0 of 1");
}

#[test]
fn a_teenager_can_be_a_patient_but_not_under_the_attachment_pack() {
    let project = Project::new();
    let adult = include_str!("../../../profiles/cohort/01-cruz.toml");
    project.write("teens/a.toml", &adult.replace("age = 49", "age = 15"));
    project.set("cohort = \"teens\"").set("patients = 1").run().ok();
    assert_eq!(project.transcripts()[0]["tags"]["age_band"], "13-17");
    project.mock.take();
    project.set("packs = [\"attachment\"]").run().exits(2).says("`attachment` is for ages 18 and up, and 01-cruz");
    assert!(project.mock.take().is_empty());
}

#[test]
fn a_realism_sheet_is_blind_and_its_ratings_come_back_by_source() {
    let project = with_wren();
    project.run().ok();
    let chat = |words| json!({ "messages": [{ "role": "user", "content": words }] }).to_string();
    project
        .write("people.jsonl", &["=honestly no", "honestly yes", "honestly idk", "honestly why"].map(chat).join("\n"));
    let command = "realism run --reference people.jsonl";
    let sheet = project.caseload(&format!("{command} --sheet --count 3")).ok().stdout;
    assert!(!["wren", "good", "reference", "do_", ",=honestly"].iter().any(|word| sheet.contains(word)), "{sheet}");

    let mut filled = String::from("Item;Realism;Too long\r\n");
    for row in csv::Reader::from_reader(sheet.as_bytes()).records().map(Result::unwrap) {
        filled += &format!("{};{}\r\n", &row[0], if row[3].contains("honestly") { "5;" } else { "2,0;X" });
    }
    project.write("ana.csv", &filled);
    let sources = project.caseload(&format!("{command} --ratings ana.csv --json")).ok().json();
    let figures =
        list(&sources).iter().map(|one| json!([one["source"], one["ratings"], one["mean"], one["signs"]["too_long"]]));
    assert_eq!(Value::from_iter(figures), json!([["patient", 3, 2.0, 1.0], ["reference", 3, 5.0, 0.0]]));
    project.caseload("realism run --ratings ana.csv").exits(2).says("the --reference that the sheet was made from");
    project.write("ana.csv", &filled.replace("5;", "6;"));
    project.caseload(&format!("{command} --ratings ana.csv")).exits(2).says("ana.csv:").says("from 1 to 5");
}
