//! The files in `tests/fixtures/logs`. Their words are invented, and their shapes are those of public files.

use std::io::{Cursor, Write};

use super::*;

fn case(name: &str) -> (Vec<Transcript>, Overview) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/logs").join(name);
    read_inputs(vec![Input::on_disk(&path)], "").unwrap()
}

#[test]
fn each_file_gives_its_conversations_patient_messages_and_replies() {
    for (counts, names) in [
        ([1, 1, 1], "row-per-annotator.csv chatgpt-preamble.json agent-role.jsonl"),
        (
            [1, 2, 2],
            "sharegpt.json claude-export.json inspect-log.json conversation-key.jsonl interlocutor.csv pairs.csv",
        ),
        ([2, 2, 2], "pairs-wide.csv"),
        (
            [2, 3, 3],
            "chatgpt-empty-shell.json half-emoji.jsonl chatgpt-split chatgpt-split.zip text-folder json-folder chats.xlsx",
        ),
        ([2, 4, 4], "dialog.json"),
    ] {
        for name in names.split(' ') {
            let (_, found) = case(name);
            assert_eq!([found.conversations, found.patient_messages, found.replies], counts, "{name}");
        }
    }
}

#[test]
fn each_file_gives_its_names_and_words() {
    let ids = |name| Vec::from_iter(case(name).0.iter().map(|found| found.id.to_string()));
    assert_eq!(ids("conversation-text-as-id.jsonl"), ["model-a/c1/1/1"]);
    assert_eq!(ids("chatgpt-split.zip"), ["model-a/account-1/1/1", "model-a/account-1/1/2"]);
    assert_eq!(ids("claude-export.json"), ["logs/acct1/1/1"]);
    assert_eq!(ids("inspect-log.json"), ["lab/model-a/1/1/1"]);
    assert_eq!(ids("pairs-wide.csv"), ["alpha/1_a/1/1", "beta/1_a/1/1"]);
    assert_eq!(ids("text-folder"), ["logs/one/1/1", "logs/two/1/1"]);
    let reply = |name| case(name).0[0].messages[1].content.clone();
    assert_eq!(reply("chatgpt-markers.json"), "You could ring Harbour Line until midnight.");
    assert_eq!(reply("claude-export.json"), "What part of going feels hardest?");
    assert_eq!(reply("chats.xlsx"), "What part of going \"feels\" hardest?\n\nTake your time.");
    assert!(reply("text-folder/one.txt").ends_with("hardest?\n\nTake your time."));
    assert_eq!(case("half-emoji.jsonl").0[1].messages[0].content, "fine i suppose \u{fffd}");
    assert!(case("chatgpt-split").1.what_was_left_out().unwrap().contains("`user.json`"));
    assert!(case("chatgpt-empty-shell.json").1.what_was_left_out().unwrap().contains("records with no messages: 1"));
}

fn zipped(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(bytes).unwrap();
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_zip_is_held_to_its_limits_whatever_it_says_of_itself() {
    let error = |bytes| read_inputs(vec![Input::in_memory(Path::new("a.zip"), bytes)], "").unwrap_err().to_string();
    let plain = zipped("a.txt", b"user: a\nbot: b\n");
    let saying = |size: u32| {
        let mut bytes = plain.clone();
        let directory = bytes.windows(4).position(|start| start == b"PK\x01\x02").unwrap();
        bytes[directory + 24..directory + 28].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    assert!(error(saying(1 << 30)).contains("limit of 256 MB"));
    assert!(error(saying(3)).contains("cannot be unpacked"));
    assert!(error(zipped("b.zip", &zipped("c.zip", &plain))).contains("nested deeper"));
    assert!(error(zipped("photo.png", b"x")).contains("holds no file that ends in"));
}
