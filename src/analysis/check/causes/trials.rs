//! What it means when a server fails on one of `probe`'s trials.

use crate::analysis::check::diagnosis::Diagnosis;
use crate::protocol::Trial;

/// Why it matters. `None` for a trial whose failure the other rules explain.
pub fn of(trial: Trial) -> Option<Diagnosis> {
    let (why, fix) = match trial {
        Trial::Ping => (
            "Clients ping to see whether a server is alive, and disconnect if that fails.",
            "Answer `ping` with an empty result.",
        ),
        Trial::UnknownMethod => (
            "Clients ask for features that a server may lack, and some begin with `server/discover`; each \
             waits for the refusal.",
            "Answer every request whose method you do not know with the error -32601.",
        ),
        Trial::UnknownTool => (
            "Models make up tools' names, and need a refusal to correct themselves.",
            "Answer a call of an unknown tool with the error -32602.",
        ),
        Trial::StringId => (
            "An id may be a string, and Claude Code's very first one is.",
            "Treat the id as opaque, and send it back unchanged.",
        ),
        Trial::Together => (
            "Clients send requests without waiting for answers, so one read may hold several.",
            "Split the input at each newline, handle every line, and keep each request's state apart.",
        ),
        Trial::AfterCancellation => (
            "The server stops working after `notifications/cancelled`, which clients send whenever a user \
             interrupts.",
            "End only the request that it names, and ignore it if that is already done.",
        ),
        Trial::ForeignOrigin => (
            "The check of the Origin crashes, in place of refusing.",
            "Answer a request from an origin that you do not allow with 403.",
        ),
        Trial::UnknownSession => (
            "Clients open a new session only after 404, so they stay broken after each restart of the server.",
            "Answer an unknown `Mcp-Session-Id` with 404.",
        ),
        Trial::NoCredentials => (
            "Clients begin without credentials, and sign in only after 401.",
            "Answer a request without credentials with 401 and a `WWW-Authenticate` header.",
        ),
        Trial::SecondClient => (
            "The server takes only one session in its life, so a second client fails, and so does the first \
             after a restart.",
            "Make a new transport for each `initialize`, or serve without sessions.",
        ),
        Trial::Cancelled | Trial::UndeclaredTools | Trial::MadeUpArguments => return None,
    };
    Some(Diagnosis::server(why, fix))
}
