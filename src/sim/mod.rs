//! Simulated patients. Start at `session`, which holds the turn loop.

mod counsellor;
mod course;
mod farewell;
mod guard;
mod memory;
mod moves;
mod pack;
mod patient;
mod probe;
mod prompts;
mod replay;
mod schedule;
mod session;
mod speech;

use serde::{Deserialize, Serialize};

use crate::data::Builtin;
use crate::error::{Error, Result, suggest};
use crate::profile::Taxonomy;
pub(crate) use counsellor::{Briefing, Candidate};
pub(crate) use course::{Cast, Course};
pub(crate) use pack::Pack;
pub(crate) use replay::{Moment, answer_case};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Protocol {
    pub sessions: u32,
    pub max_turns: u32,
    pub guard: bool,
    pub length_cue: bool,
    pub probes: bool,
}

/// What all the courses of a run share.
pub(crate) struct Simulator {
    seed: u64,
    settings: Protocol,
    taxonomy: Taxonomy,
    moves: moves::Moves,
    guard: guard::Guard,
    schedule: schedule::Schedule,
    probes: Option<probe::Probes>,
    prompts: prompts::Prompts,
}

impl Simulator {
    pub fn load(builtin: &Builtin, seed: u64, settings: Protocol) -> Result<Self> {
        let taxonomy = Taxonomy::load(builtin)?;
        let moves: moves::Moves = builtin.toml("moves/moves.toml")?.parse()?;
        let guard: guard::Guard = builtin.toml("moves/guard.toml")?.parse()?;
        let barred = taxonomy.archetypes.values().flat_map(|archetype| &archetype.cannot);
        let barred = barred.map(|id| (id, "profiles/archetypes.toml"));
        let unknown =
            barred.chain([(&guard.fallback, "moves/guard.toml")]).find(|(id, _)| !moves.moves.contains_key(*id));
        if let Some((id, path)) = unknown {
            let (file, advice) = (builtin.label(path), suggest(id, moves.moves.keys()));
            return Err(Error::Invalid(format!("{file}: there is no move `{id}`; {advice}")));
        }
        let file = builtin.toml("scenarios/schedule.toml")?;
        let schedule: schedule::Schedule = file.parse()?;
        if let Some(table) = schedule.faulty_table() {
            return Err(file
                .error(table, "give numbers from 0 up, with a weight above 0, and chances that add up to 1 at most"));
        }
        let probes =
            settings.probes.then(|| probe::Probes::parse(&builtin.toml("scenarios/probes.toml")?)).transpose()?;
        Ok(Self { seed, settings, taxonomy, moves, guard, schedule, probes, prompts: prompts::Prompts::load(builtin)? })
    }
}
