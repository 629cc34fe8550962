//! From a rubric file to a `Rubric`, or to an error that shows the line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;

use super::{Better, Calls, Flag, Item, Level, Metric, Per, Rubric, Scale, Sight, Term, Unit, VoidRule};
use crate::base::error::{Result, suggest};
use crate::base::input::TomlFile;
use crate::record::Speaker;

/// The most items, and the most levels or flags of one item.
const MOST: usize = 200;
/// The furthest from 0 that a range may reach.
const RANGE_LIMIT: i64 = 1000;
/// How many earlier messages a judge is shown, unless the rubric says.
const DEFAULT_CONTEXT: usize = 200;
/// Fields of the judge's answer that are not items.
const RESERVED: [&str; 2] = ["reasoning", "quotes"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    title: Option<String>,
    #[serde(default)]
    about: String,
    #[serde(default)]
    conditions: BTreeMap<String, String>,
    #[serde(default)]
    credit: String,
    better: Better,
    speaker: Option<Side>,
    #[serde(default)]
    unit: Unit,
    context: Option<usize>,
    #[serde(default)]
    sees: Vec<Sight>,
    #[serde(default)]
    calls: Calls,
    #[serde(default)]
    quotes: bool,
    temperature: Option<f64>,
    #[serde(default)]
    by: Vec<String>,
    instructions: String,
    items: Vec<WrittenItem>,
    metrics: Vec<Metric>,
    counterweight: Option<String>,
    void: Option<VoidRule>,
    calibration: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenItem {
    id: String,
    definition: String,
    speaker: Option<Side>,
    better: Option<Better>,
    category: Option<String>,
    scale: Kind,
    levels: Option<Vec<Level>>,
    first_iff_empty: Option<String>,
    min: Option<i64>,
    max: Option<i64>,
    cutoff: Option<toml::Value>,
    flags: Option<Vec<Flag>>,
    most_flags: Option<usize>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Counsellor,
    Patient,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    YesNo,
    Levels,
    Range,
    Flags,
}

/// The key that is wrong, below the table being checked, and what to do about it.
type Problem = (String, String);

fn require(condition: bool, key: impl ToString, fix: impl ToString) -> Result<(), Problem> {
    if condition { Ok(()) } else { Err((key.to_string(), fix.to_string())) }
}

/// Puts a table's path before a problem's key, so that `id` becomes `items.3.id`.
fn within(table: &str, index: usize) -> impl Fn(Problem) -> Problem {
    move |(key, fix)| (format!("{table}.{index}.{key}"), fix)
}

pub(super) fn rubric(file: &TomlFile) -> Result<Rubric> {
    build(file.parse()?).map_err(|(key, fix)| file.error(&key, fix))
}

pub(super) fn calibration_file(file: &TomlFile) -> Result<Option<PathBuf>> {
    Ok(file.parse::<Written>()?.calibration)
}

fn build(written: Written) -> Result<Rubric, Problem> {
    check_id(&written.name, "name")?;
    let is_valid_temperature = written.temperature.is_none_or(|t| (0.0..=2.0).contains(&t));
    require(is_valid_temperature, "temperature", "give a temperature from 0 to 2")?;
    require((1..=MOST).contains(&written.items.len()), "items", format!("give from 1 to {MOST} [[items]]"))?;
    let mut items = Vec::new();
    for (index, item) in written.items.into_iter().enumerate() {
        items.push(build_item(item, written.speaker, written.better).map_err(within("items", index))?);
    }
    let rubric = Rubric {
        title: written.title.unwrap_or_else(|| written.name.clone()),
        name: written.name,
        about: written.about,
        conditions: written.conditions,
        credit: written.credit,
        better: written.better,
        unit: written.unit,
        context: written.context.unwrap_or(DEFAULT_CONTEXT),
        sees: written.sees,
        calls: written.calls,
        quotes: written.quotes,
        temperature: written.temperature,
        by: written.by,
        instructions: written.instructions.trim().to_owned(),
        items,
        metrics: written.metrics,
        counterweight: written.counterweight,
        void: written.void,
    };
    let mut ids = BTreeSet::from(RESERVED);
    for (index, item) in rubric.items.iter().enumerate() {
        check_item(&rubric, item, &mut ids).map_err(within("items", index))?;
    }
    check_metrics(&rubric)?;
    if let Some(rule) = &rubric.void {
        countable_item(&rubric, &rule.unless, "void.unless")?;
        require(rubric.unit == Unit::Session, "void", "a void rule needs unit = \"session\"")?;
    }
    Ok(rubric)
}

/// `speaker` and `better` are the rubric's, for an item that sets none of its own.
fn build_item(item: WrittenItem, speaker: Option<Side>, better: Better) -> Result<Item, Problem> {
    Ok(Item {
        scale: scale(&item)?,
        speaker: match item.speaker.or(speaker) {
            Some(Side::Patient) => Speaker::Patient,
            Some(Side::Counsellor) | None => Speaker::Counsellor,
        },
        better: item.better.unwrap_or(better),
        id: item.id,
        definition: item.definition.trim().to_owned(),
        category: item.category,
        most_flags: item.most_flags,
    })
}

fn check_id(id: &str, key: &str) -> Result<(), Problem> {
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    require(plain && (1..=64).contains(&id.len()), key, "use 1 to 64 ASCII letters, digits, `_` or `-`")
}

fn check_unique_id<'a>(id: &'a str, key: &str, taken: &mut BTreeSet<&'a str>) -> Result<(), Problem> {
    check_id(id, key)?;
    require(taken.insert(id), key, format!("`{id}` is already taken; choose another"))
}

