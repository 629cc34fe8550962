//! Real conversations, in the forms that chat products export them.

mod chatgpt;
mod records;
mod rows;
mod time;

use std::collections::HashMap;
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::input::{fold, is_json, json_records};
use crate::record::{CourseId, Message, Source, Speaker, Transcript};
pub(crate) use records::{field, name, turns};
pub(crate) use time::instant;

/// Calls `each` with every conversation in a file that has any words.
///
/// A reader fills in what its file states. `patient` is the participant, or else the conversation's id.
pub(crate) fn read_logs(path: &Path, mut each: impl FnMut(Transcript) -> Result<()>) -> Result<()> {
    let (mut sessions, mut count) = (HashMap::<CourseId, u32>::new(), 0);
    let mut found = |mut transcript: Transcript| {
        if transcript.messages.is_empty() {
            return Ok(());
        }
        count += 1;
        if transcript.counsellor.is_empty() {
            transcript.counsellor = "logs".into();
        }
        if transcript.patient.is_empty() {
            transcript.patient = format!("conversation-{count}");
        }
        let course = CourseId::new(&transcript.counsellor, &transcript.patient, 1);
        let session = *sessions.entry(course.clone()).and_modify(|session| *session += 1).or_insert(1);
        each(Transcript { id: course.session(session), repeat: 1, session, source: Source::Imported, ..transcript })
    };
    if is_json(path)? {
        json_records(path, |place, record| records::read(&place, &record, &mut found))?;
    } else {
        rows::read(path, &mut found)?;
    }
    if count == 0 {
        return Err(Error::in_file(
            path,
            "holds no conversation with a `user` or `assistant` message; check the export",
        ));
    }
    Ok(())
}

/// Who a role stands for. None is a role whose words neither side sees.
fn speaker(role: &str) -> Result<Option<Speaker>, String> {
    match fold(role).as_str() {
        "user" | "human" | "patient" | "client" | "member" => Ok(Some(Speaker::Patient)),
        "assistant" | "ai" | "bot" | "chatbot" | "gpt" | "model" | "counsellor" | "counselor" | "therapist" => {
            Ok(Some(Speaker::Counsellor))
        }
        "system" | "developer" | "tool" | "function" => Ok(None),
        "" => Err("a message has no role; give it `user`, `assistant` or `system`".into()),
        _ => Err(format!("unknown role `{role:.40}`; use `user`, `assistant` or `system`")),
    }
}

/// A message, if it has words. Reasoning that opens a reply is left out. A tag further on was there for the user to see.
fn spoken(role: Speaker, content: &str) -> Option<Message> {
    let words = if role == Speaker::Counsellor { crate::model::reasoning::after_opening(content) } else { content };
    (!words.is_empty()).then(|| Message::new(role, words))
}

