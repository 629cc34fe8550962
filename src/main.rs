//! The `caseload` command.

fn main() -> std::process::ExitCode {
    caseload::command_line()
}
