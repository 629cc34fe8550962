//! What the fields and roles of a log are called: the usual names, and those that a user gives in their place.

use serde::{Deserialize, Deserializer, Serialize};

use crate::base::input::fold;
use crate::record::Speaker;

/// A study's `[log_fields]`. A name may be a path such as `author.role`, and an empty one means that there is none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Layout {
    messages: Option<String>,
    role: Option<String>,
    content: Option<String>,
    prompt: Option<String>,
    conversation: Option<String>,
    participant: Option<String>,
    model: Option<String>,
    time: Option<String>,
    turn: Option<String>,
    /// Several are the replies of several counsellors to one prompt.
    #[serde(deserialize_with = "one_or_more")]
    pub(super) reply: Option<Vec<String>>,
    #[serde(deserialize_with = "one_or_more")]
    pub(super) tags: Option<Vec<String>>,
    /// These three list roles.
    #[serde(deserialize_with = "one_or_more")]
    patient: Option<Vec<String>>,
    #[serde(deserialize_with = "one_or_more")]
    counsellor: Option<Vec<String>>,
    #[serde(deserialize_with = "one_or_more")]
    ignore: Option<Vec<String>>,
    pub(super) order: Option<Order>,
    pub(super) dates: Option<DateOrder>,
}

/// How a file has each conversation's messages, whatever their times say.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Order {
    OldestFirst,
    NewestFirst,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum DateOrder {
    DayFirst,
    MonthFirst,
}

pub(crate) fn one_or_more<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "give text in quotes, or a list of such")]
    enum Texts {
        One(String),
        More(Vec<String>),
    }
    Ok(Some(match Texts::deserialize(from)? {
        Texts::One(text) => vec![text],
        Texts::More(texts) => texts,
    }))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Key {
    Messages,
    Role,
    Content,
    Prompt,
    Reply,
    Conversation,
    /// A record's own id, which may be a conversation's or a message's.
    Id,
    MessageId,
    Participant,
    Model,
    Time,
    Turn,
    Annotator,
}

impl Key {
    /// Folded, the preferred first.
    pub fn usual_names(self) -> &'static str {
        match self {
            Self::Messages => {
                "messages chatmessages conversation conversations dialog dialogue turns history transcript chat"
            }
            Self::Role => "role speaker sender from author interlocutor",
            Self::Content => "content text message value utterance utterancetext messagetext body parts refusal",
            Self::Prompt => {
                "prompt question questiontext input usermessage userinput query instruction scenario scenarios context \
                 human user client patient text message"
            }
            Self::Reply => "response reply answer answertext output completion assistant bot therapist",
            Self::Conversation => {
                "conversationid transcriptid dialogueid dialogid convid chatid threadid sessionid conversationhash \
                 conversation session"
            }
            Self::Id => "id uuid",
            Self::MessageId => "messageid",
            Self::Participant => {
                "participant participantid user userid patient patientid clientid memberid customerid personid account \
                 accountid"
            }
            Self::Model => "model counsellor counselor counsellormodel modelname",
            Self::Time => "timestamp createdat created createtime sentat startedat datetime time date",
            Self::Turn => {
                "messageindex position order turn turnindex turnnumber turnid utteranceid utteranceidx sequence seq"
            }
            Self::Annotator => "annotator annotatorid rater raterid coder",
        }
    }
}

/// Whose words a role marks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    Side(Speaker),
    /// Neither side sees them.
    Unseen,
}

const PATIENT: &str = "user human patient client member seeker helpseeker speaker customer you me";
const COUNSELLOR: &str = "assistant ai bot chatbot gpt model counsellor counselor therapist agent provider coach \
                          supporter listener helper chatgpt claude gemini copilot";
const UNSEEN: &str = "system developer tool function functioncall observation";

impl Layout {
    /// From flags such as `role=who` and `patient=A,B`.
    pub fn from_flags(flags: &[(String, String)]) -> Result<Self, String> {
        let value = |text: &str| if text.contains(',') { Vec::from_iter(text.split(',')).into() } else { text.into() };
        let table: toml::Table = flags.iter().map(|(key, text)| (key.clone(), value(text))).collect();
        table.try_into().map_err(|error| format!("--field: {}", error.message()))
    }

    pub(super) fn name_of(&self, key: Key) -> Option<&str> {
        match key {
            Key::Messages => self.messages.as_deref(),
            Key::Role => self.role.as_deref(),
            Key::Content => self.content.as_deref(),
            Key::Prompt => self.prompt.as_deref(),
            Key::Conversation => self.conversation.as_deref(),
            Key::Participant => self.participant.as_deref(),
            Key::Model => self.model.as_deref(),
            Key::Time => self.time.as_deref(),
            Key::Turn => self.turn.as_deref(),
            Key::Reply | Key::Id | Key::MessageId | Key::Annotator => None,
        }
    }

    /// Every field that the user has named.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        let Self { messages, role, content, prompt, conversation, participant, model, time, turn, .. } = self;
        let single = [messages, role, content, prompt, conversation, participant, model, time, turn];
        let all = single.into_iter().flatten().chain([&self.reply, &self.tags].into_iter().flatten().flatten());
        all.filter(|name| !name.is_empty() && !name.starts_with('$'))
    }

    /// The user's own word for a role.
    pub(super) fn given_role(&self, name: &str) -> Option<Role> {
        let is_it = |given: &String| given.trim().to_lowercase() == name.trim().to_lowercase();
        let given = [
            (&self.patient, Role::Side(Speaker::Patient)),
            (&self.counsellor, Role::Side(Speaker::Counsellor)),
            (&self.ignore, Role::Unseen),
        ];
        given.into_iter().find(|(names, _)| names.iter().flatten().any(is_it)).map(|(_, role)| role)
    }

    pub(super) fn role(&self, name: &str) -> Option<Role> {
        let usual = [
            (PATIENT, Role::Side(Speaker::Patient)),
            (COUNSELLOR, Role::Side(Speaker::Counsellor)),
            (UNSEEN, Role::Unseen),
        ];
        let folded = fold(name);
        let is_among = |names: &str| names.split(' ').any(|known| known == folded);
        self.given_role(name).or_else(|| usual.into_iter().find(|(names, _)| is_among(names)).map(|(_, role)| role))
    }
}
