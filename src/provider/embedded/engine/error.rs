//! What can go wrong when loading or running an embedded model.

use std::fmt::Display;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum EngineError {
    #[error(
        "cannot download {model} from {endpoint}: {cause}. The first run needs the network: check \
         your connection and run again, or name a local folder that holds the model"
    )]
    NoNetwork { model: String, endpoint: String, cause: String },
    #[error(
        "cannot find the model {model}: {cause}. Name a local folder or a Hugging Face model, such \
         as HuggingFaceTB/SmolLM2-360M-Instruct; for a private or gated model, set HF_TOKEN"
    )]
    UnknownModel { model: String, cause: String },
    #[error(
        "{model} has an unsupported architecture: {found}. The embedded endpoint runs plain Llama \
         models (LlamaForCausalLM), such as HuggingFaceTB/SmolLM2-360M-Instruct; serve any other \
         with Ollama or vLLM"
    )]
    UnsupportedArchitecture { model: String, found: String },
    #[error(
        "{}: {problem}. A model needs config.json, tokenizer.json, tokenizer_config.json, a chat \
         template and safetensors weights; if a file is damaged, download the model again",
        path.display()
    )]
    BrokenFolder { path: PathBuf, problem: String },
    #[error(
        "the prompt has {prompt_tokens} tokens, which leaves no room for a reply in the model's \
         context of {context} tokens. Shorten the prompt or use a model with a longer context"
    )]
    PromptTooLong { prompt_tokens: usize, context: usize },
    #[error("{0}")]
    Storage(String),
    #[error("interrupted. Run the same command to carry on")]
    Cancelled,
    #[error("{0}")]
    Other(String),
}

impl EngineError {
    pub(super) fn broken(path: &Path, problem: impl Display) -> Self {
        Self::BrokenFolder { path: path.to_owned(), problem: problem.to_string() }
    }
}
