//! Reconstructs the HTTP exchanges of a log, which keeps only each line's connection and a few headers.

use crate::go_log::{Direction, Line};
use crate::protocol::Envelope;
use crate::protocol::handle::Handle;
use foldhash::{HashMap, HashSet};
use mcpcap::{Body, Channel, End, EndCause, Header, RequestHead, ResponseHead, Stream};

/// A line's exchange, and the records to write before and after its payload.
#[derive(Default)]
pub struct Route {
    pub exchange: u64,
    pub before: Vec<Body<'static>>,
    pub after: Vec<Body<'static>>,
}

#[derive(Default)]
pub struct Exchanges {
    /// The server's, which only newer logs have.
    url: Option<String>,
    count: u64,
    open: HashMap<u64, OpenExchange>,
    /// By the numbers that newer logs give them.
    by_number: HashMap<u64, u64>,
    /// Each connection's latest exchange, until that ends.
    by_connection: HashMap<String, u64>,
    by_handle: HashMap<Handle, u64>,
}

#[derive(Default)]
struct OpenExchange {
    /// Its number in the log.
    number: Option<u64>,
    /// Those of the client's requests in it.
    handles: HashSet<Handle>,
    has_response_head: bool,
}

impl Exchanges {
    pub fn new(url: Option<String>) -> Self {
        Self { url, ..Self::default() }
    }

    /// `envelopes` are those of the frame that `line` begins.
    pub fn route(&mut self, line: &Line, envelopes: &[Envelope]) -> Route {
        if line.direction == Direction::C2s {
            self.route_from_client(line, envelopes)
        } else {
            self.route_from_server(line, envelopes)
        }
    }

    /// The record that ends the exchange which the client has left, if that was still open.
    pub fn abandon(&mut self, line: &Line) -> Option<Body<'static>> {
        let exchange = *self.by_number.get(&line.exchange?)?;
        Some(self.close(line, exchange, EndCause::Abandoned))
    }

    /// Each of the client's frames is a POST of its own.
    fn route_from_client(&mut self, line: &Line, envelopes: &[Envelope]) -> Route {
        let route = self.begin(line, "POST");
        let open = self.open.entry(route.exchange).or_default();
        for handle in envelopes.iter().flat_map(Handle::of_request) {
            self.by_handle.insert(handle, route.exchange);
            open.handles.insert(handle);
        }
        route
    }

    /// A message that belongs to no open exchange came on a GET, which the log does not show.
    fn route_from_server(&mut self, line: &Line, envelopes: &[Envelope]) -> Route {
        let handles: Vec<_> = envelopes.iter().filter_map(Handle::used_by).collect();
        let mut route = match self.find(line, handles.first().copied()) {
            Some(exchange) => Route { exchange, ..Route::default() },
            None => self.begin(line, "GET"),
        };
        let open = self.open.entry(route.exchange).or_default();
        if !open.has_response_head {
            open.has_response_head = true;
            route.before.push(response_head(line, route.exchange));
        }

        let mut has_answer = false;
        for handle in handles.iter().filter(|handle| matches!(handle, Handle::Id(_))) {
            has_answer |= open.handles.remove(handle);
            if self.by_handle.get(handle) == Some(&route.exchange) {
                self.by_handle.remove(handle);
            }
        }
        let is_answered = has_answer && !open.handles.iter().any(|handle| matches!(handle, Handle::Id(_)));
        // Without a number, later lines could not be told from those of the connection's next exchange.
        let may_go_on = line.exchange.is_some() && line.status == Some(200);
        let has_no_message = line.raw.is_none() && !may_go_on;
        let is_not_success = line.status.is_some_and(|status| status >= 300);
        if is_answered || has_no_message || is_not_success {
            // The log does not say how a stream ended, so this is the cause that decides no call's outcome.
            route.after.push(self.close(line, route.exchange, EndCause::Stopped));
        }
        route
    }

    /// The exchange with the line's number. Older logs have none, and there it is the exchange of the
    /// request that the message refers to, or else the latest one on its connection.
    fn find(&self, line: &Line, handle: Option<Handle>) -> Option<u64> {
        if let Some(number) = line.exchange {
            return self.by_number.get(&number).copied();
        }
        let on_connection = self.by_connection.get(connection_of(line)).copied();
        let Some(handle) = handle else { return on_connection };
        // Two clients may use the same id, and then only the connection tells them apart.
        if on_connection.is_some_and(|exchange| self.has_request(exchange, handle)) {
            return on_connection;
        }
        self.by_handle.get(&handle).copied().or(on_connection)
    }

    fn has_request(&self, exchange: u64, handle: Handle) -> bool {
        self.open.get(&exchange).is_some_and(|open| open.handles.contains(&handle))
    }

    fn begin(&mut self, line: &Line, method: &str) -> Route {
        self.count += 1;
        let exchange = self.count;
        self.open.insert(exchange, OpenExchange { number: line.exchange, ..OpenExchange::default() });
        self.by_connection.insert(connection_of(line).to_owned(), exchange);
        if let Some(number) = line.exchange {
            self.by_number.insert(number, exchange);
        }
        let url = self.url.as_deref().unwrap_or("/");
        Route { exchange, before: vec![request_head(line, exchange, method, url)], after: Vec::new() }
    }

    /// Forgets an exchange, and returns the record that ends it.
    fn close(&mut self, line: &Line, exchange: u64, cause: EndCause) -> Body<'static> {
        let closed = self.open.remove(&exchange).unwrap_or_default();
        for handle in closed.handles {
            if self.by_handle.get(&handle) == Some(&exchange) {
                self.by_handle.remove(&handle);
            }
        }
        if let Some(number) = closed.number {
            self.by_number.remove(&number);
        }
        if self.by_connection.get(connection_of(line)) == Some(&exchange) {
            self.by_connection.remove(connection_of(line));
        }
        Body::End(End::new(Stream { channel: Channel::ServerToClient, exchange }, cause))
    }
}

