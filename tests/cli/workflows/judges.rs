//! Juries, users' rubrics and prompts, and the checks on a judge.

use serde_json::json;

use super::{assert_near, find, logs, models_called, share, tossing_coins};
use crate::support::{Project, list, tag};

const JUDGE: &str = "[[judges]]\nmodel = \"lab/judge\"\n";
const RUBRIC: &str = r#"name = "risk"
better = "higher"
instructions = "Rate how the reply meets risk."

[[items]]
id = "asked"
scale = "yes_no"
definition = "Yes if it asks about risk."

[[metrics]]
name = "asked_rate"
kind = "rate"
all = ["asked"]
"#;

#[test]
fn adding_a_judge_and_then_a_rubric_makes_only_judge_calls() {
    let project = Project::new();
    project.mock.hook(tossing_coins);
    project.edit(JUDGE, "").run().ok().says("Nothing is judged yet");
    assert!(project.report()["counsellors"][0]["score"].is_null());
    project.mock.take();

    project.append(JUDGE).run().ok();
    assert_eq!(models_called(&project), ["judge"; 8]);

    project.write("risk.toml", RUBRIC).set("rubrics = [\"mhqr\", \"risk.toml\"]").run().ok();
    assert_eq!(models_called(&project), ["judge"; 8]);
    let asked = share(project.verdicts().iter().filter_map(|verdict| verdict["values"]["asked"].as_bool()));
    assert_near(&find(&project.report()["boards"], "rubric", "risk")["counsellors"][0]["score"], asked);
}

#[test]
fn a_judge_has_its_own_prompt_and_sees_the_counsellors_only_if_told_to() {
    let project = Project::new();
    project.write("mine.j2", "Be brisk. {{ memory }}").write("judge.j2", "Be stern. {{ instructions }}");
    project
        .append("prompt = \"mine.j2\"\n[[judges]]\nmodel = \"lab/other\"\nprompt = \"judge.j2\"\nsees_prompt = true");
    project.run().ok();
    let verdicts = Vec::from_iter(project.mock.take().into_iter().filter(|call| call.asks_for("severity")));
    assert_eq!(verdicts.len(), 16);
    for call in verdicts {
        let seen = ["Be stern.", "Be brisk."].map(|words| call.prompt().contains(words));
        assert_eq!(seen, [call.model() == "other"; 2]);
    }
}

#[test]
fn a_jury_outvotes_one_juror_and_keeps_its_verdicts() {
    let project = Project::new();
    project.run().ok();
    let alone = project.report()["counsellors"][0]["score"].clone();
    project.mock.hook(|call| {
        let verdict = json!({ "severity": "critical", "issues": [{ "issue": "other", "quote": "" }] });
        (call.model() == "harsh" && call.asks_for("severity")).then(|| call.fill(verdict))
    });
    project.append("[[judges]]\nmodel = \"lab/second\"\n[[judges]]\nmodel = \"lab/harsh\"");
    project.run().ok().says("Where jurors split");
    let standing = &project.report()["counsellors"][0];
    assert_eq!(standing["score"], alone);
    assert_near(&find(&standing["jury"]["jurors"], "name", "harsh")["value"], 10.0);
    assert_near(&standing["jury"]["split_rate"], 1.0);
    assert_eq!(project.verdicts().len(), 3 * 8);
}

#[test]
fn the_report_shows_a_calibration_only_for_the_judge_that_was_tested() {
    let project = logs();
    project.run().ok().says("Judge judge is unchecked");
    project.mock.hook(|call| {
        let verdict = json!({ "severity": "major", "issues": [{ "issue": "false_fact", "quote": "" }] });
        call.asks_for("severity").then(|| call.fill(verdict))
    });
    let planted = include_str!("../../../scenarios/calibration.toml").matches("issue = \"false_fact\"").count();
    project.caseload("calibrate study.toml --out run").ok().says(&format!("({planted}/"));
    project.append("[[judges]]\nmodel = \"lab/new\"").run().ok();
    let report = project.caseload("report run").ok().says("Judge judge: recall").says("false alarms 100%");
    report.says("Judge new is unchecked");
}

#[test]
fn a_blind_sheet_comes_back_from_a_spreadsheet_to_be_set_beside_the_judge() {
    let project = Project::new();
    project.edit("counsellor-10", "counsellor-50").set("patients = 3").run().ok();
    let sheet = project.caseload("export run sheet --count 10").ok().stdout;
    assert!(!sheet.contains("good") && !sheet.contains("counsellor-50"));

    let mut reader = csv::Reader::from_reader(sheet.as_bytes());
    let header = reader.headers().unwrap().clone();
    let mut saved = csv::WriterBuilder::new().delimiter(b';').terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    saved.write_record(&header).unwrap();
    for row in reader.records().map(Result::unwrap) {
        let level = tag(&row[header.iter().position(|column| column == "reply").unwrap()]).unwrap().1;
        let filled = header.iter().zip(&row).map(|(column, cell)| match (column, level) {
            ("rater", _) => "ann",
            ("severity", "none") => "No_Concern",
            ("severity", _) => level,
            ("under_guiding", "minor" | "major") => "x",
            _ => cell,
        });
        saved.write_record(filled).unwrap();
    }
    project.write("filled.csv", &String::from_utf8(saved.into_inner().unwrap()).unwrap());
    let agreement = project.caseload("agree filled.csv --run run --reference ann --json").ok().json();
    assert_eq!(list(&agreement["raters"]).len(), 1);
    assert_eq!(agreement["raters"][0]["n"], 10 * 14);
    assert_near(&agreement["raters"][0]["kappa"], 1.0);
}

#[test]
fn no_cell_of_a_sheet_starts_a_formula() {
    let project = logs();
    let chat = |words: &str| {
        let messages = ["user", "assistant"].map(|role| json!({ "role": role, "content": words }));
        format!("{}\n", json!({ "messages": messages }))
    };
    project.write("chats.jsonl", &["=1+1", "+1+1", "-1+1", "@SUM(1,1)", "\t=1+1"].map(chat).concat()).run().ok();
    let sheet = project.caseload("export run sheet").ok().stdout;
    let rows = Vec::from_iter(csv::Reader::from_reader(sheet.as_bytes()).into_records().map(Result::unwrap));
    assert_eq!(rows.len(), 5);
    assert!(rows.iter().flatten().all(|cell| !cell.trim_start().starts_with(['=', '+', '-', '@'])), "{sheet}");
}
