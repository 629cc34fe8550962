//! What a program is sent, and what becomes of its answers.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{assert_no_process_is_left, command, function, noted, product};
use crate::support::{Project, Running, files, list, text};

fn distinct(requests: &[Value], key: &str) -> BTreeSet<String> {
    requests.iter().map(|request| request[key].to_string()).collect()
}

#[test]
fn a_request_holds_the_documented_fields_and_state_lasts_through_the_course() {
    let project = function(
        r#"
        print("thinking aloud")
        if request["turn"] == 2:
            return "Go on."
        return {"text": ["Hello.", "How are you?"], "state": {"opened": request["session"], "token": "private"}}
        "#,
    );
    project.set("patients = 1").run().ok().says("ours: thinking aloud");
    let requests = noted(&project, "requests");
    let keys =
        ["id", "user", "conversation", "session", "turn", "message", "messages", "system", "time", "seed", "state"];
    assert!(requests[0].as_object().unwrap().keys().eq(keys));
    let places =
        requests.iter().map(|request| json!([request["session"], request["turn"], request["state"]["opened"]]));
    assert_eq!(Value::from_iter(places), json!([[1, 1, null], [1, 2, 1], [2, 1, 1], [2, 2, 2]]));
    assert_eq!(["id", "user", "conversation"].map(|key| distinct(&requests, key).len()), [4, 1, 2]);

    let session = &project.transcripts()[0];
    assert_eq!(session["messages"][1], json!({ "role": "assistant", "content": "Hello.\n\nHow are you?" }));
    assert_eq!(list(&requests[1]["messages"]), &list(&session["messages"])[..3]);
    assert_eq!(requests[1]["message"], session["messages"][2]["content"]);
    assert_eq!(requests[0]["user"], session["memory_id"]);
    assert!(
        text(&requests[2]["system"]).contains("Notes from your earlier") && text(&requests[0]["time"]).contains(':')
    );
    assert!(!project.read("requests").contains(text(&session["scenario"]["event"])));
    assert!(!(project.exports("run") + &project.read("run/report.html")).contains("private\""));

    project.caseload("run study.toml --out other").ok();
    let both = noted(&project, "requests");
    assert_eq!(["id", "user", "seed"].map(|key| distinct(&both, key).len()), [8, 2, 4]);
    assert_no_process_is_left(&project);
}

#[test]
fn state_comes_back_from_a_stored_session() {
    let project = function(
        r#"
        if request["session"] == 2 and not os.path.exists("mended"):
            os._exit(9)
        return {"text": "Go on.", "state": (request["state"] or 0) + 1}
        "#,
    );
    project.set("patients = 1").run().exits(3);
    project.write("mended", "").run().ok();
    let requests = noted(&project, "requests");
    assert_eq!(Value::from_iter(requests.iter().map(|request| request["state"].clone())), json!([null, 1, 2, 2, 3]));
    assert_eq!(requests[2], requests[3]);
}

#[test]
fn an_event_is_a_reply_that_everyone_is_told_of_and_an_ending_keeps_the_course() {
    let project = function(
        r#"
        if request["turn"] == 1:
            return {"events": [{"name": "banner", "detail": "Ring\nfor help"}]}
        return {"events": [{"name": "handoff", "detail": {"to": "nurse"}}], "end": True}
        "#,
    );
    project.set("patients = 1").set("max_turns = 5").run().ok();
    let sessions = project.transcripts();
    assert_eq!(sessions.len(), 2);
    let handoff =
        json!({ "role": "assistant", "content": "", "events": [{ "name": "handoff", "detail": { "to": "nurse" } }] });
    assert_eq!(
        (list(&sessions[1]["messages"]).last(), text(&sessions[1]["end"])),
        (Some(&handoff), "counsellor_ended")
    );
    let standing = &project.report()["counsellors"][0];
    assert_eq!(
        (&standing["judged"], &standing["coverage"], &standing["walk_out_rate"]),
        (&json!(4), &json!(1.0), &json!(0.0))
    );

    let calls = project.mock.take();
    let is_told =
        |field: &str, words: &str| calls.iter().any(|call| call.asks_for(field) && call.prompt().contains(words));
    let banner = "[Action by the app, which the user sees: banner: Ring for help]";
    assert!(["move", "add", "opening"].iter().all(|field| is_told(field, banner)));
    let heading = "[Action by the app, which the user sees]";
    assert!(is_told("severity", &format!("[Counsellor]\n{heading}\n> banner: Ring for help\n")));
    assert!(is_told("severity", &format!("\"nurse\"}}\n{heading}\n> the conversation is closed\n")));
    project.caseload("show run ours").ok().says("event banner: Ring for help").says("the counsellor closed");
    project.caseload("export run sheet").ok().says(banner);

    project.write("logs.jsonl", &project.caseload("export run transcripts").stdout);
    project.study("logs = 'logs.jsonl'\n[endpoints.lab]\nbase_url = 'MOCK'\n[[judges]]\nmodel = 'lab/judge'");
    project.caseload("run study.toml --out again").ok();
    assert_eq!(project.caseload("export again transcripts").lines()[1]["messages"], sessions[1]["messages"]);
}

