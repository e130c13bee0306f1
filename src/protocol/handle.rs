//! How a response or a progress notification refers to its request.

use super::peek::MessageKind;
use super::{Envelope, Id, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Handle {
    Id(Id),
    ProgressToken(Id),
}

impl Handle {
    /// The handles by which later messages can refer to this one. Only a request has any.
    pub fn of_request(envelope: &Envelope) -> impl Iterator<Item = Self> + use<> {
        let mut id = None;
        let mut token = None;
        if envelope.kind == MessageKind::Request {
            id = Some(Self::Id(envelope.id));
            if envelope.reference.is_usable() {
                token = Some(Self::ProgressToken(envelope.reference));
            }
        }
        [id, token].into_iter().flatten()
    }

    /// The handle by which this message refers to a request, if it does.
    pub fn used_by(envelope: &Envelope) -> Option<Self> {
        if matches!(envelope.kind, MessageKind::Result | MessageKind::Error) {
            Some(Self::Id(envelope.id))
        } else if envelope.method == Some(Symbol::PROGRESS) {
            Some(Self::ProgressToken(envelope.reference))
        } else {
            None
        }
    }

    pub fn refers_to(self, request: &Envelope) -> bool {
        Self::of_request(request).any(|handle| handle == self)
    }
}
