use super::*;

/// One conversation whose speakers take turns, and whose words are `a`, `b`, ... in the order of the rows.
fn rows(id: u32, column: &str, times: &[&str]) -> String {
    let row = |(at, time): (u8, &&str)| {
        format!("{id},{},{},\"{time}\"\n", ["user", "bot"][usize::from(at % 2)], char::from(b'a' + at))
    };
    format!("chat_id,role,text,{column}\n{}", (0..).zip(times).map(row).collect::<String>())
}

#[test]
fn messages_go_by_their_times_in_any_spelling() {
    for (times, expected) in [
        (&["3/4/2026 1:03 PM", "3/4/2026 11:59 AM"][..], "ba"),
        (&["3/4/2026 1:04 PM", "3/4/2026 1:04 PM", "3/4/2026 1:03 PM", "3/4/2026 1:03 PM"], "dcba"),
        (&["31/01/2025 23:59", "01/02/2025 00:01"], "ab"),
        (&["23:59", "00:01"], "ab"),
        (&["1772629500", "1772629400"], "ba"),
        (&["2025-10-26T01:59:00+01:00", "2025-10-26T01:00:10+00:00"], "ab"),
        (&["2025-01-02T10:00:00.412Z", "2025-01-02T10:00:00Z"], "ab"),
        (&["10:02", "10:03", "10:00", "10:01"], "cdab"),
    ] {
        assert_eq!(words(rows(1, "created", times), ""), [expected], "{times:?}");
    }
    let said = |role, words, time| json!({"role": role, "content": words, "created_at": time});
    assert_eq!(words(json!({"messages": [said("bot", "b", 2), said("user", "a", 1)]}), ""), ["ab"]);
    assert_eq!(words("chat_id,role,text,date,time\n1,bot,b,2026-01-02,09:00\n1,user,a,2026-01-01,10:00\n", ""), ["ab"]);
}

#[test]
fn the_rest_of_the_logs_settles_what_one_conversation_cannot() {
    let unclear = rows(1, "time", &["3/4/2026 10:00", "4/3/2026 10:00"]);
    refused(&unclear, "day or the month first");
    assert_eq!(words(&unclear, "dates = 'month-first'"), ["ab"]);
    assert_eq!(words(unclear + &rows(2, "time", &["13/4/2026 10:01", "13/4/2026 10:00"]), ""), ["ba", "ba"]);
    let tied = rows(1, "time", &["10:00", "10:00"]);
    assert_eq!(words(&tied, ""), ["ab"]);
    assert_eq!(words(tied + &rows(2, "time", &["10:01", "10:00"]), ""), ["ba", "ba"]);
}

#[test]
fn an_order_that_needs_a_guess_is_refused_until_it_is_given() {
    for (times, message) in [
        (&["soon", "later"][..], "`soon` is no time"),
        (&["10:01", "10:00", "10:01", "10:01"], "do not say who spoke first"),
        (&["10:00", "10:05", "10:01", "10:06"], "the speakers take turns"),
    ] {
        refused(rows(1, "time", times), message);
        assert!(words(rows(1, "time", times), "order = 'oldest-first'")[0].starts_with("ab"));
    }
    assert_eq!(words("role,text\nbot,b\nuser,a\n", "order = 'newest-first'"), ["ab"]);
    let chat = |time| json!({"user": "kim", "date": time, "messages": [{"role": "user", "content": time}]});
    refused(json!([chat("3/4/2026"), chat("4/3/2026")]), "day or the month first");
}
