//! The help page.

use super::keys::{COMMANDS, GROUPS};
use crate::query;
use crate::view::{Align, Line, Page, Tone};

const KEY_WIDTH: usize = 14;
const QUERY_WIDTH: usize = 24;

const WORDS: &[(&str, &str)] = &[
    ("session", "the recorded traffic of one run of an MCP server or proxy"),
    ("frame", "one message, line of stderr, or event such as an exit"),
    ("call", "a request together with its response"),
    ("finding", "a problem that mcpsnoop has found; ! marks its frames"),
    ("→  ←", "from client to server; from server to client"),
];

const ABOUT_QUERIES: &str = "Type a query after / in the frames or the waterfall. A frame is shown if it \
    matches all of the query's terms. In the list of sessions, a query keeps those that have such a frame, \
    and plain words also match a session's label, id, client, transport and state.";

const EXAMPLES: &[(&str, &str)] = &[
    ("status:err", "calls that failed"),
    ("status:hung", "calls that timed out, or are slow and still wait"),
    ("status:warn", "frames that have a finding"),
    ("tool:search dur:>2s", "slow calls of tools with \"search\" in their name"),
    ("dir:s2c -kind:stderr", "all from server to client, apart from stderr"),
];

pub fn page(width: usize) -> Page {
    let mut page = Page::new(width);
    page.heading("Words");
    for (word, meaning) in WORDS {
        define(&mut page, word, meaning, KEY_WIDTH);
    }
    for group in GROUPS {
        page.heading(group.title);
        for binding in group.bindings {
            define(&mut page, binding.keys, binding.help, KEY_WIDTH);
        }
    }
    page.heading("Commands");
    for command in COMMANDS {
        define(&mut page, command.name, command.help, KEY_WIDTH);
    }
    page.heading("Queries");
    page.line(ABOUT_QUERIES);
    page.gap();
    for (query, meaning) in EXAMPLES {
        define(&mut page, query, meaning, QUERY_WIDTH);
    }
    page.heading("The terms of a query, and what they match");
    for (term, meaning) in query::REFERENCE {
        define(&mut page, term, meaning, QUERY_WIDTH);
    }
    page
}

fn define(page: &mut Page, name: &str, meaning: &str, name_width: usize) {
    let name = Line::of(Tone::Key, name).fit(name_width, Align::Left);
    page.hanging(name_width, name.and(Tone::Plain, meaning));
}
