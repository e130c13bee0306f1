//! Maps the path that a client asks for to the path on the server.

use crate::transport::Target;
use hyper::Uri;
use hyper::http::uri::PathAndQuery;

pub struct Route {
    pub path: PathAndQuery,
    pub to_endpoint: bool,
}

pub fn route(target: &Target, asked: &Uri) -> Route {
    let as_asked = asked.path_and_query().cloned().unwrap_or(PathAndQuery::from_static("/"));
    let is_root = asked.path() == "/";
    let to_endpoint =
        is_root || asked.path().trim_end_matches('/') == target.path.path().trim_end_matches('/');
    if !to_endpoint || as_asked == target.path || !is_root && target.path.query().is_none() {
        return Route { path: as_asked, to_endpoint };
    }
    let own = target.path.query().into_iter().flat_map(|query| query.split('&'));
    let more = asked
        .query()
        .into_iter()
        .flat_map(|query| query.split('&'))
        .filter(|pair| !own.clone().any(|own| own == *pair));
    let query = own.clone().chain(more).collect::<Vec<_>>().join("&");
    let path = if is_root { target.path.path() } else { asked.path() };
    let joined = if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") };
    Route { path: joined.parse().unwrap_or(as_asked), to_endpoint }
}
