//! The calls that the user chose to replay.

use crate::session::{CallId, FrameId, Message, Session, Side};
use anyhow::{Context, Result, bail};

#[derive(Clone)]
pub enum Selection {
    /// The calls that a filter matched.
    Matching(Vec<CallId>),
    /// The client's calls in one frame. Only a batch has several.
    Frame(Vec<CallId>),
    /// A new call of this tool, made as the client of these calls.
    Tool(String, Vec<CallId>),
}

impl Selection {
    pub fn of_frame(session: &Session, number: u64) -> Result<Self> {
        let frame = session.frame_numbered(number).with_context(|| format!("there is no frame {number}"))?;
        let mut calls: Vec<_> = session.messages(frame).filter_map(|message| message.call).collect();
        if calls.is_empty() {
            bail!("frame {number} belongs to no call");
        }
        calls.retain(|&call| session[call].from == Side::Client);
        if calls.is_empty() {
            bail!(
                "frame {number} is of a request by the server; {}",
                advice_for_server_request(session, frame)
            );
        }
        calls.sort_unstable();
        calls.dedup();
        Ok(Self::Frame(calls))
    }

    pub(super) fn calls(&self) -> &[CallId] {
        match self {
            Self::Matching(calls) | Self::Frame(calls) | Self::Tool(_, calls) => calls,
        }
    }
}

fn advice_for_server_request(session: &Session, frame: FrameId) -> String {
    let advice = "replay the call that led to it";
    let Some(call) = session.messages(frame).find_map(|message| sole_enclosing_call(session, message)) else {
        return advice.to_owned();
    };
    let number = session.number(session[call].request);
    format!("{advice}: `mcpsnoop replay {} --frame {number}`", session.command_name())
}

/// The client's call during which this message passed. `None` if several were open.
fn sole_enclosing_call(session: &Session, message: Message) -> Option<CallId> {
    let mut enclosing = session.calls().filter(|&(id, call)| {
        call.from == Side::Client && call.is_counted() && session.happened_for(id, message.at.frame, &message)
    });
    match (enclosing.next(), enclosing.next()) {
        (Some((id, _)), None) => Some(id),
        _ => None,
    }
}
