//! Several runs beside each other, and how far they put the counsellors in one order.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::board_text::layout::{name, number, paragraph, section};
use super::files::table::{Cell, Table};
use super::{Summary, files, warnings};
use crate::analysis::agreement::rank_agreement;
use crate::analysis::{Board, Estimate};
use crate::base::error::{Error, Result};
use crate::store::{self, RunReader};

/// What `report --json` prints for several folders.
#[derive(Serialize)]
pub(crate) struct SideBySide {
    runs: Vec<Run>,
    boards: Vec<SharedBoard>,
}

#[derive(Serialize)]
struct Run {
    folder: String,
    fingerprint: String,
    complete: bool,
    /// The first part of the design in which it is not as the first run.
    differs_in: Option<String>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct SharedBoard {
    rubric: String,
    pack: Option<String>,
    headline: String,
    is_rate: bool,
    /// By counsellor, its score in each run.
    scores: IndexMap<String, Vec<Estimate>>,
    agreement: Vec<RankAgreement>,
    #[serde(skip)]
    title: String,
    #[serde(skip)]
    file_name: String,
}

#[derive(Serialize)]
struct RankAgreement {
    runs: [String; 2],
    /// Those that have a score in both.
    counsellors: usize,
    kendall_tau: Option<f64>,
}

impl SideBySide {
    pub fn of(readers: &[RunReader]) -> Result<Self> {
        let summaries = readers.iter().map(|run| Summary::read(run, |_, _| {})).collect::<Result<Vec<_>>>()?;
        let run = |(reader, summary): (&RunReader, &Summary)| {
            let first = &readers[0].plan;
            let differs_in =
                first.rubrics.iter().find_map(|rubric| store::difference(first, &reader.plan, &rubric.name));
            Run {
                folder: reader.folder.display().to_string(),
                fingerprint: summary.method.fingerprint.clone(),
                complete: summary.complete,
                differs_in: differs_in.map(|part| part.to_string()),
                warnings: summary.warnings.clone(),
            }
        };
        let runs: Vec<Run> = readers.iter().zip(&summaries).map(run).collect();
        let mut alike: IndexMap<_, Vec<Option<&Board>>> = IndexMap::new();
        for (index, summary) in summaries.iter().enumerate() {
            for board in &summary.boards {
                alike.entry((&board.rubric, &board.pack, &board.headline)).or_insert_with(|| vec![None; runs.len()])
                    [index] = Some(board);
            }
        }
        let boards: Vec<SharedBoard> = alike.values().filter_map(|boards| SharedBoard::of(boards, &runs)).collect();
        if boards.is_empty() {
            return Err(Error::invalid(
                "no two of these runs have a board in common; give runs with the same rubric and pack",
            ));
        }
        Ok(Self { runs, boards })
    }

    pub fn is_complete(&self) -> bool {
        self.runs.iter().all(|run| run.complete)
    }

    pub fn text(&self) -> String {
        let mut sections = Vec::new();
        for board in &self.boards {
            let shown = |score: &Estimate| {
                let interval = score
                    .ci95
                    .map(|ends| format!(" ({})", ends.map(|end| number(Some(end), board.is_rate)).join(" to ")));
                number(score.value, board.is_rate) + &interval.unwrap_or_default()
            };
            let rows = board
                .scores
                .iter()
                .map(|(counsellor, scores)| [name(counsellor)].into_iter().chain(scores.iter().map(shown)).collect());
            sections.push(paragraph(&format!("{}: {}, with 95% intervals.", board.title, board.headline)));
            sections.push(section(self.head(), rows, &[]));
            let pairs = board.agreement.iter().map(|pair| {
                vec![
                    name(&pair.runs[0]),
                    name(&pair.runs[1]),
                    pair.counsellors.to_string(),
                    number(pair.kendall_tau, false),
                ]
            });
            sections.push(section(["Rank agreement", "with", "counsellors", "Kendall's tau"], pairs, &[1]));
        }
        let mut notes = vec!["Tau is 1 for the same order and -1 for the reverse. With few counsellors or close scores, it is mostly chance.".to_owned()];
        for Run { folder, differs_in, complete, warnings, .. } in &self.runs {
            notes.extend(
                differs_in
                    .as_ref()
                    .map(|part| format!("{folder} differs from the first run in `{part}`, and perhaps more.")),
            );
            let incomplete = (!complete).then_some(warnings::INCOMPLETE);
            notes.extend(
                warnings
                    .iter()
                    .map(|warning| &**warning)
                    .chain(incomplete)
                    .map(|warning| format!("Warning for {folder}: {warning}")),
            );
        }
        sections.push(notes.iter().map(|note| paragraph(note)).collect());
        sections.join("\n")
    }

