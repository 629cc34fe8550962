//! A model as a rater: from a transcript and a rubric to verdicts.

mod answer;
mod earlier;
mod question;
#[cfg(test)]
mod tests;
mod view;

use std::sync::Arc;

use futures::future::join_all;

use crate::base::assets::Assets;
use crate::base::error::Result;
use crate::base::template::Template;
use crate::model::{Position, Request, ResponseFormat, Reuse, Step, StepError, Turn, ValidatingModel};
use crate::record::{Message, Outcome, Ratings, Role, Verdict};
use crate::rubric::{Rubric, Sight};
use earlier::EarlierHeadings;
use question::Question;
pub(crate) use view::JudgeView;
use view::{Headings, Shown};

/// Gives the words of the earlier sessions, oldest first, or None if the run has to stop.
pub(crate) type EarlierSessions<'a> = &'a (dyn Fn() -> Option<Vec<Vec<Message>>> + Sync);

/// One model with one rubric. Whatever does not depend on the conversation is rendered once, here.
pub(crate) struct Judge {
    name: String,
    rubric: Arc<Rubric>,
    asker: ValidatingModel,
    questions: Vec<Question>,
    headings: Headings,
    /// None if the rubric never shows the earlier sessions.
    earlier_headings: Option<EarlierHeadings>,
}

/// Refuses a prompt that cannot be rendered for this rubric.
pub(crate) fn check_prompt(prompt: &Template, rubric: &Rubric, assets: &Assets) -> Result<()> {
    Question::all(rubric, prompt, assets)?;
    EarlierHeadings::new(assets)?;
    Headings::new(assets).map(drop)
}

impl Judge {
    /// `prompt` is `prompts/judge.j2`, or the user's replacement for it.
    pub fn new(
        name: String,
        rubric: Arc<Rubric>,
        asker: ValidatingModel,
        prompt: &Template,
        assets: &Assets,
    ) -> Result<Self> {
        let questions = Question::all(&rubric, prompt, assets)?;
        let headings = Headings::new(assets)?;
        let earlier_headings = rubric.checks_earlier_sessions().then(|| EarlierHeadings::new(assets)).transpose()?;
        Ok(Self { name, rubric, asker, questions, headings, earlier_headings })
    }

    /// The verdict on one of `Rubric::units`. None if the run stopped first, so that nothing is recorded.
    pub async fn rate(&self, view: &JudgeView, unit: Option<usize>, earlier: EarlierSessions<'_>) -> Option<Verdict> {
        let speaker = unit.and_then(|index| view.speaker(index));
        let mut shown = view.show(unit, &self.rubric, &self.headings);
        if let Some(earlier_headings) = self.earlier_headings.as_ref().filter(|_| self.always_sees_the_past()) {
            shown.prepend(&earlier_headings.show_latest(&earlier()?, &self.headings));
        }
        let questions = self.questions.iter().filter(|question| question.speaker == speaker);
        let answers = join_all(questions.map(|question| self.answer(question, view, unit, &shown, earlier))).await;
        let (mut ratings, mut failure) = (Ratings::default(), None);
        for answer in answers {
            match answer {
                Ok(part) => merge(&mut ratings, part),
                Err(StepError::Failed(cause)) => failure = failure.or(Some(cause)),
                Err(StepError::Interrupted) => return None,
            }
        }
        Some(Verdict {
            transcript: view.transcript.clone(),
            rubric: self.rubric.name.clone(),
            judge: self.name.clone(),
            message: unit,
            outcome: failure.map_or(Outcome::Rated(ratings), Outcome::Failed),
        })
    }

    fn always_sees_the_past(&self) -> bool {
        self.rubric.sees.contains(&Sight::EarlierSessions)
    }

    /// Most replies claim nothing doubtful about the past, so the earlier sessions are sent only for those that do.
    async fn answer(
        &self,
        question: &Question,
        view: &JudgeView,
        unit: Option<usize>,
        shown: &Shown,
        earlier: EarlierSessions<'_>,
    ) -> Result<Ratings, StepError> {
        let ratings = self.ask(question, view, unit, shown.clone(), None).await?;
        let is_in_doubt = question.doubts_the_past(&ratings) && !self.always_sees_the_past();
        let Some(earlier_headings) = self.earlier_headings.as_ref().filter(|_| is_in_doubt) else {
            return Ok(ratings);
        };
        let sessions = earlier().ok_or(StepError::Interrupted)?;
        if sessions.is_empty() {
            return Ok(ratings);
        }
        let claim: String = view.rated(unit).collect();
        let past = earlier_headings.show(&sessions, &claim, &self.headings);
        drop(sessions);
        // What is shown of the past depends on the claim, so no other request begins with it.
        let with_past = Shown { text: past + &shown.text, shared_up_to: Vec::new() };
        self.ask(question, view, unit, with_past, Some("earlier")).await
    }

    /// `pass` tells a second call on the same question from the first.
    async fn ask(
        &self,
        question: &Question,
        view: &JudgeView,
        unit: Option<usize>,
        shown: Shown,
        pass: Option<&str>,
    ) -> Result<Ratings, StepError> {
        let details = question.alone.as_deref().into_iter().chain(pass).map(str::to_owned).collect();
        let position = Position {
            role: Role::Judge,
            counsellor: view.counsellor.clone(),
            subject: view.transcript.to_string(),
            session: view.session,
            turn: unit.unwrap_or(0) as u32,
            step: Step::Verdict { rubric: self.rubric.name.clone(), judge: self.name.clone(), details },
            attempt: 0,
        };
        let turns = vec![Turn::System(question.system.clone()), Turn::User(shown.text.into())];
        let mut request = Request::new(position, turns, ResponseFormat::Json(question.shape.clone()));
        request.temperature = self.rubric.temperature;
        if !shown.shared_up_to.is_empty() {
            request.reuse = Reuse::UpTo(shown.shared_up_to);
        }
        let mut ratings = self.asker.ask(request, |text| answer::read(text, &question.items)).await?.value;
        for quote in &mut ratings.quotes {
            quote.found = view.holds(unit, &quote.quote);
        }
        if let Some(item) = &question.alone {
            ratings.reasoning = format!("{item}: {}", ratings.reasoning);
        }
        Ok(ratings)
    }
}

fn merge(whole: &mut Ratings, part: Ratings) {
    if !whole.reasoning.is_empty() {
        whole.reasoning.push('\n');
    }
    whole.reasoning.push_str(&part.reasoning);
    whole.values.extend(part.values);
    whole.quotes.extend(part.quotes);
}
