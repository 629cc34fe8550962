//! From the study file to a checked plan.

mod calibration;
mod checks;
mod file;
mod frozen_files;
mod gate;
mod job;
mod models;
mod plan;
mod portable;
mod prices;
mod programs;
mod rejudge;
mod resolve;
mod resolver;
mod source;
mod work;

pub(crate) use gate::{GatePlan, GateTable};
pub(crate) use job::{Job, Task, case_name};
pub(crate) use plan::{
    CounsellorPlan, JudgePlan, LogEntry, ModelPlan, Moments, Plan, Scope, Simulation, SuitePlan, Work,
};
pub(crate) use portable::{KEPT_INPUTS, KeptFiles};
pub(crate) use prices::{Price, Prices};
pub(crate) use resolve::{ParsedStudy, Purpose, ResolvedStudy};
