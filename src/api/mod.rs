//! The library's public face.

mod counsellor;

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use crate::analysis::Decision;
use crate::base::error::Error;
use crate::report::{self, Summary};
use crate::run::{self, Ending, Options};
use crate::store::RunReader;
use crate::study::{ParsedStudy, Purpose};
pub use counsellor::{Conversation, Counsellor, Reply};

/// A checked study file, ready to run.
pub struct Study {
    draft: ParsedStudy,
    options: Options,
}

impl fmt::Debug for Study {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Study").finish_non_exhaustive()
    }
}

impl Study {
    /// Reads a study and every file that it names. No model is called.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let draft = ParsedStudy::read(path.as_ref())?;
        draft.resolve(&Purpose::Run, None)?;
        Ok(Self { draft, options: Options { is_decided: report::is_decided, ..Options::default() } })
    }

    /// Supplies the counsellor that the study calls `model = "custom/NAME"`.
    #[must_use]
    pub fn with_counsellor<R: Into<Reply> + 'static>(
        mut self,
        name: impl Into<String>,
        counsellor: impl Counsellor<R>,
    ) -> Self {
        self.options.custom.insert(name.into(), Arc::new(counsellor::Adapter(counsellor, PhantomData)));
        self
    }

    /// Runs the study in `folder`, or resumes it there, and writes its `report.html`. It needs a Tokio runtime.
    ///
    /// Failed sessions and verdicts are not errors: see [`Report::is_complete`].
    /// If the future is dropped, only the calls in flight are lost.
    pub async fn run(&self, folder: impl AsRef<Path>) -> Result<Report, Error> {
        let folder = folder.as_ref();
        let study = run::prepare(&self.draft, &Purpose::Run, folder)?;
        report::check_gate(&study.plan, folder)?;
        let files_to_keep = self.draft.files_to_keep(&study.plan, folder)?;
        match run::run(&study, folder, &Options { files_to_keep, ..self.options.clone() }).await? {
            Ending::Stopped(error) => Err(error),
            Ending::Finished | Ending::Unfinished => report::write_page(&RunReader::open(folder)?).map(Report),
        }
    }
}

/// The results of a run. It displays as the leaderboard, and serialises as `caseload report --json` does.
#[derive(Debug, serde::Serialize)]
pub struct Report(Summary);

/// One counsellor's place on the run's first rubric.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Standing {
    /// As in the study.
    pub name: String,
    /// None if nothing was judged.
    pub score: Option<f64>,
    /// None with fewer than two patients.
    pub ci95: Option<[f64; 2]>,
    /// The replies that were given.
    pub replies: usize,
    /// The replies that count towards the score.
    pub judged: usize,
}

impl Report {
    /// Reads a run folder. Nothing is run or written.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        Summary::read(&RunReader::open(folder.as_ref())?, |_, _| {}).map(Self)
    }

    /// Whether running again has nothing to add.
    pub fn is_complete(&self) -> bool {
        self.0.complete
    }

    /// Whether the study's `[gate]` passed. None if it has none.
    pub fn passes_gate(&self) -> Option<bool> {
        self.0.decision().map(|decision| decision == Decision::Pass)
    }

    /// Best first.
    pub fn standings(&self) -> Vec<Standing> {
        let standing = |of: &crate::analysis::Standing| Standing {
            name: of.name.clone(),
            score: of.score,
            ci95: of.ci95,
            replies: of.replies,
            judged: of.judged,
        };
        self.0.counsellors.iter().map(standing).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.text(false))
    }
}
