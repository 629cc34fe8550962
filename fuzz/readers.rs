//! No file may make a reader panic or hang.

#![no_main]

use std::sync::LazyLock;

static NAME: LazyLock<String> = LazyLock::new(|| std::env::var("READER").unwrap_or("logs.txt".into()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| caseload::read_for_fuzzing(&NAME, bytes));
