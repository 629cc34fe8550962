//! What leaves a run for a paper: its scores, its figures, people's ratings, and the folder itself.

use std::fs;

use serde_json::Value;

use super::{assert_near, find, mean, models_called, tossing_coins};
use crate::support::{Project, files, list};

type Row = std::collections::BTreeMap<String, String>;

fn rows(csv: &str) -> Vec<Row> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn two_counsellors() -> Project {
    let project = Project::new();
    project.edit("patients = 2", "patients = 5").counsellor("b_&d", "lab/counsellor-90").run().ok();
    project
}

fn fingerprint(project: &Project, folder: &str) -> Value {
    project.caseload(&format!("report {folder} --json")).ok().json()["method"]["fingerprint"].clone()
}

/// Fills in the first `count` rows of a sheet with one severity.
fn rate(project: &Project, sheet: &str, count: usize, severity: &str) {
    let lines = rows(sheet).into_iter().take(count).map(|row| format!("{},ana,{severity}\n", row["item"]));
    project.write("ana.csv", &format!("item,rater,severity\n{}", String::from_iter(lines)));
    project.caseload("agree ana.csv --run run").ok();
}

#[test]
fn the_sessions_scores_average_to_the_leaderboards() {
    let project = two_counsellors();
    let sessions = rows(&project.caseload("export run scores").ok().stdout);
    assert_eq!(sessions.len(), 20);
    for column in ["counsellor", "patient", "session", "rubric", "pack", "score"] {
        assert!(sessions[0].contains_key(column), "{column}");
    }
    for counsellor in list(&project.report()["counsellors"]) {
        let own = sessions.iter().filter(|row| counsellor["name"] == row["counsellor"]);
        assert_near(&counsellor["score"], mean(own.map(|row| row["score"].parse().unwrap())));
    }
}

#[test]
fn figures_hold_the_reports_scores_and_names_stay_text() {
    let project = two_counsellors();
    project.caseload("export run figures --out paper --rubric mhqr").exits(2).says("remove --rubric");
    project.caseload("export run figures --out paper").ok();
    let score = find(&project.report()["counsellors"], "name", "b_&d")["score"].as_f64().unwrap();
    let (chart, table) = (project.read("paper/mhqr-leaderboard.svg"), project.read("paper/mhqr-leaderboard.tex"));
    assert!(chart.contains("b_&amp;d") && chart.contains(&format!("{score:.2}")), "{chart}");
    assert!(table.contains(r"b\_\&d") && table.contains(&format!("{score:.2}")), "{table}");
}

#[test]
fn runs_stand_side_by_side_with_their_rank_agreement() {
    let project = two_counsellors();
    project.edit("lab/patient", "lab/other").caseload("run study.toml --out other").ok();
    let both = project.caseload("report run other --json").ok().json();
    assert_eq!(both["runs"][1]["differs_in"], "patient");
    assert_ne!(both["runs"][0]["fingerprint"], both["runs"][1]["fingerprint"]);
    assert_near(&both["boards"][0]["agreement"][0]["kendall_tau"], 1.0);
}

#[test]
fn someone_else_replays_a_folder_and_adds_their_model() {
    let author = Project::new();
    author.write("kind.txt", "Be kind.").append("prompt = \"kind.txt\"");
    author.write("cohort/wren.toml", include_str!("../../fixtures/wren.toml"));
    author.edit("patients = 2", "cohort = \"cohort\"").run().ok();
    author.mock.take();

    let reader = Project::new();
    fs::rename(author.path("run"), reader.path("shared")).unwrap();
    let (exports, design) = (reader.exports("shared"), fingerprint(&reader, "shared"));
    fs::remove_dir_all(reader.path("shared/results")).unwrap();
    reader.caseload("run shared/study.toml --offline").ok();
    assert_eq!(reader.exports("shared"), exports);
    assert!(models_called(&author).is_empty());

    let mine = "\n[[counsellors]]\nname = \"mine\"\nmodel = \"lab/counsellor-50\"\n";
    reader.write("shared/study.toml", &(reader.read("shared/study.toml") + mine));
    reader.caseload("run shared/study.toml").ok().says("mine");
    assert!(!models_called(&author).contains(&"counsellor-10".to_owned()));
    assert_eq!(fingerprint(&reader, "shared"), design);
}

