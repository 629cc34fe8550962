//! Calls, tokens and money, for the terminal.

use std::collections::BTreeMap;

use crate::base::text::table;
use crate::store::{Cost, CostRow};

/// One row for each role and model. `detail` splits them by the counsellor whose results they served.
pub(crate) fn cost(cost: &Cost, detail: bool) -> String {
    let mut groups: BTreeMap<_, Vec<&CostRow>> = BTreeMap::new();
    for row in &cost.rows {
        groups.entry((row.role, &row.model, if detail { &*row.counsellor } else { "" })).or_default().push(row);
    }
    let header = ["Cost", "model", "calls", "input", "cached", "written", "output", "reasoning", "money"];
    let mut rows = vec![header.map(String::from).to_vec()];
    for ((role, model, counsellor), group) in groups {
        let role = if counsellor.is_empty() { role.to_string() } else { format!("{role} ({counsellor})") };
        rows.push(line(role, model, &group));
    }
    rows.push(line("total".into(), "", &Vec::from_iter(&cost.rows)));
    let uncounted: u64 = cost.rows.iter().map(|row| row.uncounted).sum();
    let note = (uncounted > 0).then(|| format!("The tokens of {uncounted} calls are unknown, and are left out.\n"));
    table(&rows, &[1]) + &note.unwrap_or_default()
}

fn line(title: String, model: &str, rows: &[&CostRow]) -> Vec<String> {
    let sum = |part: fn(&CostRow) -> u64| rows.iter().map(|row| part(row)).fold(0, u64::saturating_add).to_string();
    let counted = rows.is_empty() || rows.iter().any(|row| row.uncounted < row.calls);
    let tokens = |part| if counted { sum(part) } else { "unknown".to_owned() };
    let money = match rows.iter().try_fold(0.0, |total, row| Some(total + row.money?)) {
        Some(money) if money > 0.0 && money < 1.0 => format!("{money:.4}"),
        Some(money) => format!("{money:.2}"),
        None => "unknown".to_owned(),
    };
    vec![
        title,
        model.to_owned(),
        sum(|row| row.calls),
        tokens(|row| row.usage.input),
        tokens(|row| row.usage.cached),
        tokens(|row| row.usage.cache_write),
        tokens(|row| row.usage.output),
        tokens(|row| row.usage.reasoning),
        money,
    ]
}
