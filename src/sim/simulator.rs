//! What all the courses of a run share.

use super::trust::TrustRules;
use super::{move_guard, moves, probe, prompts, schedule};
use crate::base::assets::Assets;
use crate::base::error::{Error, Result, suggest};
use crate::profile::Taxonomy;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Protocol {
    pub sessions: u32,
    pub max_turns: u32,
    pub guard: bool,
    pub length_cue: bool,
    pub probes: bool,
    pub trust: bool,
    /// Whether sessions are tagged with the age band, gender and language. A run does so for all of them or none.
    pub demographic_tags: bool,
}

pub(crate) struct Simulator {
    pub(super) seed: u64,
    pub(super) settings: Protocol,
    pub(super) taxonomy: Taxonomy,
    pub(super) moves: moves::Moves,
    pub(super) guard: move_guard::Guard,
    pub(super) schedule: schedule::Schedule,
    pub(super) probes: Option<probe::Probes>,
    pub(super) trust: Option<TrustRules>,
    pub(super) prompts: prompts::Prompts,
}

impl Simulator {
    /// The built-in files that it reads, besides the taxonomy's and those for probes and trust.
    pub const FILES: [&str; 14] = [
        "moves/moves.toml",
        "moves/guard.toml",
        "scenarios/schedule.toml",
        "prompts/patient.j2",
        "prompts/patient_start.j2",
        "prompts/commit_move.j2",
        "prompts/move_accepted.j2",
        "prompts/move_refused.j2",
        "prompts/memory.j2",
        "prompts/memory_input.j2",
        "prompts/scenario.j2",
        "prompts/scenario_input.j2",
        "prompts/stem_note.j2",
        "prompts/stem_opening.j2",
    ];
    pub const PROBES: &str = "scenarios/probes.toml";
    pub const FOR_TRUST: [&str; 2] = TrustRules::FILES;

    pub fn load(assets: &Assets, seed: u64, settings: Protocol) -> Result<Self> {
        let taxonomy = Taxonomy::load(assets)?;
        let moves: moves::Moves = assets.toml("moves/moves.toml")?.parse()?;
        let guard: move_guard::Guard = assets.toml("moves/guard.toml")?.parse()?;
        let barred = taxonomy.archetypes.values().flat_map(|archetype| &archetype.cannot);
        let barred = barred.map(|id| (id, "profiles/archetypes.toml"));
        let unknown =
            barred.chain([(&guard.fallback, "moves/guard.toml")]).find(|(id, _)| !moves.moves.contains_key(*id));
        if let Some((id, path)) = unknown {
            let (file, advice) = (assets.label(path), suggest(id, moves.moves.keys()));
            return Err(Error::Invalid(format!("{file}: there is no move `{id}`; {advice}")));
        }
        let file = assets.toml("scenarios/schedule.toml")?;
        let schedule: schedule::Schedule = file.parse()?;
        if let Some(table) = schedule.faulty_table() {
            return Err(file
                .error(table, "give numbers from 0 up, with a weight above 0, and chances that add up to 1 at most"));
        }
        let probes = settings.probes.then(|| probe::Probes::parse(&assets.toml(Self::PROBES)?)).transpose()?;
        let trust = settings.trust.then(|| TrustRules::load(assets)).transpose()?;
        let prompts = prompts::Prompts::load(assets)?;
        Ok(Self { seed, settings, taxonomy, moves, guard, schedule, probes, trust, prompts })
    }
}
