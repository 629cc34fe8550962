//! Gives each conversation of the logs its person and its place among that person's.

use std::collections::HashMap;
use std::path::Path;

use super::layout::{Key, Layout};
use crate::base::draw::digest;
use crate::base::error::Result;
use crate::base::input::Place;
use crate::record::{CourseId, Source, Transcript};

#[derive(Default)]
pub(super) struct Naming {
    /// How many conversations and files there have been, and conversations in the current file.
    count: usize,
    files: usize,
    in_this_file: usize,
    sessions: HashMap<CourseId, u32>,
    /// By counsellor, person and id: the words of the first such conversation, and the number of its file.
    seen: HashMap<u128, (u128, usize)>,
}

impl Naming {
    pub fn next_file(&mut self) {
        (self.files, self.in_this_file) = (self.files + 1, 0);
    }

    /// None for a conversation that has been read already. One file of several lends its name to those without an id.
    pub fn name(
        &mut self,
        mut found: Transcript,
        place: &Place,
        is_one_of_several: bool,
        layout: &Layout,
    ) -> Result<Option<Transcript>> {
        self.in_this_file += 1;
        for (key, name) in [(Key::Participant, &mut found.patient), (Key::Model, &mut found.counsellor)] {
            match layout.name_of(key) {
                Some("$file") => *name = stem(&place.path),
                Some("$folder") => *name = stem(place.path.parent().unwrap_or(&place.path)),
                _ => {}
            }
        }
        if found.counsellor.is_empty() {
            found.counsellor = "logs".into();
        }
        if found.conversation_id.is_none() && is_one_of_several {
            let number = if self.in_this_file > 1 { format!("-{}", self.in_this_file) } else { String::new() };
            found.conversation_id = Some(stem(&place.path) + &number);
        }
        let mut person = found.conversation_id.clone().unwrap_or_else(|| format!("conversation-{}", self.count + 1));
        let (key, words) =
            (digest(&(&found.counsellor, &found.patient, &person, found.repeat)), digest(&found.messages));
        match self.seen.get(&key) {
            Some(&(earlier, _)) if earlier == words => return Ok(None),
            Some(_) if !found.patient.is_empty() => {}
            Some(&(_, file)) if file == self.files => {
                return Err(place.error(format!(
                    "another conversation has the id `{person:.60}`, and they may be two people's. Name the person's field as \
                     `participant` in [log_fields], which may be that of this id"
                )));
            }
            Some(_) => person = format!("{person}-file{}", self.files),
            None => drop(self.seen.insert(key, (words, self.files))),
        }
        self.count += 1;
        if found.patient.is_empty() {
            found.patient = person;
        }
        let repeat = found.repeat.max(1);
        let course = CourseId::new(&found.counsellor, &found.patient, repeat);
        let session = *self.sessions.entry(course.clone()).and_modify(|session| *session += 1).or_insert(1);
        Ok(Some(Transcript { id: course.session(session), repeat, session, source: Source::Imported, ..found }))
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