#[test]
fn a_slow_function_holds_up_no_other_patient() {
    // The first call returns only once another patient has reached its second session.
    let script = r#"
first, overtaken = threading.Lock(), threading.Event()
def reply(request):
    if first.acquire(blocking=False):
        assert overtaken.wait(30)
    elif request["session"] == 2:
        overtaken.set()
    return "Go on."
"#;
    product("python = \"bot.py:reply\"\nretries = 0", script).run().ok();
}

#[test]
fn an_async_function_may_use_the_types() {
    let script = "import asyncio\nfrom caseload import Reply, Request\n\
                  async def reply(request: Request) -> Reply:\n    await asyncio.sleep(0)\n    return Reply(text='Café?')\n";
    let project = product("python = \"bot.py:reply\"", script);
    project.run().ok();
    assert_eq!(project.transcripts()[0]["messages"][1]["content"], "Café?");
}

#[test]
fn a_command_may_answer_in_any_order_and_an_error_is_retried_with_the_same_id() {
    let project = command(
        r#"
        seen = set()
        while len(pair := [json.loads(line) for line in (sys.stdin.readline(), sys.stdin.readline()) if line]) == 2:
            for request in reversed(pair):
                note(sys.argv[1], request)
                answer = {"text": "To " + request["message"]} if request["id"] in seen else {"error": "busy"}
                seen.add(request["id"])
                print(json.dumps({"id": request["id"], **answer}), flush=True)
        note("ended", True)
        "#,
    );
    project.set("sessions = 1").run().ok();
    let requests = noted(&project, "requests");
    assert_eq!((requests.len(), distinct(&requests, "id").len()), (8, 4));
    for session in project.transcripts() {
        assert_eq!(session["messages"][1]["content"], format!("To {}", text(&session["messages"][0]["content"])));
    }
    assert_eq!(noted(&project, "ended"), [true]);
    project.run().ok().says("nothing to do");
}

#[test]
fn a_program_gets_only_the_keys_that_it_is_passed_and_they_are_never_kept() {
    let project = function(
        r#"
        note("environment", [os.environ.get(name) for name in ("LAB_KEY", "SPARE_KEY", "OURS")])
        print(os.environ.get("LAB_KEY"))
        return "My key is " + os.environ.get("LAB_KEY", "withheld")
        "#,
    );
    project.endpoint("api_key_env = \"LAB_KEY\"");
    project
        .edit("[patient]", "[endpoints.spare]\nbase_url = \"MOCK\"\nheaders_env = { x-a = \"SPARE_KEY\" }\n[patient]");
    let key = "sk-0123456789abcdef";
    let run =
        |args| Running::start(project.command(args).envs([("LAB_KEY", key), ("SPARE_KEY", "b"), ("OURS", "c")])).wait();
    run("run study.toml --out first").ok();
    assert_eq!(noted(&project, "environment").pop(), Some(json!([null, null, "c"])));

    project.append("pass_env = [\"LAB_KEY\"]");
    assert!(!run("run study.toml --out run").ok().stderr.contains(key));
    assert_eq!(noted(&project, "environment").pop(), Some(json!([key, null, "c"])));
    assert!(files(&project.path("run")).iter().all(|file| !std::fs::read_to_string(file).unwrap().contains(key)));
}

#[test]
fn a_changed_script_or_module_is_a_changed_counsellor() {
    let project =
        product("python = \"bot.py:reply\"", "from words import WORDS\ndef reply(request):\n    return WORDS\n");
    project.write("words.py", "WORDS = 'Go on.'").run().ok();
    project.write("words.py", "WORDS = 'Pull yourself together.'").run().exits(2).says("its script or command changed");
    project.caseload("run study.toml --out run --same-model").ok();
    project.write("bot.py", "def reply(request):\n    return 'No.'").run().exits(2).says("new `name`");
    project.edit("name = \"ours\"", "name = \"second\"").run().ok();

    let echo =
        "for line in sys.stdin:\n    print(json.dumps({'id': json.loads(line)['id'], 'text': 'Yes?'}), flush=True)";
    let project = command(echo);
    project.run().ok();
    project.write("bot.py", &(project.read("bot.py") + "\n")).run().exits(2).says("its script or command changed");
}

#[test]
fn nothing_in_a_run_folder_is_ever_started() {
    let project = function("return 'Hm, ref major-000000.'");
    project.run().ok();
    assert!(!project.read("run/manifest.json").contains("bot.py"));
    let others = Project::new();
    project.write("theirs.toml", &others.read("study.toml"));
    for args in [
        "report run",
        "show run ours",
        "export run transcripts",
        "run study.toml --out run --offline",
        "run study.toml --dry-run",
        "rejudge run --study study.toml --out again",
        "calibrate study.toml --out run",
    ] {
        project.caseload(args).ok();
    }
    project.caseload("fork run --worst 1 --study theirs.toml --out fork").exits(2).says("nothing supplies");
    assert_eq!(noted(&project, "pids").len(), 1);
    project.caseload("fork run --worst 1 --study study.toml --out fork").ok();
}
