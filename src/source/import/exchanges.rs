//! The HTTP exchanges that a log implies. It keeps only a few headers, and each line's connection.

use super::order::Handle;
use crate::go_log::{Direction, Line};
use crate::protocol::Envelope;
use foldhash::{HashMap, HashSet};
use mcpcap::{Body, Channel, End, EndCause, Header, RequestHead, ResponseHead, Stream};

/// A line's exchange, and the records around its payload.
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
    /// The requests of the exchanges that are open.
    requests: HashMap<u64, Envelope>,
    answered: HashSet<u64>,
}

fn headers<const N: usize>(known: [(&str, &Option<String>); N]) -> Vec<Header> {
    known.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value.clone()?))).collect()
}

impl Exchanges {
    pub fn route(&mut self, line: &Line, envelope: &Envelope) -> Route {
        if line.direction == Direction::C2s {
            let route = self.open(line, "POST");
            self.by_handle.extend(Handle::of_request(envelope).map(|handle| (handle, route.exchange)));
            self.requests.insert(route.exchange, *envelope);
            return route;
        }
        let (connection, named) = (line.conn_id.clone().unwrap_or_default(), Handle::named_by(envelope));
        let on_connection = self.by_connection.get(&connection).copied();
        // Two clients may use one id, and then only the connection tells them apart.
        let asks = |exchange: &u64| {
            self.requests
                .get(exchange)
                .is_some_and(|request| Handle::of_request(request).any(|handle| Some(handle) == named))
        };
        let known = on_connection
            .filter(asks)
            .or(named.and_then(|handle| self.by_handle.get(&handle).copied()).filter(asks));
        let is_last = known.is_some() && matches!(named, Some(Handle::Id(_)))
            || line.raw.is_none()
            || line.status >= Some(300);
        let mut route = known
            .or(on_connection)
            .map_or_else(|| self.open(line, "GET"), |exchange| Route { exchange, ..Route::default() });

        if self.answered.insert(route.exchange) {
            let mut head = ResponseHead::default();
            (head.exchange, head.status) = (route.exchange, line.status.unwrap_or(200));
            head.headers = headers([("www-authenticate", &line.auth_challenge)]);
            route.before.push(Body::ResponseHead(head.into()));
        }
        if is_last {
            self.answered.remove(&route.exchange);
            self.requests.remove(&route.exchange).iter().flat_map(Handle::of_request).for_each(|handle| {
                if self.by_handle.get(&handle) == Some(&route.exchange) {
                    self.by_handle.remove(&handle);
                }
            });
            if on_connection == Some(route.exchange) {
                self.by_connection.remove(&connection);
            }
            // The log does not say how a stream ended, so that settles no call.
            route.after.push(Body::End(End::new(
                Stream { channel: Channel::ServerToClient, exchange: route.exchange },
                EndCause::Stopped,
            )));
        }
        route
    }

    fn open(&mut self, line: &Line, method: &str) -> Route {
        self.count += 1;
        let mut head = RequestHead::default();
        (head.exchange, head.method, head.url, head.to_endpoint) =
            (self.count, method.to_owned(), "/".to_owned(), true);
        head.peer = line.conn_id.clone().unwrap_or_default();
        head.headers = headers([
            ("mcp-protocol-version", &line.mcp_protocol_version),
            ("mcp-method", &line.mcp_method),
            ("mcp-name", &line.mcp_name),
        ]);
        for parameter in line.mcp_param_headers.iter().flatten() {
            let name = parameter.name.to_lowercase();
            head.headers.push((
                format!("mcp-param-{}", name.strip_prefix("mcp-param-").unwrap_or(&name)),
                parameter.value.clone(),
            ));
        }
        self.by_connection.insert(head.peer.clone(), self.count);
        Route { exchange: self.count, before: vec![Body::RequestHead(head.into())], after: Vec::new() }
    }
}
