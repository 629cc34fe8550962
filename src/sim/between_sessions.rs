//! What the patient model writes between two sessions: the memory log, and the next scenario.

use std::sync::Arc;

use super::course::{Course, unrendered};
use super::{memory, speech};
use crate::model::{Hint, OutputSchema, Request, ResponseFormat, Step, StepError, ValidatingModel, parse_json};
use crate::record::{MemoryEntry, Message, Scenario, Transcript};

impl Course<'_> {
    /// The log is written from the spoken messages alone, so it cannot leak the profile.
    pub(super) async fn update_memory(
        &self,
        model: &ValidatingModel,
        last: &Transcript,
    ) -> Result<Vec<MemoryEntry>, StepError> {
        let prompts = &self.sim.prompts;
        let turns = prompts.memory(&last.memory, &Message::all_as_read(&last.messages)).map_err(unrendered)?;
        let schema = memory::schema(&last.memory, last.messages.len(), &prompts.note_stem);
        let position = self.position(last.session + 1, 0, Step::Memory);
        let changes = model.ask(Request::new(position, turns, ResponseFormat::Json(schema)), parse_json).await?;
        Ok(memory::apply(&last.memory, changes.value, last.session))
    }

    pub(super) async fn write_scenario(
        &self,
        model: &ValidatingModel,
        last: &Transcript,
        log: &[MemoryEntry],
    ) -> Result<Scenario, StepError> {
        let turns = self.scenario_prompt(last, log).map_err(unrendered)?;
        let format = ResponseFormat::Json(scenario_schema(&self.sim.prompts.opening_stem));
        let position = self.position(last.session + 1, 0, Step::Scenario);
        Ok(model.ask(Request::new(position, turns, format), read_scenario).await?.value)
    }
}

fn scenario_schema(opening_stem: &str) -> Arc<OutputSchema> {
    let mut schema = schemars::schema_for!(Scenario);
    schema.remove("$schema");
    schema.remove("title");
    let hint = Hint::StartsWith { pointer: "/properties/opening", words: opening_stem.to_owned() };
    OutputSchema::new("write_scenario", "", schema.to_value()).with_hints([hint]).into()
}

fn read_scenario(text: &str) -> Result<Scenario, String> {
    let mut scenario: Scenario = parse_json(text)?;
    let opening = speech::check(&scenario.opening, "");
    scenario.opening = opening.map_err(|flaw| format!("the opening is unusable, as {}", flaw.objection()))?;
    if scenario.event.trim().is_empty() || !(1..=3).contains(&scenario.agenda.len()) {
        return Err("a scenario needs an event, and an agenda of one to three items".to_owned());
    }
    Ok(scenario)
}
