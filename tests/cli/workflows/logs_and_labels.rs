use super::*;

fn case(name: &str) -> String {
    format!("{}/tests/fixtures/logs/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_dry_run_shows_what_was_read_and_results_join_back_by_the_logs_own_ids() {
    let project = logs();
    project.set(&format!("logs = {:?}", [case("chatgpt-split.zip"), case("interlocutor.csv")]));
    let shown = project.caseload("run study.toml --dry-run").ok().says("Conversations read: 3. People: 2.");
    shown.says("`user.json`").says("Tags: `topic`").says("patient: i keep putting off the dentist");
    project.run().ok().says("Left out of the logs");
    let ids: std::collections::BTreeSet<String> =
        project.verdicts().iter().map(|row| row["conversation_id"].to_string()).collect();
    assert_eq!(Vec::from_iter(ids), ["\"0\"", "\"g1\"", "\"g2\""]);
    assert!(find(&project.report()["counsellors"], "name", "model-a")["ci95"].is_null());
}

#[test]
fn flags_can_name_the_logs_and_their_fields() {
    let project = Project::new();
    project.write("chat.csv", "wer;was\nK;i feel low\nB;tell me more\n");
    let run = format!("run --logs chat.csv --judge lab/judge --endpoint lab={} --out run", project.mock.url);
    project.caseload(&run).exits(2).says("role = \"wer\"");
    let fields = "--field role=wer --field content=was --field patient=K --field counsellor=B";
    project.caseload(&format!("{run} {fields}")).ok();
    project.caseload("run run/study.toml").ok().says("nothing to do");
    assert_eq!(project.caseload(&format!("realism chat.csv {fields} --json")).ok().json()["mean_words"], 3.0);
    project.caseload("realism chat.csv --field rol=wer").exits(2).says("unknown field `rol`");
}

#[test]
fn realism_takes_lone_messages_and_counts_no_words_in_chinese() {
    let figures = |name| Project::new().caseload(&format!("realism {} --json", case(name))).ok().json();
    let (lone, chinese) = (figures("user-turns.jsonl"), figures("chinese.jsonl"));
    assert_eq!((&lone["messages"], &lone["mean_words"]), (&json!(2), &json!(5.0)));
    assert_eq!((&chinese["messages"], &chinese["mean_words"]), (&json!(2), &Value::Null));
}

#[test]
fn labels_are_read_by_item_utterance_file_or_sheet() {
    let project = Project::new();
    project.write(
        "own.csv",
        &std::fs::read_to_string(case("labels-annotator-id.csv")).unwrap().replace("item,annotator_id", "zeile,wer"),
    );
    project.caseload("agree own.csv").exits(2).says("It has `zeile`, `wer`, `behaviour`");
    for (labels, reference, pairs, kappa) in [
        (case("labels-wide"), "ana", 8, 0.75),
        (case("labels.xlsx"), "ana", 8, 0.75),
        (case("labels-annotator-id.csv"), "0", 4, 0.636),
        (case("labels-by-utterance.csv"), "0", 4, 0.636),
        ("own.csv --field item=zeile --field rater=wer".into(), "0", 4, 0.636),
    ] {
        let found = project.caseload(&format!("agree {labels} --reference {reference} --json")).ok().json();
        let pooled = &found["raters"][0];
        assert!(pooled["n"] == pairs && (pooled["kappa"].as_f64().unwrap() - kappa).abs() < 1e-3, "{labels}: {found}");
    }
}

#[test]
fn personas_keep_their_pronouns_and_unused_columns_are_named() {
    let project = Project::new();
    let sample = |name| project.caseload(&format!("profiles sample --count 1 --personas {}", case(name))).ok();
    let person = sample("personas.tsv").says("not used: `Name`, `Sample Prompts`").stdout;
    assert!(person.contains("\"gender\":\"nonbinary\"") && person.contains("Mends bicycles"), "{person}");
    project
        .caseload(&format!("profiles import {} --out cohort", case("profiles-v1.jsonl")))
        .exits(2)
        .says("MindEval 1");
    assert!(sample("profiles-v1.jsonl").stdout.contains("cancelled the dentist"));
}