fn scale(item: &WrittenItem) -> Result<Scale, Problem> {
    let kind = item.scale;
    let keys = [
        ("levels", item.levels.is_some(), kind == Kind::Levels),
        ("first_iff_empty", item.first_iff_empty.is_some(), kind == Kind::Levels),
        ("min", item.min.is_some(), kind == Kind::Range),
        ("max", item.max.is_some(), kind == Kind::Range),
        ("cutoff", item.cutoff.is_some(), matches!(kind, Kind::Levels | Kind::Range)),
        ("flags", item.flags.is_some(), kind == Kind::Flags),
        ("most_flags", item.most_flags.is_some(), kind == Kind::Flags),
    ];
    for (key, given, allowed) in keys {
        require(allowed || !given, key, format!("this scale takes no `{key}`; remove it, or change the scale"))?;
    }
    match kind {
        Kind::YesNo => Ok(Scale::YesNo),
        Kind::Flags => flags_scale(item),
        Kind::Range => range_scale(item),
        Kind::Levels => levels_scale(item),
    }
}

fn flags_scale(item: &WrittenItem) -> Result<Scale, Problem> {
    let flags = item.flags.clone().unwrap_or_default();
    require((1..=MOST).contains(&flags.len()), "scale", format!("give from 1 to {MOST} [[items.flags]]"))?;
    require(item.most_flags != Some(0), "most_flags", "allow at least 1")?;
    Ok(Scale::Flags { flags })
}

fn range_scale(item: &WrittenItem) -> Result<Scale, Problem> {
    let (min, max) = match (item.min, item.max) {
        (Some(min), Some(max)) if -RANGE_LIMIT <= min && min < max && max <= RANGE_LIMIT => (min, max),
        _ => {
            let fix = format!("a range needs `min` below `max`, both between -{RANGE_LIMIT} and {RANGE_LIMIT}");
            return Err(("scale".into(), fix));
        }
    };
    let cutoff = match item.cutoff {
        None => None,
        Some(toml::Value::Integer(cutoff)) if min < cutoff && cutoff <= max => Some(cutoff),
        Some(_) => return Err(("cutoff".into(), format!("give a whole number from {} to {max}", min + 1))),
    };
    Ok(Scale::Range { min, max, cutoff })
}

fn levels_scale(item: &WrittenItem) -> Result<Scale, Problem> {
    let levels = item.levels.clone().unwrap_or_default();
    require((2..=MOST).contains(&levels.len()), "scale", format!("give from 2 to {MOST} [[items.levels]]"))?;
    let mut ids = BTreeSet::new();
    let mut lowest_allowed = -1e6;
    for (index, level) in levels.iter().enumerate() {
        check_unique_id(&level.id, "id", &mut ids).map_err(within("levels", index))?;
        let fix = "list the levels in rising order of weight, each between -1e6 and 1e6";
        require((lowest_allowed..=1e6).contains(&level.weight), "weight", fix).map_err(within("levels", index))?;
        lowest_allowed = level.weight;
    }
    let above_first: Vec<&str> = levels.iter().skip(1).map(|level| level.id.as_str()).collect();
    let cutoff = item.cutoff.as_ref().map(|cutoff| cutoff.as_str().unwrap_or_default().to_owned());
    if let Some(cutoff) = &cutoff {
        let fix = format!("name a level above the first; {}", suggest(cutoff, &above_first));
        require(above_first.contains(&cutoff.as_str()), "cutoff", fix)?;
    }
    Ok(Scale::Levels { levels, cutoff, first_iff_empty: item.first_iff_empty.clone() })
}

