//! Which rubrics a study's judges can be tested under, and with which pairs.

use std::path::Path;

use indexmap::IndexMap;

use super::resolver::Resolver;
use super::work::DEFAULT_RUBRIC;
use crate::base::assets::{self, Assets};
use crate::base::error::{Error, Result};
use crate::base::input;
use crate::rubric::Rubric;
use crate::sim::Pack;
use crate::suite::pairs::{self, MHQR};

impl Resolver<'_> {
    /// By name, how the study refers to each of its rubrics: as a built-in one, or by a path.
    fn rubrics_in_use(&self) -> Result<IndexMap<String, String>> {
        let file = self.file;
        let mut references = match (&file.rubrics, file.lone_suite()) {
            (Some(listed), _) => listed.clone(),
            (None, Some(suite)) => self.suite("suite", suite, 0)?.rubrics,
            (None, None) => Vec::from_iter(file.has_standard_sessions().then(|| DEFAULT_RUBRIC.to_owned())),
        };
        for (index, name) in file.packs.iter().enumerate() {
            references.extend(Pack::parse(&self.named(&format!("packs.{index}"), "scenarios/packs", name)?)?.rubrics);
        }
        for (at, name) in file.suites_beside() {
            references.extend(self.suite(&at, name, 0)?.rubrics);
        }
        let mut rubrics = IndexMap::new();
        for reference in references {
            rubrics.entry(self.rubric("rubrics", &reference)?.name).or_insert(reference);
        }
        Ok(rubrics)
    }

    /// The study's rubrics that have a set of pairs, or else MHQR.
    pub(super) fn rubrics_with_pairs(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (name, reference) in self.rubrics_in_use()? {
            let own = Rubric::calibration_file(&self.named("rubrics", "rubrics", &reference)?)?;
            names.extend((own.is_some() || has_builtin_pairs(&name)).then_some(name));
        }
        if names.is_empty() {
            names.push(MHQR.to_owned());
        }
        Ok(names)
    }

    /// The study's own version of the rubric, if it has one. Any pairs that it names take their place in the assets.
    pub(super) fn rubric_with_its_pairs(&mut self, name: &str) -> Result<Rubric> {
        let reference = self.rubrics_in_use()?.swap_remove(name).unwrap_or_else(|| name.to_owned());
        let file = self.named("rubrics", "rubrics", &reference)?;
        let rubric = Rubric::parse(&file)?;
        if let Some(own) = Rubric::calibration_file(&file)? {
            let path = self.folder.join(Path::new(&reference).with_file_name("")).join(own);
            self.assets.replace(&pairs::path(&rubric.name), path.display().to_string(), input::read(&path)?);
        } else if !has_builtin_pairs(&rubric.name) {
            let known =
                [MHQR.to_owned()].into_iter().chain(assets::names(pairs::PATH_START)).collect::<Vec<_>>().join(" and ");
            return Err(Error::Invalid(format!(
                "`{name}` has no calibration pairs; write some, and name their file as `calibration` in a rubric of \
                 your own. The built-in {known} have theirs"
            )));
        }
        Ok(rubric)
    }
}

fn has_builtin_pairs(rubric: &str) -> bool {
    Assets::default().text(&pairs::path(rubric)).is_ok()
}
