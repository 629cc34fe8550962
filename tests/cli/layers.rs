//! Holds the code to the layers in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module may import only from the rows above its own.
const LAYERS: [&[&str]; 17] = [
    &["base"],
    &["record"],
    &["model"],
    &["profile"],
    &["rubric"],
    &["suite"],
    &["counsellor"],
    &["sim", "judge", "analysis"],
    &["import"],
    &["author"],
    &["provider"],
    &["study"],
    &["store"],
    &["run"],
    &["report"],
    &["api"],
    &["cli"],
];

fn layer(module: &str) -> usize {
    LAYERS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|end| end == "rs")).collect()
}

/// Each source file's top module, path and code, less its tests.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Vec::new();
    for file in rust_files(&root) {
        let path = file.strip_prefix(&root).unwrap().to_owned();
        let module = path.iter().next().unwrap().to_string_lossy().into_owned();
        let is_test =
            path.iter().any(|part| ["tests", "tests.rs", "fixtures.rs", "tiny.rs"].iter().any(|it| part == *it));
        if is_test || ["lib.rs", "main.rs"].contains(&module.as_str()) {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        sources.push((module, path, code));
    }
    sources
}

#[test]
fn imports_run_one_way() {
    let import = Regex::new(r"\bcrate::(\{|\w+)").unwrap();
    let mut wrong = Vec::new();
    for (module, path, code) in sources() {
        for found in import.captures_iter(&code).filter(|found| found[1] != module) {
            if layer(&found[1]) >= layer(&module) {
                wrong.push(format!("{} imports {}", path.display(), &found[1]));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn the_simulator_the_judge_and_the_analysis_use_no_file_socket_or_clock() {
    let outside = Regex::new(r"\b(std::(fs|net|process|env)|tokio::|reqwest::|SystemTime|Instant)").unwrap();
    let pure = sources().into_iter().filter(|(module, ..)| layer(module) == layer("sim"));
    let wrong: Vec<PathBuf> = pure.filter(|(.., code)| outside.is_match(code)).map(|(_, path, _)| path).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}
