//! Turns messages into a prompt with the model's own chat template.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Value, json};

use super::EngineError;
use super::files::{Files, read_json, read_text};

const NAME: &str = "chat";

/// Far more steps than any chat needs, so that a template that loops ends in an error.
const FUEL: u64 = 10_000_000;

pub(super) struct Template {
    environment: Environment<'static>,
    /// The token that ends a turn, if `tokenizer_config.json` names one.
    pub(super) end_token: Option<String>,
}

impl Template {
    pub(super) fn load(files: &Files) -> Result<Self, EngineError> {
        let path = files.require("tokenizer_config.json")?;
        let settings: Value = read_json(&path)?;
        let written = &settings["chat_template"];
        let mut named = written.as_array().into_iter().flatten();
        let default = named.find(|entry| entry["name"] == "default");
        let source = match default.map_or(written, |entry| &entry["template"]).as_str() {
            Some(source) => source.to_owned(),
            None => read_text(
                &files
                    .find(&["chat_template.jinja"])?
                    .ok_or_else(|| EngineError::broken(&path, "no chat template, so choose an Instruct model"))?,
            )?,
        };
        let invalid = |e| EngineError::broken(&path, format!("the chat template is invalid: {e}"));

        let mut environment = Environment::new();
        let mut syntax = SyntaxConfig::builder();
        syntax.trim_blocks(true).lstrip_blocks(true);
        environment.set_syntax(syntax.build().map_err(invalid)?);
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| {
            Err::<String, _>(Error::new(ErrorKind::InvalidOperation, message))
        });
        let token = |name: &str| {
            let entry = &settings[name];
            Some(entry.as_str().or(entry["content"].as_str())?.to_owned())
        };
        for name in ["bos_token", "eos_token", "unk_token", "pad_token"] {
            environment.add_global(name, token(name).unwrap_or_default());
        }
        environment.add_template_owned(NAME, source).map_err(invalid)?;
        Ok(Self { environment, end_token: token("eos_token") })
    }

    /// The prompt up to where the assistant's reply begins.
    pub(super) fn render<'a>(&self, messages: impl Iterator<Item = (&'a str, String)>) -> Result<String, EngineError> {
        let messages: Vec<Value> =
            messages.map(|(role, content)| json!({ "role": role, "content": content })).collect();
        let context = json!({ "messages": messages, "add_generation_prompt": true });
        self.environment
            .get_template(NAME)
            .and_then(|template| template.render(minijinja::value::Serde(&context)))
            .map_err(|e| EngineError::Other(format!("the model's chat template refuses the messages: {e}")))
    }
}
