use super::*;

const PERSONAS: &str = r#"{"uuid": "1", "sex": "Female", "age": 71, "marital_status": "widowed", "occupation": "not_in_workforce", "city": "Tulsa"}
{"uuid": "2", "sex": "Male", "age": 6, "marital_status": "never_married", "occupation": "no_occupation", "city": "Reno"}
{"uuid": "3", "sex": "Male", "age": 20, "marital_status": "never_married", "occupation": "not_in_workforce", "city": "Boise"}
{"uuid": "4", "sex": "Female", "age": 40.0, "marital_status": null, "occupation": "truck_driver", "city": "Erie"}"#;

fn personas(name: &str, text: &str) -> Result<Vec<Persona>> {
    read_personas(&put(&TempDir::new().unwrap(), name, text), &taxonomy())
}

#[test]
fn personas_read_the_same_from_json_lines_and_from_a_spreadsheet() {
    let sheet = "\u{feff}My people\r\nSex;Age;Marital Status;Occupation;City\r\nFEMALE;71;Widowed;Not in workforce;Tulsa\r\n\r\n\
        Male;6;never_married;no_occupation;Reno\r\nMale;20;never_married;not_in_workforce;Boise\r\nFemale;40;;truck_driver;Erie\r\n";
    assert_eq!(personas("p.csv", sheet).unwrap(), personas("p.jsonl", PERSONAS).unwrap());
}

#[test]
fn each_adult_persona_is_used_once_and_keeps_their_facts() {
    let (taxonomy, people) = (taxonomy(), personas("p.jsonl", PERSONAS).unwrap());
    let mut all = sample(&taxonomy, 3, 3, &Filter::default(), &people).unwrap();
    all.sort_by_key(|skeleton| skeleton.labels.age);
    assert!(all.iter().all(|skeleton| taxonomy.check_skeleton(skeleton).is_empty()));
    assert_eq!(all.iter().map(|skeleton| &skeleton.persona["city"]).collect::<Vec<_>>(), ["Boise", "Erie", "Tulsa"]);
    assert!(all[0].student.is_some() && all[0].labels.gender == "male");
    assert_eq!(all[1].labels.occupation, "truck driver");
    assert!(all[2].labels.relationship == "post_relationship" && all[2].labels.occupation.starts_with("retired"));
    let students = Filter::new(&["employment=student"], &taxonomy).unwrap();
    assert_says(sample(&taxonomy, 3, 2, &students, &people), &["could be students", "the file has 1"]);
}

#[test]
fn bad_personas_are_refused_at_their_line() {
    assert_says(personas("p.csv", "age,sex\n30,male\nold,male"), &["p.csv:3", "not an age"]);
    assert_says(personas("p.csv", "age,sex\n30,femal"), &["p.csv:2", "did you mean `female`"]);
    assert_says(personas("p.jsonl", r#"{"age": 9}"#), &["nobody aged 18"]);
    assert_says(personas("p.parquet", "PAR1"), &["convert it to JSON Lines"]);
}

#[test]
fn skeletons_survive_json_lines_and_bad_edits_are_refused() {
    let (dir, all) = (TempDir::new().unwrap(), skeletons(1, 8));
    let text: String = all.iter().map(|skeleton| serde_json::to_string(skeleton).unwrap() + "\n").collect();
    let read = |text: &str| read_skeletons(&put(&dir, "s.jsonl", text), &taxonomy());
    assert_eq!(read(&text).unwrap(), all);
    assert_says(read(&text.repeat(2)), &["s.jsonl:9", "also on line 1"]);
    assert_says(read(&text.replace(&all[1].archetype, "minimiser")), &["s.jsonl:2", "did you mean `minimizer`"]);
    assert_says(read(&text.replace("second_problem", "second")), &["s.jsonl:1", "unknown field `second`"]);
}