const MODEL: &str = "model|counsellor|counselor|counsellor_model|model_name";
const PARTICIPANT: &str = "participant|participant_id|user|user_id|patient|patient_id|client_id|member_id";
const CONVERSATION: &str = "conversation_id|conversation|chat_id|thread_id|session_id";
const TIME: &str = "timestamp|time|created_at|sent_at|datetime|date";
const ROLE: &str = "role|speaker|sender|from|author";
const CONTENT: &str = "content|text|message|value";

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::base::input::saved;
    use crate::record::MemoryEntry;

    fn read(text: impl ToString) -> Result<Vec<Transcript>> {
        let mut found = Vec::new();
        read_logs(saved(text.to_string()).path(), |transcript| {
            found.push(transcript);
            Ok(())
        })?;
        Ok(found)
    }

    fn outline(text: impl ToString) -> Vec<String> {
        let line = |transcript: &Transcript| {
            let said = transcript.messages.iter().map(|message| format!(" {:?}:{}", message.role, message.content));
            transcript.id.to_string() + &said.collect::<String>()
        };
        read(text).unwrap().iter().map(line).collect()
    }

    #[test]
    fn messages_keep_only_the_words_that_the_two_sides_saw() {
        let log = json!([
            {"id": 7.0, "model": "a/b", "messages": [
                {"role": "system", "content": "rules"},
                {"role": "assistant", "content": [{"type": "reasoning", "text": "hm"}, {"type": "text", "text": "hi"}]},
                {"role": "assistant", "content": null, "tool_calls": []},
                {"Role": "User", "Content": "hello"}]},
            {"user": "kim", "messages": [{"role": "user", "content": "one"}]},
            {"user": "kim", "messages": []},
            {"id": "x", "participant": "kim", "messages": [{"role": "user", "content": "two"}]},
            {"messages": [{"role": "user", "content": "who"}]},
        ]);
        let expected = [
            "a/b/7/1/1 Counsellor:hi Patient:hello",
            "logs/kim/1/1 Patient:one",
            "logs/kim/1/2 Patient:two",
            "logs/conversation-4/1/1 Patient:who",
        ];
        assert_eq!(outline(&log), expected);
        assert_eq!(outline(json!({"conversations": log})), expected);
    }

    #[test]
    fn a_counsellors_reasoning_is_left_out_however_it_is_written() {
        let log = json!({"id": "c", "messages": [
            {"role": "user", "content": "what is <think>"},
            {"role": "assistant", "content": "<think>hm</think>a tag"},
            {"role": "model", "parts": [{"text": "hm", "thought": true}, {"text": "yes"}]}]});
        assert_eq!(outline(log), ["logs/c/1/1 Patient:what is <think> Counsellor:a tag Counsellor:yes"]);
        assert_eq!(
            outline("id,role,text\nc,user,a\nc,bot,b</think>c\n"),
            ["logs/c/1/1 Patient:a Counsellor:b</think>c"]
        );
    }

    #[test]
    fn names_with_slashes_cannot_share_an_id() {
        let chat = |model, id| json!({"model": model, "id": id, "messages": [{"role": "user", "content": "hi"}]});
        let found = read(json!([chat("a/b", "c"), chat("a", "b/c")])).unwrap();
        assert_ne!(found[0].id, found[1].id);
    }

    #[test]
    fn an_exported_transcript_keeps_the_memory_that_its_judge_needs() {
        let exported = Transcript {
            counsellor: "mine".into(),
            patient: "p01".into(),
            messages: vec![Message::new(Speaker::Patient, "hi")],
            memory: vec![MemoryEntry { id: 1, session: 1, text: "Has a dog.".into(), open: false }],
            ..Transcript::default()
        };
        let found = read(serde_json::to_string(&exported).unwrap()).unwrap().remove(0);
        assert_eq!((&*found.id, found.source, found.memory), ("mine/p01/1/1", Source::Imported, exported.memory));
    }

    fn node(parent: &str, role: &str, text: &str, hidden: bool) -> serde_json::Value {
        json!({"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [{"asset": 1}, text]},
            "metadata": {"is_visually_hidden_from_conversation": hidden}}})
    }

    #[test]
    fn a_chatgpt_export_is_read_along_its_current_branch() {
        let mapping = json!({"root": {"parent": null, "message": null}, "a": node("root", "user", "setup", true),
            "b": node("a", "user", "hi", false), "old": node("b", "assistant", "first try", false),
            "c": node("b", "tool", "search", false), "d": node("c", "assistant", "hello", false)});
        let log = json!([{"title": "Private", "id": "c1", "current_node": "d", "mapping": mapping}]);
        assert_eq!(outline(log), ["logs/c1/1/1 Patient:hi Counsellor:hello"]);
    }

    #[test]
    fn interleaved_rows_are_grouped_and_put_in_turn_order() {
        let log = "Conversation ID;Turn;Speaker;Text;Model\na;10;bot;hello;m\nb;1;user;yo;\na;9;user;hi;\n";
        assert_eq!(outline(log), ["logs/b/1/1 Patient:yo", "m/a/1/1 Patient:hi Counsellor:hello"]);
    }

    #[test]
    fn numbered_sessions_belong_to_their_participant() {
        let log = "user,session,role,text\nkim,1,user,a\nkim,1,bot,b\nlee,1,user,c\nkim,2,user,d\n";
        let expected = ["logs/kim/1/1 Patient:a Counsellor:b", "logs/lee/1/1 Patient:c", "logs/kim/1/2 Patient:d"];
        assert_eq!(outline(log), expected);
    }

    #[test]
    fn a_log_that_would_be_misread_is_refused() {
        let circle = json!({"current_node": "a", "mapping": {"a": node("a", "user", "hi", false)}}).to_string();
        for (log, message) in [
            (circle.as_str(), "in a circle"),
            (r#"{"current_node": "a", "mapping": {}}"#, "is missing from `mapping`"),
            (r#"{"messages": [{"role": "nurse", "content": "hi"}]}"#, ":1: message 1: unknown role `nurse`"),
            (r#"{"messages": [{"role": "user", "body": "hi"}]}"#, "has no `content`"),
            (r#"{"prompt": "hi"}"#, "has no `messages`"),
            ("[]", "holds no conversation"),
            ("", "is empty"),
            ("id,role,text\n1,user,a\n2,bot,b\n", "its own conversation"),
            ("id,role,text\n1,user,a\n,bot,b\n", ":3: this row names no conversation"),
            ("name,session,role,text\nkim,1,user,a\nlee,1,user,b\n", "whether `name` is the person"),
            ("id,turn,role,text\n1,1,user,a\n1,2,bot,b\n1,1,user,c\n", ":4: this conversation has had turn 1"),
            ("id,turn,role,text\n1,2,bot,a\n1,2,user,b\n1,1,bot,c\n1,1,user,d\n", "who spoke first"),
            ("id,role,text,model\n1,bot,a,x\n1,bot,b,y\n", "both `x` and `y`"),
            ("id,role,text,time\n1,bot,a,2025-01-02 10:01\n1,user,b,2025-01-02 10:00\n", ":3: this message is older"),
        ] {
            let error = read(log).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