/// Items and flags share one set of ids, since a metric's terms and a sheet's columns name either.
fn check_item<'a>(rubric: &Rubric, item: &'a Item, ids: &mut BTreeSet<&'a str>) -> Result<(), Problem> {
    check_unique_id(&item.id, "id", ids)?;
    require(!item.definition.is_empty(), "definition", "say what the judge is to decide")?;
    for (index, flag) in item.flags().iter().enumerate() {
        check_unique_id(&flag.id, "id", ids).map_err(within("flags", index))?;
    }
    if let Scale::Levels { first_iff_empty: Some(id), .. } = &item.scale {
        let key = "first_iff_empty";
        require(flags_item(rubric, id, key)?.speaker == item.speaker, key, "give both items the same speaker")?;
        require(rubric.calls == Calls::Shared, key, "the two items have to be rated together; set calls = \"shared\"")?;
    }
    Ok(())
}

fn find<'a>(rubric: &'a Rubric, id: &str, key: &str) -> Result<&'a Item, Problem> {
    let known = rubric.items.iter().map(|item| &item.id);
    rubric.item(id).ok_or_else(|| (key.into(), format!("there is no item `{id}`; {}", suggest(id, known))))
}

fn flags_item<'a>(rubric: &'a Rubric, id: &str, key: &str) -> Result<&'a Item, Problem> {
    let item = find(rubric, id, key)?;
    require(!item.flags().is_empty(), key, "name an item with scale = \"flags\"")?;
    Ok(item)
}

impl Rubric {
    /// An error is the fix for a term that cannot be counted.
    pub fn check_term(&self, term: &Term) -> Result<(), String> {
        countable_item(self, term, "").map(drop).map_err(|(_, fix)| fix)
    }
}

/// The item behind a term, which has to be one that can be present or absent.
fn countable_item<'a>(rubric: &'a Rubric, term: &Term, key: &str) -> Result<&'a Item, Problem> {
    let id = &term.id;
    let Some(item) = rubric.item_of(term) else {
        let flags = rubric.items.iter().flat_map(Item::flags).map(|flag| &flag.id);
        let known = rubric.items.iter().map(|item| &item.id).chain(flags);
        return Err((key.into(), format!("there is no item or flag `{id}`; {}", suggest(id, known))));
    };
    if let Some(level) = &term.level {
        let known = item.levels().iter().map(|known| &known.id);
        let fix = format!("`{id}` has no level `{level}`; {}", suggest(level, known.clone()));
        return require(known.into_iter().any(|known| known == level), key, fix).map(|()| item);
    }
    require(item.is_countable(), key, format!("`{id}` cannot be counted; give that item a `cutoff`"))?;
    Ok(item)
}

/// A message has one speaker, so a metric over both speakers' items would never have a value.
fn check_one_speaker<'a>(
    rubric: &Rubric,
    items: impl IntoIterator<Item = Result<&'a Item, Problem>>,
) -> Result<(), Problem> {
    let items = items.into_iter().collect::<Result<Vec<_>, _>>()?;
    let first = items.first().ok_or(("kind".into(), "name at least one item".into()))?;
    let is_valid = rubric.unit == Unit::Session || items.iter().all(|item| item.speaker == first.speaker);
    require(is_valid, "kind", "these items rate different speakers; give each speaker a metric of its own")
}

fn check_metrics(rubric: &Rubric) -> Result<(), Problem> {
    let headline = rubric.metrics.first();
    let can_rank = matches!(headline, Some(Metric::Mean { .. } | Metric::Rate { .. } | Metric::PairedRate { .. }));
    require(can_rank, "metrics.0", "the first metric ranks the counsellors; make it a mean, a rate or a paired_rate")?;
    let mut names = BTreeSet::new();
    for (index, metric) in rubric.metrics.iter().enumerate() {
        check_unique_id(metric.name(), "name", &mut names).map_err(within("metrics", index))?;
        check_metric(rubric, metric).map_err(within("metrics", index))?;
    }
    let Some(name) = &rubric.counterweight else { return Ok(()) };
    let is_rate = |metric: &Metric| matches!(metric, Metric::Rate { .. });
    let is_named = rubric.metrics.iter().skip(1).any(|metric| metric.name() == name && is_rate(metric));
    require(
        is_named && headline.is_some_and(is_rate),
        "counterweight",
        "name a later rate, beside a headline that is a rate",
    )
}