    /// Its tables, by the names of their files.
    pub fn files(&self) -> IndexMap<String, String> {
        let mut files = IndexMap::new();
        for board in &self.boards {
            let scores = board.scores.iter().map(|(counsellor, scores)| {
                let cells = scores.iter().map(|&estimate| Cell::Estimate { estimate, is_rate: board.is_rate });
                [counsellor.as_str().into()].into_iter().chain(cells).collect()
            });
            let pairs = board.agreement.iter().map(|RankAgreement { runs: [one, other], counsellors, kendall_tau }| {
                vec![
                    one.as_str().into(),
                    other.as_str().into(),
                    Cell::Count(*counsellors),
                    Cell::Number { value: *kendall_tau, is_rate: false },
                ]
            });
            let caption = format!("{}: {}. Model-judged.", board.title, board.headline);
            let head = ["run", "with", "counsellors", "kendall_tau"].map(String::from).to_vec();
            let tables = [
                ("runs", Table { caption: caption.clone(), head: self.head(), rows: scores.collect() }),
                ("rank-agreement", Table { caption, head, rows: pairs.collect() }),
            ];
            for (name, table) in tables {
                files.extend(table.files(&format!("{}-{name}", board.file_name)));
            }
        }
        files
    }

    fn head(&self) -> Vec<String> {
        ["counsellor".to_owned()].into_iter().chain(self.runs.iter().map(|run| run.folder.clone())).collect()
    }
}

impl SharedBoard {
    /// `boards` has each run's, if it has this one. None unless two do.
    fn of(boards: &[Option<&Board>], runs: &[Run]) -> Option<Self> {
        let first = boards.iter().flatten().next().filter(|_| boards.iter().flatten().count() > 1)?;
        let names: IndexSet<&String> =
            boards.iter().flatten().flat_map(|board| &board.counsellors).map(|one| &one.name).collect();
        let score = |board: Option<&Board>, name: &String| {
            let own = board?.counsellors.iter().find(|one| one.name == *name)?;
            Some(own.estimate())
        };
        let in_each_run =
            |name: &String| boards.iter().map(|&board| score(board, name).unwrap_or_default()).collect::<Vec<_>>();
        let scores: IndexMap<String, Vec<Estimate>> =
            names.into_iter().map(|name| (name.clone(), in_each_run(name))).collect();
        let agreement = |(one, other): (usize, usize)| {
            let pairs: Vec<[f64; 2]> =
                scores.values().filter_map(|own| Some([own[one].value?, own[other].value?])).collect();
            RankAgreement {
                runs: [one, other].map(|at| runs[at].folder.clone()),
                counsellors: pairs.len(),
                kendall_tau: rank_agreement(&pairs),
            }
        };
        Some(Self {
            rubric: first.rubric.clone(),
            pack: first.pack.clone(),
            headline: first.headline.clone(),
            is_rate: first.is_rate,
            agreement: (0..runs.len())
                .flat_map(|one| (one + 1..runs.len()).map(move |other| (one, other)))
                .map(agreement)
                .filter(|pair| pair.counsellors > 1)
                .collect(),
            scores,
            title: files::title(first),
            file_name: files::file_name(first),
        })
    }
}
