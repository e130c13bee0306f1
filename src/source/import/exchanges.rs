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
    count: u64,
    /// Each connection's latest exchange, until that ends.
    by_connection: HashMap<String, u64>,
    by_handle: HashMap<Handle, u64>,
    /// What the client sent in each open exchange.
    requests: HashMap<u64, Envelope>,
    /// The open exchanges that have had their response head.
    answered: HashSet<u64>,
}

impl Exchanges {
    pub fn route(&mut self, line: &Line, envelope: &Envelope) -> Route {
        if line.direction == Direction::C2s {
            self.route_from_client(line, envelope)
        } else {
            self.route_from_server(line, envelope)
        }
    }

    /// Each of the client's messages is a POST of its own.
    fn route_from_client(&mut self, line: &Line, envelope: &Envelope) -> Route {
        let route = self.open(line, "POST");
        for handle in Handle::of_request(envelope) {
            self.by_handle.insert(handle, route.exchange);
        }
        self.requests.insert(route.exchange, *envelope);
        route
    }

    /// A server's message belongs to the exchange of its request, or else to the latest one on its
    /// connection, or else to a GET that the log does not show.
    fn route_from_server(&mut self, line: &Line, envelope: &Envelope) -> Route {
        let connection = connection_of(line);
        let on_connection = self.by_connection.get(connection).copied();
        let handle = Handle::used_by(envelope);
        let of_request = handle.and_then(|handle| self.find_request(handle, on_connection));
        let mut route = match of_request.or(on_connection) {
            Some(exchange) => Route { exchange, ..Route::default() },
            None => self.open(line, "GET"),
        };
        let exchange = route.exchange;
        if self.answered.insert(exchange) {
            route.before.push(response_head(line, exchange));
        }

        let answers_request = of_request.is_some() && matches!(handle, Some(Handle::Id(_)));
        let has_no_message = line.raw.is_none();
        let is_not_success = line.status.is_some_and(|status| status >= 300);
        if answers_request || has_no_message || is_not_success {
            route.after.push(self.close(exchange));
            if on_connection == Some(exchange) {
                self.by_connection.remove(connection);
            }
        }
        route
    }

    /// The open exchange whose request has this handle.
    fn find_request(&self, handle: Handle, on_connection: Option<u64>) -> Option<u64> {
        // Two clients may use the same id, and then only the connection tells them apart.
        let candidates = [on_connection, self.by_handle.get(&handle).copied()];
        candidates.into_iter().flatten().find(|&exchange| self.has_request(exchange, handle))
    }

    fn has_request(&self, exchange: u64, handle: Handle) -> bool {
        self.requests.get(&exchange).is_some_and(|request| handle.refers_to(request))
    }

    fn open(&mut self, line: &Line, method: &str) -> Route {
        self.count += 1;
        let exchange = self.count;
        self.by_connection.insert(connection_of(line).to_owned(), exchange);
        Route { exchange, before: vec![request_head(line, exchange, method)], after: Vec::new() }
    }

    /// Forgets an exchange, and returns the record that ends it.
    fn close(&mut self, exchange: u64) -> Body<'static> {
        self.answered.remove(&exchange);
        if let Some(request) = self.requests.remove(&exchange) {
            for handle in Handle::of_request(&request) {
                if self.by_handle.get(&handle) == Some(&exchange) {
                    self.by_handle.remove(&handle);
                }
            }
        }
        // The log does not say how a stream ended, so this is the cause that decides no call's outcome.
        let stream = Stream { channel: Channel::ServerToClient, exchange };
        Body::End(End::new(stream, EndCause::Stopped))
    }
}

fn connection_of(line: &Line) -> &str {
    line.conn_id.as_deref().unwrap_or_default()
}

fn request_head(line: &Line, exchange: u64, method: &str) -> Body<'static> {
    let mut head = RequestHead::default();
    head.exchange = exchange;
    head.method = method.to_owned();
    head.url = "/".to_owned();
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
    Body::RequestHead(head.into())
}

fn response_head(line: &Line, exchange: u64) -> Body<'static> {
    let mut head = ResponseHead::default();
    head.exchange = exchange;
    head.status = line.status.unwrap_or(200);
    add_header(&mut head.headers, "www-authenticate", &line.auth_challenge);
    Body::ResponseHead(head.into())
}

fn add_header(headers: &mut Vec<Header>, name: &str, logged: &Option<String>) {
    if let Some(value) = logged {
        headers.push((name.to_owned(), value.clone()));
    }
}
