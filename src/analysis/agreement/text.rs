//! Agreement as text: the headline figures, and then the tables that hold something.

use std::fmt;

use super::compare::Comparison;
use super::criterion::Answers;
use super::headline::Headline;
use super::report::{Agreement, Section};
use crate::base::text::{one_line, printable, table, wrapped};

impl Section {
    /// Judges come first, so that the people's rows stand together under them.
    fn comparisons(&self) -> Vec<&Comparison> {
        let mut found: Vec<&Comparison> = self.raters.iter().chain(&self.pairs).filter(|found| found.n > 0).collect();
        found.sort_by_key(|found| !found.judge);
        found
    }

    /// Whether it asks for yes or no, and nobody said yes.
    fn is_empty(&self) -> bool {
        self.answers == Answers::YesNo && self.comparisons().iter().all(|found| found.f1.is_none())
    }

    fn header(&self) -> Vec<String> {
        let particular: &[&str] = match self.answers {
            Answers::YesNo => &["yes", "precision", "recall", "F1"],
            Answers::Levels(_) | Answers::Range { .. } => &["quadratic", "95% interval", "tau-b", "rho", "macro-F1"],
            Answers::Unordered(_) => &["macro-F1"],
        };
        let common = ["rater", "against", "n", "kappa", "95% interval", "AC1"];
        common.iter().chain(particular).map(|&name| name.to_owned()).collect()
    }

    fn row(&self, found: &Comparison) -> Vec<String> {
        let interval = |ends: Option<[f64; 2]>| ends.map_or("n/a".into(), |[a, b]| format!("{a:.2} to {b:.2}"));
        let mut row = vec![found.rater.clone(), found.reference.clone(), found.n.to_string()];
        row.extend([number(found.kappa), interval(found.kappa_ci95), number(found.ac1)]);
        match self.answers {
            Answers::YesNo => {
                row.push(found.positives.unwrap_or(0).to_string());
                row.extend([found.precision, found.recall, found.f1].map(number));
            }
            Answers::Levels(_) | Answers::Range { .. } => {
                row.extend([number(found.quadratic_kappa), interval(found.quadratic_kappa_ci95)]);
                row.extend([found.tau_b, found.spearman, found.macro_f1].map(number));
            }
            Answers::Unordered(_) => row.push(number(found.macro_f1)),
        }
        row
    }

    fn show(&self, title: &str, has_panel: bool) -> String {
        let mut rows = vec![self.header()];
        rows.extend(self.comparisons().into_iter().map(|found| self.row(found)));
        let mut text = format!("{}\n{}", printable(title), table(&rows, &[1]));
        if has_panel {
            text += &format!("Panel: alpha {}, W {}\n", number(self.alpha), number(self.kendall_w));
        }
        text + "\n"
    }
}

fn show_headline(headline: &Headline) -> String {
    let title = format!("{} against all the people, on {}", one_line(&headline.rater), headline.basis());
    let figures: Vec<Vec<String>> = headline.figures().into_iter().map(|(name, value)| vec![name, value]).collect();
    let counsellors = table(&headline.counsellor_rows(), &[]);
    let gap = if counsellors.is_empty() { "" } else { "\n" };
    format!("{title}\n{}\n{counsellors}{gap}", table(&figures, &[1]))
}

fn number(value: Option<f64>) -> String {
    value.map_or("n/a".into(), |value| format!("{value:.3}"))
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let has_panel = self.panel.len() > 1;
        let mut text: String = self.summary.iter().map(show_headline).collect();
        let (empty, filled): (Vec<_>, Vec<_>) = self.criteria.iter().partition(|one| one.section.is_empty());
        let (pooled, apart): (Vec<_>, Vec<_>) =
            filled.into_iter().partition(|one| self.pooled_over.contains(&one.criterion));
        text.extend(apart.iter().map(|one| one.section.show(&one.criterion, has_panel)));
        if self.pooled_over.len() > 1 && !self.pooled.is_empty() {
            text += &self.pooled.show(&format!("Pooled over {} criteria", self.pooled_over.len()), has_panel);
        }
        text.extend(pooled.iter().map(|one| one.section.show(&one.criterion, has_panel)));
        write!(f, "{text}")?;
        if !empty.is_empty() {
            let names: Vec<&str> = empty.iter().map(|one| one.criterion.as_str()).collect();
            writeln!(f, "{}", wrapped(&printable(&format!("Nobody said yes to {}.", names.join(", ")))))?;
        }
        if has_panel {
            writeln!(f, "The panel is {}.", printable(&self.panel.join(", ")))?;
        }
        if text.contains("n/a") {
            writeln!(f, "n/a: undefined, because there are too few labels or they fall in one class only.")?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", printable(note)))
    }
}
