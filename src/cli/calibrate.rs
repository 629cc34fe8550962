//! `caseload calibrate`.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::run::{conclude, drive};
use super::{Exit, agree, print, print_json};
use crate::analysis::agreement::{Agreement, Labels, Standard};
use crate::base::draw::digest;
use crate::base::error::{Error, Result};
use crate::base::input::{Input, is_json};
use crate::import::read_labels;
use crate::report;
use crate::run::{Ending, Options};
use crate::store::{Manifest, RunReader};
use crate::study::{ParsedStudy, Purpose, ResolvedStudy, Work};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The study whose judges are tested
    study: PathBuf,
    /// The study's run folder, so that its report shows the result
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Test them only under this rubric [default: each of the study's that has pairs, or else mhqr]
    #[arg(long, value_name = "NAME", conflicts_with = "ratings")]
    rubric: Option<String>,
    /// Judge the conversations of this file, in MindEval2's form, and compare with its people's ratings
    #[arg(long, value_name = "FILE")]
    ratings: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) async fn calibrate(args: Args, out: &mut impl Write) -> Result<Exit> {
    let ending = match &args.ratings {
        Some(ratings) => against_people(&args, ratings, out).await?,
        None => on_planted_faults(&args, out).await?,
    };
    conclude(ending)
}

/// The judges are tested with the wording that the run in `--out` began with, since it is their scores that count.
fn prepare(args: &Args, purpose: &Purpose, folder: &Path) -> Result<ResolvedStudy> {
    let begun = Manifest::read(folder)?.or(Manifest::read(&args.out)?);
    ParsedStudy::read(&args.study)?.resolve(purpose, begun.as_ref().map(|manifest| &manifest.plan))
}

async fn on_planted_faults(args: &Args, out: &mut impl Write) -> Result<Ending> {
    let names = match &args.rubric {
        Some(name) => vec![name.clone()],
        None => ParsedStudy::read(&args.study)?.rubrics_with_pairs()?,
    };
    // Every set is checked before any is paid for.
    let mut studies = Vec::new();
    for name in names {
        let purpose = Purpose::Calibrate(name);
        let rubric = prepare(args, &purpose, &args.out)?.plan.standard.concat();
        let folder = report::calibration_folder(&args.out, &rubric);
        studies.push((prepare(args, &purpose, &folder)?, rubric, folder));
    }
    let mut ending = Ending::Finished;
    let mut results = Vec::new();
    for (study, rubric, folder) in &studies {
        match drive(study, folder, Options::default()).await? {
            Ending::Finished => {}
            Ending::Unfinished => ending = Ending::Unfinished,
            stopped @ Ending::Stopped(_) => return Ok(stopped),
        }
        results.extend(report::calibration_of(rubric, &args.out, &study.plan)?);
    }
    match args.json {
        true => print_json(out, &serde_json::json!({ "judges": results }))?,
        false => print(out, &results.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))?,
    }
    agree::refresh_page(&args.out)?;
    Ok(ending)
}

async fn against_people(args: &Args, ratings: &Path, out: &mut impl Write) -> Result<Ending> {
    if !is_json(&Input::on_disk(ratings))? {
        let advice = "is not in MindEval2's form, which holds the conversations; \
                      for a filled-in sheet or other CSV, use `caseload agree FILE --run DIR`";
        return Err(Error::in_file(ratings, advice));
    }
    // Files of the same name may hold different conversations, and corrected ratings should cost nothing.
    let purpose = Purpose::Ratings(ratings.to_owned());
    let Work::Conversations(entries) = prepare(args, &purpose, &args.out)?.plan.work else {
        return Err(Error::in_file(ratings, "holds no conversations"));
    };
    let contents: Vec<_> = entries.iter().map(|entry| (&entry.id, &entry.digest)).collect();
    let folder = args.out.join(format!("ratings-{:08x}", digest(&contents) as u32));
    let study = prepare(args, &purpose, &folder)?;
    let files = [ratings.to_owned()];
    let mut labels =
        Labels::new(&read_labels(&files, &Default::default())?, Standard::Rubric(study.plan.rubrics[0].clone()))?;
    study.plan.judges.iter().try_for_each(|judge| labels.add_judge(&judge.name).map(drop))?;
    let ending = drive(&study, &folder, Options::default()).await?;
    if matches!(ending, Ending::Stopped(_)) {
        return Ok(ending);
    }
    let run = RunReader::open(&folder)?;
    agree::add_verdicts(&mut labels, &run)?;
    labels.add_default_jury()?;
    let agreement = Agreement::new(&labels, None)?;
    agree::show(&agreement, args.json, out)?;
    agree::keep(&agreement, &files, &run.plan, &args.out);
    Ok(ending)
}
