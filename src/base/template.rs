//! Jinja prompts. Values are inserted as text and never evaluated.

use std::fmt::Display;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;

use crate::base::assets::Assets;
use crate::base::error::{Error, Result, suggest};

/// Far more steps than a prompt takes, so that a runaway loop ends.
const FUEL: u64 = 5_000_000;

#[derive(Debug)]
pub(crate) struct Template {
    name: String,
    environment: Environment<'static>,
}

impl Template {
    /// `name` is what messages call it.
    pub fn new(name: impl Display, source: impl Into<String>) -> Result<Self> {
        let name = name.to_string();
        let mut environment = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(Error::invalid)?;
        environment.set_syntax(syntax);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_fuel(Some(FUEL));
        environment.add_template_owned(name.clone(), source.into()).map_err(Error::invalid)?;
        Ok(Self { name, environment })
    }

    /// The prompt `prompts/NAME.j2`, or the study's replacement for it.
    pub fn load(assets: &Assets, name: &str) -> Result<Self> {
        let path = format!("prompts/{name}.j2");
        Self::new(assets.label(&path), assets.text(&path)?)
    }

    pub fn render(&self, context: &impl Serialize) -> Result<String> {
        let template = self.environment.get_template(&self.name).map_err(Error::invalid)?;
        Ok(template.render(Serde(context)).map_err(Error::invalid)?.trim().to_owned())
    }

    /// Refuses a variable that the prompt will not be given.
    pub fn allow_only(&self, known: &[&str]) -> Result<()> {
        for name in self.variables() {
            let is_global = self.environment.globals().any(|(global, _)| global == name);
            if !is_global && !known.contains(&name.as_str()) {
                return Err(Error::Invalid(format!(
                    "{}: unknown variable `{name}`; {}",
                    self.name,
                    suggest(&name, known)
                )));
            }
        }
        Ok(())
    }

    pub fn variables(&self) -> Vec<String> {
        let template = self.environment.get_template(&self.name);
        let mut names: Vec<String> = template.iter().flat_map(|found| found.undeclared_variables(false)).collect();
        names.sort();
        names
    }
}
