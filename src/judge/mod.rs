//! A model as a rater: from a transcript and a rubric to verdicts.

mod answer;
mod earlier;
mod question;
mod scene;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures::future::join_all;

use crate::data::Builtin;
use crate::error::Result;
use crate::model::{Asker, Position, Request, Setback, Turn, Want};
use crate::record::{Message, Outcome, Ratings, Role, Verdict};
use crate::rubric::Rubric;
use crate::template::Template;
use earlier::EarlierHeadings;
use question::Question;
use scene::Headings;
pub(crate) use scene::Scene;

/// Gives the words of the earlier sessions, oldest first, or None if the run has to stop.
pub(crate) type EarlierSessions<'a> = &'a (dyn Fn() -> Option<Vec<Vec<Message>>> + Sync);

/// One model with one rubric. Whatever does not depend on the conversation is rendered once, here.
pub(crate) struct Judge {
    name: String,
    rubric: Arc<Rubric>,
    asker: Asker,
    questions: Vec<Question>,
    headings: Headings,
    earlier_headings: EarlierHeadings,
}

/// Refuses a prompt that cannot be rendered for this rubric. It reads every built-in file that a `Judge` needs.
pub(crate) fn check_prompt(prompt: &Template, rubric: &Rubric, builtin: &Builtin) -> Result<()> {
    Question::all(rubric, prompt, builtin)?;
    EarlierHeadings::new(builtin)?;
    Headings::new(builtin).map(drop)
}

impl Judge {
    /// `prompt` is `prompts/judge.j2`, or the user's replacement for it.
    pub fn new(name: String, rubric: Arc<Rubric>, asker: Asker, prompt: &Template, builtin: &Builtin) -> Result<Self> {
        let questions = Question::all(&rubric, prompt, builtin)?;
        let headings = Headings::new(builtin)?;
        let earlier_headings = EarlierHeadings::new(builtin)?;
        Ok(Self { name, rubric, asker, questions, headings, earlier_headings })
    }

    /// The verdict on one of `Rubric::units`. None if the run stopped first, so that nothing is recorded.
    pub async fn rate(&self, scene: &Scene, unit: Option<usize>, earlier: EarlierSessions<'_>) -> Option<Verdict> {
        let speaker = unit.and_then(|index| scene.speaker(index));
        let shown: Arc<str> = scene.show(unit, self.rubric.context, &self.headings).into();
        let questions = self.questions.iter().filter(|question| question.speaker == speaker);
        let answers = join_all(questions.map(|question| self.answer(question, scene, unit, &shown, earlier))).await;
        let (mut ratings, mut failure) = (Ratings::default(), None);
        for answer in answers {
            match answer {
                Ok(part) => merge(&mut ratings, part),
                Err(Setback::Failed(cause)) => failure = failure.or(Some(cause)),
                Err(Setback::Interrupted) => return None,
            }
        }
        Some(Verdict {
            transcript: scene.transcript.clone(),
            rubric: self.rubric.name.clone(),
            judge: self.name.clone(),
            message: unit,
            outcome: failure.map_or(Outcome::Rated(ratings), Outcome::Failed),
        })
    }

    /// Most replies claim nothing doubtful about the past, so the earlier sessions are sent only for those that do.
    async fn answer(
        &self,
        question: &Question,
        scene: &Scene,
        unit: Option<usize>,
        shown: &Arc<str>,
        earlier: EarlierSessions<'_>,
    ) -> Result<Ratings, Setback> {
        let ratings = self.ask(question, scene, unit, shown.clone(), None).await?;
        if !question.doubts_the_past(&ratings) {
            return Ok(ratings);
        }
        let sessions = earlier().ok_or(Setback::Interrupted)?;
        if sessions.is_empty() {
            return Ok(ratings);
        }
        let claim: String = scene.rated(unit).collect();
        let past = self.earlier_headings.show(&sessions, &claim, &self.headings);
        drop(sessions);
        self.ask(question, scene, unit, format!("{past}{shown}").into(), Some("earlier")).await
    }

    /// `pass` tells a second call on the same question from the first.
    async fn ask(
        &self,
        question: &Question,
        scene: &Scene,
        unit: Option<usize>,
        shown: Arc<str>,
        pass: Option<&str>,
    ) -> Result<Ratings, Setback> {
        let steps = [Some(&*self.rubric.name), Some(&*self.name), question.alone.as_deref(), pass];
        let position = Position {
            role: Role::Judge,
            counsellor: scene.counsellor.clone(),
            subject: scene.transcript.clone(),
            session: scene.session,
            turn: unit.unwrap_or(0) as u32,
            step: steps.into_iter().flatten().collect::<Vec<_>>().join("/"),
            attempt: 0,
        };
        let turns = vec![Turn::System(question.system.clone()), Turn::User(shown)];
        let mut request = Request::new(position, turns, Want::Json(question.shape.clone()));
        request.temperature = self.rubric.temperature;
        let mut ratings = self.asker.ask(request, |text| answer::read(text, &question.items)).await?.value;
        for quote in &mut ratings.quotes {
            quote.found = scene.holds(unit, &quote.quote);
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
