//! From the study file to a checked plan.

mod file;
mod job;
mod models;
mod plan;
mod rejudge;
mod resolve;
mod work;

pub(crate) use job::{Job, Task};
pub(crate) use plan::{CounsellorPlan, JudgePlan, Listed, ModelPlan, Plan, Scope, Simulation, Work};
pub(crate) use resolve::{Draft, Feed, Purpose, Resolved};
