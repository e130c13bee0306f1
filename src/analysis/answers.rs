//! Finds the recorded request that matches a live one, so that its answer can be given again.

use crate::json::{Json, string};
use crate::protocol::{Symbol, message};
use crate::session::{CallId, Conversation, ConversationId, Round, Session};
use crate::text;
use anyhow::{Result, bail};
use foldhash::HashMap;
use indexmap::IndexSet;

/// The most clients that an error names.
const CLIENT_LIMIT: usize = 12;

/// One request of a recorded call, with its response.
#[derive(Clone, Copy)]
pub struct RecordedRequest {
    pub call: CallId,
    pub round: Round,
}

/// Requests that are alike. They are served in order, and the last one from then on.
#[derive(Default)]
struct Repeats {
    requests: Vec<RecordedRequest>,
    served: usize,
}

impl Repeats {
    fn next(&mut self) -> Option<RecordedRequest> {
        let request = self.requests.get(self.served).or(self.requests.last());
        self.served += 1;
        request.copied()
    }
}

#[derive(PartialEq, Eq, Hash)]
struct RequestKey {
    method: Symbol,
    params_hash: u64,
}

impl RequestKey {
    /// Ignores `_meta`, which differs on every run, and empty `arguments`, which clients may omit.
    fn new(method: Symbol, request: Json<'_>) -> Self {
        let params_hash = message::params(request).fingerprint_without(|key, value| {
            key == "_meta" || (key == "arguments" && value.compact() == "{}")
        });
        Self { method, params_hash }
    }

    fn without_task(method: Symbol, request: Json<'_>) -> Self {
        let params = message::params(request).without(&["task"]);
        Self::new(method, request.set(&["params"], params).json())
    }
}

#[derive(Default)]
pub struct Answers {
    by_params: HashMap<RequestKey, Repeats>,
    /// The requests that asked for a task, by their other params.
    tasks: HashMap<RequestKey, Repeats>,
    by_method: HashMap<Symbol, Repeats>,
}

impl Answers {
    pub fn of(session: &Session, calls: impl IntoIterator<Item = CallId>) -> Result<Self> {
        let mut answers = Self::default();
        let mut payloads = session.payloads();
        for call in calls {
            for &round in session.rounds(call).iter() {
                let Some(method) = session.message(round.request).method else { continue };
                let keys = payloads.with_json(round.request, |request| {
                    let as_task = message::params(request)
                        .get("task")
                        .map(|_| RequestKey::without_task(method, request));
                    Some((RequestKey::new(method, request), as_task))
                })?;
                let Some((key, as_task)) = keys else { continue };
                let request = RecordedRequest { call, round };
                answers.by_params.entry(key).or_default().requests.push(request);
                if let Some(key) = as_task {
                    answers.tasks.entry(key).or_default().requests.push(request);
                }
                answers.by_method.entry(method).or_default().requests.push(request);
            }
        }
        Ok(answers)
    }

    /// The next recorded request with the same method and params.
    pub fn next_matching(&mut self, method: Symbol, request: Json<'_>) -> Option<RecordedRequest> {
        self.by_params.get_mut(&RequestKey::new(method, request))?.next()
    }

    /// Like [`Self::next_matching`], whether or not either of the two asks for a task.
    pub fn next_but_for_task(&mut self, method: Symbol, request: Json<'_>) -> Option<RecordedRequest> {
        let key = RequestKey::without_task(method, request);
        self.tasks.get_mut(&key).or(self.by_params.get_mut(&key))?.next()
    }

    /// The next recorded request with this method, whatever its params.
    pub fn next_with_method(&mut self, method: Symbol) -> Option<RecordedRequest> {
        self.by_method.get_mut(&method)?.next()
    }

    pub fn all_with_method(&self, method: Symbol) -> &[RecordedRequest] {
        self.by_method.get(&method).map_or(&[], |repeats| &repeats.requests)
    }

    pub fn methods(&self) -> impl Iterator<Item = Symbol> {
        self.by_method.keys().copied()
    }

    /// Serves repeated requests from their first answer again.
    pub fn rewind(&mut self) {
        for repeats in
            self.by_params.values_mut().chain(self.tasks.values_mut()).chain(self.by_method.values_mut())
        {
            repeats.served = 0;
        }
    }
}

/// The conversation of the one client that made these calls. A proxy's capture may hold many.
pub fn sole_conversation<'a>(session: &'a Session, calls: &[CallId]) -> Result<&'a Conversation> {
    let mut ids = IndexSet::new();
    for &call in calls {
        let call = &session[call];
        // A client may probe with `server/discover` and then start again with `initialize`.
        if call.method != Symbol::DISCOVER && call.conversation != ConversationId::UNKNOWN {
            ids.insert(call.conversation);
        }
    }
    let conversations: Vec<&Conversation> = ids.into_iter().map(|id| &session[id]).collect();

    let clients: IndexSet<_> =
        conversations.iter().filter_map(|conversation| conversation.client.name.as_deref()).collect();
    if clients.len() > 1 {
        let filters = text::some_of(clients.into_iter().map(client_filter), CLIENT_LIMIT);
        bail!("the capture holds several clients; choose one of {filters}");
    }

    let established = conversations.iter().find(|conversation| conversation.agreed.is_some());
    Ok(established.or(conversations.first()).copied().unwrap_or(session.main_conversation()))
}

/// The flag that selects this client, ready to paste into a shell.
fn client_filter(name: &str) -> String {
    let is_plain =
        name.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character));
    let value = if is_plain { name.to_owned() } else { string::quote(name) };
    format!("-f {}", shell_words::quote(&format!("client:{value}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{self, HANDSHAKE};

    #[test]
    fn several_clients_are_refused_with_a_filter_for_each() {
        let second = HANDSHAKE.replace("harbor", "Night Watch").replace(r#""id":0"#, r#""id":1"#);
        let session = testing::session(&format!("{HANDSHAKE}{second}"));
        let calls: Vec<_> = session.calls().map(|(id, _)| id).collect();

        let error = sole_conversation(&session, &calls).err().unwrap().to_string();
        assert!(error.contains("-f client:harbor"), "{error}");
        assert!(error.contains(r#"-f 'client:"Night Watch"'"#), "{error}");

        let conversation = sole_conversation(&session, &calls[1..]).unwrap();
        assert_eq!(conversation.client.name.as_deref(), Some("Night Watch"));
    }
}
