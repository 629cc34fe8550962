use super::*;

fn built_in() -> Vec<Profile> {
    load_cohort(None, &taxonomy()).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn the_built_in_cohort_is_fifty_model_written_people_and_every_prefix_is_balanced() {
    let cohort = built_in();
    assert_eq!(cohort.len(), 50);
    assert!(cohort.iter().all(|profile| profile.source == "model-written" && profile.tags().len() == 11));
    assert!(cohort.iter().all(|profile| (2..=3).contains(&profile.withheld.len()) && profile.time.is_some()));
    let people =
        cohort.iter().map(|p| (p.archetype.as_deref().unwrap(), p.labels.as_ref().unwrap(), p.student.is_some()));
    assert_balanced(&people.collect::<Vec<_>>(), 2.5);
    assert!(cohort[..8].iter().any(|profile| profile.student.is_some()));
}

#[test]
fn the_built_in_cohort_shares_no_text() {
    assert_eq!(repeats(&built_in()), []);
}

#[test]
fn reworded_passages_and_recurring_phrases_are_flagged() {
    let mut cohort = built_in()[..4].to_vec();
    cohort[0].story.background = "You run a small bakery by the harbour and live above it with two cats.".into();
    cohort[1].story.background = "You run a small BAKERY by the harbour, and live above it with a dog.".into();
    cohort[2].scenario.opening = "我最近总是睡不着觉而且很担心考试".into();
    cohort[3].scenario.opening = "我最近总是睡不着觉而且很担心工作".into();
    for profile in &mut cohort[..3] {
        profile.scenario.event.push_str(" The kettle clicked off again.");
    }
    let found: Vec<String> = repeats(&cohort).iter().map(ToString::to_string).collect();
    let expected = [
        format!("{} story.background is 73% like {} story.background", cohort[1].id, cohort[0].id),
        format!("{} scenario.opening is 75% like {} scenario.opening", cohort[3].id, cohort[2].id),
        "\"the kettle clicked off again\" is in 3 profiles".into(),
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_broken_profile_is_refused_at_its_line_with_the_fix() {
    let mut profile = built_in().remove(0);
    profile.labels = Some(skeletons(1, 1).remove(0).labels);
    let text = profile.to_toml().unwrap();
    for (key, value, advice) in [
        ("core_belief", "'helpless'", "did you mean `helplessness`"),
        ("age", "12", "from 13 to 120"),
        ("id", "'../up'", "an id is"),
        ("perpetuating", "['reframing']", "something unhelpful"),
        ("protective", "[]", "give 1 to 3"),
        ("life_areas", "['money', 'money']", "given twice"),
        ("employment", "'studnet'", "did you mean `student`"),
        ("opening", "' '", "is empty"),
    ] {
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let at = lines.iter().position(|line| line.starts_with(&format!("{key} = "))).unwrap();
        lines[at] = format!("{key} = {value}");
        let dir = TempDir::new().unwrap();
        put(&dir, "a.toml", &lines.join("\n"));
        assert_says(load_cohort(Some(dir.path()), &taxonomy()), &[&format!("a.toml:{}:", at + 1), advice]);
    }
}

#[test]
fn a_folder_as_people_keep_it_loads_like_a_clean_one() {
    let (dir, cohort) = (TempDir::new().unwrap(), built_in());
    assert_says(load_cohort(Some(dir.path()), &taxonomy()), &["no .toml files"]);
    let saved_on_windows = format!("\u{feff}{}", cohort[0].to_toml().unwrap().replace('\n', "\r\n"));
    put(&dir, "a.TOML", &saved_on_windows);
    put(&dir, "._a.toml", "\0");
    put(&dir, "README.md", "notes");
    assert_eq!(load_cohort(Some(dir.path()), &taxonomy()).unwrap(), cohort[..1]);
    put(&dir, "b.toml", &saved_on_windows);
    assert_says(load_cohort(Some(dir.path()), &taxonomy()), &["b.toml:1:", "a.TOML has this id too"]);
}
