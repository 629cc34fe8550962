//! Simulated patients. Start at `turn_loop`.

mod between_sessions;
mod commitment;
mod course;
mod farewell;
mod handed_over;
mod memory;
mod move_guard;
mod moves;
mod pack;
mod pack_draw;
mod patient;
mod probe;
mod prompts;
mod schedule;
mod session;
mod simulator;
mod speech;
mod trust;
mod turn_loop;

pub(crate) use course::Course;
pub(crate) use handed_over::{ForkPoint, answer_case};
pub(crate) use pack::Pack;
pub(crate) use session::Players;
pub(crate) use simulator::{Protocol, Simulator};
pub(crate) use turn_loop::Watcher;
