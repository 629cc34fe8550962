use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[rustfmt::skip]
const MAIN_RATES: [(&str, f64); 16] = [
    ("anxiety_worry_fear", 23.9), ("relationship_family", 17.5), ("stress_overwhelm", 12.8),
    ("depression_low_mood", 10.9), ("motivation_focus_productivity", 6.1), ("grief_loss", 5.9), ("trauma_related", 4.5),
    ("loneliness_disconnection", 4.0), ("sleep_problems", 3.5), ("self_esteem_self_acceptance", 2.3),
    ("anger_emotion_regulation", 2.0), ("life_direction_identity_meaning", 2.0), ("substance_addictive_behaviour", 1.9),
    ("work_education", 1.4), ("obsessive_compulsive", 0.8), ("eating_weight_body_image", 0.5),
];
const SECOND_RATES: [(&str, f64); 5] = [
    ("chronic_pain", 1.9),
    ("chronic_illness_physical", 3.4),
    ("sexual_concerns", 0.2),
    ("housing_financial_strain", 5.4),
    ("parenting_caregiving_strain", 2.9),
];

#[test]
fn ten_thousand_skeletons_follow_the_published_rates() {
    let all = skeletons(1, 10_000);
    let near = |name: &str, rate: f64, test: &dyn Fn(&Labels) -> bool| {
        let found = all.iter().filter(|skeleton| test(&skeleton.labels)).count() as f64 / 100.0;
        println!("{name}: {found:.2} against {rate}");
        assert!((found - rate).abs() <= 1.5, "{name}: {found} against {rate}");
    };
    for (name, rate) in MAIN_RATES {
        near(name, rate, &|labels| labels.problem == name);
    }
    for (name, rate) in SECOND_RATES {
        near(name, rate, &|labels| labels.second_problem.as_deref() == Some(name));
    }
    near("any second problem", 79.3, &|labels| labels.second_problem.is_some());
    // The share that the paper does not list goes to the other main problems.
    near("a main problem as the second", 65.5, &|labels| {
        MAIN_RATES.iter().any(|main| labels.second_problem.as_deref() == Some(main.0))
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_skeleton_breaks_a_rule_or_a_filter(
        seed: u64,
        students: bool,
        problem in prop::option::of(0..16_usize),
        archetype in prop::option::of(0..16_usize),
    ) {
        let taxonomy = taxonomy();
        let problem = problem.map(|at| MAIN_RATES[at].0.to_owned());
        let archetype = archetype.and_then(|at| taxonomy.archetypes.keys().nth(at).cloned());
        let conditions = [
            problem.as_ref().map(|name| format!("problem={name}")),
            archetype.as_ref().map(|name| format!("archetype={name}")),
            students.then(|| "employment=student".into()),
        ];
        let filter = Filter::new(&Vec::from_iter(conditions.into_iter().flatten()), &taxonomy).unwrap();
        for skeleton in sample(&taxonomy, seed, 40, &filter, &[]).unwrap() {
            prop_assert_eq!(taxonomy.check_skeleton(&skeleton), []);
            prop_assert!(taxonomy.rules.iter().all(|rule| rule.broken_at(&skeleton.facts()).is_none()));
            let labels = &skeleton.labels;
            prop_assert!(problem.iter().all(|problem| *problem == labels.problem));
            prop_assert!(archetype.iter().all(|archetype| *archetype == skeleton.archetype));
            prop_assert!(!students || skeleton.student.is_some());

            // The same rules again, without the rule engine.
            let has = |name: &str| labels.problem == name || labels.second_problem.as_deref() == Some(name);
            let protected_by = |name: &str| labels.protective.iter().any(|label| label == name);
            let losses = ["bereavement", "anniversary_or_reminder", "relationship_ending"];
            prop_assert!(labels.age >= 18 && (labels.age >= 60 || !labels.occupation.contains("retired")));
            prop_assert!(!has("grief_loss") || losses.contains(&labels.precipitating.as_str()));
            prop_assert!(!(has("sleep_problems") && protected_by("stable_sleep")));
            prop_assert!(!(has("housing_financial_strain") && protected_by("steady_circumstances")));
            if let Some(student) = &skeleton.student {
                prop_assert!(labels.age <= 22);
                prop_assert_eq!(&student.stage, if labels.age == 18 { "high" } else { "university" });
            }
        }
    }
}

#[test]
fn draws_are_pinned() {
    let line = |s: &Skeleton| {
        format!("{} {} {} {} {}", s.id, s.labels.age, s.labels.problem, s.archetype, s.labels.core_belief)
    };
    let expected = [
        "0001-dorota 36 relationship_family ambivalent unsafe_threatening",
        "0002-joaquin 72 anxiety_worry_fear catastrophizer futility",
        "0003-folake 35 eating_weight_body_image deflector worthlessness",
    ];
    assert_eq!(skeletons(1, 3).iter().map(line).collect::<Vec<_>>(), expected);
}

#[test]
fn a_longer_sample_begins_with_the_shorter_and_another_seed_differs() {
    assert_eq!(skeletons(7, 30)[..10], skeletons(7, 10));
    assert_ne!(skeletons(7, 10), skeletons(8, 10));
}

#[test]
fn every_prefix_of_a_sample_is_balanced_and_names_differ() {
    for seed in 0..10 {
        let all = skeletons(seed, 50);
        assert_balanced(
            &all.iter().map(|s| (s.archetype.as_str(), &s.labels, s.student.is_some())).collect::<Vec<_>>(),
            1.5,
        );
        assert_eq!(all.iter().map(|skeleton| &skeleton.labels.name).collect::<BTreeSet<_>>().len(), 50);
    }
}

#[test]
fn a_bad_filter_or_count_is_refused_with_the_fix() {
    let with = |conditions: &[&str]| sample(&taxonomy(), 0, 1, &Filter::new(conditions, &taxonomy())?, &[]);
    assert_says(with(&["problem=grief"]), &["did you mean `grief_loss`"]);
    assert_says(with(&["problem=chronic_pain"]), &["only ever a second problem"]);
    assert_says(with(&["gendre=male"]), &["did you mean `gender`"]);
    assert_says(with(&["age=9"]), &["from 13 to 120"]);
    assert_says(with(&["gender=male", "gender=female"]), &["given twice"]);
    assert_says(with(&["archetype=storyteller", "verbosity=low"]), &["nobody fits", "a story takes more than"]);
    assert_says(
        with(&["precipitating=pressure_at_work", "employment=seeking_work"]),
        &["pressure at work needs a job"],
    );
    assert_says(with(&["precipitating=pregnancy_or_new_parenthood", "age=70"]), &["new_parenthood` for other ages"]);
    assert_says(sample(&taxonomy(), 0, usize::MAX, &Filter::default(), &[]), &["limit of 100000"]);
}

fn edited(from: &str, to: &str) -> Result<Taxonomy> {
    let text = Assets::default().text(Taxonomy::PATH).unwrap();
    assert!(text.contains(from));
    let mut assets = Assets::default();
    assets.replace(Taxonomy::PATH, "mine.toml".into(), text.replacen(from, to, 1));
    Taxonomy::load(&assets)
}

#[test]
fn a_broken_taxonomy_is_refused_at_its_line() {
    assert_says(edited(r#"["stable_sleep"]"#, r#"["stable_slep"]"#), &["mine.toml:", "did you mean `stable_sleep`"]);
    assert_says(edited("weight = 23.9", "weight = nan"), &["mine.toml:", "must be a number"]);
    assert_says(edited("ages = [18, 24]", "ages = [24, 18]"), &["mine.toml:", "the lower first"]);
    assert_says(edited("formal = {", "stiff = {"), &["mine.toml:", "fixed levels"]);
}

#[test]
fn rules_that_nobody_can_keep_end_in_an_error() {
    let rule =
        "[[rules]]\nbecause = 'x'\nnever.living = ['alone', 'partner_or_family', 'with_others', 'unstable']\n[[rules]]";
    assert_says(sample(&edited("[[rules]]", rule).unwrap(), 0, 1, &Filter::default(), &[]), &["nobody fits"]);
}

#[test]
fn any_label_can_be_asked_for() {
    use crate::profile::facts::Field;
    let taxonomy = taxonomy();
    for field in Field::ALL.into_iter().filter(|&field| field != Field::LearnerGender) {
        let labels = taxonomy.table(field).filter(|(name, label)| label.weight > 0.0 && *name != "elementary");
        for (label, _) in labels {
            let filter = Filter::new(&[format!("{field}={}", label.to_uppercase())], &taxonomy).unwrap();
            for skeleton in sample(&taxonomy, 1, 2, &filter, &[]).unwrap_or_else(|error| panic!("{label}: {error}")) {
                assert!(skeleton.facts().get(field).contains(&label), "{field}={label}");
                assert_eq!(taxonomy.check_skeleton(&skeleton), []);
            }
        }
    }
}

#[test]
fn teenagers_are_drawn_only_when_asked_for_and_are_at_school() {
    let taxonomy = taxonomy();
    let filter = Filter::new(&["age=13-17", "gender=female,nonbinary"], &taxonomy).unwrap();
    for Skeleton { labels, student, .. } in sample(&taxonomy, 1, 60, &filter, &[]).unwrap() {
        assert!((13..=17).contains(&labels.age) && labels.gender != "male" && labels.living != "alone");
        assert!(student.is_some() && labels.second_problem.as_deref() != Some("sexual_concerns"));
    }
}

#[test]
fn every_age_in_a_range_is_drawn() {
    let taxonomy = taxonomy();
    for (youngest, oldest) in [(13, 19), (25, 30), (58, 62), (88, 90)] {
        let filter = Filter::new(&[format!("age={youngest}-{oldest}")], &taxonomy).unwrap();
        let ages = sample(&taxonomy, 1, 100, &filter, &[]).unwrap().into_iter().map(|one| one.labels.age);
        assert!(ages.collect::<std::collections::BTreeSet<_>>().into_iter().eq(youngest..=oldest));
    }
}
