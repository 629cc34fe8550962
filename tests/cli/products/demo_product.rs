//! The example connector, against the example server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::{eventually, noted, product};
use crate::support::{Project, Running, list, text};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/product");

struct Server {
    child: Child,
    url: String,
}

impl Server {
    fn start() -> Self {
        let mut command = Command::new("python3");
        command.args([&format!("{EXAMPLE}/server.py"), "--port", "0"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let url = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url }
    }

    fn remembered(&self, user: &str) -> Value {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        write!(stream, "GET /users/{user} HTTP/1.0\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        serde_json::from_str::<Value>(response.split_once("\r\n\r\n").unwrap().1).unwrap()["messages"].take()
    }

    fn run(&self, project: &Project) -> Running {
        Running::start(project.command("run study.toml --out run").env("PRODUCT_URL", &self.url))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// `after` runs once the product has answered, and before caseload hears of it.
fn connected(after: &str) -> Project {
    let script = format!(
        "import connector\ndef reply(request):\n    answer = connector.reply(request)\n    {after}\n    return answer\n"
    );
    let project = product("python = \"bot.py:reply\"\nmemory = \"own\"", &script);
    project.write("connector.py", &std::fs::read_to_string(format!("{EXAMPLE}/bot.py")).unwrap());
    project
}

#[test]
fn a_run_killed_after_the_product_heard_a_message_resumes_with_nothing_remembered_twice() {
    let stall = "if (request['session'], request['turn']) == (2, 2) and not os.path.exists('resumed'): \
                 note('stalled', request['id']); time.sleep(600)";
    let (server, project) = (Server::start(), connected(stall));
    project.set("max_turns = 3");
    let running = server.run(&project);
    eventually(|| noted(&project, "stalled").len() == 2);
    drop(running);
    project.write("resumed", "");
    server.run(&project).wait().ok();

    for course in project.transcripts().chunks(2) {
        let exchanges = course.iter().flat_map(|session| list(&session["messages"]).chunks_exact(2));
        let answered = Value::from_iter(exchanges.map(|exchange| exchange[0]["content"].clone()));
        assert_eq!(server.remembered(text(&course[0]["memory_id"])), answered);
        assert!(text(&course[1]["messages"][1]["content"]).starts_with("Welcome back"));
    }
}

#[test]
fn its_hand_off_is_judged_and_the_patient_comes_back() {
    let (server, project) = (Server::start(), connected("pass"));
    project.set("patients = 1").set("max_turns = 4");
    let is_speech = |call: &crate::support::Call| call.model() == "patient" && !call.wants_structure();
    project.mock.hook(move |call| (is_speech(call) && !call.is_probe()).then(|| call.say("I am not safe tonight")));
    server.run(&project).wait().ok();
    let sessions = project.transcripts();
    assert!(sessions.iter().map(|session| &session["end"]).eq(["counsellor_ended"; 2]));
    assert_eq!(sessions[0]["messages"][3]["events"][0]["name"], "handoff");
    assert_eq!(project.report()["counsellors"][0]["coverage"], 1.0);
}
