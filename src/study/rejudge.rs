//! The plan for judging a stored run's sessions again.

use std::sync::Arc;

use super::plan::Plan;
use super::resolver::Resolver;
use crate::base::error::Result;
use crate::rubric::Rubric;

impl Resolver<'_> {
    /// The parent's work and counsellors, under today's wording of its rubrics. `own` is the study's empty plan.
    pub(super) fn rejudge(&self, parent: &Plan, own: Plan) -> Result<Plan> {
        self.check_frozen(parent, |path| !Plan::is_for_judges(path))?;
        let mut plan = parent.clone();
        plan.note = own.note;
        plan.prices.extend(own.prices);
        plan.replaced.retain(|path| !Plan::is_for_judges(path));
        plan.replaced.extend(own.replaced);
        for rubric in &mut plan.rubrics {
            if let Some(current) = self.current(parent, &rubric.name)? {
                *rubric = Arc::new(current);
            }
        }
        Ok(plan)
    }

    /// None for a user's rubric that the study does not list, which keeps its stored wording.
    fn current(&self, parent: &Plan, name: &str) -> Result<Option<Rubric>> {
        match self.listed_rubric(name)? {
            None if parent.has_builtin_rubric(name) => self.rubric("rubrics", name).map(Some),
            listed => Ok(listed),
        }
    }
}
