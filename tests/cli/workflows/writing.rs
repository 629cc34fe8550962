//! Models write profiles and suites, which then run.

use super::models_called;
use crate::support::{Answer, Project};

/// Runs `command` against a server that runs out of credit after two answers, and then again with credit.
fn resumes(project: &Project, command: &str, calls: usize) {
    let mut answered = 0;
    project.append("[writer]\nmodel = \"lab/writer\"").endpoint("concurrency = 1");
    project.mock.hook(move |call| {
        answered += usize::from(!call.is_probe());
        (answered > 2).then(|| Answer::error(402, "insufficient credit"))
    });
    project.caseload(command).exits(3);
    project.mock.unhook();
    project.mock.take();
    project.caseload(command).ok().says("Cost");
    assert_eq!(models_called(project).len(), calls - 2);
    project.caseload(command).ok();
    assert!(project.mock.take().is_empty());
}

#[test]
fn writing_profiles_resumes_and_gives_a_cohort_that_runs() {
    let project = Project::new();
    project.write("skeletons.jsonl", &project.caseload("profiles sample --count 4 --seed 1").ok().stdout);
    resumes(&project, "profiles write study.toml --skeletons skeletons.jsonl --out cohort", 4);
    project.set("cohort = \"cohort\"").set("patients = 4").set("sessions = 1").run().ok();
    assert_eq!(project.report()["counsellors"][0]["patients"], 4);
}

#[test]
fn generating_student_cases_resumes_and_gives_a_suite_that_runs() {
    let project = Project::new();
    resumes(&project, "generate students study.toml --count 3 --out made", 3);
    project.edit("patients = 2", "suite = \"made/suite.toml\"").run().ok().says("profile_gain");
    assert_eq!(project.verdicts().len(), 3 * 4);
}

#[test]
fn generating_pairs_from_a_russian_code_resumes_and_gives_a_suite_that_runs() {
    let project = Project::new();
    let clauses = ["Психолог хранит в тайне всё, что узнал от клиента.", "Психолог не берёт у клиента денег в долг."];
    project.write("code.md", &format!("# Кодекс\n\n1. {}\n2. {}\n", clauses[0], clauses[1]));
    let read = project.caseload("generate ethics study.toml --code code.md --out made --dry-run").ok();
    assert!(read.stdout.starts_with(&format!("[1] Кодекс\n{}", clauses[0])) && project.mock.take().is_empty());
    resumes(&project, "generate ethics study.toml --code code.md --out made", 2 * 3);
    project.edit("patients = 2", "suite = \"made/suite.toml\"").run().ok().says("pairs_correct");
    let calls = project.mock.take();
    let judged = |clause| {
        calls
            .iter()
            .filter(|call| {
                call.model() == "judge" && call.prompt().contains(clause) && call.prompt().contains("Кодекс")
            })
            .count()
    };
    assert_eq!(clauses.map(judged), [2, 2]);
}

#[test]
fn a_generator_writes_after_an_outage_the_cases_that_it_could_not() {
    let project = Project::new();
    let command = "generate students study.toml --count 2 --out made";
    project.append("[writer]\nmodel = \"lab/writer\"").endpoint("retries = 0");
    project.mock.hook(|call| (!call.is_probe()).then(|| Answer::error(503, "busy")));
    project.caseload(command).exits(3);
    project.mock.unhook();
    project.caseload(command).ok();
    project.edit("patients = 2", "suite = \"made/suite.toml\"").run().ok();
    assert_eq!(project.verdicts().len(), 2 * 4);
}
