//! What every other part uses: errors, seeded draws, built-in files, templates, and reading and printing text.

pub(crate) mod assets;
pub(crate) mod draw;
pub(crate) mod error;
pub(crate) mod input;
pub(crate) mod sync;
pub(crate) mod template;
pub(crate) mod text;
