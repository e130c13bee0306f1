//! Rewrites the server's URLs, which would lead a client past the proxy.

use crate::transport::Target;
use hyper::header::HeaderValue;
use hyper::http::uri::PathAndQuery;

/// Turns a URL that the server gave into the one that leads the client back through the proxy.
pub struct Pointer {
    pub target: Target,
    pub host: Option<HeaderValue>,
    /// The path upstream, if it is not the one that the client asked for.
    pub moved_to: Option<PathAndQuery>,
}

impl Pointer {
    pub fn origin(&self) -> Option<String> {
        Some(format!("http://{}", self.host.as_ref()?.to_str().ok()?))
    }

    pub fn point_back(&self, url: &str) -> Option<String> {
        if let Some(rest) = self.target.strip_origin(url) {
            return Some(self.origin()? + rest);
        }
        let is_relative = !url.starts_with(['/', '?', '#']) && !url.split(['/', '?']).next()?.contains(':');
        let (folder, _) = self.moved_to.as_ref().filter(|_| is_relative)?.path().rsplit_once('/')?;
        Some(format!("{folder}/{url}"))
    }
}
