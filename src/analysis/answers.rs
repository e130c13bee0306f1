//! Finds the recorded request that is most like a live one.

use crate::json::Json;
use crate::protocol::{Symbol, message};
use crate::session::{CallId, Conversation, ConversationId, Round, Session};
use crate::text;
use anyhow::{Result, ensure};
use foldhash::HashMap;

#[derive(Clone, Copy)]
pub struct Asked {
    pub call: CallId,
    pub round: Round,
}

/// Repeats are served in order, and the last one from then on.
#[derive(Default)]
struct Repeats {
    all: Vec<Asked>,
    served: usize,
}

impl Repeats {
    fn next(&mut self) -> Option<Asked> {
        self.served += 1;
        self.all.get(self.served - 1).or(self.all.last()).copied()
    }
}

#[derive(Default)]
pub struct Answers {
    by_params: HashMap<(Symbol, u64), Repeats>,
    by_method: HashMap<Symbol, Repeats>,
}

fn fingerprint(request: Json<'_>) -> u64 {
    message::params(request)
        .fingerprint_without(|key, value| key == "_meta" || key == "arguments" && value.compact() == "{}")
}

impl Answers {
    pub fn of(session: &Session, calls: impl IntoIterator<Item = CallId>) -> Result<Self> {
        let (mut answers, mut payloads) = (Self::default(), session.payloads());
        for call in calls {
            for round in session.rounds(call) {
                let method = session.message(round.request).method;
                let params = payloads.with_json(round.request, |request| Some(fingerprint(request)))?;
                if let Some((method, params)) = method.zip(params) {
                    answers.by_params.entry((method, params)).or_default().all.push(Asked { call, round });
                    answers.by_method.entry(method).or_default().all.push(Asked { call, round });
                }
            }
        }
        Ok(answers)
    }

    pub fn alike(&mut self, method: Symbol, request: Json<'_>) -> Option<Asked> {
        self.by_params.get_mut(&(method, fingerprint(request)))?.next()
    }

    pub fn of_method(&mut self, method: Symbol) -> Option<Asked> {
        self.by_method.get_mut(&method)?.next()
    }

    pub fn all_of_method(&self, method: Symbol) -> &[Asked] {
        self.by_method.get(&method).map_or(&[], |repeats| &repeats.all)
    }

    pub fn methods(&self) -> impl Iterator<Item = Symbol> {
        self.by_method.keys().copied()
    }

    pub fn rewind(&mut self) {
        self.by_params.values_mut().chain(self.by_method.values_mut()).for_each(|repeats| repeats.served = 0);
    }
}

/// The one client whose calls these are. A proxy's capture may hold many.
pub fn sole_conversation<'a>(session: &'a Session, calls: &[CallId]) -> Result<&'a Conversation> {
    let own = calls.iter().map(|&call| &session[call]).filter(|call| call.method != Symbol::DISCOVER);
    let ids: indexmap::IndexSet<_> =
        own.map(|call| call.conversation).filter(|&id| id != ConversationId::UNKNOWN).collect();
    let names: indexmap::IndexSet<_> =
        ids.iter().filter_map(|&id| session[id].client.name.as_deref()).collect();
    ensure!(
        names.len() <= 1,
        "the capture holds several clients; choose one with -f client:NAME from {}",
        text::some_of(names, 12)
    );
    let mut conversations = ids.iter().map(|&id| &session[id]);
    Ok(conversations
        .clone()
        .find(|conversation| conversation.agreed.is_some())
        .or(conversations.next())
        .unwrap_or(session.main_conversation()))
}
