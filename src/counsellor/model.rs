//! A counsellor that answers through `Model`, as a server, a program and Rust code all do, so that it is journalled.

use async_trait::async_trait;

use super::{Counsellor, CounsellorReply, CounsellorSession, SessionOpening};
use crate::model::{Position, Request, ResponseFormat, Reuse, Step, StepError, Turn, ValidatingModel};
use crate::record::{Role, Speaker};

pub(crate) struct ModelCounsellor(pub ValidatingModel);

struct ModelSession<'a> {
    model: &'a ValidatingModel,
    /// It grows by each turn, with any reasoning state that the server wants back.
    request: Request,
}

impl Counsellor for ModelCounsellor {
    fn start_session(&self, opening: SessionOpening) -> Box<dyn CounsellorSession + '_> {
        let position = Position {
            role: Role::Counsellor,
            counsellor: opening.counsellor.to_owned(),
            subject: opening.subject.to_owned(),
            session: opening.session,
            turn: 0,
            step: Step::Reply,
            attempt: 0,
        };
        let mut turns = Vec::new();
        if !opening.system.is_empty() {
            turns.push(Turn::System(opening.system.into()));
        }
        turns.extend(opening.history.iter().map(|message| match message.role {
            Speaker::Patient => Turn::User(message.content.as_str().into()),
            Speaker::Counsellor => Turn::Assistant { text: message.as_read().into(), state: None },
        }));
        // A conversation that is handed over is usually answered once, and caching it would only add to its price.
        let reuse = if opening.history.len() > 1 { Reuse::Instructions } else { Reuse::Conversation };
        let SessionOpening { user, time, product_state, .. } = opening;
        let request =
            Request { reuse, user, time, product_state, ..Request::new(position, turns, ResponseFormat::Text) };
        Box::new(ModelSession { model: &self.0, request })
    }
}

#[async_trait]
impl CounsellorSession for ModelSession<'_> {
    fn hear(&mut self, words: &str) {
        self.request.turns.push(Turn::User(words.into()));
    }

    async fn reply(&mut self, turn: u32) -> Result<CounsellorReply, StepError> {
        self.request.position.turn = turn;
        let reply = self.model.once(&mut self.request).await?;
        self.request.turns.push(Turn::Assistant { text: reply.text.as_str().into(), state: reply.state.clone() });
        self.request.product_state = reply.product_state.clone();
        self.request.reuse = Reuse::Conversation;
        CounsellorReply::new(reply)
    }
}