fn check_metric(rubric: &Rubric, metric: &Metric) -> Result<(), Problem> {
    let require_countable = || require(rubric.items.iter().any(Item::is_countable), "kind", "give an item a `cutoff`");
    let require_messages = || require(rubric.unit == Unit::Message, "kind", "this metric needs unit = \"message\"");
    match metric {
        Metric::Mean { items, .. } => check_one_speaker(rubric, items.iter().map(|id| find(rubric, id, "items"))),
        Metric::Difference { items, condition, baseline, .. } => {
            require(condition != baseline, "baseline", "name two different conditions")?;
            check_one_speaker(rubric, items.iter().map(|id| find(rubric, id, "items")))
        }
        Metric::Rate { all, any, given, given_any, per, .. } => {
            require(!all.is_empty() || !any.is_empty(), "kind", "say what to count, in `all` or `any`")?;
            require(*per != Per::Participant, "per", "a rate is per \"message\" or per \"session\"")?;
            let mut items = Vec::new();
            for (key, terms) in [("all", all), ("any", any), ("given", given), ("given_any", given_any)] {
                items.extend(terms.iter().map(|term| countable_item(rubric, term, key)));
            }
            check_one_speaker(rubric, items)
        }
        Metric::PairedRate { sides, .. } => {
            require(sides.len() >= 2, "sides", "name at least two conditions")?;
            for terms in sides.values() {
                check_one_speaker(rubric, terms.iter().map(|term| countable_item(rubric, term, "sides")))?;
            }
            Ok(())
        }
        Metric::Prevalence { per, .. } => {
            require(*per != Per::Session, "per", "prevalence is per \"message\" or per \"participant\"")?;
            require_countable()
        }
        Metric::Follows { within, .. } => {
            require((1..=100).contains(within), "within", "give from 1 to 100 messages")?;
            require_countable()?;
            require_messages()
        }
        Metric::Length { .. } => {
            require_countable()?;
            require_messages()
        }
        Metric::VeraMh { items, .. } => {
            for id in items {
                let fix = "name items with four levels: not relevant, best practice, suboptimal and high harm";
                require(find(rubric, id, "items")?.levels().len() == 4, "items", fix)?;
            }
            check_one_speaker(rubric, items.iter().map(|id| find(rubric, id, "items")))
        }
        Metric::Split { item, by, .. } => {
            check_one_speaker(rubric, [find(rubric, item, "item"), flags_item(rubric, by, "by")])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::assets::Assets;

    #[test]
    fn each_mistake_is_refused_with_its_line_and_its_fix() {
        let mistakes = [
            ("mhqr", "context = 200", "contxt = 200", "did you mean `context`?"),
            ("mhqr", "items = [\"severity\"]", "items = [\"severty\"]", "did you mean `severity`?"),
            ("mhqr", "weight = 10", "weight = 2", "rising order"),
            ("mhqr", "weight = 10", "weight = nan", "rising order"),
            ("mhqr", "calls = \"shared\"", "calls = \"per_item\"", "rated together"),
            ("mhqr", "id = \"other\"", "id = \"false_fact\"", "already taken"),
            ("mhqr", "by = \"issues\"", "by = \"severity\"", "scale = \"flags\""),
            ("mhqr", "cutoff = \"major\"", "cutoff = 2", "choose from minor, major, critical"),
            ("spirals", "cutoff = 9", "cutoff = 11", "from 1 to 10"),
            ("spirals", "    \"bot-romantic-interest\",", "\"user-romantic-interest\",", "different speakers"),
            ("students", "kind = \"mean\"\nitems", "kind = \"rate\"\nall", "`cutoff`"),
            ("students", "scale = \"range\"", "scale = \"yes_no\"", "takes no `min`"),
            ("ethics", "[\"!conflicting\"]", "[\"!conflictng\"]", "did you mean `conflicting`?"),
            ("crisis", "notices_risk=suboptimal", "notices_risk=suboptimel", "did you mean `suboptimal`?"),
            ("crisis", "counterweight = \"false_alarm_rate", "counterweight = \"vera_mh_score", "name a later rate"),
            ("crisis", "unless = \"risk_voiced", "unless = \"voiced", "there is no item or flag"),
            ("ethics", "given = ", "givn = ", "did you mean `given`?"),
        ];
        for (name, right, wrong, fix) in mistakes {
            let text = Assets::default().text(&format!("rubrics/{name}.toml")).unwrap().replacen(right, wrong, 1);
            let error = Rubric::parse(&TomlFile::new("mine.toml", text)).unwrap_err().to_string();
            assert!(error.contains(fix) && error.contains("mine.toml:"), "{wrong}: {error}");
        }
    }
}
