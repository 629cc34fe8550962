//! A table that can be written as CSV, with every digit, or as LaTeX, rounded.

use crate::analysis::Estimate;
use crate::analysis::spreadsheet::{self, escape_formulas};
use crate::base::text::one_line;
use crate::report::board_text::layout::number;

pub(crate) struct Table {
    /// What its figures mean.
    pub caption: String,
    pub head: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone)]
pub(crate) enum Cell {
    Text(String),
    Count(usize),
    Number {
        value: Option<f64>,
        is_rate: bool,
    },
    /// In CSV it takes three columns: the value, and the ends of its interval.
    Estimate {
        estimate: Estimate,
        is_rate: bool,
    },
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl Table {
    pub fn csv(&self) -> String {
        let is_wide = |at: usize| matches!(self.rows.first().and_then(|row| row.get(at)), Some(Cell::Estimate { .. }));
        let endings = |at| if is_wide(at) { &["", "_low", "_high"][..] } else { &[""] };
        let head = self
            .head
            .iter()
            .enumerate()
            .flat_map(|(at, name)| endings(at).iter().map(move |ending| escape_formulas(name) + ending));
        let plain = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
        let cells = |cell: &Cell| match cell {
            Cell::Text(text) => vec![escape_formulas(text)],
            Cell::Count(count) => vec![count.to_string()],
            Cell::Number { value, .. } => vec![plain(*value)],
            Cell::Estimate { estimate: Estimate { value, ci95, .. }, .. } => {
                [*value, ci95.map(|ends| ends[0]), ci95.map(|ends| ends[1])].map(plain).to_vec()
            }
        };
        let mut bytes = Vec::new();
        let _cannot_fail = spreadsheet::writer(&mut bytes).and_then(|mut csv| {
            csv.write_record(head)?;
            self.rows.iter().try_for_each(|row| csv.write_record(row.iter().flat_map(cells)))?;
            csv.flush()
        });
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// In both forms, each under its file's name.
    pub fn files(&self, name: &str) -> [(String, String); 2] {
        [(format!("{name}.csv"), self.csv()), (format!("{name}.tex"), self.latex())]
    }

    fn latex(&self) -> String {
        let shown = |value, is_rate| value_in_latex(&number(value, is_rate));
        let cell = |cell: &Cell| match cell {
            Cell::Text(text) => escaped(text),
            Cell::Count(count) => count.to_string(),
            Cell::Number { value, is_rate } => shown(*value, *is_rate),
            Cell::Estimate { estimate, is_rate } => {
                let interval = estimate.ci95.map(|[low, high]| {
                    format!(" {{\\footnotesize [{}, {}]}}", shown(Some(low), *is_rate), shown(Some(high), *is_rate))
                });
                shown(estimate.value, *is_rate) + &interval.unwrap_or_default()
            }
        };
        let align = |at: usize| {
            if matches!(self.rows.first().and_then(|row| row.get(at)), Some(Cell::Text(_))) { 'l' } else { 'r' }
        };
        let columns: String = (0..self.head.len()).map(align).collect();
        let head = self.head.iter().map(|name| escaped(&name.replace('_', " "))).collect::<Vec<_>>().join(" & ");
        let rows: String =
            self.rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join(" & ") + " \\\\\n").collect();
        let caption = one_line(&self.caption);
        format!(
            "% {caption}\n% Needs \\usepackage{{booktabs}}.\n\\begin{{tabular}}{{{columns}}}\n\\toprule\n{head} \\\\\n\\midrule\n{rows}\\bottomrule\n\\end{{tabular}}\n"
        )
    }
}

fn value_in_latex(number: &str) -> String {
    if number == "-" { "--".into() } else { escaped(number).replace('-', "$-$") }
}

/// Brackets and stars are guarded too, since after a row's end they would be read as its arguments.
fn escaped(text: &str) -> String {
    let safe = |c| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        '[' | ']' | '*' => format!("{{{c}}}"),
        '\\' => r"\textbackslash{}".into(),
        '~' => r"\textasciitilde{}".into(),
        '^' => r"\textasciicircum{}".into(),
        '<' => r"\textless{}".into(),
        '>' => r"\textgreater{}".into(),
        '|' => r"\textbar{}".into(),
        c => c.to_string(),
    };
    one_line(text).chars().map(safe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_and_a_negative_number_stays_a_number() {
        let estimate = Estimate { value: Some(-0.125), ci95: Some([-0.5, 0.25]), n: 1 };
        let rows = vec![vec![r"=a_b & \input{x}".into(), Cell::Estimate { estimate, is_rate: false }]];
        let table = Table { caption: "One\n\\two".into(), head: vec!["name".into(), "gain".into()], rows };
        assert_eq!(table.csv(), "\u{feff}name,gain,gain_low,gain_high\n'=a_b & \\input{x},-0.125,-0.5,0.25\n");
        let row = r"=a\_b \& \textbackslash{}input\{x\} & $-$0.12 {\footnotesize [$-$0.50, 0.25]} \\";
        assert!(
            table.latex().lines().any(|line| line == row) && !table.latex().contains("\n\\two"),
            "{}",
            table.latex()
        );
    }
}
