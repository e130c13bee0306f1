//! Maps the path that a client asks for to the path on the server.

use super::resource::Source;
use crate::transport::Target;
use hyper::Uri;
use hyper::http::uri::PathAndQuery;

pub struct Route {
    /// What to ask the server for.
    pub path: PathAndQuery,
    /// True if the request is for the MCP endpoint, and not for OAuth metadata or the like.
    pub to_endpoint: bool,
    /// The whole URL, if that is on another host than the server's.
    pub elsewhere: Option<Uri>,
}

impl Route {
    /// The proxy's root stands for the target's path, and requests to the endpoint get the
    /// target's query. Any other request keeps its path and query.
    pub fn new(target: &Target, requested: &Uri) -> Self {
        let unchanged = requested.path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"));
        let is_root = requested.path() == "/";
        let is_target_path =
            requested.path().trim_end_matches('/') == target.path.path().trim_end_matches('/');
        if !is_root && !is_target_path {
            return Self { path: unchanged, to_endpoint: false, elsewhere: None };
        }
        let may_lack_something = is_root || target.path.query().is_some();
        if !may_lack_something || unchanged == target.path {
            return Self { path: unchanged, to_endpoint: true, elsewhere: None };
        }
        let path = if is_root { target.path.path() } else { requested.path() };
        let query = merge_queries(target.path.query(), requested.query());
        let joined = if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") };
        Self { path: joined.parse().unwrap_or(unchanged), to_endpoint: true, elsewhere: None }
    }
}

impl From<Source> for Route {
    fn from(source: Source) -> Self {
        match source {
            Source::Server(path) => Self { path, to_endpoint: false, elsewhere: None },
            Source::Elsewhere(url) => {
                let path = url.path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"));
                Self { path, to_endpoint: false, elsewhere: Some(url) }
            }
        }
    }
}

/// The target's parameters, followed by those of the request that do not repeat one of them.
fn merge_queries(target: Option<&str>, requested: Option<&str>) -> String {
    let mut merged: Vec<_> = parameters(target).collect();
    for parameter in parameters(requested) {
        let is_repeated = parameters(target).any(|known| known == parameter);
        if !is_repeated {
            merged.push(parameter);
        }
    }
    merged.join("&")
}

fn parameters(query: Option<&str>) -> impl Iterator<Item = &str> {
    query.into_iter().flat_map(|query| query.split('&'))
}