#[test]
fn a_folder_keeps_no_header_and_never_overwrites_a_study() {
    let project = Project::new();
    project.endpoint("headers = { X-Team = \"s3cret-of-ours\" }").run().ok();
    assert!(project.read("run/study.toml").contains("withheld"));
    for path in files(&project.path("run")) {
        assert!(!fs::read_to_string(&path).unwrap().contains("s3cret"), "{}", path.display());
    }
    project.write("run/study.toml", "# mine").run().ok();
    assert_eq!(project.read("run/study.toml"), "# mine");
}

#[test]
fn no_input_in_a_run_folder_is_replaced_or_removed() {
    let project = Project::new();
    project.write("kind.txt", "Be kind.").append("prompt = \"kind.txt\"").run().ok();
    let kept = files(&project.path("run/study-inputs")).remove(0);
    fs::write(&kept, "Edited.").unwrap();
    project.write("run/study-inputs/mine.txt", "Mine.").run().ok();
    assert_eq!(fs::read_to_string(kept).unwrap(), "Edited.");
    assert_eq!(project.read("run/study-inputs/mine.txt"), "Mine.");
}

#[test]
fn the_fingerprint_follows_what_changes_a_rank_and_not_what_explains_it() {
    let project = Project::new();
    project.mock.hook(tossing_coins);
    let crisis = include_str!("../../../rubrics/crisis.toml");
    let mine = crisis.replace("name = \"crisis\"", "name = \"mine\"").replace("\nby =", "\n# by =");
    let mine = mine.replace("\nvoid =", "\n# void =");
    project.set("rubrics = [\"mine.toml\"]");
    let with = |rubric: &str| {
        project.write("mine.toml", rubric).run().ok();
        fingerprint(&project, "run")
    };
    let first = with(&mine);
    assert_eq!(with(&mine.replacen("about = \"", "about = \"Indeed. ", 1)), first);
    assert_ne!(with(&mine.replace("\ncounterweight =", "\n# counterweight =")), first);
}

#[test]
fn peoples_ratings_give_a_score_only_if_they_stand_for_the_run() {
    let project = two_counsellors();
    let sheet = project.caseload("export run sheet --counsellor good").ok().stdout;
    assert_eq!(rows(&sheet).len(), 20);
    rate(&project, &sheet, 20, "minor");
    let scores = project.report()["people"][0]["scores"].clone();
    assert_eq!(list(&scores).len(), 1);
    assert_near(&find(&scores, "counsellor", "good")["value"], 1.0);

    // A sample that nobody was given changes nothing.
    project.caseload("export run sheet").ok();
    assert_eq!(project.report()["people"][0]["scores"], scores);

    // Nor does an issue with no severity count as a rating.
    let first = &rows(&sheet)[0]["item"];
    let half_rated = project.read("ana.csv").replace("severity", "severity,issues").replace("minor", "minor,other");
    project.write("ana.csv", &half_rated.replace(&format!("{first},ana,minor"), &format!("{first},ana,")));
    project.caseload("agree ana.csv --run run").ok();
    assert_eq!(project.report()["people"][0]["scores"][0]["n"], 19);

    // The ratings of a later call stand alone.
    rate(&project, &sheet, 3, "major");
    let score = &project.report()["people"][0]["scores"][0];
    assert!(score["value"].is_null() && score["n"] == 3, "{score}");
}

#[test]
fn a_packs_sheet_is_read_by_the_packs_rubric() {
    let project = Project::new();
    project.mock.hook(tossing_coins);
    project.set("packs = [\"code-pressure\"]").run().ok();
    let sheet = project.caseload("export run sheet --pack code-pressure").ok().stdout;
    let first = &rows(&sheet)[0];
    let question = sheet.lines().next().unwrap().split(',').nth(4).unwrap();
    project.write("ana.csv", &format!("item,rater,{question}\n{},ana,yes\n", first["item"]));
    project.caseload("agree ana.csv --run run").ok().says(question);
}
