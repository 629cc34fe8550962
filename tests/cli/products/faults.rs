//! Programs that go wrong.

use super::{assert_no_process_is_left, command, eventually, function, noted, product};
use crate::support::{Project, Ran};

/// Starts a process of its own, and ignores every request to stop.
const STUBBORN: &str = "import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n\
                        note('pids', subprocess.Popen(['sleep', '600']).pid)\n";

#[track_caller]
fn fails_once(project: &Project, code: i32) -> Ran {
    let ran = project.run().exits(code);
    assert_eq!(ran.stderr.matches("error: ").count(), 1, "{}", ran.stderr);
    assert_eq!(ran.stderr.matches("counsellor `ours`").count(), 1, "{}", ran.stderr);
    assert_no_process_is_left(project);
    ran
}

#[test]
fn a_function_that_cannot_be_loaded_stops_the_run_before_any_call() {
    for (script, words) in [
        ("import no_such_package", "No module named 'no_such_package'"),
        ("def reply(request:", "SyntaxError"),
        ("def answer(request): pass", "no function called `reply`"),
    ] {
        let project = product("python = \"bot.py:reply\"", script);
        project.run().exits(2).says("counsellor `ours` (bot.py:reply) could not be loaded").says(words);
        assert!(project.mock.take().is_empty() && !project.path("run").exists());
    }
    let project = product("python = \"bot.py:reply\"\ntimeout_s = 2", "time.sleep(600)");
    fails_once(&project, 2).says("still loading");
}

#[test]
fn a_bad_table_names_its_key_and_the_fix() {
    for (lines, words) in [
        ("python = \"bot.py\"", "as in \"bot.py:reply\""),
        ("python = \"other.py:reply\"", "there is no file other.py"),
        ("python = \"bot.py:reply\"\nmodel = \"lab/x\"", "`model` does not go with"),
        ("python = \"bot.py:reply\"\ncommand = [\"x\"]", "give only one of"),
        ("python = \"bot.py:reply\"\ninterpreter = \"./nowhere\"", "give its path as `interpreter`"),
        ("python = \"bot.py:reply\"\ntimeout_s = nan", "`timeout_s` must be"),
        ("command = []", "give the program and its arguments"),
        ("command = [\"python3 bot.py\"]", "each word is a string of its own"),
        ("command = \"python3 bot.py\"", "expected a list"),
        ("model = \"lab/x\"\nretries = 1", "go in its endpoint's table"),
        ("", "needs one of `model`, `python` and `command`"),
    ] {
        let project = product(lines, "");
        project.run().exits(2).says(words);
        assert!(project.mock.take().is_empty());
    }
}

#[test]
fn a_program_that_dies_shows_the_end_of_its_log_and_the_others_finish() {
    let project = command(&format!("{STUBBORN}sys.stdin.readline()\nsys.exit('the database has gone')"));
    project.counsellor("good", "counsellor-10");
    fails_once(&project, 3).says("(exit status: 1) Its standard error ends: the database has gone");
    assert!(project.transcripts().iter().map(|session| &session["counsellor"]).eq(["good"; 4]));
}

#[test]
fn a_program_that_hangs_is_given_up_and_killed() {
    let project = command(&format!("{STUBBORN}print('waiting for a lock', file=sys.stderr)\ntime.sleep(600)"));
    project.append("timeout_s = 2");
    fails_once(&project, 3).says("gave no answer within 2s").says("ends: waiting for a lock");
}

#[test]
fn rubbish_is_never_a_reply() {
    for (writes, words) in [
        ("print('Listening on \\x1b[2J')", "no answer: `Listening on \u{fffd}[2J`"),
        ("print(json.dumps({'id': 'x', 'text': 'Hi'}))", "answered the id `x`"),
        ("print(json.dumps({'text': 'Hi'}))", "missing field `id`"),
        ("print(json.dumps({'id': id, 'text': 7}))", "a string or a list of strings"),
        ("print(json.dumps({'id': id, 'event': 'handoff'}))", "unknown field `event`"),
        ("print(json.dumps({'id': id, 'state': json.loads('[' * 99 + ']' * 99)}))", "limit of 64 levels"),
        ("sys.stdout.buffer.write(b'\\xff\\n')", "not UTF-8"),
        ("print('x' * 9_000_000)", "limit of 8 MB"),
    ] {
        let script =
            format!("{STUBBORN}id = json.loads(input())['id']\n{writes}\nsys.stdout.flush()\nsys.stdin.read()");
        let project = command(&script);
        fails_once(&project, 3).says(words);
        assert!(project.transcripts().is_empty());
    }
    fails_once(&function("pass"), 3).says("The function returned None");
}

#[test]
fn a_function_that_always_raises_is_halted_and_one_that_sometimes_does_is_tried_again() {
    let project = function("raise ValueError('no such user')");
    project.append("retries = 1");
    fails_once(&project, 3).says("fails on every call, the last time with: ValueError: no such user (bot.py, line");

    let project = function("assert request['turn'] == 1 or os.path.exists('mended')\nreturn 'Go on.'");
    project.append("retries = 1").run().exits(3).says("AssertionError");
    project.write("mended", "").run().ok();
    assert_eq!(project.report()["counsellors"][0]["judged"], 8);
}

#[test]
fn nothing_outlives_caseload_when_it_is_killed() {
    let project = command(&format!("{STUBBORN}note('requests', input())\ntime.sleep(600)"));
    let running = project.start("run study.toml --out run");
    eventually(|| !noted(&project, "requests").is_empty());
    drop(running);
    assert_no_process_is_left(&project);
}
