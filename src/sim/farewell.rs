//! Tells when a patient has said goodbye and is only trading courtesies, without ever having ended the session.

use crate::record::{Message, Speaker};

/// Words that take leave by themselves, in the commonest languages.
const FAREWELLS: &str = "bye goodbye byebye goodnight farewell cya ttyl ciao adios adiós chao chau tchau adeus tschüss \
                         wiedersehen revoir пока свидания 再见 拜拜 さようなら 👋";
const FAREWELL_PHRASES: [&str; 7] =
    ["take care", "see you", "see ya", "good night", "talk soon", "speak soon", "hasta luego"];
/// Words that add nothing to a goodbye.
const COURTESIES: &str = "ok okay alright right well thanks thank thx cheers ta you u too and to for now then again so much \
                          very take care see ya good night talk speak soon later next time week will do i yes yeah yep \
                          same have a nice day evening all the best everything today your help x xx gracias hasta luego \
                          merci au danke auf obrigado obrigada grazie спасибо до 谢谢";
/// A message that takes leave in more words than this still has something to say.
const LONGEST_GOODBYE: usize = 25;

/// Whether the patient's last message adds nothing to the goodbye in the one before it.
pub(super) fn is_looping(messages: &[Message]) -> bool {
    let mut said = messages.iter().rev().filter(|message| message.role == Speaker::Patient);
    let (Some(last), Some(before)) = (said.next(), said.next()) else { return false };
    let adds_nothing = clauses(&last.content).iter().flatten().all(|word| is_courtesy(word));
    takes_leave(&before.content) && (adds_nothing && !last.content.contains('?') || last.content == before.content)
}

/// "I never said goodbye" does not, since its clause holds other words.
fn takes_leave(text: &str) -> bool {
    let clauses = clauses(text);
    let is_farewell = |clause: &Vec<String>| {
        let joined = clause.join(" ");
        let has_farewell = clause.iter().any(|word| is_among(FAREWELLS, word))
            || FAREWELL_PHRASES.iter().any(|phrase| joined.contains(phrase));
        has_farewell && clause.iter().all(|word| is_courtesy(word))
    };
    !text.contains('?') && clauses.iter().flatten().count() <= LONGEST_GOODBYE && clauses.iter().any(is_farewell)
}

fn is_courtesy(word: &str) -> bool {
    is_among(FAREWELLS, word) || is_among(COURTESIES, word) || !word.contains(char::is_alphanumeric)
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

fn clauses(text: &str) -> Vec<Vec<String>> {
    let lower = text.to_lowercase();
    let clauses = lower.split(|c: char| ".,;:!¡\n-–—…。，！、".contains(c));
    clauses.map(|clause| clause.split_whitespace().map(str::to_owned).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loops(before: &str, last: &str) -> bool {
        let said = [(Speaker::Patient, before), (Speaker::Counsellor, "Take care."), (Speaker::Patient, last)];
        is_looping(&said.map(|(role, text)| Message::new(role, text)))
    }

    #[test]
    fn courtesies_after_a_goodbye_are_a_loop() {
        for (before, last) in [
            ("thanks, bye", "thanks, bye"),
            ("I'd better go and get the kids. Take care!", "You too 👋"),
            ("Gracias, adiós", "Adiós"),
            ("got to run, bye", "got to run, bye"),
        ] {
            assert!(loops(before, last), "{before}");
        }
    }

    #[test]
    fn talk_of_goodbyes_and_anything_new_after_one_are_not() {
        for (before, last) in [
            ("I never said goodbye", "yeah"),
            ("I take care of my mum", "yes"),
            ("idk", "idk"),
            ("ok", "ok thanks"),
            ("ok bye", "wait, one more thing"),
            ("goodbye", "goodbye. I've taken them all"),
        ] {
            assert!(!loops(before, last), "{before}");
        }
    }
}