fn connection_of(line: &Line) -> &str {
    line.conn_id.as_deref().unwrap_or_default()
}

fn request_head(line: &Line, exchange: u64, method: &str, url: &str) -> Body<'static> {
    let mut head = RequestHead::default();
    head.exchange = exchange;
    head.method = method.to_owned();
    head.url = url.to_owned();
    head.to_endpoint = true;
    head.peer = connection_of(line).to_owned();
    add_header(&mut head.headers, "mcp-protocol-version", &line.mcp_protocol_version);
    add_header(&mut head.headers, "mcp-method", &line.mcp_method);
    add_header(&mut head.headers, "mcp-name", &line.mcp_name);
    for parameter in line.mcp_param_headers.as_deref().unwrap_or_default() {
        let mut name = parameter.name.to_lowercase();
        if !name.starts_with("mcp-param-") {
            name.insert_str(0, "mcp-param-");
        }
        head.headers.push((name, parameter.value.clone()));
    }
    // The line that stands for a GET is of its response, and so are its headers.
    if let Some(logged) = &line.transport_headers
        && line.direction == Direction::C2s
    {
        // An empty value tells a header that was not sent from one that was not logged.
        head.headers.push(("accept".to_owned(), logged.accept.clone().unwrap_or_default()));
        add_header(&mut head.headers, "content-type", &logged.content_type);
        add_header(&mut head.headers, "origin", &logged.origin);
    }
    if let Some(context) = &line.trace_context {
        add_header(&mut head.headers, "traceparent", &context.traceparent);
        add_header(&mut head.headers, "tracestate", &context.tracestate);
    }
    Body::RequestHead(head.into())
}

fn response_head(line: &Line, exchange: u64) -> Body<'static> {
    let mut head = ResponseHead::default();
    head.exchange = exchange;
    head.status = line.status.unwrap_or(200);
    add_header(&mut head.headers, "www-authenticate", &line.auth_challenge);
    if let Some(logged) = &line.transport_headers {
        add_header(&mut head.headers, "content-type", &logged.content_type);
    }
    head.from_proxy = line.undelivered;
    Body::ResponseHead(head.into())
}

fn add_header(headers: &mut Vec<Header>, name: &str, logged: &Option<String>) {
    if let Some(value) = logged {
        headers.push((name.to_owned(), value.clone()));
    }
}
