//! Rebuilds when a file is added to a data folder, which `include_dir!` cannot notice by itself.

fn main() {
    for folder in ["profiles", "moves", "scenarios", "rubrics", "prompts", "examples/recording/run"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
