//! `caseload run --dry-run`.

use std::io::Write;
use std::path::Path;

use super::print;
use crate::analysis::detectable_difference;
use crate::base::error::Result;
use crate::base::text::{printable, wrapped};
use crate::model::{BYTES_PER_TOKEN, Turn};
use crate::report::cost_text;
use crate::run::{self, Estimate, Lengths};
use crate::store::{Journal, Manifest, RunReader};
use crate::study::{ResolvedStudy, Work};
use crate::suite::pairs::MHQR;

/// An assumed standard deviation of one patient's difference in MHQR between two counsellors.
const PAIRED_DEVIATION: f64 = 0.75;

#[derive(clap::Args)]
#[group(id = "estimate", requires = "dry_run", multiple = true)]
pub(super) struct Flags {
    /// With --dry-run, also print the first prompt of each kind
    #[arg(long)]
    show_prompts: bool,
    /// With --dry-run, the tokens in a counsellor's reply [default: the folder's mean, or 120]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    reply_tokens: Option<u16>,
    /// With --dry-run, the tokens in a verdict [default: the folder's mean, or 150]
    #[arg(long, value_name = "N")]
    verdict_tokens: Option<u16>,
    /// With --dry-run, the tokens of reasoning in each call [default: the folder's mean, or 200]
    #[arg(long, value_name = "N")]
    reasoning_tokens: Option<u16>,
}

pub(super) fn dry_run(study: &ResolvedStudy, folder: &Path, flags: &Flags, out: &mut impl Write) -> Result<()> {
    let [reply, verdict, reasoning] =
        [flags.reply_tokens, flags.verdict_tokens, flags.reasoning_tokens].map(|tokens| tokens.map(usize::from));
    let lengths = Lengths { reply, verdict, reasoning };
    let old = Manifest::read(folder)?;
    let ledger = Journal::ledger(folder)?;
    let prices = Manifest::for_plan(old.as_ref(), &study.plan, &ledger, folder)?.plan.prices;
    let begun = old.map(|_| RunReader::under(folder, study.plan.clone())).transpose()?;
    let Estimate { cost, prompts } = run::estimate(study, begun.as_ref(), lengths)?;
    if let Some(overview) = study.source.overview() {
        print(out, &format!("{overview}\n"))?;
    }
    if flags.show_prompts {
        print_prompts(&prompts, out)?;
    }
    if cost.rows.is_empty() && begun.is_some() {
        return print(out, &format!("The study is valid. Nothing is left to do in {}.\n", folder.display()));
    }
    let (title, measured) = match begun {
        Some(_) => (
            format!("Left to do in {}", folder.display()),
            " Where the folder has a model's own lengths, they are used.",
        ),
        None => ("Estimate".to_owned(), ""),
    };
    let mut notes = vec![format!(
        "This takes every session to its turn limit, with each provider's cache rule, {BYTES_PER_TOKEN} bytes a token, \
         {}.{measured} Patients who leave lower the cost. Refused moves, answers asked for again and a cache that \
         expires raise it.",
        lengths.describe()
    )];
    let [_, spent] = ledger.spent(&prices);
    notes.extend(what_it_buys(study, begun.as_ref(), spent, cost.money)?);
    let notes: Vec<String> = notes.iter().map(|note| wrapped(note) + "\n").collect();
    print(out, &format!("The study is valid. {title}:\n\n{}\n{}", cost_text::cost(&cost, true), notes.join("\n")))
}

/// How far the budget goes, and what so many patients can show.
fn what_it_buys(
    study: &ResolvedStudy,
    begun: Option<&RunReader>,
    spent: f64,
    to_spend: Option<f64>,
) -> Result<Option<String>> {
    let plan = &study.plan;
    let planned = if let Work::Courses(simulation) = &plan.work { simulation.profiles.len() } else { 0 };
    let mut sentences = Vec::new();
    let mut patients = planned;
    if let Some((budget, to_spend)) = study.budget.zip(to_spend) {
        let money = (budget - spent).max(0.0);
        let finished = begun.map(run::patients_finished).transpose()?.unwrap_or(0);
        let each = to_spend / (planned.saturating_sub(finished)) as f64;
        if spent > 0.0 {
            sentences.push(format!("The folder has spent {spent:.2}."));
        }
        if each.is_normal() {
            let bought = finished.saturating_add((money / each) as usize);
            sentences.push(format!("At about {each:.2} a patient, the budget of {budget} buys {bought} patients."));
            patients = bought.min(planned);
        }
        if to_spend > money {
            sentences.push(format!("The study is over the budget of {budget}, at which the run would stop."));
        }
    }
    let is_on_mhqr = plan.standard.first().is_some_and(|rubric| rubric == MHQR) && !plan.judges.is_empty();
    if let Some(difference) = detectable_difference(patients, PAIRED_DEVIATION).filter(|_| is_on_mhqr) {
        sentences.push(format!(
            "With {patients} patients, a comparison finds a difference of {difference:.2} in MHQR four times in five, if \
             patients' differences have a standard deviation of {PAIRED_DEVIATION}."
        ));
    }
    Ok((!sentences.is_empty()).then(|| sentences.join(" ")))
}

pub(super) fn print_prompts(prompts: &[(String, Vec<Turn>)], out: &mut impl Write) -> Result<()> {
    for (heading, turns) in prompts {
        for turn in turns {
            let (role, text) = match turn {
                Turn::System(text) => ("system", text),
                Turn::User(text) => ("user", text),
                Turn::Assistant { text, .. } | Turn::Call { answer: text, .. } => ("assistant", text),
            };
            print(out, &printable(&format!("==== {heading}: {role} ====\n{text}\n\n")))?;
        }
    }
    Ok(())
}
