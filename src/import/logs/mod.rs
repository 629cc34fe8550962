//! Real conversations, in the forms that people have them.
//!
//! A `pass` goes through each file. `records` finds whole conversations in JSON or a table, `rows` puts single messages
//! together, and `text` reads transcripts. All find their `fields` by the `layout`, and end in `order` and `naming`.

mod advice;
mod chatgpt;
mod fields;
mod layout;
mod merged;
mod message;
mod naming;
mod order;
mod overview;
mod pass;
mod records;
mod rows;
#[cfg(test)]
mod tests;
mod text;
mod time;

use crate::base::error::Result;
use crate::base::input::Input;
use crate::record::Transcript;
pub(crate) use fields::{field, name, unless_rounded};
use layout::DateOrder;
pub(crate) use layout::{Layout, one_or_more};
use order::Habits;
pub(crate) use overview::Overview;
use pass::Pass;
pub(crate) use records::mindeval_turns;
pub(crate) use time::instants;

/// Files, folders or zips of conversations. They are streamed, each time that they are read.
pub(crate) struct Logs {
    inputs: Vec<Input>,
    layout: Layout,
    /// Whether a record that has only words is a patient's message.
    takes_lone_messages: bool,
    habits: Habits,
}

impl Logs {
    /// Reads them once, to learn how they order their dates and messages.
    pub fn open(inputs: Vec<Input>, layout: Layout) -> Result<Self> {
        Self { inputs, layout, takes_lone_messages: false, habits: Habits::default() }.surveyed()
    }

    /// For a use that needs only what patients wrote.
    pub fn of_patients(inputs: Vec<Input>, layout: Layout) -> Result<Self> {
        Self { inputs, layout, takes_lone_messages: true, habits: Habits::default() }.surveyed()
    }

    fn surveyed(self) -> Result<Self> {
        let (_, habits) = Pass::new(&self, true, &mut |_| Ok(())).read()?;
        Ok(Self { habits, ..self })
    }

    /// Calls `each` with every conversation that has any words. Its `patient` is the participant, or else its id.
    pub fn read(&self, mut each: impl FnMut(Transcript) -> Result<()>) -> Result<Overview> {
        Pass::new(self, false, &mut each).read().map(|(overview, _)| overview)
    }

    fn date_order(&self) -> Option<DateOrder> {
        self.layout.dates.or(self.habits.dates())
    }
}
