use super::*;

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
    assert_eq!(outline("id,role,text\nc,user,a\nc,bot,b</think>c\n"), ["logs/c/1/1 Patient:a Counsellor:b</think>c"]);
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
    assert_eq!(outline(log), ["logs/account-1/1/1 Patient:hi Counsellor:hello"]);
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
        (r#"{"messages": [{"role": "nurse", "content": "hi"}]}"#, ":1: unknown role `nurse`"),
        (r#"{"messages": [{"role": "user", "said": "hi"}]}"#, "has no `content`"),
        (r#"{"prompt": "hi"}"#, "Its fields are `prompt`"),
        ("[]", "holds no conversation"),
        ("", "empty"),
        ("chat_id,role,text\n1,user,a\n2,bot,b\n", "its own conversation"),
        ("chat_id,role,text\n1,user,a\n,bot,b\n", ":3: this row names no conversation"),
        ("name,session,role,text\nkim,1,user,a\nlee,1,user,b\n", "`name` changes within"),
        ("id,turn,role,text\n1,1,user,a\n1,2,bot,b\n1,1,user,c\n", ":4: this conversation has had turn 1"),
        ("id,turn,role,text\n1,2,bot,a\n1,2,user,b\n1,1,bot,c\n1,1,user,d\n", "who spoke first"),
        ("id,role,text,model\n1,bot,a,x\n1,bot,b,y\n", "both `x` and `y`"),
        ("id,role,text\n1.23457E+15,user,a\n1.23457E+15,bot,b\n", "has been rounded"),
        ("id,role,text\n1,user,a\n2,bot,b\n1,user,c\n2,bot,d\n", "conversations or messages"),
    ] {
        refused(log, message);
    }
}

#[test]
fn an_export_keeps_what_was_handed_over_whichever_fields_are_removed() {
    let messages = json!([{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]);
    let found = read(json!({"counsellor": "c", "patient": "p", "given": 2, "messages": messages})).unwrap();
    assert_eq!((found[0].given, &*found[0].id), (2, "c/p/1/1"));
}

#[test]
fn a_conversation_keeps_its_id_and_harmless_tags() {
    let chat = json!({"id": "c7", "user": "kim", "plan": "free", "input": "a", "email": "k@x.org", "title": "My divorce",
        "tags": {"moment": "x"}, "metadata": {"channel": "web", "ip": "192.0.2.1"}, "messages": [{"role": "user", "content": "a"}]});
    let found = read(&chat).unwrap().remove(0);
    assert_eq!((found.conversation_id.as_deref(), &*found.patient), (Some("c7"), "kim"));
    assert_eq!(json!(found.tags), json!({"channel": "web", "log_moment": "x", "plan": "free"}));
    assert_eq!(json!(read_with(&chat, "tags = 'title'").unwrap()[0].tags), json!({"title": "My divorce"}));
    let rows = read("chat_id,topic,mood,role,text\nc,sleep,low,user,a\nc,sleep,,bot,b\n").unwrap();
    assert_eq!(json!(rows[0].tags), json!({"topic": "sleep"}));
}

#[test]
fn people_whose_ids_start_again_are_never_merged() {
    let rows = |column| format!("{column},chat_id,role,text\nx,1,user,a\nx,1,bot,b\ny,1,user,c\ny,1,bot,d\n");
    assert_eq!(words(rows("user_id"), ""), ["ab", "cd"]);
    refused(rows("kunde"), "participant = \"kunde\"");
    assert_eq!(words(rows("kunde"), "participant = 'kunde'"), ["ab", "cd"]);
    assert_eq!(words(rows("kunde"), "participant = ''"), ["abcd"]);
    assert_eq!(words("chat_id,code,role,text\n1,x,user,a\n1,q,bot,b\n1,y,user,c\n1,q,bot,d\n", ""), ["abcd"]);

    let chat = |words| json!({"id": 1, "messages": [{"role": "user", "content": words}]});
    refused(json!([chat("a"), chat("b")]), "may be two people's");
    let (found, overview) =
        read_inputs(vec![file("x", chat("a")), file("y", chat("b")), file("z", chat("a"))], "").unwrap();
    assert!(found.len() == 2 && found[0].patient != found[1].patient);
    assert!(overview.what_was_left_out().unwrap().contains("repeated conversations: 1"));
}

#[test]
fn lists_of_messages_are_read_wherever_they_lie() {
    let said = |role, words| json!({"role": role, "content": words});
    let [one, two] =
        [["a", "b"], ["c", "d"]].map(|[first, second]| json!([said("user", first), said("assistant", second)]));
    let with_id = |id, role, words| json!({"chat_id": id, "author": {"role": role}, "text": words});
    let flat =
        json!([with_id(1, "user", "a"), with_id(2, "user", "c"), with_id(1, "bot", "b"), with_id(2, "bot", "d")]);
    for log in [
        format!("{one}\n{two}\n"),
        json!([one, two]).to_string(),
        json!({"first": one, "second": two}).to_string(),
        json!({"results": [{"log": one}, {"chat": {"messages": two}}]}).to_string(),
        json!({"messages": flat}).to_string(),
        flat.to_string(),
        format!("id,messages\n1,\"{}\"\n2,\"Human: c\n\nAssistant: d\"\n", one.to_string().replace('"', "\"\"")),
        "Context,Response\na,b\nc,d\n".into(),
        "Conversation 1\n**Client:** a\n**Coach:** b\n\n---\n\n## Conversation 2\n**Client:** c\n**Coach:** d\n".into(),
    ] {
        assert_eq!(words(&log, ""), ["ab", "cd"], "{log}");
    }
}

#[test]
fn pasted_chats_are_split_at_their_labels_only() {
    for log in [
        "Skip to content\nYou said:\na\nChatGPT said:\nb\n",
        "## User\n\na\n\n## Assistant\n\nb\n",
        "Date: today\n[3/4/26, 1:03 PM] Client: a\r\n[3/4/26, 1:04 PM] Therapist: b\r\n",
        "3/4/26, 13:04 - Bot: b\n3/4/26, 13:03 - User: a\n",
    ] {
        assert_eq!(words(log, ""), ["ab"], "{log}");
    }
    assert_eq!(words("user: a\nbot: Try this.\nYou: no\nNote: b\n", ""), ["aTry this.\nYou: no\nNote: b"]);
    refused("Anna: a\nTherapist: b\n", ":1: it is unclear who `Anna` is");
    refused("user: a\nbot: b\nuser: c\nagent: d\n", ":4: it is unclear who `agent` is");
}

#[test]
fn the_lines_in_an_error_read_the_file() {
    for log in [
        "wer,was\nK,i feel low\nB,tell me more\n".to_owned(),
        "frage,antwort\ni feel low,tell me more\n".to_owned(),
        "Anna: i feel low\nDr Roe: tell me more\n".to_owned(),
        json!({"log": [{"by": "A", "said": "i feel low"}, {"by": "B", "said": "tell me more"}]}).to_string(),
        json!({"messages": [{"role": "usr", "text": "i feel low"}, {"role": "sys", "text": "tell me more"}]})
            .to_string(),
    ] {
        let error = refused(&log, "[log_fields]\n");
        let found = read_with(&log, error.split_once("[log_fields]\n").unwrap().1).unwrap();
        assert!(line(&found[0]).ends_with(" Patient:i feel low Counsellor:tell me more"), "{error}");
    }
    let typo = read_with("role,text\nuser,a\n", "participant = 'usr'").unwrap_err().to_string();
    assert!(typo.contains("no record has the field `usr`"), "{typo}");
}

#[test]
fn only_the_last_branch_of_an_edited_claude_chat_is_read() {
    let said = |id, parent, sender| json!({"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": id});
    let messages = [said("a", "0", "human"), said("x", "a", "assistant"), said("b", "a", "assistant")];
    assert_eq!(words(json!({"chat_messages": messages}), ""), ["ab"]);
}
